//! The parts of a report, which read the same on a terminal and in Markdown.

use anstyle::Style;

use crate::render::table::Table;
use crate::render::terminal::{HEADING, Terminal};
use crate::render::{markdown, prose};

pub enum OutputBlock {
    Heading(String),
    Sentence(Style, String),
    /// One of a list.
    Item(String),
    Warning(String),
    Table(Table),
    /// Its language, and printable lines.
    Code(&'static str, String),
    /// A blank line between two other blocks.
    Gap,
}

pub fn text(blocks: &[OutputBlock], terminal: Terminal) -> String {
    let painted = |style, words: &str| -> String {
        prose::paragraph(words, 0, terminal)
            .lines()
            .map(|line| terminal.paint(style, line) + "\n")
            .collect()
    };
    let render = |block: &OutputBlock| match block {
        OutputBlock::Heading(words) => painted(HEADING, words),
        OutputBlock::Sentence(style, words) => painted(*style, words),
        OutputBlock::Item(words) => prose::paragraph(words, 2, terminal),
        OutputBlock::Warning(words) => terminal.warning(words),
        OutputBlock::Table(table) => table.render(terminal),
        OutputBlock::Code(_, lines) => lines.clone(),
        OutputBlock::Gap => String::new(),
    };
    let parts = blocks.split(|block| matches!(block, OutputBlock::Gap));
    let parts = parts.map(|part| part.iter().map(render).collect::<String>());
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

pub fn markdown(blocks: &[OutputBlock]) -> String {
    let render = |(at, block): (usize, &OutputBlock)| match block {
        OutputBlock::Heading(words) if at == 0 => format!("### {}\n", sentence(words)),
        OutputBlock::Heading(words) => format!("#### {}\n", sentence(words)),
        OutputBlock::Sentence(_, words) => format!("{}\n", sentence(words)),
        OutputBlock::Item(words) => format!("- {}\n", sentence(words)),
        OutputBlock::Warning(words) => format!("> {}\n", sentence(words)),
        OutputBlock::Table(table) => table.markdown(),
        OutputBlock::Code(language, lines) => markdown::block(lines, language),
        OutputBlock::Gap => String::new(),
    };
    let mut out = String::new();
    for (at, part) in
        blocks.iter().enumerate().map(render).enumerate().filter(|(_, part)| !part.is_empty())
    {
        let goes_on =
            at > 0 && matches!(blocks[at - 1..=at], [OutputBlock::Item(_), OutputBlock::Item(_)]);
        out += if out.is_empty() || goes_on { "" } else { "\n" };
        out += &part;
    }
    out
}

/// What stands between backticks is code. Either way it stays text.
fn sentence(words: &str) -> String {
    let parts: Vec<&str> = words.split('`').collect();
    if parts.len().is_multiple_of(2) || parts.iter().skip(1).step_by(2).any(|code| code.is_empty())
    {
        return markdown::words(words);
    }
    let part = |(at, part): (usize, &&str)| match at % 2 {
        0 => markdown::words(part),
        _ => format!("`{}`", crate::render::text::printable(part)),
    };
    parts.iter().enumerate().map(part).collect()
}
