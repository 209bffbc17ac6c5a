//! What the threads did inside parallel regions.

use kernscope_analysis::views::TeamPart;

use super::kernels::share;
use super::names::ShownNames;
use super::{ReportLayout, estimate, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

/// Unless `--top` says otherwise, a part is shown if it has one part in so many of all threads' time.
const LEAST_PART: u64 = 50;

/// Empty if no part is worth a row.
pub fn table(parts: &[TeamPart], rows: usize, names: &ShownNames, layout: ReportLayout) -> String {
    let profile = names.named.profile;
    let all_ns =
        profile.summed_wall_ns().unwrap_or(0).saturating_mul(profile.workers.threads.into());
    // The table of kernels says how long each region waited, which is all that one with no parts has.
    let has_others =
        |part: &TeamPart| parts.iter().any(|it| it.region == part.region && it.node.is_some());
    let is_shown = |part: &&TeamPart| {
        (layout.top.is_some() || part.total_ns >= all_ns / LEAST_PART) && has_others(part)
    };
    let mut table = Table::new([
        Column::right(" Share"),
        Column::right("Time"),
        Column::right("Calls").droppable(2),
        Column::left("Site"),
        Column::left("Part"),
        Column::left("Of the region at").droppable(1),
    ]);
    for part in parts.iter().filter(is_shown).take(layout.limit(rows)) {
        table.push([
            share(part.total_ns as f64, part.region_ns.max(part.total_ns) as f64),
            if part.samples.is_some() {
                estimate(part.total_ns)
            } else {
                time(Some(part.total_ns))
            }
            .into(),
            part.calls.map(units::count).unwrap_or_default().into(),
            names.site(part.site),
            name(part, names.named).into(),
            Cell::styled(names.site(names.named.site(part.region)).text(), FAINT),
        ]);
    }
    if table.is_empty() {
        return String::new();
    }
    let heading = "Inside parallel regions: time summed over threads, as shares of each region's";
    layout.paragraph(HEADING, heading) + &table.render(layout.terminal)
}

/// What a part is called.
pub fn name<'a>(part: &TeamPart, named: &'a kernscope_profile::named::Named) -> &'a str {
    part.node.map_or("closing barrier", |node| named.short_name(node))
}
