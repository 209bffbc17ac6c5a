//! How to get from a frame to its caller's, according to the module's `.eh_frame`.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, NativeEndian,
    Operation, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
    UnwindTableRow,
};

use super::scalable;
use crate::arch;
use crate::loaded::Object;

type FrameSection<'a> = EhFrame<EndianSlice<'a, NativeEndian>>;
type Operations<'a> = gimli::OperationIter<EndianSlice<'a, NativeEndian>>;

/// Room for the registers that a function saves. gimli's default takes 24 KiB of the program's stack.
struct Small;

impl gimli::UnwindContextStorage<usize> for Small {
    type Rules = [(Register, RegisterRule<usize>); 24];
    type Stack = [UnwindTableRow<usize, Small>; 3];
}

/// The rule for one instruction. The frame's top is the caller's stack pointer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct UnwindStep {
    pub top: Top,
    pub return_address: Saved,
    pub frame_pointer: Saved,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Top {
    FromSp(isize),
    FromFp(isize),
    /// Stored at this distance from the frame pointer, as gcc does when it realigns the stack.
    StoredAtFp(isize),
    /// Somewhere above the saved frame pointer and return address, which are counted from their end.
    AbovePair,
}

/// Where the caller's frame pointer is, or the return address.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Saved {
    InRegister,
    AtTop(isize),
    AtFp(isize),
    Lost,
}

/// The instructions of a function that have one rule.
pub(crate) struct UnwindRow {
    pub addresses: Range<usize>,
    pub step: Option<UnwindStep>,
    /// Whether the function says that it has no caller.
    pub is_outermost: bool,
}

impl UnwindRow {
    pub fn of<'a>(
        section: &FrameSection<'a>,
        bases: &BaseAddresses,
        entry: &FrameDescriptionEntry<EndianSlice<'a, NativeEndian>>,
        address: usize,
    ) -> Option<UnwindRow> {
        let mut section = *section;
        section.set_vendor(arch::UNWIND_DIALECT);
        let mut context = UnwindContext::<usize, Small>::new_in();
        let row =
            entry.unwind_info_for_address(&section, bases, &mut context, address as u64).ok()?;
        Some(UnwindRow {
            addresses: row.start_address() as usize..row.end_address() as usize,
            step: UnwindStep::of(row, |it| {
                Some(it.get(&section).ok()?.operations(entry.cie().encoding()))
            }),
            is_outermost: row.register(arch::RETURN_ADDRESS) == Some(RegisterRule::Undefined),
        })
    }
}

impl UnwindStep {
    /// For code that keeps a chain of frame pointers, as Julia's does.
    pub const BY_FRAME_POINTER: UnwindStep = UnwindStep {
        top: if arch::HAS_LINK_REGISTER { Top::AbovePair } else { Top::FromFp(16) },
        return_address: Saved::AtTop(-8),
        frame_pointer: Saved::AtTop(-16),
    };

    /// `None` at the outermost frame, and for code that has no rule or an exotic one, such as a
    /// signal's frame. A stack then ends there rather than go on by guesswork.
    pub fn at(object: &Object, address: usize) -> Option<UnwindStep> {
        let (index, _) = object.segments(libc::PT_GNU_EH_FRAME).next()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.start as u64);
        let index = EhFrameHdr::new(object.bytes_from(index.start)?, NativeEndian);
        let index = index.parse(&bases, size_of::<usize>() as u8).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        let section = EhFrame::new(object.bytes_from(start as usize)?, NativeEndian);
        let bases = bases.set_eh_frame(start);
        let entry = (index.table()?)
            .fde_for_address(&section, &bases, address as u64, EhFrame::cie_from_offset)
            .ok()?;
        UnwindRow::of(&section, &bases, &entry, address)?.step
    }

    fn of<'a>(
        row: &UnwindTableRow<usize, Small>,
        decode: impl Fn(UnwindExpression<usize>) -> Option<Operations<'a>>,
    ) -> Option<UnwindStep> {
        let plain = |expression| register_and_offset(decode(expression)?);
        let scaled =
            |expression| scalable::evaluate(decode(expression)?, arch::scalable_vector_words()?);
        let counted_from = |register, offset| match register {
            arch::STACK_POINTER => Some(Top::FromSp(offset)),
            arch::FRAME_POINTER => Some(Top::FromFp(offset)),
            _ => None,
        };
        let top = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                counted_from(register, offset as isize)?
            }
            CfaRule::Expression(expression) => match plain(expression) {
                Some((arch::FRAME_POINTER, offset, true)) => Top::StoredAtFp(offset),
                _ => scaled(expression).and_then(|(base, offset)| counted_from(base?, offset))?,
            },
        };
        let saved = |register| match row.register(register) {
            None | Some(RegisterRule::SameValue) => Saved::InRegister,
            Some(RegisterRule::Offset(offset)) => Saved::AtTop(offset as isize),
            Some(RegisterRule::Expression(it)) => match (plain(it), scaled(it), top) {
                (Some((arch::FRAME_POINTER, offset, false)), ..) => Saved::AtFp(offset),
                (_, Some((None, offset)), _) => Saved::AtTop(offset),
                (_, Some((Some(arch::STACK_POINTER), offset)), Top::FromSp(size)) => {
                    Saved::AtTop(offset.wrapping_sub(size))
                }
                _ => Saved::Lost,
            },
            Some(_) => Saved::Lost,
        };
        let return_address = saved(arch::RETURN_ADDRESS);
        let is_found = match return_address {
            Saved::AtTop(_) => true,
            Saved::InRegister | Saved::AtFp(_) => arch::HAS_LINK_REGISTER,
            Saved::Lost => false,
        };
        is_found.then(|| UnwindStep {
            top,
            return_address,
            frame_pointer: saved(arch::FRAME_POINTER),
        })
    }
}

/// Where an unwind is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FramePosition {
    pub sp: usize,
    /// If not, `sp` is only a lower bound, and the frame must be found by its frame pointer.
    pub is_sp_exact: bool,
    /// Where this frame's frame pointer lies. It is read only if a rule needs it: in other
    /// frames the register holds whatever the compiler likes, and would never match again.
    pub fp_at: Option<usize>,
    /// Where the link register's value lies. Only the innermost frame can have one.
    pub link_at: Option<usize>,
    /// Where the address in this frame's code was read, or 0.
    pub address_at: usize,
}

impl FramePosition {
    pub fn new(sp: usize, fp_at: Option<usize>) -> FramePosition {
        FramePosition { sp, is_sp_exact: true, fp_at, link_at: None, address_at: 0 }
    }
}

impl UnwindStep {
    pub fn needs_frame_pointer(self) -> bool {
        !matches!(self.top, Top::FromSp(_))
            || matches!(self.frame_pointer, Saved::AtFp(_))
            || matches!(self.return_address, Saved::AtFp(_))
    }

    pub fn needs_link_register(self) -> bool {
        matches!(self.return_address, Saved::InRegister)
    }

    /// Moves to the caller's frame, and gives the return address.
    pub fn take(
        mut self,
        position: &mut FramePosition,
        mut read: impl FnMut(usize) -> Option<usize>,
    ) -> Option<usize> {
        if let (false, Top::FromSp(_)) = (position.is_sp_exact, self.top) {
            // The frame pointer points at the place where the caller's is saved.
            let Saved::AtTop(offset) = self.frame_pointer else { return None };
            self.top = Top::FromFp(offset.checked_neg()?);
        }
        let fp = if self.needs_frame_pointer() { read(position.fp_at?)? } else { 0 };
        let top = match self.top {
            Top::FromSp(offset) => position.sp.checked_add_signed(offset)?,
            Top::FromFp(offset) => fp.checked_add_signed(offset)?,
            Top::StoredAtFp(offset) => read(fp.checked_add_signed(offset)?)?,
            Top::AbovePair => fp.checked_add(16)?,
        };
        let place = |saved, register_at| match saved {
            Saved::InRegister => register_at,
            Saved::AtTop(offset) => top.checked_add_signed(offset),
            Saved::AtFp(offset) => fp.checked_add_signed(offset),
            Saved::Lost => None,
        };
        // A function that keeps its return address in a register may have no frame at all.
        (top > position.sp || top == position.sp && self.needs_link_register()).then_some(())?;
        *position = FramePosition {
            sp: top,
            is_sp_exact: !matches!(self.top, Top::AbovePair),
            fp_at: place(self.frame_pointer, position.fp_at),
            link_at: None,
            address_at: place(self.return_address, position.link_at)?,
        };
        read(position.address_at).map(arch::code_address)
    }
}

/// An expression of the form "register plus offset", and whether it then dereferences that.
fn register_and_offset(mut operations: Operations) -> Option<(Register, isize, bool)> {
    let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else {
        return None;
    };
    match (operations.next().ok()?, operations.next().ok()?) {
        (None, _) => Some((register, offset as isize, false)),
        (Some(Operation::Deref { .. }), None) => Some((register, offset as isize, true)),
        _ => None,
    }
}
