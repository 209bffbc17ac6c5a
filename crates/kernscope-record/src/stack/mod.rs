//! Tells which stack a launch came from, without unwinding it again.
//!
//! An unwind is a function of the registers that it starts from and the stack words that it
//! reads. [`memo`] remembers those words, so a stack that has been seen costs one comparison a
//! frame. Only a new one takes the [`walk`].

mod memo;
mod modules;
mod step;
mod walk;

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use foldhash::fast::FixedState;

use crate::arch::{self, Registers};
use crate::format::{self, Place};
use crate::guest::{SavedErrno, lock};
use crate::loaded;
use crate::process::Process;
use crate::storage::Writer;
pub(crate) use memo::Known;
use memo::{Memo, Origin};
pub(crate) use modules::Modules;
use walk::Walker;

const MAX_DEPTH: usize = 128;
/// Branching recursion makes stacks without end. Past this many, only their inner frames count.
const MANY_STACKS: usize = 20_000;
const DEPTH_WHEN_MANY: usize = 12;
const CUT_SHORT: &str = "Launches came from so many different stacks that only the innermost \
    frames of later ones were kept; a launch behind many wrappers may have no site";

/// What an OpenMP runtime is told about a construct, which names it better than the stack does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pragma {
    body: usize,
    location: usize,
}

impl Pragma {
    /// A construct known by the address of its outlined function.
    pub fn outlined(body: usize) -> Self {
        Pragma { body, location: 0 }
    }

    /// Adds clang's location text.
    ///
    /// # Safety
    /// `location` is null, or a string that stays unchanged for as long as its module is loaded.
    pub unsafe fn at(self, location: *const c_char) -> Self {
        Pragma { location: location as usize, ..self }
    }

    /// The construct as an entry point that is not given its function would know it.
    pub fn without_body(self) -> Self {
        Pragma { body: 0, ..self }
    }

    fn location(&self) -> &[u8] {
        match self.location {
            0 => &[],
            // SAFETY: the contract of `at`.
            text => unsafe { CStr::from_ptr(text as *const c_char) }.to_bytes(),
        }
    }
}

/// One thread's stacks.
#[derive(Default)]
pub(crate) struct Stacks {
    epoch: u64,
    memo: Memo,
    walker: Walker,
    /// By body and return addresses, and location text. These outlast an epoch.
    ids: HashMap<(Vec<Place>, Vec<u8>), u32, FixedState>,
    writer: Writer,
}

impl Stacks {
    /// The caller's stack, which is likely to be `guess`. `self` must not move between calls.
    #[inline(always)]
    pub fn identify(&mut self, process: &Process, pragma: Pragma, guess: Known) -> Known {
        let registers = arch::registers();
        self.walker.start_at(registers);
        let origin = Origin { pc: registers.pc, sp: registers.sp, pragma };
        // SAFETY: the origin is this very frame.
        if self.epoch == loaded::epoch() && unsafe { self.memo.confirms(&origin, guess) } {
            return guess;
        }
        // Not a tail call: the walk starts from this frame.
        std::hint::black_box(self.recall_or_learn(process, registers, pragma))
    }

    #[inline(never)]
    fn recall_or_learn(
        &mut self,
        process: &Process,
        registers: Registers,
        pragma: Pragma,
    ) -> Known {
        let origin = Origin { pc: registers.pc, sp: registers.sp, pragma };
        // SAFETY: the origin is the caller's frame.
        let recalled =
            (self.epoch == loaded::epoch()).then(|| unsafe { self.memo.recall(&origin) });
        recalled.flatten().unwrap_or_else(|| self.learn(process, registers, origin))
    }

    /// A new thread's stack may lie elsewhere.
    pub fn change_thread(&mut self) {
        self.walker.change_thread();
    }

    #[cold]
    #[inline(never)]
    fn learn(&mut self, process: &Process, registers: Registers, origin: Origin) -> Known {
        let _errno = SavedErrno::now();
        let (_, unloads) = loaded::poll();
        if self.epoch != unloads {
            self.epoch = unloads;
            self.memo.clear();
            self.walker.forget_code();
        }
        let depth = if self.ids.len() < MANY_STACKS { MAX_DEPTH } else { DEPTH_WHEN_MANY };
        let body = self.walker.place_of(process, origin.pragma.body);
        let mut places = vec![body];
        // SAFETY: the registers are the caller's, whose frame is live.
        let checks = unsafe { self.walker.walk(process, registers, depth, &mut places) };
        let key = (places, origin.pragma.location().to_vec());
        let id = *self.ids.entry(key).or_insert_with_key(|(places, location)| {
            let returns = &places[1..];
            let record = format::Stack { id: process.new_id(), depth: returns.len() as u32, body };
            self.writer.write(process, record, &[bytemuck::cast_slice(returns), location]);
            record.id
        });
        if depth == MAX_DEPTH && self.ids.len() == MANY_STACKS {
            self.memo.clear();
            lock(&process.ledger).warn(process, CUT_SHORT);
        }
        self.memo.remember(origin, &checks, id)
    }
}
