//! Reads the files of one run.

use std::path::{Path, PathBuf};

use kernscope_profile::Profile;

use super::detect::{self, Content};
use crate::import::dialects;
use crate::reading::{Cause, OpenError, Options, table, text};

/// A file to read, and whether it was only found in a folder, where other things may lie too.
pub struct InputFile {
    pub path: PathBuf,
    pub is_found: bool,
}

impl InputFile {
    pub fn bytes(&self) -> Option<u64> {
        Some(self.path.metadata().ok().filter(|it| it.is_file())?.len())
    }
}

/// The profile in the fullest of one run's files. Those that it makes needless go to `repeated`.
pub fn open_run(
    run: &[InputFile],
    options: Options,
    repeated: &mut Vec<PathBuf>,
) -> Result<Profile, OpenError> {
    let (mut texts, mut refusal) = (Vec::new(), None);
    for (at, InputFile { path, .. }) in run.iter().enumerate() {
        match detect::read(path, options).map_err(|cause| OpenError::at(path, cause)) {
            Ok(Content::Text(text)) => texts.push((path.as_path(), text)),
            Ok(Content::Profile(profile)) => {
                // Tables of sums do not say how long the run took, and give way to a trace.
                let is_fuller = |it: &Profile| it.wall_ns.is_some() || profile.wall_ns.is_none();
                let of_tables = read_tables(&texts, options).ok().filter(is_fuller);
                let is_needless = |&(other, _): &(usize, &InputFile)| {
                    if of_tables.is_some() { other >= at } else { other != at }
                };
                repeated.extend(
                    run.iter().enumerate().filter(is_needless).map(|(_, it)| it.path.clone()),
                );
                return Ok(of_tables.unwrap_or(*profile));
            }
            Err(error)
                if error.cause.is_no_profile() || matches!(error.cause, Cause::NotExported(_)) =>
            {
                refusal.get_or_insert(error);
            }
            Err(error) => return Err(error),
        }
    }
    read_tables(&texts, options)
        .map_err(|error| refusal.filter(|_| error.cause.is_no_profile()).unwrap_or(error))
}

pub fn read_tables(texts: &[(&Path, text::Text)], options: Options) -> Result<Profile, OpenError> {
    let texts: Vec<_> = texts.iter().map(|(path, text)| (*path, text.lines())).collect();
    table::read(&texts, dialects::ALL, options)
}
