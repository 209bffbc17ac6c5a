//! What is recorded at the first hook of a process, and at its exit.

use std::fs;
use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::guest::{Unnoticed, lock};
use crate::process::Process;
use crate::recording::LiveRecording;
use crate::{format, launchers, memory, pause, settings};

/// Whether there is memory to start a recording. With no file, only standard error can say that
/// there is not.
pub(crate) fn can_start() -> bool {
    const REFUSED: &[u8] =
        b"kernscope: cannot record while memory is refused; the program goes on\n";
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    let has_room = memory::has_room();
    if !has_room && !HAS_SAID.swap(true, Relaxed) {
        let _ = io::stderr().write_all(REFUSED);
    }
    has_room
}

pub(crate) fn start() -> Process {
    let _unnoticed = Unnoticed::begin();
    let arguments = fs::read("/proc/self/cmdline").unwrap_or_default();
    let process = Process::new(LiveRecording::create());
    // SAFETY: the library is never unloaded, so the handler stays callable.
    unsafe { libc::atexit(at_exit) };
    let Process { recording, ledger, .. } = &process;
    lock(ledger).writer.write(recording, format::Command {}, &[&arguments]);
    if let Some(rank) = launchers::own_rank() {
        lock(ledger).declare(recording, settings::RANK_KEY, rank.to_string().as_bytes());
    }
    pause::configure(&process);
    process
}

extern "C" fn at_exit() {
    if let Some(process) = Process::started() {
        process.recording.calibrate();
        pause::leaves_out(process);
        process.recording.note_exit();
    }
}
