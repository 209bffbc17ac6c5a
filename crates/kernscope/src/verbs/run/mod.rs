//! `kernscope run`: starts a program with the library loaded, and makes its profile.
//!
//! Once the options are found to be sound, the program runs and its exit status is passed on,
//! whatever goes wrong with the profile.

mod child;
mod code;
mod job;
mod output;
mod recording_options;
mod scratch;
mod series;
mod silence;
mod snapshot;
mod variables;
mod witness;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::ensure;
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
use job::{Launch, Order, Place, Seat};
use output::Output;
use recording_options::RecordingOptions;
use scratch::Scratch;
use series::Series;
use snapshot::Snapshot;

const SAVE_EVERY: Duration = Duration::from_secs(60);
/// A rank saves sooner at first: when one fails, MPICH's launcher kills the rest without warning.
const RANKS_FIRST_SAVE: Duration = Duration::from_secs(4);

/// Run a program and show which lines launch the kernels that take its time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -- ./app input.txt
  kernscope run -o app.ksp --view tree -- ./app
  kernscope run --repeat 5 -o before.ksp -- ./app
  kernscope run -o job -- mpirun -np 64 ./app
  srun kernscope run -o job -- ./app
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

    /// Under a launcher: how long rank 0 waits for the next rank to finish, before it reports
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = super::seconds::seconds)]
    #[arg(env = "KERNSCOPE_WAIT")]
    wait: Duration,

    /// Only save the profile
    #[arg(long, value_parser = clap::builder::FalseyValueParser::new(), env = "KERNSCOPE_NO_REPORT")]
    no_report: bool,

    /// From the `run` that put this one on a launcher's command line
    #[arg(long, hide = true, value_parser = Order::decode)]
    order: Option<Order>,

    #[command(flatten)]
    recording: RecordingOptions,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,

    #[command(flatten)]
    options: ViewOptions,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments {
        output,
        repeat,
        wait,
        no_report,
        order,
        mut recording,
        command: words,
        options,
    } = arguments;
    let inherited = Inherited::take();
    recording.trace |= options.view == View::Trace;
    let (patterns, filter) = match &order {
        Some(order) => (order.patterns.clone(), order.filter.clone()),
        None => (options.patterns()?, options.filters.filter()?),
    };
    let command = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let outline = Profile { command, patterns, filter, ..Profile::default() };
    let asked = output.filter(|path| !path.is_empty()).map(PathBuf::from);
    let recording = order.as_ref().map_or(&recording, |order| &order.recording);
    let mut plan = Plan { words: &words, recording, outline, inherited, is_rank: false };
    // With an order, repeating and reporting are left to the `run` that gave it.
    let (repeat, options) = if order.is_some() { (1, None) } else { (repeat, Some(&options)) };
    let options = options.filter(|_| !no_report);
    options.map_or(Ok(()), |options| options.page.file.check(asked.as_slice()))?;
    if order.is_none()
        && let Some(launch) = Launch::of(&plan)?
    {
        return launch.execute(asked, repeat, options);
    }
    let place = Place::of_this_process();
    let options = options.filter(|_| place.as_ref().is_none_or(|place| place.rank == 0));
    let has_others = place.as_ref().is_some_and(|place| place.size != Some(1));
    let seat = Seat::find(place, order.as_ref(), asked.as_deref(), repeat)?;
    ensure!(
        seat.is_some() || options.is_none_or(|it| it.rank.unwrap_or(0) == 0),
        "`--rank` needs a job of several ranks"
    );
    plan.is_rank = seat.is_some();
    if has_others && !plan.is_rank {
        plan.outline
            .warnings
            .push("This is rank 0 alone; to report on all, `-o` must name a folder.".into());
    }
    let mut output = match seat.clone() {
        Some(seat) => Output::of_rank(seat)?,
        None => Output::choose(asked, Path::new(&words[0]))?,
    };
    let mut series = Series::of(repeat);
    let mut is_hurried;
    let (ending, scratch) = loop {
        let drafts = series.is_at_start().then_some(&mut output);
        let ran = match plan.run_once(drafts) {
            Ok(ran) => ran,
            Err(error) => return Ok(cannot_run(&words[0], &error)),
        };
        is_hurried = ran.was_told_to_stop || ran.ending != Ending::Exited(0);
        let Some((profile, scratch)) = ran.recorded else { break (ran.ending, None) };
        if !series.add(profile, ran.was_told_to_stop) {
            break (ran.ending, Some(scratch));
        }
        output.save_draft(&series.so_far());
    };
    if let Some(scratch) = scratch {
        let profile = series.finish();
        let saved_at = output.save(&profile, scratch);
        match (options, seat) {
            // If this rank could not save there, the folder may hold only an earlier job.
            (Some(options), Some(seat)) if saved_at == Some(seat.path()) => {
                seat.report(wait, is_hurried, inherited, options)
            }
            (Some(options), None) => {
                inherited.release();
                print(runs::mean(runs::split(profile)), saved_at, options);
            }
            _ => {}
        }
    }
    Ok(exit_code(ending))
}

fn exit_code(ending: Ending) -> Outcome {
    Outcome::Program(match ending {
        Ending::Signalled(signal) => 128u8.saturating_add(signal),
        Ending::Exited(code) => code,
        Ending::Running { .. } => unreachable!("the program has ended"),
    })
}

fn cannot_run(program: &OsStr, error: &io::Error) -> Outcome {
    say(format_args!("cannot run {}: {error}", program.display()));
    Outcome::Program(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// What to run, and how to record it.
struct Plan<'a> {
    words: &'a [OsString],
    recording: &'a RecordingOptions,
    /// What is known of the profile before the program starts.
    outline: Profile,
    inherited: Inherited,
    /// Whether a launcher has started this process, as one of a job.
    is_rank: bool,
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
        let mut command = match self.is_rank && job::is_only_here(&self.words[0]) {
            true => Command::new(Path::new(".").join(&self.words[0])),
            false => Command::new(&self.words[0]),
        };
        let keeps_code = !self.recording.no_code && drafts.is_some();
        command.args(&self.words[1..]);
        let scratch = library::unpack().and_then(|library| {
            let scratch = Scratch::create()?;
            variables::set_recording(
                &mut command,
                scratch.path(),
                self.recording,
                &outline.patterns,
            );
            outline.warnings.extend(variables::set_hooks(&mut command, &library));
            variables::set_code(&mut command, keeps_code);
            Ok(scratch)
        });
        let scratch = scratch
            .inspect_err(|error| say(format_args!("{error:#}; the program runs unprofiled")))
            .ok();
        let mut child = Child::spawn(command, self.inherited)?;
        let (ending, recorded) = match scratch {
            Some(scratch) => {
                let (ending, profile) =
                    supervise(&mut child, &scratch, &outline, drafts, keeps_code);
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
    keeps_code: bool,
) -> (Ending, Profile) {
    // Later runs have the first one's environment, and are not disturbed by another look at it.
    // The same goes for later ranks.
    let seat = drafts.as_ref().map(|output| output.seat());
    let mut snapshot =
        seat.filter(|it| it.is_none_or(Seat::leads)).map(|_| Snapshot::start(&outline.command));
    let first_save = if seat.flatten().is_some() { RANKS_FIRST_SAVE } else { SAVE_EVERY };
    let start = Instant::now();
    let mut save_draft =
        |profile: &Profile| drafts.iter_mut().for_each(|it| it.save_draft(profile));
    let files = Files::default();
    let mut symbolizer = Symbolizer::new(&files);
    let running = Ending::Running { recording: scratch.path().to_owned() };
    save_draft(&Profile { ending: Some(running.clone()), ..outline.clone() });
    loop {
        let ending = match child.next_event((3 * start.elapsed()).clamp(first_save, SAVE_EVERY)) {
            Event::Ended(ending) => ending,
            Event::TimeToSave => running.clone(),
        };
        let mut profile =
            collect(scratch.path(), child.supervised(), ending.clone(), outline, &mut symbolizer);
        if keeps_code && ending != running {
            code::keep(&mut profile, scratch.path(), &mut symbolizer);
        }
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
