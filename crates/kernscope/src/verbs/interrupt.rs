//! Ctrl-C for verbs that have package managers and tests to stop first.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Outcome;

/// How a shell reports a command that Ctrl-C ended.
pub const INTERRUPTED: Outcome = Outcome::Program(130);

/// A flag that the first Ctrl-C sets. A second one ends the process at once.
pub fn flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, flag.clone())?;
    // SAFETY: neither disposition is a handler, and under `nohup` the signal stays ignored.
    let outlives_terminal = unsafe { libc::signal(SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    for signal in [SIGINT, SIGTERM].into_iter().chain((!outlives_terminal).then_some(SIGHUP)) {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}
