//! `kernscope compare`: what got slower, and what changed with it.

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use kernscope_analysis::compare::{Comparison, DRIFT};
use kernscope_analysis::conclusions::{Conclusions, Question};
use kernscope_analysis::side::Side;
use kernscope_analysis::why::Shelf;
use kernscope_code::Selection;

use super::filter_options::FilterOptions;
use super::page_options::PageOptions;
use super::view_options::SiteOptions;
use super::{Outcome, inputs, programs};
use crate::render::compare::memory::MemoryGateWords;
use crate::render::compare::{self as render, CompareLayout, CompareView, GateWords};
use crate::render::html;
use crate::render::terminal::Terminal;

/// Reading a kernel's code takes a disassembler's time, so only the first few are explained unasked.
const MOST_REASONS: usize = 5;

/// Say which kernels got slower or faster between two profiles, and what changed with them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  kernscope run --repeat 5 -o before.ksp -- ./app      (then change something, and again)
  kernscope compare before.ksp after.ksp
  kernscope compare before.ksp after.ksp --kernel hydro.c:859 --diff
  kernscope compare main.ksp branch.ksp --fail-over 10 --markdown
  kernscope compare h100.json.gz mi300.json.gz
  kernscope compare --before old*.nsys-rep --after new*.nsys-rep --code old/app new/app

Exits with 0, or with 1 if a gate fails; 2 is trouble, or a gate that could not see all.")]
pub struct Arguments {
    /// Anything that `report` reads, or a folder of runs
    #[arg(value_name = "BEFORE", required_unless_present = "befores", conflicts_with_all = ["befores", "afters"])]
    first: Option<PathBuf>,
    /// The same, after the change
    #[arg(value_name = "AFTER", required_unless_present = "befores")]
    second: Option<PathBuf>,
    /// In place of BEFORE: several profiles, each a run of its own
    #[arg(long = "before", value_name = "PROFILE", num_args = 1.., requires = "afters")]
    befores: Vec<PathBuf>,
    /// In place of AFTER, likewise
    #[arg(long = "after", value_name = "PROFILE", num_args = 1.., requires = "befores")]
    afters: Vec<PathBuf>,

    /// Exit with 1 if a total, or a kernel with 1% of the time, is surely slower by this much
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_over: Option<f64>,
    /// Exit with 1 if the peak of a memory space is higher by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_memory_over: Option<f64>,
    /// Only the kernels or regions at this FILE:LINE, in this file or function, or with this in their name
    #[arg(short, long, value_name = "PATTERN")]
    kernel: Option<String>,
    /// Show how the code of changed kernels differs
    #[arg(long)]
    diff: bool,
    /// Take the kernels' code from these two binaries or listings
    #[arg(long, num_args = 2, value_names = ["BEFORE", "AFTER"])]
    code: Vec<PathBuf>,
    /// Of those, only the code for this target, such as sm_80
    #[arg(long, requires = "code")]
    arch: Option<String>,

    /// What to show
    #[arg(long, value_enum, default_value_t)]
    view: CompareView,
    /// Show this many rows; 0 for all [default: the first 10, and those that changed, up to 40]
    #[arg(long, value_name = "ROWS")]
    top: Option<usize>,
    /// Show kernel names and paths in full
    #[arg(long)]
    full_names: bool,
    /// Print JSON instead of tables
    #[arg(long)]
    json: bool,
    /// Print a summary in Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    page: PageOptions,

    #[command(flatten)]
    sites: SiteOptions,
    #[command(flatten)]
    filters: FilterOptions,
}

pub fn execute(arguments: Arguments) -> Result<Outcome> {
    let paths = [(&arguments.first, &arguments.befores), (&arguments.second, &arguments.afters)]
        .map(|(one, several)| one.iter().chain(several).cloned().collect::<Vec<_>>());
    let inputs = [&paths[0][..], &paths[1], &arguments.code].concat();
    let from_input = inputs.iter().filter(|path| path.as_os_str() == "-");
    ensure!(from_input.count() <= 1, "only one profile can be standard input");
    arguments.page.file.check(&inputs)?;
    let (patterns, filter) = (arguments.sites.patterns()?, arguments.filters.filter()?);
    let open = |paths| inputs::open_runs(paths).map(Side::of);
    let (before, after) = rayon::join(|| open(&paths[0]), || open(&paths[1]));
    let (mut before, mut after) = (before?, after?);
    Side::prepare([&mut before, &mut after], &patterns, filter)?;
    let tolerance = arguments.fail_over.map_or(DRIFT, |percent| percent / 100.0);
    // The command is about to end, and freeing these would take a tenth of its time.
    let (before, after) = (ManuallyDrop::new(before), ManuallyDrop::new(after));
    let named = ManuallyDrop::new(<[_; 2]>::from(rayon::join(|| before.named(), || after.named())));
    let compare = if arguments.shows_tree() { Comparison::of } else { Comparison::of_kernels };
    let comparison = ManuallyDrop::new(compare(&named[0], &named[1], tolerance));
    let question = Question {
        titles: paths.each_ref().map(|it| title(it)),
        kernel: arguments.kernel.as_deref(),
        fail_over: arguments.fail_over,
        fail_memory_over: arguments.fail_memory_over,
        most_reasons: arguments
            .top
            .map_or(MOST_REASONS, |top| if top == 0 { usize::MAX } else { top }),
    };
    let shelves = [arguments.shelf(0, &before)?, arguments.shelf(1, &after)?];
    let conclusions = Conclusions::of(&comparison, [&before, &after], &named, shelves, question)?;
    let page = arguments.page.file.save(&inputs, |out| {
        html::compare::write(
            out,
            &conclusions,
            &named,
            arguments.page.sources(&paths[1], &after.runs),
        )
    })?;

    let layout = CompareLayout {
        view: arguments.view,
        full_names: arguments.full_names,
        top: arguments.top,
        shows_diffs: arguments.diff,
        terminal: Terminal::stdout(),
    };
    let written = match (arguments.json, arguments.markdown) {
        (true, _) => render::json::write(io::stdout().lock(), &conclusions, arguments.diff),
        (_, true) => io::stdout().write_all(render::markdown(&conclusions, layout).as_bytes()),
        _ => io::stdout().write_all(render::text(&conclusions, layout).as_bytes()),
    };
    let gate = GateWords::of(&conclusions);
    let memory_gate = MemoryGateWords::of(&conclusions);
    let has_failed = gate.as_ref().is_some_and(|gate| !gate.failures.is_empty())
        || memory_gate.as_ref().is_some_and(|gate| !gate.failures.is_empty());
    let outcome = Outcome::of_report(written, has_failed)?;
    page.announce();
    if let Some(gate) = gate.filter(|gate| !gate.has_passed && !has_failed) {
        bail!("`--fail-over` cannot pass what it did not see. {}", gate.unseen.join(" "));
    }
    if let Some(gate) = memory_gate.filter(|gate| !gate.has_passed() && !has_failed) {
        bail!("`--fail-memory-over` cannot pass what it did not see. {}", gate.unseen.join(" "));
    }
    Ok(outcome)
}

/// Reads `10` or `10%`.
pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number
        .filter(|it| (0.0..1e6).contains(it))
        .ok_or("expected a percentage from 0 up, such as 10".into())
}

fn title(paths: &[PathBuf]) -> String {
    match paths {
        [first, rest @ ..] if !rest.is_empty() => {
            format!("{} and {} more", first.display(), rest.len())
        }
        _ => paths.iter().map(|path| path.display().to_string()).collect(),
    }
}

impl Arguments {
    /// A pattern may name a region, which is only in the tree.
    fn shows_tree(&self) -> bool {
        self.json
            || self.view == CompareView::Tree
            || self.kernel.is_some()
            || self.page.file.is_wanted()
    }

    fn shelf<'a>(&self, at: usize, side: &'a Side) -> Result<Shelf<'a>> {
        let selection = Selection { arch: self.arch.clone(), ..Selection::default() };
        let given = self.code.get(at).map(|path| programs::open(path, &selection));
        Ok(Shelf::new(side.runs.iter().collect(), given.transpose()?, selection))
    }
}
