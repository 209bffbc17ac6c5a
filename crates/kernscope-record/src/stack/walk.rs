//! The full unwind, which also notes each word that its result depends on.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;

use super::language::Return;
use super::memo::Check;
use super::reader::{StackReader, own_stack};
use super::step::{FramePosition, UnwindStep};
use crate::{arch, loaded, memory};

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
        let mut position = FramePosition::new(self.sp, Some(self.first_fp.as_ptr().addr()));
        // SAFETY: the caller's promise.
        let (mut reader, mut checks) = (unsafe { self.reader() }, Vec::new());
        let mut read =
            |address| reader.read(address).inspect(|&value| checks.push(Check { address, value }));
        let mut returns = Vec::new();
        let mut step = self.code_at(self.pc, has_jit).flatten();
        while returns.len() < depth
            && let Some(address) = step.and_then(|step| step.take(&mut position, &mut read))
        {
            // The call is the instruction before, and may be the last of its function.
            let code = self.code_at(address.wrapping_sub(1), has_jit);
            step = code.unwrap_or(has_jit.then_some(UnwindStep::BY_FRAME_POINTER));
            returns.push(Return { address, sp: position.sp, is_jit: code.is_none() });
        }
        (returns, checks)
    }

    fn code_at(&mut self, address: usize, has_jit: bool) -> Option<Option<UnwindStep>> {
        let step = |object: &loaded::Object| {
            // Julia's package images have no index of their rules, but keep frame pointers.
            let is_julias = has_jit && object.segments(libc::PT_GNU_EH_FRAME).next().is_none();
            UnwindStep::at(object, address).or(is_julias.then_some(UnwindStep::BY_FRAME_POINTER))
        };
        *self.code.entry(address).or_insert_with(|| loaded::at(address, step))
    }
}
