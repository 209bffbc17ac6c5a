//! Each launch of a run, packed to a few bytes.
//!
//! Launches are added in any order, and packed in blocks, each of which is in order of start.
//! Reading merges the blocks, and unpacks each only while its launches come up.

mod block;
mod launch;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::{fmt, iter};

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use block::Block;
use block::Unpacking;
pub use launch::{Launch, Span};

/// Each launch of a run. In JSON it is their number; its file has the blocks after that.
#[derive(Clone, Default)]
pub struct Trace {
    blocks: Vec<Block>,
    /// The latest launches, too few for a block yet.
    loose: Vec<Launch>,
}

impl Trace {
    /// How many launches it has.
    pub fn len(&self) -> usize {
        self.blocks.iter().map(Block::len).sum::<usize>() + self.loose.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a launch.
    pub fn push(&mut self, launch: Launch) {
        self.loose.push(launch);
        if self.loose.len() == Block::MOST_LAUNCHES {
            self.pack_loose();
        }
    }

    /// Adds the launches of `other`.
    pub fn append(&mut self, other: Trace) {
        other.blocks.into_iter().for_each(|block| self.push_block(block));
        self.extend(other.loose);
    }

    pub(crate) fn push_block(&mut self, block: Block) {
        self.pack_loose();
        self.blocks.push(block);
    }

    fn pack_loose(&mut self) {
        self.blocks.extend(Block::pack(&mut self.loose));
        self.loose.clear();
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().cloned().chain(Block::pack(&mut self.loose.clone()))
    }

    /// Changes each launch, and keeps those for which `keep` says so.
    pub fn retain_mut(&mut self, mut keep: impl FnMut(&mut Launch) -> bool) {
        let mut launches = Vec::new();
        self.blocks.retain_mut(|block| {
            launches.clear();
            launches.extend(block.launches());
            launches.retain_mut(&mut keep);
            Block::pack(&mut launches).map(|changed| *block = changed).is_some()
        });
        self.loose.retain_mut(keep);
    }

    /// Changes each launch.
    pub fn change(&mut self, mut change: impl FnMut(&mut Launch)) {
        self.retain_mut(|launch| {
            change(launch);
            true
        });
    }

    /// Points each launch at its node's new index.
    pub(crate) fn renumber(&mut self, nodes: &[u32]) {
        if nodes.iter().zip(0..).any(|(&now, before)| now != before) {
            self.change(|launch| launch.node = nodes[launch.node as usize]);
        }
    }

    /// The highest index of a node and of a rank that a launch has.
    pub(crate) fn highest_indices(&self) -> (Option<u32>, Option<u32>) {
        let loose = self.loose.iter().map(|launch| (launch.node, launch.rank));
        let all = self.blocks.iter().map(Block::highest_indices).chain(loose);
        all.fold((None, None), |highest, (node, rank)| {
            (highest.0.max(Some(node)), highest.1.max(rank))
        })
    }

    /// The launches in order of their start. Those that start together are in the order of adding.
    pub fn iter(&self) -> impl Iterator<Item = Launch> + use<> {
        let mut blocks: Vec<BlockCursor> = self.blocks().map(BlockCursor::Packed).collect();
        let start =
            |(at, cursor): (usize, &mut BlockCursor)| Some(Reverse((cursor.start_ns()?, at)));
        let mut next: BinaryHeap<_> = blocks.iter_mut().enumerate().filter_map(start).collect();
        iter::from_fn(move || {
            let Reverse((_, at)) = next.pop()?;
            let launch = blocks[at].advance();
            next.extend(start((at, &mut blocks[at])));
            launch
        })
    }
}

/// How far the reading of one block has come.
enum BlockCursor {
    Packed(Block),
    Open(Box<iter::Peekable<Unpacking>>),
    Done,
}

impl BlockCursor {
    fn start_ns(&mut self) -> Option<u64> {
        match self {
            BlockCursor::Packed(block) => Some(block.start_ns()),
            BlockCursor::Open(launches) => launches.peek().map(block::start_ns),
            BlockCursor::Done => None,
        }
    }

    fn advance(&mut self) -> Option<Launch> {
        if let BlockCursor::Packed(block) = self {
            *self = BlockCursor::Open(Box::new(block.launches().peekable()));
        }
        let BlockCursor::Open(launches) = self else { return None };
        let launch = launches.next();
        if launches.peek().is_none() {
            *self = BlockCursor::Done;
        }
        launch
    }
}

impl Extend<Launch> for Trace {
    fn extend<All: IntoIterator<Item = Launch>>(&mut self, launches: All) {
        launches.into_iter().for_each(|launch| self.push(launch));
    }
}

impl FromIterator<Launch> for Trace {
    fn from_iter<All: IntoIterator<Item = Launch>>(launches: All) -> Self {
        let mut trace = Trace::default();
        trace.extend(launches);
        trace
    }
}

impl PartialEq for Trace {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Trace {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(self.len() as u64)
    }
}

impl<'de> Deserialize<'de> for Trace {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TraceVisitor)
    }
}

struct TraceVisitor;

impl<'de> Visitor<'de> for TraceVisitor {
    type Value = Trace;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number of launches, or a list of them")
    }

    fn visit_u64<E>(self, _launches: u64) -> Result<Trace, E> {
        Ok(Trace::default())
    }

    /// Format 1 has the launches themselves in the JSON.
    fn visit_seq<List: SeqAccess<'de>>(self, mut list: List) -> Result<Trace, List::Error> {
        iter::from_fn(|| list.next_element().transpose()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Span;

    /// Launches of every form, out of order, with ties and with the extremes of each figure.
    fn launches(count: usize) -> Vec<Launch> {
        let mut random = fastrand::Rng::with_seed(15);
        let span = |random: &mut fastrand::Rng| {
            let mut time = || [0, u64::MAX, random.u64(..), random.u64(..500)][random.usize(..4)];
            let span = Span { start_ns: time(), ns: time() };
            (random.u8(..4) > 0).then_some(span)
        };
        let launch = |_| Launch {
            node: random.u32(..300),
            host: span(&mut random),
            device: span(&mut random),
            bytes: random.bool().then_some(u64::MAX),
            ..Launch::default()
        };
        (0..count).map(launch).collect()
    }

    #[test]
    fn launches_come_back_in_order_of_start_across_blocks() {
        let mut launches = launches(2 * Block::MOST_LAUNCHES + 100);
        let (first, second) = launches.split_at(50);
        let mut trace = Trace::from_iter(first.to_vec());
        trace.append(Trace::from_iter(second.to_vec()));
        launches.sort_by_key(block::start_ns);
        assert!(trace.iter().eq(launches.iter().cloned()));
        assert_eq!((trace.len(), trace.highest_indices()), (launches.len(), (Some(299), None)));

        let halve = |launch: &mut Launch| {
            launch.node /= 2;
            launch.bytes.is_some()
        };
        trace.retain_mut(halve);
        launches.retain_mut(halve);
        assert!(trace.iter().eq(launches));
        assert_eq!(trace.highest_indices(), (Some(149), None));
    }
}
