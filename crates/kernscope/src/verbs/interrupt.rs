//! Ctrl-C for verbs that have package managers and tests to stop first.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};

use super::Outcome;

/// How a shell reports a command that Ctrl-C ended.
pub const INTERRUPTED: Outcome = Outcome::Program(130);

/// A flag that the first Ctrl-C sets. A second one ends the process at once.
pub fn flag() -> io::Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, flag.clone())?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}
