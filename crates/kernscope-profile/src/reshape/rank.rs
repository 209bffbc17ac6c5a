//! Narrows a profile of several ranks to one.

use super::push;
use crate::model::{Gaps, Node, Profile};
use crate::shares::Share;
use crate::stats::{Stats, either, sum};

/// Keeps only the rank at `index` of [`Profile::ranks`]. A share has counts and sums, so the spread
/// of a call becomes unknown.
pub(crate) fn keep_rank(profile: &mut Profile, index: usize) {
    let mut rank = profile.ranks.swap_remove(index);
    let mut own: Vec<Option<Share>> = vec![None; profile.nodes.len()];
    for share in rank.shares.iter() {
        let add = |a, b| either(a, b, u64::saturating_add);
        let known = &mut own[share.node as usize];
        *known = Some(known.map_or(share, |known| Share {
            calls: sum(known.calls, share.calls),
            host_ns: add(known.host_ns, share.host_ns),
            device_ns: add(known.device_ns, share.device_ns),
            ..known
        }));
    }
    let (mut nodes, mut moved) = (Vec::new(), Vec::<Option<u32>>::new());
    for (Node { mut identity, .. }, share) in
        std::mem::take(&mut profile.nodes).into_iter().zip(own)
    {
        identity.parent = identity.parent.and_then(|parent| moved[parent as usize]);
        moved.push(share.map(|Share { calls, host_ns, device_ns, .. }| {
            let stats = |total_ns| Stats { count: calls, total_ns, ..Stats::EMPTY };
            let (host, device) = (host_ns.map(stats), device_ns.map(stats));
            push(&mut nodes, Node { identity, calls, host, device, ..Node::default() })
        }));
    }
    for trace in &mut profile.trace.iter_mut() {
        trace.retain_mut(|launch| launch.rank.replace(0) == Some(index as u32));
    }
    rank.id = rank.id.or(Some(index as u32));
    (profile.wall_ns, profile.gaps) = (rank.wall_ns, Gaps::default());
    profile.memory.clear();
    profile.ranks = vec![rank];
    super::replace_nodes(profile, nodes, &moved, &[]);
}
