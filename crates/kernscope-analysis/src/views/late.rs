//! How much of an MPI call's time was spent waiting for a late partner.

use kernscope_profile::named::{Named, Row};

use super::Spread;

/// No rank leaves one of these before the last has entered.
const MEETINGS: [&str; 5] =
    ["MPI_Barrier", "MPI_Allreduce", "MPI_Allgather", "MPI_Alltoall", "MPI_Reduce_scatter"];

/// After one of these, a meeting may be of only some of the ranks.
const MAKERS_OF_GROUPS: [&str; 4] =
    ["MPI_Comm_split", "MPI_Comm_create", "MPI_Cart_sub", "MPI_Intercomm_"];

/// The least that the ranks waited in all; `None` where the times cannot tell.
///
/// At each call the last rank to come has only the transfer. So the transfers take at most the time
/// of the rank that spent least there, and whatever another spent beyond that was waiting.
pub fn late_partner_ns(named: &Named, row: &Row, over_ranks: Option<Spread>) -> Option<u64> {
    let (name, ranks) =
        (&named.profile.nodes[row.node].identity.name, named.profile.rank_count() as u64);
    let do_all_take_part = row.measured.calls?.is_multiple_of(ranks);
    let least_ns = over_ranks?.min_ns.filter(|&ns| ns > 0 && do_all_take_part)?;
    let is_among = |name: &str, starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let has_groups =
        || named.profile.nodes.iter().any(|node| is_among(&node.identity.name, &MAKERS_OF_GROUPS));
    (is_among(name, &MEETINGS) && !has_groups())
        .then(|| row.time.total_ns.saturating_sub(least_ns.saturating_mul(ranks)))
}
