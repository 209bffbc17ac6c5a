//! Surviving a `fork`: the child inherits no lock that is held, and none of its parent's recording.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard};

use crate::clock::monotonic_ns;
use crate::guest::lock;

/// How many forks lie between the first process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many threads are in the loader's lock on our behalf, and how many are about to fork.
static IN_LOADER: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);

/// Not a `OnceLock`, which a `fork` could leave locked.
static FORGET: AtomicPtr<fn()> = AtomicPtr::new(ptr::null_mut());

/// Sets the one function that the child of each later `fork` runs. It is not a handler of its own,
/// since it must come before those that the program has registered since ours, which may call hooks.
///
/// # Safety
/// `forget` uses only atomics, thread-locals and system calls.
pub(crate) unsafe fn in_each_child(forget: &'static fn()) {
    FORGET.store(ptr::from_ref(forget).cast_mut(), SeqCst);
    watch_forks();
}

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

fn watch_forks() {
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
        // SAFETY: it is null or from a static reference.
        if let Some(forget) = unsafe { FORGET.load(SeqCst).as_ref() } {
            forget();
        }
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Relaxed) && !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers and `FORGET` only use atomics and thread-locals, which a child may do.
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
