//! Finds the version or the commit that made a test fail, in a scratch copy of the project.
//!
//! The search (`search`, `locks`, `commits`, `boundary`, `later`) knows only candidates and verdicts. The
//! `bench` installs a candidate and hands it to a [`Test`], which is all that a new kind of
//! verdict, such as "slower", has to implement.

mod bench;
mod boundary;
mod commits;
mod error;
mod finding;
mod journal;
mod later;
mod ledger;
mod line;
mod locks;
mod minimise;
mod odds;
mod question;
mod range;
mod report;
mod search;
#[cfg(test)]
mod simulation;
mod suspects;
mod test;
mod trial;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use self::bench::Bench;
pub use self::error::{End, Error};
use self::journal::Journal;
use self::ledger::TrialLedger;
use self::question::Resolved;
pub use self::question::SearchQuestion;
pub use self::report::{Confirmation, Culprit, SearchEvent, SearchReport, SearchStep, TrialRecord};
use self::search::Search;
pub use self::test::{ExitCodeTest, Stage, Test};
pub use self::verdict::TrialVerdict;
use crate::InputError;
pub use crate::install::PackageTool;
use crate::process::Limits;
use crate::scratch::Scratch;

/// Where and how to search.
#[derive(Debug, Clone)]
pub struct BisectOptions {
    /// The project's folder, which is only read.
    pub project: PathBuf,
    /// The folder under which each search keeps its journal, logs and scratch copy.
    pub work: PathBuf,
    /// The package manager, where the project's files leave a choice.
    pub tool: Option<PackageTool>,
    /// The extras of a Python project to install with it.
    pub extras: Vec<String>,
    /// Files and folders of the project to link into the copy instead of copying them.
    pub shared: Vec<PathBuf>,
    /// A line of shell to run before each test. A candidate with which it fails is skipped.
    pub build: Option<String>,
    /// Whether to repeat trials from the start.
    pub flaky: bool,
    /// Whether to start over, though the same search was interrupted.
    pub fresh: bool,
    /// Set this to interrupt the search.
    pub stop: Arc<AtomicBool>,
}

/// Answers `question` by running `test`, and tells `observer` how it is going.
pub fn run(
    question: &SearchQuestion,
    options: &BisectOptions,
    test: &mut dyn Test,
    observer: &mut dyn FnMut(SearchEvent),
) -> Result<SearchReport, Error> {
    let real = |path: &Path| path.canonicalize().map_err(|error| InputError::new(path, error));
    let project = real(&options.project)?;
    let shared = options
        .shared
        .iter()
        .map(|path| real(&project.join(path)))
        .collect::<Result<Vec<_>, _>>()?;
    let resolved = Resolved::new(question, &project, options.tool)?;
    std::fs::create_dir_all(&options.work)
        .map_err(|error| InputError::new(&options.work, error))?;
    let folder = real(&options.work)?.join(trial::digest(&(
        &project,
        question,
        resolved.locks(),
        options.tool,
        &options.extras,
        (test.identity(), &options.build),
        resolved.commits.as_ref().map(|range| (&range.good, &range.bad)),
    )));
    let mut journal = Journal::open(&folder, !options.fresh)?;
    observer(SearchEvent::Opened { folder: &folder, recorded: journal.waiting() });

    let limits =
        Limits { timeout: None, stop: options.stop.clone(), grace: Duration::from_secs(5) };
    let top = match &resolved.commits {
        Some(range) => range.repository.top.clone(),
        None => resolved.manager.map_or(project.clone(), |manager| manager.workspace(&project)),
    };
    let mut result = Scratch::new(&folder, &top, &project, &shared, limits)
        .map_err(Error::from)
        .and_then(|scratch| search_in(scratch, &resolved, options, test, &mut journal, observer));
    // After other trouble, such as a full disk, the trials so far still count.
    let is_over = matches!(result, Ok(_) | Err(Error::WrongEnd { .. } | Error::EndsAlike { .. }));
    if is_over || journal.is_empty() {
        let tidied = journal.finish().and_then(|()| Scratch::clear(&folder));
        if let (Ok(report), Err(error)) = (&mut result, tidied) {
            report.warnings.push(format!("The scratch copy could not be deleted: {error}."));
        }
    }
    result
}

fn search_in(
    scratch: Scratch,
    resolved: &Resolved,
    options: &BisectOptions,
    test: &mut dyn Test,
    journal: &mut Journal,
    observer: &mut dyn FnMut(SearchEvent),
) -> Result<SearchReport, Error> {
    let (project, folder) = (scratch.original.clone(), scratch.work.clone());
    let mut warnings = resolved.warnings();
    warnings.extend(changed_since(&scratch, journal.waiting()));
    let installer = resolved.installer(&scratch, options, &mut warnings)?;
    let fills_placeholder = matches!(resolved.question, SearchQuestion::Versions { .. });
    let (commits, build) = (resolved.commits.clone(), options.build.clone());
    let mut bench = Bench {
        scratch,
        installer,
        test,
        freed: Vec::new(),
        fills_placeholder,
        commits,
        build,
        home: None,
    };
    let quest = resolved.quest(&mut bench, &mut warnings)?;

    let mut search = Search::new(TrialLedger::new(&mut bench, journal, observer, options.flaky));
    let findings = search.run(&quest)?.into_iter();
    warnings.append(&mut search.warnings);
    Ok(SearchReport {
        trials: search.ledger.records.len(),
        trials_to_culprit: search.trials_to_culprit,
        flaky: search.ledger.is_flaky,
        culprits: findings.map(|finding| finding.with_pin(resolved.manager, &project)).collect(),
        history: search.ledger.records,
        folder,
        warnings,
    })
}

fn changed_since(scratch: &Scratch, recorded: usize) -> Option<String> {
    let changed = if recorded > 0 { scratch.changed_files() } else { Vec::new() };
    let more =
        if changed.len() > 1 { format!(" and {} more", changed.len() - 1) } else { String::new() };
    Some(format!(
        "The search went on with the project as it was at the start, though {}{more} changed \
         since. `--fresh` starts over.",
        changed.first()?.display()
    ))
}
