//! The full unwind, which also notes each word that its result depends on.

use std::cell::Cell;
use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use foldhash::fast::FixedState;

use super::language::Return;
use super::memo::Check;
use super::step::{Saved, Step, Top};
use crate::arch::{self, Registers};
use crate::loaded;

/// Code with no module keeps a chain of frame pointers.
const JIT_STEP: Step =
    Step { top: Top::FromFp(16), return_address: -8, frame_pointer: Saved::AtTop(-16) };

#[derive(Default)]
pub(super) struct Walker {
    /// The frame pointer at the origin. Kept in memory, it can be checked like any stack word.
    first_fp: Cell<usize>,
    bounds: Option<Range<usize>>,
    /// `None` for an address outside every module.
    code: HashMap<usize, Option<Option<Step>>, FixedState>,
}

impl Walker {
    #[inline(always)]
    pub fn start_at(&self, registers: Registers) {
        self.first_fp.set(registers.fp);
    }

    pub fn forget_code(&mut self) {
        self.code.clear();
    }

    pub fn change_thread(&mut self) {
        self.bounds = None;
    }

    /// Up to `depth` frames, and the words that they depend on.
    ///
    /// # Safety
    /// `registers` are those of a live frame of this thread, as given to `start_at`.
    pub unsafe fn walk(
        &mut self,
        registers: Registers,
        depth: usize,
        has_jit: bool,
    ) -> (Vec<Return>, Vec<Check>) {
        let bounds = self.bounds.get_or_insert_with(stack_bounds).clone();
        let mut cursor = Cursor {
            sp: registers.sp,
            fp_at: Some(self.first_fp.as_ptr() as usize),
            first_fp: self.first_fp.as_ptr() as usize,
            bounds: bounds.contains(&registers.sp).then_some(bounds),
            checks: Vec::new(),
        };
        let mut returns = Vec::new();
        let mut step = self.code_at(registers.pc).flatten();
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

    fn code_at(&mut self, address: usize) -> Option<Option<Step>> {
        *self
            .code
            .entry(address)
            .or_insert_with(|| loaded::at(address, |object| Step::at(object, address)))
    }
}

struct Cursor {
    sp: usize,
    /// Where this frame's frame pointer lies. It is read only if a rule needs it: in other
    /// frames the register holds whatever the compiler likes, and would never match again.
    fp_at: Option<usize>,
    first_fp: usize,
    /// The thread's own stack, unless the walk began on a fiber's.
    bounds: Option<Range<usize>>,
    checks: Vec<Check>,
}

impl Cursor {
    /// Moves to the caller's frame, and gives the return address.
    fn unwind(&mut self, step: Step) -> Option<usize> {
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
        // The memo reads each word again with no test, so one that a stray frame pointer found
        // off the stack will not do: it may be unmapped by then.
        let is_lasting = || match &self.bounds {
            Some(bounds) => bounds.contains(&address),
            None => is_readable(address),
        };
        if !address.is_multiple_of(size_of::<usize>())
            || !(address == self.first_fp || is_lasting())
        {
            return None;
        }
        // SAFETY: the word is aligned, and was just found to be readable.
        let value = unsafe { (address as *const usize).read_volatile() };
        self.checks.push(Check { address, value });
        Some(value)
    }
}

fn stack_bounds() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used and destroyed only once they are initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start as usize..start as usize + size
}

/// For fibers, whose stacks have no known bounds. The kernel reads a signal mask before it
/// rejects the operation, so the error tells whether the read worked, and nothing is changed.
fn is_readable(address: usize) -> bool {
    const NO_SUCH_OPERATION: libc::c_long = -1;
    // SAFETY: the call fails either way, and writes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_OPERATION, address, 0usize, 8usize) };
    address != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_walk_from_a_fiber_reads_outside_the_threads_stack() {
        let (local, boxed) = (7usize, Box::new(9usize));
        let addresses = [&raw const local, &raw const *boxed].map(|word| word as usize);
        let read = |bounds| {
            let mut cursor = Cursor { sp: 0, fp_at: None, first_fp: 0, bounds, checks: Vec::new() };
            addresses.map(|address| cursor.read(address))
        };
        assert_eq!(read(Some(stack_bounds())), [Some(7), None]);
        assert_eq!(read(None), [Some(7), Some(9)]);
    }
}
