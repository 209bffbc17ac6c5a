//! One thread's call tree: finds the node for a launch, or makes it.
//!
//! Programs repeat themselves, so the node that followed the last one before is tried first.
//! That takes comparisons alone; only a wrong guess has to hash.

use std::hash::{BuildHasher, Hasher};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Mutex;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::buckets::{Brief, Buckets};
use crate::category::Category;
use crate::format::{self, NodeHistogram, RECENT, Tally, ThreadNode};
use crate::guest::{Unnoticed, lock};
use crate::labels::{FOLDED, Labels, MAX_NODES, Standing};
use crate::rarely;
use crate::recording::LiveRecording;
use crate::stack::Known;
use crate::writer::RecordWriter;

/// Far above the longest real kernel name, and far below what a record can hold.
const MAX_LABEL: usize = 16 << 20;

/// What tells nodes apart. Labels are compared as text: runtimes reuse their buffers.
#[derive(Clone, Copy)]
pub(crate) struct NodeKey<'a> {
    pub parent: u32,
    pub stack: Known,
    pub category: &'static Category,
    pub label: &'a [u8],
}

#[inline(always)]
fn hash(parent: u32, stack: u32, label: &[u8]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write(label);
    hasher.write_u64(u64::from(parent) << 32 | u64::from(stack));
    hasher.finish()
}

/// For a label of the usual length, a call of `memcmp` costs more than the comparison.
#[inline(always)]
fn is_same(known: &[u8], label: &[u8]) -> bool {
    fn ends_agree<const SIZE: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<SIZE>() == b.first_chunk() && a.last_chunk::<SIZE>() == b.last_chunk()
    }
    known.len() == label.len()
        && match label.len() {
            32..=64 => ends_agree::<32>(known, label),
            16..32 => ends_agree::<16>(known, label),
            8..16 => ends_agree::<8>(known, label),
            4..8 => ends_agree::<4>(known, label),
            _ => known == label,
        }
}

/// A node in the recording. Only the thread that owns the tree holds one.
#[derive(Clone, Copy)]
pub(crate) struct NodeRef(NonNull<ThreadNode>);

impl NodeRef {
    #[inline(always)]
    fn with<T>(self, access: impl FnOnce(&mut ThreadNode) -> T) -> T {
        // SAFETY: records are valid for ever, one thread uses this one, and no `access` below
        // reaches the node by another way.
        access(unsafe { &mut *self.0.as_ptr() })
    }

    #[inline(always)]
    pub fn label(self) -> &'static [u8] {
        let size = self.with(|node| node.label_size) as usize;
        // SAFETY: the label follows the node, and never changes.
        unsafe { slice::from_raw_parts(self.0.add(1).cast().as_ptr(), size) }
    }

    #[inline(always)]
    pub fn stack(self) -> Known {
        self.with(|node| Known { stack: node.stack, leaf: node.leaf })
    }

    #[inline(always)]
    fn is(self, key: NodeKey) -> bool {
        self.stack().stack == key.stack.stack && self.is_for(key.parent, key.category, key.label)
    }

    /// Whether it is the node of this launch, the stack aside.
    #[inline(always)]
    pub fn is_for(self, parent: u32, category: &'static Category, label: &[u8]) -> bool {
        self.with(|node| node.parent == parent && node.category == ptr::from_ref(category) as u64)
            && is_same(self.label(), label)
    }

    #[inline(always)]
    pub fn id(self) -> u32 {
        self.with(|node| node.id)
    }

    #[inline(always)]
    pub fn open(self, tick: u64) {
        self.with(|node| node.mark = tick | format::OPEN);
    }

    pub fn add_amount(self, amount: u64) {
        self.with(|node| node.amount = node.amount.saturating_add(amount));
    }

    /// Ends a call that does not count.
    pub fn abandon(self, tick: u64) {
        self.with(|node| node.mark = tick);
    }
}

pub(crate) struct Nodes {
    table: HashTable<NodeRef>,
    last: Option<NodeRef>,
    /// In rising order.
    ids: Vec<u32>,
    labels: &'static Mutex<Labels>,
    /// Takes the calls for which no node could be made. It is not in the recording.
    nowhere: NodeRef,
    pub writer: RecordWriter,
    /// Whether its thread is the lead thread.
    pub are_on_lead: bool,
}

impl Nodes {
    pub fn new(labels: &'static Mutex<Labels>) -> Nodes {
        let nowhere = NodeRef(NonNull::from(Box::leak(Box::new(ThreadNode::zeroed()))));
        let (table, last, ids, writer) = Default::default();
        Nodes { table, last, ids, labels, nowhere, writer, are_on_lead: false }
    }

    /// The node that is likely to come next.
    #[inline(always)]
    pub fn likely(&self) -> Option<NodeRef> {
        NonNull::new(self.last?.with(|node| node.successor) as *mut ThreadNode).map(NodeRef)
    }

    #[inline(always)]
    pub fn get(&mut self, recording: &LiveRecording, key: NodeKey) -> NodeRef {
        let found = self
            .likely()
            .filter(|likely| likely.is(key))
            .unwrap_or_else(|| self.look_up(recording, key));
        self.advance(found, key.stack)
    }

    /// Like `get`, once the likely node is known not to be it.
    #[inline(always)]
    pub fn get_unlikely(&mut self, recording: &LiveRecording, key: NodeKey) -> NodeRef {
        let found = self.look_up(recording, key);
        self.advance(found, key.stack)
    }

    /// Says that the likely node has come.
    #[inline(always)]
    pub fn follow(&mut self, likely: NodeRef) {
        self.last = Some(likely);
    }

    #[inline(always)]
    fn advance(&mut self, node: NodeRef, stack: Known) -> NodeRef {
        node.with(|node| node.leaf = stack.leaf);
        self.last = Some(node);
        node
    }

    /// Counts one call of `node`.
    #[inline(always)]
    pub fn close(&mut self, recording: &LiveRecording, node: NodeRef, start: u64, end: u64) {
        let ticks = end.saturating_sub(start);
        let is_full = node.with(|node| {
            let at = node.host.count as usize % RECENT;
            node.recent[at] = Brief::of(ticks);
            node.host.add(ticks);
            node.mark = end;
            at == RECENT - 1
        });
        if is_full {
            rarely();
            self.count_recent(recording, node);
        }
    }

    #[inline(never)]
    fn count_recent(&mut self, recording: &LiveRecording, node: NodeRef) {
        node.with(|node| {
            if node.spread == 0 {
                let spread = NodeHistogram { node: node.id.into(), buckets: Buckets::default() };
                let Some(written) = self.writer.try_write(recording, spread, &[]) else { return };
                node.spread = written.as_ptr() as u64;
            }
            // SAFETY: records are valid for ever, and only this node leads to this one.
            let buckets = unsafe { &mut (*(node.spread as *mut NodeHistogram)).buckets };
            buckets.add_all(node.recent.map(|time| time.step(recording.rate)));
        });
    }

    #[inline(always)]
    fn look_up(&mut self, recording: &LiveRecording, key: NodeKey) -> NodeRef {
        let key = NodeKey { label: &key.label[..key.label.len().min(MAX_LABEL)], ..key };
        let known =
            self.table.find(hash(key.parent, key.stack.stack, key.label), |node| node.is(key));
        let found = known.copied().unwrap_or_else(|| self.add(recording, key));
        if let Some(last) = self.last {
            last.with(|node| node.successor = found.0.as_ptr() as u64);
        }
        found
    }

    /// The node for a key that has none: a new one, or the one that its site's other labels share.
    #[cold]
    #[inline(never)]
    fn add(&mut self, recording: &LiveRecording, key: NodeKey) -> NodeRef {
        let _unnoticed = Unnoticed::begin();
        let own = self.deserves_node(recording, key).then(|| self.write(recording, key)).flatten();
        let shared = || {
            let key = NodeKey { label: FOLDED.as_bytes(), ..key };
            let hash = hash(key.parent, key.stack.stack, key.label);
            let known = self.table.find(hash, |node| node.is(key)).copied();
            known.or_else(|| self.write(recording, key))
        };
        own.or_else(shared).unwrap_or_else(|| {
            recording.count_lost_call();
            self.nowhere
        })
    }

    fn deserves_node(&mut self, recording: &LiveRecording, key: NodeKey) -> bool {
        // Later labels stop while there is still room for the nodes that they will share.
        const SPARE_NODES: usize = 256;
        const SPARE_BYTES: usize = 8 << 10;
        let site = (key.stack.stack, ptr::from_ref(key.category).addr());
        let standing = lock(self.labels).standing(site, key.label, !recording.is_short());
        let flag = match standing {
            Some(Standing::FirstFew) => return true,
            Some(_) if recording.is_short() => format::COULD_NOT_GROW,
            Some(Standing::Later) if self.ids.len() < MAX_NODES => {
                return self.make_room(recording, SPARE_NODES)
                    && self.writer.make_room::<ThreadNode>(recording, SPARE_BYTES).is_some();
            }
            Some(_) => format::TOO_MANY_LABELS,
            None => format::OUT_OF_MEMORY,
        };
        recording.raise(flag);
        false
    }

    fn make_room(&mut self, recording: &LiveRecording, nodes: usize) -> bool {
        let has_room =
            self.table.try_reserve(nodes, rehash).is_ok() && self.ids.try_reserve(nodes).is_ok();
        if !has_room {
            recording.raise(format::OUT_OF_MEMORY);
        }
        has_room
    }

    fn write(&mut self, recording: &LiveRecording, key: NodeKey) -> Option<NodeRef> {
        if !self.make_room(recording, 1) {
            return None;
        }
        let NodeKey { parent, stack: Known { stack, leaf }, category, label } = key;
        let is_adopted = parent != 0 && self.ids.binary_search(&parent).is_err();
        let node = ThreadNode {
            id: recording.new_id(),
            parent,
            stack,
            label_size: label.len() as u32,
            category: ptr::from_ref(category) as u64,
            successor: 0,
            leaf,
            mark: 0,
            host: Tally::default(),
            amount: 0,
            recent: [Brief::default(); RECENT],
            spread: 0,
            runtime_size: category.runtime.len() as u16,
            kind: category.kind as u8,
            flags: if is_adopted { format::ADOPTED } else { 0 }
                | if self.are_on_lead { format::ON_LEAD } else { 0 },
        };
        let tail = [label, category.runtime.as_bytes(), category.operation.as_bytes()];
        let node = NodeRef(self.writer.try_write(recording, node, &tail)?);
        self.ids.push(node.id());
        self.table.insert_unique(hash(parent, stack, label), node, rehash);
        Some(node)
    }
}

fn rehash(node: &NodeRef) -> u64 {
    let (parent, stack) = node.with(|node| (node.parent, node.stack));
    hash(parent, stack, node.label())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_a_label_counts() {
        for length in 0..70 {
            let label = vec![b'a'; length];
            assert!(is_same(&label, &label.clone()) && !is_same(&label, &vec![b'a'; length + 1]));
            for at in 0..length {
                let mut other = label.clone();
                other[at] = b'b';
                assert!(!is_same(&label, &other), "{at} of {length}");
            }
        }
    }
}
