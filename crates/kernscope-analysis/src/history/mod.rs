//! Where the times of many runs changed.
//!
//! ```text
//! summaries ─► order ─► setups ─► followed rows ─► levels ─► changes
//!                                       └──────────────────► the gate on the newest run
//! ```

mod changes;
mod gate;
mod levels;
mod newest;
mod noise;
mod order;
mod pace;
mod setups;
mod sums;
mod why;

use kernscope_profile::Lack;

pub use changes::{HistoryTurn, LevelChange};
pub use gate::HistoryGate;
pub use levels::{Levels, Movement};
pub use newest::{NewestRun, RowAgainstLevel};
pub use order::Ancestry;
pub use pace::levels_of_all;
pub use setups::RunSetup;
pub use why::Explanation;

use crate::compare::Coverage;
use crate::followed::{self, FollowedRow, RunSummary};
use crate::views::NoSuchKernel;

/// With fewer runs than this, noise is not known well enough to tell a level.
pub const FEWEST_RUNS: usize = 4;

/// Runs in order, and the commits that they are of.
pub struct OrderedRuns {
    /// Oldest first.
    pub runs: Vec<RunSummary>,
    ancestry: Ancestry,
}

/// The history of one command on one machine.
pub struct SetupHistory<'a> {
    /// What its runs have in common.
    pub setup: RunSetup,
    /// Those of its runs that are on the main line of descent and did not fail, oldest first.
    pub runs: Vec<&'a RunSummary>,
    /// What each of those lacks.
    coverages: Vec<Coverage>,
    /// The rest, each with a sentence that says why.
    pub left_out: Vec<(&'a RunSummary, String)>,
    /// The last on the main line, even if it failed.
    pub last: &'a RunSummary,
    /// Everything that was timed.
    pub rows: Vec<FollowedRow>,
    /// For each row. Their indices are of its sightings.
    pub levels: Vec<Levels>,
    /// The indices of the rows that `--kernel` names.
    pub chosen: Option<Vec<usize>>,
    /// Where levels changed, in order.
    pub turns: Vec<HistoryTurn>,
    ancestry: &'a Ancestry,
}

impl OrderedRuns {
    /// `runs` are in the order in which they were given.
    pub fn new(runs: Vec<RunSummary>, ancestry: Ancestry) -> OrderedRuns {
        OrderedRuns { runs: ancestry.sort(runs), ancestry }
    }

    /// How many runs have a commit that the repository has.
    pub fn placed_by_ancestry(&self) -> usize {
        self.runs.iter().filter(|run| self.ancestry.knows(run)).count()
    }

    /// One for each setup, of the rows that `pattern` names or else of all.
    pub fn histories(&self, pattern: Option<&str>) -> Result<Vec<SetupHistory<'_>>, NoSuchKernel> {
        let groups = setups::group(&self.runs).into_iter();
        let mut all: Vec<_> =
            groups.map(|(setup, members)| self.history(setup, &members)).collect();
        if let Some(pattern) = pattern {
            let lists: Vec<_> = all.iter().map(|it| (&it.rows[..], &it.runs[..])).collect();
            let chosen = followed::choose(&lists, pattern)?;
            all.iter_mut().zip(chosen).for_each(|(history, rows)| history.chosen = Some(rows));
            all.retain(|history| history.shown().next().is_some());
        }
        for history in &mut all {
            history.turns = changes::turns(history);
        }
        Ok(all)
    }

    fn history(&self, setup: RunSetup, members: &[usize]) -> SetupHistory<'_> {
        let all: Vec<&RunSummary> = members.iter().map(|&at| &self.runs[at]).collect();
        let (mut runs, mut coverages, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        let (mut last, is_on_line) = (all[0], self.ancestry.main_line(&all));
        for ((&run, coverage), is_on_line) in
            all.iter().zip(followed::coverages(&all)).zip(is_on_line)
        {
            last = if is_on_line { run } else { last };
            let failure = coverage.sides[0].iter().find(|lack| lack.0 == Lack::PartOfRun);
            match failure.map(|lack| lack.1.to_owned()) {
                _ if !is_on_line => left_out.push((run, "It is of another branch.".into())),
                Some(reason) => left_out.push((run, reason)),
                None => {
                    runs.push(run);
                    coverages.push(coverage);
                }
            }
        }
        let rows = followed::follow(&runs, &coverages);
        let times = |row: &FollowedRow| row.sightings.iter().map(|it| (it.run, it.ns)).collect();
        let levels = levels_of_all(&rows.iter().map(times).collect::<Vec<_>>());
        let (chosen, turns) = Default::default();
        SetupHistory {
            setup,
            runs,
            coverages,
            left_out,
            last,
            rows,
            levels,
            chosen,
            turns,
            ancestry: &self.ancestry,
        }
    }
}

impl SetupHistory<'_> {
    /// The indices of the chosen rows, or of all.
    pub fn shown(&self) -> impl Iterator<Item = usize> {
        let is_chosen =
            |at: &usize| self.chosen.as_ref().is_none_or(|it| it.binary_search(at).is_ok());
        (0..self.rows.len()).filter(is_chosen)
    }

    /// The runs that count for only some rows, each with a sentence on what it lacks.
    pub fn partial_runs(&self) -> Vec<(&RunSummary, String)> {
        let lack = |coverage: &Coverage| {
            let mut lacks = coverage.sides[0].iter();
            let lack = lacks.find(|it| !matches!(it.0, Lack::Runs | Lack::ElapsedTime))?;
            Some(lack.1.to_owned())
        };
        let each = self.runs.iter().zip(&self.coverages);
        each.filter_map(|(&run, coverage)| Some((run, lack(coverage)?))).collect()
    }
}
