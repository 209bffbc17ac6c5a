//! Whether the devices of one process ran side by side or took turns.

use std::collections::BTreeMap;

use kernscope_profile::devices::DeviceSpan;
use kernscope_profile::{Kind, Node, Share, Workers};

use super::Work;

/// Of the time by which the devices could have overlapped, the part up to which they took turns,
/// and that from which they ran side by side.
const IN_TURNS: f64 = 0.05;
const SIDE_BY_SIDE: f64 = 0.5;

/// Some tools do not say which device a copy was of. That is plain if the rest is all of one.
pub fn assume_the_only_one(work: &mut [DeviceSpan]) {
    let only = work.iter().find_map(|work| work.device);
    if work.iter().all(|work| work.device.is_none() || work.device == only) {
        work.iter_mut().for_each(|work| work.device = only);
    }
}

/// `placed` has the index in `nodes` of each of `work`.
pub fn workers(work: &[&Work], placed: &[u32], nodes: &[Node]) -> Workers {
    let all = || work.iter().zip(placed);
    let kernels = all().filter(|&(_, &node)| nodes[node as usize].identity.kind == Kind::Kernel);
    let kernels = kernels.map(|(work, _)| work).filter(|work| work.device.is_some());
    let first = kernels.clone().next().map(|work| work.device);
    if kernels.clone().all(|work| Some(work.device) == first) {
        return Workers::default();
    }
    let mut spans: BTreeMap<Option<u32>, Vec<(i64, u64)>> = BTreeMap::new();
    kernels.for_each(|work| spans.entry(work.device).or_default().push((work.start_ns, work.ns)));
    let each: Vec<f64> = spans.values_mut().map(|spans| busy_ns(spans)).collect();
    let any = busy_ns(&mut spans.into_values().flatten().collect::<Vec<_>>());
    let (sum, most) = (each.iter().sum::<f64>(), each.iter().copied().fold(0.0, f64::max));
    let (overlap_ns, room_ns) = (sum - any, sum - most);
    if overlap_ns <= IN_TURNS * room_ns {
        return Workers::default();
    }
    let mut shares: BTreeMap<Option<u32>, BTreeMap<u32, Share>> = BTreeMap::new();
    for (work, &node) in all().filter(|_| overlap_ns >= SIDE_BY_SIDE * room_ns) {
        let share = Share { node, calls: Some(1), device_ns: Some(work.ns), ..Share::default() };
        let known = shares.entry(work.device).or_default().entry(node);
        known.and_modify(|it| it.merge(share)).or_insert(share);
    }
    Workers {
        devices_at_once: each.len() as u32,
        shares: shares.into_values().map(|it| it.into_values().collect()).collect(),
        ..Workers::default()
    }
}

/// The time that at least one of these starts and lengths covers.
fn busy_ns(spans: &mut [(i64, u64)]) -> f64 {
    spans.sort_unstable();
    let (mut busy_ns, mut until_ns) = (0.0, i64::MIN);
    for &(start_ns, ns) in spans.iter() {
        let end_ns = start_ns.saturating_add_unsigned(ns).max(until_ns);
        busy_ns += end_ns.abs_diff(start_ns.max(until_ns)) as f64;
        until_ns = end_ns;
    }
    busy_ns
}
