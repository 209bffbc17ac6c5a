//! The call tree, with the threads, processes and stacks that lead to one place merged.

use std::cmp::Reverse;

use kernscope_site::Site;
use rustc_hash::FxHashMap;

use super::Named;
use crate::model::{Kind, Node};
use crate::stats::{either, sum};

/// One place in the tree.
#[derive(Debug, Clone)]
pub struct Branch<'a> {
    /// The index of the first of its nodes, for its names and runtime.
    pub node: usize,
    /// The indices of all of them.
    pub nodes: Vec<usize>,
    /// What it is.
    pub kind: Kind,
    /// `None` for a region that is opened at several sites.
    pub site: Option<&'a Site>,
    /// How often it ran.
    pub calls: Option<u64>,
    /// Host time, summed over threads.
    pub total_ns: Option<u64>,
    /// Host time outside the children on the same thread.
    pub self_ns: Option<u64>,
    /// Device time, its own and all below it. `None` if no device timed anything in the profile.
    pub device_ns: Option<u64>,
    /// Whether some of it ran on other threads than its parent, and so may outlast that.
    pub is_adopted: bool,
    /// Largest first.
    pub children: Vec<Branch<'a>>,
}

struct Grower<'a> {
    named: &'a Named<'a>,
    children: Vec<Vec<usize>>,
    places: Vec<usize>,
    self_ns: Vec<Option<u64>>,
    has_device: bool,
}

impl Named<'_> {
    /// The roots of the tree, largest first.
    pub fn tree(&self) -> Vec<Branch<'_>> {
        let nodes = &self.profile.nodes;
        let mut children = vec![Vec::new(); nodes.len()];
        let mut roots = Vec::new();
        for (index, node) in nodes.iter().enumerate() {
            node.identity
                .parent
                .map_or(&mut roots, |parent| &mut children[parent as usize])
                .push(index);
        }
        let has_device = nodes.iter().any(|node| {
            node.measured.device.is_some() || node.measured.filtered_device_ns.is_some()
        });
        Grower {
            named: self,
            children,
            places: self.places(),
            self_ns: self.self_times(),
            has_device,
        }
        .branches(roots)
    }

    /// For each node, a number that it shares with the others of its place in the tree.
    pub fn places(&self) -> Vec<usize> {
        let (mut numbers, mut places) = (FxHashMap::default(), Vec::new());
        for (index, identity) in self.profile.nodes.iter().map(|node| &node.identity).enumerate() {
            // A region is its name. A launch is its name and site together.
            let is_span = matches!(identity.kind, Kind::Region | Kind::Section | Kind::Subkernel);
            let above: Option<usize> = identity.parent.map(|parent| places[parent as usize]);
            let key = (above, identity.kind, &identity.name, (!is_span).then(|| self.site(index)));
            places.push(*numbers.entry(key).or_insert(index));
        }
        places
    }

    /// For each node, its host time outside its children on the same thread, and outside the
    /// regions of its tasks.
    pub fn self_times(&self) -> Vec<Option<u64>> {
        let nodes = &self.profile.nodes;
        let is_known = |node: &&Node| !self.profile.is_flat || node.identity.kind != Kind::Region;
        let mut times: Vec<_> = nodes
            .iter()
            .map(|node| {
                let measured = &Some(node).filter(is_known)?.measured;
                Some(measured.host?.total_ns.saturating_sub(measured.covered_ns.unwrap_or(0)))
            })
            .collect();
        for node in nodes.iter().filter(|node| !node.identity.is_adopted) {
            if let Some((parent, host)) = node.identity.parent.zip(node.measured.host) {
                times[parent as usize] =
                    times[parent as usize].map(|left| left.saturating_sub(host.total_ns));
            }
        }
        times
    }
}

impl<'a> Grower<'a> {
    fn branches(&self, siblings: Vec<usize>) -> Vec<Branch<'a>> {
        let mut groups: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for index in siblings {
            groups.entry(self.places[index]).or_default().push(index);
        }
        let mut branches: Vec<Branch> =
            groups.into_values().map(|group| self.branch(&group)).collect();
        branches.sort_by_key(|branch| {
            (
                branch.kind == Kind::Section,
                Reverse(branch.total_ns.max(branch.device_ns)),
                branch.node,
            )
        });
        branches
    }

    fn branch(&self, group: &[usize]) -> Branch<'a> {
        let nodes = || group.iter().map(|&index| &self.named.profile.nodes[index]);
        let add = |a, b| either(a, b, u64::saturating_add);
        let children =
            self.branches(group.iter().flat_map(|&index| &self.children[index]).copied().collect());
        let own_device = nodes().map(|node| {
            add(
                node.measured.device.map(|device| device.total_ns),
                node.measured.filtered_device_ns,
            )
        });
        let site = self.named.site(group[0]);
        Branch {
            node: group[0],
            nodes: group.to_vec(),
            kind: self.named.profile.nodes[group[0]].identity.kind,
            site: group.iter().all(|&index| self.named.site(index) == site).then_some(site),
            calls: nodes().map(|node| node.measured.calls).fold(Some(0), sum),
            total_ns: nodes()
                .map(|node| node.measured.host.map(|host| host.total_ns))
                .fold(None, add),
            self_ns: group.iter().map(|&index| self.self_ns[index]).fold(None, add),
            device_ns: (own_device.chain(children.iter().map(|child| child.device_ns)))
                .fold(self.has_device.then_some(0), add),
            is_adopted: nodes().any(|node| node.identity.is_adopted),
            children,
        }
    }
}
