//! `kernscope run`: starts a program with the library loaded, and makes its profile.
//!
//! Once the options are found to be sound, the program runs and its exit status is passed on,
//! whatever goes wrong with the profile.

mod child;
mod output;
mod recording_options;
mod scratch;
mod series;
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
use kernscope_profile::{Ending, Profile, runs};
use kernscope_record::settings;
use kernscope_site::debuginfo::{Files, Symbolizer};

use super::Outcome;
use super::view_options::ViewOptions;
use crate::library;
use crate::render::report::View;
use crate::render::terminal::Terminal;
use crate::render::text::printable;
use child::{Child, Event, Inherited};
use output::Output;
use recording_options::RecordingOptions;
use scratch::Scratch;
use series::Series;
use snapshot::Snapshot;

const SAVE_EVERY: Duration = Duration::from_secs(60);

/// Run a program and show which lines launch the kernels that take its time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -- ./app input.txt
  kernscope run -o app.ksp --view tree -- ./app
  kernscope run --repeat 5 -o before.ksp -- ./app
  kernscope run --trace --view trace -- ./app
  kernscope run --skip 'launch_*' -- ./app")]
pub struct Arguments {
    /// Where to save the profile [default: kernscope-PROGRAM-TIME.ksp]
    #[arg(short, long, value_name = "PROFILE", env = settings::OUTPUT)]
    output: Option<OsString>,

    /// Run it this many times, so that `compare` can tell a change from noise
    #[arg(long, value_name = "N", default_value_t = 1, env = "KERNSCOPE_REPEAT")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,

    #[command(flatten)]
    recording: RecordingOptions,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { output, repeat, mut recording, command: words, options } = arguments;
    let inherited = Inherited::take();
    recording.trace |= options.view == View::Trace;
    let outline = Profile {
        command: words.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
        patterns: options.patterns()?,
        filter: options.filters.filter()?,
        ..Profile::default()
    };
    options.page.file.check(output.clone().map(PathBuf::from).as_slice())?;
    let mut output = Output::choose(
        output.filter(|path| !path.is_empty()).map(PathBuf::from),
        Path::new(&words[0]),
    )?;
    let plan = Plan { words: &words, recording: &recording, outline, inherited };
    let mut series = Series::of(repeat);
    let (ending, scratch) = loop {
        let drafts = series.is_at_start().then_some(&mut output);
        let ran = match plan.run_once(drafts) {
            Ok(ran) => ran,
            Err(error) => {
                say(format_args!("cannot run {}: {error}", words[0].display()));
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                return Ok(Outcome::Program(if is_missing { 127 } else { 126 }));
            }
        };
        let Some((profile, scratch)) = ran.recorded else { break (ran.ending, None) };
        if !series.add(profile, ran.was_told_to_stop) {
            break (ran.ending, Some(scratch));
        }
        output.save_draft(&series.so_far());
    };
    if let Some(scratch) = scratch {
        let profile = series.finish();
        let saved_at = output.save(&profile, scratch);
        inherited.release();
        print(runs::mean(runs::split(profile)), saved_at, &options);
    }
    Ok(Outcome::Program(match ending {
        Ending::Signalled(signal) => 128u8.saturating_add(signal),
        Ending::Exited(code) => code,
        Ending::Running { .. } => unreachable!("the program has ended"),
    }))
}

/// What to run, and how to record it.
struct Plan<'a> {
    words: &'a [OsString],
    recording: &'a RecordingOptions,
    /// What is known of the profile before the program starts.
    outline: Profile,
    inherited: Inherited,
}

struct Ran {
    ending: Ending,
    was_told_to_stop: bool,
    /// Nothing if there was nowhere to record.
    recorded: Option<(Profile, Scratch)>,
}

impl Plan<'_> {
    /// Fails only if the program cannot be started. The first run saves `drafts` as it goes.
    fn run_once(&self, drafts: Option<&mut Output>) -> io::Result<Ran> {
        let mut outline = self.outline.clone();
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        let scratch = library::unpack().and_then(|library| {
            let scratch = Scratch::create()?;
            variables::set_recording(
                &mut command,
                scratch.path(),
                self.recording,
                &outline.patterns,
            );
            outline.warnings = variables::set_hooks(&mut command, &library);
            Ok(scratch)
        });
        let scratch = scratch
            .inspect_err(|error| say(format_args!("{error:#}; the program runs unprofiled")))
            .ok();
        let mut child = Child::spawn(command, self.inherited)?;
        let (ending, recorded) = match scratch {
            Some(scratch) => {
                let (ending, profile) = supervise(&mut child, &scratch, &outline, drafts);
                (ending, Some((profile, scratch)))
            }
            None => (child.wait(), None),
        };
        Ok(Ran { ending, was_told_to_stop: child.was_told_to_stop, recorded })
    }
}

/// Waits for the program, saving as it goes in case this process is killed along with it.
fn supervise(
    child: &mut Child,
    scratch: &Scratch,
    outline: &Profile,
    mut drafts: Option<&mut Output>,
) -> (Ending, Profile) {
    // Later runs have the first one's environment, and are not disturbed by another look at it.
    let mut snapshot = drafts.is_some().then(|| Snapshot::start(&outline.command));
    let mut save_draft =
        |profile: &Profile| drafts.iter_mut().for_each(|it| it.save_draft(profile));
    let files = Files::default();
    let mut symbolizer = Symbolizer::new(&files);
    let running = Ending::Running { recording: scratch.path().to_owned() };
    save_draft(&Profile { ending: Some(running.clone()), ..outline.clone() });
    loop {
        let ending = match child.next_event(SAVE_EVERY) {
            Event::Ended(ending) => ending,
            Event::TimeToSave => running.clone(),
        };
        let mut profile =
            collect(scratch.path(), child.supervised(), ending.clone(), outline, &mut symbolizer);
        profile.environment = snapshot.as_mut().and_then(Snapshot::so_far);
        if ending != running {
            return (ending, profile);
        }
        save_draft(&profile);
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
    let (inputs, out) = (saved_at.as_slice(), io::stderr().lock());
    let shown = options.show(profile, inputs, saved_at.as_deref(), out, Terminal::stderr());
    shown.unwrap_or_else(|error| say(format_args!("{error:#}")));
    if let Some(path) = saved_at.filter(|_| !options.json) {
        let _ = writeln!(io::stderr(), "\nProfile saved to {}", printable(&path.to_string_lossy()));
    }
}

fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "kernscope: {}", printable(&message.to_string()));
}
