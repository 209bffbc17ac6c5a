//! The few AArch64 instructions that branch or form an address.

/// An instruction that does not simply go on to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArmBranch {
    /// To this address, or through a register.
    Call(Option<u64>),
    /// Likewise.
    Jump(Option<u64>),
    /// To this address, or on to the next instruction.
    Conditional(u64),
    /// A return or a trap.
    End,
}

/// Where a linker's stub goes on to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StubTarget {
    /// To the function whose address the loader puts in this slot.
    Slot(u64),
    /// To this address, which is too far for the call itself to reach.
    Far(u64),
}

/// The instruction that does nothing.
pub const NOP: u32 = 0xd503_201f;
/// The instruction that makes a system call.
pub const SVC_0: u32 = 0xd400_0001;
const BTI_C: u32 = 0xd503_245f;

/// The instructions in `code`.
pub fn words(code: &[u8]) -> impl Iterator<Item = u32> {
    code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

fn signed(word: u32, lowest_bit: u32, bits: u32) -> i64 {
    i64::from((word << (32 - lowest_bit - bits)).cast_signed() >> (32 - bits))
}

impl ArmBranch {
    /// Of the instruction `word` at the address `at`.
    pub fn of(word: u32, at: u64) -> Option<ArmBranch> {
        let target = |lowest_bit, bits| at.wrapping_add_signed(4 * signed(word, lowest_bit, bits));
        let is = |mask: u32, pattern: u32| word & mask == pattern;
        // The masks of those through a register cover the forms that authenticate it.
        Some(match word {
            _ if is(0xfc00_0000, 0x9400_0000) => ArmBranch::Call(Some(target(0, 26))),
            _ if is(0xfc00_0000, 0x1400_0000) => ArmBranch::Jump(Some(target(0, 26))),
            _ if is(0xfeff_f000, 0xd63f_0000) => ArmBranch::Call(None),
            _ if is(0xfeff_f000, 0xd61f_0000) => ArmBranch::Jump(None),
            // `b.COND`; `cbz` and `cbnz`; `tbz` and `tbnz`.
            _ if is(0xff00_0000, 0x5400_0000) => ArmBranch::Conditional(target(5, 19)),
            _ if is(0x7e00_0000, 0x3400_0000) => ArmBranch::Conditional(target(5, 19)),
            _ if is(0x7e00_0000, 0x3600_0000) => ArmBranch::Conditional(target(5, 14)),
            // `ret`, `brk` and `udf`.
            _ if is(0xffff_f000, 0xd65f_0000) || is(0xffe0_001f, 0xd420_0000) => ArmBranch::End,
            ..=0xffff => ArmBranch::End,
            _ => return None,
        })
    }

    /// The address that the instruction holds.
    pub fn target(self) -> Option<u64> {
        match self {
            ArmBranch::Call(target) | ArmBranch::Jump(target) => target,
            ArmBranch::Conditional(target) => Some(target),
            ArmBranch::End => None,
        }
    }
}

/// The 4 KiB page that an `adrp` gives, if the instruction is one.
pub fn page(word: u32, at: u64) -> Option<u64> {
    let pages = signed(word, 5, 19) << 2 | i64::from(word >> 29 & 3);
    (word & 0x9f00_0000 == 0x9000_0000).then(|| (at & !0xfff).wrapping_add_signed(pages << 12))
}

impl StubTarget {
    /// A stub begins with `adrp x16`, after an optional `bti c`. It then loads `x17` from that page,
    /// or adds to `x16` and jumps there.
    pub fn of(code: &[u8], at: u64) -> Option<StubTarget> {
        const BR_X16: u32 = 0xd61f_0200;
        let skipped = usize::from(words(code).next()? == BTI_C);
        let mut words = words(code).skip(skipped);
        let (first, second) = (words.next().filter(|it| it & 31 == 16)?, words.next()?);
        let page = page(first, at.wrapping_add(4 * skipped as u64))?;
        let number = u64::from(second >> 10 & 0xfff);
        match second & 0xffc0_03ff {
            0xf940_0211 => Some(StubTarget::Slot(page.wrapping_add(8 * number))),
            0x9100_0210 if words.next()? == BR_X16 => {
                Some(StubTarget::Far(page.wrapping_add(number)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_lead_where_the_assembler_meant() {
        let expected = [
            (0x97ff_fffe, Some(ArmBranch::Call(Some(0xff8)))),
            (0x1400_0003, Some(ArmBranch::Jump(Some(0x100c)))),
            (0x54ff_ffe1, Some(ArmBranch::Conditional(0xffc))),
            (0xb400_0040, Some(ArmBranch::Conditional(0x1008))),
            (0x37ff_ffe0, Some(ArmBranch::Conditional(0xffc))),
            (0xd63f_0020, Some(ArmBranch::Call(None))),
            (0xd73f_0822, Some(ArmBranch::Call(None))),
            (0xd61f_0220, Some(ArmBranch::Jump(None))),
            (0xd65f_03c0, Some(ArmBranch::End)),
            (0xd65f_0bff, Some(ArmBranch::End)),
            (NOP, None),
        ];
        for (word, branch) in expected {
            assert_eq!(ArmBranch::of(word, 0x1000), branch, "{word:#x}");
        }
    }

    #[test]
    fn stubs_are_followed() {
        let follow = |words: &[u32]| {
            StubTarget::of(&Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())), 0x1ffc)
        };
        assert_eq!(follow(&[0x9000_0110, 0xf940_0611]), Some(StubTarget::Slot(0x21008)));
        assert_eq!(follow(&[BTI_C, 0x9000_0110, 0xf940_0611]), Some(StubTarget::Slot(0x22008)));
        assert_eq!(follow(&[0xf0ff_fff0, 0x9100_4210, 0xd61f_0200]), Some(StubTarget::Far(0x10)));
        assert_eq!(follow(&[0x9000_0100, 0xf940_0611]), None);
    }
}
