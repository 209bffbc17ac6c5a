//! Where a host thread was at each instant of a trace.

use std::ops::Range;

use crate::activity::IdleCause;

/// A stretch that a thread spent in a call, a region or a function.
#[derive(Debug, Clone, Copy)]
pub struct HostSpan {
    /// From the start of the trace.
    pub start_ns: u64,
    /// Likewise.
    pub end_ns: u64,
    /// Its node. A function has none.
    pub node: Option<u32>,
    /// The thread's stack, by any numbering.
    pub stack: Option<u32>,
}

/// Where a thread was found at one instant.
#[derive(Debug, Clone, Copy)]
pub struct HostSample {
    /// From the start of the trace.
    pub at_ns: u64,
    /// As in [`HostSpan`].
    pub stack: u32,
    /// What that stack says that the thread was doing.
    pub cause: IdleCause,
}

/// All that a trace says of one thread.
#[derive(Debug, Default)]
pub struct HostTrack {
    /// In order of their start, each before those inside it.
    pub spans: Vec<HostSpan>,
    /// In order.
    pub samples: Vec<HostSample>,
}

impl HostTrack {
    /// The samples in a stretch, each with an equal part of its time.
    pub(super) fn sampled(&self, stretch: Range<u64>) -> impl Iterator<Item = (HostSample, u64)> {
        let before = |ns| self.samples.partition_point(|sample| sample.at_ns < ns);
        let inside = &self.samples[before(stretch.start)..before(stretch.end)];
        let (ns, count) = (stretch.end - stretch.start, inside.len() as u64);
        inside.iter().zip(0..).map(move |(it, at)| (*it, ns / count + u64::from(at < ns % count)))
    }
}

/// Moves forwards through a thread's spans.
pub(super) struct TrackCursor<'a> {
    coming: &'a [HostSpan],
    open: Vec<&'a HostSpan>,
}

impl<'a> TrackCursor<'a> {
    pub fn new(track: &'a HostTrack) -> Self {
        TrackCursor { coming: &track.spans, open: Vec::new() }
    }

    /// The innermost span at an instant, and until when that holds.
    pub fn advance(&mut self, at_ns: u64) -> (Option<&'a HostSpan>, u64) {
        while let [next, rest @ ..] = self.coming
            && next.start_ns <= at_ns
        {
            self.open.extend((next.end_ns > at_ns).then_some(next));
            self.coming = rest;
        }
        while self.open.pop_if(|span| span.end_ns <= at_ns).is_some() {}
        let innermost = self.open.last().copied();
        let changes = [innermost.map(|it| it.end_ns), self.coming.first().map(|it| it.start_ns)];
        (innermost, changes.into_iter().flatten().min().unwrap_or(u64::MAX))
    }
}
