//! Narrows a traced profile to a part of its run, by counting its launches again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use kernscope_profile::devices::{
    DeviceSpan, HostSpan, HostTrack, LaunchCall, MOST_LONG_GAPS, RunSelection, TracedRank,
};
use kernscope_profile::reshape::{push, replace_nodes};
use kernscope_profile::{FunctionCalls, Gaps, Kind, Launch, Measured, Profile, Share, Span, Stats};
use rustc_hash::FxHashMap;

/// Makes the devices' time that of the selection, or unknown if no trace can tell it. An importer
/// has done so already, with the stacks that a profile's trace lacks.
pub fn select_devices(profile: &mut Profile, selection: RunSelection) {
    if selection == RunSelection::default() || profile.devices.iter().all(|it| it.is_selected) {
        return;
    }
    let whole = std::mem::take(&mut profile.devices);
    let mut processes: BTreeMap<(u32, Option<u32>), ProcessTrace> = BTreeMap::new();
    for launch in profile.trace.iter().flat_map(|trace| trace.iter()) {
        let process = launch.process.filter(|_| profile.source.is_none());
        let kind = profile.nodes[launch.node as usize].identity.kind;
        processes.entry((launch.rank.unwrap_or(0), process)).or_default().add(&launch, kind);
    }
    for ((rank, _), ProcessTrace { work, mut threads, .. }) in processes {
        for thread in &mut threads {
            thread.spans.sort_by_key(|span| (span.start_ns, Reverse(span.end_ns), span.node));
        }
        let traced = TracedRank { nodes: &profile.nodes, work, threads, lead: None };
        for mut device in traced.measure(selection, MOST_LONG_GAPS) {
            let same = whole.iter().find(|it| (it.rank, it.device) == (rank, device.device));
            (device.rank, device.multiprocessors) = (rank, same.and_then(|it| it.multiprocessors));
            profile.devices.push(device);
        }
    }
}

#[derive(Default)]
pub(crate) struct ProcessTrace {
    pub work: Vec<DeviceSpan>,
    pub threads: Vec<HostTrack>,
    indices: FxHashMap<Option<u64>, usize>,
}

impl ProcessTrace {
    pub fn add(&mut self, launch: &Launch, kind: Kind) {
        let thread = *self.indices.entry(launch.thread).or_insert(self.threads.len());
        self.threads.resize_with(self.indices.len(), HostTrack::default);
        let (node, host) = (launch.node, launch.host.map(instants));
        if let Some(Range { start: start_ns, end: end_ns }) = launch.device.map(instants) {
            let (device, queue) = (launch.device_id, launch.queue);
            let launch = host.map(|call| LaunchCall { thread: thread as u32, end_ns: call.end });
            self.work.push(DeviceSpan { start_ns, end_ns, device, queue, node, launch });
        } else if let Some(Range { start, end }) = host.filter(|_| kind != Kind::Section) {
            let span = HostSpan { start_ns: start, end_ns: end, node: Some(node), stack: None };
            self.threads[thread].spans.push(span);
        }
    }
}

fn instants(span: Span) -> Range<u64> {
    span.start_ns..span.start_ns.saturating_add(span.ns)
}

/// The part of `span` that is in `stretch`.
fn clip(span: Span, stretch: &Range<u64>) -> Option<Span> {
    let (start_ns, end_ns) =
        (span.start_ns.max(stretch.start), instants(span).end.min(stretch.end));
    (start_ns < end_ns || stretch.contains(&span.start_ns))
        .then(|| Span { start_ns, ns: end_ns - start_ns })
}

/// Keeps what happened in `stretch`. What crosses its edge counts with the part that is inside.
pub fn keep_stretch(profile: &mut Profile, stretch: Range<u64>) {
    let Some(mut trace) = profile.trace.take() else { return };
    let mut counted: Vec<Option<Measured>> = vec![None; profile.nodes.len()];
    let mut shares: Vec<BTreeMap<u32, Share>> = vec![BTreeMap::new(); profile.ranks.len()];
    // Another tool's trace counts from its first event, and not from the start of its run.
    let mut last_ns = profile.wall_ns.filter(|_| profile.source.is_none()).unwrap_or(0);
    trace.retain_mut(|launch| {
        let ends = [launch.host, launch.device].into_iter().flatten().map(|it| instants(it).end);
        last_ns = ends.fold(last_ns, u64::max);
        let whole = &profile.nodes[launch.node as usize].measured;
        let Some(part) = part_in(&stretch, launch, whole) else { return false };
        if let Some(own) = shares.get_mut(launch.rank.unwrap_or(0) as usize) {
            let share = part.share(launch.node);
            own.entry(launch.node).and_modify(|it| it.merge(share)).or_insert(share);
        }
        match &mut counted[launch.node as usize] {
            Some(known) => known.merge(&part),
            none => *none = Some(part),
        }
        true
    });
    if trace.is_empty() && profile.devices.is_empty() {
        let seconds = last_ns as f64 / 1e9;
        profile.warnings.push(format!(
            "Nothing happened between `--from` and `--to`; the trace lasts {seconds:.6} s."
        ));
    }
    profile.wall_ns = Some(last_ns.min(stretch.end).saturating_sub(stretch.start));
    for (rank, own) in profile.ranks.iter_mut().zip(shares) {
        (rank.wall_ns, rank.shares) = (profile.wall_ns, own.into_values().collect());
    }
    (profile.trace, profile.gaps, profile.mean_of) = (Some(trace), Gaps::default(), None);
    profile.workers.shares.clear();
    for FunctionCalls { calls, .. } in &mut profile.function_calls {
        *calls = calls.iter().filter_map(|&(span, at)| Some((clip(span, &stretch)?, at))).collect();
    }
    // Samples are summed as they are taken, so none can be placed in the stretch.
    profile.samples.clear();
    profile.ranks.iter_mut().for_each(|rank| rank.samples = Default::default());
    keep_counted(profile, counted);
}

/// The figures of one launch in `stretch`. `whole` has those of its node in the whole run.
fn part_in(stretch: &Range<u64>, launch: &Launch, whole: &Measured) -> Option<Measured> {
    let [host, device] = [launch.host, launch.device].map(|span| Some(clip(span?, stretch)?.ns));
    let ns = if launch.device.is_some() { device? } else { host? };
    // An imported kernel has its call's span, which is the call's own time and not the kernel's.
    let host = whole.host.map(|_| host.unwrap_or(0));
    let others = whole.other_threads_ns.zip(whole.host).zip(host).map(|((others_ns, all), ns)| {
        (u128::from(ns) * u128::from(others_ns) / u128::from(all.total_ns.max(1))) as u64
    });
    let whole_ns = launch.device.or(launch.host).map_or(ns, |span| span.ns);
    let inside = |bytes: u64| (u128::from(bytes) * u128::from(ns) / u128::from(whole_ns)) as u64;
    let mut part = Measured {
        calls: Some(1),
        host: host.map(Stats::of),
        other_threads_ns: others,
        device: device.map(Stats::of),
        bytes: launch.bytes.map(|bytes| if ns < whole_ns { inside(bytes) } else { bytes }),
        ..Measured::default()
    };
    part.histogram.add(ns);
    Some(part)
}

/// Keeps the nodes that have figures or name a gap, and the regions that launched them.
fn keep_counted(profile: &mut Profile, mut counted: Vec<Option<Measured>>) {
    let old = std::mem::take(&mut profile.nodes);
    let uncalled = || Measured { calls: Some(0), ..Measured::default() };
    let blames = profile.devices.iter().flat_map(|device| device.blames());
    for node in blames.flat_map(|blame| [blame.node, blame.before]).flatten() {
        counted[node as usize].get_or_insert_with(uncalled);
    }
    for (at, node) in old.iter().enumerate().rev() {
        if let Some(parent) = node.identity.parent.filter(|_| counted[at].is_some()) {
            counted[parent as usize].get_or_insert_with(uncalled);
        }
    }
    let (mut nodes, mut moved) = (Vec::new(), Vec::<Option<u32>>::new());
    for (mut node, measured) in old.into_iter().zip(counted) {
        node.identity.parent = node.identity.parent.and_then(|parent| moved[parent as usize]);
        moved.push(measured.map(|measured| {
            node.measured =
                Measured { shapes: std::mem::take(&mut node.measured.shapes), ..measured };
            push(&mut nodes, node)
        }));
    }
    replace_nodes(profile, nodes, &moved, &[]);
}
