//! The lines under the bars, on how long the devices were busy and why they were idle.

use kernscope_analysis::views::{self, DeviceUse};
use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::Named;

use super::ReportLayout;
use super::findings::LONGEST_NAME;
use crate::render::{text, units};

/// A cause with less than one part in so many of the idle time is left to `--view idle`.
const LEAST_PART: u64 = 20;
const MOST_CAUSES: usize = 4;

/// The part of the run for which a device was busy, unless its work outlasted the run, as that of a
/// region can.
pub fn busy_share(named: &Named, usage: &DeviceUse) -> Option<String> {
    let run_ns = named.profile.summed_wall_ns()? as f64 / named.profile.rank_count() as f64;
    let busy_ns = (usage.busy_ns / usage.devices) as f64;
    let span_ns = (usage.busy_ns.saturating_add(usage.idle_ns) / usage.devices) as f64;
    (span_ns <= run_ns * 1.01 && busy_ns <= run_ns && run_ns > 0.0)
        .then(|| units::percent(busy_ns, run_ns))
}

/// Empty unless the profile knows when its devices were busy.
pub fn lines(named: &Named, layout: ReportLayout) -> String {
    let Some(usage) = views::device_use(named) else { return String::new() };
    let room = layout.terminal.width.map_or(usize::MAX, |width| width.saturating_sub(2).max(20));
    let sentences =
        [Some(busy_and_idle(&usage)), causes(&usage), lead_in(named)].into_iter().flatten();
    sentences
        .flat_map(|it| text::wrap(&text::printable(&it), room))
        .map(|line| format!("  {line}\n"))
        .collect()
}

pub fn busy_and_idle(usage: &DeviceUse) -> String {
    let [busy, idle] =
        [usage.busy_ns, usage.idle_ns].map(|ns| units::duration((ns / usage.devices) as f64));
    let subject = match usage.devices {
        1 => "The GPU".into(),
        count => format!("On average, each of {} GPUs", units::count(count)),
    };
    format!("{subject} was busy for {busy}, and idle for {idle} between its first and last work.")
}

pub fn causes(usage: &DeviceUse) -> Option<String> {
    if let [] | [(IdleCause::Unknown, _)] = usage.causes[..] {
        let advice = "The file has no launch calls to say why; trace the API too.";
        return (usage.idle_ns > usage.busy_ns / LEAST_PART).then(|| advice.into());
    }
    let large = usage.causes.iter().filter(|(_, ns)| *ns >= usage.idle_ns / LEAST_PART);
    let part = |&(cause, ns): &(IdleCause, u64)| {
        format!("{} {:.0}%", cause_name(cause), 100.0 * ns as f64 / usage.idle_ns.max(1) as f64)
    };
    Some(format!(
        "It waited for: {}.",
        Vec::from_iter(large.take(MOST_CAUSES).map(part)).join(", ")
    ))
}

pub fn lead_in(named: &Named) -> Option<String> {
    let gap = views::lead_in(named)
        .filter(|gap| Some(gap.ns.saturating_mul(10)) >= named.profile.wall_ns)?;
    let opening = format!("Its first work came after {}", units::duration(gap.ns as f64));
    let Some(most) = gap.parts.first().filter(|part| part.cause != IdleCause::Unknown) else {
        return Some(format!("{opening}."));
    };
    let part = units::duration(most.total_ns as f64);
    // Work that was queued for so long may have been behind other work, from before the trace.
    if most.pieces.iter().all(|it| it.blame.node.is_some() && it.blame.node == it.blame.before) {
        return Some(format!("{opening}, and was queued for {part} of that."));
    }
    let is_named = most.pieces.iter().any(|it| it.blame.node.or(it.blame.stack).is_some());
    let what =
        if is_named { &text::crop(&most.name, LONGEST_NAME) } else { cause_name(most.cause) };
    Some(format!("{opening}, of which {what} took {part}."))
}

pub fn cause_name(cause: IdleCause) -> &'static str {
    match cause {
        IdleCause::HostCode => "host code",
        IdleCause::Launch => "launch latency",
        IdleCause::Synchronisation => "synchronisation",
        IdleCause::Copy => "copies",
        IdleCause::Allocation => "allocation",
        IdleCause::Compilation => "compilation",
        IdleCause::Mpi => "MPI",
        IdleCause::Api => "other API calls",
        IdleCause::OtherQueue => "another queue",
        IdleCause::UserEvent => "user events",
        IdleCause::Unknown => "not recorded",
    }
}
