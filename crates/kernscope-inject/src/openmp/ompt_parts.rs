//! The events of the tool interface that come from inside a parallel region.
//!
//! A task's word is null or valid, as in `ompt`: the rule of the `unsafe` blocks here.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};

use kernscope_record::hooks::{self as record, Hint, Instant};

use super::ompt_types::{BEGIN, END, Pointer, ToolData};
use super::parts::*;

/// Each event's number, and its callback.
pub fn callbacks() -> [(c_int, Pointer); 6] {
    [
        (5, task_create as Pointer),
        (6, task_schedule as Pointer),
        (16, sync_region_wait as Pointer),
        (20, work as Pointer),
        (26, mutex_acquire as Pointer),
        (27, mutex_acquired as Pointer),
    ]
}

thread_local! {
    /// Whether this thread's team is one that the tool interface told of. gcc's entry points see to
    /// the others, even in libomp.
    pub static IS_IN_TEAM: Cell<bool> = const { Cell::new(false) };
    /// The call that started the latest team of this thread's.
    pub static REGION_CALL: Cell<Pointer> = const { Cell::new(std::ptr::null()) };
    static ASKED_FOR_LOCK: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn mark(part: &'static Part, endpoint: c_int, call: Pointer) {
    match endpoint {
        _ if !IS_IN_TEAM.get() => {}
        BEGIN => part.begin(Hint::called_from(call.addr())),
        END => part.end(),
        _ => {}
    }
}

extern "C" fn work(
    kind: c_int,
    endpoint: c_int,
    _: ToolData,
    _: ToolData,
    _count: u64,
    call: Pointer,
) {
    match kind {
        1 | 10..=13 => mark(&LOOP, endpoint, call),
        2 => mark(&SECTIONS, endpoint, call),
        _ => {}
    }
}

extern "C" fn sync_region_wait(
    kind: c_int,
    endpoint: c_int,
    _: ToolData,
    _: ToolData,
    call: Pointer,
) {
    // Before OpenMP 5.1 a region's closing barrier has no kind of its own.
    let is_closing = kind == 9 || kind <= 2 && (call.is_null() || call == REGION_CALL.get());
    match kind {
        // A worker hears of that barrier's end only when it is next needed.
        _ if is_closing && endpoint == BEGIN && IS_IN_TEAM.get() => record::leave_team(),
        9 | 10 => {}
        5 => mark(&TASKWAIT, endpoint, call),
        6 => mark(&TASKGROUP, endpoint, call),
        _ => mark(&BARRIER, endpoint, call),
    }
}

/// An explicit task's word is the call that made it, and these bits. An implicit one has the highest.
const EXPLICIT: u64 = 1 << 62;
const RUNNING: u64 = 1 << 61;

unsafe fn explicit_task<'a>(task: ToolData) -> Option<&'a mut u64> {
    // SAFETY: see the module's rule.
    unsafe { task.as_mut() }.filter(|word| **word >> 62 == EXPLICIT >> 62)
}

unsafe extern "C" fn task_create(
    _: ToolData,
    _: Pointer,
    task: ToolData,
    flags: c_int,
    _: c_int,
    call: Pointer,
) {
    const IS_EXPLICIT: c_int = 4;
    // SAFETY: see the module's rule.
    if let Some(word) = unsafe { task.as_mut() }.filter(|_| flags & IS_EXPLICIT != 0) {
        *word = call.addr() as u64 | EXPLICIT;
    }
}

/// A thread starts a task on top of the one that it ran, or comes back to the one below. An untied
/// task that is put aside does the latter, and starts again later.
unsafe extern "C" fn task_schedule(prior: ToolData, status: c_int, next: ToolData) {
    const YIELD: c_int = 2;
    const SWITCH: c_int = 7;
    // SAFETY: see the module's rule.
    let new = unsafe { explicit_task(next) }.filter(|word| **word & RUNNING == 0);
    if let Some(word) = new.filter(|_| matches!(status, YIELD | SWITCH)) {
        mark(&TASK, BEGIN, (*word & !EXPLICIT) as Pointer);
        *word |= RUNNING;
    } else if matches!(status, 1..=4 | SWITCH)
        // SAFETY: see the module's rule.
        && let Some(word) = unsafe { explicit_task(prior) }.filter(|word| **word & RUNNING != 0)
    {
        *word &= !RUNNING;
        mark(&TASK, END, std::ptr::null());
    }
}

/// The program's own locks are timed at `omp_set_lock` and `omp_set_nest_lock`.
fn lock_of(kind: c_int) -> Option<&'static Part> {
    match kind {
        5 => Some(&CRITICAL),
        7 => Some(&ORDERED),
        _ => None,
    }
}

extern "C" fn mutex_acquire(
    kind: c_int,
    _hint: c_uint,
    _implementation: c_uint,
    _id: u64,
    _: Pointer,
) {
    ASKED_FOR_LOCK.set(lock_of(kind).filter(|_| IS_IN_TEAM.get()).map(|_| Instant::now()));
}

extern "C" fn mutex_acquired(kind: c_int, _id: u64, call: Pointer) {
    if let Some((lock, start)) = lock_of(kind).zip(ASKED_FOR_LOCK.take()) {
        record::waited_for_lock(lock.at(Hint::called_from(call.addr())), start);
    }
}
