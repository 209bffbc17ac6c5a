//! Why one of kernscope's own files gave no profile, and how to say which files were left out.

use std::io;
use std::path::{Path, PathBuf};

use crate::file;

/// A profile, recording or job that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {fault}", path.display())]
pub struct Unreadable {
    /// The file or folder at fault.
    pub path: PathBuf,
    /// What is wrong with it.
    pub fault: Fault,
}

/// What is wrong with one of kernscope's own files.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages explain them")]
pub enum Fault {
    #[error("the folder holds no kernscope recording, and no other profile")]
    NoRecording,
    #[error("it has no figures of rank {wanted} alone; it has {}", has.to_lowercase())]
    NoRank { wanted: u32, has: String },
    #[error(transparent)]
    Profile(#[from] file::ReadError),
    #[error(transparent)]
    Recording(#[from] kernscope_record::read::RecordingError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Unreadable {
    pub(crate) fn at(path: &Path, fault: impl Into<Fault>) -> Self {
        Unreadable { path: path.to_owned(), fault: fault.into() }
    }
}

/// A warning that names `paths`, unless there are none.
pub fn left_out(paths: &[PathBuf], why: &str) -> Option<String> {
    const SHOWN: usize = 5;
    let names = paths.iter().take(SHOWN).map(|path| path.display().to_string());
    let more = (paths.len() > SHOWN).then(|| format!("{} more", paths.len() - SHOWN));
    let list = names.chain(more).collect::<Vec<_>>().join(", ");
    (!paths.is_empty()).then(|| format!("Left out, as {why}: {list}."))
}
