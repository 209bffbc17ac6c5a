//! Reads a recording, whether its process exited, was killed or is still running.

mod samples;
mod stored;
mod work;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bytemuck::{Pod, pod_read_unaligned};

use crate::buckets::{Buckets, Rate};
use crate::category::Kind;
use crate::format::{self, Header, Lane, LaunchShape, Place, Record, Tally};
use crate::holdings::{BandRecord, HolderRecord, MemoryRecords, RefusalRecord, SpaceRecord};
pub use samples::{RecordedSamples, SampledStack};
pub use stored::Stored;
pub use work::RecordedWork;

/// Why a file is not a readable recording.
#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    /// The magic is missing.
    #[error("it is not a kernscope recording")]
    Foreign,
    /// Its process had not written the header yet.
    #[error("its process has counted nothing")]
    Unstarted,
    /// Another kernscope wrote it.
    #[error("it is a recording of format {0}; open it with the kernscope that made it")]
    Version(u32),
    /// It ends within a block.
    #[error("it is truncated after {0} bytes")]
    Truncated(usize),
    /// A record makes no sense.
    #[error("the record at byte {0} is damaged")]
    Damaged(usize),
    /// The system refused.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// What one process recorded. Times are nanoseconds, and instants are on `CLOCK_MONOTONIC`.
#[derive(Debug, Default)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct Recording<'a> {
    pub pid: u32,
    pub parent_pid: u32,
    pub arguments: Vec<&'a [u8]>,
    pub start_ns: u64,
    /// Its exit, or else its last event or sample.
    pub end_ns: u64,
    /// The time of day at `start_ns`.
    pub start_unix_ns: u64,
    /// The length of the pauses that were over, which instants and times leave out.
    pub paused_ns: u64,
    /// When the pause began in which it ended, on the true `CLOCK_MONOTONIC`.
    pub paused_since_ns: Option<u64>,
    pub started_paused: bool,
    pub has_exited: bool,
    pub is_supervised: bool,
    pub is_traced: bool,
    pub ran_out_of_space: bool,
    pub ran_out_of_memory: bool,
    /// Whether the trace stops early, for want of room.
    pub has_cut_trace: bool,
    /// Whether it went past a limit of [`crate::labels`].
    pub has_too_many_labels: bool,
    /// The calls for which there was no room to make a node.
    pub lost_calls: u64,
    pub has_panicked: bool,
    /// Whether any hook was called. If not, it has only samples.
    pub is_hooked: bool,
    pub is_sampled: bool,
    pub has_unsampled_threads: bool,
    /// Whether it was not sampled because of its sanitizer.
    pub is_sanitized: bool,
    /// Whether some samples lack their inner frames, for want of room.
    pub has_cut_stacks: bool,
    pub samples: RecordedSamples,
    /// 0 if it ended without `exit`, before a sample had seen it grow.
    pub peak_resident_bytes: u64,
    pub modules: Vec<RecordedModule<'a>>,
    pub stacks: HashMap<u32, Stack<'a>>,
    pub script_frames: HashMap<u64, ReadScriptFrame<'a>>,
    /// Parents come before their children. A running process may have one that was not yet read.
    pub nodes: Vec<RecordedNode<'a>>,
    pub work: Vec<RecordedWork>,
    /// How often a kernel's work was declared, whether or not a kernel came.
    pub kernel_declarations: u64,
    pub holdings: MemoryRecords<'a>,
    pub metadata: Vec<(&'a [u8], &'a [u8])>,
    /// Each warning, and how often it came.
    pub notices: Vec<(&'a [u8], u64)>,
    /// Each GPU runtime's name, and its count of launches against the device's reports.
    pub awaited: Vec<(&'a str, format::AwaitedCounts)>,
    pub devices: Vec<format::DeviceTotals>,
    pub idle: Vec<format::IdleTally>,
}

/// An executable or library.
#[derive(Debug)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct RecordedModule<'a> {
    pub id: u32,
    pub path: &'a Path,
    pub build_id: &'a [u8],
    pub modified_ns: Option<u64>,
    pub is_program: bool,
    /// Whether the path is the kernel's, with links resolved, and not the loader's.
    pub is_resolved: bool,
}

/// A frame that was named in the process.
#[derive(Debug)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct ReadScriptFrame<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub is_plumbing: bool,
    /// Whether the line is only the first of a statement around the place.
    pub is_enclosing: bool,
}

/// A call stack.
#[derive(Debug)]
pub struct Stack<'a> {
    /// Return addresses and scripts' frames, innermost first.
    pub levels: Vec<Place>,
    /// An OpenMP construct's outlined function.
    pub body: Option<Place>,
    /// An OpenMP construct's location, as clang writes it.
    pub location: Option<&'a str>,
}

/// One thread's node of the call tree.
#[derive(Debug)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct RecordedNode<'a> {
    pub id: u32,
    /// 0 at the root.
    pub parent: u32,
    pub stack: u32,
    pub kind: Kind,
    pub label: &'a [u8],
    pub runtime: &'a str,
    pub operation: &'a str,
    /// Whether its parent is on another thread.
    pub is_adopted: bool,
    pub is_on_lead: bool,
    /// A copy's bytes, a region's repetitions, or the time of all threads of a member's team.
    pub amount: u64,
    pub shapes: Vec<LaunchShape>,
    pub code: Vec<RecordedCode<'a>>,
    pub host: Durations,
    /// When it began, if it never ended.
    pub open_since_ns: Option<u64>,
    /// For each thread that handed its work to a device: how many launches, and their times.
    pub device: Vec<(u64, Durations)>,
}

/// Code that a node ran on a device.
#[derive(Debug, Clone, Copy)]
pub struct RecordedCode<'a> {
    /// The file beside the recording that holds it.
    pub module: crate::code::CodeHash,
    /// The kernel's name in that.
    pub symbol: &'a [u8],
    /// The options that it was built with; empty if they are not known.
    pub options: &'a [u8],
}

/// Statistics of durations.
#[derive(Debug, Clone, Copy, Default)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct Durations {
    pub count: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    /// The sum of squared distances from the mean.
    pub scatter: f64,
    pub buckets: Buckets,
}

/// One finished launch of a trace.
#[derive(Debug)]
#[expect(missing_docs, reason = "the plain fields explain themselves")]
pub struct RecordedLaunch {
    pub node: u32,
    pub thread: u32,
    pub start_ns: u64,
    pub host_ns: u64,
    /// The delay from the launch to the device's start, and the device's time.
    pub device: Option<(u64, u64)>,
    pub bytes: u64,
    pub shape: LaunchShape,
    pub lane: Lane,
}

struct RecordingReader<'a> {
    header: Header,
    recording: Recording<'a>,
    devices: Vec<format::Device>,
    sizes: Vec<format::NodeShape>,
    /// By node.
    spreads: HashMap<u64, Buckets>,
    recent: HashMap<u32, Vec<u32>>,
    code: Vec<(u32, RecordedCode<'a>)>,
    last_tick: u64,
}

impl<'a> RecordingReader<'a> {
    fn new(header: Header) -> Self {
        let has = |flag| header.flags & flag != 0;
        let recording = Recording {
            pid: header.pid,
            parent_pid: header.parent_pid,
            start_ns: header.start_monotonic_ns,
            start_unix_ns: header.start_unix_ns,
            paused_ns: header.paused_ns,
            paused_since_ns: (header.paused_since_ns > 0).then_some(header.paused_since_ns),
            started_paused: has(format::STARTED_PAUSED),
            has_exited: header.exit_tick != 0,
            is_supervised: has(format::SUPERVISED),
            ran_out_of_space: has(format::COULD_NOT_GROW),
            ran_out_of_memory: has(format::OUT_OF_MEMORY),
            has_cut_trace: has(format::TRACE_STOPPED),
            has_too_many_labels: has(format::TOO_MANY_LABELS),
            lost_calls: header.lost_calls,
            peak_resident_bytes: header.peak_resident_bytes,
            has_panicked: has(format::PANICKED),
            is_traced: has(format::TRACED),
            is_hooked: has(format::HOOKED),
            is_sampled: has(format::SAMPLED),
            has_unsampled_threads: has(format::THREADS_UNSAMPLED),
            is_sanitized: has(format::SANITIZED),
            has_cut_stacks: has(format::TOO_MANY_STACKS),
            holdings: MemoryRecords { tick_length: header.tick_length, ..Default::default() },
            ..Recording::default()
        };
        RecordingReader {
            header,
            recording,
            devices: Vec::new(),
            sizes: Vec::new(),
            spreads: HashMap::new(),
            recent: HashMap::new(),
            code: Vec::new(),
            last_tick: header.exit_tick.max(header.start_tick),
        }
    }

    fn read(&mut self, tag: u32, record: &'a [u8]) -> Option<()> {
        match tag {
            0 => {}
            format::Module::TAG => self.recording.modules.push(module(record)?),
            format::StackRecord::TAG => self.recording.stacks.extend([stack(record)?]),
            format::ThreadNode::TAG => self.read_node(record)?,
            format::Device::TAG => self.devices.push(split(record)?.0),
            format::DeviceTotals::TAG => self.recording.devices.push(split(record)?.0),
            format::IdleTally::TAG => self.recording.idle.push(split(record)?.0),
            format::NodeShape::TAG => self.sizes.push(split(record)?.0),
            format::WorkTally::TAG => {
                work::add(&mut self.recording, split(record)?.0, self.header.tick_length)?
            }
            format::NodeHistogram::TAG => {
                let (format::NodeHistogram { node, buckets }, _) = split(record)?;
                self.spreads.insert(node, buckets);
            }
            format::KernelCode::TAG => {
                let (code, text) = split::<format::KernelCode>(record)?;
                let (symbol, options) = text.split_at_checked(code.symbol_size as usize)?;
                let module = crate::code::CodeHash(code.module);
                self.code.push((code.node, RecordedCode { module, symbol, options }));
            }
            format::ScriptRecord::TAG => {
                let (frame, text) = split::<format::ScriptRecord>(record)?;
                let (function, file) =
                    str::from_utf8(text).ok()?.split_at_checked(frame.function_size as usize)?;
                let (is_plumbing, is_enclosing) = (frame.is_plumbing != 0, frame.is_enclosing != 0);
                let read =
                    ReadScriptFrame { function, file, line: frame.line, is_plumbing, is_enclosing };
                self.recording.script_frames.insert(frame.id.into(), read);
            }
            format::SampledFrame::TAG => {
                let (frame, _) = split::<format::SampledFrame>(record)?;
                self.recording.samples.frames.insert(frame.id, frame);
            }
            format::JitNames::TAG => {
                let (names, ids) = split::<format::JitNames>(record)?;
                let ids = ids.chunks_exact(size_of::<u32>()).map(pod_read_unaligned).collect();
                self.recording.samples.jit_names.insert(names.address, ids);
            }
            SpaceRecord::TAG => self.recording.holdings.spaces.push(split(record)?),
            HolderRecord::TAG => self.recording.holdings.holders.push(split(record)?),
            BandRecord::TAG => self.recording.holdings.bands.push(split(record)?.0),
            RefusalRecord::TAG => self.recording.holdings.refusal = Some(split(record)?.0),
            format::Notice::TAG => {
                let (notice, text) = split::<format::Notice>(record)?;
                self.recording.notices.push((text, notice.count));
            }
            format::AwaitedCounts::TAG => {
                let (counts, runtime) = split(record)?;
                self.recording.awaited.push((str::from_utf8(runtime).ok()?, counts));
            }
            format::Metadata::TAG => {
                let (pair, text) = split::<format::Metadata>(record)?;
                self.recording
                    .metadata
                    .push(text.split_at_checked(pair.key_size.try_into().ok()?)?);
            }
            format::Command::TAG => {
                let arguments = record.strip_suffix(&[0]).unwrap_or(record);
                self.recording.arguments = arguments.split(|&byte| byte == 0).collect();
            }
            _ => return None,
        }
        Some(())
    }

    fn read_node(&mut self, record: &'a [u8]) -> Option<()> {
        let (node, tail) = split::<format::ThreadNode>(record)?;
        let (label, tail) = tail.split_at_checked(node.label_size as usize)?;
        let (runtime, operation) =
            str::from_utf8(tail).ok()?.split_at_checked(node.runtime_size as usize)?;
        let mark = node.mark & !format::OPEN;
        self.last_tick = self.last_tick.max(mark);
        let recent = &node.recent[..node.host.count as usize % format::RECENT];
        let rate = Rate::new(self.header.tick_length);
        self.recent.insert(node.id, recent.iter().map(|time| time.step(rate)).collect());
        self.recording.nodes.push(RecordedNode {
            id: node.id,
            parent: (node.parent < node.id).then_some(node.parent)?,
            stack: node.stack,
            kind: Kind::from_code(node.kind)?,
            label,
            runtime,
            operation,
            is_adopted: node.flags & format::ADOPTED != 0,
            is_on_lead: node.flags & format::ON_LEAD != 0,
            amount: match node.kind == Kind::Member as u8 {
                true => scale(node.amount, self.header.tick_length),
                false => node.amount,
            },
            shapes: Vec::new(),
            host: times(&node.host, Buckets::default(), self.header.tick_length),
            code: Vec::new(),
            open_since_ns: (node.mark != mark).then(|| self.instant(mark)),
            device: Vec::new(),
        });
        Some(())
    }

    /// `None` if it has not ended.
    fn event(&self, event: format::Event) -> Option<RecordedLaunch> {
        let format::Event { node, thread, start_tick, end_tick, bytes, shape, lane, .. } = event;
        let start_ns = self.instant(start_tick);
        let host_ns = scale(end_tick.saturating_sub(start_tick), self.header.tick_length);
        let device = event.device_ns.checked_sub(1).map(|ns| (event.device_delay_ns, ns));
        (end_tick != 0).then_some(RecordedLaunch {
            node,
            thread,
            start_ns,
            host_ns,
            device,
            bytes,
            shape,
            lane,
        })
    }

    /// A span may have begun just before the recording did.
    fn instant(&self, tick: u64) -> u64 {
        let Header { start_tick, start_monotonic_ns: start, tick_length, .. } = self.header;
        let distance = scale(tick.abs_diff(start_tick), tick_length);
        if tick < start_tick {
            start.saturating_sub(distance)
        } else {
            start.saturating_add(distance)
        }
    }

    fn finish(mut self) -> Recording<'a> {
        let Header { last_seen_ns, paused_ns, paused_since_ns, exit_tick, .. } = self.header;
        let seen_ns = if paused_since_ns > 0 { paused_since_ns } else { last_seen_ns };
        let seen_ns = if exit_tick == 0 { seen_ns.saturating_sub(paused_ns) } else { 0 };
        self.recording.end_ns = self.instant(self.last_tick).max(seen_ns);
        let nodes = &mut self.recording.nodes;
        nodes.sort_unstable_by_key(|node| node.id);
        for node in nodes.iter_mut() {
            let counted = self.spreads.remove(&node.id.into()).unwrap_or_default();
            node.host.buckets = counted.with(&self.recent.remove(&node.id).unwrap_or_default());
        }
        for device in self.devices {
            if let Ok(at) = nodes.binary_search_by_key(&device.node, |node| node.id.into()) {
                nodes[at]
                    .device
                    .push((device.launched, times(&device.timed, device.buckets, 1 << 32)));
            }
        }
        for (node, code) in self.code {
            if let Ok(at) = nodes.binary_search_by_key(&node, |node| node.id) {
                nodes[at].code.push(code);
            }
        }
        for sizes in self.sizes {
            if let Ok(at) = nodes.binary_search_by_key(&sizes.node, |node| node.id.into()) {
                nodes[at].shapes.push(sizes.shape);
            }
        }
        self.recording
    }
}

fn split<Body: Pod>(bytes: &[u8]) -> Option<(Body, &[u8])> {
    let (body, tail) = bytes.split_at_checked(size_of::<Body>())?;
    Some((pod_read_unaligned(body), tail))
}

fn module(record: &[u8]) -> Option<RecordedModule<'_>> {
    let (module, tail) = split::<format::Module>(record)?;
    let (build_id, path) = tail.split_at_checked(module.build_id_size.into())?;
    Some(RecordedModule {
        id: module.id,
        path: Path::new(OsStr::from_bytes(path)),
        build_id,
        modified_ns: (module.modified_ns != 0).then_some(module.modified_ns),
        is_program: module.is_program != 0,
        is_resolved: module.is_resolved != 0,
    })
}

fn stack(record: &[u8]) -> Option<(u32, Stack<'_>)> {
    let (stack, tail) = split::<format::StackRecord>(record)?;
    let (levels, location) = tail.split_at_checked(stack.depth as usize * size_of::<Place>())?;
    let levels = levels.chunks_exact(size_of::<Place>()).map(pod_read_unaligned).collect();
    let body = (stack.body.module != 0).then_some(stack.body);
    let location = str::from_utf8(location).ok().filter(|text| !text.is_empty());
    Some((stack.id, Stack { levels, body, location }))
}

fn scale(ticks: u64, tick_length: u64) -> u64 {
    ((u128::from(ticks) * u128::from(tick_length)) >> 32).try_into().unwrap_or(u64::MAX)
}

fn times(tally: &Tally, buckets: Buckets, tick_length: u64) -> Durations {
    if tally.count == 0 {
        return Durations::default();
    }
    let scatter = tally
        .sum_of_squares()
        .saturating_sub(u128::from(tally.total).pow(2) / u128::from(tally.count));
    Durations {
        count: tally.count,
        total_ns: scale(tally.total, tick_length),
        min_ns: scale(!tally.not_min, tick_length),
        max_ns: scale(tally.max, tick_length),
        scatter: scatter as f64 * (tick_length as f64 / 2f64.powi(32)).powi(2),
        buckets,
    }
}
