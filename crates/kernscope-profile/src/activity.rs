//! When each device was busy, and what the host was doing while it was not.
//!
//! Busy time is the union of a device's work. Each gap between its first and last work is cut into
//! pieces, and each piece is blamed on one thing, so the pieces add up to span less busy.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::measured::divided;
use crate::stats::either;

/// The part of a run that a report is about. Instants count from the start of the trace.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct RunSelection<'a> {
    /// Where it begins.
    pub from_ns: Option<u64>,
    /// Where it ends.
    pub to_ns: Option<u64>,
    /// The name of the regions whose work it is.
    pub within: Option<&'a str>,
}

impl RunSelection<'_> {
    /// From its beginning to its end.
    pub fn stretch(&self) -> Range<u64> {
        self.from_ns.unwrap_or(0)..self.to_ns.unwrap_or(u64::MAX)
    }
}

/// One process's use of one device.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceActivity {
    /// An index of the profile's ranks; 0 for a lone process.
    pub rank: u32,
    /// The device's number, where the source gives one.
    pub device: Option<u32>,
    /// How many multiprocessors or compute units it has.
    pub multiprocessors: Option<u32>,
    /// From its first work to its last.
    pub span_ns: u64,
    /// The union of its kernels, copies and sets.
    pub busy_ns: u64,
    /// The time in which it ran collectives and no other kernel. `None` if it ran none.
    pub exposed_ns: Option<u64>,
    /// The rest of the span.
    pub idle: Vec<IdlePiece>,
    /// Its longest gaps, longest first, if it comes from a trace.
    pub longest: Vec<LongGap>,
    /// The time from the start of a trace to its first work, which is no part of the span.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead_in: Option<LongGap>,
    /// In a recording: when its process ended, after which another may carry on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_end_ns: Option<u64>,
    /// Whether it covers only the part of the run that the report's filter selects.
    #[serde(skip)]
    pub is_selected: bool,
}

/// Why a device had nothing to do.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum IdleCause {
    /// The host ran the program's own code, or a framework's.
    HostCode,
    /// The host was launching, or the launch was on its way to the device.
    Launch,
    /// The host was in a wait, and had yet to learn that the device was done.
    Synchronisation,
    /// The host was in a copy.
    Copy,
    /// The host was getting or freeing memory.
    Allocation,
    /// The host was compiling or loading code.
    Compilation,
    /// The host was in MPI.
    Mpi,
    /// The host was in some other call of a runtime.
    Api,
    /// The work had been launched, and followed work on another queue.
    OtherQueue,
    /// The work had been launched, and the program held it back with an OpenCL user event.
    UserEvent,
    /// The source does not say what the host did.
    #[default]
    Unknown,
}

impl IdleCause {
    /// Its name in JSON and in tables.
    pub fn name(self) -> String {
        let value = serde_json::to_value(self).unwrap_or_default();
        value.as_str().unwrap_or_default().to_owned()
    }
}

/// What some idle time is put down to.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(default)]
pub struct Blame {
    /// The sort of thing that it is.
    pub cause: IdleCause,
    /// The call or region that the host was directly in, or the work that was on its way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<u32>,
    /// The host's stack, as an index of the profile's stacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack: Option<u32>,
    /// The node of the work that ended the gap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<u32>,
}

/// All the idle time that has one blame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IdlePiece {
    /// What it is put down to.
    pub blame: Blame,
    /// How many gaps it is a part of.
    pub gaps: u64,
    /// Its time in all of them.
    pub total_ns: u64,
}

/// One gap.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LongGap {
    /// From the start of the trace.
    pub start_ns: u64,
    /// Its length.
    pub ns: u64,
    /// What it is made of.
    pub pieces: Vec<IdlePiece>,
}

impl DeviceActivity {
    /// The time between its first and last work in which it had none.
    pub fn idle_ns(&self) -> u64 {
        self.span_ns.saturating_sub(self.busy_ns)
    }

    /// Every blame that it holds.
    pub fn blames(&self) -> impl Iterator<Item = &Blame> {
        let in_gaps = self.longest.iter().chain(&self.lead_in).flat_map(|gap| &gap.pieces);
        self.idle.iter().chain(in_gaps).map(|piece| &piece.blame)
    }

    fn blames_mut(&mut self) -> impl Iterator<Item = &mut Blame> {
        let in_gaps =
            self.longest.iter_mut().chain(&mut self.lead_in).flat_map(|gap| &mut gap.pieces);
        self.idle.iter_mut().chain(in_gaps).map(|piece| &mut piece.blame)
    }

    /// Points it at other nodes. `moved` gives each one's new index, if it is still there.
    pub(crate) fn renumber_nodes(&mut self, moved: impl Fn(u32) -> Option<u32>) {
        for blame in self.blames_mut() {
            (blame.node, blame.before) =
                (blame.node.and_then(&moved), blame.before.and_then(&moved));
        }
    }

    /// Points it at other stacks.
    pub fn renumber_stacks(&mut self, mut moved: impl FnMut(u32) -> Option<u32>) {
        self.blames_mut().for_each(|blame| blame.stack = blame.stack.and_then(&mut moved));
        self.merge_pieces();
    }

    /// Whether it refers only to the first so many nodes and stacks.
    pub(crate) fn is_within(&self, nodes: usize, stacks: usize) -> bool {
        let fits = |index: Option<u32>, count| index.is_none_or(|it| (it as usize) < count);
        self.blames()
            .all(|it| fits(it.node, nodes) && fits(it.before, nodes) && fits(it.stack, stacks))
    }

    /// Adds what the device did at another time.
    pub(crate) fn absorb(&mut self, mut other: DeviceActivity) {
        self.span_ns = self.span_ns.saturating_add(other.span_ns);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
        self.exposed_ns = either(self.exposed_ns, other.exposed_ns, u64::saturating_add);
        self.process_end_ns = self.process_end_ns.max(other.process_end_ns);
        (self.longest, self.lead_in) = Default::default();
        self.idle.append(&mut other.idle);
        self.merge_pieces();
    }

    /// Leaves one piece for each blame, largest first.
    pub(crate) fn merge_pieces(&mut self) {
        add_up_by_blame(&mut self.idle);
        self.idle.sort_by_key(|piece| std::cmp::Reverse(piece.total_ns));
    }

    /// Makes the pieces add up, after rounding or a recording that was read as it changed.
    pub(crate) fn reconcile(&mut self) {
        self.merge_pieces();
        let mut left_ns = self.idle_ns();
        for piece in &mut self.idle {
            piece.total_ns = piece.total_ns.min(left_ns);
            left_ns -= piece.total_ns;
        }
        match self.idle.first_mut() {
            Some(largest) if left_ns <= largest.total_ns / 1000 => largest.total_ns += left_ns,
            _ => self.idle.push(IdlePiece { total_ns: left_ns, gaps: 1, ..IdlePiece::default() }),
        }
        self.idle.retain(|piece| piece.total_ns > 0);
    }
}

pub(crate) fn add_up_by_blame(pieces: &mut Vec<IdlePiece>) {
    join_by_blame(pieces, u64::saturating_add);
}

/// Leaves one piece for each blame. `join_gaps` makes one count of gaps out of two.
pub(crate) fn join_by_blame(pieces: &mut Vec<IdlePiece>, join_gaps: impl Fn(u64, u64) -> u64) {
    pieces.sort_unstable_by_key(|piece| piece.blame);
    pieces.dedup_by(|next, kept| {
        let is_same = next.blame == kept.blame;
        if is_same {
            kept.gaps = join_gaps(kept.gaps, next.gaps);
            kept.total_ns = kept.total_ns.saturating_add(next.total_ns);
        }
        is_same
    });
}

/// The mean of several runs' devices, whose indices are of one profile.
pub(crate) fn mean(runs: Vec<Vec<DeviceActivity>>) -> Vec<DeviceActivity> {
    let count = runs.len() as u64;
    let (mut sums, mut places) = (Vec::<DeviceActivity>::new(), FxHashMap::default());
    for run in runs {
        // Several processes of a rank may have used one device.
        let mut seen: FxHashMap<_, u32> = FxHashMap::default();
        for activity in run {
            let device = (activity.rank, activity.device);
            let turn = *seen.entry(device).and_modify(|it| *it += 1).or_default();
            let at = *places.entry((device, turn)).or_insert(sums.len());
            match sums.get_mut(at) {
                Some(sum) => sum.absorb(activity),
                None => sums.push(activity),
            }
        }
    }
    for sum in &mut sums {
        (sum.span_ns, sum.busy_ns) = (divided(sum.span_ns, count), divided(sum.busy_ns, count));
        sum.exposed_ns = sum.exposed_ns.map(|ns| divided(ns, count));
        for piece in &mut sum.idle {
            (piece.gaps, piece.total_ns) = (piece.gaps.div_ceil(count), piece.total_ns / count);
        }
        sum.reconcile();
    }
    sums
}
