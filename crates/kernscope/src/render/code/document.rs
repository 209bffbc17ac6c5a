//! The JSON documents of `kernscope code`.

use kernscope_code::diff::{
    CodeComparison, CodeVerdict, DiffRow, FigureChange, Hunk, Pair, Regression, ResourceGate,
};
use kernscope_code::stats::{CodeStats, LaunchChoices};
use kernscope_code::view::{ListingPart, Shown, ShownLine};
use kernscope_code::{Function, Language};
use rayon::prelude::*;
use serde::Serialize;

/// Who a function is, followed by what a document says about it.
#[derive(Serialize)]
struct JsonCodeFunction<'a, Facts> {
    symbol: &'a str,
    name: &'a str,
    short_name: &'a str,
    kind: &'static str,
    language: Language,
    arch: Option<&'a str>,
    #[serde(flatten)]
    facts: Facts,
}

fn entry<Facts>(function: Function<'_>, facts: Facts) -> JsonCodeFunction<'_, Facts> {
    JsonCodeFunction {
        symbol: function.symbol(),
        name: function.name(),
        short_name: function.short_name(),
        kind: function.kind(),
        language: function.language(),
        arch: function.arch(),
        facts,
    }
}

#[derive(Serialize)]
struct Kernels<'a, Facts> {
    kernels: Vec<JsonCodeFunction<'a, Facts>>,
}

/// For `code list`.
pub fn list<'a>(functions: &[Function<'a>]) -> impl Serialize + use<'a> {
    #[derive(Serialize)]
    struct Facts<'a> {
        instructions: Option<u64>,
        file: Option<&'a str>,
        line: Option<u32>,
        callees: Vec<&'a str>,
    }
    let listed = |&function: &Function<'a>| {
        let (file, line) = function
            .locations()
            .next()
            .map(|location| (location.file.as_str(), location.line))
            .unzip();
        let callees = function.callees().into_iter().map(Function::symbol).collect();
        entry(
            function,
            Facts {
                instructions: function.stats(LaunchChoices::default()).instructions,
                file,
                line,
                callees,
            },
        )
    };
    Kernels { kernels: functions.par_iter().map(listed).collect() }
}

/// For `code stats`.
pub fn stats<'a>(rows: &'a [(Function<'a>, CodeStats)]) -> impl Serialize {
    Kernels { kernels: rows.iter().map(|(function, stats)| entry(*function, stats)).collect() }
}

/// For `code show`.
pub fn show<'a, 's>(
    sections: impl Iterator<Item = (&'s ListingPart<'a>, Vec<Shown<'a>>)>,
) -> impl Serialize + 'a
where
    'a: 's,
{
    #[derive(Serialize)]
    struct Facts {
        lines: Vec<String>,
    }
    #[derive(Serialize, Default)]
    struct Document<'a> {
        preambles: Vec<Vec<String>>,
        kernels: Vec<JsonCodeFunction<'a, Facts>>,
    }
    let mut document = Document::default();
    for (section, lines) in sections {
        let lines = lines.iter().map(|line| line.text.as_str().to_owned()).collect();
        match section.is_preamble {
            true => document.preambles.push(lines),
            false => document.kernels.push(entry(section.function, Facts { lines })),
        }
    }
    document
}

#[derive(Serialize)]
struct JsonDifference<'a> {
    verdict: CodeVerdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<u32>,
    before_symbol: Option<&'a str>,
    before_name: Option<&'a str>,
    changes: Vec<FigureChange>,
    changed_callees: Vec<&'a str>,
    rescheduled: bool,
    unseen: Option<String>,
    hunks: Vec<HunkEntry<'a>>,
}

#[derive(Serialize)]
struct HunkEntry<'a> {
    within: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    rows: Vec<RowEntry>,
}

#[derive(Serialize)]
struct RowEntry {
    changed: bool,
    before: Option<String>,
    after: Option<String>,
}

fn hunk_entry(hunk: Hunk<'_>) -> HunkEntry<'_> {
    let spelled = |text: Option<&ShownLine>| text.map(|text| text.as_str().to_owned());
    let row = |row: &DiffRow| match row {
        DiffRow::Same(text) => {
            RowEntry { changed: false, before: spelled(Some(text)), after: spelled(Some(text)) }
        }
        DiffRow::Renamed { before, after } => {
            RowEntry { changed: false, before: spelled(Some(before)), after: spelled(Some(after)) }
        }
        DiffRow::Changed { before, after } => RowEntry {
            changed: true,
            before: spelled(before.as_ref()),
            after: spelled(after.as_ref()),
        },
    };
    let (file, line) =
        hunk.location.map(|location| (location.file.as_str(), location.line)).unzip();
    HunkEntry { within: hunk.within, file, line, rows: hunk.rows.iter().map(row).collect() }
}

/// For `code diff`. `details` gives a changed kernel's statistics and hunks.
pub fn diff<'a>(
    comparison: &CodeComparison<'a>,
    regressions: &[Regression<'a>],
    details: impl Fn(&Pair<'a>) -> (Vec<FigureChange>, Vec<Hunk<'a>>) + Sync,
) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Failure {
        gate: ResourceGate,
        #[serde(flatten)]
        change: FigureChange,
    }
    #[derive(Serialize)]
    struct Document<'a> {
        same: bool,
        kernels: Vec<JsonCodeFunction<'a, JsonDifference<'a>>>,
        regressions: Vec<JsonCodeFunction<'a, Failure>>,
    }
    let difference = |pair: &Pair<'a>| {
        let (changes, hunks) =
            if pair.verdict == CodeVerdict::Changed { details(pair) } else { Default::default() };
        let difference = JsonDifference {
            verdict: pair.verdict,
            method: pair.latest().method_number(),
            before_symbol: pair.before.map(Function::symbol),
            before_name: pair.before.map(Function::name),
            changes,
            changed_callees: pair.changed_callees().into_iter().map(Function::symbol).collect(),
            rescheduled: pair.is_rescheduled,
            unseen: pair.unseen().map(ToString::to_string),
            hunks: hunks.into_iter().map(hunk_entry).collect(),
        };
        entry(pair.latest(), difference)
    };
    let failure = |it: &Regression<'a>| {
        entry(it.kernel, Failure { gate: it.gate, change: it.change.clone() })
    };
    Document {
        same: comparison.is_same(),
        kernels: comparison.kernels.par_iter().map(difference).collect(),
        regressions: regressions.iter().map(failure).collect(),
    }
}
