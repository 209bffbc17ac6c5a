//! Unwinds a thread that was stopped anywhere.
//!
//! Some frames have no rule that works: hand-written kernels such as OpenBLAS's, code made at run
//! time, and, from outside, any frame that needs the frame pointer. The caller of such a frame is
//! looked for on the stack. Stacks are littered with old return addresses, so a word counts only if
//! a call comes before it, and the unwind from there runs to its end.
//!
//! On Arm, the innermost function may have its return address only in the link register. From
//! outside that cannot be read, so the search then finds the caller's caller. Naming puts
//! the caller back.

use super::code_map::CodeMap;
use super::rules::{CodeFacts, RuleCache};
use crate::arch::{self, CallKind};
use crate::peek::{Copying, Peek};
use crate::stack::step::{FramePosition, Top, UnwindStep};

/// How many frames are followed, which bounds the time of a sample.
pub(super) const MOST_STEPS: usize = 8192;
const WORD: usize = size_of::<usize>();
/// How far above a frame its return address is looked for. OpenBLAS keeps 32 KiB in a frame.
const LARGEST_FRAME: usize = 80 << 10;
const MOST_CANDIDATES: usize = 12;
const MOST_SEARCHES: usize = 6;

/// Where a thread is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stopped {
    /// Like a return address, it is past the start of the instruction.
    pub address: usize,
    pub sp: usize,
    /// Where the frame pointer's value can be read.
    pub fp_at: Option<usize>,
    /// Likewise the link register's.
    pub link_at: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct NativeFrame {
    pub address: usize,
    pub code: CodeFacts,
    position: FramePosition,
}

/// Why there is no next frame.
#[derive(Clone, Copy, PartialEq)]
enum UnwindEnd {
    Outermost,
    NoFramePointer,
    NoLinkRegister,
    /// The rule gave an address at which no code is known.
    Unmapped,
    NoRule,
}

/// The results of the latest searches. A hot kernel is found at the same place again and again.
#[derive(bytemuck::Zeroable)]
pub(super) struct FoundCallers([FoundCaller; 8]);

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct FoundCaller {
    /// Of the frame that had no rule.
    sp: usize,
    /// The slots of the return addresses from there outwards, and what they held; then zeros.
    slots: [[usize; 2]; 24],
}

/// What a search needs. It reads wherever old words lead, and past the end of the stack.
pub(super) struct Searcher<'a, 'copies> {
    pub memory: &'a Copying<'copies>,
    pub found: &'a mut FoundCallers,
}

pub(super) struct Unwinder<'a, Memory> {
    pub map: &'a CodeMap,
    pub memory: &'a Memory,
    pub rules: &'a mut RuleCache,
    /// Whether code that was made at run time keeps a chain of frame pointers.
    pub has_julia: bool,
}

impl<Memory: Peek> Unwinder<'_, Memory> {
    /// Gives `visit` each frame, innermost first. Returns whether it met an address that may be in
    /// a library that the map does not have yet.
    pub fn unwind(
        &mut self,
        start: Stopped,
        searcher: &mut Searcher,
        mut visit: impl FnMut(&NativeFrame),
    ) -> bool {
        let position =
            FramePosition { link_at: start.link_at, ..FramePosition::new(start.sp, start.fp_at) };
        let code = self.rules.at_innermost(self.map, self.memory, start.address.wrapping_sub(1));
        let Some(code) = code else { return true };
        let mut frame = NativeFrame { address: start.address, code, position };
        let mut searches = 0..MOST_SEARCHES;
        for _ in 0..MOST_STEPS {
            visit(&frame);
            frame = match self.caller(&frame) {
                Ok(caller) => caller,
                Err(UnwindEnd::Outermost) => break,
                Err(end) => {
                    match searches.next().and_then(|_| self.find_caller(&frame, end, searcher)) {
                        Some(caller) => caller,
                        None => return end == UnwindEnd::Unmapped,
                    }
                }
            };
        }
        false
    }

    fn frame(&mut self, address: usize, position: FramePosition) -> Option<NativeFrame> {
        let code = self.rules.at(self.map, self.memory, address.wrapping_sub(1))?;
        Some(NativeFrame { address, code, position })
    }

    fn step_of(&self, frame: &NativeFrame) -> Option<UnwindStep> {
        let is_julias = self.has_julia && frame.code.mapping.frame_index == 0;
        frame.code.step.or(is_julias.then_some(UnwindStep::BY_FRAME_POINTER))
    }

    fn caller(&mut self, frame: &NativeFrame) -> Result<NativeFrame, UnwindEnd> {
        if frame.code.is_outermost {
            return Err(UnwindEnd::Outermost);
        }
        let (step, mut position) = (self.step_of(frame).ok_or(UnwindEnd::NoRule)?, frame.position);
        if step.needs_link_register() && position.link_at.is_none() {
            // Only the innermost function can have made no call.
            let is_innermost = position.address_at == 0;
            return Err(if is_innermost { UnwindEnd::NoLinkRegister } else { UnwindEnd::NoRule });
        }
        if step.needs_frame_pointer() && position.fp_at.is_none() {
            return Err(UnwindEnd::NoFramePointer);
        }
        let address =
            step.take(&mut position, |it| self.memory.field(it, 0)).ok_or(UnwindEnd::NoRule)?;
        self.frame(address, position).ok_or(UnwindEnd::Unmapped)
    }

    fn find_caller(
        &mut self,
        frame: &NativeFrame,
        end: UnwindEnd,
        searcher: &mut Searcher,
    ) -> Option<NativeFrame> {
        if frame.position.link_at.is_some()
            && let Some(caller) = self.reading(searcher.memory).caller_in_link_register(frame)
        {
            return Some(caller);
        }
        let sp = frame.position.sp;
        let known = &mut searcher.found.0[(sp >> 4 ^ sp >> 12) % 8];
        let holds = |&[slot, address]: &[usize; 2]| {
            slot == 0 || self.memory.field(slot, 0).map(arch::code_address) == Some(address)
        };
        if known.sp == sp && known.slots.iter().all(holds) {
            let [slot, address] = known.slots[0];
            return (slot != 0).then(|| self.caller_at(frame, slot, address))?;
        }
        let mut careful = self.reading(searcher.memory);
        let caller = careful.search(frame, end);
        // Code with no rule and no caller to find, as at the start of a fiber, is not searched again.
        let is_kept =
            caller.is_some() || frame.code.step.is_none() && frame.code.mapping.module != 0;
        *known = FoundCaller { sp: if is_kept { sp } else { 0 }, slots: [[0; 2]; _] };
        let chain = std::iter::successors(caller, |frame| careful.caller(frame).ok());
        known
            .slots
            .iter_mut()
            .zip(chain)
            .for_each(|(slot, it)| *slot = [it.position.address_at, it.address]);
        caller
    }

    fn reading<'a, Other>(&'a mut self, memory: &'a Other) -> Unwinder<'a, Other> {
        Unwinder { map: self.map, memory, rules: self.rules, has_julia: self.has_julia }
    }

    /// For an innermost function with no rule that works. A linker's stub leaves the stack pointer
    /// alone, and a hand-written kernel most often leaves the frame pointer.
    fn caller_in_link_register(&mut self, frame: &NativeFrame) -> Option<NativeFrame> {
        let read = |at: usize| self.memory.field::<usize>(at, 0);
        let address_at = frame.position.link_at?;
        let address = arch::code_address(read(address_at)?);
        let saved = frame.position.fp_at.and_then(|at| read(read(at)?.checked_add(WORD)?));
        // If the function has saved it, the frame pointer is no longer the caller's.
        (saved.map(arch::code_address) != Some(address)).then_some(())?;
        self.may_call(address, frame)?;
        let candidates = [false, true].into_iter().filter_map(|is_sp_exact| {
            let position =
                FramePosition { is_sp_exact, link_at: None, address_at, ..frame.position };
            let caller = self.frame(address, position)?;
            Some((self.strays_from(caller)?, caller))
        });
        candidates.min_by_key(|it| it.0).map(|it| it.1)
    }

    fn caller_at(
        &mut self,
        frame: &NativeFrame,
        slot: usize,
        address: usize,
    ) -> Option<NativeFrame> {
        let position = FramePosition {
            is_sp_exact: !arch::HAS_LINK_REGISTER,
            address_at: slot,
            ..FramePosition::new(slot + WORD, self.fp_beside(frame, slot))
        };
        self.frame(address, position)
    }

    /// The best guess at the caller of `frame`: that with the fewest calls that lead elsewhere than
    /// to the next frame in. A true stack has one for each tail call, and a stale one has more.
    fn search(&mut self, frame: &NativeFrame, end: UnwindEnd) -> Option<NativeFrame> {
        let CodeFacts { mapping, .. } = frame.code;
        // A hand-written kernel is called by its own library.
        let is_local =
            matches!(end, UnwindEnd::NoRule | UnwindEnd::Unmapped) && mapping.module != 0;
        let (mut best, mut tries) = (None::<(usize, NativeFrame)>, 0..MOST_CANDIDATES);
        let sp = frame.position.sp.next_multiple_of(WORD);
        for slot in (sp..sp.saturating_add(LARGEST_FRAME)).step_by(WORD) {
            let Some(address) = self.memory.field(slot, 0).map(arch::code_address) else { break };
            let is_code = match is_local {
                true => (mapping.start..mapping.end).contains(&address),
                false => self.map.find(address).is_some(),
            };
            let is_caller = |is_to_it| is_to_it || end == UnwindEnd::NoLinkRegister;
            if !is_code || !self.may_call(address, frame).is_some_and(is_caller) {
                continue;
            }
            let caller = self.caller_at(frame, slot, address)?;
            if let Some(strays) = self.strays_from(caller)
                && best.is_none_or(|(fewest, _)| strays < fewest)
            {
                best = Some((strays, caller));
            }
            if matches!(best, Some((0, _))) || tries.next().is_none() {
                break;
            }
        }
        best.map(|(_, caller)| caller)
    }

    /// Where the caller's frame pointer is, given the `slot` of the return address.
    fn fp_beside(&self, frame: &NativeFrame, slot: usize) -> Option<usize> {
        match self.step_of(frame).map(|step| step.top) {
            _ if arch::HAS_LINK_REGISTER => Some(slot - WORD),
            Some(Top::FromFp(_)) => Some(slot - WORD),
            _ => frame.position.fp_at.filter(|_| slot == frame.position.sp),
        }
    }

    /// How many calls from `frame` outwards lead elsewhere; `None` if the unwind comes to no good end.
    fn strays_from(&mut self, mut frame: NativeFrame) -> Option<usize> {
        let mut strays = 0;
        for _ in 0..MOST_STEPS {
            let caller = match self.caller(&frame) {
                Ok(caller) => caller,
                Err(UnwindEnd::Outermost | UnwindEnd::NoFramePointer) => break,
                Err(_) => return None,
            };
            strays += usize::from(!self.may_call(caller.address, &frame)?);
            frame = caller;
        }
        Some(strays)
    }

    /// Whether the call that returns to `address` can be to the function of `callee`; `None` if there
    /// is no call.
    fn may_call(&self, address: usize, callee: &NativeFrame) -> Option<bool> {
        Some(match arch::call_before(self.memory.field(address.checked_sub(8)?, 0)?)? {
            CallKind::Indirect => true,
            CallKind::Direct(distance) => {
                let (target, code) = (address.wrapping_add_signed(distance), callee.code);
                let is_near = (code.mapping.start..callee.address).contains(&target);
                target == code.function
                    || code.function == 0 && is_near
                    || arch::is_linker_stub(self.memory.field(target, 0)?)
            }
        })
    }
}
