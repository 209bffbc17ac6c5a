//! The instruction classes of x86, in either syntax, and of AArch64.

use super::InstructionClass::{self, *};
use super::Operation;
use crate::lex;

pub fn operation(text: &str) -> Operation {
    const WORDS: &[(InstructionClass, &str)] =
        &[(Call, "bl blr"), (Branch, "b br cbz cbnz tbz tbnz")];
    const PREFIXES: &[(InstructionClass, &str)] = &[
        (Call, "call"),
        (Return, "ret ud2"),
        (Branch, "j b."),
        (Atomic, "lock ldadd cas swp ldax stlx"),
        (Wait, "mfence lfence sfence dmb dsb"),
        (Convert, "cvt vcvt fcvt scvtf ucvtf"),
        (Other, "nop endbr vzero prefetch"),
        (Integer, "lea popcnt"),
        (Load, "ld pop"),
        (Store, "st push"),
        (Move, "mov vmov fmov cmov csel vbroadcast vpbroadcast"),
    ];
    let (opcode, operands) = lex::split_word(text);
    let class = InstructionClass::look_up(WORDS, |word| word == opcode)
        .or_else(|| InstructionClass::look_up(PREFIXES, |prefix| opcode.starts_with(prefix)));
    let width = || {
        let vectors = [("zmm", "b512"), ("ymm", "b256")]
            .iter()
            .find(|(register, _)| operands.contains(register));
        let endings = [
            ("ss", "f32"),
            ("sd", "f64"),
            ("ps", "b128"),
            ("pd", "b128"),
            ("dqa", "b128"),
            ("dqu", "b128"),
        ];
        vectors
            .or(endings.iter().find(|(ending, _)| opcode.ends_with(ending)))
            .map_or("word", |(_, width)| width)
    };
    match class {
        Some(Move) if operands.contains(['(', '[']) => {
            // AT&T syntax writes the destination last, and Intel's first.
            let is_store = operands.ends_with(')')
                || operands.split(',').next().is_some_and(|first| first.contains('['));
            if is_store { Store } else { Load }.of("memory", width())
        }
        Some(class @ (Load | Store)) => class.of("memory", width()),
        Some(class) => class.into(),
        None if opcode.starts_with('f')
            || ["ss", "sd", "ps", "pd"].iter().any(|end| opcode.ends_with(end)) =>
        {
            Float.into()
        }
        None => Integer.into(),
    }
}
