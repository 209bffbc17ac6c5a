//! The tables of the kernels view, which the terminal and the page both draw.

use kernscope_profile::Kind;
use kernscope_profile::named::{Clock, Named, Row};

/// What a table lists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableKind {
    /// Kernels and copies that a device timed.
    Device,
    /// Kernels that the host timed.
    HostKernels,
    /// The rest of the runtimes' work on the host.
    HostCalls,
}

/// Rows on one clock.
pub struct TimeTable<'a> {
    /// What they are.
    pub work: TableKind,
    /// Whose time they have.
    pub clock: Clock,
    /// Largest first.
    pub rows: Vec<Row<'a>>,
    /// Their time. On the host, a row that ran inside another counts once.
    pub total_ns: u64,
    /// What a row's time is a share of: the run, or else the table's own total.
    pub whole_ns: u64,
    /// Whether that is the run. It is not if the run's time is unknown, or the rows overlap.
    pub is_of_run: bool,
}

const TABLES: [(TableKind, Clock, &[Kind]); 3] = [
    (TableKind::Device, Clock::Device, &[Kind::Kernel, Kind::Copy]),
    (TableKind::HostKernels, Clock::Host, &[Kind::Kernel]),
    (TableKind::HostCalls, Clock::Host, &[Kind::Api, Kind::Copy, Kind::Fence]),
];

/// Whether a rank's queues or devices ran side by side for more than a hundredth of their time.
fn has_overlapping_work(named: &Named, total_ns: u64) -> bool {
    let busy = named.profile.devices.iter().map(|device| device.busy_ns);
    named.profile.devices.len() > named.profile.rank_count()
        || busy.reduce(u64::saturating_add).is_some_and(|ns| ns < total_ns - total_ns / 100)
}

/// Those that have rows.
pub fn time_tables<'a>(named: &'a Named) -> Vec<TimeTable<'a>> {
    let table = |(work, clock, kinds)| {
        let mut rows = named.rows(kinds);
        rows.retain(|row| row.clock == clock);
        let total_ns = named.total_ns(kinds, clock);
        let overlaps = clock == Clock::Device && has_overlapping_work(named, total_ns);
        let run_ns = named.profile.summed_wall_ns().filter(|&ns| ns >= total_ns && !overlaps);
        let (whole_ns, is_of_run) = (run_ns.unwrap_or(total_ns), run_ns.is_some());
        TimeTable { work, clock, rows, total_ns, whole_ns, is_of_run }
    };
    TABLES.into_iter().map(table).filter(|table| !table.rows.is_empty()).collect()
}
