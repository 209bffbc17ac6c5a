//! A history as text, Markdown and JSON.

pub mod json;
pub mod wording;

use std::collections::HashMap;

use kernscope_analysis::followed::RunSummary;
use kernscope_analysis::history::{
    Explanation, FEWEST_RUNS, HistoryTurn, OrderedRuns, SetupHistory,
};

use super::compare::blocks::OutputBlock;
use super::compare::{CompareLayout, GateWords, reasons, wording as compared};
use super::site::Paths;
use super::table::{Cell, Column, Table};
use super::terminal::{FAINT, GOOD, HEADING, HOT};
use super::{prose, text, units};

/// The rows shown of one turn.
const MOST_ROWS: usize = 8;

/// All that `history` found.
pub struct HistoryReport<'a> {
    pub ordered: &'a OrderedRuns,
    pub histories: &'a [SetupHistory<'a>],
    /// For each history, newest first.
    pub turns: Vec<Vec<ToldTurn>>,
    /// The first line of each commit's message.
    pub subjects: HashMap<String, String>,
    /// The runs that a gate judges.
    pub newest: Vec<&'a RunSummary>,
    pub gate: Option<GateWords>,
    pub warnings: Vec<String>,
}

/// A turn, and what is to be said of it.
pub struct ToldTurn {
    pub turn: HistoryTurn,
    /// Whether it is only the newest run, which later ones have not borne out yet.
    pub is_unconfirmed: bool,
    /// Whether it is among the largest, which are shown.
    pub is_shown: bool,
    pub explanation: Option<Explanation>,
}

impl HistoryReport<'_> {
    /// The whole report but for its warnings.
    pub fn blocks(&self, layout: CompareLayout) -> Vec<OutputBlock> {
        let mut blocks = vec![OutputBlock::Heading(self.headline())];
        if let Some(gate) = &self.gate {
            let style = if gate.has_passed { GOOD } else { HOT } | HEADING.get_effects();
            blocks.push(OutputBlock::Sentence(style, wording::gate(gate)));
            let judged: Vec<String> = self.newest.iter().map(|run| run.title()).collect();
            blocks.push(OutputBlock::Sentence(
                FAINT,
                format!("Judged: {}.", prose::series(&judged, 5)),
            ));
        }
        let mut histories: Vec<_> = self.histories.iter().zip(&self.turns).collect();
        histories.sort_by_key(|(_, turns)| turns.is_empty());
        for (history, turns) in histories {
            let setup = wording::setup(history, self.histories);
            let runs = units::counted(history.runs.len() as u64, "run", "runs");
            let found = match turns.len() {
                0 if history.runs.len() < FEWEST_RUNS => {
                    "too few to tell a level from noise".into()
                }
                0 => "in which no level changed".into(),
                count => format!("with {}", units::counted(count as u64, "change", "changes")),
            };
            blocks.push(OutputBlock::Gap);
            blocks.push(OutputBlock::Sentence(
                Default::default(),
                format!("{setup}: {runs}, {found}."),
            ));
            let paths = wording::paths(history);
            for told in turns.iter().filter(|it| it.is_shown) {
                blocks.push(OutputBlock::Gap);
                blocks.extend(self.turn(history, told, &paths, layout));
            }
            let hidden = turns.iter().filter(|it| !it.is_shown).count();
            let more = format!("… and {hidden} smaller; `--top 0` shows all");
            blocks.extend(
                (hidden > 0)
                    .then_some([OutputBlock::Gap, OutputBlock::Sentence(FAINT, more)])
                    .into_iter()
                    .flatten(),
            );
        }
        blocks
    }

    /// How many runs there are, and how they were ordered.
    pub fn headline(&self) -> String {
        let runs = &self.ordered.runs;
        let order = match self.ordered.placed_by_ancestry() {
            placed if placed == runs.len() => "in the order of their commits",
            2.. => "in the order of their commits where those are known, and otherwise by time",
            _ if runs.iter().any(|run| run.origin.start_unix_ns.is_some()) => "in order of time",
            _ => "in the order given",
        };
        format!("{}, {order}", units::counted(runs.len() as u64, "profile", "profiles"))
    }

    fn turn(
        &self,
        history: &SetupHistory,
        told: &ToldTurn,
        paths: &Paths,
        layout: CompareLayout,
    ) -> Vec<OutputBlock> {
        let ToldTurn { turn, explanation, .. } = told;
        let mut blocks = vec![OutputBlock::Heading(wording::place(history, told, &self.subjects))];
        blocks.extend(wording::doubt(history, told).map(|it| OutputBlock::Sentence(FAINT, it)));
        let most = if layout.top == Some(0) { usize::MAX } else { MOST_ROWS };
        blocks.push(OutputBlock::Table(table(history, turn, paths, most)));
        let hidden = turn.changes.len().saturating_sub(most);
        blocks.extend(
            (hidden > 0).then(|| OutputBlock::Sentence(FAINT, format!("… and {hidden} more"))),
        );
        for (is_new, verb) in [(true, "Added"), (false, "Removed")] {
            let rows = turn.came_or_went.iter().filter(|it| (it.1 > 0.0) == is_new);
            let told = |&(row, ns): &(usize, f64)| {
                format!(
                    "{} with {}",
                    wording::title(&history.rows[row], paths),
                    units::duration(ns.abs())
                )
            };
            let rows: Vec<String> = rows.map(told).collect();
            let sentence = format!("{verb}: {}.", prose::series(&rows, 3));
            blocks.extend((!rows.is_empty()).then_some(OutputBlock::Item(sentence)));
        }
        blocks.extend(wording::tags(history, turn).map(OutputBlock::Item));
        if let Some(Explanation { kernels, work, environment, .. }) = explanation {
            let sentence = format!("The work differs: {}.", work.join("; "));
            blocks.extend((!work.is_empty()).then_some(OutputBlock::Item(sentence)));
            for (row, pair, reason) in kernels {
                // Its heading has the verdict of only these two runs.
                let items = reasons::of_kernel(pair, reason, paths, layout).into_iter().skip(1);
                let title = format!("{}:", wording::title(&history.rows[*row], paths));
                blocks.extend(
                    (items.len() > 0).then(|| OutputBlock::Sentence(Default::default(), title)),
                );
                blocks.extend(items);
            }
            blocks.extend(reasons::of_environment(environment.as_ref()));
        }
        let versions = explanation.as_ref().and_then(|it| it.version_search.clone());
        let commits = history.commit_search(turn, &turn.changes);
        let lead = match turn.commits {
            Some(1) => "To confirm it, with your build command for BUILD:",
            _ => "To find the commit, with your build command for BUILD:",
        };
        for (lead, command) in
            [(lead, commits), ("To find out whether a version is the cause:", versions)]
        {
            if let Some(command) = command {
                blocks.push(OutputBlock::Sentence(FAINT, lead.into()));
                blocks.push(OutputBlock::Code("sh", format!("  {}\n", text::printable(&command))));
            }
        }
        blocks
    }
}

fn table(history: &SetupHistory, turn: &HistoryTurn, paths: &Paths, most: usize) -> Table {
    let mut table = Table::new([
        Column::right("Before"),
        Column::right("After"),
        Column::right("Change"),
        Column::left("Site").verbatim(),
        Column::left("Name").verbatim().croppable(20),
    ]);
    let mut changes: Vec<_> = turn.changes.iter().collect();
    changes.sort_by(|a, b| b.difference_ns().abs().total_cmp(&a.difference_ns().abs()));
    for change in changes.into_iter().take(most) {
        let row = &history.rows[change.row];
        table.push([
            units::duration(change.before_ns).into(),
            units::duration(change.after_ns).into(),
            Cell::styled(
                compared::growth(change.growth()),
                if change.growth() > 0.0 { HOT } else { GOOD },
            ),
            row.measure().map(|it| paths.cell(&it.site)).unwrap_or_default(),
            wording::name(row).into(),
        ]);
    }
    table
}
