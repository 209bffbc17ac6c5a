//! The page of `kernscope history`.

use std::io::{self, Write};

use kernscope_analysis::history::SetupHistory;
use serde::Serialize;

use super::bundle;
use super::document::{self, KeyFigure, PageHeader};
use super::summary::{self, CardPart};
use crate::render::compare::CompareLayout;
use crate::render::history::{HistoryReport, ToldTurn, wording};
use crate::render::units;

#[derive(Serialize)]
struct HistoryPage<'a> {
    header: PageHeader,
    cards: Vec<Vec<CardPart<'a>>>,
    series: Vec<ChartedSetup<'a>>,
}

#[derive(Serialize)]
struct ChartedSetup<'a> {
    title: String,
    runs: Vec<ChartedRun<'a>>,
    rows: Vec<ChartedRow>,
}

#[derive(Serialize)]
struct ChartedRun<'a> {
    name: String,
    subject: Option<&'a String>,
    unix_ms: Option<u64>,
}

#[derive(Serialize)]
struct ChartedRow {
    name: String,
    site: String,
    /// The index of the first run that has it, and its time in each from there on.
    first: usize,
    times: Vec<Option<u64>>,
    /// The two ends of each, as a run and a time.
    levels: Vec<[(usize, u64); 2]>,
    changes: Vec<ChartedChange>,
}

#[derive(Serialize)]
struct ChartedChange {
    runs: [usize; 2],
    difference_ns: i64,
    growth: String,
}

/// Returns how many source files it quoted, which is none.
pub fn write(
    out: &mut dyn Write,
    report: &HistoryReport,
    layout: CompareLayout,
) -> io::Result<usize> {
    let blocks = report.blocks(layout);
    let changes: usize = report.turns.iter().map(Vec::len).sum();
    let header = PageHeader {
        title: match report.histories {
            [only] => {
                format!("History of {}", wording::setup(only, report.histories).replace('`', ""))
            }
            _ => "History".into(),
        },
        summary: report.headline(),
        figures: vec![
            KeyFigure::new("profiles", units::count(report.ordered.runs.len() as u64), ""),
            KeyFigure::new("changes", units::count(changes as u64), ""),
        ],
        warnings: (report.gate.iter().filter(|gate| !gate.has_passed).map(wording::gate))
            .chain(report.warnings.iter().cloned())
            .collect(),
    };
    let series = report.histories.iter().zip(&report.turns).map(|it| charted(report, it.0, it.1));
    let page = HistoryPage { header, cards: summary::cards(&blocks), series: series.collect() };
    document::write(out, bundle::HISTORY, &page).map(|()| 0)
}

fn charted<'a>(
    report: &'a HistoryReport,
    history: &SetupHistory,
    turns: &[ToldTurn],
) -> ChartedSetup<'a> {
    let paths = wording::paths(history);
    let row = |at: usize| {
        let row = &history.rows[at];
        let (first, last) = (row.sightings.first()?.run, row.sightings.last()?.run);
        let end = |(index, level): (usize, f64)| (row.sightings[index].run, level.exp() as u64);
        let changes = turns.iter().rev().flat_map(|it| &it.turn.changes).filter(|it| it.row == at);
        let changes = changes.map(|it| ChartedChange {
            runs: it.runs,
            difference_ns: it.difference_ns() as i64,
            growth: crate::render::compare::wording::growth(it.growth()),
        });
        Some(ChartedRow {
            name: wording::name(row),
            site: row.measure().map(|it| paths.text(&it.site)).unwrap_or_default(),
            first,
            times: (first..=last).map(|run| row.ns_in(run).map(|ns| ns as u64)).collect(),
            levels: history.levels[at].stretches.iter().map(|ends| ends.map(end)).collect(),
            changes: changes.collect(),
        })
    };
    let runs = history.runs.iter().map(|run| ChartedRun {
        name: wording::run(run),
        subject: run.origin.commit.as_ref().and_then(|it| report.subjects.get(it)),
        unix_ms: run.origin.start_unix_ns.map(|ns| ns / 1_000_000),
    });
    ChartedSetup {
        title: wording::setup(history, report.histories).replace('`', ""),
        runs: runs.collect(),
        rows: history.shown().filter_map(row).collect(),
    }
}
