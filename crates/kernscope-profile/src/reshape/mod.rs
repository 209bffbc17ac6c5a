//! Changes a profile's tree, and keeps its trace and its ranks' shares in step.

mod rank;

use rayon::prelude::*;

use crate::measured::Share;
use crate::model::{Kind, Node, Profile};
use crate::samples::StackSamples;
pub use rank::{each_rank, keep_rank};

/// Replaces the nodes. `moved` gives each old one's new index, if it is still there. `sums` gives
/// the new node, if any, that has its host time too; it may be empty.
pub fn replace_nodes(
    profile: &mut Profile,
    nodes: Vec<Node>,
    moved: &[Option<u32>],
    sums: &[Option<u32>],
) {
    profile.nodes = nodes;
    if moved.iter().zip(0..).all(|(&now, before)| now == Some(before)) {
        return;
    }
    let follow = |node: &mut u32| moved[*node as usize].map(|index| *node = index).is_some();
    profile.trace.iter_mut().for_each(|trace| trace.retain_mut(|launch| follow(&mut launch.node)));
    profile.devices.iter_mut().for_each(|it| it.renumber_nodes(|node| moved[node as usize]));
    move_samples(profile, |node| node.map_or(Some(None), |it| moved[it as usize].map(Some)));
    let nodes = &profile.nodes;
    let follow_share = |share: Share| {
        let own = moved[share.node as usize].map(|node| Share { node, ..share });
        let summed =
            own.zip(sums.get(share.node as usize).copied().flatten()).map(|(own, node)| {
                let is_kernel = nodes[own.node as usize].identity.kind == Kind::Kernel;
                Share {
                    node,
                    calls: if is_kernel { own.calls } else { Some(0) },
                    device_ns: None,
                    work: None,
                    ..own
                }
            });
        own.into_iter().chain(summed)
    };
    for shares in &mut profile.workers.shares {
        *shares = shares.iter().flat_map(follow_share).collect();
    }
    if !profile.ranks.is_empty() {
        let ranks = profile.ranks.par_iter_mut();
        ranks.for_each(|rank| rank.shares = rank.shares.iter().flat_map(follow_share).collect());
    }
}

/// Moves each sample to the node that `moved` gives, or to none. If it gives nothing at all, the
/// sample keeps its place in the list, which ranks refer to, and has no time any more.
pub fn move_samples(profile: &mut Profile, moved: impl Fn(Option<u32>) -> Option<Option<u32>>) {
    let mut has_dropped = false;
    for sample in &mut profile.samples {
        match moved(sample.place.node) {
            Some(node) => sample.place.node = node,
            None => (*sample, has_dropped) = (StackSamples::default(), true),
        }
    }
    let is_left = |&(at, _): &(u32, _)| profile.samples[at as usize].time.elapsed_ns() > 0;
    for rank in profile.ranks.iter_mut().filter(|_| has_dropped) {
        rank.samples = rank.samples.iter().filter(is_left).collect();
    }
}

/// Adds a node, and returns its index.
pub fn push(nodes: &mut Vec<Node>, node: Node) -> u32 {
    nodes.push(node);
    nodes.len() as u32 - 1
}
