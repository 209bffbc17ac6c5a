//! Names the launch sites directly inside each region, as a benchmark's author would by hand.

use std::collections::HashMap;

use kernscope_profile::named::Named;
use kernscope_profile::reshape::{push, replace_nodes};
use kernscope_profile::stats::{either, sum};
use kernscope_profile::{Identity, Kind, MAX_DEPTH, Measured, Node, Profile, Stats};
use kernscope_site::{Rules, Site};

/// Puts a subkernel between a region and what each of its sites launches.
pub fn insert_subkernels(profile: &mut Profile, rules: &Rules) {
    let names = names_by_node(&Named::new(profile, rules));
    let old = std::mem::take(&mut profile.nodes);
    let (mut nodes, mut moved) = (Vec::new(), Vec::<Option<u32>>::new());
    let (mut subkernels, mut sums) = (HashMap::new(), vec![None; old.len()]);
    for (mut node, name) in old.into_iter().zip(names) {
        node.identity.parent = node.identity.parent.and_then(|parent| moved[parent as usize]);
        if let Some(name) = name {
            let Identity { parent, is_adopted, .. } = node.identity;
            let identity = Identity {
                parent,
                kind: Kind::Subkernel,
                name,
                operation: Some(Node::AUTOMATIC.into()),
                is_adopted,
                ..Identity::default()
            };
            let index = *subkernels.entry(identity).or_insert_with_key(|identity| {
                push(
                    &mut nodes,
                    Node::new(identity.clone(), Measured { calls: Some(0), ..Measured::default() }),
                )
            });
            let subkernel: &mut Node = &mut nodes[index as usize];
            subkernel.measured.host =
                either(subkernel.measured.host, node.measured.host, Stats::merged);
            if node.identity.kind == Kind::Kernel {
                subkernel.measured.calls = sum(subkernel.measured.calls, node.measured.calls);
            }
            (node.identity.parent, node.identity.is_adopted) = (Some(index), false);
            sums[moved.len()] = Some(index);
        }
        moved.push(Some(push(&mut nodes, node)));
    }
    replace_nodes(profile, nodes, &moved, &sums);
}

/// A site's nodes in one region: its kernels, and the API calls that launched them.
#[derive(Default)]
struct SiteNodes {
    nodes: Vec<usize>,
    calls: Option<u64>,
}

/// The subkernel that each node goes under.
fn names_by_node(named: &Named) -> Vec<Option<String>> {
    let nodes = &named.profile.nodes;
    let places = named.places();
    let mut regions: HashMap<usize, (Vec<usize>, Vec<usize>)> = HashMap::new();
    let mut depths = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let parent = node.identity.parent.map(|parent| parent as usize);
        depths.push(parent.map_or(1, |parent| depths[parent] + 1));
        if node.identity.kind == Kind::Region && depths[index] < MAX_DEPTH / 2 {
            regions.entry(places[index]).or_default().0.push(index);
        }
        if let Some((_, children)) = parent.and_then(|parent| regions.get_mut(&places[parent])) {
            children.push(index);
        }
    }
    let mut names = vec![None; nodes.len()];
    for (entries, children) in regions.values() {
        // The program has named its own.
        if children.iter().any(|&child| nodes[child].identity.kind == Kind::Subkernel) {
            continue;
        }
        let sites = launches_by_site(named, children);
        let counts: Vec<u64> = sites.iter().filter_map(|site| site.calls).collect();
        let given = entries
            .iter()
            .map(|&index| nodes[index].measured.repetitions)
            .fold(None, |a, b| either(a, b, u64::saturating_add));
        let entered = entries.iter().map(|&index| nodes[index].measured.calls).fold(Some(0), sum);
        let least = counts.iter().copied().min().filter(|_| counts.len() > 1);
        let Some(repetitions) = given.or(least).or(entered) else { continue };
        for (site, suffix) in sites.iter().zip(suffixes(&counts, repetitions)) {
            let name = format!("{}_{suffix}", nodes[entries[0]].identity.name);
            site.nodes.iter().for_each(|&index| names[index] = Some(name.clone()));
        }
    }
    names
}

/// In order of first launch, which for a GPU is that of the call and not of the device's record.
fn launches_by_site(named: &Named, children: &[usize]) -> Vec<SiteNodes> {
    let mut indices: HashMap<(&Site, Option<&str>), usize> = HashMap::new();
    let mut sites: Vec<SiteNodes> = Vec::new();
    for &child in children {
        let Node { identity, measured, .. } = &named.profile.nodes[child];
        if matches!(identity.kind, Kind::Kernel | Kind::Api) {
            let site = named.site(child);
            let at = *indices
                .entry((site, site.is_unknown().then_some(&identity.name)))
                .or_insert(sites.len());
            sites.resize_with(sites.len().max(at + 1), SiteNodes::default);
            sites[at].nodes.push(child);
            if identity.kind == Kind::Kernel {
                sites[at].calls = either(sites[at].calls, measured.calls, u64::saturating_add);
            }
        }
    }
    sites.retain(|site| site.calls.is_some());
    sites
}

/// None for a lone site that is launched once a repetition.
fn suffixes(counts: &[u64], repetitions: u64) -> Vec<String> {
    let repeated = counts.iter().filter(|&&count| count > repetitions).count();
    let (mut last_single, mut last_repeated) = (0, 0);
    let suffix = |&count: &u64| {
        if count <= repetitions {
            last_single += 1;
            return last_single.to_string();
        }
        last_repeated += 1;
        if repeated > 1 { format!("k{last_repeated}") } else { "k".into() }
    };
    counts.iter().filter(|_| counts.len() > 1 || repeated > 0).map(suffix).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suffixes_follow_the_count_per_repetition() {
        assert_eq!(suffixes(&[5, 5, 5], 5), ["1", "2", "3"]);
        assert_eq!(suffixes(&[5, 70, 5], 5), ["1", "k", "2"]);
        assert_eq!(suffixes(&[30, 30], 5), ["k1", "k2"]);
        assert_eq!(suffixes(&[14], 1), ["k"]);
        assert!(suffixes(&[5], 5).is_empty());
    }
}
