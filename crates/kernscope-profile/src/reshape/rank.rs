//! Narrows a profile of several ranks to one.

use super::push;
use crate::holdings::SpaceHoldings;
use crate::measured::Share;
use crate::model::{Gaps, Memory, Node, Profile, Rank};

/// Keeps only the rank at `index` of [`Profile::ranks`]. A share has counts and sums, so the spread
/// of a call becomes unknown.
pub fn keep_rank(profile: &mut Profile, index: usize) {
    profile.peaks.ranks_on_a_node = Some(profile.ranks_on_a_node());
    let mut rank = profile.ranks.swap_remove(index);
    let mut own: Vec<Option<Share>> = vec![None; profile.nodes.len()];
    for share in rank.shares.iter() {
        match &mut own[share.node as usize] {
            Some(known) => known.merge(share),
            none => *none = Some(share),
        }
    }
    let (mut nodes, mut moved) = (Vec::new(), Vec::<Option<u32>>::new());
    for (Node { mut identity, .. }, share) in
        std::mem::take(&mut profile.nodes).into_iter().zip(own)
    {
        identity.parent = identity.parent.and_then(|parent| moved[parent as usize]);
        moved.push(share.map(|share| push(&mut nodes, Node::new(identity, share.measured()))));
    }
    for trace in &mut profile.trace.iter_mut() {
        trace.retain_mut(|launch| launch.rank.replace(0) == Some(index as u32));
    }
    profile.devices.retain_mut(|device| std::mem::take(&mut device.rank) == index as u32);
    profile.function_calls.retain_mut(|calls| std::mem::take(&mut calls.rank) == index as u32);
    profile.samples.iter_mut().for_each(|sample| sample.time = Default::default());
    rank.samples.iter().for_each(|(at, time)| profile.samples[at as usize].time.add(time));
    rank.id = rank.id.or(Some(index as u32));
    (profile.wall_ns, profile.gaps) = (rank.wall_ns, Gaps::default());
    if !profile.ranks.is_empty() {
        profile.holdings.keep_rank(index as u32);
        let totals = |(name, space): (&String, &SpaceHoldings)| {
            let allocations =
                space.holders.iter().fold(0u64, |sum, it| sum.saturating_add(it.count));
            (name.clone(), Memory { peak_bytes: space.peak_bytes, allocations })
        };
        profile.memory = profile.holdings.spaces.iter().map(totals).collect();
    }
    let resident_bytes = rank.peak_resident_bytes.unwrap_or(0);
    profile.workers.peak_resident_bytes = resident_bytes;
    profile.workers.summed_resident_bytes = resident_bytes;
    profile.ranks = vec![rank];
    super::replace_nodes(profile, nodes, &moved, &[]);
}

/// Each rank in turn, as [`keep_rank`] leaves it but with no trace. A lone rank stays whole.
pub fn each_rank(profile: &Profile) -> impl Iterator<Item = Profile> {
    let mut shared = profile.clone();
    let ranks = if shared.ranks.len() > 1 { std::mem::take(&mut shared.ranks) } else { Vec::new() };
    (shared.trace, shared.function_calls, shared.workers, shared.code) = Default::default();
    let lone = ranks.is_empty().then(|| shared.clone());
    let alone = move |(rank, number)| {
        let mut profile = shared.clone();
        (profile.memory, profile.holdings) = Default::default();
        profile.ranks = vec![Rank { id: Some(number), ..rank }];
        keep_rank(&mut profile, 0);
        profile
    };
    ranks.into_iter().zip(profile.rank_numbers()).map(alone).chain(lone)
}
