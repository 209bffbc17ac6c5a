//! Sums the profiles of several ranks, keeping each rank's own figures.

use super::names::ELLIPSIS;
use crate::builder::Builder;
use crate::model::{Gaps, Launch, Profile, Rank, Share};
use crate::stats::either;

/// One profile of all of `profiles`, each of which is one rank or already several.
pub fn sum(mut profiles: Vec<Profile>) -> Profile {
    if profiles.len() <= 1 {
        return profiles.pop().unwrap_or_default();
    }
    let mut builder = Builder::default();
    let has_traces = profiles.iter().all(|profile| profile.trace.is_some());
    builder.profile.trace = has_traces.then(Vec::new);
    for profile in profiles {
        add(&mut builder, profile);
    }
    builder.finish()
}

/// Like [`sum`], for the reports in one text, where nothing says that they are of one job.
pub fn sum_reports(profiles: Vec<Profile>) -> Profile {
    let count = profiles.len();
    let mut profile = sum(profiles);
    profile.warnings.extend((count > 1).then(|| {
        format!("The file holds {count} reports, which are summed as ranks; split it if they are separate runs.")
    }));
    profile
}

/// The part of a rank that is the whole of `profile`.
fn shares(profile: &Profile) -> Vec<Share> {
    let share = |(node, index): (&crate::Node, u32)| Share {
        node: index,
        calls: node.calls,
        host_ns: node.host.map(|stats| stats.total_ns),
        device_ns: node.device.map(|stats| stats.total_ns),
    };
    profile.nodes.iter().zip(0..).map(share).collect()
}

/// Says which rank a profile of one process is.
pub fn number_rank(profile: &mut Profile, id: Option<u32>) {
    if id.is_some() && profile.ranks.is_empty() {
        profile.ranks.push(Rank { id, wall_ns: profile.wall_ns, shares: shares(profile) });
    }
}

fn add(builder: &mut Builder, mut part: Profile) {
    if part.ranks.is_empty() {
        part.ranks.push(Rank { id: None, wall_ns: part.wall_ns, shares: shares(&part) });
    }
    let position = builder.profile.ranks.len();
    let frames =
        |stack: &Vec<u32>| stack.iter().map(|&at| part.frames[at as usize].clone()).collect();
    let stacks: Vec<Option<u32>> =
        part.stacks.iter().map(frames).map(|frames: Vec<_>| builder.stack(frames)).collect();
    let mut nodes: Vec<u32> = Vec::with_capacity(part.nodes.len());
    for mut node in part.nodes {
        let identity = &mut node.identity;
        identity.parent = identity.parent.map(|parent| nodes[parent as usize]);
        identity.stack = identity.stack.and_then(|stack| stacks[stack as usize]);
        // Nothing says that two ranks' cropped names stand for one kernel.
        if part.source.is_some() && identity.name.contains(ELLIPSIS) {
            identity.name += &format!(" (rank {position})");
        }
        nodes.push(builder.add(node));
    }
    part.warnings.into_iter().for_each(|warning| builder.warn(warning));
    let whole = &mut builder.profile;
    for share in part.ranks.iter_mut().flat_map(|rank| &mut rank.shares) {
        share.node = nodes[share.node as usize];
    }
    whole.ranks.append(&mut part.ranks);
    if let Some(trace) = &mut whole.trace {
        trace.extend(part.trace.into_iter().flatten().map(|launch| Launch {
            node: nodes[launch.node as usize],
            process: launch.process.or(Some(position as u32)),
            ..launch
        }));
    }
    for (space, memory) in part.memory {
        let known = whole.memory.entry(space).or_default();
        known.peak_bytes = known.peak_bytes.max(memory.peak_bytes);
        known.allocations = known.allocations.saturating_add(memory.allocations);
    }
    whole.wall_ns = whole.wall_ns.max(part.wall_ns);
    whole.gaps = add_gaps(whole.gaps, part.gaps);
    whole.is_flat |= part.is_flat;
    if position == 0 {
        (whole.command, whole.ending, whole.source) = (part.command, part.ending, part.source);
        (whole.metadata, whole.patterns) = (part.metadata, part.patterns);
        whole.environment = part.environment;
    } else {
        whole.metadata.retain(|key, value| part.metadata.get(key) == Some(value));
    }
}

fn add_gaps(a: Gaps, b: Gaps) -> Gaps {
    let add = |field: fn(Gaps) -> Option<u64>| either(field(a), field(b), u64::saturating_add);
    Gaps {
        without_launch_ns: add(|gaps| gaps.without_launch_ns),
        in_graphs_ns: add(|gaps| gaps.in_graphs_ns),
        whole_graphs_ns: add(|gaps| gaps.whole_graphs_ns),
        missing_ns: add(|gaps| gaps.missing_ns),
        outside_regions_ns: add(|gaps| gaps.outside_regions_ns),
    }
}
