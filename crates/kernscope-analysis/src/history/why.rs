//! What a comparison knows of the two runs around a change, and the search that would narrow it.

use kernscope_code::Selection;
use kernscope_env::{Diff, git};
use kernscope_profile::Kind;

use super::{FEWEST_RUNS, HistoryTurn, LevelChange, NewestRun, SetupHistory};
use crate::compare::{ComparedRow, Comparison, DRIFT, Verdict};
use crate::followed::{Followed, RunSummary};
use crate::side::Side;
use crate::why::{self, Reason, Shelf};

/// Reading a kernel's code takes a disassembler's time.
const MOST_REASONS: usize = 3;

/// What else changed between two runs. It claims no cause.
pub struct Explanation {
    /// For the largest changes of kernels: the row, its two forms, and how they differ.
    pub kernels: Vec<(usize, ComparedRow, Reason)>,
    /// How the runs' work differs.
    pub work: Vec<String>,
    /// What differs in the machines and packages, if both runs say.
    pub environment: Option<Diff>,
    /// The command that would search the versions that differ.
    pub version_search: Option<String>,
}

impl SetupHistory<'_> {
    /// `sides` are the two runs of the first of `changes`, opened again.
    pub fn explain(&self, changes: &[LevelChange], sides: [&Side; 2]) -> Explanation {
        let named = sides.map(Side::named);
        let comparison = Comparison::of(&named[0], &named[1], DRIFT);
        let mut shelves =
            sides.map(|it| Shelf::new(it.runs.iter().collect(), None, Selection::default()));
        let compared = |change: &LevelChange| {
            let found = self.kernel_in(&comparison, change.row, changes[0].runs[1])?;
            Some((change.row, found.clone(), Reason::of(found, &mut shelves)?))
        };
        let kernels: Vec<_> = changes.iter().filter_map(compared).take(MOST_REASONS).collect();
        let [before, after] = sides.map(|side| side.runs[0].environment.as_ref());
        let environment = before.zip(after).map(|(before, after)| Diff::between(before, after));
        let search = || {
            let slowdown = self.worst(changes)?;
            let row = kernels.iter().find(|it| it.0 == slowdown.row).map(|it| &it.1);
            let command = why::command_line(&sides[1].runs[0]);
            why::bisect_command(environment.as_ref()?, after?, (row, slowdown.growth()), &command)
        };
        Explanation {
            version_search: search(),
            kernels,
            work: comparison.work.clone(),
            environment,
        }
    }

    /// One of the rows in a comparison whose second side is `run`.
    fn kernel_in<'c>(
        &self,
        comparison: &'c Comparison,
        row: usize,
        run: usize,
    ) -> Option<&'c ComparedRow> {
        let Followed::Measure(ours) = self.rows[row].as_in(&self.runs, run) else { return None };
        comparison.kernel_like(&ours)
    }

    /// The two runs for [`SetupHistory::settle`], if their repeats say more of the noise than so short
    /// a history does.
    pub fn runs_to_compare(&self, newest: &NewestRun) -> Option<[&RunSummary; 2]> {
        let is_short = (1..FEWEST_RUNS).contains(&newest.earlier) && !newest.rows.is_empty();
        let runs = is_short.then(|| [self.runs[newest.earlier - 1], self.last])?;
        runs.iter().any(|run| run.repeats() > 1).then_some(runs)
    }

    /// Takes a row of the newest run to be surely off its level if a comparison of `sides` finds it so.
    pub fn settle(&self, newest: &mut NewestRun, sides: [&Side; 2]) {
        let named = sides.map(Side::named);
        let comparison = Comparison::of(&named[0], &named[1], DRIFT);
        for row in &mut newest.rows {
            let LevelChange { row: at, runs: [_, run], .. } = row.change;
            let time = match self.rows[at].subject {
                Followed::Total(of) => {
                    comparison.totals.iter().find(|it| it.of == of).map(|it| &it.time)
                }
                Followed::Measure(_) => self.kernel_in(&comparison, at, run).map(|it| &it.time),
            };
            let expected =
                if row.change.growth() > 0.0 { Verdict::Slower } else { Verdict::Faster };
            row.is_sure |= time.is_some_and(|it| it.verdict == expected);
        }
    }

    /// The largest slowdown of a kernel; or else of a region, or a total.
    fn worst<'a>(&self, changes: &'a [LevelChange]) -> Option<&'a LevelChange> {
        let rank = |change: &LevelChange| match self.rows[change.row].measure().map(|it| it.kind) {
            Some(Kind::Kernel) => 3,
            Some(Kind::Region | Kind::Section | Kind::HostCode) => 2,
            None => 1,
            Some(_) => 0,
        };
        let slower = changes.iter().filter(|it| it.growth() > 0.0 && rank(it) > 0);
        slower.max_by(|a, b| {
            rank(a).cmp(&rank(b)).then(a.difference_ns().total_cmp(&b.difference_ns()))
        })
    }

    /// The command that finds the commit behind the worst of `changes`, which are of `turn`. It has
    /// `BUILD` for the user to fill in.
    pub fn commit_search(&self, turn: &HistoryTurn, changes: &[LevelChange]) -> Option<String> {
        let slowdown = self.worst(changes)?;
        let ends = if slowdown.is_creep { slowdown.runs } else { turn.lead().surely_within };
        let [good, bad] = ends.map(|run| self.runs[run].origin.commit.as_deref().map(git::short));
        let range = good.zip(bad).filter(|(good, bad)| good != bad)?;
        let mut words =
            format!("kernscope bisect --commits {}..{} --build BUILD", range.0, range.1);
        let kernel = match self.rows[slowdown.row].as_in(&self.runs, ends[1]) {
            Followed::Measure(measure) => Some(measure),
            Followed::Total(_) => None,
        };
        words += &why::slower_options(kernel.as_deref(), slowdown.growth())?;
        let ranks = self.setup.ranks;
        let command = &self.runs[ends[1]].facts().command;
        let launcher = (ranks > 1).then(|| format!("LAUNCHER -n {ranks} "));
        let test = match command.is_empty() {
            true => "TEST".into(),
            false => shlex::try_join(command.iter().map(String::as_str)).ok()?,
        };
        Some(format!("{words} -- {}{test}", launcher.unwrap_or_default()))
    }
}
