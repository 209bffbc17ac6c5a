//! Bandwidth and floating-point rates, beside the machine's peak.

use kernscope_analysis::views::{self, RateRow, Roof};
use kernscope_profile::peaks::Peak;
use kernscope_profile::{DoneOn, Kind, Profile};

use super::names::ShownNames;
use super::{ReportLayout, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING};
use crate::render::units;

const NO_WORK: &str = "No kernel or region has a rate, as the profile does not know its work. \
    Declare that with KERNSCOPE_KERNEL_WORK(bytes, flops), or its like in your language.";
const NO_WORK_IN_STRETCH: &str = "Kernels and regions have no rates with `--from` or `--to`, as only the sums of their work are kept.";

/// The whole view.
pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let (copies, others): (Vec<_>, Vec<_>) =
        views::rates(names.named).into_iter().partition(|it| it.row.kind == Kind::Copy);
    let filter = &names.named.profile.filter;
    let first = match others.is_empty() {
        true if filter.from_ns.or(filter.to_ns).is_some() => {
            layout.paragraph(FAINT, NO_WORK_IN_STRETCH)
        }
        true => layout.paragraph(FAINT, NO_WORK),
        false => with_peaks(&others, 40, names, layout),
    };
    vec![first, table("Copies", &copies, 20, names, layout)]
}

/// The kernels and regions, for the first screen. Its copies have their rates in their own rows.
pub fn of_work<'a>(names: &ShownNames<'a>) -> Vec<RateRow<'a>> {
    let has_work = names.named.profile.nodes.iter().any(|node| node.measured.work.is_some());
    let rows = if has_work { views::rates(names.named) } else { Vec::new() };
    rows.into_iter().filter(|it| it.row.kind != Kind::Copy).collect()
}

/// A table of at most `room` rows, and the peaks that its shares are of.
pub fn with_peaks(
    rows: &[RateRow],
    room: usize,
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    let notes = peak_notes(names.named.profile, rows);
    let notes: String = notes.iter().map(|note| layout.paragraph(FAINT, note)).collect();
    table("Rates", rows, room, names, layout) + &notes
}

fn table(
    heading: &str,
    rows: &[RateRow],
    room: usize,
    names: &ShownNames,
    layout: ReportLayout,
) -> String {
    let mut table = Table::new([
        Column::right("Time").droppable(4),
        Column::right("Calls").droppable(2),
        Column::right("Bandwidth"),
        Column::right("Of peak"),
        Column::right("Best call").droppable(3),
        Column::right("Compute"),
        Column::right("Of FP64").droppable(6),
        Column::right("Of FP32").droppable(5),
        Column::right("FLOP/B").droppable(1),
        Column::left("Site"),
        names.column("Name"),
    ]);
    let shown = |figure: Option<f64>, words: fn(f64) -> String| {
        Cell::from(figure.map(words).unwrap_or_default())
    };
    let percent = |share| units::percent(share, 1.0);
    for RateRow { row, work, rates } in rows.iter().take(layout.limit(room)) {
        let others = row.measured.calls.filter(|&all| all > work.calls);
        let others = others.map(|all| format!(" of {}", units::count(all))).unwrap_or_default();
        let best = rates.best_bytes_per_s.map(units::byte_rate);
        let best = best.or(rates.best_flops_per_s.map(units::flop_rate)).filter(|_| work.calls > 1);
        table.push([
            time(Some(work.ns)).into(),
            (units::count(work.calls) + &others).into(),
            shown(rates.bytes_per_s, units::byte_rate),
            shown(rates.bandwidth_share, percent),
            Cell::styled(best.unwrap_or_default(), FAINT),
            shown(rates.flops_per_s, units::flop_rate),
            shown(rates.fp64_share, percent),
            shown(rates.fp32_share, percent),
            shown(rates.flops_per_byte, |it| format!("{it:.*}", if it < 10.0 { 3 } else { 1 })),
            names.site(row.site),
            names.kernel(row.node),
        ]);
    }
    if table.is_empty() {
        return String::new();
    }
    let of_rank =
        if names.named.profile.rank_count() > 1 { ": each is the mean rate of a rank" } else { "" };
    let hidden = rows.len().saturating_sub(layout.limit(room));
    let more =
        (hidden > 0).then(|| layout.more_rows(&format!("{} more", units::count(hidden as u64))));
    let heading = format!("{heading}{of_rank}");
    layout.paragraph(HEADING, &heading) + &table.render(layout.terminal) + &more.unwrap_or_default()
}

/// For each place where `rows` ran: its peak, or why that is not known.
pub fn peak_notes(profile: &Profile, rows: &[RateRow]) -> Vec<String> {
    let roofs = views::roofs(profile);
    let is_used =
        |on: &DoneOn| rows.iter().any(|it| it.work.on == *on && it.row.kind != Kind::Copy);
    let note = |on: DoneOn| {
        let whose = if on == DoneOn::Host { "host" } else { "device" };
        let peaks =
            Vec::from_iter(profile.peaks.iter().filter(|it| it.is_host() == (on == DoneOn::Host)));
        let is_unmeasured = peaks.iter().any(|it| it.is_measured() && !it.is_known());
        match roofs.iter().find(|roof| roof.on == on) {
            Some(roof) => sentence(roof),
            None if on == DoneOn::Unknown => {
                "Rates have no peak where the profile does not say what they ran on.".into()
            }
            None if is_unmeasured => {
                let each = if profile.rank_count() > 1 { "each node" } else { "that machine" };
                format!(
                    "The {whose}'s peak is not known. Run `kernscope peak` once on {each}, and record again."
                )
            }
            None if peaks.len() > 1 => {
                format!("The run had unlike {whose}s, so no one peak applies.")
            }
            None => format!("The profile does not have the {whose}'s peak."),
        }
    };
    [DoneOn::Device, DoneOn::Host, DoneOn::Unknown].into_iter().filter(is_used).map(note).collect()
}

fn sentence(Roof { peak, ranks, .. }: &Roof) -> String {
    let figures = [
        peak.bytes_per_s.map(units::byte_rate),
        peak.fp64_per_s.map(|it| units::flop_rate(it) + " in FP64"),
        peak.fp32_per_s.map(|it| units::flop_rate(it) + " in FP32"),
    ];
    let how = if peak.is_measured() { "Measured" } else { "Stated" };
    let part =
        if *ranks > 1 { format!(", for each of a node's {ranks} ranks") } else { String::new() };
    let figures = Vec::from_iter(figures.into_iter().flatten()).join(", ");
    format!("{how} peak of {}{part}: {figures}.", title(peak))
}

/// What a peak is of.
fn title(peak: &Peak) -> String {
    match peak.units {
        Some(threads) if peak.is_host() => {
            format!("the host on {}", units::counted(threads.into(), "thread", "threads"))
        }
        _ if peak.name.is_empty() => format!("the {} device", peak.runtime),
        _ => peak.name.clone(),
    }
}
