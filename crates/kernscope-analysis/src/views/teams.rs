//! What the threads of each parallel region did: its loops, tasks and waits.

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_profile::Kind;
use kernscope_profile::named::Named;
use kernscope_site::Site;

/// A loop, sections, a task or a wait, in one parallel region.
#[derive(Debug, Clone)]
pub struct TeamPart<'a> {
    /// The index of the first of its nodes; `None` for the wait at the region's end, which holds
    /// any wait that has no line of its own too.
    pub node: Option<usize>,
    /// The index of the first of its region's nodes.
    pub region: usize,
    /// [`Kind::Work`] or [`Kind::Wait`].
    pub kind: Kind,
    /// Where it is.
    pub site: &'a Site,
    /// How often any thread ran it.
    pub calls: Option<u64>,
    /// Its own time, summed over the threads.
    pub total_ns: u64,
    /// The time of all the region's threads, likewise.
    pub region_ns: u64,
    /// If its time is an estimate: how many samples that rests on.
    pub samples: Option<u64>,
}

/// Largest first.
pub fn team_parts<'a>(named: &'a Named) -> Vec<TeamPart<'a>> {
    let nodes = &named.profile.nodes;
    if !nodes.iter().any(|it| it.identity.kind.is_team_part() || it.measured.waiting_ns.is_some()) {
        return Vec::new();
    }
    let regions = named.rows(&[Kind::Kernel, Kind::Nested]);
    let members =
        regions.iter().enumerate().flat_map(|(at, row)| row.nodes.iter().map(move |&it| (it, at)));
    let region_of: HashMap<usize, usize> = members.collect();
    let part = |region: usize, node: Option<usize>| {
        let row = &regions[region];
        TeamPart {
            node,
            region: row.node,
            kind: node.map_or(Kind::Wait, |node| nodes[node].identity.kind),
            site: node.map_or(row.site, |node| named.site(node)),
            calls: node.map(|_| 0),
            total_ns: 0,
            region_ns: row
                .measured
                .thread_ns
                .or(row.measured.host.map(|it| it.total_ns))
                .unwrap_or(0),
            samples: None,
        }
    };
    let mut unplaced_ns: Vec<u64> =
        regions.iter().map(|it| it.measured.waiting_ns.unwrap_or(0)).collect();
    let mut parts = HashMap::new();
    // A trace's row for each worker has no stack, and is no part.
    let is_part =
        |&at: &usize| nodes[at].identity.kind.is_team_part() && nodes[at].identity.stack.is_some();
    for index in (0..nodes.len()).filter(is_part) {
        let (identity, measured) = (&nodes[index].identity, &nodes[index].measured);
        let Some(&region) = identity.parent.and_then(|it| region_of.get(&(it as usize))) else {
            continue;
        };
        let key = (region, &identity.name, named.site(index));
        let known = parts.entry(key).or_insert_with(|| part(region, Some(index)));
        let ns = measured.host.map_or(0, |host| host.total_ns);
        known.calls = kernscope_profile::stats::sum(known.calls, measured.calls);
        known.samples =
            kernscope_profile::stats::either(known.samples, measured.samples, u64::saturating_add);
        known.total_ns = known.total_ns.saturating_add(ns);
        if known.samples.is_some() {
            known.total_ns = known.total_ns.min(known.region_ns);
        }
        if identity.kind == Kind::Wait {
            unplaced_ns[region] = unplaced_ns[region].saturating_sub(ns);
        }
    }
    let ends = unplaced_ns.into_iter().enumerate().filter(|&(_, ns)| ns > 0);
    let ends = ends.map(|(region, total_ns)| TeamPart { total_ns, ..part(region, None) });
    let mut parts: Vec<TeamPart> = parts.into_values().chain(ends).collect();
    parts.sort_by_key(|part| (Reverse(part.total_ns), part.site, part.node));
    parts
}
