//! The newest run against the level before it, which is what `--fail-over` judges.

use kernscope_profile::named::Clock;
use kernscope_profile::{Kind, Lack};

use super::levels::{Levels, critical_t};
use super::noise::MachineNoise;
use super::{FEWEST_RUNS, HistoryTurn, LevelChange, SetupHistory};
use crate::compare::{Coverage, DRIFT, LONE_FACTOR, SHARE_THAT_MATTERS, median};
use crate::followed::{FollowedRow, RunSummary};

/// The chance that any row of an unchanged run is called slower.
const RISK: f64 = 0.01;
/// A time that this share of the earlier runs reached by chance is no news.
const COMMON_SPIKES: f64 = 0.05;
const DEVIATIONS_OF_A_SPIKE: f64 = 4.0;
/// A time that is this share of the way from the level to another is as good as that one.
const AS_FAR: f64 = 0.8;
/// The median of this many repeats is no spike.
const FEWEST_REPEATS: usize = 3;

/// One row of the newest run.
#[derive(Debug, Clone)]
pub struct RowAgainstLevel {
    /// From the level to the newest run.
    pub change: LevelChange,
    /// Whether that is more than noise.
    pub is_sure: bool,
    /// Whether it is beyond the row's own noise, but like the spikes that some row has in many runs.
    /// One run then says nothing either way.
    pub may_be_spike: bool,
}

/// The last run of a history.
#[derive(Debug, Clone, Default)]
pub struct NewestRun {
    /// How many runs it is held against. Its own commit's are not among them.
    pub earlier: usize,
    /// The totals and the rows that matter, or those that were chosen. The largest change is first.
    pub rows: Vec<RowAgainstLevel>,
    /// Sentences on what it lacks, if that keeps it from passing.
    pub unseen: Vec<String>,
}

impl NewestRun {
    /// The rows that are beyond noise, and beyond what a machine drifts by.
    fn standing_out(&self) -> impl Iterator<Item = &LevelChange> {
        let sure = self.rows.iter().filter(|it| it.is_sure).map(|it| &it.change);
        sure.filter(|it| it.growth().abs() > DRIFT)
    }

    /// The rows that measured slower by `percent`: surely so, or not.
    pub fn over(&self, percent: f64, is_sure: bool) -> impl Iterator<Item = &LevelChange> {
        let rows = self.rows.iter().filter(move |it| it.is_sure == is_sure).map(|it| &it.change);
        rows.filter(move |it| 100.0 * it.growth() > percent)
    }
}

fn is_same_source(a: &RunSummary, b: &RunSummary) -> bool {
    let source = |run: &RunSummary| (run.origin.commit.clone(), run.origin.is_dirty == Some(true));
    a.origin.commit.is_some() && source(a) == source(b)
}

impl SetupHistory<'_> {
    /// The indices of those of `histories` that ran in the latest round. The others may have stopped
    /// long ago, as when a machine was replaced. `all` has every run, in order.
    pub fn current(histories: &[SetupHistory], all: &[RunSummary]) -> Vec<usize> {
        if all.iter().any(|run| run.is_to_be_judged) {
            return (0..histories.len()).filter(|&at| histories[at].last.is_to_be_judged).collect();
        }
        let place = |run: &RunSummary| all.iter().rposition(|it| std::ptr::eq(it, run));
        let Some(newest) = histories.iter().max_by_key(|it| place(it.last)) else {
            return Vec::new();
        };
        let since = newest.earlier().checked_sub(1).map(|at| newest.runs[at]);
        let is_current = |&at: &usize| {
            let last = histories[at].last;
            let is_later = |since| place(last) > place(since) && !is_same_source(last, since);
            std::ptr::eq(last, newest.last)
                || is_same_source(last, newest.last)
                || since.is_some_and(is_later)
        };
        (0..histories.len()).filter(is_current).collect()
    }

    fn has_failed_last(&self) -> bool {
        self.runs.last().is_none_or(|&run| !std::ptr::eq(run, self.last))
    }

    /// Running a slow commit again must not make it the level.
    fn earlier(&self) -> usize {
        let others = self.runs.iter().rposition(|run| !is_same_source(run, self.last));
        let before_last = self.runs.len() - usize::from(!self.has_failed_last());
        others.map_or(before_last, |at| before_last.min(at + 1))
    }

    /// Its last run, row by row.
    pub fn newest(&self) -> NewestRun {
        let (earlier, title) = (self.earlier(), self.last.title());
        if self.has_failed_last() {
            let reasons = self.left_out.iter().filter(|it| std::ptr::eq(it.0, self.last));
            let unseen = reasons.map(|it| format!("{title}: {}", it.1)).collect();
            return NewestRun { earlier, rows: Vec::new(), unseen };
        }
        let run = self.runs.len() - 1;
        let watched: Vec<usize> = self.shown().filter(|&at| self.is_watched(at, run)).collect();
        let before = |&at: &usize| {
            let seen = self.rows[at].sightings.iter().take_while(|it| it.run < earlier);
            seen.map(|it| it.ns.ln()).collect::<Vec<f64>>()
        };
        let values: Vec<Vec<f64>> = watched.iter().map(before).collect();
        let (noise, risk) = (MachineNoise::of(&values), RISK / watched.len() as f64);
        let is_single = self.last.repeats() < FEWEST_REPEATS;
        let spikes =
            if is_single { self.highest_spikes(&watched, &values, &noise) } else { Vec::new() };
        let judged = |(&row, values): (&usize, &Vec<f64>)| {
            let after_ns = self.rows[row].ns_in(run)?;
            let by_level = judge(values, after_ns.ln(), &noise, risk)?;
            let runs = [self.rows[row].sightings[values.len() - 1].run, run];
            let is_repeated = self.runs[runs[0]].repeats() >= FEWEST_REPEATS;
            let (level, is_sure) =
                judge_by_parent(values, after_ns.ln(), by_level, is_repeated, &noise, risk)
                    .unwrap_or(by_level);
            let before_ns = level.exp();
            let change = LevelChange {
                row,
                before_ns,
                after_ns,
                runs,
                surely_within: runs,
                is_creep: false,
            };
            let is_sure = is_sure
                && !self.rows[row].differs_by_stalls(&self.runs, runs, change.difference_ns());
            let shift = after_ns.ln() - level;
            let as_high = spikes.iter().filter(|&&spike| spike >= AS_FAR * shift).count();
            let is_borne_out = values.last().is_some_and(|parent| parent - level >= AS_FAR * shift);
            let may_be_spike =
                is_sure && shift > 0.0 && !is_borne_out && are_common(as_high, earlier);
            let is_sure = is_sure && !may_be_spike;
            self.is_of_speed(row, runs, change.difference_ns()).then_some(RowAgainstLevel {
                change,
                is_sure,
                may_be_spike,
            })
        };
        let mut rows: Vec<_> = watched.iter().zip(&values).filter_map(judged).collect();
        rows.sort_by(|a, b| {
            b.change.difference_ns().abs().total_cmp(&a.change.difference_ns().abs())
        });

        let coverage = &self.coverages[run];
        let is_missed = |&at: &usize| self.rows[at].ns_in(run).is_none();
        let is_blind = self.chosen.as_ref().is_none_or(|it| it.iter().any(is_missed));
        let lacks = coverage.sides[0].iter().filter(|it| is_blind || it.0 == Lack::Runs);
        let mut unseen: Vec<String> = lacks.map(|it| format!("{title}: {}", it.1)).collect();
        let named = self.runs[..run].iter().copied().chain(self.left_out.iter().map(|it| it.0));
        unseen.extend(named.filter(|it| it.is_to_be_judged).map(|other| {
            format!("{} is of the same series as {title}; judge one at a time.", other.title())
        }));
        let kernels =
            self.rows.iter().filter(|row| row.measure().is_some_and(|it| it.kind == Kind::Kernel));
        let has_level = |row: &FollowedRow| row.sightings[0].run < earlier;
        let is_earlier_blind = !self.coverages[..earlier].iter().any(Coverage::is_whole);
        if is_earlier_blind
            && earlier > 0
            && !kernels.into_iter().all(has_level)
            && self.chosen.is_none()
        {
            unseen.push(format!("No run before {title} was seen whole."));
        }
        NewestRun { earlier, rows, unseen }
    }

    /// For each earlier run, how far any of `rows` was above its level, if that was beyond its noise.
    /// `values` has the logarithms of their times.
    fn highest_spikes(
        &self,
        rows: &[usize],
        values: &[Vec<f64>],
        noise: &MachineNoise,
    ) -> Vec<f64> {
        let mut highest = vec![0f64; self.runs.len()];
        for (&row, values) in rows.iter().zip(values) {
            let levels = Levels::of(values, noise);
            let Some((variance, _)) = levels.next else { continue };
            for (at, (value, sighting)) in values.iter().zip(&self.rows[row].sightings).enumerate()
            {
                let excess = levels.at(at).map(|level| value - level);
                let spike = excess.filter(|&it| it > DEVIATIONS_OF_A_SPIKE * variance.sqrt());
                highest[sighting.run] = highest[sighting.run].max(spike.unwrap_or(0.0));
            }
        }
        highest
    }

    /// What stands out in the newest run, and is not a step that the last few runs have made.
    pub fn unconfirmed(&self, newest: &NewestRun) -> Option<HistoryTurn> {
        let is_known = |ours: &LevelChange| {
            let mut known = self.turns.iter().flat_map(|turn| &turn.changes);
            let last = known.rfind(|it| it.row == ours.row && !it.is_creep);
            last.is_some_and(|it| {
                (ours.after_ns - it.after_ns).abs() < (ours.before_ns - it.after_ns).abs()
            })
        };
        let mut changes: Vec<_> =
            newest.standing_out().filter(|it| !is_known(it)).cloned().collect();
        // A sum adds nothing to its parts.
        let rows: Vec<usize> = changes.iter().map(|it| it.row).collect();
        changes.retain(|it| !self.rows[it.row].members.iter().any(|part| rows.contains(part)));
        (!changes.is_empty()).then(|| self.turn(changes))
    }

    /// As in a comparison: the totals, and the kernels that matter, or the regions if there is no kernel.
    fn is_watched(&self, at: usize, run: usize) -> bool {
        let (row, summary) = (&self.rows[at], self.runs[run]);
        let Some(measure) = row.measure().filter(|_| self.chosen.is_none()) else { return true };
        let has_kernels =
            [Clock::Host, Clock::Device].iter().any(|&it| summary.kernel_ns(it).is_some());
        let whole_ns = match measure.kind {
            Kind::Kernel => summary.kernel_ns(measure.clock).unwrap_or(0.0),
            Kind::Region | Kind::Section if !has_kernels => self.size_ns(run),
            _ => return false,
        };
        row.ns_in(run).is_some_and(|ns| ns >= SHARE_THAT_MATTERS * whole_ns)
    }
}

fn are_common(spikes: usize, runs: usize) -> bool {
    spikes >= 2 && spikes as f64 >= COMMON_SPIKES * runs as f64
}

/// The level that `values` end on, and whether `newest` is surely off it.
fn judge(values: &[f64], newest: f64, noise: &MachineNoise, risk: f64) -> Option<(f64, bool)> {
    let levels = Levels::of(values, noise);
    let known =
        levels.at(values.len()).zip(levels.next).filter(|_| values.len() + 1 >= FEWEST_RUNS);
    let Some((level, (variance, freedom))) = known else {
        let level = median(values.to_vec())?;
        return Some((level, (newest - level).abs() >= LONE_FACTOR.ln()));
    };
    let shift = newest - level;
    // The last few may be the start of this very change.
    let is_as_far =
        |at: &usize| levels.at(*at).is_some_and(|it| (values[*at] - it) / shift >= AS_FAR);
    let spikes = (0..values.len()).rev().skip_while(is_as_far).filter(is_as_far).count();
    let is_common = are_common(spikes, values.len());
    let is_beyond_noise = shift.abs() > critical_t(risk, freedom) * variance.sqrt();
    let is_plain = values.len() < FEWEST_RUNS && shift.abs() >= LONE_FACTOR.ln();
    Some((level, is_plain || is_beyond_noise && !is_common))
}

/// Like [`judge`], where the last of `values` has left the level, and so may have begun a new one.
/// Nothing if `by_level` should stand.
fn judge_by_parent(
    values: &[f64],
    newest: f64,
    by_level: (f64, bool),
    is_repeated: bool,
    noise: &MachineNoise,
    risk: f64,
) -> Option<(f64, bool)> {
    let ((&parent, older), (level, is_off_level)) = (values.split_last()?, by_level);
    let (old_level, stands_out) = judge(older, parent, noise, risk)?;
    if !stands_out || (parent - level).abs() <= DRIFT.ln_1p() {
        return None;
    }
    let is_off_parent = judge(older, old_level + newest - parent, noise, risk)?.1;
    if parent > level {
        // One slow run may be a spike, which must not excuse a regression.
        let is_borne_out = (newest - old_level) / (parent - old_level) >= AS_FAR;
        return (is_borne_out || is_repeated && is_off_level).then_some((parent, is_off_parent));
    }
    // One fast run may be luck, which must not fail a change.
    let is_sure = is_off_parent && (is_repeated || old_level - parent >= LONE_FACTOR.ln());
    (is_sure || !is_off_level).then_some((parent, is_sure))
}
