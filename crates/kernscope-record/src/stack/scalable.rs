//! The unwind rules of a frame that holds SVE registers, whose size depends on the processor.
//!
//! Compilers describe such a frame by expressions like `sp + 16 * VG + 32`, where the pseudo-register
//! `VG` is the length of a vector in words.

use gimli::{Operation, Reader, Register};

/// A register, or else the frame's top, plus an offset.
pub(super) type RulePlace = (Option<Register>, isize);

const VG: Register = Register(46);

/// What an expression comes to, if it only adds multiples of `VG` and constants to one base.
pub(super) fn evaluate<R: Reader>(
    mut operations: gimli::OperationIter<R>,
    vector_words: isize,
) -> Option<RulePlace> {
    // The rule for a saved register starts with the frame's top on the stack.
    let (mut base, mut stack, mut depth) = (None, [0isize; 8], 1usize);
    while let Some(operation) = operations.next().ok()? {
        let mut pop = || {
            depth = depth.checked_sub(1)?;
            Some(stack[depth])
        };
        let value = match operation {
            Operation::RegisterOffset { register: VG, offset: 0, .. } => vector_words,
            Operation::RegisterOffset { register, offset, .. } if base.is_none() => {
                base = Some(register);
                offset as isize
            }
            Operation::UnsignedConstant { value } => value as isize,
            Operation::SignedConstant { value } => value as isize,
            Operation::PlusConstant { value } => pop()?.checked_add(value as isize)?,
            Operation::Plus => pop()?.checked_add(pop()?)?,
            Operation::Minus => pop()?.checked_neg()?.checked_add(pop()?)?,
            Operation::Mul => pop()?.checked_mul(pop()?)?,
            _ => return None,
        };
        *stack.get_mut(depth)? = value;
        depth += 1;
    }
    Some((base, stack[depth - 1]))
}

#[cfg(test)]
mod tests {
    use gimli::{Encoding, EndianSlice, Expression, Format, LittleEndian};

    use super::*;

    fn with_four_words(bytes: &[u8]) -> Option<RulePlace> {
        let encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
        evaluate(Expression(EndianSlice::new(bytes, LittleEndian)).operations(encoding), 4)
    }

    #[test]
    fn sizes_follow_the_length_of_a_vector() {
        // breg31 0; bregx VG 0; lit16; mul; plus_uconst 32; plus
        let top = [0x8f, 0, 0x92, 46, 0, 0x40, 0x1e, 0x23, 32, 0x22];
        assert_eq!(with_four_words(&top), Some((Some(Register(31)), 96)));
        // consts -16; plus; consts -8; bregx VG 0; mul; plus
        let saved = [0x11, 0x70, 0x22, 0x11, 0x78, 0x92, 46, 0, 0x1e, 0x22];
        assert_eq!(with_four_words(&saved), Some((None, -48)));
        // breg31 0; deref
        assert_eq!(with_four_words(&[0x8f, 0, 0x06]), None);
    }
}
