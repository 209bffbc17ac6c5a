//! `kernscope code diff`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;
use kernscope_code::diff::{self, CodeComparison, CodeVerdict, Pair, Regression, ResourceGate};
use rayon::prelude::*;

use super::options::{Cleaning, Launching, Which, one_of};
use crate::render::code::hunks::DiffLayout;
use crate::render::code::{document, hunks, verdicts};
use crate::render::terminal::Terminal;
use crate::render::{html, json};
use crate::verbs::Outcome;
use crate::verbs::page_options::PageFile;

/// A terminal this wide gets two columns unasked.
const WIDE: usize = 140;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope code diff old.cubin new.cubin
  kernscope code diff old.ptx new.ptx --kernel sweep --side-by-side
  kernscope code diff baseline.hsaco new.hsaco --fail-on registers,spills

Exits with 0 if no difference was found, 1 if code differs, and 2 on trouble. A kernel whose
verdict is `unknown` makes it 1 only with --fail-on unknown.")]
pub struct Arguments {
    /// The first build: a listing or a binary
    before: PathBuf,
    /// The second build
    after: PathBuf,
    #[command(flatten)]
    which: Which,
    /// Exit with 1 only if one of these got worse, whatever else changed. `unknown` adds to what
    /// fails: any kernel with that verdict
    #[arg(long, value_delimiter = ',', value_name = "GATES", value_parser = one_of(FailOn::choices()))]
    fail_on: Vec<FailOn>,
    /// Show changes in two columns [default: on a wide terminal]
    #[arg(short = 'y', long, conflicts_with = "unified")]
    side_by_side: bool,
    /// Show changes in one column
    #[arg(short, long)]
    unified: bool,
    /// Unchanged lines to show around each change
    #[arg(short = 'U', long, value_name = "LINES", default_value_t = 3)]
    context: usize,
    /// Give verdicts and statistics, but no hunks
    #[arg(short = 'q', long)]
    brief: bool,
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    page: PageFile,
    #[command(flatten)]
    cleaning: Cleaning,
    #[command(flatten)]
    launching: Launching,
}

/// A value of `--fail-on`.
#[derive(Clone, Copy, PartialEq)]
enum FailOn {
    Worse(ResourceGate),
    Unknown,
}

impl FailOn {
    fn choices() -> impl Iterator<Item = (FailOn, &'static str, Option<&'static str>)> {
        let gates = ResourceGate::ALL.map(|(gate, word)| (FailOn::Worse(gate), word, None));
        gates.into_iter().chain([(FailOn::Unknown, "unknown", None)])
    }
}

impl Arguments {
    pub fn execute(self) -> anyhow::Result<Outcome> {
        ensure!(
            self.before != self.after || self.before.as_os_str() != "-",
            "only one side can be standard input"
        );
        let inputs = [self.before.clone(), self.after.clone()];
        self.page.check(&inputs)?;
        let (before, after) =
            rayon::join(|| self.which.read_all(&self.before), || self.which.read_all(&self.after));
        let (before, after) = (before?, after?);
        let comparison = diff::compare(before, after, self.which.pattern().as_ref())?;
        let regressions = comparison.regressions(&self.gates(), self.launching.launch())?;
        let mut warnings = [&before.warnings[..], &after.warnings, &comparison.warnings].concat();
        warnings.sort_unstable();
        warnings.dedup();
        let details =
            |pair: &Pair<'static>| (pair.changes(self.launching.launch()), self.hunks(pair));
        let page = self.page.save(&inputs, |out| {
            let failures =
                regressions.iter().map(|it| format!("Failed: {}", verdicts::failure(it)));
            let warnings = failures.chain(warnings.clone()).collect();
            let paths = [self.before.as_path(), &self.after];
            html::code::write(out, paths, &comparison, warnings, details).map(|()| 0)
        })?;
        let written = if self.json {
            json::write(
                io::stdout(),
                &warnings,
                &document::diff(&comparison, &regressions, details),
            )
        } else {
            super::warn(&warnings).and_then(|()| self.print(&comparison, &regressions))
        };
        let is_worse =
            if self.gates().is_empty() { comparison.differs() } else { !regressions.is_empty() };
        let is_unsure = self.fail_on.contains(&FailOn::Unknown) && comparison.unknown() > 0;
        let outcome = Outcome::of_report(written, is_worse || is_unsure)?;
        page.announce();
        Ok(outcome)
    }

    fn gates(&self) -> Vec<ResourceGate> {
        let gates = self.fail_on.iter().filter_map(|&it| match it {
            FailOn::Worse(gate) => Some(gate),
            FailOn::Unknown => None,
        });
        gates.collect()
    }

    fn hunks<'a>(&self, pair: &Pair<'a>) -> Vec<diff::Hunk<'a>> {
        if self.brief { Vec::new() } else { pair.hunks(self.cleaning.cleanup(), self.context) }
    }

    fn print(&self, comparison: &CodeComparison, regressions: &[Regression]) -> io::Result<()> {
        let (terminal, mut out) = (Terminal::stdout(), io::stdout().lock());
        let is_wide = terminal.colour && terminal.width.is_some_and(|width| width >= WIDE);
        let layout = match self.side_by_side || is_wide && !self.unified {
            true => DiffLayout::SideBySide { width: terminal.width.unwrap_or(WIDE + 20) },
            false => DiffLayout::Unified,
        };
        out.write_all(verdicts::table(comparison, terminal).as_bytes())?;
        let changed: Vec<_> =
            comparison.kernels.iter().filter(|pair| pair.verdict == CodeVerdict::Changed).collect();
        // In batches, so that the first hunks show early and the text is never all in memory.
        for batch in changed.chunks(32 * rayon::current_num_threads()) {
            let render = |pair: &&Pair| {
                let mut text =
                    verdicts::heading(pair, &pair.changes(self.launching.launch()), terminal);
                hunks::write(
                    &self.hunks(pair),
                    layout,
                    self.cleaning.cleanup(),
                    terminal,
                    &mut text,
                );
                text
            };
            let texts: Vec<String> = batch.par_iter().with_max_len(1).map(render).collect();
            texts.iter().try_for_each(|text| out.write_all(text.as_bytes()))?;
        }
        out.write_all(
            verdicts::summary(comparison, &self.gates(), regressions, terminal).as_bytes(),
        )
    }
}
