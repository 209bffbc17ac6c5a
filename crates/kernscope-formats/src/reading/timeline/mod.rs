//! The events of any tool's trace, in any order, and the profile that they add up to.
//!
//! An importer notes host [`Slice`]s by thread and device [`Work`]. A kernel belongs to the regions
//! and the stack around its launch: the call with its correlation id, in its process.

mod counted;
mod devices;
mod function_calls;
mod lead;
mod memory;
mod stacks;
mod sweep;

use std::collections::BTreeSet;

use kernscope_profile::devices::IdleCause;
use kernscope_profile::peaks::Peaks;
use kernscope_profile::{Identity, Profile, Shape, merge};
use kernscope_site::Frame;
use rustc_hash::FxHashMap;

use super::{Cause, Options, names};
pub use memory::{MemoryChange, MemoryEvent};
pub use stacks::StackId;
use stacks::TraceStacks;

/// Events that cover less than one part in so many of the stated run are a slice of it.
const LEAST_PART_OF_RUN: u64 = 3;

/// An index of the identities that a timeline has seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// What a stretch of a thread's time is. Of two that coincide, the earlier variant is outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackRole {
    /// The whole stack, for as long as it lasts.
    Stack(StackId),
    /// A function that is running, given as a stack of one frame.
    Function(StackId),
    /// A node of the tree. If it is a call, the slice's tag is its correlation id.
    Node(Label),
    /// An instant whose stack is lent under the slice's tag.
    Lend,
    /// An instant from which the region around it goes by the stack lent under the slice's tag.
    Borrow,
    /// A wait for work that other threads do on this one's behalf.
    Await,
    /// Such work. Unless it has a stack, it goes by that of the one thread that is waiting.
    Assist,
    /// An instant whose place is wanted for the rank's memory event that the slice's tag indexes.
    Memory,
}

/// A stretch of one thread's time. A large trace has millions, so it is kept small.
#[derive(Debug, Clone, Copy)]
pub struct Slice {
    pub start_ns: i64,
    pub ns: u64,
    /// See [`StackRole`]; 0 for none.
    pub tag: u64,
    pub role: StackRole,
}

impl Slice {
    fn end_ns(&self) -> i64 {
        self.start_ns.saturating_add_unsigned(self.ns)
    }

    /// Whether it is a call that may have given a device work.
    fn is_tagged_call(&self) -> bool {
        self.tag != 0 && matches!(self.role, StackRole::Node(_))
    }
}

/// A thread's stack at one instant, and what that says that the thread was doing.
#[derive(Debug, Clone, Copy)]
pub struct TracedStack {
    pub at_ns: i64,
    pub stack: StackId,
    pub cause: IdleCause,
}

/// A host thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostThread {
    pub process: Option<u32>,
    pub id: Option<u64>,
}

/// A kernel, a copy or a whole graph that a device ran.
#[derive(Debug, Clone, Copy)]
pub struct Work {
    pub label: Label,
    pub start_ns: i64,
    pub ns: u64,
    /// That of the call that launched it; 0 for none.
    pub correlation: u64,
    /// The process that launched it, where the file says.
    pub process: Option<u32>,
    pub device: Option<u32>,
    pub queue: Option<u32>,
    pub bytes: Option<u64>,
    pub shape: Shape,
}

impl Work {
    /// With nothing known but its name and time.
    pub fn new(label: Label, start_ns: i64, ns: u64) -> Self {
        let shape = Shape::default();
        let (process, device, queue, bytes) = (None, None, None, None);
        Work { label, start_ns, ns, correlation: 0, process, device, queue, bytes, shape }
    }
}

#[derive(Default)]
pub struct Timeline {
    identities: Vec<Identity>,
    labels: FxHashMap<Identity, Label>,
    stacks: TraceStacks,
    threads: FxHashMap<HostThread, Vec<Slice>>,
    work: Vec<Work>,
    samples: FxHashMap<HostThread, Vec<TracedStack>>,
    /// Allocations and frees.
    pub memory: Vec<MemoryEvent>,
    /// The counts of multiprocessors that the machine's devices have.
    pub multiprocessors: BTreeSet<u64>,
    /// Of the machine's devices.
    pub peaks: Peaks,
    flops: counted::FlopCounts,
    /// How long the run took, if the file says; otherwise it lasts from first event to last.
    pub wall_ns: Option<u64>,
}

impl Timeline {
    pub fn label(&mut self, identity: Identity) -> Label {
        *self.labels.entry(identity).or_insert_with_key(|identity| {
            self.identities.push(identity.clone());
            Label(self.identities.len() as u32 - 1)
        })
    }

    /// The stack of these frames, innermost first; `None` for no frames.
    pub fn stack(&mut self, frames: Vec<Frame>) -> Option<StackId> {
        self.stacks.of(frames)
    }

    pub fn add_slice(&mut self, thread: HostThread, slice: Slice) {
        self.threads.entry(thread).or_default().push(slice);
    }

    /// Says how many floating-point operations the call `slice` did.
    pub fn count_flops(&mut self, thread: HostThread, slice: Slice, flops: f64) {
        if let StackRole::Node(label) = slice.role {
            self.flops.insert((thread, slice.start_ns, slice.ns, label), flops);
        }
    }

    /// Forgets those counts if the machine has a device whose work was not traced, and says so.
    pub fn forget_flops_of_launches(&mut self) -> bool {
        let is_host_alone = self.work.is_empty() && !self.multiprocessors.is_empty();
        is_host_alone && !std::mem::take(&mut self.flops).is_empty()
    }

    pub fn has_thread(&self, thread: HostThread) -> bool {
        self.threads.contains_key(&thread)
    }

    pub fn add_sample(&mut self, thread: HostThread, sample: TracedStack) {
        self.samples.entry(thread).or_default().push(sample);
    }

    pub fn add_work(&mut self, work: Work) {
        self.work.push(work);
    }

    /// The work so far, for what only the rest of the file tells about it.
    pub fn work_mut(&mut self) -> &mut [Work] {
        &mut self.work
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty() && self.work.is_empty()
    }

    /// The profile, in which each process that used a device is a rank.
    pub fn finish(mut self, options: Options) -> Result<Profile, Cause> {
        let (origin_ns, extent_ns) = self.extent();
        let is_whole_run = |&ns: &u64| extent_ns.is_none_or(|it| it >= ns / LEAST_PART_OF_RUN);
        let wall_ns = self.wall_ns.filter(is_whole_run).or(extent_ns);
        let is_asked_for = |identity: &Identity| options.selection.within == Some(&identity.name);
        self.identities.iter_mut().filter(|it| !is_asked_for(it)).for_each(names::drop_step_number);
        // Tools number devices in several ways, so a count is used only if all devices have it.
        let multiprocessors =
            self.multiprocessors.first().filter(|_| self.multiprocessors.len() == 1);
        let multiprocessors = multiprocessors.and_then(|&count| u32::try_from(count).ok());
        let ranks: BTreeSet<u32> = self.work.iter().filter_map(|work| work.process).collect();
        let ranks: Vec<u32> = ranks.into_iter().collect();
        // The other processes, such as a launcher, go with the first.
        let rank_of = |process: Option<u32>| {
            process.and_then(|process| ranks.binary_search(&process).ok()).unwrap_or(0)
        };
        let mut parts = vec![(Vec::new(), Vec::new(), Vec::new()); ranks.len().max(1)];
        for event in &self.memory {
            let events = &mut parts[rank_of(event.thread.process)].2;
            let (start_ns, tag) = (event.in_call_ns, events.len() as u64);
            let slices =
                self.threads.get_mut(&event.thread).filter(|_| event.change != MemoryChange::Freed);
            slices
                .into_iter()
                .for_each(|it| it.push(Slice { start_ns, ns: 0, tag, role: StackRole::Memory }));
            events.push(event);
        }
        for (thread, slices) in self.threads {
            parts[rank_of(thread.process)].0.push((thread, slices));
        }
        for work in &self.work {
            parts[rank_of(work.process)].1.push(work);
        }
        let mut profiles = Vec::new();
        for (threads, work, memory) in parts {
            let events = sweep::RankEvents {
                threads,
                work,
                memory,
                samples: &self.samples,
                flops: &self.flops,
                origin_ns,
                extent_ns,
            };
            let mut profile = sweep::run(&self.identities, &mut self.stacks, events, options)?;
            profile.wall_ns = wall_ns;
            profile.devices.iter_mut().for_each(|it| it.multiprocessors = multiprocessors);
            profiles.push(profile);
        }
        Ok(Profile { peaks: self.peaks, ..merge::sum(profiles) })
    }

    /// The first instant, and the time from it to the last.
    fn extent(&self) -> (i64, Option<u64>) {
        let host = self.threads.values().flatten().map(|slice| (slice.start_ns, slice.ns));
        let spans = host.chain(self.work.iter().map(|work| (work.start_ns, work.ns)));
        let bounds = spans.map(|(start, ns)| (start, start.saturating_add_unsigned(ns)));
        let whole = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        whole.map_or((0, None), |(first, last)| (first, Some(last.abs_diff(first))))
    }
}
