//! The bytes and floating-point operations that a program declares for a kernel or a region.
//!
//! A rate must be of the calls that declared their work, and of no others. So a declared launch
//! goes under a holder, which is a node that is no call. That gives it a node of its own, on which
//! its host and device times gather as they always do, and which is merged with the usual one when
//! the recording is read. A region is open before it declares, so it is timed here as it ends.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;

use super::{Amounts, Launch, MAX_DEPTH, RunningTask, Thread, ThreadContext, Token};
use crate::category::{Category, Kind, Starts};
use crate::fork::ForkSafe;
use crate::format::WorkTally;
use crate::guest::{Unnoticed, lock};
use crate::process::Process;
use crate::stack::Known;
use crate::{pause, settings, system};

static HOLDER: Category = Category::new("kernscope", "declared", Kind::Mark);

const NO_REGION: &str = "A region's work was declared where the thread's innermost scope was no \
    region, and was ignored";

/// Launches that fail or go into a graph are never reported, and would pile up.
const MOST_IN_FLIGHT: usize = 1 << 18;

static HAS_DECLARED: AtomicBool = AtomicBool::new(false);
/// The work of launches that a GPU has yet to report, by the thread and the tick of their call.
static IN_FLIGHT: ForkSafe<HashMap<(u32, u64), Amounts, FixedState>> = ForkSafe::new();

/// A declaration that awaits its kernel.
#[derive(Clone, Copy)]
struct NextKernel {
    amounts: Amounts,
    /// The scope that it was made in, with which it lapses.
    within: Option<Token>,
    /// The task that made it, in a language where tasks take turns on a thread.
    task: Option<(RunningTask, usize)>,
}

#[derive(Default)]
pub(super) struct Declarations {
    next_kernel: Option<NextKernel>,
    /// Of the regions that are open.
    regions: Vec<(Token, Amounts)>,
    /// By node.
    tallies: HashMap<u32, NonNull<WorkTally>, FixedState>,
}

/// Whether any thread of this process has declared work.
#[inline(always)]
pub fn has_declared_work() -> bool {
    HAS_DECLARED.load(Relaxed)
}

/// The depth below which a launch takes the usual path, while no declaration awaits it.
pub(super) fn usual_depth(process: &Process) -> usize {
    if process.recording.is_traced { 0 } else { MAX_DEPTH }
}

impl Thread {
    /// Says what the next kernel that this thread launches will do.
    pub fn declare_kernel_work(&mut self, amounts: Amounts, running: Option<RunningTask>) {
        self.change_tally(WorkTally::OF_DECLARATIONS, |tally| tally.calls += 1);
        let within = self.open.last().map(|scope| scope.token);
        let task = running.map(|running| (running, running()));
        self.declared.next_kernel = Some(NextKernel { amounts, within, task });
        self.usual_depth = 0;
    }

    /// Adds to the work of this call of the innermost region.
    pub fn declare_region_work(&mut self, amounts: Amounts) {
        if pause::leaves_out(self.process) || self.declare_in_task(amounts) {
            return;
        }
        let is_region = |kind| matches!(kind, Kind::Region | Kind::Subkernel);
        match self.open.last() {
            Some(scope) if is_region(scope.category.kind) => self.add_to_innermost(amounts),
            _ => self.warn(NO_REGION),
        }
    }

    pub(super) fn add_to_innermost(&mut self, amounts: Amounts) {
        // One that began in a pause has only a part of its time, and its work may be of all.
        let scope = self.open.last_mut().filter(|it| it.node.is_some() && !it.began_paused);
        let Some(scope) = scope else { return };
        let regions = &mut self.declared.regions;
        if let Some((_, known)) = regions.iter_mut().rfind(|(token, _)| *token == scope.token) {
            *known = known.plus(amounts);
        } else if regions.try_reserve(1).is_ok() {
            regions.push((scope.token, amounts));
            scope.ends_unusually = true;
        }
    }

    /// Counts the work of a region that has ended after `ticks`, if it declared any.
    pub(super) fn count_region_work(&mut self, token: Token, node: u32, ticks: u64) {
        if let Some(at) = self.declared.regions.iter().rposition(|(it, _)| *it == token) {
            let (_, amounts) = self.declared.regions.remove(at);
            self.change_tally(node, |tally| {
                tally.add(amounts.bytes, amounts.flops);
                tally.region_ticks.add(ticks);
            });
        }
    }

    /// The work of `launch`, if it is the kernel that was declared, or the call that starts that.
    pub(super) fn take_declaration(
        &mut self,
        launch: &Launch,
        around: ThreadContext,
    ) -> Option<Amounts> {
        let NextKernel { amounts, within, task } = self.declared.next_kernel?;
        let is_kernel = launch.category.kind == Kind::Kernel;
        let starts = launch.category.starts.map_or(Starts::Nothing, |of| of(launch.label));
        let is_of_other_task = task.is_some_and(|(running, task)| running() != task);
        if !is_kernel && starts == Starts::Nothing || is_of_other_task {
            return None;
        }
        (self.declared.next_kernel, self.usual_depth) = (None, usual_depth(self.process));
        if pause::leaves_out(self.process) {
            self.change_tally(WorkTally::OF_DECLARATIONS, |it| {
                it.calls = it.calls.saturating_sub(1)
            });
            return None;
        }
        let has_lapsed = within.is_some_and(|it| self.open.iter().all(|scope| scope.token != it));
        // A part of another kernel's work has no time of its own.
        let is_absorbed = around.absorbs(launch.category) || !is_kernel && around.owner != 0;
        (!has_lapsed && !is_absorbed && starts != Starts::Graph).then_some(amounts)
    }

    /// The place in `around` for declared kernels.
    pub(super) fn declared_place(&mut self, around: ThreadContext) -> ThreadContext {
        let holder = self.node(around.parent, Known::default(), Launch::new(&HOLDER, b""));
        ThreadContext { parent: holder.id(), ..around }
    }

    pub(super) fn count_kernel_work(&mut self, node: u32, amounts: Amounts) {
        self.change_tally(node, |tally| tally.add(amounts.bytes, amounts.flops));
    }

    /// Keeps `amounts` for the kernel that the call which has just begun is starting.
    pub(super) fn keep_for_report(&mut self, amounts: Amounts) {
        let Some(call) = self.open.last() else { return };
        let _unnoticed = Unnoticed::begin();
        let mut in_flight = IN_FLIGHT.lock();
        if in_flight.len() >= MOST_IN_FLIGHT {
            in_flight.clear();
        }
        if in_flight.try_reserve(1).is_ok() {
            in_flight.insert((self.id, call.start), amounts);
        }
    }

    /// Forgets what a thread that has ended left unfinished.
    pub(super) fn forget_declarations(&mut self) {
        (self.declared.next_kernel, self.usual_depth) = (None, usual_depth(self.process));
        self.declared.regions.clear();
    }

    fn change_tally(&mut self, node: u32, change: impl FnOnce(&mut WorkTally)) {
        let known = self.declared.tallies.get(&node).copied();
        if let Some(mut tally) = known.or_else(|| self.new_tally(node)) {
            // SAFETY: the record is valid for ever, and only this thread refers to it.
            change(unsafe { tally.as_mut() });
        }
    }

    #[cold]
    fn new_tally(&mut self, node: u32) -> Option<NonNull<WorkTally>> {
        let _unnoticed = Unnoticed::begin();
        let Process { recording, ledger, .. } = self.process;
        if self.declared.tallies.is_empty() {
            HAS_DECLARED.store(true, Relaxed);
            // The recording may be read on another machine, whose peak is not this one's.
            let mut name = [0; 256];
            let name = system::read_start(c"/proc/sys/kernel/hostname", &mut name);
            let name = name.unwrap_or_default().trim().as_bytes();
            lock(ledger).declare(recording, settings::MACHINE_KEY, name);
        }
        self.declared.tallies.try_reserve(1).ok()?;
        let tally = WorkTally { node: node.into(), ..Zeroable::zeroed() };
        let tally = self.nodes.writer.try_write(recording, tally, &[])?;
        self.declared.tallies.insert(node, tally);
        Some(tally)
    }
}

/// The work that was declared for the call that `thread` began at `tick`.
pub(super) fn take_reported(thread: u32, tick: u64) -> Option<Amounts> {
    IN_FLIGHT.lock().remove(&(thread, tick))
}
