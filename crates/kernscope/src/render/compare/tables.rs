//! The tables of a comparison.

use std::collections::BTreeMap;

use anstyle::Style;
use kernscope_analysis::compare::{Change, ComparedRow, Comparison, PairedBranch, Verdict};
use kernscope_analysis::conclusions::Conclusions;
use kernscope_profile::named::Clock;

use super::blocks::OutputBlock;
use super::{CompareLayout, wording};
use crate::render::site::Paths;
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, GOOD, HOT, WARM};
use crate::render::{text, units};

/// Unless told how many, a table has its first rows whatever their verdict, and then those that changed.
const FIRST_ROWS: usize = 10;
const MOST_ROWS: usize = 40;

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Slower => HOT,
        Verdict::Faster => GOOD,
        Verdict::Added
        | Verdict::Removed
        | Verdict::Regrouped
        | Verdict::Moved
        | Verdict::Unknown => WARM,
        Verdict::Same | Verdict::Unsure => FAINT,
    }
}

fn time_columns() -> [Column; 5] {
    [
        Column::right("Before").droppable(4),
        Column::right("After").droppable(5),
        Column::right("Change"),
        Column::right("").droppable(7),
        Column::left("95% interval").droppable(3),
    ]
}

fn time_cells(change: &Change) -> [Cell; 5] {
    let time = |ns: Option<f64>| ns.map(units::duration).unwrap_or_default();
    let emphasis = if change.verdict.is_change() { style(change.verdict) } else { Style::new() };
    [
        time(change.before_ns).into(),
        time(change.after_ns).into(),
        Cell::styled(wording::difference(change), emphasis),
        Cell::styled(change.growth().map(wording::growth).unwrap_or_default(), emphasis),
        Cell::styled(wording::interval(change), FAINT),
    ]
}

fn name_column(heading: &str, layout: CompareLayout) -> Column {
    let column = Column::left(heading).verbatim();
    if layout.full_names { column } else { column.croppable(20) }
}

pub fn totals(comparison: &Comparison) -> Table {
    let mut table =
        Table::new([&[Column::left("")][..], &time_columns(), &[Column::left("Verdict")]].concat());
    for total in &comparison.totals {
        let verdict = Cell::styled(wording::verdict_of(&total.time), style(total.time.verdict));
        table.push(
            [&[wording::total_name(total).into()][..], &time_cells(&total.time), &[verdict]]
                .concat(),
        );
    }
    table
}

pub fn kernels(
    conclusions: &Conclusions,
    paths: &Paths,
    layout: CompareLayout,
) -> Vec<OutputBlock> {
    let comparison = conclusions.comparison;
    let part = |row: &ComparedRow| comparison.part(row).filter(|part| part.abs() >= 0.005);
    let mut blocks = rows(&conclusions.kernels(), "Kernel", FIRST_ROWS, &part, paths, layout);
    let is_listed =
        |row: &&ComparedRow| layout.top == Some(0) || row.time.verdict.is_change() && row.matters();
    let calls: Vec<&ComparedRow> = comparison.calls.iter().filter(is_listed).collect();
    if !calls.is_empty() && conclusions.chosen.kernels.len() == comparison.kernels.len() {
        let layout = CompareLayout { top: layout.top.or(Some(FIRST_ROWS / 2)), ..layout };
        blocks.push(OutputBlock::Gap);
        blocks.extend(rows(&calls, "Copy, fence or API call", 0, &|_| None, paths, layout));
    }
    blocks
}

/// The functions whose own code was chosen, or else changed. With no kernels, those that matter.
pub fn host_code(
    conclusions: &Conclusions,
    paths: &Paths,
    layout: CompareLayout,
) -> Vec<OutputBlock> {
    let (comparison, chosen) = (conclusions.comparison, &conclusions.chosen);
    let is_all = chosen.kernels.len() == comparison.kernels.len() && chosen.regions.is_empty();
    let is_listed = |row: &&ComparedRow| {
        layout.top == Some(0)
            || row.matters() && (row.time.verdict.is_change() || comparison.kernels.is_empty())
    };
    let listed = match chosen.host_code.is_empty() {
        true => comparison.host_code.iter().filter(|_| is_all).filter(is_listed).collect(),
        false => chosen.host_code.clone(),
    };
    if listed.is_empty() {
        return Vec::new();
    }
    let lead = "Host code, outside kernels and calls, is estimated from samples:";
    let mut blocks = vec![OutputBlock::Gap, OutputBlock::Sentence(FAINT, lead.into())];
    blocks.extend(rows(&listed, "Function", FIRST_ROWS, &|_| None, paths, layout));
    blocks
}

/// The sums of the functions in which kernels came or went.
pub fn functions(
    conclusions: &Conclusions,
    paths: &Paths,
    layout: CompareLayout,
) -> Vec<OutputBlock> {
    let mut sums = conclusions.chosen.sums(conclusions.comparison);
    sums.retain(|row| layout.top == Some(0) || row.matters());
    if sums.is_empty() {
        return Vec::new();
    }
    let lead =
        "Kernels were fused, split, added or removed in these functions, so their sums are judged:";
    let mut blocks = vec![OutputBlock::Gap, OutputBlock::Sentence(FAINT, lead.into())];
    blocks.extend(rows(&sums, "Sum", FIRST_ROWS / 2, &|_| None, paths, layout));
    blocks
}

fn rows(
    rows: &[&ComparedRow],
    heading: &str,
    first: usize,
    part: &dyn Fn(&ComparedRow) -> Option<f64>,
    paths: &Paths,
    layout: CompareLayout,
) -> Vec<OutputBlock> {
    let last = [
        Column::right("Calls").droppable(6),
        Column::left("Clock").droppable(2),
        Column::left("Verdict"),
        Column::left("Site").verbatim(),
        name_column(heading, layout),
    ];
    let mut table =
        Table::new([&[Column::right("Part").droppable(1)][..], &time_columns(), &last].concat());
    let has_two_clocks = rows.iter().any(|row| row.latest().clock != rows[0].latest().clock);
    let (shown, hidden) = choose(rows, first, |row| row.time.verdict.is_change(), layout);
    for row in shown {
        let last = [
            wording::calls(row).into(),
            Cell::styled(if has_two_clocks { row.latest().clock.name() } else { "" }, FAINT),
            Cell::styled(wording::verdict(row), style(row.time.verdict)),
            paths.cell(wording::site(row)),
            wording::name(row.latest(), layout.full_names).into(),
        ];
        let part = part(row).map(|part| format!("{:.0}%", 100.0 * part)).unwrap_or_default();
        table.push([&[part.into()][..], &time_cells(&row.time), &last].concat());
    }
    let mut blocks = vec![OutputBlock::Table(table)];
    if !hidden.is_empty() {
        let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
        hidden.iter().for_each(|row| *counts.entry(row.time.verdict.name()).or_default() += 1);
        let counts: Vec<String> =
            counts.iter().map(|(word, &count)| format!("{} {word}", units::count(count))).collect();
        let more = format!(
            "… and {} more ({}); `--top 0` shows all",
            units::count(hidden.len() as u64),
            counts.join(", ")
        );
        blocks.push(OutputBlock::Sentence(FAINT, more));
    }
    if rows.iter().any(|row| row.matters() && row.time.outliers > 0) {
        blocks.push(OutputBlock::Sentence(
            FAINT,
            "Some runs were outliers, and are allowed for.".into(),
        ));
    }
    blocks
}

/// Those to show, and the rest.
fn choose<T: Copy>(
    items: &[T],
    first: usize,
    has_changed: impl Fn(T) -> bool,
    layout: CompareLayout,
) -> (Vec<T>, Vec<T>) {
    let (mut shown, mut hidden) = (Vec::new(), Vec::new());
    for &item in items {
        let is_shown = match layout.top {
            Some(top) => top == 0 || shown.len() < top,
            None => shown.len() < first || shown.len() < MOST_ROWS && has_changed(item),
        };
        (if is_shown { &mut shown } else { &mut hidden }).push(item);
    }
    (shown, hidden)
}

pub fn tree(roots: &[&PairedBranch], paths: &Paths, layout: CompareLayout) -> Vec<OutputBlock> {
    let last = [
        Column::right("Calls").droppable(2),
        Column::left("Clock"),
        Column::left("Verdict"),
        name_column("Name", layout),
        Column::left("Site").verbatim(),
    ];
    let table = Table::new([&time_columns()[..], &last].concat());
    let all = roots.iter().flat_map(|root| root.all());
    let has_device =
        all.into_iter().any(|it| it.device.is_some() || it.row.latest().clock == Clock::Device);
    let mut printer = TreePrinter { table, paths, layout, has_device };
    printer.add(roots, &mut Vec::new());
    vec![OutputBlock::Table(printer.table)]
}

struct TreePrinter<'a> {
    table: Table,
    paths: &'a Paths<'a>,
    layout: CompareLayout,
    has_device: bool,
}

impl TreePrinter<'_> {
    fn add(&mut self, branches: &[&PairedBranch], trail: &mut Vec<bool>) {
        let holds_change =
            |branch: &PairedBranch| branch.all().iter().any(|it| it.row.time.verdict.is_change());
        let (shown, hidden) = choose(branches, FIRST_ROWS, holds_change, self.layout);
        for (at, branch) in shown.iter().enumerate() {
            trail.push(at + 1 < branches.len());
            let row = &branch.row;
            let name = wording::name(row.latest(), self.layout.full_names);
            let last = [
                wording::calls(row).into(),
                Cell::styled(if self.has_device { row.latest().clock.name() } else { "" }, FAINT),
                Cell::styled(wording::verdict(row), style(row.time.verdict)),
                format!("{}{name}", text::tree_indent(trail)).into(),
                self.paths.cell(wording::site(row)),
            ];
            self.table.push([&time_cells(&row.time)[..], &last].concat());
            if let Some(device) = &branch.device {
                let verdict = Cell::styled(wording::verdict_of(device), style(device.verdict));
                let last = [Cell::default(), Cell::styled("device", FAINT), verdict];
                self.table.push([&time_cells(device)[..], &last].concat());
            }
            self.add(&Vec::from_iter(&branch.children), trail);
            trail.pop();
        }
        if !hidden.is_empty() {
            let indent = text::tree_indent(&[trail.as_slice(), &[false]].concat());
            let mut cells = vec![Cell::default(); 8];
            cells.push(Cell::styled(format!("{indent}… {} more (--top 0)", hidden.len()), FAINT));
            self.table.push(cells);
        }
    }
}
