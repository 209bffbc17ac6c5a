//! In Julia's x86 code, LLVM reaches one object by adding its distance to the address of another.
//!
//! A sum that becomes an object's type tag is an address like any other. Any other large number
//! that is added to an address may be such a distance, or a constant of the program's.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::lex;
use crate::model::{CodeLine, LineKind, LocalClass, MarkRole};

/// A smaller number is taken for the offset of a field.
const SMALLEST_DISTANCE: u64 = 4096;

const LOST_IN_CALLS: [&str; 9] = ["rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"];

/// What a register or a slot of the stack holds.
#[derive(Clone, Copy)]
enum Held {
    Address,
    /// An address plus the number with this index.
    Sum(usize),
}

/// A number that is added to an address.
struct Added {
    line: usize,
    /// With its sign.
    range: Range<usize>,
    is_tag: bool,
}

/// Marks the distances in `lines`, whose addresses are marked already.
pub fn mark(lines: &mut [CodeLine]) {
    for Added { line, range, is_tag } in find(lines) {
        let size = lex::number(lines[line].text[range.clone()].trim_matches(['+', '-', ' ']));
        if is_tag {
            lines[line].mark(range, MarkRole::Local(LocalClass::ADDRESS));
        } else if size.is_some_and(|size| size >= SMALLEST_DISTANCE) {
            lines[line].mark(range, MarkRole::Local(LocalClass::DISTANCE));
        }
    }
}

fn find(lines: &[CodeLine]) -> Vec<Added> {
    let (mut held, mut found) = (FxHashMap::<String, Held>::default(), Vec::<Added>::new());
    for (at, line) in lines.iter().enumerate().filter(|it| it.1.kind == LineKind::Instruction) {
        let (opcode, operands) = lex::split_word(&line.text);
        let mut operands = lex::list_items(operands);
        // AT&T syntax writes the destination last.
        if line.text.contains('%') {
            operands.reverse();
        }
        let Some(&target) = operands.first() else { continue };
        let source = operands.get(1).copied().unwrap_or_default();
        let is_address = |register| matches!(held.get(&place(register)), Some(Held::Address));
        let added = match opcode.starts_with("add") && is_address(target) {
            true => Some(source.trim_start_matches('$')).filter(|it| is_number(it)),
            false => (operands.iter().filter_map(|operand| displaced(operand)))
                .find_map(|(base, number)| is_address(base).then_some(number)),
        };
        let added = added.and_then(|number| Some((line.text.rfind(number)?, number.len())));
        let mut value = None;
        if let Some((start, length)) = added {
            let is_sum = lex::starts_with_any(opcode, &["add", "lea"]);
            value = is_sum.then_some(Held::Sum(found.len()));
            found.push(Added { line: at, range: start..start + length, is_tag: false });
        } else if opcode.starts_with("mov") {
            let loads = line.marks.iter().any(|it| it.role == MarkRole::Local(LocalClass::ADDRESS));
            value = if loads { Some(Held::Address) } else { held.get(&place(source)).copied() };
        }
        if let Some(Held::Sum(index)) = value {
            found[index].is_tag |= is_tag(target);
        }
        if opcode.starts_with("call") {
            held.retain(|place, _| !LOST_IN_CALLS.contains(&place.as_str()));
        } else if let Some(value) = value {
            held.insert(place(target), value);
        } else if !lex::starts_with_any(opcode, &["cmp", "test", "push"]) {
            held.remove(&place(target));
        }
    }
    found
}

/// One name for a register of any width, or for a place in memory.
fn place(operand: &str) -> String {
    let name = operand.rsplit("ptr ").next().unwrap_or(operand).trim_start_matches('%');
    match name.strip_prefix('e') {
        Some(rest) => format!("r{rest}"),
        None => name.trim_end_matches('d').to_owned(),
    }
}

fn is_number(text: &str) -> bool {
    lex::number(text.trim_start_matches(['+', '-', ' '])).is_some()
}

/// The register and the signed number of `[rax + 16]` or `16(%rax)`.
fn displaced(operand: &str) -> Option<(&str, &str)> {
    let (base, number) = match operand.split_once('[') {
        Some((_, inside)) => inside.strip_suffix(']')?.split_once(' ')?,
        None => operand.strip_suffix(')')?.split_once('(').map(|(number, base)| (base, number))?,
    };
    (is_number(number) && !base.contains(',')).then_some((base, number))
}

/// Whether an operand is the word before an object, which holds its type.
fn is_tag(operand: &str) -> bool {
    displaced(operand).is_some_and(|(base, number)| {
        matches!(number, "- 8" | "-8") && !lex::contains_any(base, &["rbp", "rsp"])
    })
}
