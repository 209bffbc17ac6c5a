//! The entry points through which gcc's code shares out loops, makes tasks and waits.
//!
//! gcc inlines a loop with a static schedule, so only samples see that. Each function here takes
//! only integers and pointers, and passes them on to libgomp's own: the rule of the `unsafe` blocks.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::transmute;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks::{self as record, Hint, Instant};
use kernscope_record::loaded;

use super::gomp::{BODY, Body};
use super::parts::*;
use crate::interpose::{Real, real};

/// The copy of a function that the code at `caller` uses. A function that ends in the call jumps
/// there, and so seems to be ours; the body that this thread runs then tells the copy.
fn copy_for(real: &Real, caller: usize) -> usize {
    static OURS: OnceLock<Range<usize>> = OnceLock::new();
    let find = || loaded::at((&raw const OURS).addr(), |it| it.extent()).unwrap_or_default();
    real.for_caller(if OURS.get_or_init(find).contains(&caller) { BODY.get() } else { caller })
}

/// Exports functions that begin a part, and then jump to the real ones.
macro_rules! starts {
    ($part:ident: $($name:ident),+) => {$(
        const _: () = {
            extern "C" fn note(caller: usize) -> usize {
                $part.begin(Hint::called_from(caller));
                copy_for(real!($name), caller)
            }

            crate::arch::jump_after!($name, note, caller);
        };
    )+};
}

starts! { LOOP:
    GOMP_loop_start, GOMP_loop_static_start, GOMP_loop_dynamic_start, GOMP_loop_guided_start,
    GOMP_loop_runtime_start, GOMP_loop_nonmonotonic_dynamic_start,
    GOMP_loop_nonmonotonic_guided_start, GOMP_loop_nonmonotonic_runtime_start,
    GOMP_loop_maybe_nonmonotonic_runtime_start, GOMP_loop_ordered_start,
    GOMP_loop_ordered_static_start, GOMP_loop_ordered_dynamic_start, GOMP_loop_ordered_guided_start,
    GOMP_loop_ordered_runtime_start, GOMP_loop_doacross_start, GOMP_loop_doacross_static_start,
    GOMP_loop_doacross_dynamic_start, GOMP_loop_doacross_guided_start,
    GOMP_loop_doacross_runtime_start, GOMP_loop_ull_start, GOMP_loop_ull_static_start,
    GOMP_loop_ull_dynamic_start, GOMP_loop_ull_guided_start, GOMP_loop_ull_runtime_start,
    GOMP_loop_ull_nonmonotonic_dynamic_start, GOMP_loop_ull_nonmonotonic_guided_start,
    GOMP_loop_ull_nonmonotonic_runtime_start, GOMP_loop_ull_maybe_nonmonotonic_runtime_start,
    GOMP_loop_ull_ordered_start, GOMP_loop_ull_ordered_static_start,
    GOMP_loop_ull_ordered_dynamic_start, GOMP_loop_ull_ordered_guided_start,
    GOMP_loop_ull_ordered_runtime_start, GOMP_loop_ull_doacross_start,
    GOMP_loop_ull_doacross_static_start, GOMP_loop_ull_doacross_dynamic_start,
    GOMP_loop_ull_doacross_guided_start, GOMP_loop_ull_doacross_runtime_start
}
starts! { SECTIONS: GOMP_sections_start, GOMP_sections2_start }

/// Exports functions of at most one argument. `$around` is given the caller, and the real call.
macro_rules! wrap {
    ($($name:ident),+ => $around:expr) => {$(
        const _: () = {
            unsafe extern "C-unwind" fn inner(argument: usize, caller: usize) -> usize {
                type Function = unsafe extern "C-unwind" fn(usize) -> usize;
                let real = copy_for(real!($name), caller);
                // SAFETY: see the module's rule.
                let call = || unsafe { transmute::<usize, Function>(real)(argument) };
                let around: fn(Hint, &dyn Fn() -> usize) -> usize = $around;
                around(Hint::called_from(caller), &call)
            }

            crate::arch::jump_with_caller!($name, inner);
        };
    )+};
}

fn during(part: &'static Part, hint: Hint, call: &dyn Fn() -> usize) -> usize {
    part.begin(hint);
    let result = call();
    part.end();
    result
}

fn until_locked(lock: &'static Part, hint: Hint, call: &dyn Fn() -> usize) -> usize {
    let start = Instant::now();
    let result = call();
    record::waited_for_lock(lock.at(hint), start);
    result
}

wrap!(GOMP_loop_end_nowait => |_, call| { LOOP.end(); call() });
wrap!(GOMP_sections_end_nowait => |_, call| { SECTIONS.end(); call() });
wrap!(GOMP_loop_end, GOMP_loop_end_cancel => |at, call| { LOOP.end(); during(&BARRIER, at, call) });
wrap!(GOMP_sections_end, GOMP_sections_end_cancel => |at, call| {
    SECTIONS.end();
    during(&BARRIER, at, call)
});
wrap!(GOMP_barrier, GOMP_barrier_cancel, GOMP_single_copy_start, GOMP_single_copy_end
    => |at, call| during(&BARRIER, at, call));
wrap!(GOMP_taskwait, GOMP_taskwait_depend => |at, call| during(&TASKWAIT, at, call));
wrap!(GOMP_taskgroup_end => |at, call| during(&TASKGROUP, at, call));
wrap!(GOMP_critical_start, GOMP_critical_name_start => |at, call| until_locked(&CRITICAL, at, call));
wrap!(GOMP_ordered_start => |at, call| until_locked(&ORDERED, at, call));
wrap!(omp_set_lock, omp_set_lock_, omp_set_nest_lock, omp_set_nest_lock_
    => |at, call| until_locked(&LOCK, at, call));

/// libgomp writes into a task's data, so that cannot be wrapped. Each task function gets a runner
/// of its own instead, and any beyond these go untimed.
const RUNNERS: usize = 256;
static TASK_BODIES: [AtomicUsize; RUNNERS] = [const { AtomicUsize::new(0) }; RUNNERS];

unsafe extern "C-unwind" fn runner<const SLOT: usize>(data: *mut c_void) {
    #[inline(never)]
    unsafe fn run(body: usize, data: *mut c_void) {
        let outer = BODY.with(|it| Cell::replace(it, body));
        TASK.begin(Hint::task(body));
        // SAFETY: the program's function and data, as libgomp would have called them.
        unsafe { transmute::<usize, Body>(body)(data) };
        TASK.end();
        BODY.set(outer);
    }
    // SAFETY: the slot was filled before its runner was handed out.
    unsafe { run(TASK_BODIES[SLOT].load(Relaxed), data) }
}

fn runner_of(body: usize) -> usize {
    macro_rules! table {
        ($($digit:literal)*) => { table!(@ [$($digit)*] $($digit)*) };
        (@ $all:tt $($high:literal)*) => { [$(table!(@row $high $all)),*] };
        (@row $high:literal [$($low:literal)*]) => { [$(runner::<{ 16 * $high + $low }>),*] };
    }
    static TABLE: [[Body; 16]; 16] = table!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    let is_its = |&slot: &usize| match TASK_BODIES[slot].load(Relaxed) {
        0 => TASK_BODIES[slot].compare_exchange(0, body, Relaxed, Relaxed).is_ok(),
        known => known == body,
    };
    let slot = (0..RUNNERS).map(|step| ((body >> 4) + step) % RUNNERS).find(is_its);
    slot.map_or(body, |slot| TABLE.as_flattened()[slot] as usize)
}

const _: () = {
    extern "C" fn note(_: usize, _: usize, _: usize, saved_body: &mut usize) -> usize {
        let body = std::mem::replace(saved_body, runner_of(*saved_body));
        real!(GOMP_task).for_caller(body)
    }

    crate::arch::jump_after!(GOMP_task, note, saved_first);
};

/// These wait for their tasks, and that is nearly all that they do themselves.
macro_rules! task_loops {
    ($($name:ident),+) => {$(
        #[rustfmt::skip]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(
            body: usize, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
            h: usize, i: usize, j: usize,
        ) {
            type Function = unsafe extern "C-unwind" fn(
                usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
            );
            let real = real!($name).for_caller(body);
            TASKGROUP.begin(Hint::task(body));
            // SAFETY: see the module's rule.
            unsafe { transmute::<usize, Function>(real)(runner_of(body), a, b, c, d, e, f, g, h, i, j) };
            TASKGROUP.end();
        }
    )+};
}

task_loops!(GOMP_taskloop, GOMP_taskloop_ull);
