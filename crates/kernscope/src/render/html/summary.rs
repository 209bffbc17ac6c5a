//! A report's own words and tables, for a page to show as cards.

use serde::Serialize;

use crate::render::compare::blocks::OutputBlock;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CardPart<'a> {
    Heading(&'a str),
    Sentence(&'a str),
    Item(&'a str),
    /// The headings come first.
    Table(Vec<Vec<&'a str>>),
    Code(Vec<&'a str>),
}

/// One card for each stretch of `blocks` between two gaps.
pub fn cards(blocks: &[OutputBlock]) -> Vec<Vec<CardPart<'_>>> {
    let cards = blocks.split(|block| matches!(block, OutputBlock::Gap));
    cards
        .filter(|card| !card.is_empty())
        .map(|card| card.iter().filter_map(part).collect())
        .collect()
}

fn part(block: &OutputBlock) -> Option<CardPart<'_>> {
    Some(match block {
        OutputBlock::Heading(words) => CardPart::Heading(words),
        OutputBlock::Sentence(_, words) | OutputBlock::Warning(words) => CardPart::Sentence(words),
        OutputBlock::Item(words) => CardPart::Item(words),
        OutputBlock::Table(table) => CardPart::Table(table.texts()),
        OutputBlock::Code(_, lines) => CardPart::Code(lines.lines().collect()),
        OutputBlock::Gap => return None,
    })
}
