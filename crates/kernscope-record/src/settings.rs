//! The environment variables that steer the recorder.

use std::ffi::OsStr;

/// The folder in which `kernscope run` collects the recordings of its program.
pub const RECORDING: &str = "KERNSCOPE_RECORDING";
/// Where the profile goes, or the folder of recordings when there is no `kernscope run`.
pub const OUTPUT: &str = "KERNSCOPE_OUTPUT";
/// Whether each launch is kept too.
pub const TRACE: &str = "KERNSCOPE_TRACE";
/// The extension of one process's recording.
pub const EXTENSION: &str = "ksr";

/// Whether a switch's value means "on".
pub fn is_on(value: &OsStr) -> bool {
    !["", "0", "n", "no", "f", "false", "off"].iter().any(|off| value.eq_ignore_ascii_case(off))
}
