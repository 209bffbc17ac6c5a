//! Finds the gaps in a trace's device work, and blames them.
//!
//! A gap is ended by one piece of work. Until that work's launch returns, the gap belongs to
//! whatever the launching thread was doing. From then on, the work was on its way.

use std::cmp::Reverse;
use std::ops::Range;

use kernscope_record::device_timeline::{SHORTEST_COMPILING_NS, is_collective};
use rustc_hash::FxHashMap;

use super::host::{HostSample, HostTrack, TrackCursor};
use crate::activity::{
    Blame, DeviceActivity, IdleCause, IdlePiece, LongGap, RunSelection, add_up_by_blame,
};
use crate::call_role::CallRole;
use crate::model::{Identity, Kind, Node};

/// How many of the longest gaps a report lists.
pub const MOST_LONG_GAPS: usize = 5;
/// Smaller pieces than the first so many lose their stacks, so that those do not fill the profile.
const MOST_STACKS: usize = 20_000;
/// Work that nothing holds back gets to an idle device in less.
const LONGEST_LAUNCH_NS: u64 = 1_000_000;

impl IdleCause {
    /// The cause while the host is in a call of this role, or in none.
    pub fn of(role: Option<CallRole>) -> IdleCause {
        match role {
            None => IdleCause::HostCode,
            Some(CallRole::Wait) => IdleCause::Synchronisation,
            Some(CallRole::BlockingCopy | CallRole::QueuedCopy) => IdleCause::Copy,
            Some(CallRole::Allocation) => IdleCause::Allocation,
            Some(CallRole::Compilation) => IdleCause::Compilation,
            Some(CallRole::Launch) => IdleCause::Launch,
            Some(CallRole::Mpi) => IdleCause::Mpi,
            Some(CallRole::Other) => IdleCause::Api,
        }
    }

    /// The cause of a wait of `ns` between a launch and its work, on a device with nothing to do.
    pub(crate) fn after_launch(ns: u64, has_user_events: bool) -> IdleCause {
        let was_held = has_user_events && ns > LONGEST_LAUNCH_NS;
        if was_held { IdleCause::UserEvent } else { IdleCause::Launch }
    }
}

/// Whether the program can hold back work that it has launched.
pub(crate) fn has_user_events(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| node.identity.name == "clSetUserEventStatus")
}

/// One kernel, copy or set. Instants count from the start of the trace.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct DeviceSpan {
    pub start_ns: u64,
    pub end_ns: u64,
    pub device: Option<u32>,
    pub queue: Option<u32>,
    pub node: u32,
    pub launch: Option<LaunchCall>,
}

/// The call that launched some work.
#[derive(Debug, Clone, Copy)]
pub struct LaunchCall {
    /// An index of [`TracedRank::threads`].
    pub thread: u32,
    /// When it returned.
    pub end_ns: u64,
}

/// What a trace holds of one rank.
pub struct TracedRank<'a> {
    /// The nodes that its spans refer to.
    pub nodes: &'a [Node],
    /// In any order.
    pub work: Vec<DeviceSpan>,
    /// Its host threads.
    pub threads: Vec<HostTrack>,
    /// Which of those is the lead thread.
    pub lead: Option<usize>,
}

impl TracedRank<'_> {
    /// What each device did in the selected part. Stacks keep the numbers that the spans gave them.
    /// Each keeps its `most_gaps` longest gaps.
    pub fn measure(mut self, selection: RunSelection, most_gaps: usize) -> Vec<DeviceActivity> {
        self.work.sort_unstable_by_key(|work| (work.device, work.start_ns, work.end_ns, work.node));
        let mut blamer = Blamer::new(&self, self.work.iter().collect());
        let regions = selection.within.map(|name| self.regions_called(name));
        let measure_device = |work: &[DeviceSpan]| {
            let windows = windows(work, regions.as_ref(), selection.stretch());
            blamer.rewind();
            let (before, first) = (selection.stretch().start..work[0].start_ns, &work[0]);
            let lead_in = (regions.is_none() && !before.is_empty())
                .then(|| long_gap(&before, blamer.blame(before.clone(), first)));
            let activity = self.measure_device(work, &windows, most_gaps, &mut blamer)?;
            let is_selected = selection != RunSelection::default();
            Some(DeviceActivity { is_selected, lead_in, ..activity })
        };
        self.work.chunk_by(|a, b| a.device == b.device).filter_map(measure_device).collect()
    }

    /// `None` if there are no windows.
    fn measure_device(
        &self,
        work: &[DeviceSpan],
        windows: &[Range<u64>],
        most_gaps: usize,
        blamer: &mut Blamer,
    ) -> Option<DeviceActivity> {
        let mut activity = DeviceActivity { device: work[0].device, ..DeviceActivity::default() };
        let mut totals: FxHashMap<Blame, IdlePiece> = FxHashMap::default();
        let mut longest = LongestGaps { most: most_gaps, gaps: Vec::new(), too_short_ns: 0 };
        let mut add_gap = |gap: Range<u64>, next: &DeviceSpan| {
            let pieces = blamer.blame(gap.clone(), next);
            for &IdlePiece { blame, total_ns, .. } in pieces {
                let sum = totals.entry(blame).or_insert(IdlePiece { blame, gaps: 0, total_ns: 0 });
                (sum.gaps, sum.total_ns) = (sum.gaps + 1, sum.total_ns + total_ns);
            }
            longest.offer(gap, pieces);
        };
        let mut parts = clipped(work, windows).peekable();
        for (at, window) in windows.iter().enumerate() {
            let mut covered_ns = window.start;
            while let Some((_, span, work)) = parts.next_if(|part| part.0 == at) {
                if span.start > covered_ns {
                    add_gap(covered_ns..span.start, work);
                }
                activity.busy_ns += span.end.saturating_sub(span.start.max(covered_ns));
                covered_ns = covered_ns.max(span.end);
            }
            // A gap that crosses the window's end is ended by work outside it.
            let next = work.get(work.partition_point(|it| it.start_ns < window.end));
            if let Some(next) = next.filter(|_| covered_ns < window.end) {
                add_gap(covered_ns..window.end, next);
            }
            activity.span_ns += window.end - window.start;
        }
        longest.cut();
        activity.longest = longest.gaps;
        activity.idle = totals.into_values().collect();
        activity.merge_pieces();
        activity.idle.iter_mut().skip(MOST_STACKS).for_each(|piece| piece.blame.stack = None);
        activity.exposed_ns = self.exposed_ns(work, windows);
        (!windows.is_empty()).then_some(activity)
    }

    /// The time in which collectives ran and no other kernel did, if any ran.
    fn exposed_ns(&self, work: &[DeviceSpan], windows: &[Range<u64>]) -> Option<u64> {
        let identity = |work: &DeviceSpan| &self.nodes[work.node as usize].identity;
        let communicates = |work: &DeviceSpan| is_collective(identity(work).name.as_bytes());
        let union_ns = |with_collectives: bool| {
            let kernels = clipped(work, windows).filter(|(_, _, work)| {
                identity(work).kind != Kind::Copy && (with_collectives || !communicates(work))
            });
            merged(kernels.map(|it| it.1)).iter().map(|span| span.end - span.start).sum::<u64>()
        };
        work.iter().any(communicates).then(|| union_ns(true) - union_ns(false))
    }

    fn regions_called(&self, name: &str) -> NamedRegions {
        let mut is_inside: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for Node { identity, .. } in self.nodes {
            let is_below = identity.parent.is_some_and(|parent| is_inside[parent as usize]);
            is_inside.push(is_below || identity.kind == Kind::Region && identity.name == name);
        }
        let spans = self.threads.iter().flat_map(|thread| &thread.spans);
        let inside = spans.filter(|span| span.node.is_some_and(|node| is_inside[node as usize]));
        let mut entries: Vec<Range<u64>> = inside.map(|it| it.start_ns..it.end_ns).collect();
        entries.sort_by_key(|entry| entry.start);
        NamedRegions { is_inside, entries: merged(entries) }
    }
}

/// The regions of one name.
struct NamedRegions {
    /// For each node, whether it is one of them or below one.
    is_inside: Vec<bool>,
    /// When the host was in one.
    entries: Vec<Range<u64>>,
}

/// The parts of a device's span that count, in order. A device runs behind the host, so each entry
/// of a region has the stretch from the first work that it launched to the last.
fn windows(
    work: &[DeviceSpan],
    regions: Option<&NamedRegions>,
    stretch: Range<u64>,
) -> Vec<Range<u64>> {
    let clip = |window: Range<u64>| window.start.max(stretch.start)..window.end.min(stretch.end);
    let Some(regions) = regions else {
        let start_ns = work[0].start_ns;
        let window = clip(start_ns..work.iter().map(|it| it.end_ns).fold(start_ns, u64::max));
        let counts = !window.is_empty() || stretch.contains(&start_ns);
        return Vec::from_iter(counts.then_some(window));
    };
    let mut by_entry: FxHashMap<usize, Range<u64>> = FxHashMap::default();
    for work in work.iter().filter(|work| regions.is_inside[work.node as usize]) {
        let launched_ns = work.launch.map_or(work.start_ns, |call| call.end_ns);
        let entry = regions.entries.partition_point(|entry| entry.start < launched_ns);
        let window = by_entry.entry(entry).or_insert(work.start_ns..work.end_ns);
        window.end = window.end.max(work.end_ns);
    }
    let mut windows: Vec<Range<u64>> =
        by_entry.into_values().map(clip).filter(|window| !window.is_empty()).collect();
    windows.sort_by_key(|window| window.start);
    merged(windows)
}

/// The union of stretches that are in order of their start.
fn merged(stretches: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut union: Vec<Range<u64>> = Vec::new();
    for stretch in stretches {
        match union.last_mut() {
            Some(last) if stretch.start < last.end => last.end = last.end.max(stretch.end),
            _ => union.push(stretch),
        }
    }
    union
}

/// Each window's index, with the part of each work that is in it, in order.
fn clipped<'a>(
    work: &'a [DeviceSpan],
    windows: &'a [Range<u64>],
) -> impl Iterator<Item = (usize, Range<u64>, &'a DeviceSpan)> {
    let mut coming = work;
    // Of the work that began before a window, each may reach into it.
    let mut running: Vec<&DeviceSpan> = Vec::new();
    windows.iter().enumerate().flat_map(move |(at, window)| {
        let (earlier, rest) =
            coming.split_at(coming.partition_point(|it| it.start_ns < window.start));
        running.extend(earlier);
        running.retain(|work| work.end_ns > window.start);
        coming = rest;
        let inside = &rest[..rest.partition_point(|it| it.start_ns < window.end)];
        running.clone().into_iter().chain(inside).map(move |work| {
            (at, work.start_ns.max(window.start)..work.end_ns.min(window.end), work)
        })
    })
}

struct LongestGaps {
    most: usize,
    gaps: Vec<LongGap>,
    too_short_ns: u64,
}

impl LongestGaps {
    fn offer(&mut self, gap: Range<u64>, pieces: &[IdlePiece]) {
        self.gaps.extend((gap.end - gap.start > self.too_short_ns).then(|| long_gap(&gap, pieces)));
        if self.gaps.len() > 2 * self.most {
            self.cut();
            self.too_short_ns = self.gaps.last().map_or(0, |it| it.ns);
        }
    }

    fn cut(&mut self) {
        self.gaps.sort_by_key(|gap| Reverse(gap.ns));
        self.gaps.truncate(self.most);
    }
}

pub(super) fn long_gap(gap: &Range<u64>, pieces: &[IdlePiece]) -> LongGap {
    let mut pieces = pieces.to_vec();
    pieces.sort_by_key(|piece| Reverse(piece.total_ns));
    pieces.truncate(MOST_STACKS / MOST_LONG_GAPS);
    LongGap { start_ns: gap.start, ns: gap.end - gap.start, pieces }
}

/// Blames the gaps of one device, in order.
pub(super) struct Blamer<'a> {
    rank: &'a TracedRank<'a>,
    /// For each node, the cause while the host is in it.
    causes: Vec<IdleCause>,
    /// The work of all devices.
    by_end: Vec<&'a DeviceSpan>,
    has_launches: bool,
    has_user_events: bool,
    cursors: Vec<TrackCursor<'a>>,
    pieces: Vec<IdlePiece>,
}

impl<'a> Blamer<'a> {
    /// `work` is all of the rank's.
    pub fn new(rank: &'a TracedRank<'a>, mut work: Vec<&'a DeviceSpan>) -> Self {
        work.sort_by_key(|work| work.end_ns);
        Blamer {
            rank,
            causes: rank
                .nodes
                .iter()
                .map(|node| IdleCause::of(CallRole::of(&node.identity)))
                .collect(),
            has_launches: work.iter().any(|work| work.launch.is_some()),
            has_user_events: has_user_events(rank.nodes),
            by_end: work,
            cursors: rank.threads.iter().map(TrackCursor::new).collect(),
            pieces: Vec::new(),
        }
    }

    /// Goes back to the start of the trace, for another device.
    fn rewind(&mut self) {
        self.cursors = self.rank.threads.iter().map(TrackCursor::new).collect();
        self.pieces.clear();
    }

    /// The pieces of a gap that `next` ended, one for each blame.
    pub fn blame(&mut self, gap: Range<u64>, next: &DeviceSpan) -> &[IdlePiece] {
        self.pieces.clear();
        let unknown = Blame { before: Some(next.node), ..Blame::default() };
        match (next.launch, self.rank.lead) {
            (Some(call), _) => {
                let queued_ns = call.end_ns.clamp(gap.start, gap.end);
                let in_no_span = Blame { cause: IdleCause::HostCode, ..unknown };
                self.blame_host(gap.start..queued_ns, call.thread as usize, in_no_span);
                let cause = self.cause_in_queue(next, call, gap.end - queued_ns);
                self.add(Blame { cause, node: Some(next.node), ..unknown }, gap.end - queued_ns);
            }
            // Where launches are known, this one came before the trace, and so before the gap.
            (None, Some(lead)) if !self.has_launches => self.blame_host(gap, lead, unknown),
            (None, _) => self.add(unknown, gap.end - gap.start),
        }
        add_up_by_blame(&mut self.pieces);
        self.pieces.iter_mut().for_each(|piece| piece.gaps = 1);
        &self.pieces
    }

    fn cause_in_queue(&self, next: &DeviceSpan, call: LaunchCall, ns: u64) -> IdleCause {
        let ended = self.by_end.partition_point(|work| work.end_ns <= next.start_ns);
        let follows_another_queue = self.by_end[..ended].last().is_some_and(|last| {
            last.end_ns >= call.end_ns && (last.device, last.queue) != (next.device, next.queue)
        });
        // Another tool's trace may begin long after a kernel's first launch.
        let is_first = || {
            let Identity { kind, runtime, .. } = &self.rank.nodes[next.node as usize].identity;
            (*kind, runtime.as_deref()) == (Kind::Kernel, Some("OpenCL"))
                && self.by_end[..ended].iter().all(|work| work.node != next.node)
        };
        match () {
            () if follows_another_queue => IdleCause::OtherQueue,
            () if ns > SHORTEST_COMPILING_NS && !self.has_user_events && is_first() => {
                IdleCause::Compilation
            }
            () => IdleCause::after_launch(ns, self.has_user_events),
        }
    }

    fn cause_in(&self, node: Option<u32>) -> IdleCause {
        node.map_or(IdleCause::HostCode, |it| self.causes[it as usize])
    }

    fn blame_host(&mut self, stretch: Range<u64>, thread: usize, in_no_span: Blame) {
        let mut at_ns = stretch.start;
        while at_ns < stretch.end {
            let (mut span, mut until_ns) = self.cursors[thread].advance(at_ns);
            // A helper that is in nothing, as autograd's thread can be, waits for the lead's code.
            if let Some(lead) = self.rank.lead.filter(|&lead| span.is_none() && lead != thread) {
                let (leads, change_ns) = self.cursors[lead].advance(at_ns);
                span = leads.filter(|it| self.cause_in(it.node) == IdleCause::HostCode);
                until_ns = until_ns.min(change_ns);
            }
            let blame = span.map_or(in_no_span, |span| Blame {
                cause: self.cause_in(span.node),
                node: span.node,
                stack: span.stack,
                ..in_no_span
            });
            until_ns = until_ns.min(stretch.end);
            let mut left_ns = until_ns - at_ns;
            if blame.cause == IdleCause::HostCode && blame.stack.is_none() {
                for (HostSample { stack, cause, .. }, ns) in
                    self.rank.threads[thread].sampled(at_ns..until_ns)
                {
                    self.add(Blame { cause, node: None, stack: Some(stack), ..blame }, ns);
                    left_ns -= ns;
                }
            }
            self.add(blame, left_ns);
            at_ns = until_ns;
        }
    }

    fn add(&mut self, blame: Blame, total_ns: u64) {
        self.pieces.extend((total_ns > 0).then_some(IdlePiece { blame, gaps: 1, total_ns }));
    }
}
