//! A comparison as text, Markdown and JSON.

pub(crate) mod blocks;
mod gate;
pub mod json;
pub mod memory;
pub(super) mod reasons;
mod tables;
pub mod wording;

use kernscope_analysis::conclusions::Conclusions;

use super::site::Paths;
use super::terminal::{FAINT, GOOD, HEADING, HOT, Terminal, WARM};
use super::units;
use blocks::OutputBlock;
pub use gate::GateWords;

/// Which table to show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum CompareView {
    /// One row for each site and kernel
    #[default]
    Kernels,
    /// Regions and what they launch
    Tree,
}

/// How to lay a comparison out.
#[derive(Debug, Clone, Copy)]
pub struct CompareLayout {
    /// Which table.
    pub view: CompareView,
    /// Whether names and paths are shown whole.
    pub full_names: bool,
    /// The most rows of a table, if not its own choice; 0 for all.
    pub top: Option<usize>,
    /// Whether changed code is shown line by line.
    pub shows_diffs: bool,
    /// Where it goes.
    pub terminal: Terminal,
}

/// The report for a terminal.
pub fn text(conclusions: &Conclusions, layout: CompareLayout) -> String {
    blocks::text(&blocks(conclusions, layout), layout.terminal)
}

/// The report for a pull request.
pub fn markdown(conclusions: &Conclusions, layout: CompareLayout) -> String {
    blocks::markdown(&blocks(
        conclusions,
        CompareLayout { terminal: Terminal::default(), ..layout },
    ))
}

/// Both sides and their runs.
pub fn headline(conclusions: &Conclusions) -> String {
    let side = |at: usize| {
        let runs = units::counted(conclusions.comparison.runs[at] as u64, "run", "runs");
        format!("{} ({runs})", conclusions.sides[at])
    };
    format!("{} → {}", side(0), side(1))
}

fn work(conclusions: &Conclusions) -> Option<String> {
    let notes = &conclusions.comparison.work;
    (!notes.is_empty()).then(|| {
        format!(
            "The two sides do different work, so their times do not measure speed alone: {}.",
            notes.join("; ")
        )
    })
}

/// What must be known before any figure is read: what was not seen, how the work differs, and
/// whether some of it moved.
pub fn notices(conclusions: &Conclusions) -> Vec<String> {
    let unseen = wording::unseen(conclusions.comparison, &conclusions.sides);
    let unseen = (!unseen.is_empty())
        .then(|| format!("What was not seen whole gets no verdict. {}", unseen.join(" ")));
    unseen
        .into_iter()
        .chain(work(conclusions))
        .chain(wording::moved(conclusions.comparison))
        .collect()
}

fn blocks(conclusions: &Conclusions, layout: CompareLayout) -> Vec<OutputBlock> {
    let comparison = conclusions.comparison;
    let paths = if layout.full_names { Paths::default() } else { wording::paths(comparison) };
    let mut blocks = vec![OutputBlock::Heading(headline(conclusions))];
    blocks
        .extend(notices(conclusions).into_iter().map(|notice| OutputBlock::Sentence(WARM, notice)));
    if comparison.ranks.iter().any(|&ranks| ranks > 1) {
        blocks.push(OutputBlock::Sentence(
            FAINT,
            "In a job, each time is that of the rank that spent longest there.".into(),
        ));
    }
    if comparison.coverage.has_each_worker {
        let note = "Where devices or processes ran side by side, each time is that of the slowest.";
        blocks.push(OutputBlock::Sentence(FAINT, note.into()));
    }
    blocks.extend([
        OutputBlock::Gap,
        OutputBlock::Table(tables::totals(comparison)),
        OutputBlock::Gap,
    ]);
    if !conclusions.chosen.regions.is_empty() {
        blocks.extend(tables::tree(&conclusions.chosen.regions, &paths, layout));
    } else if layout.view == CompareView::Tree || comparison.kernels.is_empty() {
        blocks.extend(tables::tree(&Vec::from_iter(&comparison.tree), &paths, layout));
    } else if conclusions.chosen.host_code.is_empty() {
        blocks.extend(tables::kernels(conclusions, &paths, layout));
    }
    blocks.extend(tables::host_code(conclusions, &paths, layout));
    blocks.extend(tables::functions(conclusions, &paths, layout));
    blocks.extend(memory::tables(conclusions, layout));
    for (at, reason) in &conclusions.reasons {
        blocks.push(OutputBlock::Gap);
        blocks.extend(reasons::of_kernel(&comparison.kernels[*at], reason, &paths, layout));
    }
    blocks.push(OutputBlock::Gap);
    blocks.extend(reasons::of_unknown_code(&conclusions.reasons));
    blocks.extend(reasons::of_environment(conclusions.environment.as_ref()));
    blocks.push(OutputBlock::Gap);
    blocks.extend(conclusions.caveats().into_iter().map(OutputBlock::Warning));
    if let Some(gate) = GateWords::of(conclusions) {
        let style = if gate.has_passed { GOOD } else { HOT };
        blocks.extend([
            OutputBlock::Gap,
            OutputBlock::Sentence(style | HEADING.get_effects(), gate.sentence()),
        ]);
    }
    blocks.extend(memory::verdict(conclusions));
    if let Some(command) = &conclusions.bisect {
        let lead = OutputBlock::Sentence(
            FAINT,
            "To find out whether a version is the cause, and which:".into(),
        );
        blocks.extend([
            OutputBlock::Gap,
            lead,
            OutputBlock::Code("sh", format!("  {}\n", super::text::printable(command))),
        ]);
    }
    blocks
}
