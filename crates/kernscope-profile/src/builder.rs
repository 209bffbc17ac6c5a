//! Builds a profile, storing each frame, stack and node once.

use kernscope_site::Frame;
use rustc_hash::FxHashMap;

use crate::measured::Measured;
use crate::model::{Identity, Memory, Node, Profile};
use crate::samples::{SampledPlace, SampledTime, StackSamples};
use crate::stats::{Stats, either, sum};

/// Builds a profile, storing each frame, stack and node once.
#[derive(Debug, Default)]
pub struct Builder {
    /// The profile so far. Its frames, stacks and nodes are added through the methods.
    pub profile: Profile,
    frames: FxHashMap<Frame, u32>,
    stacks: FxHashMap<Vec<u32>, u32>,
    nodes: FxHashMap<Identity, u32>,
    samples: FxHashMap<SampledPlace, u32>,
}

impl Builder {
    /// Goes on building a profile that a builder made.
    pub fn resume(profile: Profile) -> Self {
        Builder {
            frames: profile.frames.iter().cloned().zip(0..).collect(),
            stacks: profile.stacks.iter().cloned().zip(0..).collect(),
            nodes: profile.nodes.iter().map(|node| node.identity.clone()).zip(0..).collect(),
            samples: profile.samples.iter().map(|it| it.place).zip(0..).collect(),
            profile,
        }
    }

    /// The index of the stack of these frames, innermost first; `None` for no frames.
    pub fn stack(&mut self, frames: impl IntoIterator<Item = Frame>) -> Option<u32> {
        let intern = |frame| index_of(frame, &mut self.frames, &mut self.profile.frames);
        let stack: Vec<u32> = frames.into_iter().map(intern).collect();
        (!stack.is_empty()).then(|| index_of(stack, &mut self.stacks, &mut self.profile.stacks))
    }

    /// Adds the figures of `node` to the node of its identity, and returns that one's index.
    pub fn add(&mut self, node: Node) -> u32 {
        if let Some(&index) = self.nodes.get(&node.identity) {
            let known = &mut self.profile.nodes[index as usize];
            known.measured.merge(&node.measured);
            known.add_code(&node.code);
            return index;
        }
        let index = self.profile.nodes.len() as u32;
        self.nodes.insert(node.identity.clone(), index);
        self.profile.nodes.push(node);
        index
    }

    /// Adds figures to the node at `index`.
    pub(crate) fn add_to(&mut self, index: u32, measured: &Measured) {
        self.profile.nodes[index as usize].measured.merge(measured);
    }

    /// Like [`Builder::add_to`], for a node that has no other figures.
    pub fn add_calls_to(&mut self, index: u32, calls: Option<u64>, host: Option<Stats>) {
        let known = &mut self.profile.nodes[index as usize].measured;
        known.calls = sum(known.calls, calls);
        known.host = either(known.host, host, Stats::merged);
    }

    /// Adds samples to those of their place, and returns the index of these.
    pub fn add_samples(&mut self, place: SampledPlace, time: SampledTime) -> u32 {
        let all = &mut self.profile.samples;
        let index = *self.samples.entry(place).or_insert_with(|| {
            all.push(StackSamples { place, time: SampledTime::default() });
            all.len() as u32 - 1
        });
        all[index as usize].time.add(time);
        index
    }

    /// The index here of each of the stacks of `part`.
    pub(crate) fn add_stacks(&mut self, part: &Profile) -> Vec<Option<u32>> {
        let mut frames = vec![None; part.frames.len()];
        let mut intern = |stack: &Vec<u32>| {
            let mut frame = |&at: &u32| {
                let add = || {
                    index_of(
                        part.frames[at as usize].clone(),
                        &mut self.frames,
                        &mut self.profile.frames,
                    )
                };
                *frames[at as usize].get_or_insert_with(add)
            };
            let stack: Vec<u32> = stack.iter().map(&mut frame).collect();
            (!stack.is_empty()).then(|| index_of(stack, &mut self.stacks, &mut self.profile.stacks))
        };
        part.stacks.iter().map(&mut intern).collect()
    }

    /// Moves the samples of `part` in, given where its stacks and nodes are here. Its ranks then
    /// refer to these.
    pub(crate) fn take_samples(
        &mut self,
        part: &mut Profile,
        stacks: &[Option<u32>],
        nodes: &[u32],
    ) {
        let add = |StackSamples { place, time }| {
            let node = place.node.map(|node: u32| nodes[node as usize]);
            let stack = place.stack.and_then(|stack: u32| stacks[stack as usize]);
            self.add_samples(SampledPlace { node, stack, ..place }, time)
        };
        let moved: Vec<u32> = part.samples.drain(..).map(add).collect();
        for rank in &mut part.ranks {
            rank.samples =
                rank.samples.iter().map(|(at, time)| (moved[at as usize], time)).collect();
        }
    }

    /// Moves the nodes and samples of `part` in, with their stacks, and returns each node's new
    /// index. Its devices and holdings stay, and then refer to these.
    pub fn add_tree(&mut self, part: &mut Profile) -> Vec<u32> {
        let stacks = self.add_stacks(part);
        let mut nodes: Vec<u32> = Vec::with_capacity(part.nodes.len());
        for mut node in part.nodes.drain(..) {
            let identity = &mut node.identity;
            identity.parent = identity.parent.map(|parent| nodes[parent as usize]);
            identity.stack = identity.stack.and_then(|stack| stacks[stack as usize]);
            nodes.push(self.add(node));
        }
        self.take_samples(part, &stacks, &nodes);
        part.holdings.renumber_stacks(|stack| stacks[stack as usize]);
        for device in &mut part.devices {
            device.renumber_nodes(|node| Some(nodes[node as usize]));
            device.renumber_stacks(|stack| stacks[stack as usize]);
        }
        nodes
    }

    /// Adds what one more process used of a memory space.
    pub fn add_memory(&mut self, space: String, memory: Memory) {
        self.profile.memory.entry(space).or_default().merge(memory);
    }

    /// Adds a warning, unless it is there already.
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.profile.warnings.contains(&warning) {
            self.profile.warnings.push(warning);
        }
    }

    /// The profile.
    pub fn finish(self) -> Profile {
        self.profile
    }
}

fn index_of<T: Clone + Eq + std::hash::Hash>(
    item: T,
    indices: &mut FxHashMap<T, u32>,
    list: &mut Vec<T>,
) -> u32 {
    *indices.entry(item).or_insert_with_key(|item| {
        list.push(item.clone());
        list.len() as u32 - 1
    })
}
