//! A trace as tracks of lanes, in each of which the slices follow one another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_analysis::views;
use kernscope_profile::named::Named;
use kernscope_profile::{Kind, Launch, Span};
use kernscope_site::Frame;
use serde::Serialize;

use super::idle::{self, PageGap};
use super::stack_spans::StackSpans;
use super::subjects::Subjects;
use crate::render::units;

/// A page of this many slices is about 7 MB, and a browser draws all of them in one frame.
const MAX_SLICES: usize = 500_000;
const MAX_LANES: usize = 64;
/// Each has its parts, so this many are about 1 MB.
const MAX_GAPS: usize = 20_000;

#[derive(Serialize)]
pub struct PageTimeline {
    tracks: Vec<Track>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Track {
    group: String,
    name: String,
    holds: TrackContent,
    lanes: Vec<PageLane>,
    /// Those of an idle track, which has no lanes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    gaps: Vec<PageGap>,
    /// Whether the first of those is the wait for the device's first work.
    has_lead_in: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum TrackContent {
    Stack,
    Host,
    Idle,
    Device,
}

/// In columns, which keeps the page small.
#[derive(Default, Serialize)]
struct PageLane {
    /// From the end of the slice before.
    gaps: Vec<u64>,
    lengths: Vec<u64>,
    subjects: Vec<u32>,
    /// How many launches each slice stands for; empty if that is one for all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    counts: Vec<u32>,
}

#[derive(Clone, Copy)]
struct DrawnSlice {
    start_ns: u64,
    end_ns: u64,
    subject: u32,
}

impl DrawnSlice {
    fn ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TrackGroup {
    Rank(u32),
    Process(Option<u32>),
    Device(u32),
}

/// In order from the top, so that a gap has what the host did above it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TrackOwner {
    Sections,
    Thread { process: Option<u32>, thread: Option<u64>, part: ThreadPart },
    Idle { device: Option<u32> },
    Queue { device: Option<u32>, queue: Option<u32> },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ThreadPart {
    Stack,
    Calls,
}

/// `None` if the profile has no trace.
pub fn timeline<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Option<PageTimeline> {
    let (nodes, ranks) = (&named.profile.nodes, named.profile.rank_numbers());
    let mut known = vec![None; nodes.len()];
    let mut slices: BTreeMap<(TrackGroup, TrackOwner), Vec<DrawnSlice>> = BTreeMap::new();
    let mut stacks: BTreeMap<(TrackGroup, TrackOwner), StackSpans> = BTreeMap::new();
    let mut device_groups = BTreeMap::new();
    for ref launch in named.profile.trace.as_ref().filter(|trace| !trace.is_empty())?.iter() {
        let index = launch.node as usize;
        let rank = launch.rank.filter(|_| ranks.len() > 1).map(|at| ranks[at as usize]);
        let subject = *known[index].get_or_insert_with(|| subjects.node(named, index));
        let mut add = |track, Span { start_ns, ns }| {
            let end_ns = start_ns.saturating_add(ns);
            slices.entry(track).or_default().push(DrawnSlice { start_ns, end_ns, subject });
        };
        // Work that only a device timed has the span of its call, which is a slice already.
        let is_own =
            launch.device.is_none() || nodes[index].measured.host.is_some_and(|it| it.total_ns > 0);
        if let Some(span) = launch.host.filter(|_| is_own) {
            let identity = &nodes[index].identity;
            add(host_track(launch, rank, identity.kind, ThreadPart::Calls), span);
            if identity.stack.is_some() && !named.profile.devices.is_empty() {
                let track = host_track(launch, rank, identity.kind, ThreadPart::Stack);
                stacks.entry(track).or_default().add(index, span);
            }
        }
        if let Some(span) = launch.device {
            let track = device_track(launch, rank);
            add(track, span);
            device_groups.entry(launch.rank.unwrap_or(0)).or_insert(track.0);
        }
    }
    for calls in &named.profile.function_calls {
        let rank = ranks.get(calls.rank as usize).copied().filter(|_| ranks.len() > 1);
        let launch = Launch { process: calls.process, thread: calls.thread, ..Launch::default() };
        let track = host_track(&launch, rank, Kind::Region, ThreadPart::Stack);
        let slice = |(Span { start_ns, ns }, frame): (Span, &'a Frame)| {
            let subject =
                subjects.function(frame.function.as_deref()?, frame.file.as_deref(), frame.line);
            Some(DrawnSlice { start_ns, end_ns: start_ns.saturating_add(ns), subject })
        };
        let drawn: Vec<DrawnSlice> = calls.iter().filter_map(slice).collect();
        stacks.remove(&track);
        slices.extend((!drawn.is_empty()).then_some((track, drawn)));
    }
    for (track, stack) in stacks.into_iter().filter(|it| it.0.1 != TrackOwner::Sections) {
        let slice = |(subject, span): (u32, std::ops::Range<u64>)| DrawnSlice {
            start_ns: span.start,
            end_ns: span.end,
            subject,
        };
        let spans = stack.spans(named, subjects);
        slices.extend((!spans.is_empty()).then(|| (track, spans.into_iter().map(slice).collect())));
    }
    let mut hidden = 0;
    let tracks: Vec<_> =
        slices.into_iter().map(|(at, all)| (at, stack(all, &mut hidden))).collect();
    let grain_ns = grain(&tracks.iter().flat_map(|(_, lanes)| lanes).collect::<Vec<_>>());
    let mut notes = Vec::new();
    notes.extend((grain_ns > 0).then(|| {
        format!(
            "To keep the page small, launches within {} of each other are drawn as one. \
             `kernscope export --format perfetto` has each of them.",
            units::duration(grain_ns as f64)
        )
    }));
    let is_thinned = named.profile.function_calls.iter().any(|calls| calls.is_thinned);
    notes.extend(
        is_thinned.then(|| "The shortest calls of Python's functions are left out.".into()),
    );
    notes.extend((hidden > 0).then(|| {
        format!("{} spans that lie over {MAX_LANES} deep are left out.", units::count(hidden))
    }));
    let track = |(at, lanes): ((TrackGroup, TrackOwner), Vec<Vec<DrawnSlice>>)| {
        let lanes = lanes.iter().map(|lane| columns(lane, grain_ns)).collect();
        (at, Track { lanes, ..Track::empty(at) })
    };
    let mut tracks: Vec<_> = tracks.into_iter().map(track).collect();
    let views::TracedGaps { gaps, is_complete } = views::traced_gaps(named, MAX_GAPS);
    notes.extend((!is_complete).then(|| "Only the longest gaps are marked.".into()));
    for gaps in gaps.chunk_by(|a, b| a.device == b.device) {
        let activity = &named.profile.devices[gaps[0].device];
        let at = match (device_groups.get(&activity.rank), activity.device) {
            (None, _) => continue,
            (Some(&rank @ TrackGroup::Rank(_)), device) => (rank, TrackOwner::Idle { device }),
            (Some(&group), id) => {
                (id.map_or(group, TrackGroup::Device), TrackOwner::Idle { device: None })
            }
        };
        let has_lead_in = activity.lead_in.is_some();
        let gaps = gaps
            .iter()
            .filter(|gap| !gap.parts.is_empty())
            .map(|gap| idle::gap(named, gap, subjects))
            .collect();
        tracks.push((at, Track { gaps, has_lead_in, ..Track::empty(at) }));
    }
    tracks.sort_by_key(|(at, _)| *at);
    let tracks: Vec<Track> = tracks.into_iter().map(|(_, track)| track).collect();
    (!tracks.is_empty()).then_some(PageTimeline { tracks, notes })
}

impl Track {
    fn empty((group, owner): (TrackGroup, TrackOwner)) -> Track {
        let holds = match owner {
            TrackOwner::Thread { part: ThreadPart::Stack, .. } => TrackContent::Stack,
            TrackOwner::Thread { .. } | TrackOwner::Sections => TrackContent::Host,
            TrackOwner::Idle { .. } => TrackContent::Idle,
            TrackOwner::Queue { .. } => TrackContent::Device,
        };
        Track {
            group: group.name(),
            name: owner.name(),
            holds,
            lanes: Vec::new(),
            gaps: Vec::new(),
            has_lead_in: false,
        }
    }
}

fn host_track(
    launch: &Launch,
    rank: Option<u32>,
    kind: Kind,
    part: ThreadPart,
) -> (TrackGroup, TrackOwner) {
    let Launch { process, thread, .. } = *launch;
    let place = if kind == Kind::Section {
        TrackOwner::Sections
    } else {
        TrackOwner::Thread { process, thread, part }
    };
    (rank.map_or(TrackGroup::Process(process), TrackGroup::Rank), place)
}

/// A kernel whose launch is lost has no process, but shares its device with the others.
fn device_track(launch: &Launch, rank: Option<u32>) -> (TrackGroup, TrackOwner) {
    let Launch { process, device_id: device, queue, .. } = *launch;
    match rank {
        Some(rank) => (TrackGroup::Rank(rank), TrackOwner::Queue { device, queue }),
        None => (
            device.map_or(TrackGroup::Process(process), TrackGroup::Device),
            TrackOwner::Queue { device: None, queue },
        ),
    }
}

fn numbered(noun: &str, number: Option<impl ToString>) -> String {
    number.map_or_else(|| noun.into(), |number| format!("{noun} {}", number.to_string()))
}

impl TrackGroup {
    fn name(self) -> String {
        match self {
            TrackGroup::Rank(number) => format!("Rank {number}"),
            TrackGroup::Device(id) => format!("Device {id}"),
            TrackGroup::Process(id) => numbered("Process", id),
        }
    }
}

impl TrackOwner {
    fn name(self) -> String {
        match self {
            TrackOwner::Queue { device: None, queue } => numbered("Queue", queue),
            TrackOwner::Queue { device: Some(id), queue } => {
                format!("GPU {id}, {}", numbered("queue", queue))
            }
            TrackOwner::Idle { device: None } => "Idle".into(),
            TrackOwner::Idle { device: Some(id) } => format!("GPU {id}, idle"),
            TrackOwner::Thread { thread, part: ThreadPart::Stack, .. } => {
                numbered("Stack of", thread)
            }
            TrackOwner::Thread { thread, .. } => numbered("Thread", thread),
            TrackOwner::Sections => "Sections".into(),
        }
    }
}

/// Puts each slice in the first lane that is free, which for nested ones is their depth.
fn stack(mut slices: Vec<DrawnSlice>, hidden: &mut u64) -> Vec<Vec<DrawnSlice>> {
    slices.sort_by_key(|slice| (slice.start_ns, Reverse(slice.end_ns)));
    let mut lanes: Vec<Vec<DrawnSlice>> = Vec::new();
    for slice in slices {
        let is_free =
            |lane: &Vec<DrawnSlice>| lane.last().is_none_or(|it| it.end_ns <= slice.start_ns);
        match lanes.iter().position(is_free) {
            Some(free) => lanes[free].push(slice),
            None if lanes.len() < MAX_LANES => lanes.push(vec![slice]),
            None => *hidden += 1,
        }
    }
    lanes
}

/// The runs of slices that each lie within `grain_ns`. A longer slice is a run of its own.
fn runs(mut lane: &[DrawnSlice], grain_ns: u64) -> impl Iterator<Item = &[DrawnSlice]> {
    std::iter::from_fn(move || {
        let start_ns = lane.first()?.start_ns;
        let close = lane.iter().take_while(|slice| slice.end_ns - start_ns < grain_ns).count();
        lane.split_off(..close.max(1))
    })
}

/// The finest of 0, 1 µs and its doublings at which the lanes fit on a page.
fn grain(lanes: &[&Vec<DrawnSlice>]) -> u64 {
    let count = |grain_ns| lanes.iter().map(|lane| runs(lane, grain_ns).count()).sum::<usize>();
    let grains: Vec<u64> = [0].into_iter().chain((0..54).map(|power| 1000 << power)).collect();
    let too_fine = grains.partition_point(|&it| count(it) > MAX_SLICES.max(2 * lanes.len()));
    grains.get(too_fine).copied().unwrap_or(u64::MAX)
}

fn columns(slices: &[DrawnSlice], grain_ns: u64) -> PageLane {
    let (mut lane, mut end_ns) = (PageLane::default(), 0);
    for run in runs(slices, grain_ns) {
        let (first, last) = (run[0], run[run.len() - 1]);
        lane.gaps.push(first.start_ns - end_ns);
        lane.lengths.push(last.end_ns - first.start_ns);
        lane.subjects.push(run.iter().max_by_key(|slice| slice.ns()).unwrap_or(&first).subject);
        lane.counts.push(run.len() as u32);
        end_ns = last.end_ns;
    }
    if lane.counts.len() == slices.len() {
        lane.counts = Vec::new();
    }
    lane
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_trace_is_thinned_but_keeps_its_count_and_its_outlier() {
        let slice = |at: u64| DrawnSlice { start_ns: at * 400, end_ns: at * 400 + 300, subject: 0 };
        let mut lane: Vec<DrawnSlice> = (0..3 * MAX_SLICES as u64).map(slice).collect();
        lane.push(DrawnSlice { start_ns: 1 << 32, end_ns: (1 << 32) + 5000, subject: 7 });
        assert_eq!(grain(&[&lane[..MAX_SLICES].to_vec()]), 0);
        assert_eq!(grain(&[&lane]), 2000);
        let PageLane { gaps, lengths, subjects, counts } = columns(&lane, 2000);
        assert_eq!(counts.iter().sum::<u32>() as usize, lane.len());
        assert_eq!(gaps.iter().chain(&lengths).sum::<u64>(), (1 << 32) + 5000);
        assert_eq!((lengths.last(), subjects.last()), (Some(&5000), Some(&7)));
    }
}
