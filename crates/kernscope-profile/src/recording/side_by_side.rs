//! Shares the run's time out among the lead threads that were at work in it.
//!
//! Each has a weight: the part of its time that passed for the run. That is 1 while it works alone,
//! and an eighth while seven others work beside it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lead_times::LeadTimes;
use crate::{LeadState, Leads};

/// A process, or a crowd of them, whose time at work is taken to be spread evenly over its life.
#[derive(Clone, Serialize, Deserialize)]
pub struct Working {
    pub life_ns: Range<u64>,
    pub at_work_ns: f64,
    pub times: LeadTimes,
}

/// `unplaced` is the time of those that may have worked at any moment of their lives, as a parent
/// does. It is taken to fill the time in which no other worked, as far as there is any.
pub fn leads(working: &[Working], unplaced: LeadTimes, wall_ns: f64) -> Leads {
    let weights = weights(working);
    let sum = |term: &dyn Fn(&Working, f64) -> f64| -> f64 {
        working.iter().zip(&weights).map(|(it, &weight)| term(it, weight)).sum()
    };
    let summed_ns = sum(&|it, _| it.at_work_ns);
    let any_ns = sum(&|it, weight| it.at_work_ns * weight);

    let [running_ns, queued_ns] =
        [LeadState::Running, LeadState::Queued].map(|state| unplaced.ns(state) as f64);
    // A parent that waits for a core most likely does so while its children crowd it.
    let crowded_ns = queued_ns.min(summed_ns - any_ns);
    let alone_ns = (running_ns + queued_ns - crowded_ns).min(wall_ns - any_ns).max(0.0);
    let together_ns = (summed_ns + running_ns + queued_ns - alone_ns).max(1.0);
    let (weight_beside, part_left) = (any_ns / together_ns, summed_ns / together_ns);
    let unplaced_weight = |state| {
        let part_alone = match state {
            LeadState::Queued => (alone_ns - running_ns) / queued_ns.max(1.0),
            _ => alone_ns / running_ns.max(1.0),
        };
        weight_beside + part_alone.clamp(0.0, 1.0) * (1.0 - weight_beside)
    };

    let permille = |ratio: f64| (1000.0 * ratio).round() as u32;
    let count_in = |state| {
        let unplaced_ns = unplaced.ns(state) as f64;
        let all_ns = sum(&|it, _| it.times.ns(state) as f64) + unplaced_ns;
        let elapsed_ns = part_left * sum(&|it, weight| it.times.ns(state) as f64 * weight)
            + unplaced_ns * unplaced_weight(state);
        permille(all_ns / elapsed_ns.max(1.0))
    };
    let crowd = sum(&|it, weight| it.at_work_ns / weight) / (summed_ns * part_left).max(1.0);
    Leads {
        by_state_permille: LeadState::ALL.map(count_in),
        crowd_permille: permille(crowd),
        none_permille: permille(1.0 - (any_ns + alone_ns) / wall_ns),
    }
}

/// Those that live together are taken to work together, for as long as the busiest does.
fn weights(working: &[Working]) -> Vec<f64> {
    let length = |life_ns: &Range<u64>| life_ns.end.saturating_sub(life_ns.start) as f64;
    let mut edges: Vec<u64> =
        working.iter().flat_map(|it| [it.life_ns.start, it.life_ns.end]).collect();
    edges.sort_unstable();
    let mut weights = vec![1.0; working.len()];
    for &[start_ns, end_ns] in edges.array_windows() {
        let is_alive = |it: &Working| it.life_ns.contains(&start_ns);
        let alive = working.iter().filter(|it| is_alive(it));
        let loads = alive.map(|it| it.at_work_ns / length(&it.life_ns));
        let (most, all) = loads.fold((0.0, 0.0), |(most, all), it| (it.max(most), all + it));
        let overlap = if all > 0.0 { 1.0 - most.min(1.0) / all } else { 0.0 };
        for (it, weight) in working.iter().zip(&mut weights).filter(|(it, _)| is_alive(it)) {
            *weight -= overlap * length(&(start_ns..end_ns)) / length(&it.life_ns);
        }
    }
    weights
}
