//! A copy of the project in which package managers and tests may do as they like.
//!
//! The project is copied once, as `pristine`, and every trial gets a fresh copy of that. The
//! folders around the copy hold links to the project's neighbours, so that `../library` resolves.

mod checkout;
mod copy;

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use self::checkout::Revision;
use self::copy::{duplicate, link_entries, remove_tree};
use crate::process::{self, Ended, Limits};
use crate::{InputError, InputText};

/// How many of the folders above the project are mirrored.
const LEVELS: usize = 3;

/// Why something could not be installed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The package manager would not do it. Another version may fare better.
    #[error("{0}")]
    Refused(String),
    /// Nothing will work until the user acts.
    #[error("{0}")]
    Trouble(String),
    #[error("stopped")]
    Stopped,
}

impl Failure {
    pub fn missing(program: &str) -> Self {
        Failure::Trouble(format!("{program} is not on PATH"))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Trouble(format!("in the scratch copy: {error}"))
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Failure::Trouble(error.to_string())
    }
}

pub(crate) struct Scratch {
    /// The user's project, which is only read.
    pub original: PathBuf,
    /// The project in the copy.
    pub project: PathBuf,
    /// The folder that holds all of this, and the logs.
    pub work: PathBuf,
    /// A folder that lasts from trial to trial, for downloads and builds.
    pub store: PathBuf,
    /// The file that takes what package managers print.
    pub log: PathBuf,
    pub limits: Limits,
    /// What a fresh copy holds, if not the project as it was.
    pub revision: Option<Revision>,
    /// The top of the user's workspace, and of its two copies.
    top: PathBuf,
    pristine: PathBuf,
    copy: PathBuf,
    shared: Vec<PathBuf>,
}

impl Scratch {
    /// Copies the workspace `top` into `work`, unless an earlier search has. `shared` are paths
    /// to link instead.
    pub fn new(
        work: &Path,
        top: &Path,
        project: &Path,
        shared: &[PathBuf],
        limits: Limits,
    ) -> Result<Self, Failure> {
        let mirrored: Vec<&Path> = top.ancestors().skip(1).take(LEVELS).collect();
        let mirror = |path: &Path| {
            work.join("trial")
                .join(path.strip_prefix(mirrored.last().unwrap_or(&top)).unwrap_or(path))
        };
        let scratch = Scratch {
            original: project.to_owned(),
            project: mirror(project),
            work: work.to_owned(),
            store: work.join("store"),
            log: work.join("setup.log"),
            limits,
            revision: None,
            top: top.to_owned(),
            pristine: work.join("pristine"),
            copy: mirror(top),
            shared: shared.to_vec(),
        };
        if !scratch.pristine.exists() {
            let partial = work.join("partial");
            remove_tree(&partial)?;
            scratch.copy_tree(top, &partial, &mut 0)?;
            scratch.borrow_history(&partial);
            fs::rename(partial, &scratch.pristine)?;
        }
        fs::create_dir_all(&scratch.store)?;
        scratch.refresh()?;
        for folder in &mirrored {
            link_entries(folder, &mirror(folder));
        }
        Ok(scratch)
    }

    /// Makes the copy as the project was, or as its `revision` is.
    pub fn refresh(&self) -> Result<(), Failure> {
        remove_tree(&self.copy)?;
        duplicate(&self.pristine, &self.copy)?;
        self.revision.iter().try_for_each(|revision| self.check_out(revision))
    }

    /// Deletes the copies and all that was installed.
    pub fn clear(work: &Path) -> io::Result<()> {
        ["trial", "pristine", "partial", "store"]
            .iter()
            .try_for_each(|name| remove_tree(&work.join(name)))
    }

    /// A command that runs in the copy.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env("PWD", &self.project);
        crate::git::REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        command
    }

    /// Runs a package manager, logs all that it prints, and returns its standard output.
    pub fn run(&self, command: &mut Command) -> Result<String, Failure> {
        let program = command.get_program().to_string_lossy().into_owned();
        let captured =
            process::capture(command, &self.limits).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Failure::missing(&program),
                _ => Failure::Trouble(format!("cannot start {program}: {error}")),
            })?;
        let arguments: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
        let mut log = OpenOptions::new().create(true).append(true).open(&self.log)?;
        write!(
            log,
            "$ {program} {}\n{}{}\n",
            arguments.join(" "),
            captured.stdout,
            captured.stderr
        )?;
        match captured.ended {
            Ended::Stopped => Err(Failure::Stopped),
            Ended::TimedOut => Err(Failure::Refused(format!("{program} took too long"))),
            Ended::Exited(status) if status.success() => Ok(captured.stdout),
            Ended::Exited(status) => Err(Failure::Refused(
                complaint(&(captured.stderr + &captured.stdout))
                    .unwrap_or(format!("{program}: {status}")),
            )),
        }
    }

    /// Whether `path` is in the copy, and not behind a link that leads out of it.
    fn owns(&self, path: &Path) -> bool {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        folder.is_some_and(|folder| folder.starts_with(&self.copy))
    }

    /// Replaces a file of the copy. Any other file is the user's, and is left as it is.
    pub fn write(&self, path: &Path, text: &str) -> Result<(), Failure> {
        self.remove(path)?;
        if self.owns(path) {
            fs::write(path, text)?;
        }
        Ok(())
    }

    pub fn remove(&self, path: &Path) -> Result<(), Failure> {
        if self.owns(path) && path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        Ok(())
    }

    pub fn edit_toml(
        &self,
        path: &Path,
        edit: impl FnOnce(&mut toml_edit::DocumentMut),
    ) -> Result<(), Failure> {
        let source = InputText::read(path)?;
        let mut document = source.toml()?.into_mut();
        edit(&mut document);
        self.write(path, &document.to_string())
    }
}

/// The first line that reports an error, with the next ones where it only introduces them.
fn complaint(printed: &str) -> Option<String> {
    let lines: Vec<&str> = printed.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let starts_error =
        |line: &&str| ["error", "ERROR", "×"].iter().any(|mark| line.starts_with(mark));
    let at = (lines.iter().position(starts_error))
        .or_else(|| lines.iter().position(|line| line.contains("Error")))
        .or(lines.len().checked_sub(1))?;
    let introduces =
        lines[at].contains("No solution found") || lines[at].contains("Could not solve");
    let said = lines[at..]
        .iter()
        .take(if introduces { 4 } else { 1 })
        .flat_map(|line| line.split_whitespace());
    let words: Vec<&str> = said.skip_while(starts_error).collect();
    Some(words.join(" ").trim_end_matches(':').to_owned())
}
