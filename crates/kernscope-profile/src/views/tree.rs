//! The call tree, with the threads, processes and stacks that lead to one place merged.

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_site::Site;

use super::Named;
use crate::model::Kind;
use crate::stats::{either, sum};

/// One place in the tree.
#[derive(Debug, Clone)]
pub struct Branch<'a> {
    /// The index of the first of its nodes, for its names and runtime.
    pub node: usize,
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
        let has_device = nodes.iter().any(|node| node.device.is_some());
        Grower { named: self, children, has_device }.branches(roots)
    }
}

impl<'a> Grower<'a> {
    fn branches(&self, siblings: Vec<usize>) -> Vec<Branch<'a>> {
        let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
        for index in siblings {
            let identity = &self.named.profile.nodes[index].identity;
            // A region is its name. A launch is its name and site together.
            let is_span = matches!(identity.kind, Kind::Region | Kind::Section);
            let site = (!is_span).then(|| self.named.site(index));
            groups.entry((identity.kind, &identity.name, site)).or_default().push(index);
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
        let own_device = nodes().map(|node| node.device.map(|device| device.total_ns));
        let site = self.named.site(group[0]);
        Branch {
            node: group[0],
            kind: self.named.profile.nodes[group[0]].identity.kind,
            site: group.iter().all(|&index| self.named.site(index) == site).then_some(site),
            calls: nodes().map(|node| node.calls).fold(Some(0), sum),
            total_ns: nodes().map(|node| node.host.map(|host| host.total_ns)).fold(None, add),
            self_ns: group.iter().map(|&index| self.self_ns(index)).fold(None, add),
            device_ns: (own_device.chain(children.iter().map(|child| child.device_ns)))
                .fold(self.has_device.then_some(0), add),
            is_adopted: nodes().any(|node| node.identity.is_adopted),
            children,
        }
    }

    fn self_ns(&self, index: usize) -> Option<u64> {
        let nodes = &self.named.profile.nodes;
        if self.named.profile.is_flat && nodes[index].identity.kind == Kind::Region {
            return None;
        }
        let inside = self.children[index].iter().map(|&child| &nodes[child]);
        let same_thread =
            inside.filter(|child| !child.identity.is_adopted).filter_map(|child| child.host);
        Some(
            same_thread.fold(nodes[index].host?.total_ns, |left, child| {
                left.saturating_sub(child.total_ns)
            }),
        )
    }
}
