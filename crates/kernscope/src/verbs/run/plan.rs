//! One run of the program, from its start to its profile.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Command;

use kernscope_profile::{Ending, Profile};
use kernscope_record::settings::Start;

use super::child::{Child, Inherited};
use super::closing::say;
use super::job;
use super::output::Output;
use super::recording_options::RecordingOptions;
use super::scratch::RunFolder;
use super::scribe::RunFacts;
use super::supervisor::supervise;
use super::variables;
use super::watch::Watch;
use crate::library;

/// What to run, and how to record it.
pub struct Plan<'a> {
    pub words: &'a [OsString],
    pub recording: &'a RecordingOptions,
    /// What is known of the profile before the program starts.
    pub outline: Profile,
    pub inherited: Inherited,
    /// Whether a launcher has started this process, as one of a job.
    pub is_rank: bool,
}

pub struct Ran {
    pub ending: Ending,
    pub was_told_to_stop: bool,
    /// Nothing if there was nowhere to record.
    pub recorded: Option<(Profile, RunFolder)>,
}

impl Plan<'_> {
    /// Fails only if the program cannot be started. The first run saves `drafts` as it goes.
    pub fn run_once(&self, drafts: Option<&mut Output>) -> io::Result<Ran> {
        let mut outline = self.outline.clone();
        outline.origin.start_unix_ns = Some(job::unix_ns());
        let mut command = match self.is_rank && job::is_only_here(&self.words[0]) {
            true => Command::new(Path::new(".").join(&self.words[0])),
            false => Command::new(&self.words[0]),
        };
        let keeps_code = !self.recording.no_code && drafts.is_some();
        command.args(&self.words[1..]);
        let start = self.recording.start();
        let scratch = library::unpack().and_then(|library| {
            let scratch = RunFolder::create()?;
            variables::set_recording(
                &mut command,
                scratch.path(),
                (self.recording, start.as_ref()),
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
            Some(mut scratch) => {
                // Only the first run's trace is ever shown.
                let keeps_trace = self.recording.trace && drafts.is_some();
                let subject = RunFacts {
                    folder: scratch.path().to_owned(),
                    outline,
                    keeps_trace,
                    keeps_code,
                };
                if let Some(Start::At(ns)) = start {
                    child.warm_until_ns = Some(ns);
                }
                let watches = !self.recording.no_sampling;
                let _watch =
                    watches.then(|| Watch::start(scratch.path(), child.supervised().pid, start));
                let (ending, profile) = supervise(&mut child, &mut scratch, subject, drafts);
                (ending, Some((profile, scratch)))
            }
            None => (child.wait(), None),
        };
        Ok(Ran { ending, was_told_to_stop: child.was_told_to_stop, recorded })
    }
}
