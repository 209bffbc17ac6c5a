//! The runs of one side of a comparison.

use std::path::{Path, PathBuf};

use anyhow::Result;
use kernscope_profile::import::{self, Options};
use kernscope_profile::job::rank_file;
use kernscope_profile::reshape::Filter;
use kernscope_profile::views::Named;
use kernscope_profile::{Profile, file, runs};
use kernscope_site::{Patterns, Rules};

use crate::render::progress::Progress;

pub struct Side {
    pub runs: Vec<Profile>,
    rules: Rules,
}

impl Side {
    /// Each path holds one run or several.
    pub fn open(paths: &[PathBuf]) -> Result<Side> {
        let mut runs = Vec::new();
        for path in
            paths.iter().flat_map(|path| separate_runs(path).unwrap_or_else(|| vec![path.clone()]))
        {
            let options = Options {
                keeps_trace: false,
                keeps_runs: true,
                rank: None,
                host: &Progress::start(),
            };
            runs.extend(runs::split(import::open_all(&[path], options)?));
        }
        Ok(Side::of(runs))
    }

    pub fn of(runs: Vec<Profile>) -> Side {
        Side { runs, rules: Rules::default() }
    }

    /// Names and filters both sides alike, or rows would differ for no reason in the program. What
    /// the second side was recorded with holds, unless the command line says otherwise.
    pub fn prepare(sides: [&mut Side; 2], given: &Patterns, filter: Filter) -> Result<()> {
        let firsts = || sides.iter().filter_map(|side| side.runs.first());
        let mut patterns = Patterns::default();
        firsts().map(|run| &run.patterns).chain([given]).for_each(|it| patterns.overlay(it));
        let is_set = |it: &&Filter| **it != Filter::default();
        let filter = firsts().map(|run| &run.filter).chain([&filter]).rfind(is_set).cloned();
        let filter = filter.unwrap_or_default();
        let rules = Rules::new(&patterns)?;
        for side in sides {
            side.runs.iter_mut().try_for_each(|run| filter.apply(run, &rules))?;
            side.rules = rules.clone();
        }
        Ok(())
    }

    pub fn named(&self) -> Vec<Named<'_>> {
        self.runs.iter().map(|run| Named::new(run, &self.rules)).collect()
    }
}

/// The profiles in a folder, if they are runs rather than the ranks of one job.
fn separate_runs(folder: &Path) -> Option<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().ok()?.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "ksp"));
    paths.sort();
    if paths.iter().any(|path| rank_file::is_one(path)) {
        return None;
    }
    let first =
        file::read(std::io::BufReader::new(std::fs::File::open(paths.first()?).ok()?)).ok()?;
    (first.ranks.len() != 1).then_some(paths)
}
