//! Tells which stack a launch came from, without unwinding it again.
//!
//! An unwind is a function of the registers that it starts from and the stack words that it
//! reads. [`memo`] remembers those words, so a stack that has been seen costs one comparison a
//! frame. Only a new one takes the [`walk`].

mod hint;
pub mod language;
mod memo;
mod reader;
mod recorded;
mod scalable;
pub(crate) mod step;
mod walk;

use crate::guest::Unnoticed;
use crate::loaded;
pub use hint::{Hint, WrittenSite};
use language::{Languages, ScriptFrame};
pub(crate) use memo::Known;
use memo::{Memo, WalkStart};
pub(crate) use recorded::Recorded;
use walk::Walker;

const MAX_DEPTH: usize = 128;
/// Branching recursion makes stacks without end. Past this many, only their inner frames count.
const MANY_STACKS: usize = 20_000;
const DEPTH_WHEN_MANY: usize = 12;
const CUT_SHORT: &str = "Launches came from so many different stacks that only the innermost \
    frames of later ones were kept; a launch behind many wrappers may have no site";

/// One level of a stack.
pub(crate) enum WalkedLevel {
    Return(usize),
    Script(ScriptFrame),
}

/// Gives new stacks their ids.
pub(crate) trait Registry {
    /// The id of a stack, innermost level first. The same stack may come again.
    fn register(&mut self, hint: Hint, levels: Vec<WalkedLevel>) -> u32;
    fn len(&self) -> usize;
    /// A library has been unloaded, so addresses mean other things now.
    fn forget_addresses(&mut self);
    fn warn(&mut self, text: &'static str);
    /// Whether there is room for one more stack. If not, a new one gets the id 0.
    fn make_room(&mut self) -> bool {
        true
    }
}

/// One thread's stacks.
pub(crate) struct Stacks<Ids> {
    epoch: u64,
    /// Of walks on the thread's own stack, whose words stay mapped.
    memo: Memo,
    /// Of walks from fibers. One may stray past its stack's end, to memory that is gone by now.
    fiber_memo: Memo,
    walker: Walker,
    languages: Languages,
    pub ids: Ids,
}

impl<Ids: Registry> Stacks<Ids> {
    pub fn new(ids: Ids) -> Self {
        Stacks {
            epoch: 0,
            memo: Memo::default(),
            fiber_memo: Memo::default(),
            walker: Walker::default(),
            languages: Languages::default(),
            ids,
        }
    }

    /// The caller's stack, which is likely to be `guess`. `self` must not move between calls.
    #[inline(always)]
    pub fn identify(&mut self, hint: Hint, guess: Known) -> Known {
        self.start_here(hint);
        // SAFETY: the start is this very frame, which `black_box` keeps from a tail call.
        std::hint::black_box(unsafe { self.identify_start(hint, guess) })
    }

    /// Notes the frame that this is inlined into, unless `hint` stands in for the stack.
    #[inline(always)]
    pub fn start_here(&mut self, hint: Hint) {
        if !hint.stands_in_for_stack() {
            self.walker.start_here();
        }
    }

    /// Whether comparisons alone show that the stack at the start is `guess`.
    ///
    /// # Safety
    /// `start_here` was last called with this `hint`, on this thread, and its frame is live.
    #[inline(always)]
    pub unsafe fn confirms(&self, hint: Hint, guess: Known) -> bool {
        self.epoch == loaded::epoch()
            && (hint.stands_in_for_stack() || self.languages.is_empty())
            // SAFETY: the caller's promise.
            && self.memo.confirms(&self.origin(hint, || 0), guess, |word| unsafe { reread(word) })
    }

    /// The stack at the start, which is likely to be `guess`.
    ///
    /// # Safety
    /// As for `confirms`.
    #[inline(always)]
    pub unsafe fn identify_start(&mut self, hint: Hint, guess: Known) -> Known {
        // SAFETY: the caller's promise.
        unsafe { if self.confirms(hint, guess) { guess } else { self.search(hint, guess) } }
    }

    /// The stack at the start, which `confirms` has not shown to be `guess`.
    ///
    /// # Safety
    /// As for `confirms`.
    #[inline(never)]
    pub unsafe fn search(&mut self, hint: Hint, guess: Known) -> Known {
        // SAFETY: the caller's promise.
        unsafe {
            // The epoch comes first, since the library that was unloaded may be a language's.
            let recalled = (self.epoch == loaded::epoch()).then(|| self.recall(hint, guess));
            recalled.flatten().unwrap_or_else(|| self.learn(hint))
        }
    }

    /// The words of the last thread's stack may be unmapped by now.
    pub fn change_thread(&mut self) {
        if self.walker.change_thread() {
            self.memo.clear();
        }
    }

    #[inline(always)]
    fn origin(&self, hint: Hint, script: impl FnOnce() -> u64) -> WalkStart {
        match hint.stands_in_for_stack() {
            true => WalkStart { hint, ..WalkStart::default() },
            false => WalkStart { pc: self.walker.pc, sp: self.walker.sp, hint, script: script() },
        }
    }

    #[inline(always)]
    unsafe fn recall(&self, hint: Hint, guess: Known) -> Option<Known> {
        let origin = &self.origin(hint, || self.languages.fingerprint());
        if !hint.stands_in_for_stack() && !self.walker.is_on_own_stack() {
            // SAFETY: as for `confirms`.
            let mut reader = unsafe { self.walker.reader() };
            return self.fiber_memo.recall(origin, |word| reader.read(word));
        }
        // SAFETY: as for `confirms`.
        let read = |word| unsafe { reread(word) };
        if !self.languages.is_empty() && self.memo.confirms(origin, guess, read) {
            return Some(guess);
        }
        self.memo.recall(origin, read)
    }

    #[cold]
    #[inline(never)]
    unsafe fn learn(&mut self, hint: Hint) -> Known {
        let _unnoticed = Unnoticed::begin();
        if !self.ids.make_room() {
            return Known::default();
        }
        let (loads, unloads) = loaded::poll();
        let has_new_language = self.languages.refresh(loads + unloads, |text| self.ids.warn(text));
        if self.epoch != unloads || has_new_language {
            self.epoch = unloads;
            self.forget_walks();
            self.walker.forget_code();
            self.ids.forget_addresses();
        }
        let origin = self.origin(hint, || self.languages.fingerprint());
        if hint.stands_in_for_stack() {
            let id = self.ids.register(hint, hint.levels());
            return self.memo.remember(origin, &[], id);
        }
        let depth = if self.ids.len() < MANY_STACKS { MAX_DEPTH } else { DEPTH_WHEN_MANY };
        // SAFETY: as for `confirms`.
        let (returns, checks) = unsafe { self.walker.walk(depth, self.languages.have_jit()) };
        let id = self.ids.register(hint, self.languages.weave(&returns));
        if depth == MAX_DEPTH && self.ids.len() >= MANY_STACKS {
            self.forget_walks();
            self.ids.warn(CUT_SHORT);
        }
        let memo =
            if self.walker.is_on_own_stack() { &mut self.memo } else { &mut self.fiber_memo };
        memo.remember(origin, &checks, id)
    }

    fn forget_walks(&mut self) {
        self.memo.clear();
        self.fiber_memo.clear();
    }
}

/// # Safety
/// `address` is a word of `Stacks::memo`, under the origin of a live frame. It is then the walker's
/// own, or between that frame and the top of the thread's stack.
#[inline(always)]
unsafe fn reread(address: usize) -> Option<usize> {
    // SAFETY: the caller's promise. Volatile, since the word is in another function's frame.
    Some(unsafe { (address as *const usize).read_volatile() })
}
