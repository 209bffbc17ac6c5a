//! Compares the time outside kernels and calls, function by function, from samples.

use std::collections::{BTreeMap, HashMap};

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, Lack, SampledTime};
use kernscope_site::{Site, base_name};

use super::estimate::Series;
use super::regrouping::offsets;
use super::verdict::Standard;
use super::{Change, ComparedRow, Coverage, FunctionSum, Measure, SHARE_THAT_MATTERS, Verdict};
use crate::views::{self, HostFunction};

/// The chance of a false alarm that the table is allowed, and its sums. It comes out of the kernels'.
pub(super) const RISK: f64 = 0.0025;
/// How many standard errors a count of samples is taken to be off by, at most.
const STANDARD_ERRORS: f64 = 3.0;

/// A function's name, and its file's. The two sides may have been built in different folders.
type HostKey = (String, Option<String>);

fn key(name: String, site: &Site) -> HostKey {
    (name, site.file.as_deref().map(|file| base_name(file).to_owned()))
}

/// One side's functions, each with the samples of all runs.
fn measures(runs: &[Named]) -> BTreeMap<HostKey, (Measure, u64)> {
    let mut all = BTreeMap::new();
    for (run, named) in runs.iter().enumerate() {
        let functions = views::host_functions(named);
        for (function, time) in functions.iter().zip(of_slowest_rank(named, &functions)) {
            let new = || (Measure::of_host_code(function.name(), function.site, runs.len()), 0);
            let (measure, count) =
                all.entry(key(function.name(), function.site)).or_insert_with(new);
            measure.samples[run].host_ns += time.elapsed_ns();
            *count += time.count();
        }
    }
    all
}

/// The functions that one side sampled whole, and often enough to be followed from run to run.
pub(super) fn of_one_side(runs: &[Named]) -> Vec<Measure> {
    let is_whole =
        |run: &Named| !run.profile.samples.is_empty() && !run.profile.unseen().has(Lack::Samples);
    let all = if runs.iter().all(is_whole) { measures(runs) } else { BTreeMap::new() };
    all.into_values().filter(|it| it.1 >= FEWEST_SAMPLES_TO_JUDGE / 2).map(|it| it.0).collect()
}

fn of_slowest_rank(named: &Named, functions: &[HostFunction]) -> Vec<SampledTime> {
    if named.profile.ranks.len() < 2 {
        return functions.iter().map(|function| function.time).collect();
    }
    let members = functions
        .iter()
        .enumerate()
        .flat_map(|(at, it)| it.samples.iter().map(move |&sample| (sample, at)));
    let function_of: HashMap<usize, usize> = members.collect();
    let mut most = vec![SampledTime::default(); functions.len()];
    for rank in &named.profile.ranks {
        let mut own = vec![SampledTime::default(); functions.len()];
        for (sample, time) in rank.samples.iter() {
            function_of.get(&(sample as usize)).inspect(|&&at| own[at].add(time));
        }
        for (most, own) in most.iter_mut().zip(own) {
            *most = std::cmp::max_by_key(*most, own, |time| time.elapsed_ns());
        }
    }
    most
}

/// The rows, not yet judged, and each one's samples before and after. There are none unless every
/// run was sampled, and none for a function that has too little time for samples to see.
pub(super) fn rows(sides: [&[Named]; 2]) -> Vec<(ComparedRow, [u64; 2])> {
    if sides.iter().copied().flatten().any(|run| run.profile.samples.is_empty()) {
        return Vec::new();
    }
    let [mut before, after] = sides.map(measures);
    let mut pairs: Vec<_> =
        after.into_iter().map(|(key, new)| [before.remove(&key), Some(new)]).collect();
    // What is left may have moved to another file.
    for ((name, _), old) in before {
        let is_its = |pair: &&mut [Option<(Measure, u64)>; 2]| matches!(pair, [None, Some((new, _))] if new.full_name == name);
        match pairs.iter_mut().find(is_its) {
            Some(pair) => pair[0] = Some(old),
            None => pairs.push([Some(old), None]),
        }
    }
    let counts = |pair: &[Option<(Measure, u64)>; 2]| {
        pair.each_ref().map(|it| it.as_ref().map_or(0, |it| it.1))
    };
    pairs.retain(|pair| counts(pair).iter().any(|&count| count >= FEWEST_SAMPLES_TO_JUDGE / 2));
    let row = |(id, pair): (usize, [Option<(Measure, u64)>; 2])| {
        let counts = counts(&pair);
        (ComparedRow::unjudged(id, pair.map(|side| side.map(|it| it.0))), counts)
    };
    pairs.into_iter().enumerate().map(row).collect()
}

/// What all the rows are judged by.
pub(super) struct HostJudge<'a> {
    pub coverage: &'a Coverage,
    pub standard: Standard,
    /// The change in the whole run.
    pub run: Option<&'a Change>,
}

impl HostJudge<'_> {
    /// Judges the rows, and adds a sum for each function whose work moved into or out of a kernel.
    pub fn judge(
        &self,
        counted: Vec<(ComparedRow, [u64; 2])>,
        kernels: &[ComparedRow],
        sums: &mut Vec<FunctionSum>,
    ) -> Vec<ComparedRow> {
        let (mut rows, counts): (Vec<_>, Vec<_>) = counted.into_iter().unzip();
        self.judge_rows(rows.iter_mut().zip(counts.iter().map(|&it| Some(it))).collect());
        let sum = |row: &mut ComparedRow| {
            sum_with_kernels(row, kernels).inspect(|_| row.overrule(Verdict::Moved))
        };
        let changed = rows.iter_mut().filter(|row| row.time.verdict.is_change());
        let mut new_sums: Vec<FunctionSum> = changed.filter_map(sum).collect();
        self.judge_rows(new_sums.iter_mut().map(|sum| (&mut sum.row, None)).collect());
        sums.append(&mut new_sums);

        // A function that was inlined, renamed or made parallel takes its time elsewhere.
        let on_host = |row: &&ComparedRow| row.latest().clock == Clock::Host && !row.is_matched();
        let lone: Vec<f64> =
            rows.iter().chain(kernels).filter(on_host).map(|it| it.time.difference_ns()).collect();
        let [gained, lost] =
            [1.0, -1.0].map(|sign| lone.iter().filter(|&ns| ns * sign > 0.0).sum::<f64>());
        for row in rows.iter_mut().filter(|row| row.time.verdict.is_change()) {
            if [gained, lost].iter().any(|&ns| offsets(ns, row.time.difference_ns())) {
                row.overrule(Verdict::Moved);
            }
        }
        rows
    }

    /// A row that comes with no counts has timed kernels in it.
    fn judge_rows(&self, mut rows: Vec<(&mut ComparedRow, Option<[u64; 2]>)>) {
        let is_whole = self.coverage.covers_sum(Clock::Host) && !self.coverage.lacks(Lack::Samples);
        let series = |(row, counts): &(&mut ComparedRow, Option<[u64; 2]>)| {
            let series = Series { is_whole, ..row.times() }.without_stall_check();
            let reach = counts.map_or(1.0, |counts| chance_reach(counts).exp());
            let lone_ratio = series.lone_ratio.map(|(ratio, _)| (ratio / reach, ratio * reach));
            self.coverage.as_elapsed(Series { lone_ratio, ..series }, Clock::Host)
        };
        let changes = self.standard.judge(&rows.iter().map(series).collect::<Vec<_>>(), RISK);
        let run_ns = self.run.map_or([None; 2], |run| [run.before_ns, run.after_ns]);
        for ((row, counts), change) in rows.iter_mut().zip(changes) {
            let shares = [change.before_ns, change.after_ns].into_iter().zip(run_ns);
            row.share = shares.filter_map(|(ns, run)| Some(ns? / run?)).fold(0.0, f64::max);
            row.time = change.unless_slight(row.share >= SHARE_THAT_MATTERS);
            if counts.is_some_and(|counts| are_too_few(counts, &row.time)) {
                row.overrule(Verdict::Unsure);
            }
        }
    }
}

/// How far chance alone can move the logarithm of the ratio of two counts.
fn chance_reach(counts: [u64; 2]) -> f64 {
    STANDARD_ERRORS * counts.iter().map(|&count| 1.0 / count.max(1) as f64).sum::<f64>().sqrt()
}

fn are_too_few(counts: [u64; 2], change: &Change) -> bool {
    let [fewer, more] = [counts[0].min(counts[1]), counts[0].max(counts[1])];
    match change.verdict {
        Verdict::Unknown | Verdict::Unsure => false,
        Verdict::Same => fewer < FEWEST_SAMPLES_TO_JUDGE || change.interval.is_none(),
        _ => {
            let is_chance =
                change.growth().is_some_and(|it| it.ln_1p().abs() < chance_reach(counts));
            more < FEWEST_SAMPLES_TO_JUDGE || is_chance
        }
    }
}

/// The function's own code together with its host kernels, if it gained or lost one of those and
/// its own code shows the opposite.
fn sum_with_kernels(host: &ComparedRow, kernels: &[ComparedRow]) -> Option<FunctionSum> {
    let own = host.latest();
    let is_its = |row: &&ComparedRow| {
        let Measure { site, clock, .. } = row.latest();
        let file = |site: &Site| key(String::new(), site);
        *clock == Clock::Host
            && site.function.as_ref() == Some(&own.full_name)
            && file(site) == file(&own.site)
    };
    let members: Vec<&ComparedRow> = kernels.iter().filter(is_its).collect();
    let lone_ns = members
        .iter()
        .filter(|row| !row.is_matched())
        .map(|row| row.time.difference_ns())
        .sum::<f64>();
    if lone_ns * host.time.difference_ns() >= 0.0
        || lone_ns.abs() < SHARE_THAT_MATTERS * own.total_ns()
    {
        return None;
    }
    let side = |of: fn(&ComparedRow) -> &Option<Measure>| {
        let parts = members.iter().copied().chain([host]).filter_map(|row| of(row).clone());
        Some(
            Measure::union(parts.collect())?
                .into_sum(format!("{} with its kernels", own.full_name), &own.site),
        )
    };
    let row =
        ComparedRow::unjudged(0, [Some(side(|row| &row.before)?), Some(side(|row| &row.after)?)]);
    Some(FunctionSum { row, members: members.iter().map(|row| row.id).collect() })
}
