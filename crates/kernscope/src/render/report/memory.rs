//! The memory view, and what opens the report of a program that ran out of memory.

use std::cmp::Reverse;

use kernscope_analysis::memory::{self, AllocationRow, ChurningLine, Shortage, SpaceView};
use kernscope_profile::holdings::MemoryHolder;
use kernscope_profile::{Ending, Profile};
use kernscope_site::Site;

use super::names::ShownNames;
use super::{ReportLayout, View, kernels, time};
use crate::render::site::Paths;
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING, HOT};
use crate::render::units;

const NOTHING: &str = "No allocation of a runtime was seen. kernscope records those of Kokkos, CUDA, HIP, OpenCL and \
    LLVM's OpenMP offload. Other tools must be asked to: `--cuda-memory-usage=true` for nsys, and \
    `profile_memory=True` for PyTorch.";
const OF_POOLS: &str = "A pool's row has the line that made it grow. Other lines may use that memory, \
    and the pool keeps it when they are done.";

struct MemoryTables<'a> {
    names: &'a ShownNames<'a>,
    paths: Paths<'a>,
    layout: ReportLayout,
}

/// The memory view.
pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let (profile, spaces) = (names.named.profile, memory::spaces(names.named));
    if profile.memory.is_empty() {
        let is_told = profile.holdings.refusal.is_some();
        return Vec::from_iter(
            (!is_told).then(|| layout.paragraph(anstyle::Style::new(), NOTHING)),
        );
    }
    if spaces.is_empty() {
        let why = "This profile has only each space's peak. Record it again to see who held that.";
        return vec![kernels::memory(names, layout) + &layout.paragraph(FAINT, why)];
    }
    let rows = || spaces.iter().flat_map(|space| &space.rows);
    let tables = MemoryTables::new(names, rows().map(|row| &row.site), layout);
    let mut parts: Vec<String> = spaces.iter().map(|space| tables.at_peak(space)).collect();
    parts.push(tables.unfreed(rows().collect(), profile));
    parts.push(tables.churn(&memory::churn(&spaces)));
    let is_selected =
        profile.filter.selection() != Default::default() || profile.filter.hides_nodes();
    let notes = [
        (rows().any(|row| row.pool.is_some()), OF_POOLS),
        (
            profile.holdings.is_partial,
            "Some allocations are missing, so the figures may be too low.",
        ),
        (is_selected, "Memory is shown for the whole run, whatever the filters."),
        (profile.mean_of.is_some(), "Memory is shown for the first run."),
    ];
    parts.push(notes.iter().filter(|it| it.0).map(|it| layout.paragraph(FAINT, it.1)).collect());
    parts
}

/// What comes first in any view, if memory ran out. One that the program got over is only in this view.
pub fn shortage(names: &ShownNames, layout: ReportLayout) -> String {
    let is_shown = |it: &Shortage| it.is_fatal || layout.view == View::Memory;
    let Some(shortage) = memory::shortage(names.named).filter(is_shown) else {
        return String::new();
    };
    let tables = MemoryTables::new(names, sites_in(&shortage), layout);
    let style = if shortage.is_fatal { HOT | HEADING.get_effects() } else { HEADING };
    let rows = Vec::from_iter(&shortage.holders);
    layout.paragraph(style, &shortage_sentence(&shortage, &tables.paths))
        + &tables.held(&rows, |it| it.at_peak_bytes, if shortage.is_fatal { 8 } else { 4 })
}

pub fn sites_in<'a>(shortage: &'a Shortage) -> impl Iterator<Item = &'a Site> {
    shortage.holders.iter().map(|row| &row.site).chain(shortage.request.as_ref().map(|it| &it.site))
}

pub fn shortage_sentence(shortage: &Shortage, paths: &Paths) -> String {
    let on_rank = shortage.rank.map(|rank| format!(" on rank {rank}")).unwrap_or_default();
    let held = units::bytes(shortage.held_bytes);
    let Some(request) = &shortage.request else {
        return format!(
            "The program was killed while it held {held}{on_rank}. SIGKILL is how the system ends one that \
             has run out of memory, though a time limit or a user may send it too."
        );
    };
    let refused = request.refused;
    let opening = match shortage.is_fatal {
        true => "Out of memory",
        false if refused.was_made_good => "A request failed and later ones were met",
        false => "A request failed and the program went on",
    };
    let place = Some(paths.text(&request.site)).filter(|it| !it.is_empty());
    let size = refused.bytes.map_or("more".into(), units::bytes);
    let (name, space) = (request.pool.as_ref().unwrap_or(&refused.name), &refused.space);
    let rest = match shortage.held_bytes {
        0 => "the program was not seen to hold any".into(),
        _ => format!("{held} was held"),
    };
    format!(
        "{opening}{on_rank}: {} asked {space} for {size} ({name}) while {rest}.",
        place.as_deref().unwrap_or("the program")
    )
}

/// `Host: 91.6 MiB at the peak, after 40.1 ms`.
pub fn space_sentence(space: &SpaceView) -> String {
    let (peak, when) =
        (units::bytes(space.holdings.peak_bytes), time(Some(space.holdings.peak_ns)));
    let mut sentence = format!("{}: {peak} at the peak, after {when}", space.name);
    if let Some(rank) = space.rank {
        sentence += &format!(", on rank {rank}, whose peak is the highest");
    }
    if let Some(bytes) = space.holdings.pool_bytes {
        sentence += &format!(", from a pool that grew to {}", units::bytes(bytes));
    }
    sentence
}

impl<'a> MemoryTables<'a> {
    fn new(
        names: &'a ShownNames<'a>,
        sites: impl Iterator<Item = &'a Site>,
        layout: ReportLayout,
    ) -> Self {
        let paths = if layout.full_names { Paths::default() } else { Paths::short(sites) };
        MemoryTables { names, paths, layout }
    }

    fn at_peak(&self, space: &SpaceView) -> String {
        self.layout.paragraph(HEADING, &space_sentence(space))
            + &self.held(&Vec::from_iter(&space.rows), |it| it.at_peak_bytes, 10)
    }

    fn unfreed(&self, mut rows: Vec<&AllocationRow>, profile: &Profile) -> String {
        rows.sort_by_key(|row| Reverse(row.sums.unfreed_bytes));
        let title = match profile.ending {
            _ if profile.source.is_some() => "Still held when the trace ended",
            Some(Ending::Exited(0)) | None => "Never freed",
            _ => "Still held at the end",
        };
        match memory::total(rows.iter().copied(), |it| it.unfreed_bytes) {
            0 => self.layout.paragraph(FAINT, "Everything was freed."),
            bytes => {
                self.layout.paragraph(HEADING, &format!("{title}: {}", units::bytes(bytes)))
                    + &self.held(&rows, |it| it.unfreed_bytes, 6)
            }
        }
    }

    /// The rows that have any of `figure`, which are in order.
    fn held(
        &self,
        rows: &[&AllocationRow],
        figure: fn(&MemoryHolder) -> u64,
        room: usize,
    ) -> String {
        let rows: Vec<&AllocationRow> =
            rows.iter().copied().filter(|it| figure(&it.sums) > 0).collect();
        let whole = memory::total(rows.iter().copied(), figure);
        let figures = [
            Column::right(" Share"),
            Column::right("Held"),
            Column::right("Allocations").droppable(1),
        ];
        let mut table = self.table(figures);
        let (shown, hidden) = rows.split_at(rows.len().min(self.layout.limit(room)));
        let has_several_spaces = rows.iter().any(|row| row.space != rows[0].space);
        for row in shown {
            let bytes = figure(&row.sums);
            let count =
                if row.sums.count > 0 { units::count(row.sums.count) } else { String::new() };
            let figures = [
                kernels::share(bytes as f64, whole as f64),
                units::bytes(bytes).into(),
                count.into(),
            ];
            table.push(self.cells(figures, row, row.sums.name.clone(), has_several_spaces));
        }
        let more = (!hidden.is_empty()).then(|| {
            let bytes = units::bytes(memory::total(hidden.iter().copied(), figure));
            self.layout
                .more_rows(&format!("{} more, {bytes} in all", units::count(hidden.len() as u64)))
        });
        table.render(self.layout.terminal) + &more.unwrap_or_default()
    }

    fn churn(&self, lines: &[ChurningLine]) -> String {
        let mut table = self.table(["Time", "Allocations", "Mean size"].map(Column::right));
        let (shown, hidden) = lines.split_at(lines.len().min(self.layout.limit(6)));
        for ChurningLine { row, other_labels } in shown {
            let MemoryHolder { name, count, total_bytes, calls_ns, .. } = &row.sums;
            let name = match other_labels {
                0 => name.clone(),
                more => format!("{name} and {} more", units::count(*more as u64)),
            };
            let figures =
                [time(*calls_ns), units::count(*count), units::bytes(total_bytes / count.max(&1))];
            table.push(self.cells(
                figures.map(Cell::from),
                row,
                name,
                self.names.named.profile.memory.len() > 1,
            ));
        }
        if table.is_empty() {
            return String::new();
        }
        let more = (!hidden.is_empty())
            .then(|| self.layout.more_rows(&format!("{} more", units::count(hidden.len() as u64))));
        self.layout.paragraph(HEADING, "Allocated over and over")
            + &table.render(self.layout.terminal)
            + &more.unwrap_or_default()
    }

    fn table(&self, figures: [Column; 3]) -> Table {
        let words = [
            Column::left("Space").droppable(2),
            self.names.column("Site"),
            self.names.column("Name"),
        ];
        Table::new(Vec::from_iter(figures.into_iter().chain(words)))
    }

    fn cells(
        &self,
        figures: [Cell; 3],
        row: &AllocationRow,
        name: String,
        names_space: bool,
    ) -> Vec<Cell> {
        let space = Cell::styled(if names_space { &row.space } else { "" }, FAINT);
        figures.into_iter().chain([space, self.paths.cell(&row.site), name.into()]).collect()
    }
}
