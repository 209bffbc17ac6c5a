//! The hunks of a diff, in one column or two.

use kernscope_code::diff::{DiffRow, Hunk};
use kernscope_code::view::{Cleanup, DebugDisplay, ShownLine, Sources};

use super::highlight::{self, Tint};
use crate::render::terminal::{FAINT, GOOD, HOT, SITE, Terminal};
use crate::render::text::printable;
use crate::render::units;

/// With no colour, a change of up to this many lines gets carets under its tokens.
const MOST_POINTED_AT: usize = 4;

/// How a diff is laid out.
#[derive(Debug, Clone, Copy)]
pub enum DiffLayout {
    /// Removed lines, then added ones.
    Unified,
    /// Before on the left and after on the right. Long lines wrap.
    SideBySide {
        /// The columns for both together.
        width: usize,
    },
}

/// Appends each hunk under its heading.
pub fn write(
    hunks: &[Hunk],
    layout: DiffLayout,
    cleanup: Cleanup,
    terminal: Terminal,
    out: &mut String,
) {
    let mut sources = Sources::default();
    for hunk in hunks {
        if hunk.folded > 0 {
            let folded = units::counted(hunk.folded as u64, "unchanged line", "unchanged lines");
            *out += &terminal.paint(FAINT, &format!("  ⋯ {folded}"));
            out.push('\n');
        }
        let place = hunk.location.map_or(String::new(), |location| format!(" at {location}"));
        let source = hunk
            .location
            .filter(|_| cleanup.debug == DebugDisplay::Source)
            .and_then(|location| sources.line(location));
        let source = source.map_or(String::new(), |source| format!(" {source}"));
        *out += &terminal.paint(SITE, &printable(&format!("@@ {}{place} @@{source}", hunk.within)));
        out.push('\n');
        for rows in hunk.rows.chunk_by(|a, b| is_changed(a) == is_changed(b)) {
            let has_carets = !terminal.colour && rows.len() <= MOST_POINTED_AT;
            match layout {
                DiffLayout::Unified => unified(rows, has_carets, terminal, out),
                DiffLayout::SideBySide { width } => {
                    rows.iter().for_each(|row| side_by_side(row, width, has_carets, terminal, out))
                }
            }
        }
    }
}

fn is_changed(row: &DiffRow) -> bool {
    matches!(row, DiffRow::Changed { .. })
}

/// The two sides of a row.
pub fn sides(row: &DiffRow) -> [Option<(&ShownLine, Tint)>; 2] {
    match row {
        DiffRow::Same(text) => [Some((text, Tint::None)); 2],
        DiffRow::Renamed { before, after } => [before, after].map(|text| Some((text, Tint::None))),
        DiffRow::Changed { before, after } => [
            before.as_ref().map(|text| (text, Tint::Removed)),
            after.as_ref().map(|text| (text, Tint::Added)),
        ],
    }
}

/// Appends `-`, `+` or a space.
pub fn write_sign(tint: Tint, terminal: Terminal, out: &mut String) {
    match tint {
        Tint::Removed if terminal.colour => *out += &terminal.paint(HOT, "-"),
        Tint::Added if terminal.colour => *out += &terminal.paint(GOOD, "+"),
        Tint::Removed => out.push('-'),
        Tint::Added => out.push('+'),
        _ => out.push(' '),
    }
}

/// `rows` are all context, or all changed.
fn unified(rows: &[DiffRow], has_carets: bool, terminal: Terminal, out: &mut String) {
    let removed =
        rows.iter().filter_map(|row| sides(row)[0]).filter(|&(_, tint)| tint == Tint::Removed);
    for (text, tint) in removed.chain(rows.iter().filter_map(|row| sides(row)[1])) {
        write_sign(tint, terminal, out);
        highlight::write(text, tint, terminal, out);
        out.push('\n');
        if has_carets && text.spans().any(|(_, span)| span.is_changed) {
            *out += &format!("?{}\n", highlight::carets(text));
        }
    }
}

fn side_by_side(
    row: &DiffRow,
    width: usize,
    has_carets: bool,
    terminal: Terminal,
    out: &mut String,
) {
    // Each side has a sign, and the two have ` │ ` between them.
    let room = (width.saturating_sub(5) / 2).max(8);
    let sides = sides(row);
    let widest = sides.iter().flatten().map(|(text, _)| highlight::width(text)).max().unwrap_or(0);
    let carets = sides.map(|side| {
        side.filter(|_| has_carets).map_or(String::new(), |(text, _)| highlight::carets(text))
    });
    for start in (0..widest.max(1)).step_by(room) {
        for (at, side) in sides.iter().enumerate() {
            let side = side.filter(|(text, _)| start == 0 || highlight::width(text) > start);
            let used = side.map_or(0, |(text, tint)| {
                out.extend((at == 1).then_some(' '));
                write_sign(if start == 0 { tint } else { Tint::None }, terminal, out);
                1 + highlight::write_columns(text, start..start + room, tint, terminal, out)
            });
            if at == 0 {
                out.extend(std::iter::repeat_n(' ', (room + 2).saturating_sub(used)));
                *out += &terminal.paint(FAINT, "│");
            }
        }
        out.push('\n');
        let [left, right] = [0, 1].map(|at| {
            carets[at].get(start..carets[at].len().min(start + room)).unwrap_or_default()
        });
        if left.contains('^') || right.contains('^') {
            *out += format!(" {left:room$} │  {right}").trim_end();
            out.push('\n');
        }
    }
}
