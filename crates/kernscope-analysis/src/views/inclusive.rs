//! Each function's real time, callees included, in a profile that has samples.
//!
//! It is the lead thread's time with the function on its stack: timed where that is in a kernel or
//! a call, and sampled everywhere else.

use std::collections::{HashMap, HashSet};

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Kind, SampledTime};
use kernscope_site::Frame;

use super::lead::{is_launch, lead_times};

/// A function's file and name.
pub(super) type FileAndFunction<'a> = (Option<&'a str>, Option<&'a str>);

#[derive(Debug, Clone, Default)]
pub(super) struct InclusiveTime {
    pub total_ns: u64,
    /// The part of that in host kernels.
    pub kernel_ns: u64,
    /// The device time of all that it launched.
    pub device_ns: Option<u64>,
    /// The processor time of all threads.
    pub cpu_ns: u64,
    /// The samples that went into the total.
    pub sampled: SampledTime,
    /// What the total is the sum of, as for a [`Figure`](super::Figure).
    pub terms: Vec<usize>,
}

fn names_of(frames: Vec<&Frame>) -> HashSet<FileAndFunction<'_>> {
    frames
        .into_iter()
        .filter_map(|it| Some((it.file.as_deref(), Some(it.function.as_deref()?))))
        .collect()
}

pub(super) fn inclusive_times<'a>(
    named: &Named<'a>,
) -> HashMap<FileAndFunction<'a>, InclusiveTime> {
    let (profile, mut times) = (named.profile, HashMap::<_, InclusiveTime>::new());
    if profile.samples.is_empty() {
        return times;
    }
    // For each node, the functions whose time it is already counted in, and whether it is in a kernel.
    let mut counted: Vec<(HashSet<FileAndFunction>, bool)> = Vec::new();
    for ((index, node), ns) in profile.nodes.iter().enumerate().zip(lead_times(profile)) {
        let (mut known, is_inside) =
            node.identity.parent.map(|it| counted[it as usize].clone()).unwrap_or_default();
        let is_kernel = node.identity.kind == Kind::Kernel && Clock::of(node).0 == Clock::Host;
        let callers = if is_launch(node) { named.callers_of(index) } else { Vec::new() };
        for name in names_of(callers) {
            let time = times.entry(name).or_default();
            if let Some(device) = node.measured.device {
                time.device_ns = Some(time.device_ns.unwrap_or(0).saturating_add(device.total_ns));
            }
            if known.insert(name) && ns > 0 {
                time.total_ns = time.total_ns.saturating_add(ns);
                time.kernel_ns =
                    time.kernel_ns.saturating_add(if is_kernel || is_inside { ns } else { 0 });
                time.terms.push(index);
            }
        }
        counted.push((known, is_kernel || is_inside));
    }
    for sample in named.samples() {
        let known = sample.place.node.map(|node| &counted[node as usize].0);
        for name in names_of(named.users_frames(&sample)) {
            let (time, ns) = (times.entry(name).or_default(), sample.time.elapsed_ns());
            time.cpu_ns = time.cpu_ns.saturating_add(sample.time.cpu_ns);
            if sample.place.is_lead && known.is_none_or(|known| !known.contains(&name)) {
                time.total_ns = time.total_ns.saturating_add(ns);
                time.kernel_ns =
                    time.kernel_ns.saturating_add(if sample.in_kernel { ns } else { 0 });
                time.sampled.add(sample.time);
                time.terms.push(profile.nodes.len() + sample.index);
            }
        }
    }
    times
}
