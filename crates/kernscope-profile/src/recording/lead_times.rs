//! What the lead thread of one process spent its time on.

use serde::{Deserialize, Serialize};

use crate::{LeadState, Node, SampledTime, Share};

/// Its time in each [`LeadState`].
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LeadTimes([u64; LeadState::ALL.len()]);

impl LeadTimes {
    pub fn ns(&self, state: LeadState) -> u64 {
        self.0[state as usize]
    }

    /// For how long it ran, or was ready to and had no core.
    pub fn awake_ns(&self) -> u64 {
        self.ns(LeadState::Running).saturating_add(self.ns(LeadState::Queued))
    }

    pub fn absorb(&mut self, other: LeadTimes) {
        LeadState::ALL.into_iter().for_each(|state| self.add(state, other.ns(state)));
    }

    /// Adds samples that were taken inside `node`.
    pub fn add_samples(&mut self, nodes: &[Node], node: Option<u32>, time: SampledTime) {
        self.add(LeadState::Running, time.cpu_ns);
        self.add(LeadState::Queued, time.queued_ns);
        if launch_around(nodes, node).is_none() {
            self.add(LeadState::InHostCode, time.cpu_ns);
        }
    }

    /// Adds the process's part of a node, whose parents have been added.
    pub fn add_share(&mut self, nodes: &[Node], share: &Share) {
        let node = &nodes[share.node as usize];
        let Some(state) = LeadState::inside(node) else { return };
        let ns = share.host_ns.unwrap_or(0).saturating_sub(share.other_threads_ns.unwrap_or(0));
        self.add(state, ns);
        if let Some(outer) = launch_around(nodes, node.identity.parent) {
            self.0[outer as usize] = self.ns(outer).saturating_sub(ns);
        }
    }

    fn add(&mut self, state: LeadState, ns: u64) {
        self.0[state as usize] = self.ns(state).saturating_add(ns);
    }
}

/// The state in the innermost kernel or call that is, or holds, `node`.
fn launch_around(nodes: &[Node], node: Option<u32>) -> Option<LeadState> {
    std::iter::successors(node, |&at| nodes[at as usize].identity.parent)
        .find_map(|at| LeadState::inside(&nodes[at as usize]))
}
