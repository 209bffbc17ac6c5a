//! The ranks view: who works, who waits, and why.

use std::cmp::Reverse;

use kernscope_analysis::views::{self, Balance, Basis, Excess, ExcessIn, Load};
use kernscope_profile::Kind;
use kernscope_profile::named::Clock;

use super::names::ShownNames;
use super::{ReportLayout, spread, time, tree};
use crate::render::table::{Cell, Column, Table};
use crate::render::terminal::{FAINT, HEADING, HOT};
use crate::render::units;

/// Below this imbalance, the slowest rank is so by chance.
const EVEN: f64 = 0.02;

pub fn tables(names: &ShownNames, layout: ReportLayout) -> Vec<String> {
    let Some(balance) = views::balance(names.named) else {
        let say = |text| layout.paragraph(anstyle::Style::new(), text);
        let profile = names.named.profile;
        if !profile.sum_of.is_empty() {
            return vec![say(
                "These are separate runs, so no rank is the slowest of them all. Report on one of them, or `compare` them.",
            )];
        }
        if profile.ranks.len() < 2
            && profile.nodes.iter().all(|node| node.measured.rank_max_ns.is_none())
        {
            return vec![say("There is only one rank.")];
        }
        let why = "The file does not have each rank's own figures, so it cannot say which is the slowest.";
        return vec![say(why), tree::table(names, layout)];
    };
    vec![
        verdict(names, &balance, layout),
        causes(names, &balance, layout),
        loads(names, &balance, layout),
    ]
}

/// Which rank is the slowest, and why.
pub fn sentence(names: &ShownNames, balance: &Balance) -> String {
    let Balance { slowest, working, .. } = balance;
    let mut text = format!(
        "Rank {} is the slowest: it worked for {}, {} above the mean.",
        slowest.rank,
        time(Some(slowest.working_ns)),
        units::percent(working.imbalance().unwrap_or(0.0), 1.0),
    );
    let excess_ns = slowest.working_ns as f64 - working.mean_ns;
    let main = balance.causes.first().filter(|it| 2.0 * excess(it) >= excess_ns);
    text += &match (balance.lack_of_cores(), main) {
        _ if working.imbalance() < Some(EVEN) => " The ranks are evenly loaded.".into(),
        (Some((own_ns, mean_ns)), _) => format!(
            " Waiting for a core makes it so, with {} more than the mean.",
            units::duration(own_ns as f64 - mean_ns)
        ),
        (None, Some(cause)) => {
            let site = names.site(cause.subject.site(names.named));
            let subject = match cause.subject {
                ExcessIn::Node(node) => format!(
                    "{} {}",
                    cause.subject.kind(names.named).name(),
                    crate::render::text::crop(names.kernel(node).text(), 80)
                ),
                ExcessIn::HostCode(_) => "host code".into(),
            };
            format!(
                " The {subject}{} makes it so, with {} more than the mean.",
                if site.text().is_empty() { String::new() } else { format!(" at {}", site.text()) },
                units::duration(excess(cause)),
            )
        }
        (None, None) => " No one kernel, region or function accounts for half of that.".into(),
    };
    text
}

fn verdict(names: &ShownNames, balance: &Balance, layout: ReportLayout) -> String {
    let mut out = layout.paragraph(HEADING, &sentence(names, balance));
    for (title, spread) in [("Working", Some(balance.working)), ("Waiting", balance.waiting)] {
        let line = |it| format!("{title} per rank: {}", spread::phrase(it));
        out.extend(spread.map(|it| layout.paragraph(anstyle::Style::new(), &line(it))));
    }
    out
}

fn excess(cause: &Excess) -> f64 {
    cause.ns as f64 - cause.mean_ns
}

fn causes(names: &ShownNames, balance: &Balance, layout: ReportLayout) -> String {
    let mut table = Table::new([
        Column::right("  Excess"),
        Column::right(format!("Rank {}", balance.slowest.rank)).droppable(2),
        Column::right("Mean").droppable(1),
        Column::left("Time").droppable(0),
        Column::left("Site"),
        names.column("Name"),
    ]);
    for cause in &balance.causes {
        let sort = match (cause.subject.kind(names.named), cause.clock) {
            (Kind::HostCode, _) => "host code, sampled",
            (Kind::Region, _) => "region's own",
            (_, Clock::Device) => "kernel, device",
            (_, Clock::Host) => "kernel, host",
        };
        table.push([
            format!("+{}", units::duration(excess(cause))).into(),
            time(Some(cause.ns)).into(),
            units::duration(cause.mean_ns).into(),
            Cell::styled(sort, FAINT),
            names.site(cause.subject.site(names.named)),
            match cause.subject {
                ExcessIn::Node(node) => names.kernel(node),
                ExcessIn::HostCode(_) => Cell::default(),
            },
        ]);
    }
    table.render(layout.terminal)
}

fn loads(names: &ShownNames, balance: &Balance, layout: ReportLayout) -> String {
    let mut table = Table::new([
        Column::right("  Rank"),
        Column::right("Run").droppable(5),
        Column::right("Working"),
        Column::right("With no core").droppable(3),
        Column::right("Waiting"),
        Column::right("Waiting %").droppable(3),
        Column::right("File I/O").droppable(4),
        Column::right("MPI_Init").droppable(2),
        Column::right("Host kernels").droppable(1),
        Column::right("Device kernels").droppable(1),
        names.column("From").droppable(0),
    ]);
    let mut sorted: Vec<&Load> = balance.loads.iter().collect();
    sorted.sort_by_key(|load| (Reverse(load.working_ns), load.rank));
    // The least loaded rank is as telling as the most.
    let limit = layout.limit(20).min(sorted.len());
    let hidden = limit - limit / 4..sorted.len() - limit / 4;
    for (at, load) in sorted.iter().enumerate() {
        if hidden.contains(&at) {
            if at == hidden.start {
                table.push([Cell::styled("…", FAINT)]);
            }
            continue;
        }
        let share = load.waiting_ns.zip(load.wall_ns);
        let style = if at == 0 { HOT } else { anstyle::Style::new() };
        table.push([
            Cell::styled(load.rank.to_string(), style),
            time(load.wall_ns).into(),
            time(Some(load.working_ns)).into(),
            time(load.core_wait_ns.filter(|&ns| ns > load.working_ns / 50)).into(),
            time(load.waiting_ns).into(),
            share
                .map(|(ns, wall)| units::percent(ns as f64, wall as f64))
                .unwrap_or_default()
                .into(),
            time(load.file_ns).into(),
            time(load.startup_ns).into(),
            time(load.kernel_ns).into(),
            time(load.device_ns).into(),
            names.named.profile.ranks[load.index].origin.as_deref().unwrap_or_default().into(),
        ]);
    }
    let mut out = table.render(layout.terminal);
    if !hidden.is_empty() {
        out += &layout.more_rows(&format!("{} between", units::count(hidden.len() as u64)));
    }
    out + &layout.paragraph(FAINT, meaning(balance))
}

fn meaning(balance: &Balance) -> &'static str {
    match (balance.basis, balance.waiting) {
        (Basis::OutsideMpi, _) => {
            "Working is the time outside MPI, and waiting that in its communication, transfers included."
        }
        (Basis::DeviceKernels, Some(_)) => {
            "Working is the devices' time in kernels, and waiting that in NCCL's or RCCL's."
        }
        (Basis::DeviceKernels, None) => {
            "Working is the devices' time in kernels; no MPI call was timed."
        }
        (Basis::HostKernels, _) => {
            "Working is the time in kernels; the time outside MPI is not known."
        }
        (Basis::Regions, _) => "Working is the time in regions; the time outside MPI is not known.",
    }
}
