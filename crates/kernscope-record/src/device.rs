//! Device times, which arrive late and on any thread.

use std::ptr::NonNull;

use crate::buckets::step;
use crate::code::{self, CodeHash};
use crate::device_timeline::{ClockPair, DeviceRun, HostCall, nanoseconds};
use crate::format::{Device, Event, Lane, LaunchShape};
use crate::guest::lock;
use crate::process::Process;

/// Where the device's time for one launch goes. Dropping it leaves the launch untimed, which the
/// report then says.
#[must_use]
pub struct DeviceSlot {
    pub(crate) process: &'static Process,
    pub(crate) launch: HostCall,
    pub(crate) tally: NonNull<Device>,
    pub(crate) event: Option<NonNull<Event>>,
    /// The sizes of the launch, as far as they are known.
    pub shape: LaunchShape,
    /// Where it runs, as far as that is known.
    pub lane: Lane,
}

// SAFETY: the records are valid for ever, and the fields that a slot writes are written only
// under the process's `device_times` lock.
unsafe impl Send for DeviceSlot {}

impl DeviceSlot {
    /// A forked child must not write to its parent's recording.
    fn is_inherited(&self) -> bool {
        !Process::started().is_some_and(|current| std::ptr::eq(current, self.process))
    }

    /// The launch runs `symbol` of `module`, which was built with `options`.
    pub fn runs_code(&self, module: CodeHash, symbol: &[u8], options: &[u8]) {
        if !code::is_wanted() || self.is_inherited() {
            return;
        }
        let Process { recording, device_times, .. } = self.process;
        lock(device_times).note_code(recording, self.launch.node, module, symbol, options);
    }

    /// When it was launched, on the device's clock. `None` if that was after `pair` was taken.
    pub fn launched_ns(&self, pair: ClockPair) -> Option<u64> {
        let ticks = pair.tick.checked_sub(self.launch.start_tick)?;
        Some(pair.device_ns.saturating_sub(nanoseconds(&self.process.recording, ticks)))
    }

    /// The device began `delay_ns` after the launch, and took `duration_ns`.
    pub fn finish(self, delay_ns: u64, duration_ns: u64) {
        self.record(delay_ns, duration_ns, None);
    }

    /// Like [`DeviceSlot::finish`], for work whose place among the device's other work is known.
    pub fn finish_run(self, run: DeviceRun) {
        self.record(run.start_ns.saturating_sub(run.launched_ns), run.ns, Some(run));
    }

    fn record(self, delay_ns: u64, duration_ns: u64, run: Option<DeviceRun>) {
        if self.is_inherited() {
            return;
        }
        let mut held = lock(&self.process.device_times);
        let is_new = held.note_shape(&self.process.recording, self.launch.node, self.shape);
        if let Some(run) = run {
            held.note_run(&self.process.recording, (self.launch, self.lane), (run, is_new));
        }
        // SAFETY: see `Send` above; the lock is still held.
        unsafe {
            (*self.tally.as_ptr()).timed.add(duration_ns);
            (*self.tally.as_ptr()).buckets.add(step(duration_ns));
            if let Some(event) = self.event {
                // A scope's slot has none, and its thread may be writing one.
                if self.shape != LaunchShape::default() {
                    (*event.as_ptr()).shape = self.shape;
                }
                (*event.as_ptr()).lane = self.lane;
                (*event.as_ptr()).device_delay_ns = delay_ns;
                (*event.as_ptr()).device_ns = duration_ns.saturating_add(1);
            }
        }
    }
}
