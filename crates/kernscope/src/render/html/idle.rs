//! What the devices waited for: in all, and gap by gap.

use kernscope_analysis::views::{self, IdleRow, NamedGap};
use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::Named;
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report::devices;

/// A gap's smaller parts are shown as one.
const MOST_PARTS: usize = 6;

#[derive(Serialize)]
pub struct PageIdle {
    /// The terminal's.
    sentences: Vec<String>,
    devices: u64,
    busy_ns: u64,
    idle_ns: u64,
    exposed_ns: Option<u64>,
    causes: Vec<PageCause>,
    rows: Vec<PageIdleRow>,
}

#[derive(Serialize)]
struct PageCause {
    cause: IdleCause,
    title: &'static str,
    ns: u64,
}

#[derive(Serialize)]
struct PageIdleRow {
    subject: u32,
    gaps: u64,
    total_ns: u64,
    is_estimate: bool,
}

/// Its start, its length, and its largest parts: each a subject, a time, and 1 for an estimate.
#[derive(Serialize)]
pub struct PageGap(u64, u64, Vec<(u32, u64, u8)>);

/// `None` unless the profile knows when its devices were busy.
pub fn idle_time(named: &Named, rows: &[IdleRow], subjects: &mut Subjects) -> Option<PageIdle> {
    let usage = views::device_use(named)?;
    let sentences =
        [Some(devices::busy_and_idle(&usage)), devices::causes(&usage), devices::lead_in(named)];
    let cause = |&(cause, ns): &(IdleCause, u64)| PageCause {
        cause,
        title: devices::cause_name(cause),
        ns,
    };
    let row = |row: &IdleRow| PageIdleRow {
        subject: subjects.idle(row),
        gaps: row.gaps,
        total_ns: row.total_ns,
        is_estimate: is_sampled(named, row),
    };
    Some(PageIdle {
        sentences: sentences.into_iter().flatten().collect(),
        devices: usage.devices,
        busy_ns: usage.busy_ns,
        idle_ns: usage.idle_ns,
        exposed_ns: usage.exposed_ns,
        causes: usage.causes.iter().map(cause).collect(),
        rows: rows.iter().map(row).collect(),
    })
}

pub fn gap(named: &Named, gap: &NamedGap, subjects: &mut Subjects) -> PageGap {
    let part = |row: &IdleRow| (subjects.idle(row), row.total_ns, is_sampled(named, row).into());
    PageGap(gap.start_ns, gap.ns, gap.parts.iter().take(MOST_PARTS).map(part).collect())
}

/// Outside a call, a stack is a sample's, unless a trace timed each Python function.
fn is_sampled(named: &Named, row: &IdleRow) -> bool {
    let profile = named.profile;
    let is_timed = |stack: u32| {
        let innermost = profile.stacks[stack as usize].first();
        profile.source.is_some()
            && innermost.is_some_and(|&at| profile.frames[at as usize].module.is_none())
    };
    let mut outside_calls = row.pieces.iter().filter(|piece| piece.blame.node.is_none());
    outside_calls.any(|piece| piece.blame.stack.is_some_and(|stack| !is_timed(stack)))
}
