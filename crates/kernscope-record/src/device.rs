//! Device times, which arrive late and on any thread.

use std::ptr::NonNull;

use crate::format::{Device, Event};
use crate::guest::lock;
use crate::process::Process;

/// Where the device's time for one launch goes. Dropping it leaves the launch untimed, which the
/// report then says.
#[must_use]
pub struct DeviceSlot {
    pub(crate) process: &'static Process,
    pub(crate) tally: NonNull<Device>,
    pub(crate) event: Option<NonNull<Event>>,
}

// SAFETY: the records are valid for ever, and the fields that a slot writes are written only
// under the process's `device_times` lock.
unsafe impl Send for DeviceSlot {}

impl DeviceSlot {
    /// The device began `delay_ns` after the launch, and took `duration_ns`.
    pub fn finish(self, delay_ns: u64, duration_ns: u64) {
        // A forked child must not write to its parent's recording.
        if !Process::started().is_some_and(|current| std::ptr::eq(current, self.process)) {
            return;
        }
        let _held = lock(&self.process.device_times);
        // SAFETY: see `Send` above.
        unsafe {
            (*self.tally.as_ptr()).timed.add(duration_ns);
            if let Some(event) = self.event {
                (*event.as_ptr()).device_delay_ns = delay_ns;
                (*event.as_ptr()).device_ns = duration_ns.saturating_add(1);
            }
        }
    }
}
