//! How to get from a frame to its caller's, according to the module's `.eh_frame`.

use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry, NativeEndian,
    Operation, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
    UnwindTableRow,
};

use crate::arch;
use crate::loaded::Object;

type FrameSection<'a> = EhFrame<EndianSlice<'a, NativeEndian>>;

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
    /// From the top.
    pub return_address: isize,
    pub frame_pointer: Saved,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Top {
    FromSp(isize),
    FromFp(isize),
    /// Stored at this distance from the frame pointer, as gcc does when it realigns the stack.
    StoredAtFp(isize),
}

/// Where the caller's frame pointer is.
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
        let mut context = UnwindContext::<usize, Small>::new_in();
        let row =
            entry.unwind_info_for_address(section, bases, &mut context, address as u64).ok()?;
        Some(UnwindRow {
            addresses: row.start_address() as usize..row.end_address() as usize,
            step: UnwindStep::of(row, |it| operations(section, it, entry.cie().encoding())),
            is_outermost: row.register(arch::RETURN_ADDRESS) == Some(RegisterRule::Undefined),
        })
    }
}

impl UnwindStep {
    /// For code that keeps a chain of frame pointers, as Julia's does.
    pub const BY_FRAME_POINTER: UnwindStep =
        UnwindStep { top: Top::FromFp(16), return_address: -8, frame_pointer: Saved::AtTop(-16) };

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

    fn of(
        row: &UnwindTableRow<usize, Small>,
        decode: impl Fn(UnwindExpression<usize>) -> Option<(Register, isize, bool)>,
    ) -> Option<UnwindStep> {
        let top = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: arch::STACK_POINTER, offset } => {
                Top::FromSp(offset as isize)
            }
            CfaRule::RegisterAndOffset { register: arch::FRAME_POINTER, offset } => {
                Top::FromFp(offset as isize)
            }
            CfaRule::RegisterAndOffset { .. } => return None,
            CfaRule::Expression(expression) => match decode(expression)? {
                (arch::FRAME_POINTER, offset, true) => Top::StoredAtFp(offset),
                _ => return None,
            },
        };
        let RegisterRule::Offset(return_address) = row.register(arch::RETURN_ADDRESS)? else {
            return None;
        };
        let frame_pointer = match row.register(arch::FRAME_POINTER) {
            None | Some(RegisterRule::SameValue) => Saved::InRegister,
            Some(RegisterRule::Offset(offset)) => Saved::AtTop(offset as isize),
            Some(RegisterRule::Expression(expression)) => match decode(expression) {
                Some((arch::FRAME_POINTER, offset, false)) => Saved::AtFp(offset),
                _ => Saved::Lost,
            },
            Some(_) => Saved::Lost,
        };
        Some(UnwindStep { top, return_address: return_address as isize, frame_pointer })
    }
}

/// Where an unwind is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct FramePosition {
    pub sp: usize,
    /// Where this frame's frame pointer lies. It is read only if a rule needs it: in other
    /// frames the register holds whatever the compiler likes, and would never match again.
    pub fp_at: Option<usize>,
}

impl UnwindStep {
    pub fn needs_frame_pointer(self) -> bool {
        !matches!(self.top, Top::FromSp(_)) || matches!(self.frame_pointer, Saved::AtFp(_))
    }

    /// Moves to the caller's frame, and gives the return address.
    pub fn take(
        self,
        position: &mut FramePosition,
        mut read: impl FnMut(usize) -> Option<usize>,
    ) -> Option<usize> {
        let fp = if self.needs_frame_pointer() { read(position.fp_at?)? } else { 0 };
        let top = match self.top {
            Top::FromSp(offset) => position.sp.checked_add_signed(offset)?,
            Top::FromFp(offset) => fp.checked_add_signed(offset)?,
            Top::StoredAtFp(offset) => read(fp.checked_add_signed(offset)?)?,
        };
        position.fp_at = match self.frame_pointer {
            Saved::InRegister => position.fp_at,
            Saved::AtTop(offset) => top.checked_add_signed(offset),
            Saved::AtFp(offset) => fp.checked_add_signed(offset),
            Saved::Lost => None,
        };
        position.sp = (top > position.sp).then_some(top)?;
        read(top.checked_add_signed(self.return_address)?).map(arch::code_address)
    }
}

/// An expression of the form "register plus offset", and whether it then dereferences that.
fn operations(
    section: &FrameSection,
    expression: UnwindExpression<usize>,
    encoding: gimli::Encoding,
) -> Option<(Register, isize, bool)> {
    let mut operations = expression.get(section).ok()?.operations(encoding);
    let Operation::RegisterOffset { register, offset, .. } = operations.next().ok()?? else {
        return None;
    };
    match (operations.next().ok()?, operations.next().ok()?) {
        (None, _) => Some((register, offset as isize, false)),
        (Some(Operation::Deref { .. }), None) => Some((register, offset as isize, true)),
        _ => None,
    }
}
