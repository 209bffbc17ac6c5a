//! This process's hold on CUPTI, which can end before the program does.

use std::process;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use kernscope_record::hooks::{self as record, Category, ForkSafe, Loss};

use super::cupti::{Cupti, FATAL_ERROR, FLUSH_FORCED, StateData};
use crate::gpu::calls::{self, Calls};
use crate::gpu::functions::calls_of;

const TAKEN_OVER: &str = "Another profiler in the program, such as torch.profiler, took CUPTI over, \
    so CUDA's later kernels and copies have no times. Turn it off while kernscope records";
/// An error that repeats with other words must not fill the report.
const MOST_ERRORS: usize = 5;

static API: Category = calls_of("CUDA");
pub static CALLS: Calls = Calls::new(&API, device_now, flush);
/// With the process that subscribed. A forked child cannot use CUDA.
static CUPTI: OnceLock<(Cupti, u32)> = OnceLock::new();
/// Whether CUPTI's records no longer come here.
static IS_OVER: AtomicBool = AtomicBool::new(false);

pub fn begin(cupti: Cupti) {
    extern "C" fn at_exit() {
        CALLS.timer.stop();
        flush_with(FLUSH_FORCED);
    }
    let _ = CUPTI.set((cupti, process::id()));
    // SAFETY: the library is never unloaded. Registered after the driver's own handlers, this one
    // runs before them.
    unsafe { libc::atexit(at_exit) };
}

#[inline(always)]
pub fn cupti() -> Option<&'static Cupti> {
    CUPTI.get().map(|(cupti, _)| cupti)
}

pub fn is_over() -> bool {
    IS_OVER.load(SeqCst)
}

fn in_this_process() -> Option<&'static Cupti> {
    CUPTI.get().filter(|(_, owner)| *owner == process::id()).map(|(cupti, _)| cupti)
}

/// Brings in the buffers whose work is done. CUPTI forbids that in any callback but an API call's.
pub fn flush() {
    flush_with(0);
}

fn flush_with(flags: u32) {
    if let Some(cupti) = in_this_process().filter(|_| !is_over()) {
        // SAFETY: it takes flags.
        unsafe { (cupti.cuptiActivityFlushAll)(flags) };
        super::attributes::describe_used_devices();
    }
}

fn device_now() -> u64 {
    let mut now = 0;
    // SAFETY: it writes the time, or fails and leaves it.
    cupti().inspect(|cupti| _ = unsafe { (cupti.cuptiGetTimestamp)(&mut now) });
    now
}

/// Takes back every buffer before another client gets CUPTI's records. Calls are still seen, and
/// so the launches that have no time are counted.
pub fn hand_over() {
    let Some(cupti) = in_this_process().filter(|_| !IS_OVER.swap(true, SeqCst)) else { return };
    CALLS.timer.stop();
    // SAFETY: it takes flags.
    unsafe { (cupti.cuptiActivityFlushAll)(FLUSH_FORCED) };
    CALLS.explain(Loss::TakenOver);
    record::lose_device_work(TAKEN_OVER, 1);
}

/// After a fatal error CUPTI detaches itself, and tells of nothing more.
///
/// # Safety
/// `state` is CUPTI's, during its callback.
pub unsafe fn on_error(cupti: &Cupti, event: u32, state: &StateData) {
    static TOLD: ForkSafe<Vec<&str>> = ForkSafe::new();
    let mut cause = cupti.describe(state.result);
    if !state.message.is_null() {
        // SAFETY: the caller's promise.
        let message = String::from_utf8_lossy(unsafe { crate::bytes(state.message) });
        cause += &format!(": {}", message.trim_end().trim_end_matches('.'));
    }
    if event == FATAL_ERROR {
        IS_OVER.store(true, SeqCst);
        calls::abandon();
        CALLS.explain(Loss::Failed);
        let text = format!("CUPTI stopped, so nothing of CUDA was recorded from then on ({cause})");
        return record::lose_device_work(text.leak(), 1);
    }
    let text = format!("CUPTI met an error, so kernels or copies may be missing ({cause})");
    let mut told = TOLD.lock();
    if !told.contains(&&*text) && told.len() < MOST_ERRORS {
        told.push(text.clone().leak());
    }
    told.iter().find(|known| **known == text).inspect(|known| record::lose_device_work(known, 1));
}
