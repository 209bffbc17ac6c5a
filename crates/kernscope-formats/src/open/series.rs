//! Opens inputs as separate runs, for a comparison.

use std::path::{Path, PathBuf};

use kernscope_profile::job::{self, rank_file};
use kernscope_profile::kept::is_set_aside;
use kernscope_profile::{Profile, runs};

use crate::reading::{OpenError, Options};

/// Every run in `paths`, each of which holds one run or several.
pub fn open_runs(paths: &[impl AsRef<Path>], options: Options) -> Result<Vec<Profile>, OpenError> {
    let mut runs = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        runs.extend(runs_in_folder(path, options)?.map_or_else(|| read(path, options), Ok)?);
    }
    Ok(runs)
}

fn read(path: &Path, options: Options) -> Result<Vec<Profile>, OpenError> {
    open_one(&[path], options)
}

/// The runs of the one profile or job that all of `paths` are the files of.
pub fn open_one(paths: &[impl AsRef<Path>], options: Options) -> Result<Vec<Profile>, OpenError> {
    Ok(runs::split(super::open_all(paths, Options { keeps_runs: true, ..options })?))
}

/// The profiles and jobs in a folder, if they are runs rather than the ranks of one job.
fn runs_in_folder(folder: &Path, options: Options) -> Result<Option<Vec<Profile>>, OpenError> {
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_run =
        |path: &PathBuf| path.extension().is_some_and(|it| it == "ksp") || job::is_at(path);
    let mut paths: Vec<PathBuf> = entries.filter(|it| is_run(it) && !is_set_aside(it)).collect();
    paths.sort();
    // Nodes that share no disk each leave a folder, and only one of those has rank 0.
    let is_part = |path: &PathBuf| match path.is_dir() {
        true => !job::rank_path(path, 0).exists(),
        false => rank_file::is_one(path),
    };
    let Some((first, rest)) = paths.split_first().filter(|_| !paths.iter().any(is_part)) else {
        return Ok(None);
    };
    let mut runs = read(first, options)?;
    if first.is_file() && runs[0].ranks.len() == 1 {
        return Ok(None);
    }
    for path in rest {
        runs.extend(read(path, options)?);
    }
    Ok(Some(runs))
}
