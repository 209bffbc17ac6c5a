//! What judges an installed candidate.

use std::ffi::{OsStr, OsString};
use std::fs::OpenOptions;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use super::{Error, TrialVerdict};
use crate::install::InstallVariables;
use crate::process::{self, Ended, Limits};
use crate::scratch::Scratch;

/// A way to judge a candidate, such as an exit code or a comparison of times.
pub trait Test {
    /// What sets this test apart from others. A search resumes only under the same test.
    fn identity(&self) -> String;

    /// Judges the candidate that is installed on `stage`, and may say why. The first call of a
    /// new search is for the good end.
    fn judge(&mut self, stage: &Stage) -> Result<(TrialVerdict, Option<String>), Error>;
}

/// A scratch copy with a candidate installed.
pub struct Stage<'a> {
    pub(super) scratch: &'a Scratch,
    pub(super) variables: InstallVariables,
    /// What stands in for `{}`.
    pub(super) placeholder: Option<&'a str>,
    /// The commit that is being tried, if commits are what is searched.
    pub commit: Option<&'a str>,
}

impl Stage<'_> {
    /// The project's folder in the copy.
    pub fn folder(&self) -> &Path {
        &self.scratch.project
    }

    /// The search's own folder, which lasts until it is over, through interruptions too.
    pub fn work(&self) -> &Path {
        &self.scratch.work
    }

    /// The user's command, set to run in the copy with the candidate's packages.
    pub fn command(&self, program: &OsStr, arguments: &[OsString]) -> Command {
        let program = self.filled_in(program);
        // A path is looked for in the copy first, so that a script finds the copy beside it.
        let path = Path::new(&program);
        let inside = path.strip_prefix(&self.scratch.original).unwrap_or(path);
        let places = [Some(self.folder().join(inside)), std::path::absolute(path).ok()];
        let found = places
            .into_iter()
            .flatten()
            .find(|place| program.as_bytes().contains(&b'/') && place.exists())
            .map(|place| self.scratch.script_in_copy(&place).unwrap_or(place));
        let mut command = self.scratch.command(found.map_or(program, Into::into));
        command
            .args(arguments.iter().map(|argument| self.filled_in(argument)))
            .envs(self.variables.clone());
        command
    }

    fn filled_in(&self, word: &OsStr) -> OsString {
        let Some(version) = self.placeholder else { return word.to_owned() };
        let (mut filled, mut rest) = (Vec::new(), word.as_bytes());
        while let Some(at) = rest.windows(2).position(|pair| pair == b"{}") {
            filled.extend([&rest[..at], version.as_bytes()].concat());
            rest = &rest[at + 2..];
        }
        OsString::from_vec([&filled, rest].concat())
    }

    /// Runs a command with its output in the trial's log. Nothing comes back if time ran out.
    pub fn run(
        &self,
        command: &mut Command,
        timeout: Option<Duration>,
    ) -> Result<Option<ExitStatus>, Error> {
        let log = OpenOptions::new().create(true).append(true).open(&self.scratch.log)?;
        let limits = Limits { timeout, ..self.scratch.limits.clone() };
        match process::run(command.stdout(log.try_clone()?).stderr(log), &limits) {
            Ok(Ended::Exited(status)) => Ok(Some(status)),
            Ok(Ended::TimedOut) => Ok(None),
            Ok(Ended::Stopped) => Err(Error::Interrupted),
            Err(error) => Err(Error::Setup(format!(
                "cannot start the test `{}`: {error}",
                command.get_program().display()
            ))),
        }
    }
}

/// A command whose exit code is the verdict: 0 is good, 125 is a skip, and all else is bad.
#[derive(Debug, Clone)]
pub struct ExitCodeTest {
    /// The program.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// How long it may take.
    pub timeout: Option<Duration>,
    /// What it means when it takes longer.
    pub on_timeout: TrialVerdict,
}

impl Test for ExitCodeTest {
    fn identity(&self) -> String {
        format!("{self:?}")
    }

    fn judge(&mut self, stage: &Stage) -> Result<(TrialVerdict, Option<String>), Error> {
        let Some(status) =
            stage.run(&mut stage.command(&self.program, &self.arguments), self.timeout)?
        else {
            return Ok((self.on_timeout, Some("timed out".to_owned())));
        };
        Ok(match status.code() {
            Some(0) => (TrialVerdict::Good, None),
            Some(125) => (TrialVerdict::Skip, Some("exit code 125".to_owned())),
            Some(code) => (TrialVerdict::Bad, Some(format!("exit code {code}"))),
            None => (TrialVerdict::Bad, status.signal().map(|signal| format!("signal {signal}"))),
        })
    }
}
