//! A guilty commit, and what it did to the code.

use kernscope_analysis::compare::ComparedRow;
use kernscope_analysis::why::{CodeChange, Reason};
use kernscope_env::bisect::{Confirmation, Culprit, SearchReport};
use kernscope_env::git;
use serde::Serialize;

use crate::render::compare::blocks::{self, OutputBlock};
use crate::render::compare::json::{ComparedSubject, JsonReason, reason, subject};
use crate::render::compare::{CompareLayout, reasons, wording};
use crate::render::prose;
use crate::render::site::Paths;
use crate::render::terminal::Terminal;

/// A kernel at the last good commit and at the first bad one.
pub struct SlowerKernel {
    /// Its times.
    pub row: ComparedRow,
    /// What changed with them.
    pub reason: Reason,
}

#[derive(Serialize)]
struct JsonSearch<'a> {
    #[serde(flatten)]
    report: &'a SearchReport,
    kernels: Vec<JsonSlowerKernel<'a>>,
}

#[derive(Serialize)]
struct JsonSlowerKernel<'a> {
    #[serde(flatten)]
    subject: ComparedSubject<'a>,
    change: Option<f64>,
    why: JsonReason<'a>,
}

/// The result of a search.
pub fn json<'a>(report: &'a SearchReport, kernels: &'a [SlowerKernel]) -> impl Serialize {
    let kernel = |it: &'a SlowerKernel| JsonSlowerKernel {
        subject: subject(it.row.latest()),
        change: it.row.time.growth(),
        why: reason(&it.reason, true),
    };
    JsonSearch { report, kernels: kernels.iter().map(kernel).collect() }
}

pub(super) fn culprit(culprit: &Culprit, terminal: Terminal) -> String {
    let [good, bad] = [&culprit.last_good, &culprit.first_bad]
        .map(|hash| git::short(hash.as_deref().unwrap_or_default()));
    let of = culprit.submodule.as_ref().map(|path| format!(" of the submodule {path}"));
    let of = of.unwrap_or_default();
    let skipped: Vec<&str> = culprit.skipped.iter().map(|hash| git::short(hash)).collect();
    let headline = match &skipped[..] {
        _ if culprit.confirmation == Confirmation::Unsure => {
            format!("Not sure. The likeliest change{of} is from {good} to {bad}.")
        }
        [] => format!("{bad} is the first bad commit{of}; {good} is the last good one."),
        others => format!(
            "The first bad commit{of} is {bad} or one of the {} before it; {good} is the last good one.",
            others.len()
        ),
    };
    let mut notes = vec![format!("{bad} {}", culprit.subject.as_deref().unwrap_or_default())];
    if !skipped.is_empty() {
        notes.push(format!("{} could not be tested.", prose::series(&skipped, 6)));
    } else if culprit.is_merge {
        notes.push("It is a merge of good commits, so the fault is in how they combine.".into());
    }
    notes.extend(culprit.confidence.map(super::likelihood));
    super::finding(&headline, &notes, terminal)
}

pub(super) fn code(SlowerKernel { row, reason }: &SlowerKernel, terminal: Terminal) -> String {
    let layout = CompareLayout {
        view: Default::default(),
        full_names: false,
        top: None,
        shows_diffs: true,
        terminal,
    };
    let mut all = reasons::of_kernel(row, reason, &Paths::short([wording::site(row)]), layout);
    if let CodeChange::Unknown(_) = reason.code {
        all.push(OutputBlock::Item(wording::code(&reason.code)));
    }
    blocks::text(&all, terminal)
}
