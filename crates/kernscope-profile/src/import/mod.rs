//! Opens whatever holds a profile, recognised by its content.
//!
//! An importer gives what its file says and no more: a figure that the file lacks is `None`. A file
//! that is cut short gives its whole records and a warning, or an error; never a silently smaller total.

mod caliper;
mod chrome;
mod cuda_jl;
mod database;
mod detect;
mod error;
mod files;
mod input;
mod json;
mod kokkos;
pub mod limits;
mod merge;
mod names;
mod ncu;
mod nsys;
mod nvprof;
pub mod recording;
mod rocprof;
mod table;
mod text;
mod timeline;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernscope_record::settings::EXTENSION;

use crate::model::{Ending, Profile};
use detect::Content;
pub use error::{Cause, OpenError};

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// What an import asks of the program around it.
pub trait Host {
    /// Says how many bytes are about to be read, if that is known.
    fn expect(&self, _bytes: Option<u64>) {}

    /// Says that so many more bytes have been read.
    fn advance(&self, _bytes: u64) {}

    /// Says how far the reading of a database's table has come, which bytes cannot tell.
    fn advance_table(&self, _table: &str, _rows: u64) {}

    /// Turns an `.nsys-rep` into an SQLite file, or says why not.
    fn export_nsys(&self, _report: &Path, _sqlite: &Path) -> Result<(), String> {
        Err("only nsys can read it".into())
    }
}

impl Host for () {}

/// How to import.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to keep each launch of another tool's trace, which takes memory in proportion.
    pub keeps_trace: bool,
    /// Whether the runs of a repeated command stay apart. If not, their mean is given.
    pub keeps_runs: bool,
    /// See [`Host`].
    pub host: &'a dyn Host,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options { keeps_trace: false, keeps_runs: false, host: &() }
    }
}

/// A file to read, and whether it was only found in a folder, where other things may lie too.
struct Source {
    path: PathBuf,
    is_found: bool,
}

/// Opens a profile, a recording, another tool's file, or a folder of any of those.
pub fn open(path: &Path) -> Result<Profile, OpenError> {
    open_all(&[path], Options::default())
}

/// The sum of the profiles in files and folders, each of which counts as a rank or holds several.
pub fn open_all(paths: &[impl AsRef<Path>], options: Options) -> Result<Profile, OpenError> {
    let (mut profiles, mut sources) = (Vec::new(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        if !path.is_dir() {
            sources.push(Source { path: path.to_owned(), is_found: false });
            continue;
        }
        let found = files::list(path).map_err(|error| OpenError::at(path, error))?;
        if found.iter().any(|file| file.extension().is_some_and(|it| it == EXTENSION)) {
            profiles.push(recording::open(path)?);
        } else {
            sources.extend(found.into_iter().map(|path| Source { path, is_found: true }));
        }
    }
    let size = |source: &Source| Some(source.path.metadata().ok().filter(|it| it.is_file())?.len());
    options.host.expect(sources.iter().map(size).sum());
    let (mut repeated, mut foreign, mut refusal) = (Vec::new(), Vec::new(), None);
    for run in files::by_run(sources, |source| &source.path) {
        match open_run(&run, options, &mut repeated) {
            Ok(profile) => profiles.push(profile),
            Err(error) if error.cause.is_no_profile() && run.iter().all(|it| it.is_found) => {
                // `nsys stats -o` leaves an empty file for each report that has no data.
                let is_of_no_data = matches!(error.cause, Cause::Empty)
                    && error.path.to_string_lossy().ends_with("_sum.csv");
                foreign.extend((!is_of_no_data).then(|| error.path.clone()));
                refusal =
                    Some(error).filter(|it| matches!(it.cause, Cause::Unusable(_))).or(refusal);
            }
            Err(error) => return Err(error),
        }
    }
    if profiles.is_empty() {
        let folder = paths.first().map_or(Path::new(""), AsRef::as_ref);
        return Err(refusal.unwrap_or_else(|| OpenError::at(folder, Cause::NoRecording)));
    }
    let tools: BTreeSet<&str> =
        profiles.iter().map(|it| it.source.as_deref().unwrap_or("kernscope")).collect();
    let mixture = (tools.len() > 1).then(|| {
        let tools = Vec::from_iter(tools).join(", ");
        format!("Files of different formats are summed ({tools}); if they are of one run, its time counts twice.")
    });
    let mut profile = merge::sum(profiles);
    profile.warnings.extend(mixture);
    profile.warnings.extend(left_out(&repeated, "named like another file of the same run"));
    profile.warnings.extend(left_out(&foreign, "holding no profile"));
    Ok(profile)
}

/// The profile in the fullest of one run's files. Those that it makes needless go to `repeated`.
fn open_run(
    run: &[Source],
    options: Options,
    repeated: &mut Vec<PathBuf>,
) -> Result<Profile, OpenError> {
    let (mut texts, mut refusal) = (Vec::new(), None);
    for (at, Source { path, .. }) in run.iter().enumerate() {
        match detect::read(path, options).map_err(|cause| OpenError::at(path, cause)) {
            Ok(Content::Text(text)) => texts.push((path.as_path(), text)),
            Ok(Content::Profile(profile)) => {
                let of_tables = read_tables(&texts, options);
                let is_needless = |&(other, _): &(usize, &Source)| {
                    if of_tables.is_ok() { other >= at } else { other != at }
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

fn read_tables(texts: &[(&Path, text::Text)], options: Options) -> Result<Profile, OpenError> {
    let texts: Vec<_> = texts.iter().map(|(path, text)| (*path, text.lines())).collect();
    table::read(&texts, options.keeps_trace)
}

fn left_out(paths: &[PathBuf], why: &str) -> Option<String> {
    const SHOWN: usize = 5;
    let names = paths.iter().take(SHOWN).map(|path| path.display().to_string());
    let more = (paths.len() > SHOWN).then(|| format!("{} more", paths.len() - SHOWN));
    let list = names.chain(more).collect::<Vec<_>>().join(", ");
    (!paths.is_empty()).then(|| format!("Left out, as {why}: {list}."))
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
    let Profile { command, ending, patterns, filter, environment, .. } = saved;
    Profile { command, ending, patterns, filter, environment, ..latest }
}
