//! The idle view: each device's time, what its gaps are blamed on, and the longest of them.

use kernscope_analysis::views::{self, IdleRow, NamedGap};
use kernscope_profile::Profile;
use kernscope_profile::devices::IdleCause;

use super::devices::cause_name;
use super::names::ShownNames;
use super::{ReportLayout, time};
use crate::render::site::Paths;
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let named = names.named;
    let Some(usage) = views::device_use(named) else {
        return vec![layout.paragraph(FAINT, why_unknown(named.profile))];
    };
    let (rows, gaps) = (views::idle_rows(named), views::longest_gaps(named));
    let all_rows = rows.iter().chain(gaps.iter().flat_map(|gap| &gap.parts));
    let paths = if layout.full_names {
        Paths::default()
    } else {
        Paths::short(all_rows.map(|it| &it.site))
    };
    vec![
        devices(named.profile, layout),
        blames(&rows, &usage, &paths, names, layout),
        longest(&gaps, &paths, names, layout),
    ]
}

fn why_unknown(profile: &Profile) -> &'static str {
    if profile.nodes.iter().all(|node| node.measured.device.is_none()) {
        "No device did any work here, so there is no idle time to show."
    } else if profile.source.is_some() {
        "This file has only sums. Idle time needs a trace, which says when each kernel ran."
    } else if profile.filter.within.is_some() {
        "Idle time within a region needs a trace; record one with `kernscope run --trace`."
    } else {
        "This profile does not say when the device's work ran."
    }
}

fn devices(profile: &Profile, layout: ReportLayout) -> String {
    let headings =
        ["Rank", "Device", "First to last", "Busy", "Share", "Idle", "Exposed communication"];
    let (mut table, ranks) = (Table::new(headings.map(Column::right)), profile.rank_numbers());
    let (shown, hidden) = profile.devices.split_at(profile.devices.len().min(layout.limit(8)));
    for device in shown {
        let cells = [
            ranks.get(device.rank as usize).map(u32::to_string).unwrap_or_default(),
            device.device.map(|number| number.to_string()).unwrap_or_default(),
            time(Some(device.span_ns)),
            time(Some(device.busy_ns)),
            units::percent(device.busy_ns as f64, device.span_ns as f64),
            time(Some(device.idle_ns())),
            time(device.exposed_ns),
        ];
        table.push(cells.map(Cell::from));
    }
    let mut out = table.render(layout.terminal);
    if !hidden.is_empty() {
        out += &layout.more_rows(&format!("{} more", units::count(hidden.len() as u64)));
    }
    out
}

fn blames(
    rows: &[IdleRow],
    usage: &views::DeviceUse,
    paths: &Paths,
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let mut table = Table::new([
        Column::right("  Idle").droppable(2),
        Column::right("Total"),
        Column::right("Gaps").droppable(1),
        Column::left("Cause"),
        Column::left("Site"),
        names.column("Name"),
    ]);
    let (shown, hidden) = rows.split_at(rows.len().min(layout.limit(15)));
    for row in shown {
        // A line is known to be in a gap only if a sample found it there.
        let is_sampled = row.cause == IdleCause::HostCode
            && !names.named.profile.samples.is_empty()
            && row.pieces.iter().any(|piece| piece.blame.stack.is_some());
        table.push([
            units::percent(row.total_ns as f64, usage.idle_ns as f64).into(),
            time(Some(row.total_ns)).into(),
            format!("{}{}", if is_sampled { "≥ " } else { "" }, units::count(row.gaps)).into(),
            cause_name(row.cause).into(),
            paths.cell(&row.site),
            row.name.as_str().into(),
        ]);
    }
    let summed = if usage.devices > 1 { ", summed over the devices" } else { "" };
    let heading = format!("Idle for {}{summed}", time(Some(usage.idle_ns)));
    let mut out = layout.paragraph(HEADING, &heading) + &table.render(layout.terminal);
    if !hidden.is_empty() {
        let rest = units::duration(hidden.iter().map(|row| row.total_ns as f64).sum());
        out += &layout
            .more_rows(&format!("{} more, {rest} in all", units::count(hidden.len() as u64)));
    }
    out
}

fn longest(gaps: &[NamedGap], paths: &Paths, names: &ShownNames, layout: ReportLayout) -> String {
    let mut table = Table::new([
        Column::right("Gap"),
        Column::right("From").droppable(1),
        Column::right("Largest part"),
        Column::left("Cause"),
        Column::left("Site"),
        names.column("Name"),
    ]);
    for (gap, part) in gaps.iter().filter_map(|gap| Some((gap, gap.parts.first()?))) {
        table.push([
            time(Some(gap.ns)).into(),
            // In full, since it is there to be given to `--from`.
            format!("{:.3} ms", gap.start_ns as f64 / 1e6).into(),
            time(Some(part.total_ns)).into(),
            cause_name(part.cause).into(),
            paths.cell(&part.site),
            part.name.as_str().into(),
        ]);
    }
    match table.is_empty() {
        true => String::new(),
        false => layout.paragraph(HEADING, "Longest gaps") + &table.render(layout.terminal),
    }
}
