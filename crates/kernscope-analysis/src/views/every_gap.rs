//! Each gap in the devices' work, with what the host was doing in it.
//!
//! A profile keeps its longest gaps, which were blamed with all that their source knew. The others
//! are blamed here from the trace, which has regions and calls but no stacks between them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_profile::devices::{IdleCause, LongGap, TracedRank};
use kernscope_profile::named::Named;
use kernscope_profile::{Launch, Profile};

use super::idle::{BlameNamer, NamedGap};
use crate::reshape::stretch::ProcessTrace;

/// The gaps that a trace shows.
#[derive(Debug, Clone)]
pub struct TracedGaps {
    /// By device, and then in order of time.
    pub gaps: Vec<NamedGap>,
    /// Whether none is left out.
    pub is_complete: bool,
}

/// The longest, up to about `most` of them. The wait for a device's first work is one too.
pub fn traced_gaps(named: &Named, most: usize) -> TracedGaps {
    let (profile, mut namer) = (named.profile, BlameNamer::new(named));
    let mut all = TracedGaps { gaps: Vec::new(), is_complete: true };
    if profile.devices.is_empty() {
        return all;
    }
    let (ranks, most) = (traced_ranks(profile), most.div_ceil(profile.devices.len()));
    // Work that was filtered out, or not recorded, would look like a gap.
    let has_all_work = !profile.filter.hides_nodes()
        && profile.filter.within.is_none()
        && profile.paused_ns.is_none();
    let mut users = BTreeMap::<_, u32>::new();
    profile.devices.iter().for_each(|it| *users.entry((it.rank, it.device)).or_default() += 1);
    for (at, device) in profile.devices.iter().enumerate() {
        let is_alone = users[&(device.rank, device.device)] == 1 && profile.sum_of.is_empty();
        let rank = ranks.get(&device.rank).filter(|_| is_alone);
        let traced = rank.map(|rank| rank.gaps_of(device.device, most));
        let traced = traced.filter(|&(_, idle_ns)| has_all_work || idle_ns == device.idle_ns());
        let (traced, idle_ns) = traced.unwrap_or((Vec::new(), device.idle_ns()));
        let traced = traced.into_iter().map(|gap| with_launches_named(gap, profile));
        let by_start =
            traced.chain(device.longest.iter().take(most).cloned()).map(|gap| (gap.start_ns, gap));
        let gaps: BTreeMap<u64, LongGap> = by_start.collect();
        all.is_complete &= gaps.values().map(|gap| gap.ns).fold(0, u64::saturating_add) >= idle_ns;
        all.gaps.extend(device.lead_in.iter().chain(gaps.values()).map(|gap| namer.gap(at, gap)));
    }
    all
}

fn traced_ranks(profile: &Profile) -> BTreeMap<u32, TracedRank<'_>> {
    let mut traces: BTreeMap<u32, ProcessTrace> = BTreeMap::new();
    for launch in profile.trace.iter().flat_map(|trace| trace.iter()) {
        let node = &profile.nodes[launch.node as usize];
        let trace = traces.entry(launch.rank.unwrap_or(0)).or_default();
        trace.add(&launch, node.identity.kind);
        // In a live run, the call that launched some work has no event of its own.
        if launch.device.is_some() && node.measured.host.is_some_and(|it| it.total_ns > 0) {
            trace.add(&Launch { device: None, ..launch }, node.identity.kind);
        }
    }
    let rank = |(rank, ProcessTrace { mut work, mut threads, .. })| {
        for thread in &mut threads {
            thread.spans.sort_by_key(|span| (span.start_ns, Reverse(span.end_ns), span.node));
        }
        // Where a rank has one device, all its work is that one's, whether or not the trace says so.
        let mut devices = profile.devices.iter().filter(|it| it.rank == rank);
        if let (Some(only), None) = (devices.next(), devices.next()) {
            work.iter_mut().for_each(|work| work.device = only.device);
        }
        let lead = (0..threads.len()).max_by_key(|&at| threads[at].spans.len());
        (rank, TracedRank { nodes: &profile.nodes, work, threads, lead })
    };
    traces.into_iter().map(rank).collect()
}

/// The host's time in a device kernel is that of launching it.
fn with_launches_named(mut gap: LongGap, profile: &Profile) -> LongGap {
    for blame in gap.pieces.iter_mut().map(|piece| &mut piece.blame) {
        let is_work =
            blame.node.is_some_and(|at| profile.nodes[at as usize].measured.device.is_some());
        if is_work && blame.cause == IdleCause::HostCode {
            blame.cause = IdleCause::Launch;
        }
    }
    gap
}
