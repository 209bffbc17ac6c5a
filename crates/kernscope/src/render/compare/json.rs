//! A comparison as JSON. Keys may be added here, but never changed or removed.

use std::cmp::Ordering;
use std::io::{self, Write};

use kernscope_analysis::compare::{Change, ComparedRow, Measure, PairedBranch, Whole};
use kernscope_analysis::conclusions::Conclusions;
use kernscope_analysis::why::{CodeChange, Difference, Reason};
use kernscope_env::Diff;
use kernscope_profile::Omissions;
use serde::Serialize;

use super::{GateWords, wording};
use crate::render::terminal::Terminal;

#[derive(Serialize)]
struct JsonComparison<'a> {
    before_runs: usize,
    after_runs: usize,
    work: &'a [String],
    unseen: JsonOmissions<'a>,
    totals: Vec<JsonTotal>,
    kernels: Vec<JsonComparedRow<'a>>,
    functions: Vec<JsonComparedRow<'a>>,
    host_code: Vec<JsonComparedRow<'a>>,
    calls: Vec<JsonComparedRow<'a>>,
    tree: Vec<JsonComparedBranch<'a>>,
    environment: Option<&'a Diff>,
    bisect: Option<&'a str>,
    gate: Option<GateWords>,
    #[serde(flatten)]
    memory: super::memory::JsonMemoryChanges<'a>,
}

#[derive(Serialize)]
struct JsonOmissions<'a> {
    before: &'a Omissions,
    after: &'a Omissions,
}

#[derive(Serialize)]
struct JsonChange {
    before_ns: Option<u64>,
    after_ns: Option<u64>,
    verdict: &'static str,
    change: Option<f64>,
    interval: Option<[f64; 2]>,
    outliers: usize,
    more_runs: Option<usize>,
}

#[derive(Serialize)]
struct JsonTotal {
    of: &'static str,
    #[serde(flatten)]
    time: JsonChange,
}

#[derive(Default, Serialize)]
pub(crate) struct ComparedSubject<'a> {
    name: String,
    full_name: &'a str,
    other_names: &'a [String],
    file: Option<&'a str>,
    line: Option<u32>,
    function: Option<&'a str>,
    via: Option<&'a str>,
    body: Option<String>,
    approximate: bool,
}

impl ComparedSubject<'_> {
    /// A total, which has no site.
    pub fn total(name: String) -> Self {
        ComparedSubject { name, ..Default::default() }
    }
}

#[derive(Serialize)]
struct JsonComparedRow<'a> {
    #[serde(flatten)]
    subject: ComparedSubject<'a>,
    kind: &'static str,
    clock: &'static str,
    before: Option<ComparedSubject<'a>>,
    before_calls: Option<u64>,
    after_calls: Option<u64>,
    #[serde(flatten)]
    time: JsonChange,
    launches: Option<&'static str>,
    per_launch: Option<JsonChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why: Option<JsonReason<'a>>,
}

#[derive(Serialize)]
pub(crate) struct JsonReason<'a> {
    differences: &'a [Difference],
    code: &'static str,
    note: String,
    diff: Option<String>,
}

#[derive(Serialize)]
struct JsonComparedBranch<'a> {
    #[serde(flatten)]
    row: JsonComparedRow<'a>,
    device: Option<JsonChange>,
    children: Vec<JsonComparedBranch<'a>>,
}

/// Writes the whole comparison, with the diffs of changed code if `shows_diffs`.
pub fn write(out: impl Write, conclusions: &Conclusions, shows_diffs: bool) -> io::Result<()> {
    let comparison = conclusions.comparison;
    let kernel = |&at: &usize| {
        let found = &comparison.kernels[at];
        let why = conclusions.reasons.iter().find(|(of, _)| *of == at);
        JsonComparedRow {
            part: comparison.part(found),
            why: why.map(|(_, it)| reason(it, shows_diffs)),
            ..row(found)
        }
    };
    let totals = comparison.totals.iter().map(|total| JsonTotal {
        of: match total.of {
            Whole::Run => "run",
            Whole::Cpu => "cpu",
            Whole::Kernels(clock) => clock.name(),
            Whole::OutsideKernels => "outside",
        },
        time: change(&total.time),
    });
    let document = JsonComparison {
        before_runs: comparison.runs[0],
        after_runs: comparison.runs[1],
        work: &comparison.work,
        unseen: JsonOmissions {
            before: &comparison.coverage.sides[0],
            after: &comparison.coverage.sides[1],
        },
        totals: totals.collect(),
        kernels: conclusions
            .chosen
            .kernels
            .iter()
            .map(kernel)
            .chain(conclusions.chosen.regions.iter().map(|it| row(&it.row)))
            .collect(),
        functions: conclusions.chosen.sums(comparison).into_iter().map(row).collect(),
        host_code: comparison.host_code.iter().map(row).collect(),
        calls: comparison.calls.iter().map(row).collect(),
        tree: comparison.tree.iter().map(branch).collect(),
        environment: conclusions.environment.as_ref(),
        bisect: conclusions.bisect.as_deref(),
        gate: GateWords::of(conclusions),
        memory: super::memory::json(conclusions),
    };
    let warnings: Vec<String> = [super::notices(conclusions), conclusions.caveats()].concat();
    crate::render::json::write(out, &warnings, &document)
}

fn change(change: &Change) -> JsonChange {
    let whole = |ns: Option<f64>| ns.map(|ns| ns.round() as u64);
    JsonChange {
        before_ns: whole(change.before_ns),
        after_ns: whole(change.after_ns),
        verdict: change.verdict.name(),
        change: change.growth(),
        interval: change.interval.map(Into::into),
        outliers: change.outliers,
        more_runs: change.more_runs,
    }
}

pub(crate) fn subject(measure: &Measure) -> ComparedSubject<'_> {
    let site = &measure.site;
    ComparedSubject {
        name: measure.with_others(&measure.name),
        full_name: &measure.full_name,
        other_names: &measure.others,
        file: site.file.as_deref(),
        line: site.line,
        function: site.function.as_deref(),
        via: site.via.as_deref(),
        body: site.body_text(),
        approximate: site.is_approximate(),
    }
}

fn row(row: &ComparedRow) -> JsonComparedRow<'_> {
    let latest = row.latest();
    let launches = row.launches().map(|order| match order {
        Ordering::Less => "fewer",
        Ordering::Equal => "same",
        Ordering::Greater => "more",
    });
    JsonComparedRow {
        subject: subject(latest),
        kind: latest.kind.name(),
        clock: latest.clock.name(),
        before: row.before.as_ref().map(subject),
        before_calls: row.before.as_ref().and_then(Measure::calls),
        after_calls: row.after.as_ref().and_then(Measure::calls),
        time: change(&row.time),
        launches,
        per_launch: row.per_launch.as_ref().map(change),
        part: None,
        why: None,
    }
}

fn branch(found: &PairedBranch) -> JsonComparedBranch<'_> {
    let children = found.children.iter().map(branch).collect();
    JsonComparedBranch { row: row(&found.row), device: found.device.as_ref().map(change), children }
}

pub(crate) fn reason(reason: &Reason, shows_diffs: bool) -> JsonReason<'_> {
    let diff = match &reason.code {
        CodeChange::Changed(pair) if shows_diffs => {
            Some(super::reasons::diff(*pair, Terminal::default()))
        }
        _ => None,
    };
    JsonReason {
        differences: &reason.differences,
        code: reason.code.word(),
        note: wording::code(&reason.code),
        diff,
    }
}
