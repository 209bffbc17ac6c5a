//! Finds the calling thread's state, and hands it on when the thread ends.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, compiler_fence};

use super::{OpenScope, Thread, ThreadContext};
use crate::fork::{self, ForkSafe};
use crate::guest::Unnoticed;
use crate::process::Process;
use crate::shield::shielded;
use crate::{beacon, file, lifecycle, sampling, system};

/// Marks a thread that is inside the recorder, or that panicked there. A hook reached from a
/// signal handler or an allocator is then ignored instead of corrupting the state.
const BUSY: *mut Thread = ptr::without_provenance_mut(1);

/// The states of ended threads, for new ones to take over.
#[expect(clippy::vec_box, reason = "a state must not move")]
static IDLE: ForkSafe<Vec<Box<Thread>>> = ForkSafe::new();

thread_local! {
    // None has a destructor, so hooks still work from `atexit` and from other destructors.
    static STATE: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
    static BEFORE_FORK: Cell<*mut Thread> = const { Cell::new(ptr::null_mut()) };
    static INHERITED: Cell<ThreadContext> = const { Cell::new(ThreadContext { parent: 0, owner: 0 }) };
}

#[inline(always)]
pub(crate) fn with<T>(work: impl FnOnce(&mut Thread) -> T) -> Option<T> {
    let slot = STATE.with(ptr::from_ref);
    // SAFETY: a thread-local without a destructor lives as long as its thread.
    let slot = unsafe { &*slot };
    let mut state = slot.replace(BUSY);
    // Only a signal handler may ever see the mark, so the compiler could move or drop it.
    compiler_fence(SeqCst);
    if state.addr() <= BUSY.addr() {
        crate::rarely();
        state = (state != BUSY).then(|| shielded(attach))??;
        if state.is_null() {
            slot.set(state);
            return None;
        }
    }
    // SAFETY: the state is this thread's own, and the slot is `BUSY` while it is borrowed.
    let result = shielded(move || work(unsafe { &mut *state }))?;
    compiler_fence(SeqCst);
    slot.set(state);
    Some(result)
}

pub(crate) fn inherited() -> ThreadContext {
    INHERITED.get()
}

pub(crate) fn inherit(context: ThreadContext) -> ThreadContext {
    beacon::own_place().inherited.store(context.parent, Relaxed);
    INHERITED.replace(context)
}

/// Sees to it that the child of a `fork` begins a recording of its own.
pub(crate) fn prepare_for_forks() {
    // SAFETY: `forked` uses only atomics, thread-locals and system calls.
    unsafe { fork::in_each_child(&(forked as fn())) };
}

/// Runs in the child of a `fork`.
fn forked() {
    Process::forget();
    file::forget();
    inherit(ThreadContext::default());
    let place = beacon::own_place();
    place.scope.store(0, Relaxed);
    place.part.store(0, Relaxed);
    sampling::restart_in_child();
    if STATE.get().addr() > BUSY.addr() {
        BEFORE_FORK.set(STATE.replace(ptr::null_mut()));
    }
}

/// Null if there is no memory for a state. The next hook tries again.
#[cold]
fn attach() -> *mut Thread {
    let _unnoticed = Unnoticed::begin();
    if !Process::started().map_or_else(lifecycle::can_start, |it| it.recording.has_memory()) {
        return ptr::null_mut();
    }
    prepare_for_forks();
    let process = Process::get_or_start(lifecycle::start);
    // Those from before a `fork` lie at the bottom, and would write to the parent's recording.
    let idle = IDLE.lock().pop_if(|idle| ptr::eq(idle.process, process));
    let mut thread = idle.unwrap_or_else(|| Box::new(Thread::new(process)));
    (thread.id, thread.place) = (system::thread_id(), beacon::own_place());
    thread.nodes.are_on_lead = thread.id == process.lead_thread.load(Relaxed);
    // Thread ids fit 22 bits, so no two live threads share a token.
    thread.last_token = u64::from(thread.id) << 42;
    thread.stacks.change_thread();
    // SAFETY: the parent's state was leaked at the fork, and nothing else refers to it.
    if let Some(parent) = unsafe { BEFORE_FORK.replace(ptr::null_mut()).as_ref() } {
        // The child may end these too, but the parent is the one to count them.
        let hollow = |scope: &OpenScope| OpenScope {
            node: None,
            event: None,
            inside: ThreadContext::default(),
            region: 0,
            ..*scope
        };
        thread.open.extend(parent.open.iter().map(hollow));
        thread.regions_left_out = parent.regions_left_out;
    }
    if let Some(key) = exit_key() {
        // SAFETY: the key is valid, and its value only has to be other than null.
        unsafe { libc::pthread_setspecific(key, BUSY.cast()) };
    }
    Box::into_raw(thread)
}

/// Reusing states keeps memory flat in a program that starts a thread for each task.
unsafe extern "C" fn detach(_: *mut c_void) {
    if STATE.get().addr() <= BUSY.addr() {
        return;
    }
    // SAFETY: the pointer came from `attach`, and is taken out of the slot here.
    let mut thread = unsafe { Box::from_raw(STATE.replace(ptr::null_mut())) };
    thread.publish(0);
    if !thread.open.is_empty() {
        thread.warn("A thread ended with a region or launch still open");
        thread.open.clear();
    }
    (thread.regions_left_out, thread.team) = Default::default();
    thread.forget_declarations();
    let mut idle = IDLE.lock();
    if idle.try_reserve(1).is_ok() {
        idle.push(thread);
    }
}

/// Not a `Once`, which a `fork` could leave locked.
fn exit_key() -> Option<libc::pthread_key_t> {
    const NONE: libc::pthread_key_t = libc::pthread_key_t::MAX;
    static KEY: AtomicU32 = AtomicU32::new(NONE);
    if KEY.load(Acquire) == NONE {
        let mut key = NONE;
        // SAFETY: `key` is valid to write, and the library is never unloaded.
        unsafe { libc::pthread_key_create(&mut key, Some(detach)) };
        if KEY.compare_exchange(NONE, key, AcqRel, Acquire).is_err() && key != NONE {
            // SAFETY: no value was set for this key.
            unsafe { libc::pthread_key_delete(key) };
        }
    }
    Some(KEY.load(Acquire)).filter(|&key| key != NONE)
}
