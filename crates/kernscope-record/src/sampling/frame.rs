//! A frame of a tree of samples. Its callees are found through links in the records themselves, so
//! that no table has to grow in a signal handler.

use std::hash::BuildHasher;
use std::ptr::NonNull;

use foldhash::fast::FixedState;

use crate::format::{Place, SampleCounts, SampledFrame};

/// A frame in the recording, which is valid for ever. Only its own thread changes it, and never its
/// id, place or caller.
#[derive(Clone, Copy)]
pub(super) struct FrameRef(pub NonNull<SampledFrame>);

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
    pub fn find(self, place: Place) -> Result<FrameRef, *mut u64> {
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
