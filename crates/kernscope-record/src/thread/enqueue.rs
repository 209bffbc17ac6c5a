//! Work handed to a device: a call that the host times, and a launch that the device will.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use super::{Launch, Thread, stamp};
use crate::clock::Instant;
use crate::device::DeviceSlot;
use crate::format::{Device, Shape, Tally};

impl Thread {
    /// Records `work` with the `call` that enqueued it as its child. Inside a kernel that
    /// delegates, the work is that kernel's instead.
    pub fn enqueued(
        &mut self,
        call: Launch,
        work: Launch,
        shape: Shape,
        start: Instant,
        end: Instant,
    ) -> DeviceSlot {
        let around = self.context();
        let stack = self.stack(work.pragma);
        let (timed, event, above_call) = if work.category.role.carries_out() && around.owner != 0 {
            self.process.has_delegated.store(true, Relaxed);
            // The device's row takes the place of the owner's in the trace.
            for scope in self
                .open
                .iter_mut()
                .filter(|scope| scope.node.map(|node| node.id()) == Some(around.owner))
            {
                scope.event = None;
            }
            let event = self.event(around.owner, work.bytes);
            stamp(event, start.0, end.0);
            (around.owner, event, around.parent)
        } else {
            let (node, event) = self.finished(around.parent, stack, work, start.0..end.0);
            (node, event, node)
        };
        self.finished(above_call, stack, call, start.0..end.0);
        let tally = self.device_tally(timed);
        // SAFETY: the records are valid for ever, and only this thread writes these fields.
        unsafe {
            (*tally.as_ptr()).launched += 1;
            if let Some(event) = event {
                (*event.as_ptr()).shape = shape;
            }
        }
        DeviceSlot { process: self.process, tally, event }
    }

    fn device_tally(&mut self, node: u32) -> NonNull<Device> {
        *self.devices.entry(node).or_insert_with(|| {
            let record = Device { node: node.into(), launched: 0, timed: Tally::default() };
            self.nodes.writer.write(self.process, record, &[])
        })
    }
}
