//! The sections of an nvdisasm listing that are not code: resource records, data and constant
//! banks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::nv_info;
use crate::model::{CodeLine, Item, ItemKind, LineKind, MarkRole, Unit};
use crate::resources::Resources;
use crate::{Language, lex};

/// Sections that only repeat or describe the code.
const DERIVED: [&str; 10] = [
    ".debug_",
    ".nv_debug",
    ".note.",
    ".nv.callgraph",
    ".nv.prototype",
    ".nv.compat",
    ".nv.rel.action",
    ".nv.constant0",
    ".nv.merc.",
    ".nv.capmerc.",
];

/// Records that follow from the code or name the toolchain.
const DERIVED_RECORDS: [&str; 13] = [
    "_OFFSETS",
    "ANNOTATIONS",
    "API_VERSION",
    "BRANCH_TARGETS",
    "COOP_GROUP",
    "EXTERNS",
    "LANGUAGE",
    "MAXREG_COUNT",
    "MERCURY",
    "NUM_BARRIERS",
    "PARAM_CBANK",
    "UNKNOWN",
    "_WAR",
];

/// The bank through which code finds the addresses of variables and external functions.
pub const ADDRESS_BANK: &str = ".nv.constant4";

/// What the other sections say of one function.
#[derive(Default)]
pub struct FunctionFacts<'a> {
    pub resources: Resources,
    /// Its launch attributes and its own constants.
    pub lines: Vec<CodeLine>,
    pub shared_section_bytes: u64,
    pub constant_bytes: u64,
    /// The labels or addresses of its spills and refills.
    pub spills: FxHashSet<RecordValue<'a>>,
    pub annotates_spills: bool,
}

#[derive(Default)]
pub struct SassSections<'a> {
    pub arch: Option<String>,
    pub is_linked: bool,
    pub tags_spills: bool,
    /// Whether the listing has more than code.
    pub is_complete: bool,
    pub facts: FxHashMap<&'a str, FunctionFacts<'a>>,
    /// The symbol in each eight bytes of [`ADDRESS_BANK`].
    pub addresses: Vec<&'a str>,
    pub constant_bytes: u64,
}

impl<'a> SassSections<'a> {
    pub fn read(&mut self, name: &'a str, body: &'a str, unit: &mut Unit) {
        let bank = name.strip_prefix(".nv.constant").map(|rest| rest.split_once('.'));
        if lex::starts_with_any(name, &DERIVED) || name.starts_with(".nv.shared.reserved") {
        } else if let Some(rest) = name.strip_prefix(".nv.info") {
            self.is_complete = true;
            body.split("//----- nvinfo :")
                .skip(1)
                .for_each(|record| self.read_record(rest.strip_prefix('.'), record));
        } else if let Some(function) = name.strip_prefix(".nv.shared.") {
            self.facts.entry(function).or_default().shared_section_bytes = data_bytes(body);
            unit.items.extend(
                variables(name, body)
                    .1
                    .into_iter()
                    .map(|item| Item { kind: ItemKind::Constant, ..item }),
            );
        } else if let Some(Some((_, function))) = bank {
            let facts = self.facts.entry(function).or_default();
            facts.constant_bytes += data_bytes(body);
            facts
                .lines
                .extend(statements(body).filter(|text| width(text).is_some()).map(data_line));
        } else {
            let (mut layout, variables) = variables(name, body);
            unit.items.extend(variables);
            if name == ADDRESS_BANK {
                let slots = statements(body).filter(|text| width(text).is_some());
                self.addresses = slots
                    .map_while(|text| Some(text.strip_prefix(".dword")?.trim_ascii()))
                    .collect();
            } else if bank.is_some() {
                self.constant_bytes += data_bytes(body);
            }
            if bank.is_some() {
                layout.insert(0, CodeLine::heading(name));
                unit.items.push(Item::new(ItemKind::Note, name).with_lines(layout));
            } else {
                unit.remainder
                    .extend(layout.into_iter().filter(|line| !line.text.starts_with(".object")));
            }
        }
    }

    /// `record` is a title, then data: a format byte, an attribute byte, perhaps a length, values.
    fn read_record(&mut self, function: Option<&'a str>, record: &'a str) {
        let title = record.lines().next().unwrap_or_default().trim_ascii();
        let mut data =
            statements(record).filter(|text| !text.starts_with(".zero") && width(text).is_some());
        let attribute =
            data.next().and_then(|header| lex::number(header.split(',').nth(1)?.trim_ascii()));
        let mut values = data.flat_map(values).filter(
            |value| !matches!(value, RecordValue::Expression(text) if text.starts_with("(.L")),
        );
        let subject = || match values.next()? {
            RecordValue::Expression(text) => text.strip_prefix("index@(")?.strip_suffix(')'),
            RecordValue::Number(_) => None,
        };
        let (Some(attribute), Some(subject)) = (attribute, function.or_else(subject)) else {
            return;
        };
        let values: Vec<RecordValue> = values.collect();
        let numbers: Vec<u64> = values
            .iter()
            .filter_map(
                |value| if let RecordValue::Number(number) = value { Some(*number) } else { None },
            )
            .collect();
        let facts = self.facts.entry(subject).or_default();
        nv_info::apply(attribute as u8, &numbers, &mut facts.resources);
        match attribute as u8 {
            nv_info::CUDA_VERSION => {
                facts.annotates_spills |= numbers.first() >= Some(&nv_info::ANNOTATES_SPILLS)
            }
            nv_info::ANNOTATIONS => {
                facts.annotates_spills = true;
                facts.spills.extend(
                    values
                        .chunks_exact(2)
                        .filter(|pair| pair[0] == RecordValue::Number(1))
                        .map(|pair| pair[1]),
                );
            }
            _ => {}
        }
        if function.is_some()
            && numbers.len() == values.len()
            && !lex::contains_any(title, &DERIVED_RECORDS)
        {
            let numbers: Vec<String> =
                numbers.iter().map(|number| format!("{number:#x}")).collect();
            facts.lines.push(CodeLine::new(
                LineKind::Attribute,
                &format!(".info {title} {}", numbers.join(", ")),
            ));
        }
    }
}

/// A value in a record.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RecordValue<'a> {
    Number(u64),
    /// A label or a symbol's index.
    Expression(&'a str),
}

/// The values that a statement lays down. nvdisasm 12 writes runs of words as bytes.
fn values(statement: &str) -> Vec<RecordValue<'_>> {
    let (directive, operands) = lex::split_word(statement);
    let operands = operands.split(',').map(str::trim_ascii);
    if directive == ".byte" {
        let bytes: Vec<u64> = operands.filter_map(lex::number).collect();
        return bytes
            .chunks(4)
            .map(|word| {
                RecordValue::Number(word.iter().rev().fold(0, |word, byte| word << 8 | byte))
            })
            .collect();
    }
    operands
        .map(|text| {
            lex::number(text).map_or(
                RecordValue::Expression(text.trim_end_matches("@srel")),
                RecordValue::Number,
            )
        })
        .collect()
}

/// The lines of a section without their addresses and comments.
fn statements(body: &str) -> impl Iterator<Item = &str> {
    let lines = body.lines().map(|line| {
        let line = line.trim_ascii();
        let line = line
            .strip_prefix("/*")
            .and_then(|rest| rest.split_once("*/"))
            .map_or(line, |(_, rest)| rest);
        lex::split_comment(line, |rest| rest.starts_with(b"//")).0
    });
    lines.filter(|line| !line.is_empty())
}

/// How many bytes a statement lays down, if it is data.
fn width(statement: &str) -> Option<u64> {
    let (directive, values) = lex::split_word(statement);
    let each = match directive {
        ".zero" => return lex::number(values),
        ".byte" => 1,
        ".short" => 2,
        ".word" => 4,
        ".dword" => 8,
        _ => return None,
    };
    Some(each * values.split(',').count() as u64)
}

fn data_bytes(body: &str) -> u64 {
    statements(body).fold(0, |size: u64, statement| match statement.strip_prefix(".align") {
        Some(to) => lex::number(to.trim_ascii())
            .and_then(|to| size.checked_next_multiple_of(to))
            .unwrap_or(size),
        None => size.saturating_add(width(statement).unwrap_or(0)),
    })
}

fn data_line(statement: &str) -> CodeLine {
    let mut line = CodeLine::new(LineKind::Directive, statement);
    line.mark_all(|text| {
        let is_symbol = |word: &lex::Lexeme| {
            !word.text.starts_with(|c: char| c == '.' || c.is_ascii_digit())
                && !text[..word.start].ends_with('@')
                && !text[word.range().end..].starts_with('@')
        };
        lex::words(text, Language::Sass)
            .filter(is_symbol)
            .map(|word| (word.range(), MarkRole::Symbol))
            .collect()
    });
    line
}

/// A section's layout, in which each variable is one line, and the variables themselves.
fn variables(section: &str, body: &str) -> (Vec<CodeLine>, Vec<Item>) {
    let (mut layout, mut items, mut is_open) = (Vec::new(), Vec::<Item>::new(), false);
    for statement in statements(body) {
        let word = lex::split_word(statement).0;
        if let Some(label) = statement.strip_suffix(':') {
            if label != section {
                is_open = !label.starts_with(".L");
            }
            if label != section && is_open {
                let is_literal = lex::starts_with_any(label, &["$", "_$", "__unnamed", "__const"]);
                let kind = if is_literal { ItemKind::Constant } else { ItemKind::Variable };
                items.push(Item::new(kind, label).with_lines([CodeLine::heading(label)]));
                layout.push(data_line(&format!(".object {label}")));
            }
        } else if !matches!(word, ".align" | ".type" | ".size" | ".other" | ".global" | ".weak")
            && !word.starts_with(".section")
        {
            match items.last_mut().filter(|_| is_open) {
                Some(variable) => variable.lines.push(data_line(statement)),
                // Between variables, zeros are padding.
                None if word == ".zero" && !section.starts_with(".nv.constant") => {}
                None => layout.push(data_line(statement)),
            }
        }
    }
    (layout, items)
}
