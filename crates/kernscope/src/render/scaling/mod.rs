//! A scaling study as text and JSON.

pub mod json;

use kernscope_analysis::compare::Measure;
use kernscope_analysis::scaling::{Pace, ScaleBy, ScaledRow, Scaling, ScalingPoint, TimeSplit};
use kernscope_profile::Kind;

use super::compare::blocks::OutputBlock;
use super::compare::wording;
use super::site::Paths;
use super::table::{Cell, Column, Table};
use super::terminal::{FAINT, HOT, WARM};
use super::units;

/// The rows of each table, unless the user says otherwise.
const MOST_ROWS: usize = 10;
/// More sizes than this would push the sites out of a table.
const MOST_SIZES: usize = 5;

/// Which list a row is in. Functions and regions hold time that the first list has too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScaledList {
    Kernels,
    Functions,
    Regions,
}

impl ScaledList {
    fn of(measure: &Measure) -> Self {
        match measure.kind {
            Kind::Region | Kind::Section => ScaledList::Regions,
            _ if measure.is_function_sum => ScaledList::Functions,
            _ => ScaledList::Kernels,
        }
    }

    /// Its rows, with the largest loss first.
    pub fn rows<'a>(self, scaling: &'a Scaling) -> impl Iterator<Item = &'a ScaledRow> {
        scaling.rows.iter().filter(move |row| ScaledList::of(&row.measure) == self)
    }
}

/// `8 threads`, `2 × 4` or `gpus=2`.
pub fn size(scaling: &Scaling, point: &ScalingPoint) -> String {
    match &scaling.by {
        ScaleBy::Ranks => units::counted(point.size as u64, "rank", "ranks"),
        ScaleBy::Threads => units::counted(point.size as u64, "thread", "threads"),
        ScaleBy::Cores => {
            format!("{} × {}", point.runs[0].ranks(), point.runs[0].threads.unwrap_or(1))
        }
        ScaleBy::Tag(tag) => format!("{tag}={}", point.size),
    }
}

/// The sort of study, and its ends.
pub fn headline(scaling: &Scaling) -> String {
    let sort = if scaling.is_weak { "Weak" } else { "Strong" };
    let [first, last] = [0, scaling.points.len() - 1].map(|at| size(scaling, &scaling.points[at]));
    let unit = if scaling.by == ScaleBy::Cores { " (ranks × threads)" } else { "" };
    format!("{sort} scaling from {first} to {last}{unit}")
}

/// The parts of a loss, each with its heading.
pub fn parts(loss: &TimeSplit) -> [(&'static str, Option<f64>); 6] {
    [
        ("Imbalance", loss.imbalance_ns),
        ("Communication", Some(loss.communication_ns)),
        ("Serial code", Some(loss.serial_ns)),
        ("Threaded host code", Some(loss.threaded_ns)),
        ("Inside kernels", Some(loss.kernels_ns)),
        ("MPI start-up", Some(loss.startup_ns)),
    ]
}

/// The whole report but for its warnings. `top` limits each table's rows, and 0 is no limit.
pub fn blocks(scaling: &Scaling, top: Option<usize>) -> Vec<OutputBlock> {
    let paths = Paths::short(scaling.rows.iter().map(|row| &row.measure.site));
    let mut blocks = vec![OutputBlock::Heading(headline(scaling))];
    blocks.push(OutputBlock::Sentence(Default::default(), verdict(scaling)));
    blocks.extend([OutputBlock::Gap, OutputBlock::Table(points(scaling))]);
    let most = top.map_or(MOST_ROWS, |top| if top == 0 { usize::MAX } else { top });
    let largest = size(scaling, &scaling.points[scaling.points.len() - 1]);
    for (list, title) in [
        (ScaledList::Kernels, "Kernels and calls"),
        (ScaledList::Functions, "Functions"),
        (ScaledList::Regions, "Regions"),
    ] {
        let all: Vec<&ScaledRow> = list.rows(scaling).collect();
        if !all.is_empty() {
            let heading = format!("{title}, by the time that they lose at {largest}");
            let table = rows(scaling, &all[..all.len().min(most)], &paths);
            blocks.extend([
                OutputBlock::Gap,
                OutputBlock::Heading(heading),
                OutputBlock::Table(table),
            ]);
        }
        let hidden = all.len().saturating_sub(most);
        let more = format!("… and {hidden} more; `--top 0` shows all");
        blocks.extend((hidden > 0).then_some(OutputBlock::Sentence(FAINT, more)));
    }
    if scaling.points.iter().any(|point| point.runs[0].ranks() > 1) && !scaling.rows.is_empty() {
        let note = "A row's time is that of the rank that spent longest there, so an uneven kernel and \
                    the call that waits for it both show the loss.";
        blocks.extend([OutputBlock::Gap, OutputBlock::Sentence(FAINT, note.into())]);
    }
    blocks
}

/// How the largest size does, and what it loses most to.
pub fn verdict(scaling: &Scaling) -> String {
    let last = &scaling.points[scaling.points.len() - 1];
    let (at, efficiency) = (size(scaling, last), efficiency(&last.pace));
    let Some(lost_ns) = last.pace.lost_ns.filter(|&ns| ns > 0.0) else {
        return format!("At {at} the efficiency is {efficiency}, and no time is lost.");
    };
    let known = last.loss.iter().flat_map(parts).filter_map(|(name, ns)| Some((name, ns?)));
    let most = known.max_by(|a, b| a.1.total_cmp(&b.1));
    let most = most
        .map(|(name, ns)| format!(" The largest part is {name}, with {}.", units::duration(ns)));
    let lost = units::duration(lost_ns);
    format!(
        "At {at} the efficiency is {efficiency}, and {lost} is lost against ideal.{}",
        most.unwrap_or_default()
    )
}

/// `85%`, or nothing.
pub fn efficiency(pace: &Pace) -> String {
    pace.efficiency.map(|it| format!("{:.0}%", 100.0 * it)).unwrap_or_default()
}

/// `3.41×`, or nothing.
pub fn speedup(pace: &Pace) -> String {
    pace.speedup.map(|it| format!("{it:.2}×")).unwrap_or_default()
}

fn efficiency_cell(pace: &Pace) -> Cell {
    match pace.efficiency {
        Some(..0.5) => Cell::styled(efficiency(pace), HOT),
        Some(..0.8) => Cell::styled(efficiency(pace), WARM),
        _ => efficiency(pace).into(),
    }
}

fn time(ns: Option<f64>) -> Cell {
    ns.map(units::duration).unwrap_or_default().into()
}

fn points(scaling: &Scaling) -> Table {
    let part = |point: &ScalingPoint, at: usize| parts(point.loss.as_ref()?)[at].1;
    let is_there = |&at: &usize| {
        scaling.points.iter().any(|it| part(it, at).is_some_and(|ns| ns.abs() >= 1.0))
    };
    let shown: Vec<usize> = (0..parts(&TimeSplit::default()).len()).filter(is_there).collect();
    let mut columns = vec![Column::right("Size"), Column::right("Runs").droppable(0)];
    columns.extend(["Time", "Speed-up", "Efficiency", "Lost"].map(Column::right));
    columns.extend(shown.iter().map(|&at| Column::right(parts(&TimeSplit::default())[at].0)));
    let mut table = Table::new(columns);
    for (index, point) in scaling.points.iter().enumerate() {
        let runs: usize = point.runs.iter().map(|run| run.repeats()).sum();
        let pace = &point.pace;
        let mut cells = vec![size(scaling, point).into(), runs.to_string().into(), time(pace.ns)];
        cells.extend([speedup(pace).into(), efficiency_cell(pace)]);
        if index > 0 {
            cells.push(time(pace.lost_ns));
            cells.extend(shown.iter().map(|&at| time(part(point, at))));
        }
        table.push(cells);
    }
    table
}

fn rows(scaling: &Scaling, rows: &[&ScaledRow], paths: &Paths) -> Table {
    let last = scaling.points.len() - 1;
    let sizes: Vec<usize> =
        (0..=last).filter(|&at| at == 0 || at + MOST_SIZES > last + 1).collect();
    let mut columns = vec![
        Column::right("Lost"),
        Column::right("Speed-up").droppable(0),
        Column::right("Efficiency"),
    ];
    columns.extend(sizes.iter().map(|&at| {
        let column = Column::right(size(scaling, &scaling.points[at]));
        if at == 0 || at == last { column } else { column.droppable(1) }
    }));
    columns.extend([Column::left("Site"), Column::left("Name").croppable(20)]);
    let mut table = Table::new(columns);
    for ScaledRow { measure, paces } in rows {
        let pace = &paces[last];
        let mut cells = vec![time(pace.lost_ns), speedup(pace).into(), efficiency_cell(pace)];
        cells.extend(sizes.iter().map(|&at| time(paces[at].ns)));
        cells.extend([paths.cell(&measure.site), wording::name(measure, false).into()]);
        table.push(cells);
    }
    table
}
