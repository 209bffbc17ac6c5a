//! The parts of an assembly instruction, as text.

use crate::lex;

/// Predicate, opcode and operands.
pub fn split_instruction(text: &str) -> (&str, &str, &str) {
    let text = text.strip_prefix('{').map_or(text, str::trim_ascii_start);
    let (predicate, rest) = if text.starts_with('@') { lex::split_word(text) } else { ("", text) };
    let (opcode, operands) = lex::split_word(rest);
    (predicate, opcode.trim_end_matches(';'), operands)
}

/// The width of a SASS load or store.
pub fn sass_access_bits(opcode: &str) -> u64 {
    let widths = opcode
        .split('.')
        .skip(1)
        .filter_map(|part| part.trim_start_matches(['U', 'S']).parse().ok());
    widths.into_iter().find(|bits| [8, 16, 64, 128, 256].contains(bits)).unwrap_or(32)
}

/// `+0x10`, `-0x4`, or nothing for zero.
pub fn displacement(offset: i64) -> String {
    match offset {
        0 => String::new(),
        ..0 => format!("-{:#x}", offset.unsigned_abs()),
        _ => format!("+{offset:#x}"),
    }
}
