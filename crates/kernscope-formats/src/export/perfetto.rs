//! A timeline in Chrome's trace format, which Perfetto reads, with an arrow from each launch to its work.
//!
//! Each thread is a track of its process, and each queue a track of a process made for its device.
//! In a job, each rank is one process, with its threads and its queues.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use kernscope_profile::named::Named;
use kernscope_profile::{Kind, Launch, Span, Trace};
use serde_json::{Value, json};

use super::lanes::LaneFinder;

/// Where a slice is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum PerfettoTrack {
    Thread {
        process: Option<u32>,
        thread: Option<u64>,
    },
    /// Spans that need not nest.
    Sections {
        process: Option<u32>,
    },
    Queue {
        process: Option<u32>,
        device: Option<u32>,
        queue: Option<u32>,
    },
}

/// A track, and the number of its rank if there are ranks.
type RankTrack = (Option<u32>, PerfettoTrack);

/// The `pid` and `tid` of one lane of a track.
type TrackId = (usize, usize);

struct PerfettoWriter<W> {
    out: W,
    has_events: bool,
    processes: HashMap<String, usize>,
    /// Each track's lanes, and what Perfetto calls each.
    tracks: HashMap<RankTrack, (LaneFinder, Vec<TrackId>)>,
    lane_count: usize,
}

/// Writes `trace`, which is the profile's.
pub fn write(mut out: impl Write, named: &Named, trace: &Trace) -> io::Result<()> {
    out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let (processes, tracks) = Default::default();
    let mut writer = PerfettoWriter { out, has_events: false, processes, tracks, lane_count: 0 };
    let numbers = named.profile.rank_numbers();
    // Perfetto lists processes by their numbers.
    let in_order = BTreeSet::from_iter(&numbers).into_iter();
    writer.processes.extend(in_order.map(|rank| format!("Rank {rank}")).zip(1..));
    let mut last_calls: HashMap<RankTrack, TrackId> = HashMap::new();
    let mut descriptions = Descriptions { named, known: HashMap::new() };
    for (span, is_device, at, launch) in slices(trace) {
        let launch = &launch;
        let node = &named.profile.nodes[launch.node as usize];
        let (kind, rank) = (node.identity.kind, launch.rank.map(|at| numbers[at as usize]));
        let track = (rank, PerfettoTrack::of(launch, kind, is_device));
        // An imported kernel's host span is that of its call, which has been drawn just before.
        let lane =
            match last_calls.get(&track).filter(|_| !is_device && node.measured.host.is_none()) {
                Some(&lane) => lane,
                None => {
                    let lane = writer.lane(track, span)?;
                    let shape = format!(r#""ph":"X","dur":{}"#, microseconds(span.ns));
                    let category = match kind {
                        Kind::Kernel if !is_device => "host_kernel",
                        Kind::Copy if is_device => "gpu_memcpy",
                        kind => kind.name(),
                    };
                    writer.event(lane, span.start_ns, &shape, descriptions.of(launch, category))?;
                    last_calls.insert(track, lane);
                    lane
                }
            };
        if launch.host.is_some() && launch.device.is_some() {
            let end = if is_device { r#""ph":"f","bp":"e""# } else { r#""ph":"s""# };
            let arrow = format!(r#"{{"cat":"launch","id":{},"name":"launch"}}"#, at + 1);
            writer.event(lane, span.start_ns, end, &arrow)?;
        }
    }
    writer.out.write_all(b"\n]}\n")
}

/// Each span, whether it is the device's, and its launch with that one's number. They are in order
/// of start, the host's first and then the longest.
fn slices(trace: &Trace) -> impl Iterator<Item = (Span, bool, usize, Launch)> {
    // Where two clocks are out of step, a device seems to start before the launch.
    let lead = |launch: Launch| launch.start_ns()?.checked_sub(launch.device?.start_ns);
    let longest_lead = trace.iter().filter_map(lead).max().unwrap_or(0);
    let mut launches = trace.iter().enumerate().peekable();
    let mut waiting = BTreeMap::<(u64, bool, Reverse<u64>, usize), Launch>::new();
    std::iter::from_fn(move || {
        loop {
            let first_ns = waiting.first_key_value().map_or(u64::MAX, |(&(ns, ..), _)| ns);
            let may_come_first = |(_, launch): &(usize, Launch)| {
                launch.start_ns().unwrap_or(0).saturating_sub(longest_lead) <= first_ns
            };
            let Some((at, launch)) = launches.next_if(may_come_first) else { break };
            for (span, is_device) in [(launch.host, false), (launch.device, true)] {
                let key = span.map(|span| (span.start_ns, is_device, Reverse(span.ns), at));
                waiting.extend(key.map(|key| (key, launch.clone())));
            }
        }
        let ((start_ns, is_device, Reverse(ns), at), launch) = waiting.pop_first()?;
        Some((Span { start_ns, ns }, is_device, at, launch))
    })
}

/// The JSON of slices apart from their place. Most launches repeat an earlier one's.
struct Descriptions<'a> {
    named: &'a Named<'a>,
    known: HashMap<(Launch, &'static str), String>,
}

impl Descriptions<'_> {
    fn of(&mut self, launch: &Launch, category: &'static str) -> &str {
        const MOST_KNOWN: usize = 1 << 14;
        if self.known.len() == MOST_KNOWN {
            self.known.clear();
        }
        let key = (Launch { host: None, device: None, ..launch.clone() }, category);
        self.known
            .entry(key)
            .or_insert_with(|| description(self.named, launch, category).to_string())
    }
}

fn description(named: &Named, launch: &Launch, category: &str) -> Value {
    let node = launch.node as usize;
    let site = named.site(node);
    let mut arguments = json!({
        "site": super::site_text(site).as_deref().map(closable),
        "file": site.file.as_deref().map(closable),
        "line": site.line,
        "function": site.function.as_deref().map(closable),
        "bytes": launch.bytes,
        "grid": (launch.grid[0] > 0).then_some(launch.grid),
        "block": (launch.block[0] > 0).then_some(launch.block),
    });
    if let Some(arguments) = arguments.as_object_mut() {
        arguments.retain(|_, value| !value.is_null());
    }
    json!({"name": closable(named.short_name(node)), "cat": category, "args": arguments})
}

/// Perfetto 52 takes the quote after an escaped backslash to be escaped too, and loads nothing.
fn closable(text: &str) -> String {
    format!("{text}{}", if text.ends_with('\\') { " " } else { "" })
}

impl PerfettoTrack {
    fn of(launch: &Launch, kind: Kind, is_device: bool) -> PerfettoTrack {
        let Launch { process, thread, device_id, queue, .. } = *launch;
        match kind {
            // A kernel whose launch is lost has no process, but shares its queue with the others.
            _ if is_device => PerfettoTrack::Queue {
                process: process.filter(|_| device_id.is_none()),
                device: device_id,
                queue,
            },
            Kind::Section => PerfettoTrack::Sections { process },
            _ => PerfettoTrack::Thread { process, thread },
        }
    }

    /// The names of its process and of itself.
    fn names(self) -> (String, String) {
        fn numbered(noun: &str, number: Option<impl ToString>) -> String {
            number
                .map_or_else(|| noun.to_owned(), |number| format!("{noun} {}", number.to_string()))
        }
        match self {
            PerfettoTrack::Thread { process, thread } => {
                (numbered("Process", process), numbered("Thread", thread))
            }
            PerfettoTrack::Sections { process } => {
                (numbered("Process", process), "Sections".into())
            }
            PerfettoTrack::Queue { process: Some(process), queue, .. } => {
                (format!("Device of process {process}"), numbered("Queue", queue))
            }
            PerfettoTrack::Queue { device, queue, .. } => {
                (numbered("Device", device), numbered("Queue", queue))
            }
        }
    }
}

impl<W: Write> PerfettoWriter<W> {
    /// The first lane of `track` in which `span` nests. Perfetto drops a slice that crosses another.
    fn lane(&mut self, track: RankTrack, span: Span) -> io::Result<TrackId> {
        let (lanes, names) = self.tracks.entry(track).or_default();
        let may_nest = matches!(track.1, PerfettoTrack::Thread { .. });
        if let Some(&lane) = names.get(lanes.place(span, may_nest)) {
            return Ok(lane);
        }
        let (process, name) = match (track, track.1.names()) {
            ((Some(rank), PerfettoTrack::Queue { device: Some(_), .. }), (device, queue)) => {
                (format!("Rank {rank}"), format!("{device}, {queue}"))
            }
            ((Some(rank), _), (_, name)) => (format!("Rank {rank}"), name),
            (_, names) => names,
        };
        let next = self.processes.len() + 1;
        // Perfetto takes a thread with its process's number for the main one.
        self.lane_count += 1;
        let lane =
            (*self.processes.entry(process.clone()).or_insert(next), (1 << 20) + self.lane_count);
        names.push(lane);
        for (key, name) in [("process_name", process), ("thread_name", name)] {
            self.event(
                lane,
                0,
                r#""ph":"M""#,
                &json!({"name": key, "args": {"name": name}}).to_string(),
            )?;
        }
        Ok(lane)
    }

    /// `fields` are written as they are, and the object `rest` follows them.
    fn event(&mut self, (pid, tid): TrackId, ns: u64, fields: &str, rest: &str) -> io::Result<()> {
        let comma = if std::mem::replace(&mut self.has_events, true) { "," } else { "" };
        let ts = microseconds(ns);
        write!(
            self.out,
            "{comma}\n{{{fields},\"ts\":{ts},\"pid\":{pid},\"tid\":{tid},{}",
            &rest[1..]
        )
    }
}

/// Exactly, as a float would not for a long run.
fn microseconds(ns: u64) -> String {
    format!("{}.{:03}", ns / 1000, ns % 1000)
}
