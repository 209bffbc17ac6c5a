//! Follows the program into its threads, so that each is sampled.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks;
use kernscope_record::hooks::shielded;
use kernscope_record::sampling::{self, NewThread, ThreadRoutine};

use crate::children::{self, Next};
use crate::interpose::{exported, function_at};
use crate::languages;

/// Starts the sampler. Another library's constructor may start threads before ours has run.
pub fn start_sampling() -> bool {
    // A library that a runtime has opened would see only some threads, and late.
    shielded(|| children::is_preloaded() && hooks::start_sampling(is_sanitized)) == Some(true)
}

/// These keep books on every `memcpy`, which a handler that they do not know of would corrupt.
pub fn is_sanitized() -> bool {
    [c"__tsan_init", c"__msan_init"].into_iter().any(|it| exported(it).is_some())
}

/// Tells the sampler of the languages that are in the process, after `loads` libraries.
pub fn look_for_languages(loads: u64) {
    static SEEN_LOADS: AtomicU64 = AtomicU64::new(0);
    if SEEN_LOADS.swap(loads, Relaxed) != loads && start_sampling() {
        shielded(languages::announce_all);
    }
}

/// Calls `create` with the sampler's routine in place of the program's. It returns 0 if all is well.
fn with_sampler(
    routine: ThreadRoutine,
    argument: *mut c_void,
    create: impl FnOnce(ThreadRoutine, *mut c_void) -> c_int,
) -> c_int {
    let thread = start_sampling().then(|| NewThread::new(routine, argument)).flatten();
    let (routine, argument) = thread.as_ref().map_or((routine, argument), NewThread::entry);
    let error = create(routine, argument);
    sampling::reclaim_signal();
    if let Some(unstarted) = thread.filter(|_| error != 0) {
        unstarted.give_back();
    }
    error
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut c_void,
    attributes: *const c_void,
    routine: ThreadRoutine,
    argument: *mut c_void,
) -> c_int {
    type Create =
        unsafe extern "C" fn(*mut c_void, *const c_void, ThreadRoutine, *mut c_void) -> c_int;
    static NEXT: Next = Next::new(c"pthread_create");
    // SAFETY: that is the function's type.
    let Some(real) = (unsafe { function_at::<Create>(NEXT.address()) }) else {
        return libc::EAGAIN;
    };
    // SAFETY: the arguments are our caller's, or stand in for them.
    with_sampler(routine, argument, |it, argument| unsafe {
        real(thread, attributes, it, argument)
    })
}

/// C11's routine returns an `int`, which comes back in the same register as a pointer.
#[unsafe(no_mangle)]
unsafe extern "C" fn thrd_create(
    thread: *mut c_void,
    routine: ThreadRoutine,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut c_void, ThreadRoutine, *mut c_void) -> c_int;
    const THRD_ERROR: c_int = 2;
    static NEXT: Next = Next::new(c"thrd_create");
    // SAFETY: that is the function's type.
    let Some(real) = (unsafe { function_at::<Create>(NEXT.address()) }) else { return THRD_ERROR };
    // SAFETY: the arguments are our caller's, or stand in for them.
    with_sampler(routine, argument, |it, argument| unsafe { real(thread, it, argument) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    // SAFETY: each is null or valid, and `errno` is the calling thread's own.
    unsafe {
        match sampling::change_signal_stack(new.as_ref().copied()) {
            Ok(before) => {
                old.as_mut().into_iter().for_each(|old| *old = before);
                0
            }
            Err(error) => {
                *libc::__errno_location() = error.raw_os_error().unwrap_or(libc::EINVAL);
                -1
            }
        }
    }
}
