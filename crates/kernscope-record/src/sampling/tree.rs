//! One thread's sampled stacks, as a tree in the recording.

use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;

use super::frame::FrameRef;
use super::process::SampledProcess;
use crate::format::{self, Place, SampledFrame};
use crate::writer::RecordWriter;

/// Past this many frames in a process, a sample adds at most one, so that only hot stacks grow.
const MANY_FRAMES: usize = 200_000;
/// 32 MB.
const MOST_FRAMES: usize = 2 * MANY_FRAMES;
const REMEMBERED_FRAMES: usize = 32;

pub(super) struct SampleTree {
    top: FrameRef,
    /// The outer part of the last path. Most of it comes again, and following the tree's links
    /// would miss the processor's cache at each step.
    last_path: [Option<(Place, FrameRef)>; REMEMBERED_FRAMES],
    pub writer: RecordWriter,
}

impl SampleTree {
    pub fn new(process: &SampledProcess) -> Option<SampleTree> {
        let top = SampledFrame { id: process.recording.new_id(), ..Zeroable::zeroed() };
        let mut writer = RecordWriter::default();
        let top = FrameRef(writer.try_write(&process.recording, top, &[])?);
        Some(SampleTree { top, last_path: [None; _], writer })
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
        for (depth, place) in path.into_iter().enumerate() {
            let remembered = self.last_path.get_mut(depth..).unwrap_or_default();
            match remembered.first() {
                Some(&Some((known, callee))) if known == place => {
                    frame = Some(callee);
                    continue;
                }
                Some(Some(_)) => remembered.fill(None),
                _ => {}
            }
            let caller = frame.unwrap_or(self.top);
            let callee = caller.find(place).ok().or_else(|| {
                room = if frame.is_some() { room.checked_sub(1)? } else { room };
                self.add(process, caller, place)
            });
            if callee.is_none() {
                process.recording.raise(format::TOO_MANY_STACKS);
                break;
            }
            if let Some(slot) = self.last_path.get_mut(depth) {
                *slot = callee.map(|callee| (place, callee));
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
