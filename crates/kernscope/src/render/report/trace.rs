//! The trace view: one row for each kernel launch and copy.

use std::collections::HashMap;

use kernscope_profile::{Kind, Launch, Profile, Runtime, Sizes, Trace};

use super::names::ShownNames;
use super::{ReportLayout, time};
use crate::render::table::{Cell, Column, Table};
use crate::render::units;

/// A table is laid out in memory, and a trace may have millions of launches.
const DEFAULT_ROWS: usize = 100_000;

/// The launches that get a row.
pub fn launches(profile: &Profile) -> impl Iterator<Item = Launch> {
    let kind = |launch: &Launch| profile.nodes[launch.node as usize].identity.kind;
    profile
        .trace
        .iter()
        .flat_map(Trace::iter)
        .filter(move |launch| matches!(kind(launch), Kind::Kernel | Kind::Copy | Kind::Work))
}

pub fn table(names: &ShownNames, layout: ReportLayout) -> String {
    let profile = names.named.profile;
    let mut table = Table::new([
        Column::right("Start (ms)").droppable(4),
        Column::right("Host"),
        Column::right("Device"),
        Column::right("Rank"),
        Column::right("Thread").droppable(2),
        Column::right("GPU").droppable(1),
        Column::right("Queue").droppable(1),
        Column::left("Size").droppable(3),
        Column::right("Regs").droppable(0),
        Column::right("Shared").droppable(0),
        Column::right("Local").droppable(0),
        Column::left("Site"),
        names.column("Kernel"),
    ]);
    // Threads are numbered within their rank.
    let (mut threads, mut counts) = (HashMap::new(), HashMap::new());
    for launch in launches(profile) {
        let next = || *counts.entry(launch.rank).and_modify(|count| *count += 1).or_insert(1);
        threads.entry((launch.rank, launch.process, launch.thread)).or_insert_with(next);
    }
    let ranks = Some(profile.rank_numbers()).filter(|numbers| numbers.len() > 1);
    let has_queues = launches(profile).any(|launch| launch.queue > Some(1));
    let has_devices = launches(profile).any(|launch| launch.device_id > Some(0));
    let memory = |bytes: Option<u64>| {
        Cell::from(bytes.filter(|&bytes| bytes > 0).map(units::bytes).unwrap_or_default())
    };
    let limit = layout.limit(DEFAULT_ROWS);
    for launch in launches(profile).take(limit) {
        let node = launch.node as usize;
        let thread = (threads.len() > counts.len())
            .then(|| threads[&(launch.rank, launch.process, launch.thread)].to_string());
        let rank =
            ranks.as_ref().zip(launch.rank).map(|(ranks, at)| ranks[at as usize].to_string());
        let queue = launch.queue.filter(|_| has_queues).map(|queue| queue.to_string());
        table.push([
            launch
                .start_ns()
                .map(|ns| format!("{:.3}", ns as f64 / 1e6))
                .unwrap_or_default()
                .into(),
            time(launch.host.map(|span| span.ns).filter(|&ns| ns > 0 || launch.device.is_none()))
                .into(),
            time(launch.device.map(|span| span.ns)).into(),
            rank.unwrap_or_default().into(),
            thread.unwrap_or_default().into(),
            launch
                .device_id
                .filter(|_| has_devices)
                .map(|id| id.to_string())
                .unwrap_or_default()
                .into(),
            queue.unwrap_or_default().into(),
            Cell::from(size(&launch, Runtime::of(&profile.nodes[node].identity).sizes)),
            launch.registers.map(|count| count.to_string()).unwrap_or_default().into(),
            memory(launch.shared_bytes),
            memory(launch.local_bytes),
            names.site(names.named.site(node)),
            names.kernel(node),
        ]);
    }
    let mut out = table.render(layout.terminal);
    if let hidden @ 1.. = launches(profile).count().saturating_sub(limit) {
        out += &layout.more_rows(&format!("{} more", units::count(hidden as u64)));
    }
    out
}

/// The sizes of the dimensions that a launch has; `None` if it has none.
pub fn dimensions<Size: Into<u64>>(sizes: [Size; 3]) -> Option<Vec<u64>> {
    let present: Vec<u64> =
        sizes.into_iter().map(Into::into).take_while(|&size| size > 0).collect();
    (!present.is_empty()).then_some(present)
}

fn size(launch: &Launch, sizes: Sizes) -> String {
    let product = |sizes: Vec<u64>| sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("×");
    let (grid, block) =
        (dimensions(launch.grid).map(product), dimensions(launch.block).map(product));
    let counted = |sizes: String, noun: &str| {
        format!("{sizes} {noun}{}", if sizes == "1" { "" } else { "s" })
    };
    match (grid, block, sizes) {
        (None, None, _) => launch.bytes.map(units::bytes).unwrap_or_default(),
        (Some(global), Some(local), Sizes::GlobalAndLocal) => {
            format!("global {global}, local {local}")
        }
        (Some(global), None, Sizes::GlobalAndLocal) => format!("global {global}"),
        (Some(grid), Some(block), Sizes::GridAndBlock) => format!("grid {grid}, block {block}"),
        (Some(teams), Some(threads), _) => {
            format!("{} of {}", counted(teams, "team"), counted(threads, "thread"))
        }
        (Some(teams), None, _) => counted(teams, "team"),
        (None, Some(threads), _) => counted(threads, "thread"),
    }
}
