//! Cuts a device's gap by where the thread that ended it was.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::FixedState;

use crate::beacon::BEACON;
use crate::clock::{Instant, monotonic_ns};
use crate::format::IdleTally;
use crate::recording::LiveRecording;
use crate::writer::RecordWriter;

/// Enough for the calls between two of a runtime's deliveries. Time in older ones is host code.
const MOST_CALLS: usize = 1 << 16;
/// Less host code than this only makes the calls, and the clocks do not agree well enough to place it.
const LEAST_SAMPLED_NS: u64 = 20_000;
/// A busy system can hold a launch up for some milliseconds too, and no compiler is so quick.
pub const SHORTEST_COMPILING_NS: u64 = 10_000_000;
/// Later tallies name no nodes.
const MOST_TALLIES: usize = 1 << 16;

/// Where the launching thread was during part of a gap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum HostWhereabouts {
    /// In no call that the hooks see.
    OwnCode,
    /// In the tally's node.
    Call,
    /// It was launching the work of the tally's node, or had done so.
    Launch,
    /// Likewise, and that work followed another queue's.
    OtherQueue,
    /// The launch was not seen.
    Unknown,
    /// No further part, but the samples that fell in the part of `OwnCode`. The node is their frame.
    Sampled,
    /// Like `Launch`, for a kernel's first launch in its shape, which took so long that the runtime
    /// must have been compiling or loading it.
    FirstLaunch,
}

impl HostWhereabouts {
    /// That of [`IdleTally::whereabouts`].
    pub fn from_code(code: u32) -> HostWhereabouts {
        use HostWhereabouts::*;
        let all = [OwnCode, Call, Launch, OtherQueue, Sampled, FirstLaunch];
        all.into_iter().find(|&it| it as u32 == code).unwrap_or(Unknown)
    }
}

/// A call on the host. For a launch, the node is its work's, and thread 0 says that it was not seen.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct HostCall {
    pub thread: u32,
    pub node: u32,
    pub start_tick: u64,
    pub end_tick: u64,
}

/// What is needed to blame a gap, of the work that ends it.
#[derive(Clone, Copy, Default)]
pub(super) struct GapEnder {
    pub launch: HostCall,
    /// The start of that call, on the device's clock.
    pub launched_ns: u64,
    /// The launch of the work before the gap, which may return only after that work is done.
    pub previous: HostCall,
    pub follows_another_queue: bool,
    /// Whether it is a kernel that has not run in this shape before.
    pub is_new: bool,
}

/// The device, the whereabouts, their node, and the node of the work that ended the gap.
type TallyKey = (u32, HostWhereabouts, u32, u32);

#[derive(Default)]
pub(crate) struct IdleBook {
    /// The latest calls that took long enough to matter, in order of their end.
    calls: VecDeque<HostCall>,
    /// Each with the last gap that it was a part of.
    tallies: HashMap<TallyKey, (NonNull<IdleTally>, u64), FixedState>,
    gaps_seen: u64,
}

/// How long so many ticks are.
pub(crate) fn nanoseconds(recording: &LiveRecording, ticks: u64) -> u64 {
    static TICK_LENGTH: OnceLock<u128> = OnceLock::new();
    let length = || (1 << 64) / u128::from(recording.ticks_in(1 << 32).max(2));
    ((u128::from(ticks) * TICK_LENGTH.get_or_init(length)) >> 32) as u64
}

impl IdleBook {
    pub fn note_call(&mut self, call: HostCall) {
        if self.calls.len() >= MOST_CALLS || self.calls.try_reserve(1).is_err() {
            self.calls.pop_front();
        }
        if self.calls.len() < self.calls.capacity() {
            self.calls.push_back(call);
        }
    }

    /// Counts a gap of the device at this index, or with `is_new` false takes it back.
    pub(super) fn count(
        &mut self,
        recording: &LiveRecording,
        writer: &mut RecordWriter,
        device: usize,
        (gap, ender): (Range<u64>, GapEnder),
        is_new: bool,
    ) {
        let IdleBook { calls, tallies, gaps_seen } = self;
        *gaps_seen += 1;
        cut(recording, calls, gap, ender, |whereabouts, node, ns| {
            let mut key = (device as u32, whereabouts, node, ender.launch.node);
            if tallies.len() >= MOST_TALLIES && !tallies.contains_key(&key) {
                (key.2, key.3) = (0, 0);
            }
            if ns == 0 || tallies.try_reserve(1).is_err() {
                return;
            }
            let (tally, last_gap) = tallies.entry(key).or_insert_with(|| {
                let (totals, whereabouts, node, before) = (key.0, key.1 as u32, key.2, key.3);
                let tally = IdleTally { totals, whereabouts, node, before, gaps: 0, total_ns: 0 };
                (writer.write(recording, tally, &[]), 0)
            });
            let gaps = u64::from(std::mem::replace(last_gap, *gaps_seen) != *gaps_seen);
            let change = if is_new { u64::saturating_add } else { u64::saturating_sub };
            // SAFETY: the record is valid for ever, and only this book writes it.
            let tally = unsafe { tally.as_mut() };
            (tally.gaps, tally.total_ns) = (change(tally.gaps, gaps), change(tally.total_ns, ns));
        });
    }
}

/// Gives `piece` each part of the gap. Only calls that ended before the launch are looked at, so
/// that a gap is cut in the same way when it is taken back.
fn cut(
    recording: &LiveRecording,
    calls: &VecDeque<HostCall>,
    gap: Range<u64>,
    ender: GapEnder,
    mut piece: impl FnMut(HostWhereabouts, u32, u64),
) {
    let GapEnder { launch, launched_ns, previous, follows_another_queue, is_new } = ender;
    if launch.thread == 0 {
        return piece(HostWhereabouts::Unknown, 0, gap.end - gap.start);
    }
    let queued_ns = launched_ns.clamp(gap.start, gap.end);
    let was_held = follows_another_queue && launched_ns < gap.start;
    let on_its_way = match () {
        () if was_held => HostWhereabouts::OtherQueue,
        () if is_new && gap.end - queued_ns > SHORTEST_COMPILING_NS => HostWhereabouts::FirstLaunch,
        () => HostWhereabouts::Launch,
    };
    piece(on_its_way, launch.node, gap.end - queued_ns);
    if queued_ns == gap.start {
        return;
    }
    let on_device_clock = |tick: u64| {
        let earlier_ns = nanoseconds(recording, launch.start_tick.saturating_sub(tick));
        launched_ns.saturating_sub(earlier_ns).min(queued_ns)
    };
    let first = calls.partition_point(|call| on_device_clock(call.end_tick) <= gap.start);
    let in_gap = calls.range(first..).take_while(|call| call.end_tick <= launch.start_tick);
    let seen = [(HostWhereabouts::Launch, &previous)].into_iter();
    let seen = seen.chain(in_gap.map(|call| (HostWhereabouts::Call, call)));
    let (mut at_ns, mut own_ns) = (gap.start, queued_ns - gap.start);
    for (whereabouts, call) in seen.filter(|(_, call)| call.thread == launch.thread) {
        let start_ns = on_device_clock(call.start_tick).max(at_ns);
        at_ns = on_device_clock(call.end_tick).max(start_ns);
        piece(whereabouts, call.node, at_ns - start_ns);
        own_ns -= at_ns - start_ns;
    }
    piece(HostWhereabouts::OwnCode, 0, own_ns);
    let is_sampled =
        own_ns >= LEAST_SAMPLED_NS && BEACON.lead_thread.load(Relaxed) == launch.thread.into();
    if let Some(recent) = recording.recent.filter(|_| is_sampled) {
        let since_launch_ns =
            nanoseconds(recording, Instant::now().0.saturating_sub(launch.start_tick));
        let called_ns = monotonic_ns().saturating_sub(since_launch_ns);
        let on_host_clock = |ns: u64| called_ns.saturating_sub(launched_ns.saturating_sub(ns));
        let samples = recent.within(on_host_clock(gap.start)..on_host_clock(queued_ns));
        samples.for_each(|(frame, ns)| piece(HostWhereabouts::Sampled, frame, ns));
    }
}
