//! A history as JSON. Keys may be added here, but never changed or removed.

use std::collections::HashMap;
use std::io::{self, Write};

use kernscope_analysis::followed::{Followed, RunSummary};
use kernscope_analysis::history::{LevelChange, SetupHistory};
use kernscope_env::Diff;
use serde::Serialize;

use super::{HistoryReport, ToldTurn, wording};
use crate::render::compare::GateWords;
use crate::render::compare::json::{ComparedSubject, JsonReason, reason, subject};
use crate::render::origin::JsonOrigin;

#[derive(Serialize)]
struct JsonHistory<'a> {
    runs: Vec<JsonHistoryRun<'a>>,
    series: Vec<JsonSetup<'a>>,
    changes: Vec<JsonLevelChange<'a>>,
    unconfirmed: Vec<JsonLevelChange<'a>>,
    gate: Option<&'a GateWords>,
}

#[derive(Serialize)]
struct JsonHistoryRun<'a> {
    profile: String,
    #[serde(flatten)]
    origin: JsonOrigin,
    wall_ns: Option<u64>,
    series: Option<usize>,
    left_out: Option<&'a str>,
}

#[derive(Serialize)]
struct JsonSetup<'a> {
    command: &'a [String],
    source: Option<&'a str>,
    ranks: usize,
    threads: Option<u32>,
    cpu: Option<&'a str>,
    gpus: Option<&'a str>,
    tags: &'a std::collections::BTreeMap<String, String>,
    runs: usize,
}

#[derive(Serialize)]
struct JsonLevelChange<'a> {
    #[serde(flatten)]
    subject: ComparedSubject<'a>,
    kind: &'static str,
    clock: &'static str,
    series: usize,
    shape: &'static str,
    commit: Option<&'a str>,
    profile: String,
    before_commit: Option<&'a str>,
    before_profile: String,
    surely_within: [Option<&'a str>; 2],
    line_then: Option<u32>,
    before_ns: u64,
    after_ns: u64,
    change: f64,
    why: Option<JsonReason<'a>>,
    environment: Option<&'a Diff>,
    bisect: Option<String>,
}

/// Writes every change, with the diffs of changed code if `shows_diffs`.
pub fn write(out: impl Write, report: &HistoryReport, shows_diffs: bool) -> io::Result<()> {
    let mut fates: HashMap<*const RunSummary, (usize, Option<&str>)> = HashMap::new();
    for (at, history) in report.histories.iter().enumerate() {
        fates.extend(history.runs.iter().map(|&run| (run as *const _, (at, None))));
        fates.extend(history.left_out.iter().map(|it| (it.0 as *const _, (at, Some(&*it.1)))));
    }
    let run = |run: &RunSummary| {
        let fate = fates.get(&(run as *const _));
        JsonHistoryRun {
            profile: run.title(),
            origin: JsonOrigin::new(run.origin.clone(), run.ranks(), run.threads),
            wall_ns: run.wall_ns.map(|ns| ns as u64),
            series: fate.map(|it| it.0),
            left_out: fate.and_then(|it| it.1),
        }
    };
    let changes = |is_unconfirmed: bool| {
        let mut all = Vec::new();
        for (series, (history, turns)) in report.histories.iter().zip(&report.turns).enumerate() {
            for told in turns.iter().rev().filter(|it| it.is_unconfirmed == is_unconfirmed) {
                let each = told.turn.changes.iter();
                all.extend(each.map(|it| change(series, history, told, it, shows_diffs)));
            }
        }
        all
    };
    let document = JsonHistory {
        runs: report.ordered.runs.iter().map(run).collect(),
        series: report.histories.iter().map(setup).collect(),
        changes: changes(false),
        unconfirmed: changes(true),
        gate: report.gate.as_ref(),
    };
    crate::render::json::write(out, &report.warnings, &document)
}

fn setup<'a>(history: &'a SetupHistory) -> JsonSetup<'a> {
    let setup = &history.setup;
    JsonSetup {
        command: &setup.command,
        source: setup.source.as_deref(),
        ranks: setup.ranks,
        threads: setup.threads,
        cpu: setup.hardware.cpu.as_deref(),
        gpus: setup.hardware.gpus.as_deref(),
        tags: &setup.tags,
        runs: history.runs.len(),
    }
}

fn change<'a>(
    series: usize,
    history: &'a SetupHistory,
    told: &'a ToldTurn,
    change: &LevelChange,
    shows_diffs: bool,
) -> JsonLevelChange<'a> {
    let (row, explanation) = (&history.rows[change.row], told.explanation.as_ref());
    let commit = |run: usize| history.runs[run].origin.commit.as_deref();
    let why = explanation.and_then(|it| it.kernels.iter().find(|it| it.0 == change.row));
    let (subject, kind) = match row.measure() {
        Some(measure) => (subject(measure), crate::render::compare::wording::kind(measure)),
        None => (
            ComparedSubject::total(wording::name(row)),
            if row.is_whole_run() { "run" } else { "total" },
        ),
    };
    JsonLevelChange {
        subject,
        kind,
        clock: row.clock().name(),
        series,
        shape: if change.is_creep { "creep" } else { "step" },
        commit: commit(change.runs[1]),
        profile: history.runs[change.runs[1]].title(),
        before_commit: commit(change.runs[0]),
        before_profile: history.runs[change.runs[0]].title(),
        surely_within: told.turn.lead().surely_within.map(commit),
        line_then: match row.as_in(&history.runs, change.runs[1]) {
            Followed::Measure(measure) => measure.site.line,
            Followed::Total(_) => None,
        },
        before_ns: change.before_ns.round() as u64,
        after_ns: change.after_ns.round() as u64,
        change: change.growth(),
        why: why.map(|it| reason(&it.2, shows_diffs)),
        environment: explanation.and_then(|it| it.environment.as_ref()),
        bisect: history.commit_search(&told.turn, std::slice::from_ref(change)),
    }
}
