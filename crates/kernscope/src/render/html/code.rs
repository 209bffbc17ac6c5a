//! The page of `kernscope code diff`, and the diffs that a comparison's page shows too.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::Path;

use kernscope_code::diff::{CodeComparison, CodeVerdict, DiffRow, FigureChange, Hunk, Pair};
use kernscope_code::view::{ShownLine, Syntax};
use serde::Serialize;

use super::bundle;
use super::document::{self, KeyFigure, PageHeader};
use crate::render::code::verdicts;
use crate::render::text::printable;
use crate::render::units;

/// The lines of diff on a page, which keeps it to some tens of megabytes.
const MAX_LINES: usize = 200_000;
/// So that one rewritten kernel leaves room for the others.
const MAX_LINES_OF_ONE: usize = 20_000;

/// What became of one kernel's code.
#[derive(Serialize)]
pub struct PageCodeChange {
    name: String,
    full_name: String,
    target: String,
    verdict: CodeVerdict,
    changes: Vec<FigureChange>,
    notes: Vec<String>,
    removed: usize,
    added: usize,
    hunks: Vec<CodePiece>,
    /// The lines for which the page has no room.
    left_out: usize,
}

#[derive(Serialize)]
struct CodePiece {
    heading: String,
    folded: usize,
    /// One side for context, and two for a change.
    rows: Vec<Vec<Option<MarkedLine>>>,
}

/// The text, and its spans: each a length in UTF-16, then a letter that is a capital if it changed.
#[derive(Serialize)]
struct MarkedLine(String, String);

/// The lines that a page still has room for.
pub struct LineBudget(usize);

impl Default for LineBudget {
    fn default() -> Self {
        LineBudget(MAX_LINES)
    }
}

impl PageCodeChange {
    /// Of `pair`, with as much of `hunks` as there is room for.
    pub fn new(
        pair: &Pair,
        changes: Vec<FigureChange>,
        hunks: &[Hunk],
        room: &mut LineBudget,
    ) -> Self {
        let rows = || hunks.iter().flat_map(|hunk| &hunk.rows);
        let shown = rows().count().min(room.0).min(MAX_LINES_OF_ONE);
        room.0 -= shown;
        let mut left = shown;
        let piece = |hunk: &Hunk| {
            let rows: Vec<_> = hunk.rows.iter().take(left).map(sides).collect();
            left -= rows.len();
            let place = hunk.location.map_or(String::new(), |location| format!(" at {location}"));
            let heading = format!("{}{place}", hunk.within);
            (!rows.is_empty()).then_some(CodePiece { heading, folded: hunk.folded, rows })
        };
        PageCodeChange {
            name: verdicts::name(pair),
            full_name: pair.latest().name().into(),
            target: verdicts::target(pair),
            verdict: pair.verdict,
            changes,
            notes: if pair.verdict == CodeVerdict::Changed {
                verdicts::notes(pair)
            } else {
                Vec::from_iter(pair.unseen().map(ToString::to_string))
            },
            removed: rows()
                .filter(|it| matches!(it, DiffRow::Changed { before: Some(_), .. }))
                .count(),
            added: rows()
                .filter(|it| matches!(it, DiffRow::Changed { after: Some(_), .. }))
                .count(),
            hunks: hunks.iter().map_while(piece).collect(),
            left_out: rows().count() - shown,
        }
    }
}

fn sides(row: &DiffRow) -> Vec<Option<MarkedLine>> {
    match row {
        DiffRow::Same(text) => vec![Some(line(text))],
        // A third entry tells it from a change.
        DiffRow::Renamed { before, after } => vec![Some(line(before)), Some(line(after)), None],
        DiffRow::Changed { before, after } => {
            vec![before.as_ref().map(line), after.as_ref().map(line)]
        }
    }
}

fn line(text: &ShownLine) -> MarkedLine {
    let (mut shown, mut spans) = (String::new(), String::new());
    for (part, span) in text.spans().filter(|(part, _)| !part.is_empty()) {
        let letter = match span.syntax {
            Syntax::Space | Syntax::Plain => 'p',
            Syntax::Opcode => 'k',
            Syntax::Register => 'r',
            Syntax::Predicate | Syntax::Label => 'l',
            Syntax::Number => 'n',
            Syntax::Quoted => 'q',
            Syntax::Symbol => 's',
            Syntax::Type | Syntax::Directive => 't',
            Syntax::Comment | Syntax::Source => 'c',
        };
        let letter = if span.is_changed { letter.to_ascii_uppercase() } else { letter };
        let part = printable(part);
        let _ = write!(spans, "{}{letter}", part.encode_utf16().count());
        shown += &part;
    }
    MarkedLine(shown, spans)
}

/// Writes the page. `details` gives a changed kernel's statistics and hunks.
pub fn write<'a>(
    out: &mut dyn Write,
    paths: [&Path; 2],
    comparison: &CodeComparison<'a>,
    warnings: Vec<String>,
    details: impl Fn(&Pair<'a>) -> (Vec<FigureChange>, Vec<Hunk<'a>>),
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Page {
        header: PageHeader,
        sides: [String; 2],
        differences: Vec<PageCodeChange>,
    }
    let mut room = LineBudget::default();
    let difference = |pair: &Pair<'a>| {
        let (changes, hunks) =
            if pair.verdict == CodeVerdict::Changed { details(pair) } else { Default::default() };
        PageCodeChange::new(pair, changes, &hunks, &mut room)
    };
    let kernels: Vec<_> = comparison.kernels.iter().filter(|pair| !pair.is_module()).collect();
    let counts = kernels.chunk_by(|a, b| a.verdict == b.verdict).map(|alike| {
        KeyFigure::new(&alike[0].verdict.to_string(), units::count(alike.len() as u64), "")
    });
    let all = units::counted(kernels.len() as u64, "kernel", "kernels");
    let sides = super::short_names(paths);
    let header = PageHeader {
        title: sides.join(" → "),
        summary: match kernels.iter().filter(|pair| pair.verdict.is_difference()).count() {
            0 if kernels.iter().any(|pair| pair.unseen().is_some()) => {
                format!("No difference in {all}, but not all that they call is here")
            }
            0 if comparison.differs() => format!("The same code in {all}, but not around them"),
            0 => format!("The same code in {all}"),
            some => format!("Different code in {} of {all}", units::count(some as u64)),
        },
        figures: counts.collect(),
        warnings,
    };
    let differences = comparison.kernels.iter().map(difference).collect();
    document::write(out, bundle::CODE, &Page { header, sides, differences })
}
