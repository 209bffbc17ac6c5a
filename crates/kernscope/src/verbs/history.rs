//! `kernscope history`: where the times of many runs changed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kernscope_analysis::followed::{KnownRows, RunSummary};
use kernscope_analysis::history::{Ancestry, HistoryGate, NewestRun, OrderedRuns, SetupHistory};
use kernscope_env::git::Repository;

use super::Outcome;
use super::compare::percent;
use super::page_options::PageFile;
use super::store::{RunOpener, StoreOptions};
use crate::render::compare::CompareLayout;
use crate::render::compare::blocks::{self, OutputBlock};
use crate::render::history::{HistoryReport, ToldTurn, json, wording};
use crate::render::html;
use crate::render::terminal::Terminal;

/// Explaining a change means reading two profiles and their code, so only the largest are shown unasked.
const MOST_TURNS: usize = 5;

/// Find the commits at which a kernel's time changed, in the profiles of many runs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run -o profiles/build-12.ksp -- ./app      (for each commit)
  kernscope history profiles
  kernscope history profiles --kernel hydro.c:859 --html history.html
  kernscope history profiles branch.ksp --fail-over 10 --markdown

Exits with 0, or with 1 if --fail-over fails; 2 is trouble, or a gate that could not see all.")]
pub struct Arguments {
    /// Exit with 1 if the newest run, or the one named after a folder, is slower by this much than the level before it
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,
    /// Only the kernels or regions at this FILE:LINE, in this file or function, or with this in their name
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Option<String>,
    /// The checkout whose commits put the runs in order [default: the one around here, or around the profiles]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Show and explain this many of the largest changes; 0 for all
    #[arg(long, value_name = "CHANGES", default_value_t = MOST_TURNS)]
    top: usize,
    /// Show how the code of changed kernels differs
    #[arg(long)]
    diff: bool,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Print a summary in Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    page: PageFile,
    #[command(flatten)]
    store: StoreOptions,
}

pub fn execute(arguments: Arguments) -> Result<Outcome> {
    let files = arguments.store.named_files();
    arguments.page.check(&files)?;
    let known = KnownRows::default();
    let mut store = arguments.store.read(|paths, runs| RunSummary::of(paths, runs, &known))?;
    if arguments.fail_over.is_some() {
        mark_named(&arguments.store.paths, &mut store.runs);
    }
    let (repository, ancestry) = arguments.repository(&store.runs)?.unzip();
    let ordered = OrderedRuns::new(store.runs, ancestry.unwrap_or_default());
    let histories = ordered.histories(arguments.kernel.as_deref())?;

    let opener = arguments.store.opener()?;
    let mut newest: Vec<Option<NewestRun>> = vec![None; histories.len()];
    let current = SetupHistory::current(&histories, &ordered.runs);
    for &at in &current {
        newest[at] = Some(newest_run(&histories[at], &opener)?);
    }
    let mut warnings: Vec<String> = store.damaged.iter().cloned().chain(store.foreign).collect();
    warnings.extend(histories.iter().flat_map(wording::warnings));
    let gate = arguments.fail_over.map(|percent| {
        let mut gate = HistoryGate::judge(&histories, &newest, percent);
        // Any of these may be the newest run.
        gate.unseen.extend(store.damaged);
        warnings.append(&mut gate.unjudged);
        wording::gate_words(&gate, &histories, percent)
    });
    let turns = told_turns(&histories, &newest, arguments.top, &opener)?;
    drop(opener);
    let subjects = repository.map(|it| it.subjects(&commits(&ordered.runs))).unwrap_or_default();
    let report = HistoryReport {
        ordered: &ordered,
        histories: &histories,
        turns,
        subjects,
        newest: current.iter().map(|&at| histories[at].last).collect(),
        gate,
        warnings,
    };

    let layout = |terminal| CompareLayout {
        view: Default::default(),
        full_names: false,
        top: Some(arguments.top),
        shows_diffs: arguments.diff,
        terminal,
    };
    let on_page = CompareLayout { shows_diffs: true, ..layout(Terminal::default()) };
    let page = arguments.page.save(&files, |out| html::history::write(out, &report, on_page))?;
    let terminal = if arguments.markdown { Terminal::default() } else { Terminal::stdout() };
    let mut all = report.blocks(layout(terminal));
    all.push(OutputBlock::Gap);
    all.extend(report.warnings.iter().cloned().map(OutputBlock::Warning));
    let written = match (arguments.json, arguments.markdown) {
        (true, _) => json::write(io::stdout().lock(), &report, arguments.diff),
        (_, true) => io::stdout().write_all(blocks::markdown(&all).as_bytes()),
        _ => io::stdout().write_all(blocks::text(&all, terminal).as_bytes()),
    };
    let has_failed = report.gate.as_ref().is_some_and(|gate| !gate.failures.is_empty());
    let outcome = Outcome::of_report(written, has_failed)?;
    page.announce();
    if let Some(gate) = report.gate.filter(|gate| !gate.has_passed && !has_failed) {
        bail!("`--fail-over` cannot pass what it did not see. {}", gate.unseen.join(" "));
    }
    Ok(outcome)
}

impl Arguments {
    /// The first checkout at hand that has any of the runs' commits.
    fn repository(&self, runs: &[RunSummary]) -> Result<Option<(Repository, Ancestry)>> {
        let around_profiles = self.store.paths[0].as_path();
        let folders =
            self.project.as_deref().map_or(vec![Path::new("."), around_profiles], |it| vec![it]);
        let repositories: Vec<Repository> =
            folders.iter().filter_map(|it| Repository::around(it)).collect();
        ensure!(
            self.project.is_none() || !repositories.is_empty(),
            "{} is in no git repository",
            folders[0].display()
        );
        let mut hashes = commits(runs);
        let found = repositories.into_iter().find(|it| !it.subjects(&hashes).is_empty());
        let Some(repository) = found else { return Ok(None) };
        let head = repository.resolve("HEAD");
        hashes.extend(head.as_deref());
        let ancestry = Ancestry::new(repository.ancestry(&hashes), head.as_deref());
        Ok(Some((repository, ancestry)))
    }
}

/// The profiles that are named after a folder of profiles are the ones to judge.
fn mark_named(paths: &[PathBuf], runs: &mut [RunSummary]) {
    let is_store = |path: &PathBuf| path.is_dir() && !runs.iter().any(|it| it.paths.contains(path));
    let after_store = paths.iter().skip_while(|path| !is_store(path));
    let named: Vec<PathBuf> = after_store.filter_map(|path| path.canonicalize().ok()).collect();
    let is_named = |path: &PathBuf| path.canonicalize().is_ok_and(|it| named.contains(&it));
    runs.iter_mut().for_each(|run| run.is_to_be_judged = run.paths.iter().any(is_named));
}

fn commits(runs: &[RunSummary]) -> Vec<&str> {
    let mut hashes: Vec<&str> =
        runs.iter().filter_map(|run| run.origin.commit.as_deref()).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

fn newest_run(history: &SetupHistory, opener: &RunOpener) -> Result<NewestRun> {
    let mut newest = history.newest();
    if let Some(runs) = history.runs_to_compare(&newest) {
        let [before, after] = opener.open(runs.map(|run| &run.paths[..]))?;
        history.settle(&mut newest, [&before, &after]);
    }
    Ok(newest)
}

/// Each history's turns, newest first. The `top` largest of each are explained, and so is the newest run.
fn told_turns(
    histories: &[SetupHistory],
    newest: &[Option<NewestRun>],
    top: usize,
    opener: &RunOpener,
) -> Result<Vec<Vec<ToldTurn>>> {
    let of_history = |(history, newest): (&SetupHistory, &Option<NewestRun>)| {
        let mut sizes: Vec<f64> = history.turns.iter().map(|turn| turn.size_ns()).collect();
        sizes.sort_by(|a, b| b.total_cmp(a));
        let least_ns = top.checked_sub(1).and_then(|last| sizes.get(last)).copied().unwrap_or(0.0);
        let unconfirmed =
            newest.as_ref().and_then(|it| history.unconfirmed(it)).map(|it| (it, true));
        // The newest run's own turn already says what came or went with it.
        let told_runs = unconfirmed.as_ref().map(|it| it.0.place.runs);
        let older = history.turns.iter().rev();
        let older = older.filter(|it| !it.changes.is_empty() || Some(it.place.runs) != told_runs);
        let turns = unconfirmed.into_iter().chain(older.map(|it| (it.clone(), false)));
        let told = turns.map(|(turn, is_unconfirmed)| {
            let (is_shown, mut explanation) = (is_unconfirmed || turn.size_ns() >= least_ns, None);
            if is_shown {
                let [before, after] =
                    opener.open(turn.place.runs.map(|at| &history.runs[at].paths[..]))?;
                explanation = Some(history.explain(&turn.changes, [&before, &after]));
            }
            Ok(ToldTurn { turn, is_unconfirmed, is_shown, explanation })
        });
        told.collect()
    };
    histories.iter().zip(newest).map(of_history).collect()
}
