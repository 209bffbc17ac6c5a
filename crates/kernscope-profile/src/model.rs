//! What a profile holds. These types are also the JSON of its file, so a change is a new format.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kernscope_env::Environment;
use kernscope_site::{Frame, Patterns};
use serde::{Deserialize, Serialize};

use crate::activity::{DeviceActivity, RunSelection};
use crate::code::{CodeList, KeptModule};
use crate::function_calls::FunctionCalls;
use crate::holdings::Holdings;
use crate::measured::{Measured, StoredNode};
use crate::omissions::Omissions;
use crate::origin::RunOrigin;
use crate::peaks::Peaks;
use crate::samples::{SampleShares, StackSamples};
use crate::shares::Shares;
use crate::trace::Trace;
use crate::workers::Workers;

/// The deepest tree that a profile may hold, which keeps recursion over it safe.
pub const MAX_DEPTH: usize = 1000;

/// Ends a name that its tool cut short.
pub const ELLIPSIS: char = '…';

/// What one run of a program did. Sites are not chosen yet: nodes keep their whole stacks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// When it began, and of which commit.
    pub origin: RunOrigin,
    /// From the program's start to its end.
    pub wall_ns: Option<u64>,
    /// The time for which recording was paused, which `wall_ns` leaves out.
    pub paused_ns: Option<u64>,
    /// How the program ended.
    pub ending: Option<Ending>,
    /// Every distinct frame.
    pub frames: Vec<Frame>,
    /// Every distinct stack, as indices of `frames`, innermost first.
    pub stacks: Vec<Vec<u32>>,
    /// The call tree. A parent comes before its children.
    pub nodes: Vec<Node>,
    /// Samples of the threads' stacks, if any were taken.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<StackSamples>,
    /// Each launch, if the run was traced.
    pub trace: Option<Trace>,
    /// The calls of a script's functions, if its trace had them.
    #[serde(skip)]
    pub function_calls: Vec<FunctionCalls>,
    /// The time of day from which a recorded trace counts, by which a job's ranks are lined up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_start_unix_ns: Option<u64>,
    /// When each device was busy, and why it was idle. Empty where the source has only sums.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<DeviceActivity>,
    /// By memory space.
    pub memory: BTreeMap<String, Memory>,
    /// Who held it.
    #[serde(skip_serializing_if = "Holdings::is_empty")]
    pub holdings: Holdings,
    /// What the runtimes and the program declared.
    pub metadata: BTreeMap<String, String>,
    /// The patterns that were in force when it was recorded.
    pub patterns: Patterns,
    /// The filter that `kernscope run` was given. It is applied at each report.
    pub filter: Filter,
    /// The modules that hold the kernels' code, by the hash of their content.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, KeptModule>,
    /// What the source files held when it was recorded, by their paths.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, SourceMark>,
    /// The later runs of `run --repeat`; see [`crate::runs`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Profile>,
    /// How many runs it is the mean of, if several.
    #[serde(skip)]
    pub mean_of: Option<u64>,
    /// If it is the sum of separate runs, how many ranks each had. Its ranks then have no shares.
    #[serde(skip)]
    pub sum_of: Vec<usize>,
    /// The machine and packages.
    pub environment: Option<Environment>,
    /// How fast its processors and devices can be.
    #[serde(skip_serializing_if = "Peaks::is_empty")]
    pub peaks: Peaks,
    /// What went wrong while recording or importing.
    pub warnings: Vec<String>,
    /// What is missing from the figures. Add to it with [`Profile::leave_out`].
    #[serde(skip_serializing_if = "Omissions::is_empty")]
    pub omissions: Omissions,
    /// The format that it was imported from, such as `Nsight Systems SQLite`.
    pub source: Option<String>,
    /// Whether the source lists regions without saying what ran inside them.
    pub is_flat: bool,
    /// The time that the source could not place.
    pub gaps: Gaps,
    /// The ranks that the nodes are summed over. Empty for a lone process.
    pub ranks: Vec<Rank>,
    /// How many ranks the source says that its job had. It may hold fewer.
    #[serde(skip)]
    pub world_size: Option<u32>,
    /// The processes and devices that the nodes are summed over.
    pub workers: Workers,
    /// How many tables of one text it is the sum of, if several that are not known to be ranks.
    #[serde(skip)]
    pub tables: Option<usize>,
    /// The host's time in all operators, where a table states that.
    #[serde(skip)]
    pub cpu_total_ns: Option<u64>,
}

/// What tells a source file from a later version of it, and from any other file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceMark {
    /// Of its bytes, in hexadecimal.
    pub sha256: String,
    /// Whether it had changed since the program was built, so that its lines may have moved.
    pub is_newer: bool,
    /// For code that has no file, such as a notebook's cell: the code itself, in place of a hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// Which nodes to show. A pattern is held against a node's name, its path of names joined by `/`,
/// and the file of its site.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// Kinds to take out.
    pub exclude_kinds: Vec<Kind>,
    /// Globs of nodes to take out.
    pub exclude: Vec<String>,
    /// The same, as regular expressions that match anywhere.
    pub exclude_regex: Vec<String>,
    /// Globs of the only nodes to keep, with those around and inside them.
    pub include: Vec<String>,
    /// The same, as regular expressions.
    pub include_regex: Vec<String>,
    /// The name of a region to treat as the whole run.
    pub within: Option<String>,
    /// Where the stretch of the trace to keep begins.
    #[serde(skip)]
    pub from_ns: Option<u64>,
    /// Where it ends.
    #[serde(skip)]
    pub to_ns: Option<u64>,
}

impl Filter {
    /// The part of the run that it selects.
    pub fn selection(&self) -> RunSelection<'_> {
        RunSelection { from_ns: self.from_ns, to_ns: self.to_ns, within: self.within.as_deref() }
    }

    /// Whether it takes nodes out of that part.
    pub fn hides_nodes(&self) -> bool {
        let Filter { exclude, exclude_regex, include, include_regex, .. } = self;
        let patterns = [exclude, exclude_regex, include, include_regex];
        !self.exclude_kinds.is_empty() || patterns.iter().any(|list| !list.is_empty())
    }
}

/// Time that an imported file could not place. Each is `None` where there is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    /// Kernel time whose launch is not in the file.
    pub without_launch_ns: Option<u64>,
    /// Kernel time inside graph launches, each of which has one site for all its kernels.
    pub in_graphs_ns: Option<u64>,
    /// Device time of graphs that were timed whole, so that their kernels are in no row.
    pub whole_graphs_ns: Option<u64>,
    /// Time that a table's own total counts and its rows do not.
    pub missing_ns: Option<u64>,
    /// Host time outside every region.
    pub outside_regions_ns: Option<u64>,
}

/// One of the processes of a profile.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rank {
    /// Its number, where the source gives one.
    pub id: Option<u32>,
    /// From its start to its end.
    pub wall_ns: Option<u64>,
    /// Its part of each node that it ran. Empty where the source has only sums.
    pub shares: Shares,
    /// Its part of the samples.
    #[serde(skip_serializing_if = "SampleShares::is_empty")]
    pub samples: SampleShares,
    /// The most memory that one of its processes had resident.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_resident_bytes: Option<u64>,
    /// The node that it ran on, or else the file that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

/// How a program ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// With this exit code.
    Exited(u8),
    /// By this signal.
    Signalled(u8),
    /// It had not ended when the profile was written.
    Running {
        /// The folder in which it was being recorded.
        recording: PathBuf,
    },
}

/// What a node stands for.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A named span that nests.
    #[default]
    Region,
    /// A parallel loop or a device kernel.
    Kernel,
    /// A kernel inside another of its runtime, whose time already counts it.
    Nested,
    /// One of the steps of a region's repeated work.
    Subkernel,
    /// A move or fill of memory.
    Copy,
    /// A wait for earlier work.
    Fence,
    /// A call into a runtime.
    Api,
    /// A named span that need not nest. Sections are roots, and overlap the other roots.
    Section,
    /// An instant.
    Mark,
    /// A loop, sections or a task in a parallel region. Its time is summed over the threads.
    Work,
    /// A barrier, lock or other wait in a parallel region, likewise.
    Wait,
    /// A function's own time outside every kernel and call, from samples. No node is of this kind.
    HostCode,
}

impl Kind {
    /// Every kind of node.
    pub const ALL: [Kind; 11] = [
        Kind::Region,
        Kind::Kernel,
        Kind::Subkernel,
        Kind::Nested,
        Kind::Copy,
        Kind::Fence,
        Kind::Api,
        Kind::Section,
        Kind::Mark,
        Kind::Work,
        Kind::Wait,
    ];

    /// Whether it is a part of what a team of threads does, and so no part of any one's elapsed time.
    pub fn is_team_part(self) -> bool {
        matches!(self, Kind::Work | Kind::Wait)
    }

    /// Its name in reports and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Region => "region",
            Kind::Kernel => "kernel",
            Kind::Nested => "nested",
            Kind::Subkernel => "subkernel",
            Kind::Copy => "copy",
            Kind::Fence => "fence",
            Kind::Api => "api",
            Kind::Section => "section",
            Kind::Mark => "mark",
            Kind::Work => "work",
            Kind::Wait => "wait",
            Kind::HostCode => "host_code",
        }
    }
}

/// What tells one node from another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// An index of [`Profile::nodes`].
    pub parent: Option<u32>,
    /// What it stands for.
    pub kind: Kind,
    /// Its label, or its demangled name in full.
    pub name: String,
    /// Whether a compiler made the name, so that it may be shortened.
    pub is_symbol: bool,
    /// Such as `Kokkos`.
    pub runtime: Option<String>,
    /// The runtime's word for it, such as `parallel_for`.
    pub operation: Option<String>,
    /// An index of [`Profile::stacks`].
    pub stack: Option<u32>,
    /// Whether it ran on another thread than its parent, whose self time it then leaves alone.
    pub is_adopted: bool,
}

/// One node of the call tree.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredNode<Identity>")]
pub struct Node {
    /// What it is, and where.
    #[serde(flatten)]
    pub identity: Identity,
    /// Its figures.
    #[serde(flatten)]
    pub measured: Measured,
    /// A kernel's code.
    #[serde(skip_serializing_if = "CodeList::is_empty")]
    pub code: CodeList,
}

impl Identity {
    /// Whether it is a copy that is known to be from or to pageable memory.
    pub fn is_pageable_copy(&self) -> bool {
        let operation = self.operation.as_deref().unwrap_or_default();
        self.kind == Kind::Copy
            && (self.name.contains("Pageable") || operation.contains("pageable"))
    }
}

impl From<StoredNode<Identity>> for Node {
    fn from(stored: StoredNode<Identity>) -> Node {
        let (identity, measured, code) = stored.into_parts();
        Node { identity, measured, code }
    }
}

impl Node {
    /// A node with no code.
    pub fn new(identity: Identity, measured: Measured) -> Node {
        Node { identity, measured, code: CodeList::default() }
    }

    /// The operation of a subkernel that a report has made of a launch site.
    pub const AUTOMATIC: &str = "launch site";

    /// Whether it is such a subkernel.
    pub fn is_automatic(&self) -> bool {
        let Identity { kind, operation, .. } = &self.identity;
        *kind == Kind::Subkernel && operation.as_deref() == Some(Self::AUTOMATIC)
    }

    /// Notes that it ran this code.
    pub fn add_code(&mut self, code: &CodeList) {
        self.code.merge(code, usize::MAX);
    }
}

/// The use of one memory space.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// The most that one process held at once.
    pub peak_bytes: u64,
    /// How many allocations there were.
    pub allocations: u64,
}

impl Memory {
    /// Adds what one more process used of the same space.
    pub(crate) fn merge(&mut self, other: Memory) {
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
        self.allocations = self.allocations.saturating_add(other.allocations);
    }
}

impl Profile {
    /// How many ranks the nodes are summed over.
    pub fn rank_count(&self) -> usize {
        self.ranks.len().max(1)
    }

    /// How many ranks shared a node's processors, as the mean of the nodes, rounded.
    pub fn ranks_on_a_node(&self) -> u32 {
        let in_this = || {
            let mean = crate::peaks::on_a_node(self.ranks.iter().map(|rank| &rank.origin));
            // Separate runs did not share anything.
            self.sum_of.iter().max().map_or(mean, |&most| mean.min(most.max(1) as u32))
        };
        self.peaks.ranks_on_a_node.unwrap_or_else(in_this)
    }

    /// What each of the ranks is called: its id if all have their own, or else its position.
    pub fn rank_numbers(&self) -> Vec<u32> {
        let ids: Option<Vec<u32>> = self.ranks.iter().map(|rank| rank.id).collect();
        let are_distinct = |ids: &Vec<u32>| BTreeSet::from_iter(ids).len() == ids.len();
        ids.filter(are_distinct).unwrap_or_else(|| (0..self.ranks.len() as u32).collect())
    }

    /// The wall time of all ranks together, which is what a node's time is a share of.
    pub fn summed_wall_ns(&self) -> Option<u64> {
        if self.ranks.is_empty() {
            return self.wall_ns;
        }
        self.ranks.iter().map(|rank| rank.wall_ns).fold(Some(0), crate::stats::sum)
    }

    /// The frames of a node's stack, innermost first.
    pub fn stack_of(&self, node: &Node) -> Vec<&Frame> {
        self.frames_of(node.identity.stack)
    }

    /// The frames of one of its stacks, likewise.
    pub fn frames_of(&self, stack: Option<u32>) -> Vec<&Frame> {
        let indices = stack.map_or(&[][..], |stack| &self.stacks[stack as usize]);
        indices.iter().map(|&frame| &self.frames[frame as usize]).collect()
    }

    pub(crate) fn check_samples(&self, nodes: usize) -> Result<(), String> {
        let is_beyond = |index: Option<u32>, length| index.is_some_and(|it| it as usize >= length);
        let mut places = self.samples.iter().map(|sample| sample.place);
        let mut shares = self.ranks.iter().flat_map(|rank| rank.samples.iter());
        if places.any(|it| is_beyond(it.node, nodes) || is_beyond(it.stack, self.stacks.len()))
            || shares.any(|(at, _)| at as usize >= self.samples.len())
        {
            return Err("a sample refers to a node or stack that is not there".into());
        }
        Ok(())
    }

    /// Checks what the views rely on: every index is in range, and the tree is not too deep.
    pub fn check(&self) -> Result<(), String> {
        if self.repeats.iter().any(|run| !run.repeats.is_empty()) {
            return Err("a repeated run holds runs of its own".into());
        }
        self.repeats.iter().try_for_each(Profile::check)?;
        if self.stacks.iter().flatten().any(|&frame| frame as usize >= self.frames.len()) {
            return Err("a stack refers to a frame that is not there".into());
        }
        let mut depths: Vec<usize> = Vec::with_capacity(self.nodes.len());
        for (index, Node { identity, .. }) in self.nodes.iter().enumerate() {
            if identity.stack.is_some_and(|stack| stack as usize >= self.stacks.len()) {
                return Err(format!("node {index} refers to a stack that is not there"));
            }
            let above = identity.parent.map_or(Some(&0), |parent| depths.get(parent as usize));
            let depth = above.ok_or_else(|| format!("node {index} comes before its parent"))? + 1;
            if depth > MAX_DEPTH {
                return Err(format!("its tree is deeper than the limit of {MAX_DEPTH} levels"));
            }
            depths.push(depth);
        }
        let (node, rank) = self.trace.as_ref().map(Trace::highest_indices).unwrap_or_default();
        if node.is_some_and(|node| node as usize >= self.nodes.len()) {
            return Err("a launch refers to a node that is not there".into());
        }
        if rank.is_some_and(|rank| rank as usize >= self.ranks.len()) {
            return Err("a launch refers to a rank that is not there".into());
        }
        let is_sound = |device: &DeviceActivity| {
            device.is_within(self.nodes.len(), self.stacks.len())
                && (device.rank as usize) < self.rank_count()
        };
        if !self.devices.iter().all(is_sound) {
            return Err("a device refers to a node, stack or rank that is not there".into());
        }
        if !self.holdings.is_within(self.stacks.len(), self.rank_count()) {
            return Err("an allocation refers to a stack or rank that is not there".into());
        }
        self.check_samples(self.nodes.len())?;
        let lists = self.ranks.iter().map(|rank| &rank.shares).chain(&self.workers.shares);
        let mut shares = lists.flat_map(Shares::iter);
        if shares.any(|share| share.node as usize >= self.nodes.len()) {
            return Err("a rank refers to a node that is not there".into());
        }
        Ok(())
    }
}
