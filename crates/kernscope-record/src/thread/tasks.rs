//! Regions that belong to a task, as Julia's do. Tasks take turns on a thread and move between
//! threads, so these regions are on no thread's list of open scopes. They are kept here, behind
//! one lock, with a tree of their own.
//!
//! In the tree, what is inside such a region hangs from one of two nodes that are no calls: one for
//! the region's own task and one for all others. The time of the second is that in which only other
//! tasks' regions were open.

use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::FixedState;

use super::{Amounts, Launch, MAX_DEPTH, OpenScope, TOO_DEEP, Thread, ThreadContext, Token, local};
use crate::category::{Category, Kind};
use crate::clock::Instant;
use crate::fork::ForkSafe;
use crate::nodes::{NodeKey, NodeRef, Nodes};
use crate::pause;
use crate::process::Process;
use crate::stack::Known;

/// Gives a number that tells the running task from all other live ones, or 0 outside any task.
/// It is called inside hooks, on any thread.
pub type RunningTask = extern "C" fn() -> usize;

/// The operations of those two nodes.
pub const OWN_TASK: &str = "own task";
#[expect(missing_docs)]
pub const OTHER_TASKS: &str = "other tasks";

static OWN: Category = Category::new("kernscope", OWN_TASK, Kind::Mark);
static OTHERS: Category = Category::new("kernscope", OTHER_TASKS, Kind::Mark);

static ARE_FOLLOWED: AtomicBool = AtomicBool::new(false);
static TASKS: ForkSafe<Option<Tasks>> = ForkSafe::new();

struct Tasks {
    process: &'static Process,
    running: RunningTask,
    nodes: Nodes,
    regions: HashMap<Token, TaskRegion, FixedState>,
    /// By task.
    innermost: HashMap<usize, Token, FixedState>,
    /// The task whose open region adopts the launches of tasks that have none.
    lead: usize,
}

// SAFETY: the records that it points to are valid for ever, and written only under its lock.
unsafe impl Send for Tasks {}

impl Tasks {
    fn holder(&mut self, parent: u32, is_own: bool) -> NodeRef {
        let category = if is_own { &OWN } else { &OTHERS };
        let key = NodeKey { parent, stack: Known::default(), category, label: b"" };
        self.nodes.get(&self.process.recording, key)
    }

    /// The place in `around` for the work of its own task, or of another.
    fn place(&mut self, around: ThreadContext, is_own: bool) -> ThreadContext {
        let parent = if around.parent == 0 { 0 } else { self.holder(around.parent, is_own).id() };
        ThreadContext { parent, ..around }
    }
}

struct TaskRegion {
    scope: OpenScope,
    task: usize,
    depth: usize,
    /// The task's own region around it, and the region that it was put in. Either may be none.
    outer: Token,
    parent: Token,
    /// How many regions are open directly in it: its task's own, and other tasks'.
    own_children: u32,
    other_children: u32,
    /// When those last changed, and for how long before that only other tasks' were open.
    changed_at: u64,
    covered: u64,
    declared: Option<Amounts>,
}

impl TaskRegion {
    /// Notes that a region of `task` has begun (1) or ended (-1) directly in it.
    fn count_child(&mut self, task: usize, step: i32, now: u64) {
        if self.own_children == 0 && self.other_children > 0 {
            self.covered += now.saturating_sub(self.changed_at);
        }
        self.changed_at = self.changed_at.max(now);
        let open =
            if task == self.task { &mut self.own_children } else { &mut self.other_children };
        *open = open.saturating_add_signed(step);
    }
}

#[inline(always)]
pub(super) fn are_followed() -> bool {
    ARE_FOLLOWED.load(Relaxed)
}

impl Thread {
    /// Begins a region of the running task. If the task has none open, it goes in `inherited`.
    pub fn begin_in_task(
        &mut self,
        launch: Launch,
        running: RunningTask,
        inherited: Token,
        leads: bool,
    ) -> Token {
        let (task, stack, process) = (running(), self.stack(launch.hint), self.process);
        let mut held = TASKS.lock();
        // Those from before a `fork` would write to the parent's recording.
        held.take_if(|tasks| !ptr::eq(tasks.process, process));
        let tasks = held.get_or_insert_with(|| {
            let (nodes, (regions, innermost)) = (Nodes::new(&process.labels), Default::default());
            Tasks { process, running, nodes, regions, innermost, lead: 0 }
        });
        ARE_FOLLOWED.store(true, Relaxed);
        tasks.lead = if leads { task } else { tasks.lead };

        let outer = tasks.innermost.get(&task).copied();
        let above = tasks.regions.get(&outer.unwrap_or(inherited));
        let depth = above.map_or(0, |region| region.depth) + 1;
        if depth > MAX_DEPTH {
            self.warn(TOO_DEEP);
            return Token::default();
        }
        let above = above.filter(|region| !self.has_scope_in(region));
        let around = above.map(|region| region.scope.inside);
        let around = around.or(self.open.last().map(|scope| scope.inside)).unwrap_or_default();
        let parent = above.map(|region| region.scope.token).unwrap_or_default();
        let has_room = tasks.regions.try_reserve(1).and(tasks.innermost.try_reserve(1)).is_ok();
        if !has_room || !self.has_room_for_scope() {
            return Token::default();
        }

        let Launch { category, label, .. } = launch;
        // A thread's scope is taken to be the lead task's.
        let is_own = outer.is_some() || parent == Token::default() && task == tasks.lead;
        tasks.nodes.are_on_lead = task == tasks.lead;
        let around = tasks.place(around, is_own);
        let key = NodeKey { parent: around.parent, stack, category, label };
        let node = tasks.nodes.get(&process.recording, key);
        let is_paused = pause::leaves_out(process);
        let event = if is_paused { None } else { self.event(node.id(), 0) };
        self.open(category, node, around, event, is_paused);
        let Some(scope) = self.open.pop() else { return Token::default() };
        // Any other task may leave the thread without a word, so its region gets no samples.
        if task == tasks.lead {
            self.task_region = scope.inside.parent;
            process.lead_task_region.store(self.task_region, Relaxed);
        }
        self.publish_scope();
        self.publish(self.region());

        if let Some(parent) = tasks.regions.get_mut(&parent) {
            parent.count_child(task, 1, scope.start);
        }
        let (own_children, other_children, changed_at, covered) = Default::default();
        let region = TaskRegion {
            scope,
            task,
            depth,
            outer: outer.unwrap_or_default(),
            parent,
            own_children,
            other_children,
            changed_at,
            covered,
            declared: None,
        };
        tasks.regions.insert(scope.token, region);
        tasks.innermost.insert(task, scope.token);
        scope.token
    }

    /// Ends such a region, on whichever thread its task now is.
    pub fn end_in_task(&mut self, token: Token, now: Instant) {
        let mut held = TASKS.lock();
        let Some(tasks) = held.as_mut().filter(|it| ptr::eq(it.process, self.process)) else {
            return;
        };
        let Some(mut region) = tasks.regions.remove(&token) else { return };
        match tasks.regions.contains_key(&region.outer) {
            true => tasks.innermost.insert(region.task, region.outer),
            false => tasks.innermost.remove(&region.task),
        };
        if let Some(parent) = tasks.regions.get_mut(&region.parent) {
            parent.count_child(region.task, -1, now.0);
        }
        region.count_child(region.task, 0, now.0);
        if region.task == tasks.lead {
            let outer = tasks.regions.get(&region.outer);
            self.task_region = outer.map_or(0, |outer| outer.scope.inside.parent);
            self.process.lead_task_region.store(self.task_region, Relaxed);
        }
        if let Some(node) = region.scope.node.filter(|_| region.covered > 0) {
            let others = tasks.holder(node.id(), false);
            tasks.nodes.close(&self.process.recording, others, 0, region.covered);
        }
        // As the thread's innermost scope, it ends like any other.
        if self.has_room_for_scope() {
            self.open.push(region.scope);
            region.declared.inspect(|&amounts| self.add_to_innermost(amounts));
            self.end(token, now);
        }
    }

    /// Adds to the work of the running task's own region, if that is its innermost scope.
    pub(super) fn declare_in_task(&self, amounts: Amounts) -> bool {
        let add = || {
            let mut held = TASKS.lock();
            let tasks = held.as_mut().filter(|it| ptr::eq(it.process, self.process))?;
            let region = tasks.regions.get_mut(tasks.innermost.get(&(tasks.running)())?)?;
            let sum = region.declared.unwrap_or_default().plus(amounts);
            (!self.has_scope_in(region)).then(|| region.declared = Some(sum))
        };
        are_followed() && add().is_some()
    }

    /// Where the running task's work goes, unless one of the thread's own scopes has a better claim.
    #[cold]
    #[inline(never)]
    pub(super) fn context_of_task(&self) -> Option<ThreadContext> {
        let mut held = TASKS.lock();
        let tasks = held.as_mut().filter(|it| ptr::eq(it.process, self.process))?;
        let innermost = |task| tasks.regions.get(tasks.innermost.get(&task)?);
        let own = innermost((tasks.running)());
        let is_placed = || {
            !self.open.is_empty()
                || local::inherited().parent != 0
                || self.process.lead_region.load(Relaxed) != 0
        };
        let region = own.or_else(|| innermost(tasks.lead).filter(|_| !is_placed()))?;
        let (inside, is_own) = (region.scope.inside, own.is_some());
        (!self.has_scope_in(region)).then(|| tasks.place(inside, is_own))
    }

    /// Whether the thread has a scope open that began after `region`, as an NVTX range in it does.
    fn has_scope_in(&self, region: &TaskRegion) -> bool {
        let innermost = self.open.iter().rfind(|scope| scope.node.is_some());
        innermost.is_some_and(|scope| scope.start >= region.scope.start)
    }
}
