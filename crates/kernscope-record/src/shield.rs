//! Keeps the recorder's panics from the program.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::format;
use crate::process::Process;

/// Runs `work`, and turns a panic into `None` and a warning in the report.
#[inline(always)]
pub fn shielded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(work)).ok();
    if result.is_none()
        && let Some(process) = Process::started()
    {
        process.recording.raise(format::PANICKED);
    }
    result
}
