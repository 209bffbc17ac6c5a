//! The operating system's part of the processor time: page faults and system calls.

use std::cmp::Reverse;

use kernscope_profile::named::{Named, Row};
use kernscope_profile::{Kind, Profile, SampledTime};

/// The samples in each node and all that is inside it.
pub struct NodeSamples<'a> {
    profile: &'a Profile,
    /// Empty if the profile has no samples.
    times: Vec<SampledTime>,
}

impl<'a> NodeSamples<'a> {
    /// Sums the profile's samples up its tree.
    pub fn of(profile: &'a Profile) -> Self {
        let count = if profile.samples.is_empty() { 0 } else { profile.nodes.len() };
        let mut times = vec![SampledTime::default(); count];
        for sample in &profile.samples {
            sample.place.node.inspect(|&node| times[node as usize].add(sample.time));
        }
        for node in (0..count).rev() {
            let time = times[node];
            profile.nodes[node].identity.parent.inspect(|&parent| times[parent as usize].add(time));
        }
        NodeSamples { profile, times }
    }

    /// Those in any of `nodes`, which are in ascending order. `None` if none was taken there.
    pub fn in_any(&self, nodes: &[usize]) -> Option<SampledTime> {
        let parent = |&at: &usize| Some(self.profile.nodes[at].identity.parent? as usize);
        let is_outermost = |node: &&usize| {
            std::iter::successors(parent(node), parent).all(|it| nodes.binary_search(&it).is_err())
        };
        let sampled =
            nodes.iter().filter(|&&node| self.times.get(node).is_some_and(|it| it.samples > 0));
        Some(sampled.filter(is_outermost).map(|&node| self.times[node]).sum::<SampledTime>())
            .filter(|time| time.samples > 0)
    }
}

/// The kernels and regions that spent time in the system, most first.
pub fn system_rows<'a>(named: &'a Named) -> Vec<(Row<'a>, SampledTime)> {
    let samples = NodeSamples::of(named.profile);
    let with_time = |row: Row<'a>| {
        let time = samples.in_any(&row.nodes).filter(|time| time.system_ns > 0)?;
        Some((row, time))
    };
    let rows = named.rows(&[Kind::Kernel, Kind::Region]).into_iter();
    let mut rows: Vec<_> = rows.filter_map(with_time).collect();
    rows.sort_by_key(|(_, time)| Reverse(time.system_ns));
    rows
}

/// The most that one process had resident, and in a job that process's rank.
pub fn peak_resident(profile: &Profile) -> Option<(u64, Option<u32>)> {
    let ranks = profile.ranks.iter().zip(profile.rank_numbers());
    let peaks =
        ranks.filter_map(|(rank, number)| Some((rank.peak_resident_bytes?, Reverse(number))));
    match peaks.max().filter(|_| profile.ranks.len() > 1) {
        Some((bytes, Reverse(rank))) => Some((bytes, Some(rank))),
        None => Some((profile.workers.peak_resident_bytes, None)).filter(|it| it.0 > 0),
    }
}
