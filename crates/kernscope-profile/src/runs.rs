//! A profile of several runs of one command, and their mean.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::builder::Builder;
use crate::measured::{Share, divided};
use crate::model::{Gaps, Kind, Profile, Rank};
use crate::stats::{either, sum};

/// One profile that keeps each of `runs` apart. What they share is stored once, with the first.
pub fn join(runs: Vec<Profile>) -> Profile {
    let mut runs = runs.into_iter();
    let mut first = runs.next().unwrap_or_default();
    for mut run in runs {
        first.code.append(&mut run.code);
        run.environment = None;
        first.repeats.push(run);
    }
    first
}

/// Each run of `profile`. The first has the environment and the code of all.
pub fn split(mut profile: Profile) -> Vec<Profile> {
    let repeats = take(&mut profile.repeats);
    [profile].into_iter().chain(repeats).collect()
}

/// The least and the most kernels that one of `runs` launched, if all were counted.
pub fn launches<'a>(runs: impl IntoIterator<Item = &'a Profile>) -> Option<(u64, u64)> {
    let of_run = |run: &Profile| {
        let kernels = run.nodes.iter().filter(|node| node.identity.kind == Kind::Kernel);
        kernels.map(|node| node.measured.calls).fold(Some(0), sum)
    };
    let counts: Vec<u64> = runs.into_iter().map(of_run).collect::<Option<_>>()?;
    counts.iter().copied().min().zip(counts.iter().copied().max())
}

/// The mean of a run. The statistics of a call are those of all runs, and the trace is the first's.
pub fn mean(mut runs: Vec<Profile>) -> Profile {
    if runs.len() <= 1 {
        return runs.pop().unwrap_or_default();
    }
    let count = runs.len() as u64;
    let (mut builder, mut warnings) = (Builder::default(), Vec::new());
    let mut ranks: Vec<(Rank, BTreeMap<u32, Share>)> = Vec::new();
    for run in &mut runs {
        let nodes = builder.add_tree(run);
        run.trace.iter_mut().for_each(|trace| trace.renumber(&nodes));
        for (at, rank) in take(&mut run.ranks).into_iter().enumerate() {
            let shares = rank.shares.iter().map(|it| Share { node: nodes[it.node as usize], ..it });
            let shares: Vec<Share> = shares.collect();
            match ranks.get_mut(at) {
                Some((known, _)) => {
                    known.wall_ns = sum(known.wall_ns, rank.wall_ns);
                    known.samples = known.samples.iter().chain(rank.samples.iter()).collect();
                }
                None => ranks.push((rank, BTreeMap::new())),
            }
            for share in shares {
                ranks[at].1.entry(share.node).and_modify(|it| it.merge(share)).or_insert(share);
            }
        }
        warnings.append(&mut run.warnings);
        builder.profile.omissions.absorb(take(&mut run.omissions));
    }
    warnings.into_iter().for_each(|warning| builder.warn(warning));
    let Profile { frames, stacks, mut nodes, mut samples, warnings, omissions, .. } =
        builder.profile;
    samples.iter_mut().for_each(|sample| sample.time = sample.time.divided(count));
    nodes.iter_mut().for_each(|node| node.measured.divide(count));
    let part = |total: Option<u64>| total.map(|total| divided(total, count));
    let mean_of = |figure: fn(&Profile) -> Option<u64>| {
        part(runs.iter().map(figure).fold(None, |a, b| either(a, b, u64::saturating_add)))
    };
    let of_rank = |(rank, mut shares): (Rank, BTreeMap<u32, Share>)| {
        shares.values_mut().for_each(|share| share.divide(count));
        let shares = shares.into_values().collect();
        let samples = rank.samples.iter().map(|(at, time)| (at, time.divided(count))).collect();
        Rank { wall_ns: part(rank.wall_ns), shares, samples, ..rank }
    };
    Profile {
        wall_ns: mean_of(|run| run.wall_ns),
        paused_ns: mean_of(|run| run.paused_ns),
        gaps: Gaps {
            without_launch_ns: mean_of(|run| run.gaps.without_launch_ns),
            in_graphs_ns: mean_of(|run| run.gaps.in_graphs_ns),
            whole_graphs_ns: mean_of(|run| run.gaps.whole_graphs_ns),
            missing_ns: mean_of(|run| run.gaps.missing_ns),
            outside_regions_ns: mean_of(|run| run.gaps.outside_regions_ns),
        },
        ranks: ranks.into_iter().map(of_rank).collect(),
        code: runs.iter_mut().flat_map(|run| take(&mut run.code)).collect(),
        devices: crate::activity::mean(runs.iter_mut().map(|run| take(&mut run.devices)).collect()),
        mean_of: Some(count),
        workers: runs[0].workers.counts(),
        frames,
        stacks,
        nodes,
        samples,
        warnings,
        omissions,
        ..runs.swap_remove(0)
    }
}

/// Tells separate runs from the ranks of one job, among the inputs of a sum.
#[derive(Default)]
pub struct Census {
    /// The ranks and the wall time of each run so far.
    runs: Vec<(usize, Option<u64>)>,
    /// The numbers of the latest run's ranks.
    ids: BTreeSet<u32>,
    is_latest_closed: bool,
}

impl Census {
    /// An input starts another run if it has a rank that is there already. A profile that
    /// `kernscope run` made of a process that was no rank is a run by itself.
    pub fn add(&mut self, input: &Profile) {
        let ids = || input.ranks.iter().filter_map(|rank| rank.id);
        let is_alone = input.source.is_none() && input.ending.is_some() && ids().next().is_none();
        if self.runs.is_empty()
            || is_alone
            || self.is_latest_closed
            || ids().any(|id| self.ids.contains(&id))
        {
            self.runs.push((0, None));
            self.ids.clear();
        }
        self.is_latest_closed = is_alone;
        self.ids.extend(ids());
        if let Some((ranks, wall_ns)) = self.runs.last_mut() {
            (*ranks, *wall_ns) = (*ranks + input.rank_count(), input.wall_ns.max(*wall_ns));
        }
    }

    /// Makes the sum of the inputs a sum of runs, if it is one. No rank of it waited for another.
    pub fn apply(self, summed: &mut Profile) {
        if self.runs.len() > 1 {
            summed
                .ranks
                .iter_mut()
                .for_each(|rank| (rank.shares, rank.samples) = Default::default());
            summed.wall_ns = self.runs.iter().map(|run| run.1).fold(Some(0), sum);
            summed.sum_of = self.runs.iter().map(|run| run.0).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Measured;
    use crate::{Identity, Node, Stats};

    fn run(wall_ns: u64, kernels: &[(&str, &[u64])]) -> Profile {
        let node = |&(name, times): &(&str, &[u64])| {
            Node::new(
                Identity { name: name.into(), ..Identity::default() },
                Measured {
                    calls: Some(times.len() as u64),
                    host: times.iter().map(|&ns| Stats::of(ns)).reduce(Stats::merged),
                    ..Measured::default()
                },
            )
        };
        let nodes = kernels.iter().map(node).collect();
        Profile { wall_ns: Some(wall_ns), nodes, ..Profile::default() }
    }

    #[test]
    fn the_mean_has_one_runs_totals_and_all_runs_spread() {
        let runs = vec![run(100, &[("a", &[2, 4])]), run(200, &[("b", &[10]), ("a", &[6, 8])])];
        assert_eq!(split(join(runs.clone())), runs);
        let mean = mean(runs);
        assert_eq!((mean.wall_ns, mean.mean_of), (Some(150), Some(2)));
        let [a, b] =
            [0, 1].map(|at| (mean.nodes[at].measured.calls, mean.nodes[at].measured.host.unwrap()));
        assert_eq!((a.0, a.1.total_ns, a.1.min_ns, a.1.max_ns), (Some(2), 10, Some(2), Some(8)));
        assert!((a.1.sd_ns().unwrap() - (20.0f64 / 3.0).sqrt()).abs() < 1e-9);
        assert_eq!((b.0, b.1.total_ns, b.1.mean_ns()), (Some(1), 5, None));
    }
}
