//! Asks a runtime for its records five times a second, so that a kill loses few.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};
use std::{process, ptr, thread};

use kernscope_record::hooks::shielded;

use crate::signals;

const PERIOD: Duration = Duration::from_millis(200);
/// A flush may be waiting for the very thread that waits for it, as when a signal handler exits.
const LONGEST_FLUSH: Duration = Duration::from_secs(2);

unsafe extern "C" {
    /// `atexit`, with an argument for the handler.
    fn __cxa_atexit(
        handler: unsafe extern "C" fn(*const c_void),
        argument: *const c_void,
        library: *const c_void,
    ) -> c_int;
}

pub struct Timer {
    pub flush: fn(),
    /// The process that has the thread. A forked child has not.
    owner: AtomicU32,
    is_flushing: AtomicBool,
    is_stopped: AtomicBool,
    has_ticked: AtomicBool,
}

impl Timer {
    pub const fn new(flush: fn()) -> Timer {
        Timer {
            flush,
            owner: AtomicU32::new(0),
            is_flushing: AtomicBool::new(false),
            is_stopped: AtomicBool::new(false),
            has_ticked: AtomicBool::new(true),
        }
    }

    /// Called at each launch: before the first, a runtime may not be ready for a flush.
    #[inline(always)]
    pub fn start(&'static self) {
        if self.owner.load(Relaxed) == 0 {
            self.spawn();
        }
    }

    #[cold]
    fn spawn(&'static self) {
        unsafe extern "C" fn at_exit(timer: *const c_void) {
            // SAFETY: it is the static reference below.
            unsafe { &*timer.cast::<Timer>() }.stop();
        }
        if self.owner.swap(process::id(), Relaxed) != 0 {
            return;
        }
        let builder = thread::Builder::new().name("kernscope-flush".into()).stack_size(8 << 20);
        // Registered this late, it runs before the runtime takes itself apart.
        // SAFETY: the library is never unloaded.
        unsafe { __cxa_atexit(at_exit, ptr::from_ref(self).cast(), ptr::null()) };
        // Without the thread, records still come when buffers are full and at exit.
        let _ = signals::while_blocked(|| builder.spawn(|| self.tick_until_stopped()));
    }

    fn tick_until_stopped(&self) {
        while !self.is_stopped.load(SeqCst) {
            thread::sleep(PERIOD);
            self.is_flushing.store(true, SeqCst);
            if !self.is_stopped.load(SeqCst) {
                shielded(self.flush);
            }
            self.is_flushing.store(false, SeqCst);
            self.has_ticked.store(true, Relaxed);
        }
    }

    /// Returns when a flush that is under way has ended.
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        let deadline = Instant::now() + LONGEST_FLUSH;
        let has_thread = self.owner.load(Relaxed) == process::id();
        while has_thread && self.is_flushing.load(SeqCst) && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(200));
        }
    }

    /// True once for each tick.
    #[inline(always)]
    pub fn has_ticked(&self) -> bool {
        self.has_ticked.load(Relaxed) && self.has_ticked.swap(false, Relaxed)
    }
}
