//! The lead thread's latest samples, with their instants, on which a device's idle time is blamed.
//!
//! They lie in the header's block, where the handler and the watcher can both write them. A reader
//! that meets an entry half-written only blames one sample wrongly.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

/// Where they are in the block.
pub(crate) const OFFSET: usize = 1024;
/// Some seven seconds. Time before that has no line.
const KEPT: usize = 1920;

/// Those of a running thread, and those of a sleeping one. Each ring has one writer.
#[repr(C)]
pub(crate) struct RecentSamples {
    pub running: SampleRing,
    pub asleep: SampleRing,
}

const _: () = assert!(OFFSET + size_of::<RecentSamples>() <= crate::format::BLOCK);

#[repr(C)]
pub(crate) struct SampleRing {
    written: AtomicUsize,
    entries: [TimedSample; KEPT],
}

#[repr(C)]
struct TimedSample {
    /// On `CLOCK_MONOTONIC`.
    at_ns: AtomicU64,
    frame: AtomicU32,
    microseconds: AtomicU32,
}

impl SampleRing {
    /// Notes a sample that ended in the frame with this id, and stands for `ns`.
    pub fn push(&self, at_ns: u64, frame: u32, ns: u64) {
        let written = self.written.load(Relaxed);
        let entry = &self.entries[written % KEPT];
        entry.at_ns.store(at_ns, Relaxed);
        entry.frame.store(frame, Relaxed);
        entry.microseconds.store((ns / 1000).try_into().unwrap_or(u32::MAX), Relaxed);
        self.written.store(written + 1, Release);
    }

    /// The frame and the time of each that was taken in `stretch`.
    fn within(&self, stretch: Range<u64>) -> impl Iterator<Item = (u32, u64)> {
        let written = self.written.load(Acquire);
        let at_ns = |index: usize| self.entries[index % KEPT].at_ns.load(Relaxed);
        let (mut low, mut high) = (written.saturating_sub(KEPT), written);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if at_ns(middle) < stretch.start { (middle + 1, high) } else { (low, middle) };
        }
        let found = (low..written).take_while(move |&index| at_ns(index) < stretch.end);
        let entries = found.map(|index| &self.entries[index % KEPT]);
        entries.map(|it| (it.frame.load(Relaxed), 1000 * u64::from(it.microseconds.load(Relaxed))))
    }
}

impl RecentSamples {
    pub fn within(&self, stretch: Range<u64>) -> impl Iterator<Item = (u32, u64)> {
        self.running.within(stretch.clone()).chain(self.asleep.within(stretch))
    }
}
