//! All that follows from a comparison: its gate, what changed with its kernels, and what to try next.

use std::collections::HashSet;

use kernscope_env::Diff;
use kernscope_profile::named::Named;

use crate::compare::{Chosen, ComparedRow, Comparison, DRIFT, Verdict};
use crate::gate::{Gate, NothingToJudge};
use crate::memory::MemoryComparison;
use crate::side::Side;
use crate::views::NoSuchKernel;
use crate::why::{self, Reason, Shelf};

/// What the user wants to know of a comparison.
pub struct Question<'a> {
    /// What the user called the two sides.
    pub titles: [String; 2],
    /// The kernels or regions to look at, if not all.
    pub kernel: Option<&'a str>,
    /// The gate's limit, in percent.
    pub fail_over: Option<f64>,
    /// The limit on each space's peak, likewise.
    pub fail_memory_over: Option<f64>,
    /// How many kernels to explain, at most.
    pub most_reasons: usize,
}

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the errors inside explain them")]
pub enum Unanswered {
    #[error(transparent)]
    Kernel(#[from] NoSuchKernel),
    #[error(transparent)]
    Gate(#[from] NothingToJudge),
}

/// All that `compare` found.
pub struct Conclusions<'a> {
    /// What the user called the two sides.
    pub sides: [String; 2],
    /// The verdicts.
    pub comparison: &'a Comparison,
    /// The kernels or regions to show.
    pub chosen: Chosen<'a>,
    /// What changed with some of them.
    pub reasons: Vec<(usize, Reason)>,
    /// What differs in the machines and packages, if both sides say.
    pub environment: Option<Diff>,
    /// The command that would find the version behind a slowdown.
    pub bisect: Option<String>,
    /// The result of `--fail-over`.
    pub gate: Option<Gate<'a>>,
    /// What became of each space's peak.
    pub memory: MemoryComparison,
    /// The limit on that, in percent.
    pub fail_memory_over: Option<f64>,
    /// Those of the profiles themselves.
    pub warnings: Vec<String>,
}

impl<'a> Conclusions<'a> {
    /// `runs` are those of the `sides`, and `shelves` has each side's code.
    pub fn of(
        comparison: &'a Comparison,
        sides: [&Side; 2],
        runs: &[Vec<Named>; 2],
        mut shelves: [Shelf; 2],
        question: Question,
    ) -> Result<Self, Unanswered> {
        let chosen = comparison.choose(question.kernel)?;
        let judge = |percent| Gate::judge(comparison, question.kernel.map(|_| &chosen), percent);
        let gate = question.fail_over.map(judge).transpose()?;
        let has_launches =
            sides.iter().all(|side| side.runs.iter().any(|run| !run.nodes.is_empty()));
        let has_times = has_launches || !comparison.host_code.is_empty();
        if !has_times && gate.as_ref().is_some_and(|gate| !gate.is_blind) {
            return Err(NothingToJudge("nothing was timed on both sides").into());
        }

        let is_of_note = |row: &ComparedRow| match row.time.verdict {
            _ if question.kernel.is_some() => true,
            Verdict::Slower | Verdict::Faster => row.matters(),
            Verdict::Unsure => {
                row.matters() && row.time.growth().is_some_and(|it| it.abs() >= 2.0 * DRIFT)
            }
            _ => false,
        };
        let noted = chosen.kernels.iter().filter(|&&at| is_of_note(&comparison.kernels[at]));
        let reasons =
            noted.filter_map(|&at| Some((at, Reason::of(&comparison.kernels[at], &mut shelves)?)));
        let reasons = reasons.take(question.most_reasons).collect();

        let environments = sides.map(|side| side.runs.first()?.environment.as_ref());
        let environment = environments[0]
            .zip(environments[1])
            .map(|(before, after)| Diff::between(before, after));
        let slower_row = chosen
            .rows(comparison)
            .into_iter()
            .find(|row| row.time.verdict == Verdict::Slower && row.matters());
        let slower_total =
            comparison.totals.iter().find(|total| total.time.verdict == Verdict::Slower);
        let slowdown = slower_row
            .map(|row| (Some(row), &row.time))
            .or(slower_total.map(|it| (None, &it.time)));
        let bisect = slowdown.and_then(|(row, change)| {
            let command = &why::command_line(sides[1].runs.first()?);
            why::bisect_command(
                environment.as_ref()?,
                environments[1]?,
                (row, change.growth()?),
                command,
            )
        });

        let mut warnings = shelves.each_ref().map(Shelf::warnings).concat();
        for (side, title) in sides.iter().zip(&question.titles) {
            let own = side.runs.iter().flat_map(|run| &run.warnings);
            warnings.extend(own.map(|text| format!("{title}: {text}")));
        }
        let mut seen = HashSet::new();
        warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(Conclusions {
            memory: MemoryComparison::of(runs, &question.titles),
            fail_memory_over: question.fail_memory_over,
            sides: question.titles,
            comparison,
            chosen,
            reasons,
            environment,
            bisect,
            gate,
            warnings,
        })
    }

    /// The chosen kernels or regions.
    pub fn kernels(&self) -> Vec<&ComparedRow> {
        self.chosen.rows(self.comparison)
    }

    /// What the verdicts cannot show, and the profiles' own warnings.
    pub fn caveats(&self) -> Vec<String> {
        [&self.comparison.caveats[..], &self.warnings].concat()
    }
}
