//! Which of the nodes' time held the lead thread up.

use kernscope_profile::{CallRole, LeadState, Node, Profile};

/// Whether a node is a kernel or a call, and so has time that no sample need estimate.
pub(super) fn is_launch(node: &Node) -> bool {
    LeadState::inside(node).is_some()
}

/// For each node, whether it is an MPI call for which a whole team of threads waits, as in
/// `omp single`. Which of them makes the call is then chance.
pub(crate) fn hold_up_teams(profile: &Profile) -> Vec<bool> {
    const LEAST_PART_WAITED: f64 = 0.8;
    let nodes = &profile.nodes;
    let (mut teams, mut mpi_ns) = (Vec::<Option<usize>>::new(), vec![0.0; nodes.len()]);
    let is_mpi = |node: &Node| CallRole::of(&node.identity) == Some(CallRole::Mpi);
    for (index, node) in nodes.iter().enumerate() {
        let around = node.identity.parent.and_then(|parent| teams[parent as usize]);
        teams.push(node.measured.thread_ns.map(|_| index).or(around));
        if let Some((team, host)) = around.zip(node.measured.host).filter(|_| is_mpi(node)) {
            mpi_ns[team] += host.total_ns as f64;
        }
    }
    let waits_for_mpi = |team: usize| {
        let measured = &nodes[team].measured;
        let size = measured.thread_ns? as f64 / measured.host?.total_ns as f64;
        let each_ns = measured.waiting_ns? as f64 / (size - 1.0).max(1.0);
        Some(each_ns >= LEAST_PART_WAITED * mpi_ns[team])
    };
    let holds_up = |(node, team): (&Node, Option<usize>)| {
        is_mpi(node) && team.and_then(waits_for_mpi) == Some(true)
    };
    nodes.iter().zip(teams).map(holds_up).collect()
}

/// For each node, the part of its host time that passed for the lead thread.
pub(super) fn lead_times(profile: &Profile) -> Vec<u64> {
    let time = |(node, holds_up): (&Node, bool)| {
        let elsewhere_ns = node.measured.other_threads_ns.filter(|_| !holds_up);
        node.measured.host.map_or(0, |host| host.total_ns.saturating_sub(elsewhere_ns.unwrap_or(0)))
    };
    profile.nodes.iter().zip(hold_up_teams(profile)).map(time).collect()
}
