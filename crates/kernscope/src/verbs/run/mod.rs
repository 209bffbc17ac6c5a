//! `kernscope run`: starts a program with the library loaded, and makes its profile.
//!
//! Once the options are found to be sound, the program runs and its exit status is passed on,
//! whatever goes wrong with the profile.

mod child;
mod output;
mod recording_options;
mod scratch;
mod silence;
mod snapshot;
mod variables;
mod witness;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use kernscope_profile::import::recording::{self, Supervised};
use kernscope_profile::{Ending, Profile};
use kernscope_record::settings;
use kernscope_site::debuginfo::{Files, Symbolizer};

use super::Outcome;
use super::view_options::ViewOptions;
use crate::library;
use crate::render::report::View;
use crate::render::terminal::Terminal;
use crate::render::text::printable;
use child::{Child, Event};
use output::Output;
use recording_options::RecordingOptions;
use scratch::Scratch;
use snapshot::Snapshot;

const SAVE_EVERY: Duration = Duration::from_secs(60);

/// Run a program and show which lines launch the kernels that take its time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -- ./app input.txt
  kernscope run -o app.ksp --view tree -- ./app
  kernscope run --trace --view trace -- ./app
  kernscope run --skip 'launch_*' -- ./app")]
pub struct Arguments {
    /// Where to save the profile [default: kernscope-PROGRAM-TIME.ksp]
    #[arg(short, long, value_name = "PROFILE", env = settings::OUTPUT)]
    output: Option<OsString>,

    #[command(flatten)]
    recording: RecordingOptions,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { output, mut recording, command: words, options } = arguments;
    let inherited = child::Inherited::take();
    let mut outline = Profile {
        command: words.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        patterns: options.patterns()?,
        filter: options.filters.filter()?,
        ..Profile::default()
    };
    let mut output = Output::choose(
        output.filter(|path| !path.is_empty()).map(PathBuf::from),
        Path::new(&words[0]),
    )?;

    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let scratch = library::unpack().and_then(|library| {
        let scratch = Scratch::create()?;
        recording.trace |= options.view == View::Trace;
        variables::set_recording(&mut command, scratch.path(), &recording, &outline.patterns);
        outline.warnings = variables::set_hooks(&mut command, &library);
        Ok(scratch)
    });
    let scratch = scratch
        .inspect_err(|error| say(format_args!("{error:#}; the program runs unprofiled")))
        .ok();
    let mut child = match Child::spawn(command, inherited) {
        Ok(child) => child,
        Err(error) => {
            say(format_args!("cannot run {}: {error}", words[0].display()));
            return Ok(Outcome::Program(if error.kind() == io::ErrorKind::NotFound {
                127
            } else {
                126
            }));
        }
    };
    let ending = match scratch {
        Some(scratch) => {
            let (ending, profile) = supervise(&mut child, &scratch, &outline, &mut output);
            let saved_at = output.save(&profile, scratch);
            child.release_signals();
            print(profile, saved_at, &options);
            ending
        }
        None => child.wait(),
    };
    Ok(Outcome::Program(match ending {
        Ending::Signalled(signal) => 128u8.saturating_add(signal),
        Ending::Exited(code) => code,
        Ending::Running { .. } => unreachable!("the program has ended"),
    }))
}

/// Waits for the program, saving as it goes in case this process is killed along with it.
fn supervise(
    child: &mut Child,
    scratch: &Scratch,
    outline: &Profile,
    output: &mut Output,
) -> (Ending, Profile) {
    let mut snapshot = Snapshot::start(&outline.command);
    let files = Files::default();
    let mut symbolizer = Symbolizer::new(&files);
    let running = Ending::Running { recording: scratch.path().to_owned() };
    output.save_draft(&Profile { ending: Some(running.clone()), ..outline.clone() });
    loop {
        let ending = match child.next_event(SAVE_EVERY) {
            Event::Ended(ending) => ending,
            Event::TimeToSave => running.clone(),
        };
        let mut profile =
            collect(scratch.path(), child.supervised(), ending.clone(), outline, &mut symbolizer);
        profile.environment = snapshot.so_far();
        if ending != running {
            return (ending, profile);
        }
        output.save_draft(&profile);
    }
}

fn collect(
    folder: &Path,
    run: Supervised,
    ending: Ending,
    outline: &Profile,
    symbolizer: &mut Symbolizer,
) -> Profile {
    let Profile { command, patterns, filter, environment, mut warnings, .. } = outline.clone();
    let collected = recording::collect(folder, run, symbolizer).unwrap_or_else(|error| {
        warnings.push(format!("The recording in {} was lost: {error}.", folder.display()));
        recording::Collected::default()
    });
    let recorded = collected.profile;
    warnings.extend_from_slice(&recorded.warnings);
    if !matches!(ending, Ending::Running { .. }) {
        if collected.unfinished.iter().any(|&pid| child::is_running(pid)) {
            warnings.push("The program left a process running in the background, whose later launches are missing.".into());
        }
        warnings.extend(silence::explain(&recorded, &command[0]));
    }
    Profile { command, patterns, filter, environment, warnings, ending: Some(ending), ..recorded }
}

/// A closed standard error is no reason to change the exit status.
fn print(profile: Profile, saved_at: Option<PathBuf>, options: &ViewOptions) {
    if !options.json {
        let _ = writeln!(io::stderr());
    }
    let _ = options.show(profile, saved_at.as_deref(), io::stderr().lock(), Terminal::stderr());
    if let Some(path) = saved_at.filter(|_| !options.json) {
        let _ = writeln!(io::stderr(), "\nProfile saved to {}", printable(&path.to_string_lossy()));
    }
}

fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "kernscope: {}", printable(&message.to_string()));
}
