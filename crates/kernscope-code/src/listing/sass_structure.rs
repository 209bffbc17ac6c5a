//! Finds the symbols, labels and callees in lines of SASS that have been read.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{CodeLine, Item, ItemKind, LineKind, LocalClass, MarkRole};
use crate::{Language, lex};

/// ptxas ends all code with a branch to itself, which never runs.
pub fn demote_final_loop(lines: &mut [CodeLine]) {
    let mut last = lines.iter_mut().rev().filter(|line| line.kind.is_compared());
    if let (Some(branch), Some(label)) = (last.next(), last.next())
        && branch
            .text
            .strip_prefix("BRA ")
            .is_some_and(|target| label.text.strip_suffix(':') == Some(target))
    {
        branch.kind = LineKind::Metadata;
    }
}

pub fn is_heading(line: &CodeLine) -> bool {
    line.kind == LineKind::Directive && line.depth == 0
}

/// Unwraps `` `(name) ``, and marks the symbols there and in `32@lo(name)`.
pub fn mark_symbols(line: &mut CodeLine) {
    let mut marks = Vec::new();
    let mut text = String::with_capacity(line.text.len());
    // For each open bracket, whether it is being dropped.
    let mut open = Vec::new();
    let mut previous = "";
    for token in lex::tokens(&line.text, Language::Sass) {
        let is_dropped = match token.text {
            "`" => true,
            "(" => {
                open.push(previous == "`");
                previous == "`"
            }
            ")" => open.pop() == Some(true),
            _ => false,
        };
        let is_name =
            !token.text.starts_with(|c: char| c.is_ascii_digit()) && !token.text.starts_with(".L");
        if token.kind == lex::TokenKind::Word && !open.is_empty() && previous != "@" && is_name {
            marks.push(text.len()..text.len() + token.text.len());
        }
        text.push_str(if is_dropped { "" } else { token.text });
        previous = token.text;
    }
    line.text = text;
    marks.into_iter().for_each(|range| line.mark(range, MarkRole::Symbol));
}

pub fn mark_labels(lines: &mut [CodeLine]) {
    let labels =
        lines.iter().filter(|line| line.text.starts_with(".L") && line.text.ends_with(':'));
    let labels: FxHashSet<String> =
        labels.map(|line| line.text.trim_end_matches(':').to_owned()).collect();
    for line in lines.iter_mut().filter(|line| line.kind.is_compared() && line.text.contains(".L"))
    {
        line.mark_all(|text| {
            // Jump tables list their labels inside a string.
            let places = text.match_indices(".L").map(|(at, _)| {
                at..at + text[at..].bytes().take_while(|&byte| lex::is_word_byte(byte)).count()
            });
            places
                .filter(|range| labels.contains(&text[range.clone()]))
                .map(|range| (range, MarkRole::Local(LocalClass::LABEL)))
                .collect()
        });
    }
}

/// Gives each callee that shares the section an item, unless labels tie them together.
pub fn split_functions(mut whole: Item) -> Vec<Item> {
    let starts: Vec<usize> =
        (1..whole.lines.len()).filter(|&at| is_heading(&whole.lines[at])).collect();
    if starts.is_empty() {
        return vec![whole];
    }
    let mut owners = FxHashMap::default();
    let is_tied = whole.lines.iter().enumerate().filter(|(_, line)| line.kind.is_compared()).any(
        |(at, line)| {
            let owner = starts.partition_point(|&start| start <= at);
            let mut labels =
                line.marks.iter().filter(|mark| mark.role == MarkRole::Local(LocalClass::LABEL));
            labels.any(|mark| *owners.entry(mark.name(&line.text)).or_insert(owner) != owner)
        },
    );
    let mut items = Vec::new();
    for &start in starts.iter().rev().filter(|_| !is_tied) {
        let lines = whole.lines.split_off(start);
        items.push(
            Item::new(ItemKind::Function, lines[0].text.trim_end_matches(':')).with_lines(lines),
        );
    }
    // A callee that is reached through a pointer is still the kernel's.
    whole.implied.extend(items.iter().map(|item| item.key.clone()));
    items.push(whole);
    items.reverse();
    items
}
