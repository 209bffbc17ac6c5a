//! Work handed to a device: a call that the host times, and a launch that the device will.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;

use super::{Amounts, Launch, Thread, ThreadContext, Token, declared, stamp};
use crate::category::Kind;
use crate::clock::Instant;
use crate::device::DeviceSlot;
use crate::device_timeline::{HostCall, nanoseconds};
use crate::format::{Device, Event};
use crate::guest::lock;
use crate::pause;
use crate::stack::{Hint, Known};

/// A shorter call is not worth remembering, and its time counts as the program's own.
const LEAST_CALL_NS: u64 = 300;

/// The place of a call whose device work is known only once the device reports it.
#[derive(Debug, Clone, Copy)]
pub struct Ticket {
    around: ThreadContext,
    stack: u32,
    thread: u32,
    tick: u64,
}

impl Ticket {
    /// The same place in the tree, with the stack at which a graph's node was made.
    pub fn captured_at(self, stack: u32) -> Ticket {
        Ticket { stack, ..self }
    }

    /// For work whose call was never seen: at the root, with no stack.
    pub fn unknown() -> Ticket {
        Ticket { around: ThreadContext::default(), stack: 0, thread: 0, tick: Instant::now().0 }
    }

    /// Like [`Ticket::unknown`], at the instant of this one.
    pub fn instant_only(self) -> Ticket {
        Ticket { tick: self.tick, ..Ticket::unknown() }
    }
}

impl Thread {
    /// Records `work` with the `call` that enqueued it as its child.
    pub fn enqueued(
        &mut self,
        call: Launch,
        work: Launch,
        start: Instant,
        end: Instant,
    ) -> Option<DeviceSlot> {
        let is_unusual = self.usual_depth == 0;
        let declared = is_unusual.then(|| self.take_declaration(&work, self.context())).flatten();
        if pause::leaves_out(self.process) {
            pause::count_entry(self.process, work.label);
            return None;
        }
        let (around, stack) = (self.context(), self.stack(work.hint));
        let (slot, holder) = match declared {
            Some(amounts) => self.declared_work(around, stack, work, start.0..end.0, amounts),
            None => self.device_work(around, stack, work, start.0..end.0),
        };
        self.finished(holder, stack, call, start.0..end.0);
        Some(slot)
    }

    pub fn ticket(&mut self) -> Option<Ticket> {
        let is_paused = pause::leaves_out(self.process);
        (!is_paused).then(|| Ticket {
            around: self.context(),
            stack: self.stack_id(),
            thread: self.id,
            tick: Instant::now().0,
        })
    }

    #[inline(always)]
    pub fn begin_with_ticket(&mut self, call: Launch) -> (Token, Option<Ticket>) {
        let around = self.context();
        let token = self.begin(call).token;
        let scope = self.open.last().filter(|scope| scope.token == token && !scope.began_paused);
        let ticket = scope.and_then(|scope| {
            let stack = scope.node?.stack().stack;
            Some(Ticket { around, stack, thread: self.id, tick: scope.start })
        });
        (token, ticket)
    }

    pub fn begin_for(&mut self, stack: u32, call: Launch) -> Token {
        let (around, is_paused) = (self.context(), pause::leaves_out(self.process));
        let node = self.node(around.parent, Known { stack, leaf: 0 }, call);
        let event = if is_paused { None } else { self.event(node.id(), 0) };
        self.open(call.category, node, around, event, is_paused).token
    }

    pub fn stack_id(&mut self) -> u32 {
        self.stack(Hint::default()).stack
    }

    pub fn stack_at(&mut self, hint: Hint) -> u32 {
        self.stack(hint).stack
    }

    pub fn redeem(&mut self, ticket: Ticket, work: Launch) -> DeviceSlot {
        let stack = Known { stack: ticket.stack, leaf: 0 };
        let ticks = ticket.tick..ticket.tick;
        let may_be_declared = declared::has_declared_work() && work.category.kind == Kind::Kernel;
        let amounts = may_be_declared.then(|| declared::take_reported(ticket.thread, ticket.tick));
        let (mut slot, _) = match amounts.flatten() {
            Some(amounts) => self.declared_work(ticket.around, stack, work, ticks, amounts),
            None => self.device_work(ticket.around, stack, work, ticks),
        };
        slot.launch.thread = ticket.thread;
        if let Some(event) = slot.event {
            // SAFETY: the record is valid for ever, and only this thread writes this field.
            unsafe { (*event.as_ptr()).thread = ticket.thread };
        }
        slot
    }

    pub fn expect_device_time(&mut self, token: Token) -> Option<DeviceSlot> {
        let scope = *self.open.iter().rfind(|scope| scope.token == token && !scope.began_paused)?;
        Some(self.slot(scope.node?.id(), scope.event, scope.start..scope.start))
    }

    /// Remembers the open call of `token` as having ended now.
    pub fn note_call(&mut self, token: Token) {
        let scope = self.open.last().filter(|scope| scope.token == token);
        let Some((node, start_tick)) = scope.and_then(|it| Some((it.node?.id(), it.start))) else {
            return;
        };
        let Instant(end_tick) = Instant::now();
        let ns = nanoseconds(&self.process.recording, end_tick.saturating_sub(start_tick));
        if ns >= LEAST_CALL_NS {
            let call = HostCall { thread: self.id, node, start_tick, end_tick };
            lock(&self.process.device_times).note_call(call);
        }
    }

    /// The slot, and the parent for what is inside the work. In a kernel that delegates, the work
    /// is that kernel's.
    fn device_work(
        &mut self,
        around: ThreadContext,
        stack: Known,
        work: Launch,
        ticks: Range<u64>,
    ) -> (DeviceSlot, u32) {
        if !around.absorbs(work.category) {
            let (node, event) = self.finished(around.parent, stack, work, ticks.clone());
            return (self.slot(node, event, ticks), node);
        }
        self.process.has_delegated.store(true, Relaxed);
        let event = self.event(around.owner, work.bytes);
        stamp(event, ticks.start, ticks.end);
        (self.slot(around.owner, event, ticks), around.parent)
    }

    /// Like `device_work`, for a kernel that was declared to do `amounts`.
    #[inline(never)]
    fn declared_work(
        &mut self,
        around: ThreadContext,
        stack: Known,
        work: Launch,
        ticks: Range<u64>,
        amounts: Amounts,
    ) -> (DeviceSlot, u32) {
        let place = self.declared_place(around);
        let (slot, node) = self.device_work(place, stack, work, ticks);
        self.count_kernel_work(node, amounts);
        (slot, node)
    }

    fn slot(&mut self, node: u32, event: Option<NonNull<Event>>, ticks: Range<u64>) -> DeviceSlot {
        let tally = *self.devices.entry(node).or_insert_with(|| {
            let record = Device { node: node.into(), ..Zeroable::zeroed() };
            self.nodes.writer.write(&self.process.recording, record, &[])
        });
        // SAFETY: the record is valid for ever, and only this thread writes this field.
        unsafe { (*tally.as_ptr()).launched += 1 };
        DeviceSlot {
            process: self.process,
            launch: HostCall {
                thread: self.id,
                node,
                start_tick: ticks.start,
                end_tick: ticks.end,
            },
            tally,
            event,
            shape: Default::default(),
            lane: Default::default(),
        }
    }
}
