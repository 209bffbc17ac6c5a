//! The environment variables that steer the recorder.

use std::ffi::{OsStr, OsString};
use std::sync::OnceLock;

/// The folder in which `kernscope run` collects the recordings of its program.
pub const RECORDING: &str = "KERNSCOPE_RECORDING";
/// Where the profile goes, or the folder of recordings when there is no `kernscope run`.
pub const OUTPUT: &str = "KERNSCOPE_OUTPUT";
/// Whether each launch is kept too.
pub const TRACE: &str = "KERNSCOPE_TRACE";
/// Set when the modules that are handed to devices are to be kept.
pub const CODE: &str = "KERNSCOPE_RECORDING_CODE";
/// The extension of such a module's file.
pub const CODE_EXTENSION: &str = "code";
/// Whether stacks are sampled.
pub const SAMPLING: &str = "KERNSCOPE_RECORDING_SAMPLES";
/// The process id of `kernscope run`.
pub const SUPERVISOR: &str = "KERNSCOPE_RECORDING_SUPERVISOR";
/// A [`Start`].
pub const START: &str = "KERNSCOPE_RECORDING_START";
/// The tools to pass events on to, one to a line: `nvtx`, `roctx` or the path of a Kokkos tool.
pub const FORWARD: &str = "KERNSCOPE_RECORDING_FORWARD";
/// The patterns to skip in naming forwarded kernels, separated by commas.
pub const SKIP: &str = "KERNSCOPE_RECORDING_SKIP";
/// The NVTX tool whose place in `NVTX_INJECTION64_PATH` the library has taken.
pub const NVTX_TOOL: &str = "KERNSCOPE_RECORDING_NVTX_TOOL";
/// The key of the metadata in which a recording keeps the rank of its process.
pub const RANK_KEY: &[u8] = b"kernscope.rank";
/// The key of the metadata in which a recording says why it lacks some of a device's work.
pub const LOST_DEVICE_WORK_KEY: &[u8] = b"kernscope.lost_device_work";
/// The key of the metadata in which a recording says how many GPUs it used, if several.
pub const DEVICES_KEY: &[u8] = b"kernscope.devices";
/// The key of the metadata in which a recording with declared work names its machine.
pub const MACHINE_KEY: &[u8] = b"kernscope.machine";
/// What begins the key of the metadata in which a recording describes a device that it used. The
/// rest is the runtime, a space and the device's name. The value is numbers, with spaces between.
pub const USED_DEVICE_KEY: &[u8] = b"kernscope.used ";
/// The file, in the folder of [`RECORDING`], that lists the programs started without the library.
/// Each line is a process id, a space and a path; or the id alone, if a runtime loaded it after all.
pub const UNSEEN_FILE: &str = "unseen";
/// The extension of one process's recording.
pub const EXTENSION: &str = "ksr";

/// Whether a switch's value means "on".
pub fn is_on(value: &OsStr) -> bool {
    !["", "0", "n", "no", "f", "false", "off"].iter().any(|off| value.eq_ignore_ascii_case(off))
}

/// Whether a program that is only instrumented should record.
pub fn is_recording_asked_for() -> bool {
    [RECORDING, OUTPUT].iter().any(|name| variable(name).is_some())
}

/// When a recording that starts paused is to resume, if the program does not say so first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Start {
    /// Only when the program says.
    Paused,
    /// At this instant of `CLOCK_MONOTONIC`.
    At(u64),
    /// When a region or kernel has ended so many times.
    After {
        /// Its label, or the function of a `file::line::function` label.
        name: String,
        /// How many times.
        entries: u64,
    },
}

impl Start {
    /// The value of [`START`].
    pub fn encode(&self) -> String {
        match self {
            Start::Paused => "paused".into(),
            Start::At(ns) => format!("at {ns}"),
            Start::After { name, entries } => format!("{entries} {name}"),
        }
    }

    pub(crate) fn decode(value: &str) -> Option<Start> {
        match value.split_once(' ') {
            None => (value == "paused").then_some(Start::Paused),
            Some(("at", ns)) => ns.parse().ok().map(Start::At),
            Some((entries, name)) => {
                Some(Start::After { name: name.into(), entries: entries.parse().ok()? })
            }
        }
    }
}

static AT_LOAD: OnceLock<[(&str, Option<OsString>); 4]> = OnceLock::new();

/// Keeps what `kernscope run` has set, for a program that clears its environment.
pub fn remember() {
    AT_LOAD
        .get_or_init(|| [RECORDING, TRACE, START, CODE].map(|name| (name, std::env::var_os(name))));
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    let remembered = || AT_LOAD.get()?.iter().find(|(known, _)| *known == name)?.1.clone();
    std::env::var_os(name).or_else(remembered).filter(|value| !value.is_empty())
}
