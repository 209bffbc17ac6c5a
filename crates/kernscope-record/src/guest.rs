//! Manners of a guest: leave `errno` alone, keep panics in, and survive `fork`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::clock::monotonic_ns;
use crate::format;
use crate::process::Process;

/// Held around system calls, so that the program cannot tell that they were made: `errno` is put
/// back, and a pending cancellation waits for one of the program's own.
pub(crate) struct Unnoticed {
    errno: libc::c_int,
    cancel_state: libc::c_int,
}

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}

impl Unnoticed {
    pub fn begin() -> Self {
        const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;
        let mut cancel_state = 0;
        // SAFETY: both places are this thread's own, and valid.
        unsafe {
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
            Unnoticed { errno: *libc::__errno_location(), cancel_state }
        }
    }
}

impl Drop for Unnoticed {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut self.cancel_state);
            *libc::__errno_location() = self.errno;
        }
    }
}

/// Runs `work`, and turns a panic into `None` and a warning in the report.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    if result.is_none()
        && let Some(process) = Process::started()
    {
        process.raise(format::PANICKED);
    }
    result
}

/// A panic has been reported already; the data is still the best there is.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many threads are in the loader's lock on our behalf, and how many are about to fork.
static IN_LOADER: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);

/// Keeps `work` and a `fork` apart: the child would inherit the loader's lock held, for good.
pub(crate) fn apart_from_forks<T>(work: impl FnOnce() -> T) -> T {
    watch_forks();
    wait_until(|| {
        IN_LOADER.fetch_add(1, SeqCst);
        let is_clear = FORKING.load(SeqCst) == 0;
        IN_LOADER.fetch_sub((!is_clear).into(), SeqCst);
        is_clear
    })
    .unwrap_or_else(|| _ = IN_LOADER.fetch_add(1, SeqCst));
    let result = work();
    IN_LOADER.fetch_sub(1, SeqCst);
    result
}

/// Gives up after a second, in case the thread that it waits for is this one.
fn wait_until(is_ready: impl Fn() -> bool) -> Option<()> {
    let mut deadline = None;
    while !is_ready() {
        if monotonic_ns() > *deadline.get_or_insert_with(|| monotonic_ns() + 1_000_000_000) {
            return None;
        }
        std::thread::yield_now();
    }
    Some(())
}

pub(crate) fn watch_forks() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        wait_until(|| IN_LOADER.load(SeqCst) == 0);
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKING.store(0, SeqCst);
        IN_LOADER.store(0, SeqCst);
        FORKS.fetch_add(1, Relaxed);
        Process::forget();
        crate::thread::local::forked();
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Relaxed) && !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers only use atomics and thread-locals, which a child may do.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    }
}

/// A mutex for a `static`. If another thread held it at a `fork`, the child starts afresh.
pub struct ForkSafe<T>(AtomicPtr<(u32, Mutex<T>)>);

impl<T: Default + Send + 'static> ForkSafe<T> {
    /// An empty one.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        ForkSafe(AtomicPtr::new(ptr::null_mut()))
    }

    /// Waits for the value.
    pub fn lock(&self) -> MutexGuard<'static, T> {
        loop {
            let forks = FORKS.load(Relaxed);
            let seen = self.0.load(Acquire);
            // SAFETY: every pointer stored here is leaked.
            let old = unsafe { seen.as_ref() };
            if let Some((_, mutex)) = old.filter(|(made_at, _)| *made_at == forks) {
                return lock(mutex);
            }
            watch_forks();
            let inherited = old.and_then(|(_, mutex)| mutex.try_lock().ok());
            let value = inherited.map(|mut value| std::mem::take(&mut *value)).unwrap_or_default();
            let fresh = Box::leak(Box::new((forks, Mutex::new(value))));
            // The loser of a race uses the winner's.
            let _ = self.0.compare_exchange(seen, fresh, AcqRel, Acquire);
        }
    }
}
