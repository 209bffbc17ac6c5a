//! Walks each thread of one rank in time order, then hangs the device's work on its launches.

use std::cmp::Reverse;

use kernscope_profile::{
    Builder, Histogram, Identity, Kind, Launch, MAX_DEPTH, Measured, Node, Profile, Span, Stats,
};
use rustc_hash::FxHashMap;

use super::stacks::TraceStacks;
use super::{HostThread, Label, Slice, StackId, StackRole, Work};
use crate::reading::{Cause, names};

/// What a call passes on to the work that it launched.
#[derive(Clone, Copy)]
struct LaunchingCall {
    region: Option<u32>,
    stack: Option<StackId>,
    thread: HostThread,
    start_ns: i64,
    ns: u64,
    is_graph: bool,
}

/// A node that has begun and not ended.
#[derive(Clone, Copy)]
struct OpenNode {
    slice: Slice,
    end_ns: i64,
    node: u32,
    /// Itself, or for a call the region around it.
    region: Option<u32>,
}

struct Sweep<'a> {
    identities: &'a [Identity],
    stacks: &'a mut TraceStacks,
    builder: Builder,
    nodes: FxHashMap<(Option<u32>, Label, Option<StackId>), u32>,
    stored_stacks: FxHashMap<StackId, Option<u32>>,
    /// By correlation id; `None` where two processes used it and the work does not say whose it is.
    launchers: FxHashMap<u64, Option<LaunchingCall>>,
    lent: FxHashMap<u64, StackId>,
    /// For each thread that waits for others: the start, end and stack of its waits, in order.
    waits: FxHashMap<HostThread, Vec<(i64, i64, StackId)>>,
    /// The process that the work is from, where it says.
    owner: Option<u32>,
    /// The instant that the trace counts from, if one is kept.
    origin_ns: Option<i64>,
}

pub fn run(
    identities: &[Identity],
    stacks: &mut TraceStacks,
    mut threads: Vec<(HostThread, Vec<Slice>)>,
    work: &[&Work],
    origin_ns: Option<i64>,
) -> Result<Profile, Cause> {
    let mut sweep = Sweep {
        identities,
        stacks,
        builder: Builder::default(),
        nodes: FxHashMap::default(),
        stored_stacks: FxHashMap::default(),
        launchers: FxHashMap::default(),
        lent: FxHashMap::default(),
        waits: FxHashMap::default(),
        owner: work.iter().find_map(|work| work.process),
        origin_ns,
    };
    sweep.builder.profile.trace = origin_ns.map(|_| Default::default());
    // A stack must be lent before it is borrowed.
    threads.sort_by_cached_key(|(thread, slices)| {
        (
            slices.iter().any(|slice| matches!(slice.role, StackRole::Borrow | StackRole::Assist)),
            *thread,
        )
    });
    for (thread, slices) in threads {
        sweep.walk(thread, slices)?;
    }
    let placed: Vec<u32> = work.iter().map(|work| sweep.place(work)).collect();
    let mut profile = sweep.builder.finish();
    profile.workers = super::devices::workers(work, &placed, &profile.nodes);
    Ok(profile)
}

impl Sweep<'_> {
    fn walk(&mut self, thread: HostThread, mut slices: Vec<Slice>) -> Result<(), Cause> {
        slices.sort_by_key(|slice| (slice.start_ns, Reverse(slice.ns), self.outwardness(slice)));
        let mut frames: Vec<(i64, StackId)> = Vec::new();
        let mut open: Vec<OpenNode> = Vec::new();
        for slice in slices {
            let end_ns = slice.start_ns.saturating_add_unsigned(slice.ns);
            // Clocks round, so a slice may seem to begin just before its elder sibling ends.
            let middle_ns = slice.start_ns.saturating_add_unsigned(slice.ns / 2);
            while frames.pop_if(|(until_ns, _)| *until_ns <= slice.start_ns).is_some() {}
            let is_over = |until_ns: i64| until_ns <= middle_ns;
            let stack = frames.iter().rev().find(|it| !is_over(it.0)).map(|&(_, stack)| stack);
            if matches!(slice.role, StackRole::Node(_) | StackRole::Borrow) {
                while open.pop_if(|top| is_over(top.end_ns)).is_some() {}
            }
            match slice.role {
                StackRole::Stack(whole) => frames.push((end_ns, whole)),
                StackRole::Function(function) => {
                    frames.push((end_ns, self.stacks.enter(stack, function)))
                }
                StackRole::Lend => self.lent.extend(stack.map(|stack| (slice.tag, stack))),
                StackRole::Borrow => {
                    let borrowed = open.last().zip(self.lent.get(&slice.tag));
                    frames.extend(borrowed.map(|(region, &stack)| (region.end_ns, stack)));
                }
                StackRole::Await => {
                    let wait = stack.map(|stack| (slice.start_ns, end_ns, stack));
                    self.waits.entry(thread).or_default().extend(wait);
                }
                StackRole::Assist if stack.is_some() => {}
                StackRole::Assist => {
                    frames.extend(self.waiting_for(thread, middle_ns).map(|stack| (end_ns, stack)));
                }
                StackRole::Node(label) => {
                    if open.len() + 1 >= MAX_DEPTH {
                        return Err(Cause::TooDeep);
                    }
                    open.extend(self.enter(thread, slice, label, stack, open.last().copied()));
                }
            }
        }
        Ok(())
    }

    /// The stack of the only other thread of the process that is waiting at this instant.
    fn waiting_for(&self, helper: HostThread, at_ns: i64) -> Option<StackId> {
        let is_colleague = |other: &HostThread| *other != helper && other.process == helper.process;
        let mut stacks =
            self.waits.iter().filter(|it| is_colleague(it.0)).filter_map(|(_, waits)| {
                let &(_, end_ns, stack) =
                    waits[..waits.partition_point(|it| it.0 <= at_ns)].last()?;
                (at_ns <= end_ns).then_some(stack)
            });
        stacks.next().filter(|_| stacks.next().is_none())
    }

    fn outwardness(&self, slice: &Slice) -> u8 {
        match slice.role {
            StackRole::Stack(_) | StackRole::Assist => 0,
            StackRole::Function(_) => 1,
            StackRole::Node(label) if self.identities[label.0 as usize].kind == Kind::Region => 2,
            StackRole::Node(_) => 3,
            StackRole::Lend | StackRole::Borrow | StackRole::Await => 4,
        }
    }

    /// Counts a slice, and returns it if others can be inside it.
    fn enter(
        &mut self,
        thread: HostThread,
        slice: Slice,
        label: Label,
        stack: Option<StackId>,
        around: Option<OpenNode>,
    ) -> Option<OpenNode> {
        let Slice { start_ns, ns, tag, role } = slice;
        // Nsight Systems lists a call twice when it takes its stack.
        if tag != 0 && around.is_some_and(|it| (it.slice.tag, it.slice.role) == (tag, role)) {
            return None;
        }
        let identity = &self.identities[label.0 as usize];
        let (kind, is_graph) = (identity.kind, tag != 0 && identity.name.contains("GraphLaunch"));
        let parent = around.filter(|_| kind != Kind::Section).map(|it| it.node);
        let node = self.node(parent, label, stack.filter(|_| kind != Kind::Region));
        count(&mut self.builder.profile.nodes[node as usize], ns, |node| &mut node.measured.host);
        let host = self.span(start_ns, ns);
        if let Some(trace) = &mut self.builder.profile.trace {
            let (process, thread) = (thread.process, thread.id);
            trace.push(Launch { node, process, thread, host, ..Launch::default() });
        }
        let region = around.and_then(|it| it.region);
        if tag != 0 && self.owner.is_none_or(|owner| thread.process.is_none_or(|it| it == owner)) {
            let launcher = LaunchingCall { region, stack, thread, start_ns, ns, is_graph };
            let known = self.launchers.entry(tag).or_insert(Some(launcher));
            known.take_if(|known| known.thread.process != thread.process);
        }
        let end_ns = start_ns.saturating_add_unsigned(ns);
        let end_ns = around.map_or(end_ns, |it| end_ns.min(it.end_ns));
        let region = if kind == Kind::Api { region } else { Some(node) };
        (!matches!(kind, Kind::Section | Kind::Mark)).then_some(OpenNode {
            slice,
            end_ns,
            node,
            region,
        })
    }

    /// Counts the work, and returns the index of its node.
    fn place(&mut self, work: &Work) -> u32 {
        let launcher = self.launchers.get(&work.correlation).copied().flatten();
        let (region, stack) = launcher.map_or((None, None), |it| (it.region, it.stack));
        let index = self.node(region, work.label, stack);
        let (host, device) = (
            launcher.and_then(|it| self.span(it.start_ns, it.ns)),
            self.span(work.start_ns, work.ns),
        );
        let profile = &mut self.builder.profile;
        let node = &mut profile.nodes[index as usize];
        count(node, work.ns, |node| &mut node.measured.device);
        node.measured.bytes =
            kernscope_profile::stats::either(node.measured.bytes, work.bytes, u64::saturating_add);
        node.measured.add_shape(work.shape);
        let gap = match (node.identity.kind, launcher) {
            (Kind::Kernel, None) if !self.launchers.is_empty() => {
                Some(&mut profile.gaps.without_launch_ns)
            }
            (Kind::Kernel, Some(LaunchingCall { is_graph: true, .. })) => {
                Some(&mut profile.gaps.in_graphs_ns)
            }
            (Kind::Region, _) => Some(&mut profile.gaps.whole_graphs_ns),
            _ => None,
        };
        if let Some(gap) = gap {
            *gap = Some(gap.unwrap_or(0).saturating_add(work.ns));
        }
        if let Some(trace) = &mut profile.trace {
            trace.push(Launch {
                rank: None,
                node: index,
                process: launcher.and_then(|it| it.thread.process).or(work.process),
                thread: launcher.and_then(|it| it.thread.id),
                host,
                device,
                device_id: work.device,
                queue: work.queue,
                grid: work.shape.grid,
                registers: work.shape.registers,
                shared_bytes: work.shape.shared_bytes,
                local_bytes: work.shape.local_bytes,
                block: work.shape.block,
                bytes: work.bytes,
            });
        }
        index
    }

    fn node(&mut self, parent: Option<u32>, label: Label, stack: Option<StackId>) -> u32 {
        if let Some(&node) = self.nodes.get(&(parent, label, stack)) {
            return node;
        }
        let identity = Identity { parent, ..self.identities[label.0 as usize].clone() };
        let stored = stack.and_then(|stack| {
            let store = || self.builder.stack(self.stacks.frames(stack));
            *self.stored_stacks.entry(stack).or_insert_with(store)
        });
        let identity = Identity { stack: stored, ..identity };
        let node = Node::new(identity, Measured { calls: Some(0), ..Measured::default() });
        let node = names::add_with_implied_site(&mut self.builder, node);
        self.nodes.insert((parent, label, stack), node);
        node
    }

    fn span(&self, start_ns: i64, ns: u64) -> Option<Span> {
        self.origin_ns.map(|origin_ns| Span { start_ns: start_ns.abs_diff(origin_ns), ns })
    }
}

fn count(node: &mut Node, ns: u64, clock: impl Fn(&mut Node) -> &mut Option<Stats>) {
    node.measured.calls = node.measured.calls.map(|calls| calls + 1);
    let had_device = node.measured.device.is_some();
    let stats = clock(node);
    *stats = Some(stats.unwrap_or(Stats::EMPTY).merged(Stats::of(ns)));
    // All host times are counted first, and give way to the device's.
    if node.measured.device.is_some() && !had_device {
        node.measured.histogram = Histogram::default();
    }
    node.measured.histogram.add(ns);
}
