//! What changed between two sets of runs.
//!
//! ```text
//! runs ─► measures ─► matching ─► estimates ─► verdicts
//! ```
//!
//! The unit of evidence is a run. Launches within one share its clocks, caches and neighbours, so
//! a thousand of them say no more about the next run than one does.

mod align;
mod caveats;
mod estimate;
mod matching;
mod measure;
mod names;
mod places;
mod verdict;

use std::cmp::Ordering;

use crate::model::Kind;
use crate::views::{Clock, Named};
use estimate::Series;
use matching::Matcher;
pub use measure::{Measure, Sample};
use verdict::Standard;
pub use verdict::{Change, DRIFT, LONE_FACTOR, Verdict};

/// The chances of a false alarm that each table is allowed. They add up to less than 5%.
const RISK_OF_KERNELS: f64 = 0.025;
const RISK_OF_TOTALS: f64 = 0.01;
const RISK_OF_CALLS: f64 = 0.005;

/// A row matters if it has this share of its table's time on its clock, on either side.
pub const SHARE_THAT_MATTERS: f64 = 0.01;

/// Two sides, matched and judged. Every list is in order of absolute change, largest first.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// How many runs there are before and after.
    pub runs: [usize; 2],
    /// The whole run, and the kernels on each clock, as far as either side has them.
    pub totals: Vec<Total>,
    /// One row for each site and kernel.
    pub kernels: Vec<Row>,
    /// Copies, fences and API calls.
    pub calls: Vec<Row>,
    /// The roots of the call tree.
    pub tree: Vec<Branch>,
    /// How the two sides' work differs, which comes before any claim of speed.
    pub work: Vec<String>,
    /// What the verdicts cannot show.
    pub caveats: Vec<String>,
}

/// The change in a sum.
#[derive(Debug, Clone)]
pub struct Total {
    /// The clock of the kernels that it sums; `None` for the time of the whole run.
    pub clock: Option<Clock>,
    /// Its change.
    pub time: Change,
}

/// One thing on both sides, or on one.
#[derive(Debug, Clone)]
pub struct Row {
    /// Nothing if it was added.
    pub before: Option<Measure>,
    /// Nothing if it was removed.
    pub after: Option<Measure>,
    /// Its time in a run.
    pub time: Change,
    /// Its time for each launch, where the number of launches changed.
    pub per_launch: Option<Change>,
    /// The larger of its shares of its table's time on its clock, before and after.
    pub share: f64,
}

/// One place in both call trees, or in one.
#[derive(Debug, Clone)]
pub struct Branch {
    /// Its host time, children included; or the device's, if no host timed it.
    pub row: Row,
    /// The device's time in and below it, where that is a second clock.
    pub device: Option<Change>,
    /// What ran inside it.
    pub children: Vec<Branch>,
}

impl Row {
    /// It as it is after, or before if it was removed.
    pub fn latest(&self) -> &Measure {
        self.after.as_ref().or(self.before.as_ref()).expect("a row has a side")
    }

    /// Whether it is launched more often after, or less. Counts that vary from run to run have
    /// changed only if all runs of one side lie beyond all of the other.
    pub fn launches(&self) -> Option<Ordering> {
        let (before, after) =
            (self.before.as_ref()?.call_range()?, self.after.as_ref()?.call_range()?);
        Some(caveats::order(before, after))
    }

    /// Whether it has enough of the time to fail a gate.
    pub fn matters(&self) -> bool {
        self.share >= SHARE_THAT_MATTERS
    }

    fn series(&self, of: impl Fn(&Measure) -> Vec<f64>) -> Series {
        let side = |measure: &Option<Measure>| measure.as_ref().map(&of);
        Series { before: side(&self.before), after: side(&self.after), lone_ratio: None }
    }

    fn time_series(&self) -> Series {
        let sides = self.before.as_ref().zip(self.after.as_ref());
        let lone_ratio = sides.and_then(|(before, after)| before.ratio_without_stalls(after));
        Series { lone_ratio, ..self.series(|measure| measure.times(measure.clock)) }
    }

    fn per_launch_series(&self) -> Series {
        let calls = |side: &Option<Measure>| Some(side.as_ref()?.calls()? as f64);
        let more = calls(&self.after).zip(calls(&self.before)).map(|(new, old)| new / old);
        let whole = self.time_series().lone_ratio.zip(more);
        let lone_ratio = whole.map(|((least, most), more)| (least / more, most / more));
        Series { lone_ratio, ..self.series(Measure::times_per_launch) }
    }
}

impl Branch {
    /// It and all below it, parents first.
    pub fn all(&self) -> Vec<&Branch> {
        [self].into_iter().chain(self.children.iter().flat_map(Branch::all)).collect()
    }

    /// The larger of its changes on the two clocks.
    pub fn largest_change_ns(&self) -> f64 {
        let on_device = self.device.as_ref().map_or(0.0, |change| change.difference_ns().abs());
        self.row.time.difference_ns().abs().max(on_device)
    }
}

impl Comparison {
    /// Compares the runs of two sides. Drift is allowed for up to `tolerance`, or [`DRIFT`] if that is less.
    pub fn of(before: &[Named], after: &[Named], tolerance: f64) -> Self {
        let flat = |kinds: &[Kind]| [before, after].map(|runs| measure::flat(runs, kinds));
        let kernels = flat(&[Kind::Kernel]);
        let matcher = Matcher::for_kernels(&kernels);
        let mut kernels = unjudged(matcher.pairs(kernels));
        let mut calls = unjudged(matcher.pairs(flat(&[Kind::Copy, Kind::Fence, Kind::Api])));
        let mut tree = Vec::new();
        grow(matcher, [before, after].map(measure::tree), None, &mut tree);
        let (parents, mut places): (Vec<_>, Vec<_>) = tree.into_iter().unzip();

        let witnesses = if kernels.is_empty() { &places } else { &kernels };
        let witnesses: Vec<Series> =
            witnesses.iter().map(|it| it.series(Measure::times_per_launch)).collect();
        let standard = Standard::new(&witnesses, tolerance);
        judge(&mut kernels, standard, RISK_OF_KERNELS);
        judge(&mut calls, standard, RISK_OF_CALLS);
        judge(&mut places, standard, RISK_OF_KERNELS);
        let tree = assemble(&parents, places, standard);
        for rows in [&mut kernels, &mut calls] {
            rows.sort_by(|a, b| {
                b.time.difference_ns().abs().total_cmp(&a.time.difference_ns().abs())
            });
        }
        Comparison {
            runs: [before.len(), after.len()],
            totals: totals(before, after, standard),
            work: caveats::work(before, after, &kernels),
            caveats: caveats::limits(before, after, &kernels),
            kernels,
            calls,
            tree,
        }
    }

    /// The rows that can fail a gate: the kernels that matter, or the regions if there are no kernels.
    pub fn gated_rows(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.kernels.iter().collect();
        if rows.is_empty() {
            rows.extend(self.tree.iter().flat_map(Branch::all).map(|branch| &branch.row));
        }
        rows.retain(|row| row.matters());
        rows
    }

    /// A row's part in the change of all kernels on its clock. There is none if that change is
    /// so small beside the rows' own that a part of it would mislead.
    pub fn part(&self, row: &Row) -> Option<f64> {
        let total = self.totals.iter().find(|total| total.clock == Some(row.latest().clock))?;
        let whole = total.time.difference_ns();
        let largest = self.kernels.first()?.time.difference_ns();
        (whole != 0.0 && largest.abs() <= 2.0 * whole.abs())
            .then(|| row.time.difference_ns() / whole)
    }
}

fn unjudged(pairs: Vec<[Option<Measure>; 2]>) -> Vec<Row> {
    let row = |[before, after]: [Option<Measure>; 2]| Row {
        before,
        after,
        time: Change::default(),
        per_launch: None,
        share: 0.0,
    };
    pairs.into_iter().map(row).collect()
}

/// Matches each level of two trees, and lists the places with their parents, which come first.
fn grow(
    matcher: Matcher,
    siblings: [Vec<Measure>; 2],
    parent: Option<usize>,
    places: &mut Vec<(Option<usize>, Row)>,
) {
    for mut row in unjudged(matcher.pairs(siblings)) {
        let children = [&mut row.before, &mut row.after].map(|side| {
            side.as_mut().map(|it| std::mem::take(&mut it.children)).unwrap_or_default()
        });
        places.push((parent, row));
        grow(matcher, children, Some(places.len() - 1), places);
    }
}

fn judge(rows: &mut [Row], standard: Standard, risk: f64) {
    let series: Vec<Series> = rows.iter().map(Row::time_series).collect();
    let changes = standard.judge(&series, risk);
    let per_launch: Vec<Series> = rows.iter().map(Row::per_launch_series).collect();
    let is_needed = rows.iter().any(|row| row.launches().is_some_and(Ordering::is_ne));
    let mut per_launch =
        standard.judge(if is_needed { &per_launch } else { &[] }, risk).into_iter();
    let [on_host, on_device] = [Clock::Host, Clock::Device].map(|it| wholes(rows, &changes, it));
    for (row, change) in rows.iter_mut().zip(changes) {
        let wholes = if row.latest().clock == Clock::Host { on_host } else { on_device };
        let shares = [change.before_ns, change.after_ns].into_iter().zip(wholes);
        row.share = shares.filter_map(|(ns, whole)| Some(ns? / whole)).fold(0.0, f64::max);
        row.time = change.unless_slight(row.matters());
        let has_other_count = row.launches().is_some_and(Ordering::is_ne);
        row.per_launch = per_launch.next().filter(|_| has_other_count);
    }
}

/// A table's time on one clock, before and after.
fn wholes(rows: &[Row], changes: &[Change], clock: Clock) -> [f64; 2] {
    // A region is judged by the host's clock, and holds the device's time below it too.
    let below = |side: &Option<Measure>| side.as_ref().map(|it| it.mean_ns(Clock::Device));
    let part = |(row, change): (&Row, &Change)| match row.latest() {
        measure if !measure.is_outermost => [None; 2],
        measure if measure.clock == clock => [change.before_ns, change.after_ns],
        _ if clock == Clock::Device => [below(&row.before), below(&row.after)],
        _ => [None; 2],
    };
    [0, 1].map(|side| rows.iter().zip(changes).filter_map(|it| part(it)[side]).sum())
}

fn assemble(parents: &[Option<usize>], rows: Vec<Row>, standard: Standard) -> Vec<Branch> {
    let on_device: Vec<Series> =
        rows.iter().map(|row| row.series(|it| it.times(Clock::Device))).collect();
    let on_device = standard.judge(&on_device, RISK_OF_KERNELS);
    let busiest =
        |change: &Change| change.before_ns.unwrap_or(0.0).max(change.after_ns.unwrap_or(0.0));
    let roots = on_device.iter().zip(parents).filter(|(_, parent)| parent.is_none());
    let least = SHARE_THAT_MATTERS * roots.map(|(change, _)| busiest(change)).sum::<f64>();
    let mut children: Vec<Vec<Branch>> = vec![Vec::new(); rows.len() + 1];
    let ordered = |mut branches: Vec<Branch>| {
        branches.reverse();
        branches.sort_by(|a, b| b.largest_change_ns().total_cmp(&a.largest_change_ns()));
        branches
    };
    for (at, (row, device)) in rows.into_iter().zip(on_device).enumerate().rev() {
        let is_second_clock = row.latest().clock == Clock::Host && busiest(&device) > 0.0;
        let matters = busiest(&device) >= least;
        let device = is_second_clock.then(|| device.unless_slight(matters));
        let branch =
            Branch { row, device, children: ordered(std::mem::take(&mut children[at + 1])) };
        children[parents[at].map_or(0, |parent| parent + 1)].push(branch);
    }
    ordered(children.swap_remove(0))
}

fn totals(before: &[Named], after: &[Named], standard: Standard) -> Vec<Total> {
    let sum = |clock: Option<Clock>, runs: &[Named]| -> Option<Vec<f64>> {
        let of_run = |run: &Named| match clock {
            Some(clock) => Some(run.total_ns(&[Kind::Kernel], clock) as f64),
            None => run.profile.wall_ns.map(|ns| ns as f64),
        };
        runs.iter()
            .map(of_run)
            .collect::<Option<Vec<_>>>()
            .filter(|all| all.iter().any(|&ns| ns > 0.0))
    };
    // Each tool starts and stops its clock in its own place.
    let source = |runs: &[Named]| runs.first().map(|run| run.profile.source.clone());
    let total = |clock: Option<Clock>| {
        let mut series =
            Series { before: sum(clock, before), after: sum(clock, after), lone_ratio: None };
        series.lone_ratio = series.shift().map(|shift| (shift.exp(), shift.exp()));
        let is_known = match clock {
            Some(_) => series.before.is_some() || series.after.is_some(),
            None => {
                series.before.is_some() && series.after.is_some() && source(before) == source(after)
            }
        };
        let time = standard.judge(&[series], RISK_OF_TOTALS / 2.0).pop()?;
        // Starting a process alone can vary by some milliseconds.
        let is_large = clock.is_some() || time.difference_ns().abs() > 50e6;
        is_known.then(|| Total { clock, time: time.unless_slight(is_large) })
    };
    [None, Some(Clock::Device), Some(Clock::Host)].into_iter().filter_map(total).collect()
}
