//! Device times, which arrive late and on any thread.

use std::collections::HashMap;
use std::ptr::NonNull;

use crate::buckets::step;
use crate::code::{self, ModuleId};
use crate::format::{Code, Device, Event, Lane, Shape, Sizes};
use crate::guest::lock;
use crate::process::Process;
use crate::storage::Writer;

/// A kernel whose size follows its data would otherwise fill the recording.
const MAX_SHAPES: usize = 16;

/// What is shared by the threads that hand in device times.
#[derive(Default)]
pub(crate) struct DeviceTimes {
    shapes: HashMap<u32, Vec<Shape>>,
    code: HashMap<u32, Vec<(ModuleId, Vec<u8>)>>,
    writer: Writer,
}

/// Where the device's time for one launch goes. Dropping it leaves the launch untimed, which the
/// report then says.
#[must_use]
pub struct DeviceSlot {
    pub(crate) process: &'static Process,
    pub(crate) node: u32,
    pub(crate) tally: NonNull<Device>,
    pub(crate) event: Option<NonNull<Event>>,
    /// The sizes of the launch, as far as they are known.
    pub shape: Shape,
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
    pub fn runs_code(&self, module: ModuleId, symbol: &[u8], options: &[u8]) {
        if !code::is_wanted() || self.is_inherited() {
            return;
        }
        let DeviceTimes { code, writer, .. } = &mut *lock(&self.process.device_times);
        let known = code.entry(self.node).or_default();
        if known.len() < MAX_SHAPES && !known.iter().any(|it| it.0 == module && it.1 == symbol) {
            known.push((module, symbol.to_vec()));
            let record =
                Code { node: self.node, symbol_size: symbol.len() as u32, module: module.0 };
            writer.write(self.process, record, &[symbol, options]);
        }
    }

    /// The device began `delay_ns` after the launch, and took `duration_ns`.
    pub fn finish(self, delay_ns: u64, duration_ns: u64) {
        if self.is_inherited() {
            return;
        }
        let DeviceTimes { shapes, writer, .. } = &mut *lock(&self.process.device_times);
        let known = shapes.entry(self.node).or_default();
        if self.shape != Shape::default()
            && known.len() < MAX_SHAPES
            && !known.contains(&self.shape)
        {
            known.push(self.shape);
            writer.write(self.process, Sizes { node: self.node.into(), shape: self.shape }, &[]);
        }
        // SAFETY: see `Send` above.
        unsafe {
            (*self.tally.as_ptr()).timed.add(duration_ns);
            (*self.tally.as_ptr()).buckets.add(step(duration_ns));
            if let Some(event) = self.event {
                // A scope's slot has none, and its thread may be writing one.
                if self.shape != Shape::default() {
                    (*event.as_ptr()).shape = self.shape;
                }
                (*event.as_ptr()).lane = self.lane;
                (*event.as_ptr()).device_delay_ns = delay_ns;
                (*event.as_ptr()).device_ns = duration_ns.saturating_add(1);
            }
        }
    }
}
