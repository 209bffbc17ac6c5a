//! The host's side of memory: the peak resident size, page faults and system time.

use std::cmp::Reverse;

use kernscope_analysis::views;
use kernscope_profile::{Ending, SampledTime};

use super::kernels::share;
use super::names::ShownNames;
use super::{ReportLayout, estimate};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

/// Unless `--top` says otherwise, a row needs one part in so many of the processor time.
const LEAST_PART: u64 = 100;

/// Empty for another tool's profile.
pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let all: SampledTime = names.named.samples().map(|it| it.time).sum();
    let is_shown = |time: &SampledTime| {
        time.system_ns > if layout.top.is_some() { 0 } else { all.cpu_ns / LEAST_PART }
    };
    let table = |heading, rows: Vec<(SampledTime, Cell, Cell)>| {
        let mut table = Table::new([
            Column::right(" Share"),
            Column::right("System"),
            Column::right("In faults"),
            Column::right("Faults").droppable(1),
            names.column("Site"),
            names.column(heading),
        ]);
        let rows: Vec<_> =
            rows.into_iter().filter(|row| is_shown(&row.0)).take(layout.limit(10)).collect();
        let is_empty = rows.is_empty();
        for (time, site, name) in rows {
            let some = |ns: u64| if ns > 0 { estimate(ns) } else { String::new() };
            let faults = (time.faults > 0).then(|| format!("≈ {}", units::count(time.faults)));
            table.push([
                share(time.system_ns as f64, all.cpu_ns as f64),
                some(time.system_ns).into(),
                some(time.fault_ns).into(),
                Cell::styled(faults.unwrap_or_default(), FAINT),
                site,
                name,
            ]);
        }
        if is_empty { String::new() } else { table.render(layout.terminal) }
    };
    let mut lines = views::lines(names.named).rows;
    lines.sort_by_key(|line| Reverse(line.time.system_ns));
    let lines = lines.iter().map(|line| {
        let inside = Cell::styled(if line.in_kernel { "kernel" } else { "" }, FAINT);
        (line.time, names.site(line.site), inside)
    });
    let scopes = views::system_rows(names.named).into_iter();
    let scopes = scopes.map(|(row, time)| (time, names.site(row.site), names.kernel(row.node)));
    vec![
        heading(names, all, layout) + &table("In", lines.collect()),
        table("Kernel or region", scopes.collect()),
    ]
}

fn heading(names: &ShownNames, all: SampledTime, layout: ReportLayout) -> String {
    // A process that is killed has only the peak that its last sample saw.
    let was_killed = matches!(names.named.profile.ending, Some(Ending::Signalled(_)));
    let bound = if was_killed { "a peak of at least" } else { "at most" };
    let peak = views::peak_resident(names.named.profile).map(|(bytes, rank)| {
        let rank = rank.map(|rank| format!(", on rank {rank}")).unwrap_or_default();
        format!("{bound} {} resident{rank}", units::bytes(bytes))
    });
    let percent = |ns: u64| units::percent(ns as f64, all.cpu_ns as f64);
    let system = (all.samples > 0).then(|| {
        let (system, faults) = (percent(all.system_ns), percent(all.fault_ns));
        format!("about {system} of the processor time is the system's, and {faults} is page faults")
    });
    match peak.into_iter().chain(system).collect::<Vec<_>>().join("; ") {
        facts if facts.is_empty() => facts,
        facts => layout.paragraph(HEADING, &format!("Host: {facts}")),
    }
}
