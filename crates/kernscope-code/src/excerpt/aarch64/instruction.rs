//! An instruction as text, and what its operands say.

use capstone::Capstone;
use capstone::arch::{BuildsCapstone, arm64};
use kernscope_site::debuginfo::aarch64::{self, ArmBranch};

use crate::lex;

pub struct ArmInstruction {
    pub address: u64,
    pub word: u32,
    pub branch: Option<ArmBranch>,
    pub mnemonic: String,
    pub operands: String,
}

/// An operand of the form `[x1]`, `[x1, #8]` or `[x1, x2]`.
pub struct MemoryOperand {
    pub base: u8,
    /// Nothing if that is a register, or a multiple of a vector's length.
    pub offset: Option<i64>,
    pub changes_base: bool,
}

pub fn decode(code: &[u8], start: u64) -> Option<Vec<ArmInstruction>> {
    let decoder = Capstone::new().arm64().mode(arm64::ArchMode::Arm).build().ok()?;
    let decode = |(word, address): (u32, u64)| {
        let text = || {
            let bytes = word.to_le_bytes();
            let decoded = decoder.disasm_count(&bytes, address, 1).ok()?;
            let first = decoded.first()?;
            Some((first.mnemonic()?.to_owned(), first.op_str()?.to_owned()))
        };
        // What a later processor added must still differ when it changes.
        let (mnemonic, operands) = text().unwrap_or((".inst".into(), format!("{word:#010x}")));
        ArmInstruction { address, word, branch: ArmBranch::of(word, address), mnemonic, operands }
    };
    Some(aarch64::words(code).zip((start..).step_by(4)).map(decode).collect())
}

/// The 3 of `x3` and of `w3`.
pub fn register(operand: &str) -> Option<u8> {
    operand.strip_prefix(['x', 'w'])?.parse().ok()
}

/// The value of `#12` or of `#-0x10`.
pub fn number(operand: &str) -> Option<i64> {
    let text = operand.strip_prefix('#')?;
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let size = match digits.strip_prefix("0x") {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    Some(sign * size.ok()?)
}

impl ArmInstruction {
    /// The operands, and the parts of one in brackets.
    pub fn parts(&self) -> Vec<&str> {
        self.operands.split(", ").map(|it| it.trim_matches(['[', ']', '!'])).collect()
    }

    pub fn memory(&self) -> Option<MemoryOperand> {
        let (inside, after) = self.operands.rsplit_once(", [")?.1.split_once(']')?;
        let (base, offset) = inside.split_once(", ").unwrap_or((inside, "#0"));
        Some(MemoryOperand {
            base: register(base)?,
            offset: number(offset),
            changes_base: !after.is_empty(),
        })
    }

    /// The address of an `adr`, or of a load from beside the code.
    pub fn nearby_address(&self) -> Option<u64> {
        let is_literal = self.word & 0x3b00_0000 == 0x1800_0000;
        let address = || number(self.parts().last()?).map(i64::cast_unsigned);
        (self.mnemonic == "adr" || is_literal).then(address)?
    }

    /// Which of the `parts` it writes.
    pub fn outputs(&self) -> std::ops::Range<usize> {
        let is = |starts: &[&str]| lex::starts_with_any(&self.mnemonic, starts);
        match () {
            _ if is(&["stx", "stlx"]) => 0..1,
            _ if self.branch.is_some() || is(&["st", "cmp", "cmn", "ccm", "tst"]) => 0..0,
            _ if is(&["ldp", "ldnp", "ldxp", "ldaxp"]) => 0..2,
            // An atomic operation takes a value, and then the register for the old one.
            _ if self.word & 0x3f20_0c00 == 0x3820_0000 && !is(&["ldapr"]) => 1..2,
            _ => 0..1,
        }
    }

    /// How many bytes it loads, if that is one scalar or one or two whole registers.
    pub fn bytes_read(&self) -> Option<usize> {
        let by_letter = |letter| match letter {
            'b' => Some(1),
            'h' => Some(2),
            's' | 'w' => Some(4),
            'd' | 'x' => Some(8),
            'q' => Some(16),
            _ => None,
        };
        let of_register = || by_letter(self.operands.chars().next()?);
        match self.mnemonic.as_str() {
            "ldr" | "ldur" => of_register(),
            "ldp" => Some(2 * of_register()?),
            "ldpsw" => Some(8),
            "ld1r" => by_letter(self.operands.split_once('}')?.0.trim_end().chars().last()?),
            name if name.starts_with("ld1rq") => Some(16),
            name if name.starts_with("ld1ro") => Some(32),
            name if lex::starts_with_any(name, &["ldr", "ldur", "ld1r"]) => {
                by_letter(name.chars().last()?)
            }
            _ => None,
        }
    }
}
