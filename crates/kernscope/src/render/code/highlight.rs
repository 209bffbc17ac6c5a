//! Colours one line of code.

use std::fmt::Write;
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use kernscope_code::view::{ShownLine, ShownToken, Syntax};
use unicode_width::UnicodeWidthChar;

use crate::render::terminal::{FAINT, GOOD, HOT, SITE, Terminal};
use crate::render::text::printable;

/// What is laid over the colours of the syntax.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tint {
    /// Nothing.
    None,
    /// The line is only in the first build.
    Removed,
    /// It is only in the second.
    Added,
    /// The cursor is on it.
    Cursor,
}

impl Tint {
    fn style(self, span: ShownToken) -> Style {
        let syntax = match span.syntax {
            Syntax::Space | Syntax::Plain | Syntax::Register => Style::new(),
            Syntax::Opcode => AnsiColor::Blue.on_default().bold(),
            Syntax::Predicate | Syntax::Label => AnsiColor::Yellow.on_default(),
            Syntax::Number | Syntax::Quoted => AnsiColor::Magenta.on_default(),
            Syntax::Symbol => Style::new().bold(),
            Syntax::Type | Syntax::Directive => AnsiColor::Cyan.on_default(),
            Syntax::Comment => FAINT,
            Syntax::Source => SITE.italic(),
        };
        let emphasis = |style: Style| if span.is_changed { style.invert() } else { style };
        match self {
            Tint::None => syntax,
            Tint::Removed => emphasis(HOT),
            Tint::Added => emphasis(GOOD),
            Tint::Cursor if span.syntax == Syntax::Space => syntax,
            Tint::Cursor => syntax.underline(),
        }
    }
}

/// Appends the whole line, made printable.
pub fn write(text: &ShownLine, tint: Tint, terminal: Terminal, out: &mut String) {
    if !terminal.colour && is_plain(text.as_str()) {
        return out.push_str(text.as_str());
    }
    write_columns(text, 0..usize::MAX, tint, terminal, out);
}

/// Appends the characters that start in `columns`, and returns how many columns they take.
pub fn write_columns(
    text: &ShownLine,
    columns: Range<usize>,
    tint: Tint,
    terminal: Terminal,
    out: &mut String,
) -> usize {
    let (mut column, mut written, mut current) = (0, 0, Style::new());
    for (part, span) in text.spans() {
        let style = if terminal.colour { tint.style(span) } else { Style::new() };
        for character in printable(part).chars() {
            let width = character.width().unwrap_or(0);
            if columns.contains(&column) {
                if style != current {
                    let _ = write!(out, "{current:#}{style}");
                    current = style;
                }
                out.push(character);
                written += width;
            }
            column += width;
        }
    }
    let _ = write!(out, "{current:#}");
    written
}

/// The columns that the line takes.
pub fn width(text: &ShownLine) -> usize {
    let text = text.as_str();
    if is_plain(text) {
        text.len()
    } else {
        printable(text).chars().filter_map(UnicodeWidthChar::width).sum()
    }
}

/// A `^` under each changed token, for where there is no colour to mark it with.
pub fn carets(text: &ShownLine) -> String {
    let mut carets = String::with_capacity(text.as_str().len());
    for (part, span) in text.spans() {
        let columns =
            if is_plain(part) { part.len() } else { crate::render::text::width(&printable(part)) };
        carets.extend(std::iter::repeat_n(if span.is_changed { '^' } else { ' ' }, columns));
    }
    carets.truncate(carets.trim_end().len());
    carets
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
}
