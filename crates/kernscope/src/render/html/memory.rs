//! Memory on the pages: each space's use over time and who held it, and whose part of it grew.

use kernscope_analysis::memory::{
    self, AllocationRow, HolderChange, LineBand, MemoryComparison, SpaceChange, SpaceView,
};
use kernscope_profile::named::Named;
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report::memory::{shortage_sentence, sites_in, space_sentence};
use crate::render::site::Paths;

/// As many as there are colours.
const MOST_BANDS: usize = 10;
const KIND: &str = "allocation";

#[derive(Serialize)]
pub struct PageMemory {
    /// Whether the page opens on it, as memory ran out.
    is_fatal: bool,
    tables: Vec<PageHolders>,
}

/// A space, or the moment at which memory ran out.
#[derive(Serialize)]
struct PageHolders {
    title: String,
    remark: String,
    /// What the rows' `held_bytes` add up to.
    whole_bytes: u64,
    is_shortage: bool,
    rows: Vec<PageAllocation>,
    chart: Option<PageMemoryChart>,
}

#[derive(Serialize)]
struct PageAllocation {
    subject: u32,
    /// An index of the chart's bands.
    band: Option<usize>,
    held_bytes: u64,
    unfreed_bytes: u64,
    count: u64,
    repeats: u64,
    total_bytes: u64,
    total_ns: Option<u64>,
    is_pool: bool,
}

#[derive(Serialize)]
struct PageMemoryChart {
    column_ns: u64,
    end_ns: u64,
    peak_ns: u64,
    peak_bytes: u64,
    /// The subject of each line, or none for the rest, and its levels.
    bands: Vec<(Option<u32>, Vec<u64>)>,
}

#[derive(Serialize)]
pub struct PageSpaceChange {
    title: String,
    peaks: [Option<u64>; 2],
    rows: Vec<PageHolderChange>,
}

#[derive(Serialize)]
struct PageHolderChange {
    subject: u32,
    bytes: [Option<u64>; 2],
}

/// The sentence that a page opens with, if its program ran out of memory.
pub fn alarm(named: &Named) -> Option<String> {
    let shortage = memory::shortage(named).filter(|it| it.is_fatal)?;
    Some(shortage_sentence(&shortage, &Paths::short(sites_in(&shortage))))
}

/// `None` if the profile does not say who held memory.
pub fn of_run(named: &Named, subjects: &mut Subjects) -> Option<PageMemory> {
    let mut tables: Vec<PageHolders> =
        memory::spaces(named).iter().map(|it| space(named, it, subjects)).collect();
    let shortage = memory::shortage(named);
    if let Some(shortage) = &shortage {
        let table = PageHolders {
            title: if shortage.request.is_some() {
                "At the failed request"
            } else {
                "When it was killed"
            }
            .into(),
            remark: shortage_sentence(shortage, &Paths::short(sites_in(shortage))),
            whole_bytes: shortage.held_bytes,
            is_shortage: true,
            rows: shortage.holders.iter().map(|row| allocation(row, &[], subjects)).collect(),
            chart: None,
        };
        tables.insert(if shortage.is_fatal { 0 } else { tables.len() }, table);
    }
    (!tables.is_empty())
        .then_some(PageMemory { is_fatal: shortage.is_some_and(|it| it.is_fatal), tables })
}

fn space(named: &Named, space: &SpaceView, subjects: &mut Subjects) -> PageHolders {
    let (holdings, history) = (space.holdings, &space.holdings.history);
    let bands = memory::bands(named, history, MOST_BANDS);
    let rows: Vec<PageAllocation> =
        space.rows.iter().map(|row| allocation(row, &bands, subjects)).collect();
    // A band goes by its line's largest row.
    let band = |(at, band): (usize, LineBand)| {
        let largest = rows.iter().find(|row| row.band == Some(at)).filter(|_| !band.is_rest());
        (largest.map(|row| row.subject), band.levels)
    };
    let chart = PageMemoryChart {
        column_ns: history.column_ns,
        end_ns: history.end_ns,
        peak_ns: holdings.peak_ns,
        peak_bytes: holdings.peak_bytes,
        bands: bands.into_iter().enumerate().map(band).collect(),
    };
    PageHolders {
        title: space.name.into(),
        remark: space_sentence(space) + ".",
        whole_bytes: holdings.peak_bytes,
        is_shortage: false,
        rows,
        chart: Some(chart),
    }
}

fn allocation(row: &AllocationRow, bands: &[LineBand], subjects: &mut Subjects) -> PageAllocation {
    PageAllocation {
        subject: subjects.other(KIND, row.sums.name.clone(), &row.site),
        band: bands.iter().position(|band| band.holds(row)),
        held_bytes: row.sums.at_peak_bytes,
        unfreed_bytes: row.sums.unfreed_bytes,
        count: row.sums.count,
        repeats: row.sums.repeats,
        total_bytes: row.sums.total_bytes,
        total_ns: row.sums.calls_ns,
        is_pool: row.pool.is_some(),
    }
}

/// The spaces whose peak changed.
pub fn changes(memory: &MemoryComparison, subjects: &mut Subjects) -> Vec<PageSpaceChange> {
    let mut row = |HolderChange { name, site, bytes }: &HolderChange| PageHolderChange {
        subject: match bytes[1] {
            Some(_) => subjects.other(KIND, name.clone(), site),
            None => subjects.former_other(KIND, name.clone(), site),
        },
        bytes: *bytes,
    };
    let space = |it: &SpaceChange| PageSpaceChange {
        title: it.name.clone(),
        peaks: it.peaks,
        rows: it.holders.iter().map(&mut row).collect(),
    };
    crate::render::compare::memory::changed(memory).map(space).collect()
}
