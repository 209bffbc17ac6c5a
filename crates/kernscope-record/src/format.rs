//! The recording: one file per process, mapped into it and updated in place.
//!
//! The file is a run of [`BLOCK`]s in native byte order. The first holds the [`Header`] alone.
//! The others hold records, each a [`Head`], a body of the struct that its tag names, and a tail,
//! padded to 8 bytes. A record may span blocks. A head of zeros means "go to the next block". A
//! block of [`Event`]s holds nothing else.
//!
//! A head's size is written first and its tag last, so a process killed at any instant leaves
//! whole records and at most one untagged one per thread. Records refer to each other by ids
//! from one counter: 0 is none, and a node's id is greater than its parent's.
//!
//! A recording is read by the kernscope that made it. Profiles are what lasts.

use bytemuck::{Pod, Zeroable};

use crate::buckets::{Brief, Buckets};
use crate::rarely;

/// The first bytes of a recording.
pub const MAGIC: [u8; 24] = *b"kernscope recording\n\0\0\0\0";
pub(crate) const VERSION: u32 = 5;
/// A multiple of every page size in use.
pub(crate) const BLOCK: usize = 64 * 1024;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 24],
    pub version: u32,
    /// [`SUPERVISED`] and the like.
    pub flags: u32,
    pub pid: u32,
    pub parent_pid: u32,
    pub start_tick: u64,
    /// `CLOCK_MONOTONIC` and `CLOCK_REALTIME` at `start_tick`.
    pub start_monotonic_ns: u64,
    pub start_unix_ns: u64,
    /// Nanoseconds per tick, times 2^32.
    pub tick_length: u64,
    /// 0 unless the process called `exit`.
    pub exit_tick: u64,
    /// The length of the pauses that are over. Ticks stand still during them.
    pub paused_ns: u64,
    /// When the present pause began, on `CLOCK_MONOTONIC`; else 0.
    pub paused_since_ns: u64,
    /// The calls for which there was no room to make a node.
    pub lost_calls: u64,
    /// How much of the file its writers have taken.
    pub length: u64,
    /// The address of the process's [`Beacon`](crate::beacon::Beacon).
    pub beacon: u64,
    /// When it was last sampled, on `CLOCK_MONOTONIC`.
    pub last_seen_ns: u64,
    /// The lead thread's processor time at its last sample, which an `exec` does not reset.
    pub lead_cpu_ns: u64,
    /// The most memory that was resident, as far as samples and the exit have seen.
    pub peak_resident_bytes: u64,
    pub last_id: u32,
    pub unused: u32,
}

pub(crate) const SUPERVISED: u32 = 1;
pub(crate) const TRACED: u32 = 2;
pub(crate) const COULD_NOT_GROW: u32 = 4;
pub(crate) const PANICKED: u32 = 8;
pub(crate) const STARTED_PAUSED: u32 = 16;
pub(crate) const OUT_OF_MEMORY: u32 = 32;
pub(crate) const TRACE_STOPPED: u32 = 64;
pub(crate) const TOO_MANY_LABELS: u32 = 128;
/// The file is locked for as long as any process has it mapped.
pub(crate) const LOCKED: u32 = 256;
/// A hook has been called, so that it holds more than samples.
pub(crate) const HOOKED: u32 = 1 << 16;
pub(crate) const SAMPLED: u32 = 1 << 17;
/// Some thread could not be given a timer.
pub(crate) const THREADS_UNSAMPLED: u32 = 1 << 18;
/// Later samples have only their innermost frames.
pub(crate) const TOO_MANY_STACKS: u32 = 1 << 19;
/// It is built with a sanitizer under which no sample can be taken.
pub(crate) const SANITIZED: u32 = 1 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Head {
    /// Of the body and tail, without padding.
    pub size: u32,
    pub tag: u32,
}

/// The body of a record.
pub(crate) trait Record: Pod {
    const TAG: u32;
}

macro_rules! tags {
    ($($record:ident = $tag:literal),*) => { $(impl Record for $record { const TAG: u32 = $tag; })* };
}
// Those from 40 on are in `holdings`.
tags!(
    Module = 1,
    StackRecord = 2,
    ThreadNode = 3,
    Device = 4,
    Event = 5,
    Notice = 7,
    Metadata = 8,
    Command = 9,
    ScriptRecord = 10,
    NodeShape = 11,
    KernelCode = 12,
    NodeHistogram = 13,
    AwaitedCounts = 14,
    SampledFrame = 15,
    JitNames = 16,
    WorkTally = 19,
    DeviceTotals = 20,
    IdleTally = 21
);

/// Running statistics of durations. Integers, so that the program's floating-point flags stay.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Tally {
    pub count: u64,
    pub total: u64,
    /// The complement of the least, so that all zeros is an empty tally.
    pub not_min: u64,
    pub max: u64,
    /// The sum of squares, low word first.
    pub squares: [u64; 2],
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, duration: u64) {
        let squares = self.sum_of_squares().wrapping_add(u128::from(duration).pow(2));
        self.squares = [squares as u64, (squares >> 64) as u64];
        self.total = self.total.wrapping_add(duration);
        if !duration > self.not_min {
            rarely();
            self.not_min = !duration;
        }
        if duration > self.max {
            rarely();
            self.max = duration;
        }
        self.count += 1;
    }

    #[inline(always)]
    pub fn sum_of_squares(&self) -> u128 {
        u128::from(self.squares[0]) | u128::from(self.squares[1]) << 64
    }
}

/// Tail: the build id, then the path.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Module {
    pub id: u32,
    pub build_id_size: u16,
    pub is_program: u8,
    /// Whether the path is the kernel's, with links resolved, and not the loader's.
    pub is_resolved: u8,
    /// The file's modification time, where there is no build id; else 0.
    pub modified_ns: u64,
}

/// A place in a module, as the module's own headers count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Place {
    /// The module's id. In a stack, 0 means that the offset is the id of a script's frame.
    pub module: u64,
    /// The address within it.
    pub offset: u64,
}

impl Place {
    /// In place of a module, in a sample: the offset is an address in code that Julia compiled.
    pub const JIT: u64 = u64::MAX;
    /// The root of the lead thread's samples in a scope. The offset is the node's id, or 0.
    pub(crate) const LEAD_SCOPE: u64 = u64::MAX - 1;
    /// Likewise, for any other thread.
    pub(crate) const SCOPE: u64 = u64::MAX - 2;
    /// The root of samples that were taken on behalf of the lead thread's frame with this id.
    pub(crate) const ON_BEHALF: u64 = u64::MAX - 3;
    /// No frame, but an entry of an index. The offset is a hash, and the id a script's frame's.
    pub(crate) const KEY: u64 = u64::MAX - 4;
    /// Time before the sampler started, in which the program and its libraries were loaded.
    pub const LOADING: u64 = u64::MAX - 5;
}

/// What the samples of one stack stand for.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SampleCounts {
    /// How many there were.
    pub samples: u64,
    /// Processor time.
    pub cpu_ns: u64,
    /// The part of that which was spent in the operating system.
    pub system_ns: u64,
    /// The part of that which went to page faults.
    pub fault_ns: u64,
    /// How many page faults.
    pub faults: u64,
    /// Time asleep.
    pub blocked_ns: u64,
    /// The time for which the lead thread was ready to run, and had no core.
    pub queued_ns: u64,
}

/// One frame in a thread's tree of sampled stacks, and the samples that ended in it.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct SampledFrame {
    pub id: u32,
    /// Its caller. The top of each thread's tree has none, and no place.
    pub parent: u32,
    /// As a return address. For the instruction that was running, it is one byte past its start.
    pub place: Place,
    pub counts: SampleCounts,
    /// For the sampler's own look-ups: the addresses of its caller, of one callee, and of two of
    /// its caller's other callees.
    pub caller: u64,
    pub callee: u64,
    pub siblings: [u64; 2],
}

/// The name of an address in [`Place::JIT`]. Tail: the ids of scripts' frames, innermost first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct JitNames {
    pub address: u64,
}

/// Tail: the function, then the file.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ScriptRecord {
    pub id: u32,
    pub line: u32,
    pub function_size: u32,
    pub is_plumbing: u16,
    /// Whether the line is only the first of a statement around the place.
    pub is_enclosing: u16,
}

/// Tail: `depth` levels as [`Place`]s, innermost first, then a pragma's location text.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct StackRecord {
    pub id: u32,
    pub depth: u32,
    /// An OpenMP construct's outlined function.
    pub body: Place,
}

/// One thread's node of the call tree. Tail: the label, the runtime, the operation.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ThreadNode {
    pub id: u32,
    pub parent: u32,
    pub stack: u32,
    pub label_size: u32,
    /// For the recorder's own look-ups: the address of its category, that of the node that came
    /// next last time, and the memo's leaf for its stack.
    pub category: u64,
    pub successor: u64,
    pub leaf: u32,
    pub runtime_size: u16,
    pub kind: u8,
    /// [`ADOPTED`] and [`ON_LEAD`].
    pub flags: u8,
    /// The tick of its last begin with [`OPEN`] set, or of its last end.
    pub mark: u64,
    /// In ticks.
    pub host: Tally,
    /// A copy's bytes, a region's repetitions, or the ticks of all threads of a member's team.
    pub amount: u64,
    /// The last `host.count % RECENT` times. They go to its [`NodeHistogram`] in batches,
    /// since a histogram in each node would crowd thousands of nodes out of the cache.
    pub recent: [Brief; RECENT],
    /// The address of its [`NodeHistogram`], from the first batch on.
    pub spread: u64,
}

/// Its parent is on another thread.
pub(crate) const ADOPTED: u8 = 1;
pub(crate) const ON_LEAD: u8 = 2;

pub(crate) const RECENT: usize = 16;

/// The histogram of a node's host times, in nanoseconds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct NodeHistogram {
    pub node: u64,
    pub buckets: Buckets,
}

pub(crate) const OPEN: u64 = 1 << 63;

/// The device's time for what one thread launched under one node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Device {
    pub node: u64,
    pub launched: u64,
    /// In nanoseconds.
    pub timed: Tally,
    pub buckets: Buckets,
}

/// The work that one thread has declared for one node.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct WorkTally {
    pub node: u64,
    pub calls: u64,
    /// The sums, each with its low word first.
    pub bytes: [u64; 2],
    pub flops: [u64; 2],
    /// The bytes and operations of the first call, and how many calls had others.
    pub first: [u64; 2],
    pub unlike_first: u64,
    /// For a region: the times of those calls. A kernel's node has no others.
    pub region_ticks: Tally,
}

impl WorkTally {
    /// In place of a node: it counts the declarations for kernels, whatever became of them.
    pub const OF_DECLARATIONS: u32 = u32::MAX;

    pub fn add(&mut self, bytes: u64, flops: u64) {
        for (sum, amount) in [(&mut self.bytes, bytes), (&mut self.flops, flops)] {
            let (low, carry) = sum[0].overflowing_add(amount);
            *sum = [low, sum[1] + u64::from(carry)];
        }
        if self.calls == 0 {
            self.first = [bytes, flops];
        }
        self.unlike_first += u64::from(self.first != [bytes, flops]);
        self.calls += 1;
    }
}

/// The launches of a runtime whose device reports them later. Tail: the runtime's name.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct AwaitedCounts {
    /// How many there were.
    pub launched: u64,
    /// How many of them the device has reported.
    pub reported: u64,
    /// The bits of each [`Loss`](crate::hooks::Loss) that happened.
    pub losses: u64,
}

/// One device's time so far, in nanoseconds.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DeviceTotals {
    /// What [`IdleTally`] knows it by.
    pub id: u32,
    /// As in [`Lane`].
    pub device: u32,
    /// 0 if that is not known.
    pub multiprocessors: u32,
    /// Whether some work was reported too late to be set against the rest.
    pub has_late_work: u32,
    /// From its first work to its last.
    pub span_ns: u64,
    /// The union of its work.
    pub busy_ns: u64,
    /// One more than the time in which only collectives ran; 0 if none did.
    pub exposed_ns: u64,
}

/// The parts of a device's gaps in which the host was in one place, before one sort of work.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct IdleTally {
    /// The id of the [`DeviceTotals`].
    pub totals: u32,
    /// A [`HostWhereabouts`](crate::device_timeline::HostWhereabouts).
    pub whereabouts: u32,
    /// The node of those.
    pub node: u32,
    /// The node of the work that ended the gaps.
    pub before: u32,
    /// How many gaps there were.
    pub gaps: u64,
    /// The time of these parts.
    pub total_ns: u64,
}

/// The sizes of a launch. Dimensions that it does not have are 0.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct LaunchShape {
    /// CUDA's and HIP's blocks, OpenCL's global size, or OpenMP's teams.
    pub grid: [u64; 3],
    /// The threads of a block, OpenCL's local size, or OpenMP's threads.
    pub block: [u32; 3],
    /// For each thread.
    pub registers: u32,
    /// Static and dynamic, for each block.
    pub shared_bytes: u32,
    /// For each thread.
    pub local_bytes: u32,
}

/// Where on the devices a launch ran. Each number is one more than its runtime's; 0 is unknown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Lane {
    /// The device.
    pub device: u32,
    /// The queue or stream.
    pub queue: u32,
}

/// One of the shapes that a node was launched in.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct NodeShape {
    pub node: u64,
    pub shape: LaunchShape,
}

/// Code that a node ran on a device. Tail: the kernel's symbol, then the options of its build.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct KernelCode {
    pub node: u32,
    pub symbol_size: u32,
    pub module: u64,
}

/// One launch, under `--trace`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Event {
    pub node: u32,
    pub thread: u32,
    pub start_tick: u64,
    /// 0 until it ends.
    pub end_tick: u64,
    /// From the launch to the device's start.
    pub device_delay_ns: u64,
    /// The duration plus one; 0 until the device reports.
    pub device_ns: u64,
    pub bytes: u64,
    pub shape: LaunchShape,
    pub lane: Lane,
}

/// Tail: a warning.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Notice {
    pub count: u64,
}

/// Tail: the key, then the value. The last record of a key holds.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Metadata {
    pub key_size: u64,
}

/// Tail: the process's arguments, each ending in NUL.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Command {}
