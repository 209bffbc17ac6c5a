//! The peaks of the processors and devices that a run used. They are kept in the profile, so that a
//! report made on another machine is right.

use std::collections::HashSet;

pub use kernscope_env::peak::Peak;
pub use kernscope_env::peak::stated::{AmdGpu, NvidiaGpu};
use serde::{Deserialize, Serialize};

use crate::measured::DoneOn;

/// One peak for each sort of processor or device. One that was used and is not known has no figures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Peaks {
    all: Vec<Peak>,
    /// [`crate::Profile::ranks_on_a_node`], from before the profile was narrowed to one rank.
    #[serde(skip)]
    pub(crate) ranks_on_a_node: Option<u32>,
}

impl Peaks {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// In the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &Peak> {
        self.all.iter()
    }

    /// Like machines measure a little differently, and the highest figure stands for them all.
    pub fn add(&mut self, new: Peak) {
        let Some(known) = self.all.iter_mut().find(|it| it.is_like(&new)) else {
            return self.all.push(new);
        };
        let highest = |a: Option<f64>, b: Option<f64>| Some(a?.max(b?));
        known.bytes_per_s = highest(known.bytes_per_s, new.bytes_per_s);
        known.fp64_per_s = highest(known.fp64_per_s, new.fp64_per_s);
        known.fp32_per_s = highest(known.fp32_per_s, new.fp32_per_s);
    }

    /// Adds those of another process or rank.
    pub fn absorb(&mut self, other: Peaks) {
        other.all.into_iter().for_each(|peak| self.add(peak));
    }

    /// The peak of what did some work. A node does not know its device, so with unlike ones it has none.
    pub fn of(&self, on: DoneOn) -> Option<&Peak> {
        let is_it = |peak: &&Peak| on == if peak.is_host() { DoneOn::Host } else { DoneOn::Device };
        let mut candidates = self.all.iter().filter(is_it);
        candidates.next().filter(|peak| peak.is_known() && candidates.next().is_none())
    }
}

/// The mean number of ranks on a node, given each rank's node.
pub(crate) fn on_a_node<'a>(nodes: impl ExactSizeIterator<Item = &'a Option<String>>) -> u32 {
    let (ranks, nodes) = (nodes.len(), HashSet::<_>::from_iter(nodes).len());
    (ranks as f64 / nodes.max(1) as f64).round().max(1.0) as u32
}
