//! Each device's busy time, and where the host was in each of its gaps, as the work is reported.
//!
//! The totals in the recording are right after every report. A gap is counted as soon as it shows,
//! and taken back if another queue's work turns out to have filled it.

mod blame;
mod coverage;

use std::ptr::NonNull;

use bytemuck::Zeroable;

use crate::clock::{Fix, Instant};
use crate::format::{DeviceTotals, Lane};
use crate::recording::LiveRecording;
use crate::writer::RecordWriter;
use blame::{GapEnder, IdleBook};
pub(crate) use blame::{HostCall, nanoseconds};
pub use blame::{HostWhereabouts, SHORTEST_COMPILING_NS};
use coverage::{GapChange, WorkUnion};

/// The two clocks may disagree by this much over a gap with no pause in it.
const CLOCK_SLACK_NS: u64 = 1_000_000;

/// Some work, on the clock of its runtime's device records.
#[derive(Debug, Clone, Copy)]
pub struct DeviceRun {
    /// Whose clock that is.
    pub runtime: &'static str,
    /// When it was launched.
    pub launched_ns: u64,
    /// When the device began it.
    pub start_ns: u64,
    /// How long that took.
    pub ns: u64,
    /// What it is.
    pub sort: WorkSort,
    /// How many the device has; 0 if that is not known.
    pub multiprocessors: u32,
}

/// What some work is, as far as overlap goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkSort {
    /// A kernel.
    Compute,
    /// A kernel that passes data between devices; see [`is_collective`].
    Collective,
    /// A copy or a set.
    Transfer,
}

/// Whether a kernel of this name, mangled or not, is one of NCCL's or RCCL's collectives.
pub fn is_collective(name: &[u8]) -> bool {
    const STARTS: [&[u8]; 5] =
        [b"ncclKernel", b"ncclDevKernel", b"ncclSym", b"rcclKernel", b"mscclKernel"];
    let name = name.strip_prefix(b"void ").or(name.strip_prefix(b"_Z")).unwrap_or(name);
    let length = name.iter().take_while(|byte| byte.is_ascii_digit()).count();
    STARTS.iter().any(|start| name[length..].starts_with(start))
}

/// One instant on both the recorder's clock and a device's.
#[derive(Debug, Clone, Copy)]
pub struct ClockPair {
    pub(crate) tick: u64,
    pub(crate) device_ns: u64,
}

impl ClockPair {
    /// The present, which the device's clock has just given as `device_ns`.
    pub fn now(device_ns: u64) -> ClockPair {
        ClockPair { tick: Instant::now().0, device_ns }
    }
}

#[derive(Default)]
pub(crate) struct DeviceTimelines {
    devices: Vec<DeviceTimeline>,
    pub book: IdleBook,
}

// SAFETY: the records are valid for ever, and only this value writes them.
unsafe impl Send for DeviceTimelines {}

struct DeviceTimeline {
    key: (&'static str, u32),
    totals: NonNull<DeviceTotals>,
    all: WorkUnion<GapEnder>,
    /// From the first collective on: all kernels, and those that are not collectives.
    kernels: Option<[WorkUnion<()>; 2]>,
    /// The work that ends last: its launch, its queue, and its end on the recorder's clock.
    last: Option<(HostCall, u32, u64)>,
    /// The pauses so far, which the device's clock counts and the recorder's does not.
    paused_ns: u64,
}

impl DeviceTimelines {
    /// Adds the work that `launch` gave to `lane`. It `is_new` if it has not run in this shape before.
    pub fn add(
        &mut self,
        recording: &LiveRecording,
        writer: &mut RecordWriter,
        (launch, lane): (HostCall, Lane),
        (run, is_new): (DeviceRun, bool),
    ) {
        let key = (run.runtime, lane.device);
        let known = self.devices.iter().position(|device| device.key == key);
        let at = known.unwrap_or_else(|| {
            let (id, multiprocessors) = (self.devices.len() as u32, run.multiprocessors);
            let totals =
                DeviceTotals { id, device: lane.device, multiprocessors, ..Zeroable::zeroed() };
            let totals = writer.write(recording, totals, &[]);
            let (all, kernels, last, paused_ns) = Default::default();
            self.devices.push(DeviceTimeline { key, totals, all, kernels, last, paused_ns });
            self.devices.len() - 1
        });
        let book = &mut self.book;
        self.devices[at].add(
            recording,
            (launch, lane.queue),
            (run, is_new),
            |change| match change {
                GapChange::Opened(gap, by) => book.count(recording, writer, at, (gap, by), true),
                GapChange::Withdrawn(gap, by) => {
                    book.count(recording, writer, at, (gap, by), false)
                }
            },
        );
    }
}

impl DeviceTimeline {
    fn add(
        &mut self,
        recording: &LiveRecording,
        (launch, queue): (HostCall, u32),
        (run, is_new): (DeviceRun, bool),
        tell: impl FnMut(GapChange<GapEnder>),
    ) {
        let delay_ns = run.start_ns.saturating_sub(run.launched_ns);
        let host_start_ns = nanoseconds(recording, launch.start_tick).saturating_add(delay_ns);
        self.skip_pause(run.start_ns, host_start_ns);
        let start_ns = run.start_ns.saturating_sub(self.paused_ns);
        let work = start_ns..start_ns.saturating_add(run.ns);
        let is_last = self.all.end_ns().is_none_or(|end_ns| work.end >= end_ns);
        let previous = self.last.filter(|_| is_last);
        let ender = GapEnder {
            launch,
            launched_ns: start_ns.saturating_sub(delay_ns),
            previous: previous.map(|it| it.0).unwrap_or_default(),
            follows_another_queue: previous.is_some_and(|it| it.1 != queue),
            is_new,
        };
        if is_last {
            self.last = Some((launch, queue, host_start_ns.saturating_add(run.ns)));
        }
        let may_grow = !recording.has(crate::format::OUT_OF_MEMORY);
        self.all.add(work.clone(), ender, may_grow, tell);
        if run.sort == WorkSort::Collective {
            self.kernels.get_or_insert_default()[0].add(work, (), may_grow, drop);
        } else if let (WorkSort::Compute, Some(unions)) = (run.sort, &mut self.kernels) {
            unions.iter_mut().for_each(|union| union.add(work.clone(), (), may_grow, drop));
        }
        // SAFETY: see `Send` above; the borrow of `self` makes this the only reference.
        let totals = unsafe { self.totals.as_mut() };
        (totals.span_ns, totals.busy_ns) = (self.all.span_ns(), self.all.busy_ns());
        totals.has_late_work = self.all.has_late_work.into();
        if let Some([kernels, compute]) = &self.kernels {
            totals.exposed_ns = kernels.busy_ns().saturating_sub(compute.busy_ns()) + 1;
        }
    }

    /// A pause shows as a gap that is longer on the device's clock than on the recorder's.
    fn skip_pause(&mut self, start_ns: u64, host_start_ns: u64) {
        let Some(((_, _, host_end_ns), end_ns)) = self.last.zip(self.all.end_ns()) else { return };
        let gap_ns = start_ns.saturating_sub(self.paused_ns).saturating_sub(end_ns);
        let excess_ns = gap_ns.saturating_sub(host_start_ns.saturating_sub(host_end_ns));
        let has_paused = |now: Fix| now.instant().0 != now.tick;
        if excess_ns > CLOCK_SLACK_NS && has_paused(Fix::now()) {
            self.paused_ns += excess_ns;
        }
    }
}
