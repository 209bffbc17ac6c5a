//! From each row's movements to the places in a history at which something happened.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use kernscope_profile::Lack;
use kernscope_profile::named::Clock;

use super::{Movement, SetupHistory};
use crate::compare::{SHARE_THAT_MATTERS, offsets};
use crate::followed::{FollowedRow, RunSummary};

/// A change smaller than this share of the run is not worth a look, unless it was asked for.
const LEAST_SHARE_OF_RUN: f64 = 1e-5;

/// One row's change. Runs are given by their indices.
#[derive(Debug, Clone)]
pub struct LevelChange {
    /// An index of the rows.
    pub row: usize,
    /// The old level.
    pub before_ns: f64,
    /// The new one.
    pub after_ns: f64,
    /// The last run at the old level, and the first at the new one.
    pub runs: [usize; 2],
    /// Likewise, but as far apart as the noise leaves open.
    pub surely_within: [usize; 2],
    /// Whether it came bit by bit.
    pub is_creep: bool,
}

/// The changes that happened together.
#[derive(Debug, Clone)]
pub struct HistoryTurn {
    /// The first is the one that is surest of its place. The totals are the last of the rest.
    pub changes: Vec<LevelChange>,
    /// The rows that matter and came or went there, each with the time that it added.
    pub came_or_went: Vec<(usize, f64)>,
    /// How many commits lie between its two runs, if the repository has both.
    pub commits: Option<usize>,
}

impl LevelChange {
    fn of(row: usize, followed: &FollowedRow, movement: &Movement) -> Self {
        let run = |at: usize| followed.sightings[at].run;
        LevelChange {
            row,
            before_ns: movement.levels[0].exp(),
            after_ns: movement.levels[1].exp(),
            runs: [movement.from, movement.to].map(run),
            surely_within: movement.surely_within.map(run),
            is_creep: movement.is_creep,
        }
    }

    /// Such as 0.2 for 20% slower.
    pub fn growth(&self) -> f64 {
        self.after_ns / self.before_ns - 1.0
    }

    /// After less before.
    pub fn difference_ns(&self) -> f64 {
        self.after_ns - self.before_ns
    }

    fn may_coincide(&self, other: &LevelChange) -> bool {
        let ([from, to], [start, end]) = (self.surely_within, other.surely_within);
        self.is_creep == other.is_creep && from < end && start < to
    }
}

impl HistoryTurn {
    /// The change that gives it its place.
    pub fn lead(&self) -> &LevelChange {
        &self.changes[0]
    }

    /// The largest of its changes.
    pub fn size_ns(&self) -> f64 {
        self.changes.iter().map(|it| it.difference_ns().abs()).fold(0.0, f64::max)
    }
}

pub(super) fn turns(history: &SetupHistory) -> Vec<HistoryTurn> {
    let mut changes: Vec<LevelChange> = Vec::new();
    for row in history.shown() {
        let movements = history.levels[row].movements.iter();
        changes.extend(movements.map(|it| LevelChange::of(row, &history.rows[row], it)));
    }
    changes.retain(|it| {
        let least_ns = LEAST_SHARE_OF_RUN * history.size_ns(it.runs[0]);
        (history.chosen.is_some() || it.difference_ns().abs() >= least_ns)
            && history.is_of_speed(it.row, it.runs, it.difference_ns())
            && !history.rows[it.row].differs_by_stalls(&history.runs, it.runs, it.difference_ns())
    });
    let mut by_row: BTreeMap<usize, Vec<LevelChange>> = BTreeMap::new();
    changes.iter().for_each(|it| by_row.entry(it.row).or_default().push(it.clone()));
    // A sum is listed only if it says more than its parts do, or stands in for the whole run.
    changes.retain(|sum| {
        let row = &history.rows[sum.row];
        let parts = row.members.iter().filter_map(|at| by_row.get(at)).flatten();
        let is_total = row.measure().is_none();
        is_total && !history.rows[0].is_whole_run()
            || !parts.into_iter().any(|part| part.may_coincide(sum))
                && (!is_total || history.came_or_went(&row.members, sum.runs).is_empty())
    });

    let doubt =
        |it: &LevelChange| if it.is_creep { 0 } else { it.surely_within[1] - it.surely_within[0] };
    changes.sort_by(|a, b| doubt(a).cmp(&doubt(b)).then(history.by_interest(a, b)));
    let mut groups: Vec<Vec<LevelChange>> = Vec::new();
    for mut change in changes {
        let row = &history.rows[change.row];
        let is_seen = |run: usize| row.ns_in(run).is_some();
        let fits = |group: &&mut Vec<LevelChange>| {
            let ([from, to], [start, end]) = (group[0].runs, change.surely_within);
            let is_possible = change.is_creep || start <= from && to <= end && is_seen(to);
            group[0].may_coincide(&change)
                && is_possible
                && group.iter().all(|it| it.row != change.row)
        };
        let distance = |group: &&mut Vec<LevelChange>| group[0].runs[1].abs_diff(change.runs[1]);
        match groups.iter_mut().filter(fits).min_by_key(distance) {
            Some(group) => {
                // A noisy row takes its place from a sharper one that changed there too.
                if !change.is_creep && is_seen(group[0].runs[0]) {
                    change.runs = group[0].runs;
                }
                group.push(change);
            }
            None => groups.push(vec![change]),
        }
    }
    groups.sort_by_key(|group| group[0].runs[1]);
    groups.into_iter().map(|changes| history.turn(changes)).collect()
}

impl SetupHistory<'_> {
    /// The first of `changes` gives it its place.
    pub(super) fn turn(&self, mut changes: Vec<LevelChange>) -> HistoryTurn {
        changes[1..].sort_by(|a, b| self.by_interest(a, b));
        let [before, after] = changes[0].runs;
        let is_single =
            |&at: &usize| self.rows[at].measure().is_some() && self.rows[at].members.is_empty();
        let singles: Vec<usize> = self.shown().filter(is_single).collect();
        let mut came_or_went = self.came_or_went(&singles, [before, after]);
        came_or_went.retain(|it| it.1.abs() >= SHARE_THAT_MATTERS * self.size_ns(before));
        let commits = self.ancestry.commits_between(self.runs[before], self.runs[after]);
        HistoryTurn { changes, came_or_went, commits }
    }

    /// What has a line goes before the totals, and the larger before the smaller.
    fn by_interest(&self, a: &LevelChange, b: &LevelChange) -> Ordering {
        let is_total = |it: &LevelChange| self.rows[it.row].measure().is_none();
        let by_size = b.difference_ns().abs().total_cmp(&a.difference_ns().abs());
        is_total(a).cmp(&is_total(b)).then(by_size)
    }

    /// How long a run took, or else what it timed.
    pub(super) fn size_ns(&self, run: usize) -> f64 {
        let run = self.runs[run];
        run.wall_ns.or(run.outermost_ns).or(run.kernel_ns(Clock::Device)).unwrap_or(0.0)
    }

    /// Those of `rows` that only one of two runs has, each with the time that it added.
    fn came_or_went(&self, rows: &[usize], runs: [usize; 2]) -> Vec<(usize, f64)> {
        let change = |&at: &usize| {
            let row = &self.rows[at];
            let is_seen = runs.iter().all(|&run| self.coverages[run].covers_sum(row.clock()));
            match runs.map(|run| row.ns_in(run)) {
                [Some(ns), None] if is_seen => Some((at, -ns)),
                [None, Some(ns)] if is_seen => Some((at, ns)),
                _ => None,
            }
        };
        rows.iter().filter_map(change).collect()
    }

    /// Whether a row's difference between two runs is one of speed. As in a comparison, it is not if
    /// the row traded work with its function's other kernels, if its work came into sight or left it,
    /// or if it is a sum over another number of workers.
    pub(super) fn is_of_speed(&self, at: usize, runs: [usize; 2], difference_ns: f64) -> bool {
        let (row, [before, after]) = (&self.rows[at], runs.map(|run| self.runs[run]));
        let net_ns =
            |rows: &[usize]| self.came_or_went(rows, runs).iter().map(|it| it.1).sum::<f64>();
        if row.is_whole_run() {
            return true;
        }
        if before.facts().workers != after.facts().workers
            && before.beside(after).lacks(Lack::ElapsedTime)
        {
            return false;
        }
        if row.members.is_empty() {
            let is_its_function =
                |it: &&FollowedRow| it.measure().is_some() && it.members.contains(&at);
            let function = self.rows.iter().find(is_its_function);
            return function.is_none_or(|it| !offsets(net_ns(&it.members), difference_ns));
        }
        let outside =
            |run: &RunSummary| Some(run.wall_ns? - run.kernel_ns(Clock::Host).unwrap_or(0.0));
        let outside_ns = outside(after).zip(outside(before)).map_or(0.0, |(new, old)| new - old);
        let net_ns = net_ns(&row.members);
        let is_from_membership = 2.0 * net_ns.abs() >= difference_ns.abs();
        !(row.clock() == Clock::Host && is_from_membership && offsets(outside_ns, difference_ns))
    }
}
