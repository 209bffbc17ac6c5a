//! The functions view.

use kernscope_analysis::views::{self, FunctionEntry, FunctionTimes, Spread, TimeCategory};

use super::names::ShownNames;
use super::{ReportLayout, estimate, spread, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

const FLAT: &str = "This file does not say what ran inside a region, so a function's time is the least that its \
    lines allow, and its kernel time leaves out its callees'.";

pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let mut functions = views::functions(names.named);
    let overview = overview(names, &functions, layout);
    functions.retain(|function| !function.entries.is_empty());
    let (shown, hidden) = functions.split_at(functions.len().min(layout.limit(50)));
    let figures = shown.iter().flat_map(|function| {
        let entries = function.entries.iter().take(layout.limit(50));
        [function.figure()].into_iter().chain(entries.map(FunctionEntry::figure))
    });
    let mut spreads = views::spreads(names.named, &Vec::from_iter(figures)).into_iter();
    let mut tables: Vec<String> =
        shown.iter().map(|function| table(names, function, &mut spreads, layout)).collect();
    tables.insert(0, overview);
    if !hidden.is_empty() {
        tables.push(layout.more_rows(&format!("{} more", units::count(hidden.len() as u64))));
    }
    let breakdown = views::breakdown(names.named);
    let core_wait_ns = breakdown.and_then(|it| {
        let (_, ns) = it.parts.into_iter().find(|part| part.0 == TimeCategory::CoreWait)?;
        (ns > it.total_ns / 20).then_some(ns)
    });
    tables.extend(core_wait_ns.map(|ns| {
        let ns = time(Some(ns));
        layout.paragraph(
            FAINT,
            &format!("Host code also waited for a core for {ns}, which is in no function's time."),
        )
    }));
    if names.named.profile.is_flat {
        tables.push(layout.paragraph(FAINT, FLAT));
    }
    tables
}

/// Every function that samples saw, whether or not it has kernels. Empty without samples.
fn overview(names: &ShownNames, functions: &[FunctionTimes], layout: ReportLayout) -> String {
    let mut table = Table::new([
        Column::right("  Time"),
        Column::right("Total"),
        Column::right("In kernels").droppable(2),
        Column::right("Device").droppable(3),
        Column::right("Processor").droppable(1),
        names.column("Function"),
        Column::left("File").droppable(0),
    ]);
    let sampled: Vec<&FunctionTimes> = functions.iter().filter(|it| it.cpu_ns.is_some()).collect();
    let some = |ns: Option<u64>| ns.filter(|&ns| ns > 0);
    for function in sampled.iter().take(layout.limit(30)) {
        let total_ns = some(function.total_ns);
        table.push([
            share(total_ns, names.named.profile.summed_wall_ns()).into(),
            total_ns.map(|ns| total(function, ns)).unwrap_or_default().into(),
            share(some(function.kernel_ns), total_ns).into(),
            time(some(function.device_ns)).into(),
            some(function.cpu_ns).map(estimate).unwrap_or_default().into(),
            function.name.unwrap_or_default().into(),
            Cell::styled(function.file.map_or("", |file| names.path(file)), FAINT),
        ]);
    }
    let hidden = sampled.len().saturating_sub(layout.limit(30));
    let more = (hidden > 0).then(|| layout.more_rows(&format!("{hidden} more")));
    table.render(layout.terminal) + &more.unwrap_or_default()
}

fn total(function: &FunctionTimes, ns: u64) -> String {
    if function.samples.is_some() { estimate(ns) } else { time(Some(ns)) }
}

fn share(part: Option<u64>, whole: Option<u64>) -> String {
    // A sum over threads can be more than the whole, and is then no share of it.
    part.zip(whole)
        .filter(|(part, whole)| part <= whole)
        .map(|(part, whole)| units::percent(part as f64, whole as f64))
        .unwrap_or_default()
}

/// `1.20 ms (3.4% of the run)`, or as much of it as is known.
fn amount(ns: u64, whole: Option<u64>, of_what: &str) -> String {
    match share(Some(ns), whole) {
        share if share.is_empty() => time(Some(ns)),
        share => format!("{} ({share} of {of_what})", time(Some(ns))),
    }
}

/// `spreads` has the function's next, and then those of the entries that are shown.
fn table(
    names: &ShownNames,
    function: &FunctionTimes,
    spreads: &mut impl Iterator<Item = Option<Spread>>,
    layout: ReportLayout,
) -> String {
    let mut heading = match (function.file.map(|file| names.path(file)), function.name) {
        (Some(file), Some(name)) => format!("{file}::{name}"),
        (file, name) => file.or(name).unwrap_or("With no site").to_owned(),
    };
    if let Some(ns) = function.total_ns.filter(|&ns| ns > 0 || function.device_ns.is_none()) {
        heading += if function.samples.is_some() { ": ≈ " } else { ": " };
        heading += &amount(ns, names.named.profile.summed_wall_ns(), "the run");
    }
    if let Some(over_ranks) = spreads.next().flatten().filter(|it| it.mean_ns > 0.0) {
        heading += &format!("; per rank {}", spread::phrase(over_ranks));
    }
    let [per_rank, imbalance, max_on] = spread::columns("Per rank", 4);
    let mut table = Table::new([
        Column::right("  Line"),
        Column::left("Kind").droppable(3),
        Column::right("Calls").droppable(2),
        Column::right("Total").droppable(1),
        Column::right("Self"),
        Column::right("Share"),
        Column::right("Device"),
        per_rank,
        imbalance,
        max_on,
        names.column("Name"),
    ]);
    for entry in function.entries.iter().take(layout.limit(50)) {
        // What only a device timed took no time of the host's.
        let on_host =
            |ns: Option<u64>| ns.filter(|_| entry.total_ns > Some(0) || entry.device_ns.is_none());
        let [per_rank, imbalance, max_on] = spread::cells(spreads.next().flatten());
        table.push([
            entry.site.line.map(|line| line.to_string()).unwrap_or_default().into(),
            Cell::styled(entry.kind.name(), FAINT),
            entry.calls.map(units::count).unwrap_or_default().into(),
            time(on_host(entry.total_ns)).into(),
            time(on_host(entry.self_ns)).into(),
            share(on_host(entry.self_ns), function.total_ns).into(),
            time(entry.device_ns).into(),
            per_rank,
            imbalance,
            max_on,
            names.kernel(entry.node),
        ]);
    }
    let mut out = layout.paragraph(HEADING, &heading) + &table.render(layout.terminal);
    if let hidden @ 1.. = function.entries.len().saturating_sub(layout.limit(50)) {
        out += &layout.more_rows(&format!("{hidden} more"));
    }
    let on_host = function.kernel_ns.filter(|&ns| ns > 0 || function.device_ns.is_none());
    let kernels = [
        on_host.map(|ns| amount(ns, function.total_ns, "the function")),
        function.device_ns.map(|ns| format!("{} on the device", time(Some(ns)))),
    ];
    let kernels: Vec<String> = kernels.into_iter().flatten().collect();
    if !kernels.is_empty() {
        out += &layout
            .paragraph(anstyle::Style::new(), &format!("  In kernels: {}", kernels.join(", and ")));
    }
    out
}
