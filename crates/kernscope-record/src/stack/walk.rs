//! The full unwind, which also notes each word that its result depends on.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::language::Return;
use super::memo::Check;
use super::reader::{StackReader, own_stack};
use super::step::{Saved, Top, UnwindStep};
use crate::{arch, loaded, memory};

/// Code with no module keeps a chain of frame pointers.
const JIT_STEP: UnwindStep =
    UnwindStep { top: Top::FromFp(16), return_address: -8, frame_pointer: Saved::AtTop(-16) };

#[derive(Default)]
pub(super) struct Walker {
    /// Where a walk starts.
    pub pc: usize,
    pub sp: usize,
    /// The frame pointer there. Kept in memory, it can be checked like any stack word.
    first_fp: Cell<usize>,
    /// The thread's own stack, from the first walk on.
    own: Option<Range<usize>>,
    /// `None` for an address outside every module.
    code: HashMap<usize, Option<Option<UnwindStep>>, FixedState>,
}

impl Walker {
    /// Starts from the frame that this is inlined into.
    #[inline(always)]
    pub fn start_here(&mut self) {
        let registers = arch::registers();
        (self.pc, self.sp) = (registers.pc, registers.sp);
        self.first_fp.set(registers.fp);
    }

    /// Whether the start is known to be on the thread's own stack, and not on a fiber's.
    #[inline(always)]
    pub fn is_on_own_stack(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.contains(&self.sp))
    }

    pub fn forget_code(&mut self) {
        self.code.clear();
    }

    /// Whether the new thread's stack lies elsewhere.
    pub fn change_thread(&mut self) -> bool {
        self.own.as_mut().is_some_and(|own| std::mem::replace(own, own_stack()) != *own)
    }

    /// # Safety
    /// The frame of the last `start_here` is this thread's, and live while the result is used.
    pub unsafe fn reader(&self) -> StackReader {
        let own = self.own.clone().unwrap_or_default();
        // SAFETY: the caller's promise.
        unsafe { StackReader::new(self.sp, &own, self.first_fp.as_ptr()) }
    }

    /// Up to `depth` frames, and the words that they depend on.
    ///
    /// # Safety
    /// The frame of the last `start_here` is this thread's, and live.
    pub unsafe fn walk(&mut self, depth: usize, has_jit: bool) -> (Vec<Return>, Vec<Check>) {
        self.own.get_or_insert_with(own_stack);
        if !memory::make_room(&mut self.code) {
            self.forget_code();
        }
        let mut cursor = FrameCursor {
            sp: self.sp,
            fp_at: Some(self.first_fp.as_ptr() as usize),
            // SAFETY: the caller's promise.
            reader: unsafe { self.reader() },
            checks: Vec::new(),
        };
        let mut returns = Vec::new();
        let mut step = self.code_at(self.pc).flatten();
        while returns.len() < depth
            && let Some(address) = step.and_then(|step| cursor.unwind(step)).map(arch::code_address)
        {
            // The call is the instruction before, and may be the last of its function.
            let code = self.code_at(address.wrapping_sub(1));
            step = code.unwrap_or(has_jit.then_some(JIT_STEP));
            returns.push(Return { address, sp: cursor.sp, is_jit: code.is_none() });
        }
        (returns, cursor.checks)
    }

    fn code_at(&mut self, address: usize) -> Option<Option<UnwindStep>> {
        *self
            .code
            .entry(address)
            .or_insert_with(|| loaded::at(address, |object| UnwindStep::at(object, address)))
    }
}

struct FrameCursor {
    sp: usize,
    /// Where this frame's frame pointer lies. It is read only if a rule needs it: in other
    /// frames the register holds whatever the compiler likes, and would never match again.
    fp_at: Option<usize>,
    reader: StackReader,
    checks: Vec<Check>,
}

impl FrameCursor {
    /// Moves to the caller's frame, and gives the return address.
    fn unwind(&mut self, step: UnwindStep) -> Option<usize> {
        let needs_fp =
            !matches!(step.top, Top::FromSp(_)) || matches!(step.frame_pointer, Saved::AtFp(_));
        let fp = if needs_fp { self.read(self.fp_at?)? } else { 0 };
        let top = match step.top {
            Top::FromSp(offset) => self.sp.checked_add_signed(offset)?,
            Top::FromFp(offset) => fp.checked_add_signed(offset)?,
            Top::StoredAtFp(offset) => self.read(fp.checked_add_signed(offset)?)?,
        };
        self.fp_at = match step.frame_pointer {
            Saved::InRegister => self.fp_at,
            Saved::AtTop(offset) => top.checked_add_signed(offset),
            Saved::AtFp(offset) => fp.checked_add_signed(offset),
            Saved::Lost => None,
        };
        self.sp = (top > self.sp).then_some(top)?;
        self.read(top.checked_add_signed(step.return_address)?)
    }

    fn read(&mut self, address: usize) -> Option<usize> {
        let value = self.reader.read(address)?;
        self.checks.push(Check { address, value });
        Some(value)
    }
}
