//! `kernscope run`: starts a program with the library loaded, and makes its profile.
//!
//! Once the options are found to be sound, the program runs and its exit status is passed on,
//! whatever goes wrong with the profile.

mod child;
mod closing;
mod job;
mod launch;
mod launcher;
mod origin;
mod output;
mod plan;
mod recording_options;
mod scratch;
mod scribe;
mod series;
mod silence;
mod snapshot;
mod supervisor;
mod torchrun;
mod unseen;
mod variables;
mod watch;
mod witness;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use kernscope_profile::{Ending, Profile, runs};
use kernscope_record::settings;

use super::Outcome;
use super::view_options::ViewOptions;
use crate::render::report::View;
use child::Inherited;
use closing::{Showing, cannot_run, exit_code};
use job::{Order, RankPlace, Seat};
use launch::JobLaunch;
use output::Output;
use plan::Plan;
use recording_options::RecordingOptions;
use series::Repeats;

/// Run a program and show which lines launch the kernels that take its time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -- ./app input.txt
  kernscope run -o app.ksp --view tree -- ./app
  kernscope run --repeat 5 -o before.ksp -- ./app
  kernscope run -o job -- mpirun -np 64 ./app
  srun kernscope run -o job -- ./app
  kernscope run -o job -- torchrun --nproc-per-node 8 train.py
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

    /// Print no report
    #[arg(long, value_parser = clap::builder::FalseyValueParser::new(), env = "KERNSCOPE_NO_REPORT")]
    no_report: bool,

    /// From the `run` that put this one on a launcher's command line
    #[arg(long, hide = true, value_parser = Order::decode)]
    order: Option<Order>,

    /// The command is for the Python of torchrun, which has started this `run` in its place
    #[arg(long, hide = true)]
    in_torchruns_python: bool,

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
        in_torchruns_python,
        command: mut words,
        options,
    } = arguments;
    let inherited = Inherited::take();
    if in_torchruns_python {
        words.insert(0, torchrun::python());
    }
    recording.trace |= options.view == View::Trace;
    let (patterns, filter) = match &order {
        Some(order) => (order.patterns.clone(), order.filter.clone()),
        None => (options.patterns()?, options.filters.filter()?),
    };
    let command: Vec<String> =
        words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let recording = order.as_ref().map_or(&recording, |order| &order.recording);
    let place = RankPlace::of_this_process();
    let is_first = place.as_ref().is_none_or(|place| place.rank == 0);
    let origin = origin::of_run(&command, &recording.tags, is_first);
    let mut outline = Profile { command, origin, patterns, filter, ..Profile::default() };
    outline.hide_secrets();
    let asked = output.filter(|path| !path.is_empty()).map(PathBuf::from);
    let mut plan = Plan { words: &words, recording, outline, inherited, is_rank: false };
    // With an order, repeating and reporting are left to the `run` that gave it.
    let repeat = if order.is_some() { 1 } else { repeat };
    let showing = Showing::of(&options, !no_report).filter(|_| order.is_none());
    showing.map_or(Ok(()), |it| it.options.page.file.check(asked.as_slice()))?;
    match JobLaunch::of(&plan, order.is_some())? {
        Some(launch) if order.is_some() || launch.is_partial() => return launch.hand_over(repeat),
        Some(launch) => return launch.execute(asked, repeat, showing),
        None => {}
    }
    let showing = showing.filter(|_| is_first);
    let has_others = place.as_ref().is_some_and(|place| place.size != Some(1));
    if place.as_ref().is_some_and(RankPlace::is_torchruns) {
        plan.outline.warnings.extend(torchrun::restarts());
    }
    let seat = Seat::find(place, order.as_ref(), asked.as_deref(), repeat)?;
    ensure!(
        seat.is_some() || showing.is_none_or(|it| it.options.rank.unwrap_or(0) == 0),
        "`--rank` needs a job of several ranks"
    );
    plan.is_rank = seat.is_some();
    if has_others && !plan.is_rank {
        plan.outline
            .warnings
            .push("This is rank 0 alone; to report on all, `-o` must name a folder.".into());
    }
    let mut output = match seat {
        Some(seat) => Output::of_rank(seat),
        None => Output::choose(asked, Path::new(&words[0]))?,
    };
    // A mistyped program displaces nothing. If this fails, the first save says so.
    if job::is_program(&words[0]) && (plan.is_rank || !job::is_only_here(&words[0])) {
        let _ = output.make_room();
    }
    let mut series = Repeats::of(repeat);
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
        output.save_runs(series.so_far());
    };
    if let Some(scratch) = scratch {
        let profile = series.finish();
        let (whereabouts, seat) = output.save(&profile, scratch);
        match (showing, seat) {
            (Some(showing), Some(seat)) => seat.report(wait, is_hurried, inherited, showing),
            (Some(showing), None) if !plan.is_rank => {
                inherited.release();
                showing.show(runs::mean(runs::split(profile)), whereabouts);
            }
            _ => {}
        }
    }
    Ok(exit_code(ending))
}
