//! Counts the launches that a device has yet to report, so that a report can say how many it never did.

use std::ptr::{self, NonNull};

use crate::format;
use crate::guest::lock;
use crate::process::Process;
use crate::thread::local;

/// A known reason for which a device's reports may not come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// The runtime had no room for them.
    Dropped = 1,
    /// Another profiler receives them.
    TakenOver = 2,
    /// The runtime's tracing stopped at an error.
    Failed = 4,
}

/// One runtime's counts. They are in the recording, so they are right after a kill too.
pub struct Awaited {
    process: &'static Process,
    counts: NonNull<format::AwaitedCounts>,
}

// SAFETY: the record is valid for ever, and only this value writes it.
unsafe impl Send for Awaited {}

impl Awaited {
    /// Starts the counts of `runtime`.
    pub fn new(runtime: &str) -> Option<Awaited> {
        local::with(|thread| {
            let process = thread.process();
            let counts = lock(&process.ledger).writer.write(
                &process.recording,
                bytemuck::Zeroable::zeroed(),
                &[runtime.as_bytes()],
            );
            Awaited { process, counts }
        })
    }

    /// Counts a launch, which the device is to report.
    #[inline]
    pub fn launched(&mut self) {
        self.change(|counts| counts.launched += 1);
    }

    /// Takes back a launch that never reached the device.
    pub fn withdrawn(&mut self) {
        self.change(|counts| counts.launched = counts.launched.saturating_sub(1));
    }

    /// Counts the report of a launch.
    #[inline]
    pub fn reported(&mut self) {
        self.change(|counts| counts.reported += 1);
    }

    /// Notes why some reports will not come.
    pub fn explain(&mut self, loss: Loss) {
        self.change(|counts| counts.losses |= loss as u64);
    }

    /// A forked child must not write to its parent's recording.
    #[inline]
    fn change(&mut self, change: impl FnOnce(&mut format::AwaitedCounts)) {
        if Process::started().is_some_and(|current| ptr::eq(current, self.process)) {
            // SAFETY: see `Send` above; the borrow of `self` makes this the only reference.
            change(unsafe { self.counts.as_mut() });
        }
    }
}
