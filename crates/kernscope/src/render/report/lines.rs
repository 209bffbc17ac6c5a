//! Source lines by their sampled time.

use std::cmp::Reverse;

use kernscope_analysis::views::{self, SampledLine, SampledLines};
use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, SampledTime};

use super::kernels::share;
use super::names::ShownNames;
use super::{ReportLayout, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

/// The default view leaves a line with less than one part in so many to `--view lines`.
const LEAST_PART: u64 = 50;

/// The lines view.
pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let lines = views::lines(names.named);
    if lines.total.count() == 0 {
        let why = "There are no samples. The run was too short or had `--no-sampling`, or the profile is another tool's.";
        return vec![layout.paragraph(anstyle::Style::new(), why)];
    }
    let running: Vec<&SampledLine> = lines.rows.iter().filter(|row| row.time.cpu_ns > 0).collect();
    let (shown, hidden) = running.split_at(running.len().min(layout.limit(40)));
    let mut first = processor_table(&lines, shown, names, layout);
    if !hidden.is_empty() {
        let rest = time(Some(hidden.iter().map(|row| row.time.cpu_ns).sum()));
        first += &layout
            .more_rows(&format!("{} more, {rest} in all", units::count(hidden.len() as u64)));
    }
    if lines.spinning_ns > 0 {
        let spinning = time(Some(lines.spinning_ns));
        first += &layout.paragraph(
            FAINT,
            &format!("Threads spent {spinning} more spinning while they waited."),
        );
    }
    vec![first, asleep_table(lines.rows.iter().collect(), layout.limit(10), names, layout)]
}

/// The busiest lines, for the default view. Empty if there are too few samples to rank them.
pub fn first_lines(
    lines: &SampledLines,
    rows: usize,
    names: &ShownNames,
    layout: ReportLayout,
) -> Vec<String> {
    let run_ns = names.named.profile.summed_wall_ns().unwrap_or(0);
    let least_ns = lines.total.cpu_ns.max(run_ns) / LEAST_PART;
    let is_large = |row: &&SampledLine| row.time.cpu_ns >= least_ns;
    let shown: Vec<&SampledLine> =
        lines.rows.iter().filter(is_large).take(layout.limit(rows)).collect();
    let has_enough = lines.total.samples >= FEWEST_SAMPLES_TO_JUDGE && !shown.is_empty();
    let sleeps_long = |row: &&SampledLine| {
        !row.in_kernel
            && row.time.blocked_ns > 5 * run_ns / LEAST_PART
            && row.time.count() >= FEWEST_SAMPLES_TO_JUDGE
    };
    let asleep = asleep_table(lines.rows.iter().filter(sleeps_long).collect(), 3, names, layout);
    has_enough
        .then(|| processor_table(lines, &shown, names, layout))
        .into_iter()
        .chain([asleep])
        .collect()
}

fn processor_table(
    lines: &SampledLines,
    shown: &[&SampledLine],
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    let heading = format!(
        "Lines: {} of processor time, estimated from {}",
        time(Some(lines.total.cpu_ns)),
        units::counted(lines.total.samples, "sample", "samples"),
    );
    let figures = |row: &SampledLine| (row.time.cpu_ns, row.time.samples);
    layout.paragraph(HEADING, &heading) + &table(shown, figures, lines.total.cpu_ns, names, layout)
}

fn asleep_table(
    mut rows: Vec<&SampledLine>,
    most: usize,
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    rows.retain(|row| row.time.blocked_ns > 0);
    rows.sort_by_key(|row| Reverse(row.time.blocked_ns));
    rows.truncate(most);
    if rows.is_empty() {
        return String::new();
    }
    let run_ns = names.named.profile.summed_wall_ns().unwrap_or(0);
    let figures = |row: &SampledLine| (row.time.blocked_ns, row.time.blocked_samples);
    let leads = names.named.profile.samples.iter().filter(|it| it.place.is_lead);
    let leads_ns = leads.map(|it| it.time).sum::<SampledTime>().elapsed_ns();
    // One thread's samples can come to a little more than the run.
    let (heading, whole_ns) = match leads_ns > run_ns.saturating_add(run_ns / LEAST_PART) {
        true => (
            "Asleep: where each process's lead thread slept, as shares of their summed time",
            leads_ns,
        ),
        false => (
            "Asleep: where the lead thread slept, as estimated shares of the run",
            run_ns.max(leads_ns),
        ),
    };
    layout.paragraph(HEADING, heading) + &table(&rows, figures, whole_ns, names, layout)
}

fn table(
    rows: &[&SampledLine],
    figures: impl Fn(&SampledLine) -> (u64, u64),
    whole_ns: u64,
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    let mut table = Table::new([
        Column::right(" Share"),
        Column::right("Time"),
        Column::right("Samples").droppable(1),
        Column::left("In").droppable(2),
        names.column("Site"),
    ]);
    for row in rows {
        let (ns, samples) = figures(row);
        table.push([
            share(ns as f64, whole_ns as f64),
            super::estimate(ns).into(),
            Cell::styled(units::count(samples), FAINT),
            Cell::styled(if row.in_kernel { "kernel" } else { "" }, FAINT),
            match &row.site.via {
                _ if !row.site.is_unknown() => names.site(row.site),
                activity => Cell::styled(activity.as_deref().unwrap_or("no stack"), FAINT),
            },
        ]);
    }
    table.render(layout.terminal)
}
