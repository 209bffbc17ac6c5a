//! Sentences and indented blocks, for reports that are more words than table.

use super::terminal::Terminal;
use super::text;

/// Lines any longer are hard to read, and to paste into a bug report.
const MEASURE: usize = 100;

/// `sentences`, made printable and wrapped, each line after `indent` spaces.
pub fn paragraph(sentences: &str, indent: usize, terminal: Terminal) -> String {
    let room = terminal
        .width
        .map_or(usize::MAX, |width| width.min(MEASURE).saturating_sub(indent).max(20));
    indented(&text::wrap(&text::printable(sentences), room).join("\n"), indent)
}

/// Items with commas between them, on lines that break only between items.
pub fn list(items: &[impl AsRef<str>], indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let item = format!(
            "{}{}",
            text::printable(item.as_ref()),
            if at + 1 < items.len() { "," } else { "" }
        );
        match lines.last_mut() {
            Some(line) if indent + text::width(line) + 1 + text::width(&item) <= MEASURE => {
                line.extend([" ", &item])
            }
            _ => lines.push(item),
        }
    }
    indented(&lines.join("\n"), indent)
}

/// Each line of printable `lines` after `indent` spaces.
pub fn indented(lines: &str, indent: usize) -> String {
    lines.lines().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// `a`, `a and b`, or `a, b and c`; past `most`, the rest are only counted.
pub fn series(items: &[impl AsRef<str>], most: usize) -> String {
    let mut items: Vec<String> = items.iter().map(|item| item.as_ref().to_owned()).collect();
    if items.len() > most + 1 {
        let rest = items.split_off(most);
        items.push(format!("{} more", rest.len()));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}
