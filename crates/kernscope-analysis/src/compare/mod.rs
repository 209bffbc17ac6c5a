//! What changed between two sets of runs.
//!
//! ```text
//! runs ─► measures ─► matching ─► elapsed times ─► estimates ─► verdicts ─► regrouping
//!   └───► coverage ─────────────────────────────────────────────┘
//! ```
//!
//! The unit of evidence is a run. Launches within one share its clocks, caches and neighbours, so
//! a thousand of them say no more about the next run than one does.

mod align;
mod alone;
mod anchors;
mod caveats;
mod chosen;
mod coverage;
mod cropped;
mod elapsed;
mod estimate;
mod host_code;
mod matching;
mod measure;
mod names;
mod places;
mod regrouping;
mod totals;
mod tree;
mod unfinished;
mod verdict;

use std::cmp::{Ordering, Reverse};

use kernscope_profile::Kind;
use kernscope_profile::named::{Clock, Named};

pub(crate) use alone::{SideMeasures, same_things};
pub use anchors::BaselineNode;
pub use chosen::Chosen;
pub use coverage::Coverage;
use estimate::Series;
pub(crate) use estimate::median;
use host_code::HostJudge;
use matching::Matcher;
pub use measure::{Measure, Sample};
pub use regrouping::FunctionSum;
pub(crate) use regrouping::offsets;
pub use totals::{TotalChange, Whole};
pub use tree::PairedBranch;
use tree::Places;
use verdict::Standard;
pub use verdict::{Change, DRIFT, LONE_FACTOR, MOST_MORE_RUNS, Verdict};

/// The chances of a false alarm that each table is allowed. With those of the totals, they add up
/// to less than 5%.
const RISK_OF_KERNELS: f64 = 0.025;

const RISK_OF_CALLS: f64 = 0.005;

/// A row matters if it has this share of its table's time on its clock, on either side.
pub const SHARE_THAT_MATTERS: f64 = 0.01;

/// Two sides, matched and judged. Every list is in order of absolute change, largest first.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// How many runs there are before and after.
    pub runs: [usize; 2],
    /// The most ranks that a run has, likewise. A job's times are those of its slowest rank.
    pub ranks: [usize; 2],
    /// What the sides lack. No figure that this touches has a verdict.
    pub coverage: Coverage,
    /// The whole run, and the kernels on each clock, as far as either side has them.
    pub totals: Vec<TotalChange>,
    /// One row for each site and kernel.
    pub kernels: Vec<ComparedRow>,
    /// The functions in which kernels were fused, split, added or removed.
    pub functions: Vec<FunctionSum>,
    /// Each function's own time outside kernels and calls, where all runs have samples.
    pub host_code: Vec<ComparedRow>,
    /// Copies, fences and API calls.
    pub calls: Vec<ComparedRow>,
    /// The roots of the call tree.
    pub tree: Vec<PairedBranch>,
    /// How the two sides' work differs, which comes before any claim of speed.
    pub work: Vec<String>,
    /// What the verdicts cannot show.
    pub caveats: Vec<String>,
    standard: Standard,
}

/// One thing on both sides, or on one.
#[derive(Debug, Clone)]
pub struct ComparedRow {
    /// Tells it from the other rows of its list.
    pub id: usize,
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

impl ComparedRow {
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

    /// Whether both sides have it.
    pub fn is_matched(&self) -> bool {
        self.before.is_some() && self.after.is_some()
    }

    fn unjudged(id: usize, [before, after]: [Option<Measure>; 2]) -> ComparedRow {
        ComparedRow { id, before, after, time: Change::default(), per_launch: None, share: 0.0 }
    }

    fn overrule(&mut self, verdict: Verdict) {
        self.time.overrule(verdict);
        self.per_launch = None;
    }

    /// It is not known to be whole until a [`Coverage`] says so.
    fn series(&self, of: impl Fn(&Measure) -> Vec<f64>) -> Series {
        let side = |measure: &Option<Measure>| measure.as_ref().map(&of);
        Series {
            before: side(&self.before),
            after: side(&self.after),
            lone_ratio: None,
            is_whole: false,
        }
    }

    fn times(&self) -> Series {
        self.series(|measure| measure.times(measure.clock))
    }

    fn stall_free_ratio(&self) -> Option<(f64, f64)> {
        self.before.as_ref()?.ratio_without_stalls(self.after.as_ref()?)
    }

    fn time_series(&self, coverage: &Coverage) -> Series {
        let (lone_ratio, is_whole) = (self.stall_free_ratio(), coverage.covers(self));
        coverage.as_elapsed(Series { lone_ratio, is_whole, ..self.times() }, self.latest().clock)
    }

    /// For a row that is the sum of several kernels.
    fn sum_series(&self, coverage: &Coverage) -> Series {
        let clock = self.latest().clock;
        let series = Series { is_whole: coverage.covers_sum(clock), ..self.times() };
        coverage.as_elapsed(series.without_stall_check(), clock)
    }

    fn per_launch_series(&self, coverage: &Coverage) -> Series {
        let calls = |side: &Option<Measure>| Some(side.as_ref()?.calls()? as f64);
        let more = calls(&self.after).zip(calls(&self.before)).map(|(new, old)| new / old);
        let whole = self.stall_free_ratio().zip(more);
        let lone_ratio = whole.map(|((least, most), more)| (least / more, most / more));
        Series {
            lone_ratio,
            is_whole: coverage.covers(self),
            ..self.series(Measure::times_per_launch)
        }
    }
}

impl Comparison {
    /// Compares the runs of two sides. Drift is allowed for up to `tolerance`, or [`DRIFT`] if that is less.
    pub fn of(before: &[Named], after: &[Named], tolerance: f64) -> Self {
        Comparison::new([before, after], tolerance, true)
    }

    /// Likewise, but with an empty tree unless there are no kernels. That halves the work.
    pub fn of_kernels(before: &[Named], after: &[Named], tolerance: f64) -> Self {
        Comparison::new([before, after], tolerance, false)
    }

    fn new(sides @ [before, after]: [&[Named]; 2], tolerance: f64, wants_tree: bool) -> Self {
        let coverage = Coverage::of(sides);
        let flat = |kinds: &[Kind]| -> [Vec<Measure>; 2] {
            rayon::join(|| measure::flat(before, kinds), || measure::flat(after, kinds)).into()
        };
        let kernels = flat(&[Kind::Kernel]);
        let matcher = Matcher::for_kernels(&kernels);
        let rows = |measures| -> Vec<ComparedRow> {
            let pairs = matcher.pairs(measures).enumerate();
            pairs.map(|(id, pair)| ComparedRow::unjudged(id, pair)).collect()
        };
        let (mut kernels, mut calls) =
            (rows(kernels), rows(flat(&[Kind::Copy, Kind::Fence, Kind::Api])));
        let mut places = match wants_tree || kernels.is_empty() {
            true => Places::of(sides, matcher, &Vec::from_iter(kernels.iter().chain(&calls))),
            false => Places::default(),
        };
        let mut functions = regrouping::function_sums(&kernels, &coverage);

        let sums = functions.iter_mut().map(|it| &mut it.row);
        let all = kernels.iter_mut().chain(&mut calls).chain(&mut places.rows).chain(sums);
        let (old, new): (Vec<_>, Vec<_>) =
            all.map(|row| (row.before.as_mut(), row.after.as_mut())).unzip();
        elapsed::of_slowest(before, old.into_iter().flatten().collect(), &coverage);
        elapsed::of_slowest(after, new.into_iter().flatten().collect(), &coverage);

        let witnesses = if kernels.is_empty() { &places.rows } else { &kernels };
        let witnesses: Vec<Series> =
            witnesses.iter().map(|it| it.series(Measure::times_per_launch)).collect();
        let standard = Standard::new(&witnesses, tolerance);
        let host_code = host_code::rows(sides);
        let risk_of_host_code = if host_code.is_empty() { 0.0 } else { 2.0 * host_code::RISK };
        judge(&mut kernels, &coverage, standard, RISK_OF_KERNELS - risk_of_host_code);
        judge(&mut calls, &coverage, standard, RISK_OF_CALLS);
        judge_sums(&mut functions, &kernels, &coverage, standard);
        let (mut totals, outside) = totals::judge(sides, &mut kernels, &coverage, standard);
        regrouping::mark_regrouped(&mut kernels, &functions);
        regrouping::mark_moved(&mut kernels, &mut functions, &mut totals, outside);
        let run = totals.iter().find(|it| it.of == Whole::Run).map(|it| &it.time);
        let mut host_code = HostJudge { coverage: &coverage, standard, run }.judge(
            host_code,
            &kernels,
            &mut functions,
        );
        functions.iter_mut().enumerate().for_each(|(id, sum)| sum.row.id = id);
        let tree =
            places.judged(&Vec::from_iter(kernels.iter().chain(&calls)), &coverage, standard);

        // Rows are large, and this sort moves each only once. Sizes are in the order of their bits.
        let by_change = |row: &ComparedRow| Reverse(row.time.difference_ns().abs().to_bits());
        [&mut kernels, &mut calls, &mut host_code]
            .into_iter()
            .for_each(|rows| rows.sort_by_cached_key(by_change));
        functions.sort_by_cached_key(|sum| by_change(&sum.row));
        Comparison {
            runs: sides.map(<[_]>::len),
            ranks: sides
                .map(|runs| runs.iter().map(|run| run.profile.rank_count()).max().unwrap_or(1)),
            work: caveats::work(before, after, &kernels, &coverage),
            caveats: caveats::limits(before, after, &kernels, !functions.is_empty()),
            coverage,
            totals,
            kernels,
            functions,
            host_code,
            calls,
            tree,
            standard,
        }
    }

    /// The rows that can fail a gate: the kernels and functions' sums that matter, or the regions if
    /// there are no kernels; and host code that made the run longer.
    pub fn gated_rows(&self) -> Vec<&ComparedRow> {
        let mut rows: Vec<&ComparedRow> =
            self.kernels.iter().chain(self.functions.iter().map(|it| &it.row)).collect();
        if rows.is_empty() {
            rows.extend(self.tree.iter().flat_map(PairedBranch::all).map(|branch| &branch.row));
        }
        // Time that only went from one function to another is no slowdown.
        let run = self.totals.iter().find(|total| total.of == Whole::Run);
        let shows_in_run = |row: &&ComparedRow| {
            run.is_some_and(|run| 2.0 * run.time.difference_ns() >= row.time.difference_ns())
        };
        rows.extend(self.host_code.iter().filter(shows_in_run));
        rows.retain(|row| row.matters());
        rows
    }

    /// A kernel's part in the change of all kernels on its clock. There is none if that change is
    /// not known, or so small beside the rows' own that a part of it would mislead.
    pub fn part(&self, row: &ComparedRow) -> Option<f64> {
        let Measure { kind: Kind::Kernel, clock, .. } = *row.latest() else { return None };
        let total = self.totals.iter().find(|total| total.of == Whole::Kernels(clock))?;
        let whole = total.time.difference_ns();
        let largest =
            self.kernels.iter().find(|it| it.latest().clock == clock)?.time.difference_ns();
        (total.time.verdict != Verdict::Unknown
            && whole != 0.0
            && largest.abs() <= 2.0 * whole.abs())
        .then(|| row.time.difference_ns() / whole)
    }
}

fn judge(rows: &mut [ComparedRow], coverage: &Coverage, standard: Standard, risk: f64) {
    let series: Vec<Series> = rows.iter().map(|row| row.time_series(coverage)).collect();
    let changes = standard.judge(&series, risk);
    let per_launch: Vec<Series> = rows.iter().map(|row| row.per_launch_series(coverage)).collect();
    let is_needed = rows.iter().any(|row| row.launches().is_some_and(Ordering::is_ne));
    let mut per_launch =
        standard.judge(if is_needed { &per_launch } else { &[] }, risk).into_iter();
    let [on_host, on_device] = [Clock::Host, Clock::Device].map(|clock| {
        let wholes = wholes(rows, &changes, clock);
        // What a side lacks would make its other rows seem larger.
        let largest = wholes[0].max(wholes[1]);
        if coverage.covers_sum(clock) { wholes } else { [largest; 2] }
    });
    for (row, change) in rows.iter_mut().zip(changes) {
        let wholes = if row.latest().clock == Clock::Host { on_host } else { on_device };
        let shares = [change.before_ns, change.after_ns].into_iter().zip(wholes);
        row.share = shares.filter_map(|(ns, whole)| Some(ns? / whole)).fold(0.0, f64::max);
        row.time = change.unless_slight(row.matters());
        let has_other_count = row.launches().is_some_and(Ordering::is_ne);
        row.per_launch =
            per_launch.next().filter(|it| has_other_count && it.verdict != Verdict::Unknown);
    }
}

fn judge_sums(
    sums: &mut [FunctionSum],
    kernels: &[ComparedRow],
    coverage: &Coverage,
    standard: Standard,
) {
    let series = |sum: &FunctionSum| sum.row.sum_series(coverage);
    let changes = standard.judge(&sums.iter().map(series).collect::<Vec<_>>(), RISK_OF_CALLS);
    for (id, (FunctionSum { row, members }, change)) in sums.iter_mut().zip(changes).enumerate() {
        row.id = id;
        row.share = members.iter().map(|&at| kernels[at].share).sum::<f64>().min(1.0);
        row.time = change.unless_slight(row.matters());
    }
}

/// A table's time on one clock, before and after.
fn wholes(rows: &[ComparedRow], changes: &[Change], clock: Clock) -> [f64; 2] {
    // A region is judged by the host's clock, and holds the device's time below it too.
    let below = |side: &Option<Measure>| side.as_ref().map(|it| it.mean_ns(Clock::Device));
    let part = |(row, change): (&ComparedRow, &Change)| match row.latest() {
        measure if !measure.is_outermost => [None; 2],
        measure if measure.clock == clock => [change.before_ns, change.after_ns],
        _ if clock == Clock::Device => [below(&row.before), below(&row.after)],
        _ => [None; 2],
    };
    [0, 1].map(|side| rows.iter().zip(changes).filter_map(|it| part(it)[side]).sum())
}
