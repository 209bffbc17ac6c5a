//! How a program's time, and each kernel's, follows the size of its job.

mod axis;
mod split;

use std::path::PathBuf;

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Lack, LeadState};

pub use axis::{NoScaling, ScaleBy};
pub use split::TimeSplit;

use crate::compare::{Coverage, Measure, median};
use crate::followed::{self, FollowedRow, KnownRows, RunSummary};
use crate::views;

/// One profile of a study.
pub struct ScalingRun {
    summary: RunSummary,
    /// The time of each of its runs, and what that consists of.
    times: Vec<(f64, TimeSplit)>,
    /// The part of its first run in which a lead thread was ready, and had no core.
    part_without_core: f64,
}

/// A time against the one at the smallest size.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pace {
    /// Nothing where it was not seen whole, or did not run.
    pub ns: Option<f64>,
    /// How many times as fast the work gets done.
    pub speedup: Option<f64>,
    /// 1 is ideal.
    pub efficiency: Option<f64>,
    /// The time beyond the ideal.
    pub lost_ns: Option<f64>,
}

/// The runs of one size.
pub struct ScalingPoint<'a> {
    /// See [`ScaleBy`].
    pub size: f64,
    /// They all have the same ranks and threads.
    pub runs: Vec<&'a RunSummary>,
    /// Of the whole run: the median of them all.
    pub pace: Pace,
    /// What its lost time consists of. Unknown if some launches or calls were not seen.
    pub loss: Option<TimeSplit>,
}

/// A kernel, call, region or function.
pub struct ScaledRow {
    /// As it is at the largest size that has it.
    pub measure: Measure,
    /// For each point.
    pub paces: Vec<Pace>,
}

/// A study.
pub struct Scaling<'a> {
    /// What its sizes count.
    pub by: ScaleBy,
    /// Whether the problem grew with the job, so that the ideal time stays the same.
    pub is_weak: bool,
    /// Smallest first.
    pub points: Vec<ScalingPoint<'a>>,
    /// The one that loses most at the largest size is first.
    pub rows: Vec<ScaledRow>,
}

impl ScalingRun {
    /// There is one of `runs` at least.
    pub fn of(paths: Vec<PathBuf>, runs: &[Named], known: &KnownRows) -> ScalingRun {
        let summary = RunSummary::of(paths, runs, known);
        let timed = [summary.outermost_ns, summary.kernel_ns(Clock::Device)];
        let timed_ns = timed.into_iter().flatten().reduce(f64::max);
        let time = |run: &Named| {
            let ns = run.profile.wall_ns.map(|ns| ns as f64).or(timed_ns).filter(|&ns| ns > 0.0)?;
            Some((ns, TimeSplit::of(run, ns)))
        };
        let queued_ns =
            views::elapsed_ns(runs[0].profile, LeadState::Queued, runs[0].lead_time().queued_ns);
        let wall_ns = runs[0].profile.summed_wall_ns().unwrap_or(u64::MAX);
        let part_without_core = queued_ns as f64 / wall_ns as f64;
        ScalingRun { times: runs.iter().filter_map(time).collect(), summary, part_without_core }
    }
}

impl<'a> Scaling<'a> {
    /// With no `by`, the size is whichever of ranks and threads differs. `warnings` gets what was left
    /// out, and what else differs between the sizes.
    pub fn of(
        runs: &'a mut [ScalingRun],
        by: Option<ScaleBy>,
        is_weak: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Self, NoScaling> {
        if matches!(by, None | Some(ScaleBy::Threads)) {
            count_threads(runs);
        }
        let whole = whole_runs(runs, warnings);
        let summaries: Vec<&RunSummary> = whole.iter().map(|it| &it.0.summary).collect();
        let is_chosen = by.is_some();
        let by = by.unwrap_or_else(|| ScaleBy::of(&summaries));
        let one_size =
            || NoScaling::OneSize(if is_chosen { by.name() } else { "ranks and threads" }.into());
        if !is_chosen && by == ScaleBy::Threads && summaries.iter().all(|it| it.threads.is_none()) {
            return Err(one_size());
        }
        let sized = |(run, coverage): (&'a ScalingRun, Coverage)| match run.times.is_empty() {
            true => Err(NoScaling::Untimed(run.summary.title())),
            false => Ok((by.size(&run.summary)?, run, coverage)),
        };
        let mut sized: Vec<_> = whole.into_iter().map(sized).collect::<Result<_, _>>()?;
        let shape = |run: &ScalingRun| (run.summary.ranks(), run.summary.threads);
        sized.sort_by(|a, b| a.0.total_cmp(&b.0).then(shape(a.1).cmp(&shape(b.1))));
        if sized.first().map(|it| it.0) == sized.last().map(|it| it.0) {
            return Err(one_size());
        }
        let summaries: Vec<&RunSummary> = sized.iter().map(|it| &it.1.summary).collect();
        let coverages: Vec<Coverage> = sized.iter().map(|it| it.2.clone()).collect();
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (at, (size, run, _)) in sized.iter().enumerate() {
            let is_alike = |it: &&mut Vec<usize>| {
                (sized[it[0]].0, shape(sized[it[0]].1)) == (*size, shape(run))
            };
            let Some(group) = groups.last_mut().filter(is_alike) else {
                groups.push(vec![at]);
                continue;
            };
            let pair = [summaries[group[0]], &run.summary];
            let how = axis::difference(pair[0], pair[1]).map(String::from);
            let by_tags = || axis::tag_difference(pair, |key, _| by == ScaleBy::Tag(key.into()));
            if let Some(how) = how.or_else(by_tags) {
                return Err(NoScaling::Unlike(
                    summaries[group[0]].title(),
                    run.summary.title(),
                    how,
                ));
            }
            group.push(at);
        }
        warnings.extend(doubts(&summaries, &by, is_weak));
        warnings.extend(sized.iter().rev().find_map(|it| lack_of_cores(it.1)));

        let ratios: Vec<f64> = groups.iter().map(|group| sized[group[0]].0 / sized[0].0).collect();
        let ideal = Ideal { ratios: &ratios, is_weak };
        let middles: Vec<(f64, Option<TimeSplit>)> = groups
            .iter()
            .map(|group| middle(group.iter().map(|&at| (sized[at].1, &coverages[at]))))
            .collect();
        let paces = ideal.paces(&middles.iter().map(|it| Some(it.0)).collect::<Vec<_>>());
        let point = |(at, group): (usize, &Vec<usize>)| ScalingPoint {
            size: sized[group[0]].0,
            runs: group.iter().map(|&at| summaries[at]).collect(),
            pace: paces[at],
            loss: middles[at]
                .1
                .zip(middles[0].1)
                .map(|(own, base)| own.beyond(&base, ideal.factor(at))),
        };
        let points = groups.iter().enumerate().map(point).collect();

        let scaled = |row: FollowedRow| {
            let time = |group: &Vec<usize>| {
                // A run that saw everything and lacks the row spent no time in it.
                let none = |at: usize| coverages[at].covers_sum(row.clock()).then_some(0.0);
                median(group.iter().filter_map(|&at| row.ns_in(at).or(none(at))).collect())
            };
            let paces = ideal.paces(&groups.iter().map(time).collect::<Vec<_>>());
            Some(ScaledRow { measure: row.measure()?.clone(), paces })
        };
        let mut rows: Vec<ScaledRow> =
            followed::follow(&summaries, &coverages).into_iter().filter_map(scaled).collect();
        let lost = |row: &ScaledRow| row.paces[row.paces.len() - 1].lost_ns.unwrap_or(f64::MIN);
        rows.sort_by(|a, b| lost(b).total_cmp(&lost(a)));
        Ok(Scaling { by, is_weak, points, rows })
    }
}

/// A program that takes its threads from an argument ignores the variable that all its runs had.
fn count_threads(runs: &mut [ScalingRun]) {
    let size = |run: &ScalingRun| (run.summary.ranks(), run.summary.threads);
    let counted = |run: &ScalingRun| run.summary.facts().workers.threads;
    let is_one_size = runs.iter().all(|run| size(run) == size(&runs[0]));
    if is_one_size && runs.iter().all(|run| counted(run) > 0) {
        runs.iter_mut().for_each(|run| run.summary.threads = Some(counted(run)));
    }
}

/// The runs that did not fail, and a warning for each run that lacks anything.
fn whole_runs<'a>(
    runs: &'a [ScalingRun],
    warnings: &mut Vec<String>,
) -> Vec<(&'a ScalingRun, Coverage)> {
    let summaries: Vec<&RunSummary> = runs.iter().map(|run| &run.summary).collect();
    let mut whole = Vec::new();
    for (run, coverage) in runs.iter().zip(followed::coverages(&summaries)) {
        let how = if coverage.covers_run() { "counts only for what it saw" } else { "is left out" };
        let lack = coverage.sides[0].iter().find(|it| it.0 != Lack::Runs);
        warnings.extend(lack.map(|it| format!("{} {how}. {}", run.summary.title(), it.1)));
        whole.extend(coverage.covers_run().then_some((run, coverage)));
    }
    whole
}

/// Such waiting hides in kernels and in MPI's calls, where it looks like their own cost.
fn lack_of_cores(run: &ScalingRun) -> Option<String> {
    const LEAST_PART: f64 = 0.25;
    let (title, percent) = (run.summary.title(), 100.0 * run.part_without_core);
    (run.part_without_core >= LEAST_PART).then(|| {
        format!("{title} waited for a core for {percent:.0}% of its time, so its loss says little about the program. See how its ranks and threads are bound.")
    })
}

/// What else may be behind the figures.
fn doubts(runs: &[&RunSummary], by: &ScaleBy, is_weak: bool) -> Vec<String> {
    let (first, mut doubts) = (runs[0], Vec::new());
    let unlike = runs.iter().find_map(|run| Some((run.title(), axis::difference(first, run)?)));
    match unlike {
        Some((_, axis::OTHER_COMMAND)) if is_weak => {}
        Some((other, how @ axis::OTHER_COMMAND)) => doubts.push(format!(
            "{} and {other} {how}. If the problem grew with the job, give `--weak`.",
            first.title()
        )),
        Some((other, how)) => doubts.push(format!("{} and {other} {how}.", first.title())),
        None => {}
    }
    doubts.extend(runs.iter().find_map(|&run| {
        // A number that grows with a weak study, or that is the size itself, is meant to differ.
        let is_size = |_: &str, values: [&str; 2]| {
            let [Ok(a), Ok(b)] = values.map(str::parse::<f64>) else { return false };
            is_weak || by.size(first).ok().zip(by.size(run).ok()) == Some((a, b))
        };
        let how = axis::tag_difference([first, run], is_size)?;
        Some(format!("{} and {} {how}.", first.title(), run.title()))
    }));
    if matches!(by, ScaleBy::Ranks | ScaleBy::Threads) && ScaleBy::of(runs) == ScaleBy::Cores {
        doubts
            .push(format!("Both ranks and threads differ, and only the {} count here.", by.name()));
    }
    let has_counted = runs.iter().any(|run| {
        run.threads != run.origin.threads
            && run.threads > Some(1)
            && run.kernel_ns(Clock::Host).is_none()
    });
    if has_counted && matches!(by, ScaleBy::Threads | ScaleBy::Cores) {
        doubts.push("A thread that only reads or writes counts too, if it is busy enough. To say the size yourself, use `run --tag` and `--by`.".into());
    }
    if runs.iter().any(|run| run.wall_ns.is_none()) {
        doubts.push("A file does not say how long its run took, so its outermost regions or its kernels stand for that.".into());
    }
    doubts
}

/// The median time and its split, taken as each row's is: of each profile's runs, and then of the profiles.
fn middle<'a>(
    profiles: impl Iterator<Item = (&'a ScalingRun, &'a Coverage)>,
) -> (f64, Option<TimeSplit>) {
    let middle_of = |mut times: Vec<(f64, Option<TimeSplit>)>| {
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (low, high) = (times[(times.len() - 1) / 2], times[times.len() / 2]);
        (low.0.midpoint(high.0), low.1.zip(high.1).map(|(low, high)| low.midpoint(&high)))
    };
    let of_profile = |(run, coverage): (&ScalingRun, &Coverage)| {
        let is_whole = coverage.covers_sum(Clock::Device);
        middle_of(run.times.iter().map(|&(ns, split)| (ns, is_whole.then_some(split))).collect())
    };
    middle_of(profiles.map(of_profile).collect())
}

struct Ideal<'a> {
    /// Each point's size over the smallest.
    ratios: &'a [f64],
    is_weak: bool,
}

impl Ideal<'_> {
    /// A point's ideal time over that of the first.
    fn factor(&self, point: usize) -> f64 {
        if self.is_weak { 1.0 } else { 1.0 / self.ratios[point] }
    }

    fn paces(&self, times: &[Option<f64>]) -> Vec<Pace> {
        let pace = |(at, &ns): (usize, &Option<f64>)| {
            let both = times[0].map(|base| base * self.factor(at)).zip(ns);
            let timed = both.filter(|&(ideal, ns)| ideal > 0.0 && ns > 0.0);
            let efficiency = timed.map(|(ideal, ns)| ideal / ns);
            Pace {
                ns: ns.filter(|&ns| ns > 0.0),
                speedup: efficiency.map(|it| it * self.ratios[at]),
                efficiency,
                lost_ns: both.map(|(ideal, ns)| ns - ideal),
            }
        };
        times.iter().enumerate().map(pace).collect()
    }
}
