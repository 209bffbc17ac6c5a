//! Samples each thread's stack, into a tree in the recording.
//!
//! A timer on a thread's own processor time interrupts it, and the handler unwinds in place. A
//! thread that sleeps gets no signal, so no call of its is cut short; the [`Watcher`] looks at that
//! from outside instead.
//!
//! All that the handler reaches must not allocate, use a thread-local, take a lock that code outside
//! a handler takes, or read memory without asking the kernel first.

mod asleep;
mod attached;
mod code_map;
mod frame;
mod jit_names;
mod process;
mod rules;
mod scripts;
mod signal;
mod signal_stack;
mod taker;
mod thread;
mod tree;
mod unwind;
mod usage;
mod watcher;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::beacon::{self, BEACON};
use crate::guest::Unnoticed;
use crate::recording::{LiveRecording, supervised_destination};
use crate::settings::{self, Start, variable};
use crate::{file, format, loaded, system};
pub use attached::SamplingHelper;
pub use jit_names::name_jit_code;
use process::SETTINGS;
pub use signal::reclaim_signal;
pub use signal_stack::change_signal_stack;
pub use thread::{NewThread, ThreadRoutine};
pub use watcher::Watcher;

/// The processor time between two samples. Timers are checked only at the kernel's ticks, which
/// come 100 to 1,000 times a second.
const PERIOD_NS: u64 = 4_000_000;
/// With so many more samples, a thread is known well enough to halve what further ones cost.
const SAMPLES_OF_A_PERIOD: u32 = 1000;
const LONGEST_PERIOD_NS: u64 = 4 * PERIOD_NS;

/// The time between the samples of a thread that has had so many.
fn period_after(samples: u32) -> u64 {
    let doublings = (samples / SAMPLES_OF_A_PERIOD).min((LONGEST_PERIOD_NS / PERIOD_NS).ilog2());
    PERIOD_NS << doublings
}

/// See [`crate::hooks::start_sampling`].
pub(crate) fn start(is_sanitized: impl FnOnce() -> bool, prepare_for_forks: fn()) -> bool {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if !HAS_BEGUN.swap(true, Relaxed) {
        let _unnoticed = Unnoticed::begin();
        begin(is_sanitized, prepare_for_forks);
    }
    SETTINGS.get().is_some()
}

fn begin(is_sanitized: impl FnOnce() -> bool, prepare_for_forks: fn()) -> Option<()> {
    let mut destination = supervised_destination()?;
    let is_asked_for = variable(settings::SAMPLING).is_some_and(|it| settings::is_on(&it));
    destination.flags |= match is_asked_for {
        true if is_sanitized() => format::SANITIZED,
        true => format::SAMPLED,
        false => 0,
    };
    prepare_for_forks();
    // SAFETY: the library is never unloaded, so the handler stays callable.
    unsafe { libc::atexit(at_exit) };
    if destination.flags & format::SAMPLED != 0 {
        BEACON.program.store(loaded::find(|it| Some(it.extent().start))? as u64, Relaxed);
        beacon::take_the_lead(system::thread_id());
        usage::note_inherited_peak();
        let start = variable(settings::START).and_then(|it| Start::decode(it.to_str()?));
        SETTINGS.get_or_init(|| process::Settings { destination, start });
    }
    // The program itself records from its start, even if it only sleeps. Its children wait for a
    // hook or a sample, so that a script's many short commands cost nothing.
    let parent = std::os::unix::process::parent_id().to_string();
    if variable(settings::SUPERVISOR).is_some_and(|it| *it == *parent) {
        file::own(destination);
    }
    SETTINGS.get()?;
    reclaim_signal();
    thread::start_main()
}

/// Runs in the child of a `fork`, which has inherited no timer.
pub(crate) fn restart_in_child() {
    if SETTINGS.get().is_some() {
        process::forget();
        usage::note_starting_peak();
        beacon::take_the_lead(system::thread_id());
        thread::restart_in_child();
    }
}

extern "C" fn at_exit() {
    thread::stop_at_exit();
    if let Some(file) = file::existing() {
        let recording = LiveRecording::join(file.name, file.header);
        recording.calibrate_from(file.start);
        recording.note_resident(usage::peak_resident_bytes().unwrap_or(0));
        recording.note_exit();
    }
}
