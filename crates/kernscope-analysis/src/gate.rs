//! `--fail-over`: whether anything that matters is surely slower by a given share.

use kernscope_profile::Lack;
use kernscope_profile::named::Clock;

use crate::compare::{Change, Chosen, ComparedRow, Comparison, TotalChange, Verdict};

/// One thing that a gate looks at.
#[derive(Clone)]
pub enum Watched<'a> {
    /// A kernel, a region, or the sum of a function's kernels.
    Row(&'a ComparedRow),
    /// The device's work inside a region.
    OnDevice(&'a ComparedRow, &'a Change),
    /// The run, or all kernels on one clock.
    Total(&'a TotalChange),
    /// All that was chosen on one clock.
    Selection(Clock, Change),
}

/// What a gate found.
pub struct Gate<'a> {
    /// The limit.
    pub percent: f64,
    /// What is surely slower by that much.
    pub failures: Vec<Watched<'a>>,
    /// What measured that much slower, but not surely.
    pub doubts: Vec<Watched<'a>>,
    /// About how many more runs a side would settle those.
    pub more_runs: Option<usize>,
    /// Whether a side lacks something that the gate must judge.
    pub is_blind: bool,
    /// Whether some of what was chosen moved, so that its speed is not known.
    pub has_moved_work: bool,
}

/// Why a gate can neither pass nor fail.
#[derive(Debug, thiserror::Error)]
#[error("`--fail-over` has nothing to judge: {0}")]
pub struct NothingToJudge(pub(crate) &'static str);

impl Watched<'_> {
    /// What became of its time.
    pub fn change(&self) -> &Change {
        match self {
            Watched::Row(row) => &row.time,
            Watched::OnDevice(_, change) => change,
            Watched::Total(total) => &total.time,
            Watched::Selection(_, change) => change,
        }
    }
}

/// What was `chosen`, or else the totals and the rows that matter.
pub fn watched<'a>(comparison: &'a Comparison, chosen: Option<&Chosen<'a>>) -> Vec<Watched<'a>> {
    let Some(chosen) = chosen else {
        let totals = comparison.totals.iter().map(Watched::Total);
        return comparison.gated_rows().into_iter().map(Watched::Row).chain(totals).collect();
    };
    let on_device = chosen
        .regions
        .iter()
        .filter_map(|region| Some(Watched::OnDevice(&region.row, region.device.as_ref()?)));
    let rows = chosen.rows(comparison).into_iter().chain(chosen.sums(comparison));
    let totals = chosen.totals(comparison).into_iter();
    let totals = totals.map(|(clock, change)| Watched::Selection(clock, change));
    rows.map(Watched::Row).chain(on_device).chain(totals).collect()
}

impl<'a> Gate<'a> {
    /// Holds what is [`watched`] against a slowdown of `percent`.
    pub fn judge(
        comparison: &'a Comparison,
        chosen: Option<&Chosen<'a>>,
        percent: f64,
    ) -> Result<Self, NothingToJudge> {
        let mut watched = watched(comparison, chosen);
        let is_blind = match chosen {
            Some(_) => {
                comparison.coverage.lacks(Lack::Runs)
                    || watched.iter().any(|it| it.change().verdict == Verdict::Unknown)
            }
            None => !comparison.coverage.is_whole(),
        };
        let has_moved_work = chosen.is_some_and(|it| it.has_moved_work(comparison));
        watched.retain(|it| !it.change().verdict.is_withheld() && it.change().growth().is_some());
        if watched.is_empty() && !is_blind && !has_moved_work {
            return Err(NothingToJudge("the same work was not timed on both sides"));
        }
        let limit = percent / 100.0;
        watched.retain(|it| it.change().growth() > Some(limit));
        let (failures, doubts): (Vec<Watched>, Vec<_>) =
            watched.into_iter().partition(|it| it.change().is_surely_over(limit));
        let more_runs = doubts.iter().filter_map(|it| it.change().runs_to_be_over(limit)).max();
        Ok(Gate { percent, failures, doubts, more_runs, is_blind, has_moved_work })
    }

    /// Whether all was seen, and none of it is surely slower.
    pub fn has_passed(&self) -> bool {
        self.failures.is_empty() && !self.is_blind && !self.has_moved_work
    }
}
