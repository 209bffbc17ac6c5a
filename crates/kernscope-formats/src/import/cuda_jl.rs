//! The tables that CUDA.jl's `CUDA.@profile` prints, as pasted from a terminal.
//!
//! A terminal crops a wide table, ending each row with `⋯`, and a paste often stops early. The line
//! above the device's table gives its total, which tells how much is missing.

use kernscope_profile::{ELLIPSIS, Identity, Kind, Shape, Stats};

use crate::reading::table::summary::{self, FigureColumns};
use crate::reading::table::{CROP_MARK, Dialect, TableHeader, TableRow, TableRun, TextTable};
use crate::reading::text::after;
use crate::reading::text::number::{Decimal, WrittenUnit, duration};
use crate::reading::timeline::{HostThread, Work};
use crate::reading::{Cause, names};

const CUDA: Option<&str> = Some("CUDA");
const SOURCE: &str = "CUDA.jl";

pub const SUMMARY: Dialect =
    Dialect { has_short_rows: true, ..Dialect::summary(SOURCE, is_summary, read_summary) };
pub const TRACE: Dialect = Dialect {
    has_short_rows: true,
    ..Dialect::trace(SOURCE, |header| header.has_all(&["id", "start", "time"]), read_trace)
};

fn is_summary(header: &TableHeader) -> bool {
    header.has_all(&["time%", "calls"])
        && (header.has_any(&["timedistribution", "avgtime"])
            || header.has_any(&["totaltime"]) && header.keys.len() <= 5)
}

fn read_summary(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    note_wall(table, run);
    let figures = FigureColumns::of(table, None);
    let mut nodes = Vec::new();
    for row in table.rows() {
        let stats = figures.read(&row)?;
        let spread = distribution(row.text(table.column(&["timedistribution"])), stats);
        nodes.push(summary::node(subject(table, &row), spread.unwrap_or(stats)));
    }
    let times = nodes.iter().filter_map(|node| Some(node.measured.device?.total_ns)).collect();
    run.add_rows(nodes, true, missing_ns(table, times));
    Ok(())
}

fn read_trace(table: &TextTable, run: &mut TableRun) -> Result<(), Cause> {
    note_wall(table, run);
    let column = |key| table.column(&[key]);
    let mut times = Vec::new();
    for row in table.rows() {
        let Some(span) = row.timed([column("start"), column("time")])? else { continue };
        let (identity, id) = (subject(table, &row), row.id(column("id")).unwrap_or(0));
        if matches!(identity.kind, Kind::Api | Kind::Region) {
            let thread = HostThread { process: None, id: row.id(column("thread")) };
            let tag = if identity.kind == Kind::Api { id } else { 0 };
            run.add_slice(identity, span, thread, tag);
            continue;
        }
        let shape = Shape {
            global: None,
            local_bytes: None,
            grid: row.sizes([column("blocks"), None, None]),
            block: row.sizes([column("threads"), None, None]),
            registers: row.id(column("regs")),
            shared_bytes: None,
        };
        let (queue, bytes) = (row.id(column("stream")), row.bytes(column("size"), 1024.0));
        let identity = run.unique_if_cropped(identity);
        run.add_work(identity, span, |work| Work { correlation: id, queue, bytes, shape, ..work });
        times.push(span.1);
    }
    run.note_missing(missing_ns(table, times));
    Ok(())
}

fn note_wall(table: &TextTable, run: &mut TableRun) {
    let said = table.said_above(&["Profiler ran for"]);
    run.notes.profile.wall_ns = said.and_then(|(_, rest)| duration(rest.split(", ").next()?));
}

fn subject(table: &TextTable, row: &TableRow) -> Identity {
    let cell = row.text(table.column(&["name", "nam", "na", "n"]));
    let name = match cell.strip_suffix(CROP_MARK) {
        // A name that fits is padded up to the mark.
        Some(name) if name.ends_with("   ") => name.trim_end().to_owned(),
        Some(start) => format!("{}{ELLIPSIS}", start.trim_end()),
        None if cell.is_empty() => ELLIPSIS.into(),
        None => cell.to_owned(),
    };
    let is_titled = |words| after(table.title, words).is_some();
    if is_titled("NVTX") {
        names::range(&name, Some("NVTX"))
    } else if is_titled("Host-side") || !is_titled("Device-side") && names::is_api(&name) {
        names::api(&name, CUDA)
    } else {
        names::kernel_or_copy(&name, CUDA)
    }
}

/// `stats` with what a cell such as `61.0 µs ± 20.0 ( 25.99 ‥ 112.06)` adds.
fn distribution(cell: &str, stats: Stats) -> Option<Stats> {
    let (mean, rest) = cell.split_once('±')?;
    let unit = WrittenUnit::named(mean.split_whitespace().last()?)?;
    let time = |text: &str| Decimal::plain(text)?.nanoseconds(unit);
    let (deviation, range) = rest.split_once('(')?;
    let (min, max) = range.split_once(')')?.0.split_once('‥')?;
    let scatter = summary::scatter(time(deviation), stats.count);
    Some(Stats { min_ns: time(min), max_ns: time(max), scatter, ..stats })
}

/// The device's total less `times`, where that is more than their rounding to two decimals.
fn missing_ns(table: &TextTable, times: Vec<u64>) -> Option<u64> {
    let busy_ns = duration(after(table.title, "busy for")?.split('(').next()?)?;
    let rounding = |ns: &u64| 1000u64.pow(ns.checked_ilog(1000).unwrap_or(0).min(3)) / 200 + 1;
    let tolerance: u64 = times.iter().chain([&busy_ns]).map(rounding).sum();
    let shown = times.into_iter().fold(0, u64::saturating_add);
    busy_ns.checked_sub(shown).filter(|&missing| missing > tolerance)
}
