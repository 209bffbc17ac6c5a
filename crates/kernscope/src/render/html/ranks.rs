//! The time of each rank in each of the largest rows, for a heat map of a fixed size.

use kernscope_analysis::views::{self, Figure};
use kernscope_profile::Kind;
use kernscope_profile::named::{Clock, Named};
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report;

/// With more ranks than this, neighbours share a column.
const MAX_COLUMNS: usize = 512;

/// Each table, and the most rows of it.
const TABLES: [(&str, Clock, &[Kind], usize); 4] = [
    ("Device work", Clock::Device, &[Kind::Kernel, Kind::Copy], 24),
    ("Host kernels", Clock::Host, &[Kind::Kernel], 24),
    ("Host calls", Clock::Host, &[Kind::Api, Kind::Copy, Kind::Fence], 12),
    ("Regions", Clock::Host, &[Kind::Region], 12),
];

#[derive(Serialize)]
pub struct HeatMap {
    verdict: String,
    /// The node or file of each rank that has a column to itself.
    origins: Vec<Option<String>>,
    /// The first and last rank of each.
    columns: Vec<(u32, u32)>,
    groups: Vec<RowGroup>,
}

#[derive(Serialize)]
struct RowGroup {
    title: &'static str,
    /// Rows that the map has no room for.
    left_out: usize,
    rows: Vec<Strip>,
}

#[derive(Serialize)]
struct Strip {
    #[serde(flatten)]
    of: Of,
    mean_ns: u64,
    /// Each a time and its rank.
    least: (u64, u32),
    most: (u64, u32),
    /// For each column, the rank that is furthest from the mean: an average would hide a straggler.
    cells: Vec<(u64, u32)>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Of {
    Subject(u32),
    Sum(&'static str),
}

/// `None` unless several ranks have figures of their own.
pub fn heat_map<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Option<HeatMap> {
    let (balance, numbers) = (views::balance(named)?, named.profile.rank_numbers());
    let mut order: Vec<usize> = (0..numbers.len()).collect();
    order.sort_by_key(|&index| numbers[index]);
    let columns: Vec<&[usize]> = order.chunks(order.len().div_ceil(MAX_COLUMNS)).collect();
    let strip = |of, time: &dyn Fn(usize) -> u64| {
        Strip::new(of, &columns, |index| (time(index), numbers[index]))
    };
    let loads = &balance.loads;
    let waiting = |index: usize| loads[index].waiting_ns.unwrap_or(0);
    let sums = [
        strip(Of::Sum("Working"), &|index| loads[index].working_ns),
        balance.waiting.and_then(|_| strip(Of::Sum("Waiting"), &waiting)),
    ];
    let rows = sums.into_iter().flatten().collect();
    let mut groups = vec![RowGroup { title: "Each rank", left_out: 0, rows }];
    for (title, clock, kinds, most) in TABLES {
        let mut rows = named.rows(kinds);
        rows.retain(|row| row.clock == clock && row.time.total_ns > 0);
        let (count, spreads) = (
            rows.len(),
            views::spreads(named, &rows.iter().map(Figure::of_row).collect::<Vec<_>>()),
        );
        let known = rows.iter().zip(spreads).filter_map(|(row, it)| Some((row, it?.max_ns?)));
        // By the slowest rank, so that what is large on one rank alone is not left out.
        let mut known: Vec<_> = known.collect();
        known.sort_by_key(|&(_, max_ns)| std::cmp::Reverse(max_ns));
        known.truncate(most);
        let figures: Vec<_> = known.iter().map(|(row, _)| Figure::of_row(row)).collect();
        let times = views::times_by_rank(named, &figures);
        let strips = known.iter().enumerate().filter_map(|(at, (row, _))| {
            strip(Of::Subject(subjects.node(named, row.node)), &|index| times[index][at])
        });
        groups.push(RowGroup { title, left_out: count - known.len(), rows: strips.collect() });
    }
    groups.retain(|group| !group.rows.is_empty());
    let ends = |column: &&[usize]| (numbers[column[0]], numbers[column[column.len() - 1]]);
    let verdict = report::slowest_rank(named, &balance);
    let origin = |column: &&[usize]| {
        named.profile.ranks[column[0]].origin.clone().filter(|_| column.len() == 1)
    };
    let origins = columns.iter().map(origin).collect();
    Some(HeatMap { verdict, origins, columns: columns.iter().map(ends).collect(), groups })
}

impl Strip {
    fn new(of: Of, columns: &[&[usize]], cell: impl Fn(usize) -> (u64, u32)) -> Option<Strip> {
        let all = || columns.iter().copied().flatten().map(|&index| cell(index));
        let mean_ns = all().map(|(ns, _)| ns as f64).sum::<f64>() / all().count() as f64;
        let mean_ns = mean_ns.round() as u64;
        let furthest = |column: &&[usize]| {
            let cells = column.iter().rev().map(|&index| cell(index));
            cells.max_by_key(|&(ns, _)| (ns.abs_diff(mean_ns), ns))
        };
        Some(Strip {
            of,
            mean_ns,
            least: all().min()?,
            most: all().rev().max_by_key(|&(ns, _)| ns)?,
            cells: columns.iter().filter_map(furthest).collect(),
        })
    }
}
