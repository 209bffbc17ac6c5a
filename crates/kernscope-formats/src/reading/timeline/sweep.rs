//! Walks each thread of one rank in time order, then hangs the device's work on its launches.

use std::cmp::Reverse;

use kernscope_profile::devices::{
    DeviceSpan, HostSample, HostSpan, HostTrack, LaunchCall, MOST_LONG_GAPS, RunSelection,
    TracedRank,
};
use kernscope_profile::{
    Builder, Histogram, Identity, Kind, Launch, MAX_DEPTH, Measured, Node, Profile, Span, Stats,
};
use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

use super::counted::{CountedCalls, FlopCounts};
use super::lead::{self, LeadRegions};
use super::memory::{self, EventPlace, MemoryEvent};
use super::stacks::TraceStacks;
use super::{
    HostThread, Label, Slice, StackId, StackRole, TracedStack, Work, devices, function_calls,
};
use crate::reading::{Cause, Options, names};

/// A kept trace has no stacks between its calls, so the gaps that a timeline marks are blamed here.
const GAPS_OF_A_TIMELINE: usize = 20_000;

/// What a call passes on to the work that it launched.
#[derive(Clone, Copy)]
struct LaunchingCall {
    region: Option<u32>,
    stack: Option<StackId>,
    thread: HostThread,
    /// An index of the tracks.
    track: u32,
    start_ns: i64,
    ns: u64,
    is_graph: bool,
    counted: Option<u32>,
}

/// A node that has begun and not ended.
#[derive(Clone, Copy)]
struct OpenNode {
    slice: Slice,
    end_ns: i64,
    node: u32,
    /// Itself, or for a call the region around it.
    region: Option<u32>,
    /// The innermost call at or around it whose operations were counted.
    counted: Option<u32>,
}

/// A node's parent, and whether that is on another thread.
type NodeParent = (Option<u32>, bool);

struct Sweep<'a> {
    identities: &'a [Identity],
    stacks: &'a mut TraceStacks,
    builder: Builder,
    nodes: FxHashMap<(NodeParent, Label, Option<StackId>), u32>,
    stored_stacks: FxHashMap<StackId, Option<u32>>,
    /// By correlation id; `None` where two processes used it and the work does not say whose it is.
    launchers: FxHashMap<u64, Option<LaunchingCall>>,
    lent: FxHashMap<u64, StackId>,
    /// For each thread that waits for others: the start, end and stack of its waits, in order.
    waits: FxHashMap<HostThread, Vec<(i64, i64, StackId)>>,
    /// The process that the work is from, where it says.
    owner: Option<u32>,
    /// The instant that the trace counts from.
    origin_ns: i64,
    lead: Option<HostThread>,
    lead_regions: LeadRegions,
    flops: &'a FlopCounts,
    counted: CountedCalls,
    /// Of the threads that have been walked.
    tracks: Vec<HostTrack>,
    /// For each memory event.
    memory_places: Vec<EventPlace>,
}

/// What a trace has of one rank.
pub struct RankEvents<'a> {
    pub threads: Vec<(HostThread, Vec<Slice>)>,
    pub work: Vec<&'a Work>,
    pub memory: Vec<&'a MemoryEvent>,
    pub samples: &'a FxHashMap<HostThread, Vec<TracedStack>>,
    pub flops: &'a FlopCounts,
    pub origin_ns: i64,
    pub extent_ns: Option<u64>,
}

/// One thread, as far as it has been walked.
struct ThreadWalk {
    thread: HostThread,
    /// Whether what it launches outside its own regions is for the lead thread's.
    is_helper: bool,
    /// Each stack, and when it ends.
    frames: Vec<(i64, StackId)>,
    open: Vec<OpenNode>,
    is_too_deep: bool,
}

pub fn run(
    identities: &[Identity],
    stacks: &mut TraceStacks,
    RankEvents { mut threads, work, memory, samples, flops, origin_ns, extent_ns }: RankEvents,
    options: Options,
) -> Result<Profile, Cause> {
    for (_, slices) in &mut threads {
        slices.par_sort_by(|a, b| {
            let by_time = (a.start_ns, Reverse(a.ns)).cmp(&(b.start_ns, Reverse(b.ns)));
            by_time.then_with(|| outwardness(identities, a).cmp(&outwardness(identities, b)))
        });
    }
    let lead = lead::choose(identities, &threads, options.selection.within);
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
        lead,
        lead_regions: LeadRegions::default(),
        flops,
        counted: CountedCalls::default(),
        tracks: Vec::new(),
        memory_places: vec![EventPlace::default(); memory.len()],
    };
    sweep.builder.profile.trace = options.keeps_trace.then(Default::default);
    if options.keeps_trace {
        sweep.builder.profile.function_calls =
            function_calls::of_rank(&threads, sweep.stacks, origin_ns);
    }
    // A stack must be lent before it is borrowed, and a region known before others work for it.
    threads.sort_by_cached_key(|(thread, slices)| {
        let borrows = |it: &Slice| matches!(it.role, StackRole::Borrow | StackRole::Assist);
        (lead::assists(slices), Some(*thread) != lead, slices.iter().any(borrows), *thread)
    });
    let lead_track = threads.iter().position(|(thread, _)| Some(*thread) == lead);
    let is_at_work = |it: &Slice| matches!(it.role, StackRole::Node(_));
    let at_work = threads.iter().filter(|(_, slices)| slices.iter().any(is_at_work)).count();
    for (thread, slices) in threads {
        let samples = samples.get(&thread).map_or(&[][..], Vec::as_slice);
        sweep.walk(thread, slices, samples, !work.is_empty())?;
    }
    let mut spans: Vec<DeviceSpan> = work.iter().map(|work| sweep.place(work)).collect();
    let placed: Vec<u32> = spans.iter().map(|span| span.node).collect();
    devices::assume_the_only_one(&mut spans);
    sweep.measure_devices(spans, lead_track, options.selection);
    let events = memory.into_iter().zip(sweep.memory_places).collect();
    memory::add(events, origin_ns, extent_ns.unwrap_or(0), &mut sweep.builder);
    let mut profile = sweep.builder.finish();
    sweep.counted.finish(&mut profile.nodes);
    profile.workers = devices::workers(&work, &placed, &profile.nodes);
    profile.workers.threads = at_work as u32;
    Ok(profile)
}

fn outwardness(identities: &[Identity], slice: &Slice) -> u8 {
    match slice.role {
        StackRole::Stack(_) | StackRole::Assist => 0,
        StackRole::Function(_) => 1,
        StackRole::Node(label) if identities[label.0 as usize].kind == Kind::Region => 2,
        StackRole::Node(_) => 3,
        StackRole::Lend | StackRole::Borrow | StackRole::Await | StackRole::Memory => 4,
    }
}

impl Sweep<'_> {
    /// `slices` are in order.
    fn walk(
        &mut self,
        thread: HostThread,
        slices: Vec<Slice>,
        samples: &[TracedStack],
        has_device: bool,
    ) -> Result<(), Cause> {
        let is_colleague = |lead: HostThread| lead != thread && lead.process == thread.process;
        let is_helper = has_device
            && self.lead.is_some_and(is_colleague)
            && slices.iter().any(Slice::is_tagged_call);
        let (frames, open) = Default::default();
        let mut walk = ThreadWalk { thread, is_helper, frames, open, is_too_deep: false };
        // A span is the size of a slice, so that the spans take the slices' place in memory.
        let step = |slice| self.step(&mut walk, slice).filter(|_| has_device);
        let mut spans: Vec<HostSpan> = slices.into_iter().filter_map(step).collect();
        spans.shrink_to_fit();
        let since_origin = |&TracedStack { at_ns, stack, cause }| {
            let at_ns = at_ns.checked_sub(self.origin_ns)?.try_into().ok()?;
            Some(HostSample { at_ns, stack: stack.0, cause })
        };
        let mut samples: Vec<HostSample> = samples.iter().filter_map(since_origin).collect();
        samples.sort_by_key(|sample| sample.at_ns);
        self.tracks.push(HostTrack { spans, samples });
        if walk.is_too_deep { Err(Cause::TooDeep) } else { Ok(()) }
    }

    /// Takes the thread's next slice, and returns where that puts the thread.
    fn step(&mut self, walk: &mut ThreadWalk, slice: Slice) -> Option<HostSpan> {
        let ThreadWalk { thread, frames, open, .. } = walk;
        let (thread, end_ns) = (*thread, slice.end_ns());
        // Clocks round, so a slice may seem to begin just before its elder sibling ends.
        let middle_ns = slice.start_ns.saturating_add_unsigned(slice.ns / 2);
        while frames.pop_if(|(until_ns, _)| *until_ns <= slice.start_ns).is_some() {}
        let is_over = |until_ns: i64| until_ns <= middle_ns;
        let stack = frames.iter().rev().find(|it| !is_over(it.0)).map(|&(_, stack)| stack);
        if matches!(slice.role, StackRole::Node(_) | StackRole::Borrow) {
            while open.pop_if(|top| is_over(top.end_ns)).is_some() {}
        }
        let entered = match slice.role {
            StackRole::Stack(whole) => (end_ns, whole),
            StackRole::Function(function) => (end_ns, self.stacks.enter(stack, function)),
            StackRole::Borrow => {
                let (region, &stack) = open.last().zip(self.lent.get(&slice.tag))?;
                frames.push((region.end_ns, stack));
                return Some(self.host_span(
                    slice.start_ns,
                    region.end_ns,
                    Some(region.node),
                    Some(stack),
                ));
            }
            StackRole::Assist if stack.is_some() => return None,
            StackRole::Assist => (end_ns, self.waiting_for(thread, middle_ns)?),
            StackRole::Memory => {
                let node = open.iter().rev().find(|it| !is_over(it.end_ns)).map(|it| it.node);
                let stack = stack.and_then(|stack| self.stored(stack));
                self.memory_places[slice.tag as usize] = EventPlace { node, stack };
                return None;
            }
            StackRole::Lend => {
                self.lent.insert(slice.tag, stack?);
                return None;
            }
            StackRole::Await => {
                self.waits.entry(thread).or_default().push((slice.start_ns, end_ns, stack?));
                return None;
            }
            StackRole::Node(_) if open.len() + 1 >= MAX_DEPTH => {
                walk.is_too_deep = true;
                return None;
            }
            StackRole::Node(label) => {
                let entered = self.enter(walk, slice, label, stack)?;
                walk.open.push(entered);
                return Some(self.host_span(
                    slice.start_ns,
                    entered.end_ns,
                    Some(entered.node),
                    stack,
                ));
            }
        };
        frames.push(entered);
        Some(self.host_span(slice.start_ns, end_ns, None, Some(entered.1)))
    }

    fn host_span(
        &self,
        start_ns: i64,
        end_ns: i64,
        node: Option<u32>,
        stack: Option<StackId>,
    ) -> HostSpan {
        let [start_ns, end_ns] = [start_ns, end_ns].map(|ns| ns.abs_diff(self.origin_ns));
        HostSpan { start_ns, end_ns, node, stack: stack.map(|stack| stack.0) }
    }

    fn measure_devices(
        &mut self,
        work: Vec<DeviceSpan>,
        lead: Option<usize>,
        selection: RunSelection,
    ) {
        self.launchers = FxHashMap::default();
        let (nodes, threads) = (&self.builder.profile.nodes, std::mem::take(&mut self.tracks));
        let rank = TracedRank { nodes, work, threads, lead };
        let has_trace = self.builder.profile.trace.is_some();
        let most_gaps = if has_trace { GAPS_OF_A_TIMELINE } else { MOST_LONG_GAPS };
        for mut device in rank.measure(selection, most_gaps) {
            device.renumber_stacks(|stack| self.stored(StackId(stack)));
            self.builder.profile.devices.push(device);
        }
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

    /// Counts a slice, and returns it if others can be inside it.
    fn enter(
        &mut self,
        walk: &ThreadWalk,
        slice: Slice,
        label: Label,
        stack: Option<StackId>,
    ) -> Option<OpenNode> {
        let (thread, around) = (walk.thread, walk.open.last().copied());
        let Slice { start_ns, ns, tag, role } = slice;
        // Nsight Systems lists a call twice when it takes its stack.
        if tag != 0 && around.is_some_and(|it| (it.slice.tag, it.slice.role) == (tag, role)) {
            return None;
        }
        let identity = &self.identities[label.0 as usize];
        let (kind, is_graph) = (identity.kind, tag != 0 && identity.name.contains("GraphLaunch"));
        let is_adoptable = walk.is_helper && around.is_none() && kind != Kind::Section;
        let adopter = is_adoptable.then(|| self.lead_regions.around(slice)).flatten();
        let parent = around.filter(|_| kind != Kind::Section).map(|it| it.node).or(adopter);
        let node =
            self.node((parent, adopter.is_some()), label, stack.filter(|_| kind != Kind::Region));
        let counted = &mut self.builder.profile.nodes[node as usize];
        count(counted, ns, |node| &mut node.measured.host);
        if self.lead == Some(thread) {
            self.lead_regions.add(slice, &counted.identity, node);
        } else if ns > 0 {
            let others_ns = counted.measured.other_threads_ns.get_or_insert(0);
            *others_ns = others_ns.saturating_add(ns);
        }
        let host = self.span(start_ns, ns);
        if let Some(trace) = &mut self.builder.profile.trace {
            let (process, thread) = (thread.process, thread.id);
            trace.push(Launch { node, process, thread, host, ..Launch::default() });
        }
        let region = around.and_then(|it| it.region).or(adopter);
        let mut counted = around.and_then(|it| it.counted);
        if let Some(&flops) = self.flops.get(&(thread, start_ns, ns, label)) {
            counted = Some(self.counted.begin(node, flops, ns, counted));
        } else if counted.is_some() && tag != 0 && identity.name.contains("Launch") {
            self.counted.add_launch(counted);
        }
        if tag != 0 && self.owner.is_none_or(|owner| thread.process.is_none_or(|it| it == owner)) {
            let track = self.tracks.len() as u32;
            let launcher =
                LaunchingCall { region, stack, thread, track, start_ns, ns, is_graph, counted };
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
            counted,
        })
    }

    /// Counts the work, and returns its place in the tree and in time.
    fn place(&mut self, work: &Work) -> DeviceSpan {
        let launcher = self.launchers.get(&work.correlation).copied().flatten();
        let (region, stack) = launcher.map_or((None, None), |it| (it.region, it.stack));
        let index = self.node((region, false), work.label, stack);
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
        if node.identity.kind == Kind::Kernel {
            self.counted.add_kernel(launcher.and_then(|it| it.counted), index, work.ns);
        }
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
        let since_origin = |start_ns: i64, ns| start_ns.abs_diff(self.origin_ns).saturating_add(ns);
        let call = |it: LaunchingCall| LaunchCall {
            thread: it.track,
            end_ns: since_origin(it.start_ns, it.ns),
        };
        DeviceSpan {
            start_ns: since_origin(work.start_ns, 0),
            end_ns: since_origin(work.start_ns, work.ns),
            device: work.device,
            queue: work.queue,
            node: index,
            launch: launcher.map(call),
        }
    }

    fn node(&mut self, parent: NodeParent, label: Label, stack: Option<StackId>) -> u32 {
        if let Some(&node) = self.nodes.get(&(parent, label, stack)) {
            return node;
        }
        let identity = Identity {
            parent: parent.0,
            is_adopted: parent.1,
            stack: stack.and_then(|stack| self.stored(stack)),
            ..self.identities[label.0 as usize].clone()
        };
        let node = Node::new(identity, Measured { calls: Some(0), ..Measured::default() });
        let node = names::add_with_implied_site(&mut self.builder, node);
        self.nodes.insert((parent, label, stack), node);
        node
    }

    /// The index of a stack in the profile.
    fn stored(&mut self, stack: StackId) -> Option<u32> {
        let store = || self.builder.stack(self.stacks.frames(stack));
        *self.stored_stacks.entry(stack).or_insert_with(store)
    }

    fn span(&self, start_ns: i64, ns: u64) -> Option<Span> {
        Some(Span { start_ns: start_ns.abs_diff(self.origin_ns), ns })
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
