//! One thread's sampled stacks, as a tree in the recording. A frame's callees are found through
//! links in the records themselves, so that no table has to grow in a signal handler.

use std::hash::BuildHasher;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;

use super::process::SampledProcess;
use crate::format::{self, Place, SampleCounts, SampledFrame};
use crate::writer::RecordWriter;

/// Past this many frames in a process, a sample adds at most one, so that only hot stacks grow.
const MANY_FRAMES: usize = 200_000;
/// 32 MB.
const MOST_FRAMES: usize = 2 * MANY_FRAMES;

/// A frame in the recording, which is valid for ever. Only its own thread changes it, and never its
/// id, place or caller.
#[derive(Clone, Copy)]
pub(super) struct FrameRef(NonNull<SampledFrame>);

impl FrameRef {
    /// # Safety
    /// `frame` is null or from [`FrameRef::as_ptr`].
    pub unsafe fn from_ptr(frame: *mut SampledFrame) -> Option<FrameRef> {
        NonNull::new(frame).map(FrameRef)
    }

    pub fn as_ptr(self) -> *mut SampledFrame {
        self.0.as_ptr()
    }

    pub fn id(self) -> u32 {
        // SAFETY: see the type's rule.
        unsafe { (*self.as_ptr()).id }
    }

    pub fn place(self) -> Place {
        // SAFETY: see the type's rule.
        unsafe { (*self.as_ptr()).place }
    }

    pub fn caller(self) -> Option<FrameRef> {
        // SAFETY: see the type's rule.
        unsafe { FrameRef::from_ptr((*self.as_ptr()).caller as *mut SampledFrame) }
    }

    pub fn add(self, more: SampleCounts) {
        // SAFETY: see the type's rule. Other threads do not read the counts.
        let counts = unsafe { &mut (*self.as_ptr()).counts };
        counts.samples += more.samples;
        counts.cpu_ns += more.cpu_ns;
        counts.system_ns += more.system_ns;
        counts.fault_ns += more.fault_ns;
        counts.faults += more.faults;
        counts.blocked_ns += more.blocked_ns;
        counts.queued_ns += more.queued_ns;
    }

    /// The callee at `place`, or else the empty link at which it belongs.
    fn find(self, place: Place) -> Result<FrameRef, *mut u64> {
        let mut turns = FixedState::default().hash_one(place);
        // SAFETY: see the type's rule. A link is 0 or a frame's address.
        unsafe {
            let mut link = &raw mut (*self.as_ptr()).callee;
            while let Some(next) = FrameRef::from_ptr(*link as *mut SampledFrame) {
                if next.place() == place {
                    return Ok(next);
                }
                link = &raw mut (*next.as_ptr()).siblings[turns as usize & 1];
                turns = turns.rotate_right(1);
            }
            Err(link)
        }
    }
}

pub(super) struct SampleTree {
    top: FrameRef,
    pub writer: RecordWriter,
}

impl SampleTree {
    pub fn new(process: &SampledProcess) -> Option<SampleTree> {
        let top = SampledFrame { id: process.recording.new_id(), ..Zeroable::zeroed() };
        let mut writer = RecordWriter::default();
        let top = FrameRef(writer.try_write(&process.recording, top, &[])?);
        Some(SampleTree { top, writer })
    }

    /// The frame at the end of `path`, which goes from the root inwards. If there is no room for
    /// all of it, one of its callers.
    pub fn frame_of(
        &mut self,
        process: &SampledProcess,
        path: impl IntoIterator<Item = Place>,
    ) -> Option<FrameRef> {
        let mut room = match process.frames.load(Relaxed) {
            ..MANY_FRAMES => usize::MAX,
            MANY_FRAMES..MOST_FRAMES => 1,
            _ => 0,
        };
        let mut frame = None;
        for place in path {
            let caller = frame.unwrap_or(self.top);
            let callee = caller.find(place).ok().or_else(|| {
                room = if frame.is_some() { room.checked_sub(1)? } else { room };
                self.add(process, caller, place)
            });
            if callee.is_none() {
                process.recording.raise(format::TOO_MANY_STACKS);
                break;
            }
            frame = callee;
        }
        frame
    }

    /// The place of the script's frame with this hash. `describe` writes a new one, given its id.
    pub fn script_place(
        &mut self,
        process: &SampledProcess,
        hash: u64,
        describe: impl FnOnce(&mut RecordWriter, u32),
    ) -> Option<Place> {
        let key = Place { module: Place::KEY, offset: hash };
        let entry = self.top.find(key).ok().or_else(|| {
            let has_room = process.frames.load(Relaxed) < MOST_FRAMES;
            let entry = has_room.then(|| self.add(process, self.top, key))??;
            describe(&mut self.writer, entry.id());
            Some(entry)
        })?;
        Some(Place { module: 0, offset: entry.id().into() })
    }

    fn add(
        &mut self,
        process: &SampledProcess,
        caller: FrameRef,
        place: Place,
    ) -> Option<FrameRef> {
        let link = caller.find(place).err()?;
        let frame = SampledFrame {
            id: process.recording.new_id(),
            parent: caller.id(),
            place,
            caller: caller.as_ptr() as u64,
            ..Zeroable::zeroed()
        };
        let written = self.writer.try_write(&process.recording, frame, &[])?;
        // SAFETY: the link is in one of this tree's frames.
        unsafe { *link = written.as_ptr() as u64 };
        process.frames.fetch_add(1, Relaxed);
        Some(FrameRef(written))
    }
}
