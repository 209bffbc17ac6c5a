//! What a sample needs to know of a process and a thread, in plain words that any reader can load:
//! a signal handler, which may not use thread-locals, or `kernscope run`, from outside.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use bytemuck::{Pod, Zeroable};

/// Facts of the process. Addresses are 0 where there is no such thing.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub struct Beacon<Word = u64> {
    /// The start of the recording, by which an outside reader knows that no `exec` has come between.
    pub start_ns: Word,
    /// The kernel's id for the lead thread.
    pub lead_thread: Word,
    /// The address of that thread's [`ThreadPlace`].
    pub lead_place: Word,
    /// The address of that thread's state in Python.
    pub lead_python_thread: Word,
    /// An address in the program's own file.
    pub program: Word,
    /// How many libraries have been seen to be unloaded.
    pub unloads: Word,
    /// The 11 of Python 3.11.
    pub python_minor: Word,
    /// The address of `PyCode_Type`.
    pub python_code_type: Word,
    /// The address of `PyGILState_GetThisThreadState`.
    pub python_this_thread: Word,
    /// The address of `jl_filename`, the file of Julia's current top-level statement.
    pub julia_file: Word,
    /// The address of `jl_lineno`, its line.
    pub julia_line: Word,
}

// SAFETY: both are words of one type, with no padding, and any bits are valid.
unsafe impl Zeroable for Beacon {}
// SAFETY: as above.
unsafe impl Pod for Beacon {}
// SAFETY: as above.
unsafe impl Zeroable for ThreadPlace {}
// SAFETY: as above.
unsafe impl Pod for ThreadPlace {}

/// This process's.
// SAFETY: zeros are valid atomics.
pub static BEACON: Beacon<AtomicU64> = unsafe { std::mem::zeroed() };

/// Ties the beacon to the recording that starts at `start_ns`, and returns its address.
pub(crate) fn light(start_ns: u64) -> u64 {
    BEACON.start_ns.store(start_ns, Relaxed);
    (&raw const BEACON).addr() as u64
}

/// Where in the tree a thread is. Each is a node's id, or 0.
#[derive(Debug, Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct ThreadPlace<Word = u32> {
    /// Inside its innermost open scope.
    pub scope: Word,
    /// Its innermost part of a team's work, and what `scope` was when that began.
    pub part: Word,
    pub scope_of_part: Word,
    /// Where another thread has put it.
    pub inherited: Word,
}

impl ThreadPlace {
    pub fn innermost(self) -> u32 {
        match self {
            ThreadPlace { part: 1.., .. } if self.scope == self.scope_of_part => self.part,
            ThreadPlace { scope: 1.., .. } => self.scope,
            _ => self.inherited,
        }
    }
}

thread_local! {
    // SAFETY: zeros are valid atomics.
    static PLACE: ThreadPlace<AtomicU32> = const { unsafe { std::mem::zeroed() } };
}

/// The calling thread's. It must not be used once that thread has ended.
pub(crate) fn own_place() -> &'static ThreadPlace<AtomicU32> {
    // SAFETY: a thread-local without a destructor lives as long as its thread.
    unsafe { &*PLACE.with(std::ptr::from_ref) }
}

/// Makes the calling thread, which has this id, the one whose blocked time is sampled.
pub(crate) fn take_the_lead(thread: u32) {
    BEACON.lead_place.store(std::ptr::from_ref(own_place()).addr() as u64, Relaxed);
    BEACON.lead_thread.store(thread.into(), Relaxed);
}
