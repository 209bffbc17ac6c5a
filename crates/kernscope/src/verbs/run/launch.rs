//! `run` with a launcher as its command.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Context;
use kernscope_profile::{Ending, job};

use super::child::Child;
use super::closing::{cannot_run, exit_code, say};
use super::job::{Order, is_executable, make_folder, report, unix_ns};
use super::plan::Plan;
use super::series::{self, Input};
use super::{launcher, output, silence};
use crate::verbs::Outcome;
use crate::verbs::view_options::ViewOptions;

pub struct Launch<'a> {
    plan: &'a Plan<'a>,
    /// Where in the plan's words each program begins.
    programs: Vec<usize>,
}

impl<'a> Launch<'a> {
    /// `None` unless the plan's command is a launcher that is given a program.
    pub fn of(plan: &'a Plan) -> anyhow::Result<Option<Self>> {
        let programs = launcher::programs(plan.words, is_program)?;
        // Ranks that have a `kernscope run` already need no second one.
        let is_ours = |&at: &usize| Path::new(&plan.words[at]).ends_with("kernscope");
        anyhow::ensure!(
            !programs.iter().any(is_ours),
            "`kernscope run` is both before and after the launcher; keep one of them"
        );
        Ok((!programs.is_empty()).then_some(Launch { plan, programs }))
    }

    /// Runs the job `repeat` times, and prints its report if there are `options` for one.
    pub fn execute(
        &self,
        asked: Option<PathBuf>,
        repeat: u32,
        options: Option<&ViewOptions>,
    ) -> anyhow::Result<Outcome> {
        let Plan { words, inherited, .. } = *self.plan;
        // The ranks need a folder that they share, even if nothing is to be kept.
        let passing = (asked.as_deref() == Some(Path::new("/dev/null")))
            .then(|| tempfile::Builder::new().prefix(".kernscope-").tempdir_in("."))
            .transpose()
            .context("cannot make a folder here for the ranks to save in")?;
        let folder = (passing.as_ref().map(|it| it.path().to_owned()).or(asked))
            .unwrap_or_else(|| output::claim_default(Path::new(&words[self.programs[0]])));
        // A profile gives way to the folder, and comes back if no rank saves.
        let earlier = folder.is_file().then(|| File::open(&folder).ok()).flatten();
        let undo = || {
            if let (Ok(()), Some(mut earlier)) = (fs::remove_dir(&folder), earlier.as_ref()) {
                let _ =
                    File::create_new(&folder).and_then(|mut to| io::copy(&mut earlier, &mut to));
            }
        };
        make_folder(&folder)?;
        // This node's ranks then find it there.
        let _ = crate::library::unpack();
        let (job, mut input) = (format!("{:x}", unix_ns()), Input::note());
        let (mut ending, mut has_saved) = (Ending::Exited(0), Ok(false));
        for run in 1..=repeat {
            let command = self.command(&folder, run, &job)?;
            let mut child = match Child::spawn(command, inherited) {
                Ok(child) => child,
                Err(error) => {
                    undo();
                    return Ok(cannot_run(&words[0], &error));
                }
            };
            ending = child.wait();
            if run == 1 {
                has_saved = job::keep_only(&folder, &job);
            }
            // An earlier job stays whole, and must not be reported as this one.
            if matches!(has_saved, Ok(false)) {
                break;
            }
            if ending != Ending::Exited(0) || child.was_told_to_stop {
                job::remove_runs(&folder, run);
                if repeat > 1 {
                    let kept = series::what_is_kept(run as usize);
                    say(format_args!("run {run} of {repeat} did not succeed, so {kept}"));
                }
                break;
            }
            if run < repeat {
                input.rewind();
            }
        }
        inherited.release();
        if let Err(error) = &has_saved {
            say(format_args!("cannot save to {}: {error}", folder.display()));
        } else if matches!(has_saved, Ok(false)) {
            undo();
            say(format_args!(
                "no rank saved a profile; if any started, check that the nodes have {} and share {}",
                env::current_exe()?.display(),
                folder.display()
            ));
        } else if let Some(options) = options {
            report(&folder, passing.is_none(), options);
        }
        Ok(exit_code(ending))
    }

    fn command(&self, folder: &Path, run: u32, job: &str) -> anyhow::Result<Command> {
        let Plan { words, recording, outline, .. } = self.plan;
        let mut recording = (*recording).clone();
        // The first run has kept the code.
        recording.no_code |= run > 1;
        let order = Order {
            job: job.to_owned(),
            recording,
            patterns: outline.patterns.clone(),
            filter: outline.filter.clone(),
        };
        let supervisor: [OsString; 7] = [
            env::current_exe().context("cannot tell where kernscope itself is")?.into(),
            "run".into(),
            "--order".into(),
            order.encode()?.into(),
            "-o".into(),
            std::path::absolute(job::run_folder(folder, run))?.into(),
            "--".into(),
        ];
        let mut command = Command::new(&words[0]);
        for (at, word) in words.iter().enumerate().skip(1) {
            if self.programs.contains(&at) {
                command.args(&supervisor);
            }
            command.arg(word);
        }
        Ok(command)
    }
}

fn is_program(word: &OsStr) -> bool {
    let found = silence::locate(&word.to_string_lossy());
    is_executable(found.as_deref().unwrap_or(Path::new(word)))
}
