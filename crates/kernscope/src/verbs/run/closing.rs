//! What `run` says on standard error, and how it exits.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use kernscope_profile::{Ending, Profile};

use crate::render::terminal::Terminal;
use crate::render::text::printable;
use crate::verbs::Outcome;
use crate::verbs::view_options::ViewOptions;

pub fn exit_code(ending: Ending) -> Outcome {
    Outcome::Program(match ending {
        Ending::Signalled(signal) => 128u8.saturating_add(signal),
        Ending::Exited(code) => code,
        Ending::Running { .. } => unreachable!("the program has ended"),
    })
}

pub fn cannot_run(program: &OsStr, error: &io::Error) -> Outcome {
    say(format_args!("cannot run {}: {error}", program.display()));
    Outcome::Program(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// A closed standard error is no reason to change the exit status.
pub fn print(profile: Profile, saved_at: Option<PathBuf>, options: &ViewOptions) {
    if !options.json {
        let _ = writeln!(io::stderr());
    }
    let (inputs, out) = (saved_at.as_slice(), io::stderr().lock());
    let shown = options.show(profile, inputs, saved_at.as_deref(), out, Terminal::stderr());
    shown.unwrap_or_else(|error| say(format_args!("{error:#}")));
    if let Some(path) = saved_at.filter(|_| !options.json) {
        let _ = writeln!(io::stderr(), "\nProfile saved to {}", printable(&path.to_string_lossy()));
    }
}

pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "kernscope: {}", printable(&message.to_string()));
}
