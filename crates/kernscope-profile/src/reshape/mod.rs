//! Changes to the tree that are made for a report, and never saved.

mod filter;
mod subkernels;

pub use filter::{Filter, FilterError};
pub use subkernels::insert_subkernels;
pub(crate) use subkernels::is_automatic;

use crate::model::{Node, Profile};

/// Replaces the nodes. `moved` gives each old one's new index, if it is still there.
fn replace_nodes(profile: &mut Profile, nodes: Vec<Node>, moved: &[Option<u32>]) {
    let follow = |node: &mut u32| moved[*node as usize].map(|index| *node = index).is_some();
    profile.nodes = nodes;
    profile.trace.iter_mut().for_each(|trace| trace.retain_mut(|launch| follow(&mut launch.node)));
    profile
        .ranks
        .iter_mut()
        .for_each(|rank| rank.shares.retain_mut(|share| follow(&mut share.node)));
}

fn push(nodes: &mut Vec<Node>, node: Node) -> u32 {
    nodes.push(node);
    nodes.len() as u32 - 1
}
