//! How a time is spread over the ranks.

use kernscope_profile::named::{Branch, Clock, Named, Row};
use kernscope_profile::{Measured, Profile, Rank};
use rayon::prelude::*;

/// Some nodes' times on one clock, which together make one figure of a view.
#[derive(Debug, Clone)]
pub struct Figure {
    /// Indices of the profile's nodes, which run on into its samples.
    pub nodes: Vec<usize>,
    /// Whose time it is.
    pub clock: Clock,
    /// The figure, summed over ranks.
    pub total_ns: Option<u64>,
}

/// A figure over the ranks. One that never ran it counts as 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// The least of a rank.
    pub min_ns: Option<u64>,
    /// Their mean.
    pub mean_ns: f64,
    /// The most.
    pub max_ns: Option<u64>,
    /// The number of the first rank that has the most.
    pub max_rank: Option<u32>,
}

impl Spread {
    /// By what part of the mean the most exceeds it.
    pub fn imbalance(&self) -> Option<f64> {
        (self.mean_ns > 0.0).then_some((self.max_ns? as f64 / self.mean_ns - 1.0).max(0.0))
    }

    /// Of each rank's number and time.
    pub(super) fn of(times: impl Iterator<Item = (u32, u64)>) -> Option<Spread> {
        let (count, all) = times.fold((0, Extremes::NONE), |(count, all), (rank, ns)| {
            (count + 1, all.with(Extremes::of(rank, ns)))
        });
        (count > 0).then(|| all.spread(count))
    }
}

#[derive(Clone, Copy)]
struct Extremes {
    min_ns: u64,
    max_ns: u64,
    max_rank: u32,
    total_ns: u64,
}

impl Extremes {
    const NONE: Extremes =
        Extremes { min_ns: u64::MAX, max_ns: 0, max_rank: u32::MAX, total_ns: 0 };

    fn of(rank: u32, ns: u64) -> Extremes {
        Extremes { min_ns: ns, max_ns: ns, max_rank: rank, total_ns: ns }
    }

    fn with(self, other: Extremes) -> Extremes {
        let most = if (other.max_ns, self.max_rank) > (self.max_ns, other.max_rank) {
            other
        } else {
            self
        };
        Extremes {
            min_ns: self.min_ns.min(other.min_ns),
            total_ns: self.total_ns.saturating_add(other.total_ns),
            ..most
        }
    }

    fn spread(self, ranks: usize) -> Spread {
        Spread {
            min_ns: Some(self.min_ns),
            mean_ns: self.total_ns as f64 / ranks as f64,
            max_ns: Some(self.max_ns),
            max_rank: Some(self.max_rank),
        }
    }
}

/// One rank's host and device time for each node, and then for each sample.
pub(super) struct RankTimes {
    times: Vec<[u64; 2]>,
    first_sample: usize,
}

impl RankTimes {
    pub fn new(profile: &Profile) -> RankTimes {
        let first_sample = profile.nodes.len();
        RankTimes { times: vec![[0; 2]; first_sample + profile.samples.len()], first_sample }
    }

    pub fn load(&mut self, rank: &Rank) -> &RankTimes {
        self.times.fill([0; 2]);
        for share in rank.shares.iter() {
            let [device, host] = &mut self.times[share.node as usize];
            *device = device.saturating_add(share.device_ns.unwrap_or(0));
            *host = host.saturating_add(share.host_ns.unwrap_or(0));
        }
        for (at, time) in rank.samples.iter() {
            let [_, host] = &mut self.times[self.first_sample + at as usize];
            *host = host.saturating_add(time.elapsed_ns());
        }
        self
    }

    pub fn sum(&self, nodes: &[usize], clock: Clock) -> u64 {
        let at = usize::from(clock == Clock::Host);
        nodes.iter().map(|&node| self.times[node][at]).fold(0, u64::saturating_add)
    }
}

impl Figure {
    /// A row's total.
    pub fn of_row(row: &Row) -> Figure {
        Figure { nodes: row.nodes.clone(), clock: row.clock, total_ns: row.total_ns() }
    }

    /// A branch's `total_ns` or `device_ns`.
    pub fn of_branch(top: &Branch, clock: Clock) -> Figure {
        if clock == Clock::Host {
            return Figure { nodes: top.nodes.clone(), clock, total_ns: top.total_ns };
        }
        let mut nodes = Vec::new();
        let mut pending = vec![top];
        while let Some(branch) = pending.pop() {
            if branch.device_ns > Some(0) {
                nodes.extend(&branch.nodes);
                pending.extend(&branch.children);
            }
        }
        Figure { nodes, clock, total_ns: top.device_ns.filter(|&ns| ns > 0) }
    }
}

/// Whether there are several ranks, and each has its own figures.
pub fn has_ranks(named: &Named) -> bool {
    let ranks = &named.profile.ranks;
    ranks.len() > 1 && ranks.iter().any(|rank| !rank.shares.is_empty())
}

/// For each of the profile's ranks, its part of each of `figures`. Nothing unless
/// [`has_ranks`]. `Profile::rank_numbers` names them.
pub fn times_by_rank(named: &Named, figures: &[Figure]) -> Vec<Vec<u64>> {
    map_ranks(named, |times| figures.iter().map(|it| times.sum(&it.nodes, it.clock)).collect())
}

pub(super) fn map_ranks<T: Send>(named: &Named, map: impl Fn(&RankTimes) -> T + Sync) -> Vec<T> {
    if !has_ranks(named) {
        return Vec::new();
    }
    named
        .profile
        .ranks
        .par_iter()
        .map_init(|| RankTimes::new(named.profile), |times, rank| map(times.load(rank)))
        .collect()
}

/// The spread of each of `figures`, in one pass over the ranks. `None` for a lone process, and
/// where the ranks' parts are not known.
pub fn spreads(named: &Named, figures: &[Figure]) -> Vec<Option<Spread>> {
    if !has_ranks(named) {
        return figures.iter().map(|figure| stated_spread(named, figure)).collect();
    }
    let (ranks, numbers) = (&named.profile.ranks, named.profile.rank_numbers());
    let none = || vec![Extremes::NONE; figures.len()];
    let add_rank = |(mut all, mut times): (Vec<Extremes>, RankTimes), (rank, &number)| {
        times.load(rank);
        for (all, it) in all.iter_mut().zip(figures) {
            *all = all.with(Extremes::of(number, times.sum(&it.nodes, it.clock)));
        }
        (all, times)
    };
    let all = (ranks.par_iter().zip(&numbers).with_min_len(64))
        .fold(|| (none(), RankTimes::new(named.profile)), add_rank)
        .map(|(all, _)| all)
        .reduce(none, |a, b| a.iter().zip(b).map(|(a, b)| a.with(b)).collect());
    let spread = |(all, figure): (Extremes, &Figure)| {
        // A filter or a source can give a node time that is in no rank's share. The mean of
        // several runs rounds each share.
        let slack = (ranks.len() + 1) * figure.nodes.len();
        (all.total_ns.abs_diff(figure.total_ns?) <= slack as u64).then(|| all.spread(ranks.len()))
    };
    all.into_iter().zip(figures).map(spread).collect()
}

/// What a source that has only sums says of one node's ranks.
fn stated_spread(named: &Named, figure: &Figure) -> Option<Spread> {
    let (&[node], Clock::Host) = (&figure.nodes[..], figure.clock) else { return None };
    let Measured { rank_min_ns: min_ns, rank_max_ns: max_ns, .. } =
        named.profile.nodes.get(node)?.measured;
    let mean_ns = figure.total_ns? as f64 / named.profile.rank_count() as f64;
    max_ns.map(|_| Spread { min_ns, mean_ns, max_ns, max_rank: None })
}
