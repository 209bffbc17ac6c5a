//! Turns a time that is summed over a rank's processes into the time that passed for the rank.

use kernscope_profile::{LeadState, Profile};

/// How much of the run a sum over the lead threads' time in `state` stands for.
pub(crate) fn elapsed_ns(profile: &Profile, state: LeadState, summed_ns: u64) -> u64 {
    let permille = profile.workers.leads.by_state_permille[state as usize];
    (summed_ns as f64 / at_a_time(profile, permille)) as u64
}

/// The same for a time that is of processes in a crowd.
pub(crate) fn elapsed_in_crowd_ns(profile: &Profile, summed_ns: u64) -> u64 {
    (summed_ns as f64 / at_a_time(profile, profile.workers.leads.crowd_permille)) as u64
}

/// The most that `part_ns` stands for, out of `whole_ns` in `state`. Whose part it is is not known,
/// so it may be that of a process that worked alone, while the rest is a crowd's.
pub(crate) fn most_elapsed_ns(
    profile: &Profile,
    state: LeadState,
    part_ns: u64,
    whole_ns: u64,
) -> u64 {
    let rest_ns = elapsed_in_crowd_ns(profile, whole_ns.saturating_sub(part_ns));
    let left_ns = elapsed_ns(profile, state, whole_ns).saturating_sub(rest_ns);
    left_ns.max(elapsed_ns(profile, state, part_ns)).min(part_ns)
}

/// Processes that ran side by side are like ranks: the run shows their mean.
fn at_a_time(profile: &Profile, permille: u32) -> f64 {
    match permille {
        // A region's time is a sum over them already.
        _ if profile.filter.within.is_some() => 1.0,
        0 => profile.workers.shares.len().max(1) as f64,
        _ => (f64::from(permille) / 1000.0).max(1.0),
    }
}
