//! From the paths that a user gave to one profile: list the files, group them by run, recognise and
//! read each, and sum them.

mod detect;
mod files;
mod run;
pub mod series;
pub mod store;
mod sum;

use std::path::Path;

use kernscope_profile::job::read::JobFiles;
use kernscope_profile::{Profile, left_out, recording};

use crate::reading::{Cause, OpenError, Options, STANDARD_INPUT};
use detect::Content;
pub use detect::is_own;
use run::{InputFile, read_tables};
use sum::{one_rank, sum_runs};

/// Opens a profile, a recording, another tool's file, or a folder of any of those.
pub fn open(path: &Path) -> Result<Profile, OpenError> {
    open_all(&[path], Options::default())
}

/// Opens a profile that has been read already, as from a pipe.
pub fn open_bytes(bytes: &[u8]) -> Result<Profile, Cause> {
    let mut profile = match detect::read_from(bytes, None, Options::default())? {
        Content::Profile(profile) => *profile,
        Content::Text(text) => {
            read_tables(&[(Path::new(STANDARD_INPUT), text)], Options::default())
                .map_err(|error| error.cause)?
        }
    };
    profile.hide_secrets();
    Ok(profile)
}

/// The sum of the profiles in files and folders, each of which counts as a rank or holds several.
/// It has no secrets, whoever wrote the files.
pub fn open_all(paths: &[impl AsRef<Path>], options: Options) -> Result<Profile, OpenError> {
    let (mut profiles, mut sources, mut named) = (Vec::new(), Vec::new(), Vec::new());
    // Among several inputs, a rank's number is not known until all are read.
    let of_all = Options { rank: options.rank.filter(|_| paths.len() == 1), ..options }.for_job();
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            named.push(path.to_owned());
            continue;
        }
        let mut found = files::list(path).map_err(|error| OpenError::at(path, error))?;
        if let Some(files) = JobFiles::take(&mut found) {
            let mut profile = files.open_folder(path, of_all)?;
            profile.warnings.extend(left_out(&found, "no part of the job"));
            profiles.push(profile);
        } else if found.iter().any(|file| recording::is_part_of_one(file)) {
            profiles.push(recording::open(path, options.keeps_trace)?);
        } else {
            sources.extend(found.into_iter().map(|path| InputFile { path, is_found: true }));
        }
    }
    let first = paths.first().map_or(Path::new(""), AsRef::as_ref);
    if let Some(files) = JobFiles::take(&mut named) {
        profiles.push(files.open(first, false, of_all)?);
    }
    sources.splice(..0, named.into_iter().map(|path| InputFile { path, is_found: false }));
    files::drop_copies(&mut sources, |source| &source.path);
    options.host.expect(sources.iter().map(InputFile::bytes).sum());
    let runs = files::by_run(sources, |source| &source.path);
    let (mut profile, origins) = sum_runs(profiles, &runs, first, options)?;
    if let Some(rank) = options.rank {
        profile =
            one_rank(profile, rank, &origins, options).map_err(|it| OpenError::at(first, it))?;
    }
    profile.hide_secrets();
    Ok(profile)
}
