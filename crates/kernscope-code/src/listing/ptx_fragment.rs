//! A stretch of PTX from inside a function, as people paste it.

use rustc_hash::FxHashSet;

use super::ptx_statements::{PtxStatement, is_header};
use crate::instruction::split_instruction;
use crate::model::{CodeLine, LineKind, LocalClass};
use crate::{Language, lex};

/// Whether a trimmed line can only be a PTX instruction, as `mov.u32 %r1, %tid.x;` is.
pub fn is_instruction(line: &str) -> bool {
    let Some((code, _)) = line.split_once(';') else { return false };
    let (_, opcode, operands) = split_instruction(code);
    let is_type = |part: &str| {
        let bits = part.trim_start_matches(['b', 'f', 's', 'u']);
        part == "pred"
            || bits.len() < part.len() && matches!(bits, "8" | "16" | "32" | "64" | "16x2")
    };
    opcode.starts_with(|c: char| c.is_ascii_lowercase())
        && opcode.split('.').skip(1).any(is_type)
        && operands.contains('%')
}

/// How many of the first statements are from a function whose header is not there.
pub fn length(statements: &[PtxStatement]) -> usize {
    let is_outside = |it: &PtxStatement| {
        is_header(&it.code) || lex::starts_with_any(&it.code, &[".version", ".section", ".visible"])
    };
    let length = statements.iter().position(is_outside).unwrap_or(statements.len());
    if statements[..length].iter().any(|it| is_instruction(&it.code)) { length } else { 0 }
}

/// The registers that `lines` write before they read them, which any other of their family could
/// replace. The rest bring a value from outside, and are known only by their names.
pub fn written_first(lines: &[CodeLine]) -> Vec<(String, LocalClass)> {
    let (mut seen, mut written) = (FxHashSet::default(), Vec::new());
    for line in lines.iter().filter(|line| line.kind == LineKind::Instruction) {
        let (guard, opcode, operands) = split_instruction(&line.text);
        // A guarded write may keep the old value.
        let only_reads = !guard.is_empty()
            || operands.starts_with('[')
            || lex::starts_with_any(opcode, &["bar", "brx", "call", "nanosleep", "stackrestore"]);
        let end = if operands.starts_with('{') { '}' } else { ',' };
        let (first, rest) = operands.split_once(end).unwrap_or(("", operands));
        let registers = |text| {
            lex::words(text, Language::Ptx).map(|word| word.text).filter(|it| it.starts_with('%'))
        };
        seen.extend(registers(guard).chain(registers(rest)));
        for name in registers(first).filter(|name| seen.insert(*name) && !only_reads) {
            let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
            written.push((name.to_owned(), LocalClass::of_type(family)));
        }
    }
    written
}
