//! Gives each sampled thread a stack for signals, so that a sample takes none of a small stack or
//! a fiber's. The program cannot see it, and its own takes over if that is large enough.

use std::cell::Cell;
use std::{io, ptr};

use libc::{SS_DISABLE, SS_ONSTACK, stack_t};

use crate::system;

/// The program's handlers may run on it too. What is never touched costs nothing.
const SIZE: usize = 256 << 10;
/// A multiple of every page size in use.
const GUARD: usize = 64 << 10;
/// Room for the program's handler, and for a sample on top of it.
const LEAST_OF_THEIRS: usize = 64 << 10;

const NONE: stack_t = stack_t { ss_sp: ptr::null_mut(), ss_flags: SS_DISABLE, ss_size: 0 };

thread_local! {
    static OURS: Cell<stack_t> = const { Cell::new(NONE) };
    /// What the program believes to be in force, while ours is.
    static THEIRS: Cell<stack_t> = const { Cell::new(NONE) };
}

#[derive(Clone, Copy)]
pub(super) struct SignalStack(stack_t);

impl SignalStack {
    pub fn new() -> Option<SignalStack> {
        let start = system::fresh_memory(GUARD + SIZE)?.as_ptr();
        // SAFETY: the memory is ours.
        unsafe { system::call(libc::SYS_mprotect, [start.expose_provenance(), GUARD, 0]) }.ok()?;
        let ss_sp = start.wrapping_add(GUARD).cast();
        Some(SignalStack(stack_t { ss_sp, ss_flags: 0, ss_size: SIZE }))
    }

    /// Makes it the calling thread's.
    pub fn take_up(self) -> Option<()> {
        let present = exchange(None).ok()?;
        OURS.set(self.0);
        change_signal_stack(Some(present)).ok().map(drop)
    }

    /// Takes it from the calling thread, for another to use.
    pub fn put_down(self) {
        if exchange(None).is_ok_and(|present| present.ss_sp == self.0.ss_sp) {
            let _ = exchange(Some(THEIRS.get()));
        }
        OURS.set(NONE);
    }
}

fn exchange(new: Option<stack_t>) -> io::Result<stack_t> {
    let (new, mut old) = (new.as_ref().map_or(0, |it| ptr::from_ref(it).expose_provenance()), NONE);
    // SAFETY: both are null or a `stack_t`. Whoever sets a stack vouches for its memory.
    unsafe { system::call(libc::SYS_sigaltstack, [new, (&raw mut old).expose_provenance()]) }
        .map(|_| old)
}

/// Does what `sigaltstack` does, as the program would see it with no sampler, and returns the old
/// stack.
pub fn change_signal_stack(new: Option<stack_t>) -> io::Result<stack_t> {
    let (ours, theirs) = (OURS.get(), THEIRS.get());
    // The kernel checks the request first.
    let old = exchange(new)?;
    let is_too_small = |it: &stack_t| it.ss_flags & SS_DISABLE != 0 || it.ss_size < LEAST_OF_THEIRS;
    if let Some(new) = new.filter(|it| is_too_small(it) && !ours.ss_sp.is_null()) {
        THEIRS.set(if new.ss_flags & SS_DISABLE == 0 { new } else { NONE });
        exchange(Some(ours))?;
    }
    Ok(match old.ss_sp == ours.ss_sp && !ours.ss_sp.is_null() {
        true if theirs.ss_sp.is_null() => NONE,
        true => stack_t { ss_flags: theirs.ss_flags | old.ss_flags & SS_ONSTACK, ..theirs },
        false => old,
    })
}
