//! One thread's open scopes, and where in the tree each new one goes.

mod declared;
mod devices;
mod ending;
pub(crate) mod local;
mod tasks;
mod team;
mod values;

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::beacon::{self, ThreadPlace};
use crate::category::{Category, Kind};
use crate::clock::Instant;
use crate::format::{self, Device, Event, LaunchShape};
use crate::guest::lock;
use crate::nodes::{NodeKey, NodeRef, Nodes};
use crate::process::Process;
use crate::stack::{Hint, Known, Recorded, Stacks};
use crate::writer::RecordWriter;
use crate::{clock, pause, rarely};
use declared::Declarations;
pub use declared::has_declared_work;
pub use devices::Ticket;
pub use tasks::{OTHER_TASKS, OWN_TASK, RunningTask};
use team::Teamwork;
pub use values::{Amounts, Launch, Opened, ThreadContext, Token};

/// Pushes that are never popped would otherwise make a tree too deep to show.
const MAX_DEPTH: usize = 200;

/// The token of each region past that depth.
const LEFT_OUT: Token = Token(1);

const TOO_DEEP: &str = "Scopes nested more than 200 deep, most likely for want of a pop; the \
    regions below that depth were left out, and their launches kept";

#[derive(Clone, Copy)]
struct OpenScope {
    token: Token,
    category: &'static Category,
    /// `None` if it is another kernel's work, or began before a `fork`.
    node: Option<NodeRef>,
    event: Option<NonNull<Event>>,
    start: u64,
    inside: ThreadContext,
    /// The innermost region at or around it.
    region: u32,
    began_paused: bool,
    /// Whether it began in a pause, or has declared its work.
    ends_unusually: bool,
}

pub(crate) struct Thread {
    process: &'static Process,
    /// The kernel's id for the thread.
    id: u32,
    last_token: u64,
    open: Vec<OpenScope>,
    /// A launch takes the usual path only below this depth, which is 0 in a traced run and while a
    /// declaration awaits its kernel. One comparison then serves for all three.
    usual_depth: usize,
    /// Regions pushed past [`MAX_DEPTH`] and not yet popped.
    regions_left_out: u64,
    stacks: Stacks<Recorded>,
    nodes: Nodes,
    devices: HashMap<u32, NonNull<Device>, foldhash::fast::FixedState>,
    /// Apart from the nodes, so that these stay close together.
    events: RecordWriter,
    /// Those of the thread that has this state.
    place: &'static ThreadPlace<AtomicU32>,
    /// Where samples go while no scope is open: the region of the lead task, if it runs here.
    task_region: u32,
    team: Teamwork,
    declared: Declarations,
}

// SAFETY: the records that it points to are its own, and valid for ever.
unsafe impl Send for Thread {}

impl Thread {
    fn new(process: &'static Process) -> Self {
        Thread {
            process,
            id: 0,
            last_token: 0,
            open: Vec::with_capacity(MAX_DEPTH),
            usual_depth: declared::usual_depth(process),
            regions_left_out: 0,
            stacks: Stacks::new(Recorded::new(process)),
            nodes: Nodes::new(&process.labels),
            devices: HashMap::default(),
            events: RecordWriter::default(),
            place: beacon::own_place(),
            task_region: 0,
            team: Teamwork::default(),
            declared: Declarations::default(),
        }
    }

    pub fn process(&self) -> &'static Process {
        self.process
    }

    #[inline(always)]
    pub fn begin(&mut self, launch: Launch) -> Opened {
        let Launch { category, label, hint, bytes } = launch;
        self.stacks.start_here(hint);
        let around = self.context();
        let is_usual = self.open.len() < self.usual_depth
            && !around.absorbs(category)
            && !clock::is_stopped()
            && bytes == 0;
        if !is_usual {
            rarely();
            // SAFETY: the start is this very frame.
            let (token, is_absorbed) =
                unsafe { self.begin_unusual(&Launch { category, label, hint, bytes }) };
            return Opened { token, inside: self.context(), is_absorbed };
        }
        // SAFETY: the start is this very frame.
        let confirms = |node: &NodeRef| unsafe { self.stacks.confirms(hint, node.stack()) };
        let node = match self.nodes.likely().filter(confirms) {
            Some(likely) if likely.is_for(around.parent, category, label) => {
                self.nodes.follow(likely);
                likely
            }
            same_stack => {
                rarely();
                let launch = Launch { category, label, hint, bytes };
                // SAFETY: the start is this very frame.
                unsafe { self.find(around.parent, &launch, same_stack) }
            }
        };
        self.open(category, node, around, None, false)
    }

    /// The node after a wrong guess, which may at least have had the right stack.
    ///
    /// # Safety
    /// As for [`Stacks::confirms`].
    #[inline(never)]
    unsafe fn find(
        &mut self,
        parent: u32,
        launch: &Launch,
        same_stack: Option<NodeRef>,
    ) -> NodeRef {
        let key = |stack| NodeKey { parent, stack, category: launch.category, label: launch.label };
        if let Some(guess) = same_stack {
            return self.nodes.get_unlikely(&self.process.recording, key(guess.stack()));
        }
        // SAFETY: the caller's promise.
        let stack = unsafe { self.stacks.search(launch.hint, self.likely_stack()) };
        self.nodes.get(&self.process.recording, key(stack))
    }

    /// The token, and whether it is absorbed. A whole [`Opened`] would come back through memory,
    /// which stalls the usual path too.
    ///
    /// # Safety
    /// As for [`Stacks::confirms`].
    #[inline(never)]
    unsafe fn begin_unusual(&mut self, &launch: &Launch) -> (Token, bool) {
        let category = launch.category;
        let around = self.context();
        if self.open.len() >= MAX_DEPTH && category.kind == Kind::Region {
            self.regions_left_out += 1;
            self.warn(TOO_DEEP);
            return (LEFT_OUT, true);
        }
        let declared = self.take_declaration(&launch, around);
        if around.absorbs(category) || !self.has_room_for_scope() {
            return (self.enter(category, around), true);
        }
        let is_paused = pause::leaves_out(self.process);
        // SAFETY: the caller's promise.
        let stack = unsafe { self.stacks.identify_start(launch.hint, self.likely_stack()) };
        let of_kernel = declared.filter(|_| category.kind == Kind::Kernel);
        let place = if of_kernel.is_some() { self.declared_place(around) } else { around };
        let node = self.node(place.parent, stack, launch);
        of_kernel.inspect(|&amounts| self.count_kernel_work(node.id(), amounts));
        if launch.bytes > 0 && !is_paused {
            node.add_amount(launch.bytes);
        }
        let event = if is_paused { None } else { self.event(node.id(), launch.bytes) };
        let token = self.open(category, node, around, event, is_paused).token;
        declared.filter(|_| of_kernel.is_none()).inspect(|&amounts| self.keep_for_report(amounts));
        (token, false)
    }

    #[inline(always)]
    fn open(
        &mut self,
        category: &'static Category,
        node: NodeRef,
        around: ThreadContext,
        event: Option<NonNull<Event>>,
        began_paused: bool,
    ) -> Opened {
        // After the look-up, so that this is not part of the time.
        let Instant(start) = Instant::now();
        let (id, is_region) = (node.id(), category.kind == Kind::Region);
        let inside = ThreadContext {
            parent: if self.open.len() < MAX_DEPTH { id } else { around.parent },
            owner: if category.role.delegates() { id } else { around.owner },
        };
        let region = if is_region { id } else { self.region() };
        let token = Token(self.last_token + 1);
        self.open.push(OpenScope {
            token,
            category,
            node: Some(node),
            event,
            start,
            inside,
            region,
            began_paused,
            ends_unusually: began_paused,
        });
        self.last_token = token.0;
        node.open(start);
        self.place.scope.store(inside.parent, Relaxed);
        if is_region {
            self.publish(id);
        }
        Opened { token, inside, is_absorbed: false }
    }

    /// The innermost open region.
    #[inline(always)]
    fn region(&self) -> u32 {
        self.open.last().map_or(0, |scope| scope.region)
    }

    /// Opens a scope with no node, in which new ones go to `inside`.
    pub fn enter(&mut self, category: &'static Category, inside: ThreadContext) -> Token {
        if !self.has_room_for_scope() {
            return Token::default();
        }
        self.last_token += 1;
        let (token, region) = (Token(self.last_token), self.region());
        self.open.push(OpenScope {
            token,
            category,
            node: None,
            event: None,
            start: 0,
            inside,
            region,
            began_paused: false,
            ends_unusually: false,
        });
        self.place.scope.store(inside.parent, Relaxed);
        token
    }

    /// Up to [`MAX_DEPTH`] there always is.
    #[inline(always)]
    fn has_room_for_scope(&mut self) -> bool {
        let has_room = self.open.try_reserve(1).is_ok();
        if !has_room {
            rarely();
            self.process.recording.raise(format::OUT_OF_MEMORY);
        }
        has_room
    }

    /// Adds to the loop count of the innermost region.
    pub fn repeat(&mut self, count: u64) {
        let region = self.open.iter().rfind(|scope| scope.category.kind == Kind::Region);
        if let Some(node) = region.and_then(|scope| scope.node).filter(|_| !clock::is_stopped()) {
            node.add_amount(count);
        }
    }

    /// Adds to the bytes of the innermost scope, once they are known.
    pub fn add_bytes(&mut self, bytes: u64) {
        let Some(scope) = self.open.last().filter(|scope| !scope.began_paused) else { return };
        scope.node.inspect(|node| node.add_amount(bytes));
        // SAFETY: the record is valid for ever, and only this thread writes a scope's bytes.
        scope.event.inspect(|event| unsafe { (*event.as_ptr()).bytes += bytes });
    }

    /// Records a span that is over, at the root if it need not nest.
    pub fn span(&mut self, launch: Launch, start: Instant, end: Instant) {
        if pause::leaves_out(self.process) && start.0 == end.0 {
            return;
        }
        let parent = if launch.category.kind == Kind::Section { 0 } else { self.context().parent };
        let stack = self.stack(launch.hint);
        self.finished(parent, stack, launch, start.0..end.0);
    }

    /// Changes the sizes in the trace of the innermost kernel that has a row.
    pub fn reshape(&mut self, change: impl FnOnce(&mut LaunchShape)) {
        let kernel = self.open.iter().rfind(|scope| scope.node.is_some());
        if let Some(event) = kernel.and_then(|scope| scope.event) {
            // SAFETY: the record is valid for ever, and only this thread writes a scope's shape.
            change(unsafe { &mut (*event.as_ptr()).shape });
        }
    }

    /// Makes this the thread whose open region adopts the work of idle threads.
    pub fn lead(&mut self) {
        self.process.lead_thread.store(self.id, Relaxed);
        self.nodes.are_on_lead = true;
        beacon::take_the_lead(self.id);
        self.publish(self.region());
    }

    pub fn warn(&self, text: &'static str) {
        lock(&self.process.ledger).warn(&self.process.recording, text);
    }

    #[inline(always)]
    pub fn context(&self) -> ThreadContext {
        if tasks::are_followed()
            && let Some(context) = self.context_of_task()
        {
            return context;
        }
        match self.open.last() {
            Some(scope) => scope.inside,
            None => match local::inherited() {
                ThreadContext { parent: 0, .. } => {
                    ThreadContext { parent: self.process.lead_region.load(Relaxed), owner: 0 }
                }
                inherited => inherited,
            },
        }
    }

    #[inline(always)]
    fn publish(&self, region: u32) {
        if self.process.lead_thread.load(Relaxed) == self.id {
            self.process.lead_region.store(region, Relaxed);
        }
    }

    #[inline(always)]
    fn stack(&mut self, hint: Hint) -> Known {
        self.stacks.identify(hint, self.likely_stack())
    }

    #[inline(always)]
    fn likely_stack(&self) -> Known {
        self.nodes.likely().map(NodeRef::stack).unwrap_or_default()
    }

    #[inline(always)]
    fn node(&mut self, parent: u32, stack: Known, launch: Launch) -> NodeRef {
        let key = NodeKey { parent, stack, category: launch.category, label: launch.label };
        self.nodes.get(&self.process.recording, key)
    }

    fn finished(
        &mut self,
        parent: u32,
        stack: Known,
        launch: Launch,
        ticks: std::ops::Range<u64>,
    ) -> (u32, Option<NonNull<Event>>) {
        let node = self.node(parent, stack, launch);
        node.add_amount(launch.bytes);
        self.nodes.close(&self.process.recording, node, ticks.start, ticks.end);
        let event = self.event(node.id(), launch.bytes);
        stamp(event, ticks.start, ticks.end);
        (node.id(), event)
    }

    #[inline(always)]
    fn event(&mut self, node: u32, bytes: u64) -> Option<NonNull<Event>> {
        if self.process.recording.is_traced { self.write_event(node, bytes) } else { None }
    }

    #[inline(never)]
    fn write_event(&mut self, node: u32, bytes: u64) -> Option<NonNull<Event>> {
        let event = Event { node, thread: self.id, bytes, ..bytemuck::Zeroable::zeroed() };
        let recording = &self.process.recording;
        let may_go_on = !recording.is_short() && !recording.has(format::TRACE_STOPPED);
        let written = may_go_on.then(|| self.events.try_write(recording, event, &[])).flatten();
        if written.is_none() {
            recording.raise(format::TRACE_STOPPED);
        }
        written
    }
}

#[inline(always)]
fn stamp(event: Option<NonNull<Event>>, start: u64, end: u64) {
    if let Some(event) = event {
        rarely();
        // SAFETY: the record is valid for ever, and only its thread writes these fields.
        unsafe { ((*event.as_ptr()).start_tick, (*event.as_ptr()).end_tick) = (start, end) };
    }
}
