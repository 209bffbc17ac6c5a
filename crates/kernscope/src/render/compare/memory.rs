//! Whose memory grew, and the result of `--fail-memory-over`, as text and JSON.

use kernscope_analysis::conclusions::Conclusions;
use kernscope_analysis::memory::{HolderChange, MemoryComparison, SpaceChange};
use serde::Serialize;

use super::blocks::OutputBlock;
use super::{CompareLayout, wording};
use crate::render::site::Paths;
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, GOOD, HEADING, HOT};
use crate::render::{prose, units};

const MOST_HOLDERS: usize = 6;

/// What `--fail-memory-over` found.
#[derive(Debug, Serialize)]
pub struct MemoryGateWords {
    /// The limit.
    pub percent: f64,
    /// The peaks that are higher by that much.
    pub failures: Vec<String>,
    /// What the sides lack.
    pub unseen: Vec<String>,
}

impl MemoryGateWords {
    /// `None` if no such gate was asked for.
    pub fn of(conclusions: &Conclusions) -> Option<MemoryGateWords> {
        let gate = conclusions.memory.judge(conclusions.fail_memory_over?);
        let paths = paths(&conclusions.memory);
        let failure = |space: &&SpaceChange| {
            let cause = space
                .holders
                .first()
                .map(|it| format!(", most of it {} {}", paths.text(&it.site), it.name));
            format!("{} at {}{}", space.name, growth(space), cause.unwrap_or_default())
        };
        let failures = gate.failures.iter().map(failure).collect();
        Some(MemoryGateWords { percent: gate.percent, failures, unseen: gate.unseen })
    }

    /// Whether all was seen, and no peak is that much higher.
    pub fn has_passed(&self) -> bool {
        self.failures.is_empty() && self.unseen.is_empty()
    }

    /// How it went.
    pub fn sentence(&self) -> String {
        let percent = self.percent;
        match &self.failures[..] {
            [] if self.has_passed() => {
                format!("Passed: no peak of memory grew by more than {percent}%.")
            }
            [] => "Not passed: the gate could not see all the memory that it must judge.".into(),
            failures => format!(
                "Failed: a peak of memory grew by more than {percent}%: {}.",
                prose::series(failures, 3)
            ),
        }
    }
}

fn paths(memory: &MemoryComparison) -> Paths<'_> {
    Paths::short(memory.spaces.iter().flat_map(|space| &space.holders).map(|it| &it.site))
}

fn growth(space: &SpaceChange) -> String {
    space.growth().map_or_else(|| difference(space.peaks), wording::growth)
}

/// `+30.5 MiB`.
fn difference(sides: [Option<u64>; 2]) -> String {
    let [before, after] = sides.map(Option::unwrap_or_default);
    format!("{}{}", if after < before { "-" } else { "+" }, units::bytes(after.abs_diff(before)))
}

/// The spaces whose peak is known on both sides, and differs.
pub fn changed(memory: &MemoryComparison) -> impl Iterator<Item = &SpaceChange> {
    memory.spaces.iter().filter(|space| matches!(space.peaks, [Some(a), Some(b)] if a != b))
}

pub(super) fn tables(conclusions: &Conclusions, layout: CompareLayout) -> Vec<OutputBlock> {
    let paths = if layout.full_names { Paths::default() } else { paths(&conclusions.memory) };
    let most = layout.top.map_or(MOST_HOLDERS, |top| if top == 0 { usize::MAX } else { top });
    let size = |bytes: Option<u64>| bytes.map(units::bytes).unwrap_or_default();
    let mut blocks = Vec::new();
    for space in changed(&conclusions.memory) {
        let [before, after] = space.peaks.map(size);
        let heading =
            format!("Peak memory in {}: {before} → {after} ({})", space.name, growth(space));
        let figures = ["Change", "Before", "After"].map(Column::right);
        let words = ["Site", "Name"].map(|it| Column::left(it).croppable(20));
        let mut table = Table::new(Vec::from_iter(figures.into_iter().chain(words)));
        let mut holders: Vec<&HolderChange> = space.holders.iter().collect();
        holders.sort_by_key(|it| {
            std::cmp::Reverse(it.bytes[0].unwrap_or(0).abs_diff(it.bytes[1].unwrap_or(0)))
        });
        for HolderChange { name, site, bytes } in holders.iter().take(most) {
            let change =
                Cell::styled(difference(*bytes), if bytes[1] > bytes[0] { HOT } else { GOOD });
            table.push([
                change,
                size(bytes[0]).into(),
                size(bytes[1]).into(),
                paths.cell(site),
                name.clone().into(),
            ]);
        }
        blocks.extend([OutputBlock::Gap, OutputBlock::Heading(heading)]);
        blocks.extend((!table.is_empty()).then_some(OutputBlock::Table(table)));
        if let more @ 1.. = holders.len().saturating_sub(most) {
            blocks.push(OutputBlock::Sentence(
                FAINT,
                format!("… and {} more; `--top 0` shows all", units::count(more as u64)),
            ));
        }
    }
    blocks
}

pub(super) fn verdict(conclusions: &Conclusions) -> Vec<OutputBlock> {
    let Some(gate) = MemoryGateWords::of(conclusions) else { return Vec::new() };
    let style = if gate.has_passed() { GOOD } else { HOT };
    vec![OutputBlock::Gap, OutputBlock::Sentence(style | HEADING.get_effects(), gate.sentence())]
}

#[derive(Serialize)]
pub(super) struct JsonMemoryChanges<'a> {
    memory: Vec<JsonSpaceChange<'a>>,
    allocations: Vec<JsonHolderChange<'a>>,
    memory_gate: Option<MemoryGateWords>,
}

#[derive(Serialize)]
struct JsonSpaceChange<'a> {
    space: &'a str,
    before_bytes: Option<u64>,
    after_bytes: Option<u64>,
    change: Option<f64>,
}

#[derive(Serialize)]
struct JsonHolderChange<'a> {
    space: &'a str,
    name: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    function: Option<&'a str>,
    before_bytes: Option<u64>,
    after_bytes: Option<u64>,
}

pub(super) fn json<'a>(conclusions: &'a Conclusions) -> JsonMemoryChanges<'a> {
    let (mut memory, mut allocations) = (Vec::new(), Vec::new());
    for space in &conclusions.memory.spaces {
        let [before_bytes, after_bytes] = space.peaks;
        memory.push(JsonSpaceChange {
            space: &space.name,
            before_bytes,
            after_bytes,
            change: space.growth(),
        });
        allocations.extend(space.holders.iter().map(|it| JsonHolderChange {
            space: &space.name,
            name: &it.name,
            file: it.site.file.as_deref(),
            line: it.site.line,
            function: it.site.function.as_deref(),
            before_bytes: it.bytes[0],
            after_bytes: it.bytes[1],
        }));
    }
    JsonMemoryChanges { memory, allocations, memory_gate: MemoryGateWords::of(conclusions) }
}
