//! Lists the runs in folders of profiles, as CI keeps them, without opening any.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use kernscope_profile::job::{self, rank_file};
use kernscope_profile::kept::is_set_aside;
use kernscope_profile::{Fault, recording};

use super::files;
use crate::reading::{Cause, OpenError};

/// How far below a folder to look, as in `MACHINE/BRANCH/COMMIT/app.ksp`.
const MOST_LEVELS: usize = 6;

/// The files, or the folder, of one profile or job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredRun {
    /// Another tool may write several files for one run.
    pub paths: Vec<PathBuf>,
    /// Whether it was only found in a folder, and so may be something else.
    pub is_found: bool,
}

impl StoredRun {
    /// Whether it failed to open because it is something else, and not because it is damaged.
    pub fn is_no_profile(&self, error: &OpenError) -> bool {
        let is_empty_folder = matches!(error.cause, Cause::Own(Fault::NoRecording));
        is_empty_folder || error.cause.is_no_profile() && !is_named_own(&self.paths[0])
    }
}

fn is_named_own(path: &Path) -> bool {
    path.to_string_lossy().trim_end_matches(".gz").ends_with(".ksp")
}

/// The runs in `paths`, in the order given, and within a folder by name.
///
/// Each file is a run, and so is the folder of a job. A folder of another tool's files is the ranks
/// of one run, as for any other command, unless it is the only path.
pub fn list_runs(paths: &[PathBuf]) -> Result<Vec<StoredRun>, OpenError> {
    let mut found: Vec<(PathBuf, bool)> = Vec::new();
    for path in paths {
        match path.is_dir() && !is_one_run(path) && (paths.len() == 1 || has_own(path, 0)) {
            true => list_folder(path, 0, &mut found)?,
            false => found.push((path.clone(), false)),
        }
    }
    let mut seen = HashSet::new();
    found.retain(|(path, _)| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    files::drop_copies(&mut found, |it| &it.0);
    let run = |files: Vec<(PathBuf, bool)>| StoredRun {
        is_found: files.iter().all(|it| it.1),
        paths: files.into_iter().map(|it| it.0).collect(),
    };
    // The files of a job's ranks are one run, though a shell has listed each.
    let (ranks, others): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|it| rank_file::is_one(&it.0));
    let jobs = ranks.chunk_by(|a, b| a.0.parent() == b.0.parent()).map(<[_]>::to_vec);
    Ok(files::by_run(others, |it| &it.0).into_iter().chain(jobs).map(run).collect())
}

fn list_folder(
    folder: &Path,
    level: usize,
    found: &mut Vec<(PathBuf, bool)>,
) -> Result<(), OpenError> {
    for path in entries(folder).map_err(|error| OpenError::at(folder, error))? {
        match path.is_dir() && !is_one_run(&path) && has_own(&path, level) {
            true => list_folder(&path, level + 1, found)?,
            false => found.push((path, true)),
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_stored = |path: &PathBuf| (path.is_file() || path.is_dir()) && !is_set_aside(path);
        paths.extend(Some(entry.path()).filter(|path| !is_hidden && is_stored(path)));
    }
    paths.sort_by_cached_key(|path| by_number(&path.to_string_lossy()));
    Ok(paths)
}

/// Puts `run2` before `run10`.
fn by_number(name: &str) -> Vec<(usize, Vec<u8>)> {
    let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts
        .map(|part| (if part[0].is_ascii_digit() { part.len() } else { 0 }, part.to_vec()))
        .collect()
}

fn is_one_run(folder: &Path) -> bool {
    job::is_at(folder)
        || entries(folder).is_ok_and(|all| all.iter().any(|it| recording::is_part_of_one(it)))
}

/// Whether a profile or a job of kernscope's is somewhere in `folder`.
fn has_own(folder: &Path, level: usize) -> bool {
    let is_own = |path: &PathBuf| match path.is_dir() {
        true => has_own(path, level + 1),
        false => is_named_own(path),
    };
    level < MOST_LEVELS && entries(folder).is_ok_and(|all| all.iter().any(is_own))
}
