//! Who held the memory of each space, and which request failed.
//!
//! Processes do not share an address space, and their peaks come at different times, so nothing
//! here is summed: each space is shown as it was in the process where it was fullest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The detail behind [`Profile::memory`](crate::Profile::memory).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holdings {
    /// By the space's name.
    pub spaces: BTreeMap<String, SpaceHoldings>,
    /// A process's last request that failed for want of memory.
    pub refusal: Option<RefusedRequest>,
    /// Whether some allocations could not be recorded or read.
    pub is_partial: bool,
}

/// One space of one process.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SpaceHoldings {
    /// An index of [`Profile::ranks`](crate::Profile::ranks).
    pub rank: u32,
    /// The most that was held at once.
    pub peak_bytes: u64,
    /// When that was, since the process's recording began.
    pub peak_ns: u64,
    /// If its blocks are parts of a pool: the most that the pool had taken from the device.
    pub pool_bytes: Option<u64>,
    /// Who allocated in it.
    pub holders: Vec<MemoryHolder>,
    /// Its use over time.
    pub history: MemoryHistory,
}

/// The allocations of one stack and label.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryHolder {
    /// The program's label, or else the name of the call.
    pub name: String,
    /// An index of [`Profile::stacks`](crate::Profile::stacks).
    pub stack: Option<u32>,
    /// How many there were.
    pub count: u64,
    /// How many of them came after their stack had freed one.
    pub repeats: u64,
    /// The sum of their sizes.
    pub total_bytes: u64,
    /// The time in the calls that got and freed them, where those were timed.
    pub calls_ns: Option<u64>,
    /// What it held when its space peaked.
    pub at_peak_bytes: u64,
    /// What it held at the end.
    pub unfreed_bytes: u64,
}

/// A level that holds from a column on, until the next step.
pub type LevelStep = (u32, u64);

/// A space's use in columns of equal length. Each has its fullest moment, so no peak is missed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryHistory {
    /// The length of a column.
    pub column_ns: u64,
    /// When the process ended.
    pub end_ns: u64,
    /// Of the whole space.
    pub total: Vec<LevelStep>,
    /// Of the stacks that held most.
    pub bands: Vec<StackLevels>,
}

/// What one stack held over time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StackLevels {
    /// As in [`MemoryHolder`].
    pub stack: Option<u32>,
    /// That of its first holder, by which it goes if it has no site.
    pub name: String,
    /// In bytes.
    pub steps: Vec<LevelStep>,
}

/// A request that failed for want of memory.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefusedRequest {
    /// An index of [`Profile::ranks`](crate::Profile::ranks).
    pub rank: u32,
    /// Where it was made.
    pub space: String,
    /// As in [`MemoryHolder`].
    pub name: String,
    /// As in [`MemoryHolder`].
    pub stack: Option<u32>,
    /// Its size, if that is known.
    pub bytes: Option<u64>,
    /// Whether the space met later requests, as when a pool empties its cache and asks again.
    pub was_made_good: bool,
    /// Who held the same memory then, with their spaces. What each held is its `at_peak_bytes`.
    pub holders: Vec<(String, MemoryHolder)>,
}

impl Holdings {
    /// Whether nothing is known of who held memory.
    pub fn is_empty(&self) -> bool {
        self.spaces.is_empty() && self.refusal.is_none() && !self.is_partial
    }

    /// Takes in another process's, whose ranks come after `ranks_before` others.
    pub fn absorb(&mut self, other: Holdings, ranks_before: u32) {
        for (name, space) in other.spaces {
            if self.is_exceeded_by(&name, space.peak_bytes) {
                self.spaces
                    .insert(name, SpaceHoldings { rank: space.rank + ranks_before, ..space });
            }
        }
        let refusal = other.refusal.map(|it| RefusedRequest { rank: it.rank + ranks_before, ..it });
        self.refusal =
            self.refusal.take().into_iter().chain(refusal).min_by_key(|it| it.was_made_good);
        self.is_partial |= other.is_partial;
    }

    /// Whether a process with this peak would take the place of the one that is kept.
    pub(crate) fn is_exceeded_by(&self, space: &str, peak_bytes: u64) -> bool {
        self.spaces.get(space).is_none_or(|known| known.peak_bytes < peak_bytes)
    }

    /// Keeps what is of the rank at `index`, which becomes the only one.
    pub(crate) fn keep_rank(&mut self, index: u32) {
        self.spaces.retain(|_, space| std::mem::take(&mut space.rank) == index);
        self.refusal.take_if(|refusal| std::mem::take(&mut refusal.rank) != index);
    }

    pub(crate) fn renumber_stacks(&mut self, mut moved: impl FnMut(u32) -> Option<u32>) {
        let mut follow = |stack: &mut Option<u32>| *stack = stack.and_then(&mut moved);
        for space in self.spaces.values_mut() {
            space.holders.iter_mut().for_each(|holder| follow(&mut holder.stack));
            space.history.bands.iter_mut().for_each(|band| follow(&mut band.stack));
        }
        if let Some(refusal) = &mut self.refusal {
            follow(&mut refusal.stack);
            refusal.holders.iter_mut().for_each(|(_, holder)| follow(&mut holder.stack));
        }
    }

    /// Whether it refers only to so many stacks and ranks.
    pub(crate) fn is_within(&self, stacks: usize, ranks: usize) -> bool {
        let mut are_stacks_sound = true;
        self.clone().renumber_stacks(|stack| {
            are_stacks_sound &= (stack as usize) < stacks;
            None
        });
        let of_spaces = self.spaces.values().map(|space| space.rank);
        let mut used_ranks = of_spaces.chain(self.refusal.as_ref().map(|it| it.rank));
        are_stacks_sound && used_ranks.all(|rank| (rank as usize) < ranks)
    }
}
