//! The kernels view: what the device did, then the host.

use kernscope_analysis::views::{self, Figure, Spread, TableKind, TimeTable};
use kernscope_profile::named::{Named, Row};
use kernscope_profile::{Kind, Stats};

use super::names::ShownNames;
use super::{ReportLayout, devices, spread, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING, HOT, WARM};
use crate::render::units::{self, TimeUnit};

/// Unless `--top` says otherwise, it has at most `room` rows, or half as many if they are calls.
pub fn table(times: &TimeTable, names: &ShownNames, layout: ReportLayout, room: usize) -> String {
    let (rows, whole) = (&times.rows, times.whole_ns as f64);
    let (subject, most_rows) = if times.work == TableKind::HostCalls {
        ("Call", (room / 2).min(10))
    } else {
        ("Kernel", room)
    };
    let [per_rank, imbalance, max_on] = spread::columns("Per rank", 5);
    let mut table = Table::new([
        Column::right("  Time").droppable(5),
        Column::right("Total"),
        per_rank,
        imbalance,
        max_on,
        Column::right("Calls").droppable(4),
        Column::left("Per call: mean ± sd").droppable(3),
        Column::left("(min … max)").droppable(1),
        Column::right("Waiting").droppable(3),
        Column::right("Bytes").droppable(2),
        Column::right("Rate").droppable(2),
        Column::left("Site"),
        names.column(subject).droppable(6),
    ]);
    let (shown, hidden) = rows.split_at(rows.len().min(layout.limit(most_rows)));
    let spreads = views::spreads(names.named, &Vec::from_iter(shown.iter().map(Figure::of_row)));
    let copies = views::CopyRates::new(names.named.profile);
    for (row, over_ranks) in shown.iter().zip(spreads) {
        let [per_rank, imbalance, max_on] = spread::cells(over_ranks);
        let (mean, range) = per_call(row.per_call());
        table.push([
            row.total_ns().map(|ns| share(ns as f64, whole)).unwrap_or_default(),
            time(row.total_ns()).into(),
            per_rank,
            imbalance,
            max_on,
            row.measured.calls.map(units::count).unwrap_or_default().into(),
            mean.into(),
            Cell::styled(range, FAINT),
            waiting(row, names.named, over_ranks).into(),
            row.measured.bytes.map(units::bytes).unwrap_or_default().into(),
            copies.bytes_per_s(row).map(units::byte_rate).unwrap_or_default().into(),
            names.site(row.site),
            names.kernel(row.node),
        ]);
    }
    let mut out = layout.paragraph(HEADING, &heading(times, names.named));
    out += &table.render(layout.terminal);
    if !hidden.is_empty() {
        let rest = units::duration(hidden.iter().map(|row| row.time.total_ns as f64).sum());
        out += &layout
            .more_rows(&format!("{} more, {rest} in all", units::count(hidden.len() as u64)));
    }
    out
}

fn heading(times: &TimeTable, named: &Named) -> String {
    let (rows, total) = (&times.rows, times.total_ns as f64);
    let mut heading = String::from(match times.work {
        TableKind::Device => return device_heading(times, named),
        TableKind::HostKernels => "Host: kernels took",
        TableKind::HostCalls => "Host:",
    });
    if times.work == TableKind::HostCalls {
        let sorts = [(Kind::Api, "API calls"), (Kind::Copy, "copies"), (Kind::Fence, "fences")];
        let present = sorts.iter().filter(|(kind, _)| rows.iter().any(|row| row.kind == *kind));
        let mut list = present.map(|&(_, name)| name).collect::<Vec<_>>().join(", ");
        if let Some(comma) = list.rfind(',') {
            list.replace_range(comma..=comma, " and");
        }
        heading += &format!(" {list} took");
    }
    heading += &format!(" {}", units::duration(total));
    match named.profile.summed_wall_ns().filter(|&ns| ns > 0) {
        Some(ns) if times.is_of_run => {
            format!("{heading} ({} of the run)", units::percent(total, ns as f64))
        }
        Some(_) => format!("{heading}, summed over threads; shares are of that"),
        None => heading,
    }
}

/// Only the union of a device's work is called busy.
fn device_heading(times: &TimeTable, named: &Named) -> String {
    let total = units::duration(times.total_ns as f64);
    let Some(usage) = views::device_use(named) else {
        let has_copies = times.rows.iter().any(|row| row.kind == Kind::Copy);
        return format!(
            "Device: kernel time {total}{}",
            if has_copies { ", with copies" } else { "" }
        );
    };
    let busy_ns = (usage.busy_ns / usage.devices) as f64;
    let mean = if usage.devices > 1 { " on average" } else { "" };
    let mut heading = format!("Device: busy for {}{mean}", units::duration(busy_ns));
    if let Some(share) = devices::busy_share(named, &usage) {
        heading += &format!(" ({share} of the run)");
    }
    if !times.is_of_run {
        heading += &format!("; shares are of the rows' sum, {total}");
    }
    heading
}

/// The share of a parallel region's threads' time, or at least that of an MPI call's ranks' time.
fn waiting(row: &Row, named: &Named, over_ranks: Option<Spread>) -> String {
    let percent = |ns: u64, whole: u64| format!("{:.0}%", 100.0 * ns as f64 / whole.max(1) as f64);
    match row.measured.waiting_ns.zip(row.measured.thread_ns) {
        Some((ns, whole)) => percent(ns, whole),
        None => views::late_partner_ns(named, row, over_ranks)
            .map(|ns| format!("≥ {}", percent(ns, row.time.total_ns)))
            .unwrap_or_default(),
    }
}

pub fn share(part: f64, whole: f64) -> Cell {
    let style = match part / whole {
        0.25.. => HOT,
        0.05.. => WARM,
        _ => anstyle::Style::new(),
    };
    Cell::styled(units::percent(part, whole), style)
}

/// `3.35 ms ± 0.11` and `(3.20 … 4.02)`, all in the mean's unit.
fn per_call(stats: Stats) -> (String, String) {
    let Some(mean) = stats.mean_ns() else { return Default::default() };
    let unit = TimeUnit::of(mean);
    let mut centre = format!("{:>4} {:<2}", unit.number(mean), unit.symbol);
    if let Some(sd) = stats.sd_ns() {
        centre += &format!(" ± {}", unit.number_beside(sd, mean));
    }
    let extremes = stats.min_ns.zip(stats.max_ns).filter(|_| stats.count > Some(1));
    let range = extremes
        .map(|(min, max)| format!("({} … {})", unit.number(min as f64), unit.number(max as f64)));
    (centre, range.unwrap_or_default())
}

/// The regions that the user added to a program that has kernels too. Another tool's file has the
/// framework's own among them.
pub fn regions(names: &ShownNames, layout: ReportLayout, room: usize) -> String {
    let (named, profile) = (names.named, names.named.profile);
    let has_kernels = profile.nodes.iter().any(|node| node.identity.kind == Kind::Kernel);
    let rows =
        named.rows(if has_kernels && profile.source.is_none() { &[Kind::Region] } else { &[] });
    let largest_ns = rows.first().map_or(0, |row| row.time.total_ns);
    // A region that is open on several threads, or in itself, has more time than the run.
    let run_ns = profile.summed_wall_ns().filter(|&ns| ns >= largest_ns);
    let mut table = Table::new([
        Column::right("  Time").droppable(2),
        Column::right("Total"),
        Column::right("Calls").droppable(1),
        Column::left("Site"),
        names.column("Region"),
    ]);
    for row in rows.iter().take(layout.limit(room)) {
        table.push([
            run_ns.map(|ns| share(row.time.total_ns as f64, ns as f64)).unwrap_or_default(),
            time(row.total_ns()).into(),
            row.measured.calls.map(units::count).unwrap_or_default().into(),
            names.site(row.site),
            names.kernel(row.node),
        ]);
    }
    let hidden = rows.len().saturating_sub(layout.limit(room));
    let more =
        (hidden > 0).then(|| layout.more_rows(&format!("{} more", units::count(hidden as u64))));
    table.render(layout.terminal) + &more.unwrap_or_default()
}

pub fn memory(names: &ShownNames, layout: ReportLayout) -> String {
    let mut table = Table::new([
        Column::right("Peak"),
        Column::right("Allocations"),
        names.column("Memory space"),
    ]);
    for (space, usage) in &names.named.profile.memory {
        table.push(
            [units::bytes(usage.peak_bytes), units::count(usage.allocations), space.clone()]
                .map(Cell::from),
        );
    }
    table.render(layout.terminal)
}
