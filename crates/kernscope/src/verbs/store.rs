//! Reads many profiles side by side, and keeps only a summary of each.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};
use kernscope_analysis::side::Side;
use kernscope_formats::{Host, OpenError, STANDARD_INPUT, StoredRun};
use kernscope_profile::job::read::RankProgress;
use kernscope_profile::named::Named;
use kernscope_profile::{Filter, left_out};
use kernscope_site::Patterns;
use rayon::prelude::*;

use super::filter_options::FilterOptions;
use super::view_options::SiteOptions;
use crate::render::progress::Progress;
use crate::render::units;

#[derive(clap::Args)]
pub struct StoreOptions {
    /// Anything that `report` reads, or folders with a profile for each run
    #[arg(value_name = "PROFILE|FOLDER", required = true)]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    sites: SiteOptions,
    #[command(flatten)]
    filters: FilterOptions,
}

/// The runs, and what was found among them that could not be used.
pub struct OpenedStore<Summary> {
    pub runs: Vec<Summary>,
    /// A sentence for each profile that cannot be read.
    pub damaged: Vec<String>,
    /// A sentence on the files that are no profiles.
    pub foreign: Option<String>,
}

/// Opens runs, and names and filters them all alike.
pub struct RunOpener {
    patterns: Patterns,
    filter: Filter,
    progress: Progress,
}

impl StoreOptions {
    /// The inputs that a page must not replace. It may well go into a folder of profiles.
    pub fn named_files(&self) -> Vec<PathBuf> {
        self.paths.iter().filter(|path| !path.is_dir()).cloned().collect()
    }

    pub fn opener(&self) -> Result<RunOpener> {
        let (patterns, filter) = (self.sites.patterns()?, self.filters.filter()?);
        Ok(RunOpener { patterns, filter, progress: Progress::start() })
    }

    /// A file that was only found in a folder may be anything. One that was named has to open.
    pub fn read<Summary: Send>(
        &self,
        summarise: impl Fn(Vec<PathBuf>, &[Named]) -> Summary + Sync,
    ) -> Result<OpenedStore<Summary>> {
        let is_piped = self.paths.iter().any(|path| path == Path::new(STANDARD_INPUT));
        ensure!(!is_piped, "standard input cannot be one of many runs; save it as a file");
        let (stored, opener) = (kernscope_formats::list_runs(&self.paths)?, self.opener()?);
        let done = AtomicU64::new(0);
        let read = |run: &StoredRun| {
            let [side] = opener.open([&run.paths])?;
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            opener.progress.say_when_due(|| {
                format!(
                    "Read {} of {} profiles",
                    units::count(done),
                    units::count(stored.len() as u64)
                )
            });
            anyhow::Ok(summarise(run.paths.clone(), &side.named()))
        };
        let (mut runs, mut damaged, mut foreign) = (Vec::new(), Vec::new(), Vec::new());
        for (run, read) in stored.iter().zip(stored.par_iter().map(read).collect::<Vec<_>>()) {
            match read.map_err(anyhow::Error::downcast::<OpenError>) {
                Ok(summary) => runs.push(summary),
                Err(Ok(error)) if run.is_found && run.is_no_profile(&error) => {
                    foreign.push(error.path)
                }
                Err(Ok(error)) if run.is_found => damaged.push(format!("Left out: {error}.")),
                Err(error) => return Err(error.map_or_else(|other| other, Into::into)),
            }
        }
        let reason = damaged.first().map(|it| format!(". {it}")).unwrap_or_default();
        ensure!(!runs.is_empty(), "{} holds no profile{reason}", self.paths[0].display());
        Ok(OpenedStore { runs, damaged, foreign: left_out(&foreign, "holding no profile") })
    }
}

impl RunOpener {
    /// One side for each list of files.
    pub fn open<const COUNT: usize>(&self, files: [&[PathBuf]; COUNT]) -> Result<[Side; COUNT]> {
        let mut sides = files.map(|_| Side::of(Vec::new()));
        for (side, paths) in sides.iter_mut().zip(files) {
            side.runs = kernscope_formats::open_one(
                paths,
                kernscope_formats::Options { host: self, ..Default::default() },
            )?;
        }
        Side::prepare(sides.each_mut(), &self.patterns, self.filter.clone())?;
        Ok(sides)
    }
}

impl RankProgress for RunOpener {}

/// The bytes of one profile say nothing of how far the whole store is.
impl Host for RunOpener {
    fn export_nsys(&self, report: &Path, sqlite: &Path) -> Result<(), String> {
        self.progress.export_nsys(report, sqlite)
    }
}
