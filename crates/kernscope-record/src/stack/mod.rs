//! Tells which stack a launch came from, without unwinding it again.
//!
//! An unwind is a function of the registers that it starts from and the stack words that it
//! reads. [`memo`] remembers those words, so a stack that has been seen costs one comparison a
//! frame. Only a new one takes the [`walk`].

mod hint;
pub mod language;
mod memo;
pub(crate) mod modules;
mod recorded;
mod step;
mod walk;

use crate::arch::{self, Registers};
use crate::guest::Unnoticed;
use crate::loaded;
pub use hint::{Hint, Source};
use language::{Languages, ScriptFrame};
pub(crate) use memo::Known;
use memo::{Memo, Origin};
pub(crate) use recorded::Recorded;
use walk::Walker;

const MAX_DEPTH: usize = 128;
/// Branching recursion makes stacks without end. Past this many, only their inner frames count.
const MANY_STACKS: usize = 20_000;
const DEPTH_WHEN_MANY: usize = 12;
const CUT_SHORT: &str = "Launches came from so many different stacks that only the innermost \
    frames of later ones were kept; a launch behind many wrappers may have no site";

/// One level of a stack.
pub(crate) enum Level {
    Return(usize),
    Script(ScriptFrame),
}

/// Gives new stacks their ids.
pub(crate) trait Registry {
    /// The id of a stack, innermost level first. The same stack may come again.
    fn register(&mut self, hint: Hint, levels: Vec<Level>) -> u32;
    fn len(&self) -> usize;
    /// A library has been unloaded, so addresses mean other things now.
    fn forget_addresses(&mut self);
    fn warn(&mut self, text: &'static str);
}

/// One thread's stacks.
pub(crate) struct Stacks<Ids> {
    epoch: u64,
    memo: Memo,
    walker: Walker,
    languages: Languages,
    pub ids: Ids,
}

impl<Ids: Registry> Stacks<Ids> {
    pub fn new(ids: Ids) -> Self {
        Stacks {
            epoch: 0,
            memo: Memo::default(),
            walker: Walker::default(),
            languages: Languages::default(),
            ids,
        }
    }

    /// The caller's stack, which is likely to be `guess`. `self` must not move between calls.
    #[inline(always)]
    pub fn identify(&mut self, hint: Hint, guess: Known) -> Known {
        let registers = arch::registers();
        self.walker.start_at(registers);
        let origin = match hint.source() {
            Some(_) => Origin { hint, ..Origin::default() },
            None => Origin {
                pc: registers.pc,
                sp: registers.sp,
                hint,
                script: self.languages.fingerprint(),
            },
        };
        // SAFETY: the origin is this very frame.
        if self.epoch == loaded::epoch() && unsafe { self.memo.confirms(&origin, guess) } {
            return guess;
        }
        // Not a tail call: the walk starts from this frame.
        std::hint::black_box(self.recall_or_learn(registers, origin))
    }

    /// A new thread's stack may lie elsewhere.
    pub fn change_thread(&mut self) {
        self.walker.change_thread();
    }

    #[inline(never)]
    fn recall_or_learn(&mut self, registers: Registers, origin: Origin) -> Known {
        // SAFETY: the origin is the caller's frame.
        let recalled =
            (self.epoch == loaded::epoch()).then(|| unsafe { self.memo.recall(&origin) });
        recalled.flatten().unwrap_or_else(|| self.learn(registers, origin))
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, registers: Registers, mut origin: Origin) -> Known {
        let _unnoticed = Unnoticed::begin();
        let (loads, unloads) = loaded::poll();
        let has_new_language = self.languages.refresh(loads + unloads, |text| self.ids.warn(text));
        if self.epoch != unloads || has_new_language {
            self.epoch = unloads;
            self.memo.clear();
            self.walker.forget_code();
            self.ids.forget_addresses();
        }
        if let Some(source) = origin.hint.source() {
            let id = self.ids.register(Hint::default(), vec![Level::Script(source.frame())]);
            return self.memo.remember(origin, &[], id);
        }
        origin.script = self.languages.fingerprint();
        let depth = if self.ids.len() < MANY_STACKS { MAX_DEPTH } else { DEPTH_WHEN_MANY };
        // SAFETY: the registers are the caller's, whose frame is live.
        let (returns, checks) =
            unsafe { self.walker.walk(registers, depth, self.languages.have_jit()) };
        let id = self.ids.register(origin.hint, self.languages.weave(&returns));
        if depth == MAX_DEPTH && self.ids.len() >= MANY_STACKS {
            self.memo.clear();
            self.ids.warn(CUT_SHORT);
        }
        self.memo.remember(origin, &checks, id)
    }
}
