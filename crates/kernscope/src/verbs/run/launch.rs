//! `run` with a launcher as its command.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use kernscope_profile::saving::Product;
use kernscope_profile::saving::claim::Claim;
use kernscope_profile::{Ending, job};

use super::child::Child;
use super::closing::{Showing, Whereabouts, cannot_run, exit_code, say, say_if_moved};
use super::job::{Order, Tag, check_folder, is_program, report, unix_ns};
use super::plan::Plan;
use super::series::{self, RewindableInput};
use super::torchrun::{self, Torchrun};
use super::{launcher, output};
use crate::verbs::Outcome;

pub struct JobLaunch<'a> {
    plan: &'a Plan<'a>,
    line: LauncherLine<'a>,
}

/// Where the supervisors go on a launcher's command line.
enum LauncherLine<'a> {
    /// Before each of these words.
    Programs(Vec<usize>),
    Torchrun(Torchrun<'a>),
}

impl<'a> JobLaunch<'a> {
    /// `None` unless the plan's command is a launcher that is given a program. What an outer `run`
    /// has already made a rank of can only be split further by torchrun.
    pub fn of(plan: &'a Plan, has_order: bool) -> anyhow::Result<Option<Self>> {
        let line = match Torchrun::of(plan.words) {
            Some(torchrun) => LauncherLine::Torchrun(torchrun),
            None if has_order => return Ok(None),
            None => LauncherLine::Programs(launcher::programs(plan.words, is_program)?),
        };
        let launch = JobLaunch { plan, line };
        let programs = launch.programs();
        // Ranks that have a `kernscope run` already need no second one.
        ensure!(
            !programs.iter().any(|program| program.ends_with("kernscope")),
            "`kernscope run` is both before and after the launcher; keep one of them"
        );
        Ok((!programs.is_empty()).then_some(launch))
    }

    fn programs(&self) -> Vec<&Path> {
        match &self.line {
            LauncherLine::Programs(all) => {
                all.iter().map(|&at| Path::new(&self.plan.words[at])).collect()
            }
            LauncherLine::Torchrun(torchrun) => vec![Path::new(torchrun.script[0])],
        }
    }

    /// Whether the launcher starts only this node's part of the job.
    pub fn is_partial(&self) -> bool {
        matches!(&self.line, LauncherLine::Torchrun(torchrun) if torchrun.spans_nodes)
    }

    /// Becomes the launcher, and leaves all else to the ranks, which get this `run`'s own options.
    pub fn hand_over(&self, repeat: u32) -> anyhow::Result<Outcome> {
        ensure!(
            repeat == 1,
            "one node's torchrun cannot be repeated by itself; put `kernscope run --repeat \
             {repeat} --` before the launcher that starts it on each node"
        );
        let mut supervisor: Vec<OsString> = env::args_os().collect();
        supervisor.truncate(supervisor.len() - self.plan.words.len());
        supervisor.pop_if(|last| last == "--");
        supervisor[0] = own_program()?;
        self.plan.inherited.release();
        Ok(cannot_run(&self.plan.words[0], &self.command(&supervisor).exec()))
    }

    /// Runs the job `repeat` times.
    pub fn execute(
        &self,
        asked: Option<PathBuf>,
        repeat: u32,
        showing: Option<Showing>,
    ) -> anyhow::Result<Outcome> {
        // The ranks need a folder that they share, even if nothing is to be kept.
        let passing = (asked.as_deref() == Some(Path::new("/dev/null")))
            .then(|| tempfile::Builder::new().prefix(".kernscope-").tempdir_in("."))
            .transpose()
            .context("cannot make a folder here for the ranks to save in")?;
        let asked = passing.as_ref().map(|it| it.path().to_owned()).or(asked);
        let folder = asked.unwrap_or_else(|| {
            let name = output::claim_default(self.programs()[0]);
            let _ = fs::remove_file(&name).and_then(|()| fs::create_dir(&name));
            name
        });
        check_folder(&folder, 0)?;
        let job = format!("{:x}-{:x}", unix_ns(), std::process::id());
        let claim = Claim::take(&folder, Product::Job, &job);
        say_if_moved(&folder, &claim.path);
        let outcome = self.run(&claim.path, &job, repeat);
        let folder = claim.path.clone();
        // An earlier job stays whole until a rank saves, and must not be reported as this one.
        let tag = Tag::of_job(&folder, &job);
        if tag.is_none() {
            let _ = fs::remove_dir(&folder);
        }
        drop(claim);
        self.plan.inherited.release();
        let ending = match outcome? {
            Ok(ending) => ending,
            Err(error) => return Ok(cannot_run(&self.plan.words[0], &error)),
        };
        match (tag, showing) {
            (None, _) => say(format_args!(
                "no rank saved a profile; if any started, check that the nodes have {} and share {}",
                env::current_exe()?.display(),
                folder.display()
            )),
            (Some(tag), Some(showing)) => {
                let saved_at = passing.is_none().then(|| folder.clone());
                let earlier_at = tag.earlier_at(&folder);
                report(&folder, Whereabouts { saved_at, earlier_at }, showing);
            }
            (Some(_), None) => {}
        }
        Ok(exit_code(ending))
    }

    /// The inner error is that the launcher cannot be started.
    fn run(
        &self,
        folder: &Path,
        job: &str,
        repeat: u32,
    ) -> anyhow::Result<std::io::Result<Ending>> {
        // This node's ranks then find it there.
        let _ = crate::library::unpack();
        let (mut input, mut first) = (RewindableInput::note(), None);
        for run in 1..=repeat {
            let command = self.command(&self.supervisor(folder, run, job)?);
            let mut child = match Child::spawn(command, self.plan.inherited) {
                Ok(child) => child,
                Err(error) => return Ok(Err(error)),
            };
            let ending = child.wait();
            if Tag::of_job(folder, job).is_none() {
                return Ok(Ok(ending));
            }
            if !series::is_usual(&ending, first.as_ref()) || child.was_told_to_stop {
                // What is left of a failed run tells `compare` that there was one.
                if child.was_told_to_stop {
                    job::remove_run(folder, run);
                }
                if repeat > 1 {
                    let kept = series::what_is_kept(run as usize);
                    say(format_args!("run {run} of {repeat} did not succeed, so {kept}"));
                }
                return Ok(Ok(ending));
            }
            first = Some(ending);
            if run < repeat {
                input.rewind();
            }
        }
        Ok(Ok(first.unwrap_or(Ending::Exited(0))))
    }

    /// `kernscope run` with its options, for each rank.
    fn supervisor(&self, folder: &Path, run: u32, job: &str) -> anyhow::Result<Vec<OsString>> {
        let Plan { recording, outline, .. } = self.plan;
        let mut recording = (*recording).clone();
        // The first run has kept the code.
        recording.no_code |= run > 1;
        let order = Order {
            job: job.to_owned(),
            recording,
            patterns: outline.patterns.clone(),
            filter: outline.filter.clone(),
        };
        let folder = std::path::absolute(job::run_folder(folder, run))?;
        let options = ["run", "--order", &order.encode()?, "-o"].map(OsString::from);
        Ok([&[own_program()?], &options[..], &[folder.into()]].concat())
    }

    fn command(&self, supervisor: &[OsString]) -> Command {
        let words = self.plan.words;
        let mut command = Command::new(&words[0]);
        match &self.line {
            LauncherLine::Programs(programs) => {
                for (at, word) in words.iter().enumerate().skip(1) {
                    if programs.contains(&at) {
                        command.args(supervisor).arg("--");
                    }
                    command.arg(word);
                }
            }
            LauncherLine::Torchrun(torchrun) => {
                command.args(&torchrun.with_supervisor(supervisor)[1..]);
                torchrun::OVERRIDDEN.iter().for_each(|name| _ = command.env_remove(name));
            }
        }
        command
    }
}

fn own_program() -> anyhow::Result<OsString> {
    Ok(env::current_exe().context("cannot tell where kernscope itself is")?.into())
}
