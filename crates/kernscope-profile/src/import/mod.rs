//! Opens whatever holds a profile, recognised by its content.

pub mod recording;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use kernscope_record::read::ReadError;

use crate::file;
use crate::model::{Ending, Profile};

/// Why a path did not give a profile.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub struct OpenError {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages explain them")]
pub enum Cause {
    #[error("it is empty")]
    Empty,
    #[error("it is not a kernscope profile or recording")]
    Foreign,
    #[error("the folder holds no kernscope recording")]
    NoRecording,
    #[error(transparent)]
    Profile(#[from] file::ReadError),
    #[error(transparent)]
    Recording(#[from] ReadError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl OpenError {
    pub(crate) fn at(path: &Path, cause: impl Into<Cause>) -> Self {
        OpenError { path: path.to_owned(), cause: cause.into() }
    }
}

/// Opens a profile, a recording, or a folder of recordings.
pub fn open(path: &Path) -> Result<Profile, OpenError> {
    if path.is_dir() {
        return recording::open(path);
    }
    let mut input = BufReader::new(File::open(path).map_err(|error| OpenError::at(path, error))?);
    let start = input.fill_buf().map_err(|error| OpenError::at(path, error))?;
    let opens_with = |magic: &[u8]| start.starts_with(magic) || magic.starts_with(start);
    if start.is_empty() {
        Err(OpenError::at(path, Cause::Empty))
    } else if opens_with(file::MAGIC.as_bytes()) {
        file::read(input).map(caught_up).map_err(|error| OpenError::at(path, error))
    } else if opens_with(&kernscope_record::format::MAGIC) {
        recording::open(path)
    } else {
        Err(OpenError::at(path, Cause::Foreign))
    }
}

/// A profile written while its program ran is behind the recording, which may still be there:
/// the program is running yet, or `kernscope run` was killed with it.
fn caught_up(mut saved: Profile) -> Profile {
    let Some(Ending::Running { recording }) = &saved.ending else { return saved };
    let Ok(mut latest) = recording::open(recording) else {
        let warning = "This profile was written while the program ran, and its recording is not on \
                       this machine; launches after that moment are missing.";
        saved.warnings.push(warning.into());
        return saved;
    };
    latest.warnings.push(format!(
        "The program is still running, or `kernscope run` was killed with it; these figures are \
         from its recording in {}.",
        recording.display()
    ));
    let Profile { command, ending, patterns, environment, .. } = saved;
    Profile { command, ending, patterns, environment, ..latest }
}
