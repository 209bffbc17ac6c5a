//! A trace as tracks of lanes, in each of which the slices follow one another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_profile::named::Named;
use kernscope_profile::{Kind, Launch, Span};
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::units;

/// A page of this many slices is about 7 MB, and a browser draws all of them in one frame.
const MAX_SLICES: usize = 500_000;
const MAX_LANES: usize = 64;

#[derive(Serialize)]
pub struct PageTimeline {
    tracks: Vec<Track>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Track {
    group: String,
    name: String,
    is_device: bool,
    lanes: Vec<PageLane>,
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
    Device(u32),
    Process(Option<u32>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TrackOwner {
    Queue { device: Option<u32>, queue: Option<u32> },
    Thread { process: Option<u32>, thread: Option<u64> },
    Sections,
}

/// `None` if the profile has no trace.
pub fn timeline<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Option<PageTimeline> {
    let (nodes, ranks) = (&named.profile.nodes, named.profile.rank_numbers());
    let mut known = vec![None; nodes.len()];
    let mut slices: BTreeMap<(TrackGroup, TrackOwner), Vec<DrawnSlice>> = BTreeMap::new();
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
            add(host_track(launch, rank, nodes[index].identity.kind), span);
        }
        launch.device.into_iter().for_each(|span| add(device_track(launch, rank), span));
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
    notes.extend((hidden > 0).then(|| {
        format!("{} spans that lie over {MAX_LANES} deep are left out.", units::count(hidden))
    }));
    let track = |((group, place), lanes): ((TrackGroup, TrackOwner), Vec<Vec<DrawnSlice>>)| Track {
        group: group.name(),
        name: place.name(),
        is_device: matches!(place, TrackOwner::Queue { .. }),
        lanes: lanes.iter().map(|lane| columns(lane, grain_ns)).collect(),
    };
    let tracks: Vec<Track> = tracks.into_iter().map(track).collect();
    (!tracks.is_empty()).then_some(PageTimeline { tracks, notes })
}

fn host_track(launch: &Launch, rank: Option<u32>, kind: Kind) -> (TrackGroup, TrackOwner) {
    let Launch { process, thread, .. } = *launch;
    let place = if kind == Kind::Section {
        TrackOwner::Sections
    } else {
        TrackOwner::Thread { process, thread }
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
