//! Leaves part of a run out, by stopping the clock.
//!
//! A region that spans a pause then has only the time outside it, with no bookkeeping.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::clock::{self, monotonic_ns};
use crate::guest::lock;
use crate::process::Process;
use crate::settings::{self, Start};
use crate::{format, system};

const NEVER_PAUSED: &str = "The program asked to start profiling, which was on already; with \
    `--start-paused`, what came before is left out";

static START: OnceLock<Option<Start>> = OnceLock::new();
static WAS_EVER_PAUSED: AtomicBool = AtomicBool::new(false);
/// Until the condition of `START` is met, or the program resumes by itself.
static IS_WARMING_UP: AtomicBool = AtomicBool::new(false);
static ENTRIES: AtomicU64 = AtomicU64::new(0);
/// When the program last resumed, on which thread, and that thread's processor time then.
static RESUMED: [AtomicU64; 3] = [const { AtomicU64::new(0) }; 3];

/// Applies the settings to a new recording. A forked child carries on as its parent was.
pub(crate) fn configure(process: &Process) {
    START.get_or_init(|| {
        let start = Start::decode(settings::variable(settings::START)?.to_str()?)?;
        if !matches!(start, Start::At(ns) if ns <= monotonic_ns()) {
            IS_WARMING_UP.store(true, Relaxed);
            WAS_EVER_PAUSED.store(true, Relaxed);
            process.recording.raise(format::STARTED_PAUSED);
            clock::stop();
        }
        Some(start)
    });
    process.recording.note_pause(clock::is_stopped(), monotonic_ns());
}

/// From here on only the program resumes, so that no warm-up ends in the middle of its pause.
pub(crate) fn pause(process: &Process) {
    leaves_out(process);
    let _held = lock(&process.ledger);
    WAS_EVER_PAUSED.store(true, Relaxed);
    IS_WARMING_UP.store(false, Relaxed);
    clock::stop();
    process.recording.note_pause(true, monotonic_ns());
}

pub(crate) fn resume(process: &Process) {
    leaves_out(process);
    if clock::is_stopped() {
        let facts = [monotonic_ns(), system::thread_id().into(), system::thread_cpu_ns()];
        RESUMED.iter().zip(facts).for_each(|(slot, fact)| slot.store(fact, Relaxed));
    }
    resume_at(process, monotonic_ns());
}

/// How much of a thread's `cpu_ns` came before the last resume, at least. On a busy machine a whole
/// pause can pass with no sample.
pub(crate) fn cpu_before_resume(thread: u32, now_ns: u64, cpu_ns: u64) -> u64 {
    match RESUMED.each_ref().map(|it| it.load(Relaxed)) {
        [_, resumer, its_cpu_ns] if resumer == u64::from(thread) => its_cpu_ns.min(cpu_ns),
        [at_ns, ..] => cpu_ns.saturating_sub(now_ns.saturating_sub(at_ns)),
    }
}

fn resume_at(process: &Process, at_ns: u64) {
    let mut ledger = lock(&process.ledger);
    if !WAS_EVER_PAUSED.swap(true, Relaxed) {
        ledger.warn(&process.recording, NEVER_PAUSED);
    }
    IS_WARMING_UP.store(false, Relaxed);
    clock::restart(process.recording.ticks_in(monotonic_ns().saturating_sub(at_ns)));
    process.recording.note_pause(false, at_ns);
}

/// Whether `--start-after` was given. The program does not know when that ends, so it may be in the
/// middle of one long launch.
pub(crate) fn has_warm_up() -> bool {
    matches!(START.get(), Some(Some(Start::At(_) | Start::After { .. })))
}

fn awaited() -> Option<&'static Start> {
    START.get()?.as_ref().filter(|_| IS_WARMING_UP.load(Relaxed))
}

/// Whether something that begins now is left out.
#[inline(always)]
pub(crate) fn leaves_out(process: &Process) -> bool {
    #[cold]
    fn is_still_paused(process: &Process) -> bool {
        // No thread waits for the deadline, so whoever comes next dates the resume back to it.
        if let Some(&Start::At(ns)) = awaited()
            && ns <= monotonic_ns()
        {
            resume_at(process, ns);
        }
        clock::is_stopped()
    }
    clock::is_stopped() && is_still_paused(process)
}

/// Whether a sample at `now_ns` is left out. `start` is the setting, which no hook may have read yet.
pub(crate) fn leaves_out_sample(
    start: Option<&Start>,
    is_paused: Option<bool>,
    now_ns: u64,
) -> bool {
    let is_warming_up = matches!(start, Some(&Start::At(ns)) if now_ns < ns);
    let waits_for_program = matches!(start, Some(Start::Paused | Start::After { .. }));
    is_paused.unwrap_or(is_warming_up || waits_for_program)
}

/// Whether this process is paused at `now_ns`; `None` before its first hook.
pub(crate) fn is_paused_at(now_ns: u64) -> Option<bool> {
    START.get()?;
    Some(clock::is_stopped() && !matches!(awaited(), Some(&Start::At(ns)) if ns <= now_ns))
}

/// Counts a region or kernel that ended during a pause.
pub(crate) fn count_entry(process: &Process, label: &[u8]) {
    let Some(Start::After { name, entries }) = awaited() else { return };
    let is_it = label
        .strip_suffix(name.as_bytes())
        .is_some_and(|rest| rest.is_empty() || rest.ends_with(b"::"));
    if is_it && ENTRIES.fetch_add(1, Relaxed) + 1 >= *entries {
        resume(process);
    }
}
