//! Splits the lead thread's time into parts that add up to the run.
//!
//! Kernels and calls are timed. The rest is the program's own, and samples tell how much of that
//! the thread was off the processor.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_profile::named::Named;
use kernscope_profile::{CallRole, Kind, LeadState, Node};
use kernscope_site::Activity;
use rustc_hash::FxHashSet;

use super::lead::{is_launch, lead_times};
use super::side_by_side::{elapsed_in_crowd_ns, elapsed_ns};

/// What the lead thread's time can go to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TimeCategory {
    /// Kernels that run on the host.
    Kernels,
    /// The program's own code and its libraries. With no samples, blocked time is in it too.
    HostCode,
    /// Calls that wait for a device.
    DeviceWait,
    /// MPI's calls.
    Mpi,
    /// Other calls into a runtime.
    Api,
    /// Asleep, outside all of those.
    Blocked,
    /// Ready to run host code, with no core to run on.
    CoreWait,
    /// Julia's compiler.
    Compiling,
    /// Julia's or Python's.
    GarbageCollection,
}

impl TimeCategory {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            TimeCategory::Kernels => "kernels",
            TimeCategory::HostCode => "host_code",
            TimeCategory::DeviceWait => "device_wait",
            TimeCategory::Mpi => "mpi",
            TimeCategory::Api => "api",
            TimeCategory::Blocked => "blocked",
            TimeCategory::CoreWait => "core_wait",
            TimeCategory::Compiling => "compiling",
            TimeCategory::GarbageCollection => "garbage_collection",
        }
    }
}

/// The run of a rank, as the mean of all.
#[derive(Debug, Clone)]
pub struct Breakdown {
    /// The sum of the parts.
    pub total_ns: u64,
    /// Those that have any time, largest first.
    pub parts: Vec<(TimeCategory, u64)>,
}

/// `None` unless the profile knows the run's time, and which thread had which.
pub fn breakdown(named: &Named) -> Option<Breakdown> {
    let profile = named.profile;
    let summed_ns = profile.summed_wall_ns().filter(|&ns| ns > 0 && profile.workers.threads > 0)?;
    let mut parts = timed_parts(named);
    let own_ns = parts.values().fold(summed_ns, |left, &ns| left.saturating_sub(ns));
    parts.extend(own_parts(named, own_ns, summed_ns));

    let runs_ranks: usize = profile.sum_of.iter().sum();
    let ranks =
        if runs_ranks > 0 { runs_ranks / profile.sum_of.len() } else { profile.rank_count() };
    let total_ns = summed_ns / ranks as u64;
    let all_ns: u128 = parts.values().map(|&ns| u128::from(ns)).sum();
    let scaled =
        |(category, ns)| (category, (u128::from(ns) * u128::from(total_ns) / all_ns) as u64);
    let mut parts: Vec<(TimeCategory, u64)> = parts.into_iter().map(scaled).collect();
    parts.sort_by_key(|&(category, ns)| (Reverse(ns), category));
    parts[0].1 += total_ns - parts.iter().map(|it| it.1).sum::<u64>();
    parts.retain(|&(_, ns)| ns > 0);
    Some(Breakdown { total_ns, parts })
}

/// Each kernel's and call's time outside the others that are inside it.
fn timed_parts(named: &Named) -> BTreeMap<TimeCategory, u64> {
    let nodes = &named.profile.nodes;
    let has_device = nodes.iter().any(|node| node.measured.device.is_some());
    let (mut own, mut launches) = (lead_times(named.profile), Vec::<Option<usize>>::new());
    for (index, node) in nodes.iter().enumerate() {
        let around = node.identity.parent.and_then(|parent| launches[parent as usize]);
        launches.push(is_launch(node).then_some(index).or(around));
        if let Some(outer) = around.filter(|_| is_launch(node)) {
            own[outer] = own[outer].saturating_sub(own[index]);
        }
    }
    let (mut parts, blocks) = (BTreeMap::<_, u64>::new(), blocks_on_pageable_memory(nodes));
    for (node, ns) in nodes.iter().zip(own).filter(|(node, _)| is_launch(node)) {
        let category =
            if blocks(node) { TimeCategory::DeviceWait } else { category(node, has_device) };
        let part = parts.entry(category).or_default();
        *part = part.saturating_add(ns);
    }
    for (&category, ns) in &mut parts {
        let is_kernel = category == TimeCategory::Kernels;
        let state = if is_kernel { LeadState::InKernels } else { LeadState::InCalls };
        *ns = elapsed_ns(named.profile, state, *ns);
    }
    parts
}

/// A call that queues a copy from the device to pageable memory returns only when that is done.
fn blocks_on_pageable_memory(nodes: &[Node]) -> impl Fn(&Node) -> bool {
    let is_to_host = |name: &str| {
        ["DtoH", "Device-to-Host", "device to host"].iter().any(|it| name.contains(it))
    };
    let copies = nodes.iter().map(|node| &node.identity).zip(0..);
    // A trace has the call beside its copy, and a live run inside it.
    let places: FxHashSet<_> = copies
        .filter(|(it, _)| it.is_pageable_copy() && is_to_host(&it.name))
        .flat_map(|(it, index)| [(it.parent, it.stack), (Some(index), it.stack)])
        .collect();
    move |Node { identity, .. }| {
        places.contains(&(identity.parent, identity.stack))
            && identity.name.contains("Memcpy")
            && CallRole::of(identity) == Some(CallRole::QueuedCopy)
    }
}

fn category(node: &Node, has_device: bool) -> TimeCategory {
    match CallRole::of(&node.identity) {
        Some(CallRole::Mpi) => TimeCategory::Mpi,
        // With no device, Kokkos' fences and copies wait for none.
        Some(role)
            if role.waits_for_device() && (has_device || node.identity.kind == Kind::Api) =>
        {
            TimeCategory::DeviceWait
        }
        None if LeadState::inside(node) == Some(LeadState::InKernels) => TimeCategory::Kernels,
        _ => TimeCategory::Api,
    }
}

/// Splits `own_ns`, the part of `span_ns` outside every kernel and call.
fn own_parts(named: &Named, own_ns: u64, span_ns: u64) -> BTreeMap<TimeCategory, u64> {
    let (mut lead_cpu_ns, mut sampled) = (0u64, BTreeMap::<_, u64>::new());
    for sample in named.samples().filter(|it| it.place.is_lead) {
        lead_cpu_ns = lead_cpu_ns.saturating_add(sample.time.cpu_ns);
        let category = match sample.place.activity {
            Some(Activity::Compiling) => TimeCategory::Compiling,
            Some(Activity::CollectingGarbage) => TimeCategory::GarbageCollection,
            _ => TimeCategory::HostCode,
        };
        let part = sampled.entry(category).or_default();
        *part = part.saturating_add(if sample.is_host_code { sample.time.cpu_ns } else { 0 });
    }
    sampled.values_mut().for_each(|ns| *ns = elapsed_ns(named.profile, LeadState::InHostCode, *ns));
    let lead_cpu_ns = elapsed_ns(named.profile, LeadState::Running, lead_cpu_ns);
    let running_ns = sampled.values().fold(0, |sum: u64, &ns| sum.saturating_add(ns));
    // The thread's whole time off the processor is exact, and keeps chance from adding to it.
    let blocked_ns = match lead_cpu_ns {
        0 => 0,
        _ => own_ns.saturating_sub(running_ns).min(span_ns.saturating_sub(lead_cpu_ns)),
    };
    let mut left_ns = own_ns - blocked_ns;
    let queued_ns = core_wait_ns(named, blocked_ns, span_ns);
    sampled.remove(&TimeCategory::HostCode);
    for ns in sampled.values_mut() {
        *ns = left_ns.min(*ns);
        left_ns -= *ns;
    }
    sampled.extend([
        (TimeCategory::HostCode, left_ns),
        (TimeCategory::Blocked, blocked_ns - queued_ns),
        (TimeCategory::CoreWait, queued_ns),
    ]);
    sampled
}

/// How much of `off_core_ns`, in host code, the lead thread was ready to run. The system says how
/// long it waited since its last sample but not where, so what was not seen as sleep may be this too.
fn core_wait_ns(named: &Named, off_core_ns: u64, span_ns: u64) -> u64 {
    let (host_code, all) = (named.host_code_time(), named.lead_time());
    // While no lead thread works, one sleeps for the whole run, and not as one of a crowd.
    let profile = named.profile;
    let unworked_ns = span_ns / 1000 * u64::from(profile.workers.leads.none_permille.min(1000));
    let alone_ns = unworked_ns.saturating_sub(elapsed_in_crowd_ns(profile, unworked_ns));
    let asleep_ns = elapsed_in_crowd_ns(profile, host_code.blocked_ns).saturating_add(alone_ns);
    let [least_ns, most_ns] =
        [host_code, all].map(|it| elapsed_ns(profile, LeadState::Queued, it.queued_ns));
    off_core_ns.saturating_sub(asleep_ns).clamp(least_ns, most_ns).min(off_core_ns)
}
