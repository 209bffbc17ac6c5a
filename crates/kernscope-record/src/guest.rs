//! Manners of a guest: leave `errno` alone, keep panics in, and survive `fork`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::format;
use crate::process::Process;

/// Puts `errno` back when dropped.
pub(crate) struct SavedErrno(libc::c_int);

impl SavedErrno {
    pub fn now() -> Self {
        // SAFETY: the location is this thread's own and always valid.
        SavedErrno(unsafe { *libc::__errno_location() })
    }
}

impl Drop for SavedErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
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

pub(crate) fn watch_forks() {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        Process::forget();
        crate::thread::local::forked();
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handler only stores to atomics and thread-locals, which a child may do.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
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
