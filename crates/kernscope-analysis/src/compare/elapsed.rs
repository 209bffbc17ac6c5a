//! Turns sums over ranks, processes or devices into elapsed time. Those run side by side, so a
//! kernel takes as long as the slowest of them spends in it.

use kernscope_profile::named::Named;
use kernscope_profile::{Profile, Shares};

use super::Coverage;
use super::measure::{ComparedFigure, Measure};

/// For each [`ComparedFigure`].
type FigureAmounts = [u64; 3];

/// Gives each sample the most that one rank, process or device has of each figure. Where a job's
/// source has only sums, that is the most that it states, or else the mean.
pub(super) fn of_slowest(runs: &[Named], mut measures: Vec<&mut Measure>, coverage: &Coverage) {
    for (run, Named { profile, .. }) in runs.iter().enumerate() {
        let parts: Vec<&Shares> = match profile.rank_count() {
            1 if coverage.has_each_worker => profile.workers.shares.iter().collect(),
            1 => Vec::new(),
            _ => profile.ranks.iter().map(|rank| &rank.shares).collect(),
        };
        if !parts.is_empty() {
            take_largest_parts(profile, run, &parts, &mut measures);
        }
        let stated_ns = stated_most_ns(profile);
        for measure in &mut measures {
            let timed =
                measure.figures.iter().filter(|it| matches!(it.2, ComparedFigure::HostTime));
            let stated = timed.filter(|it| it.0 == run).map(|it| stated_ns[it.1]);
            let sample = &mut measure.samples[run];
            sample.host_ns = stated.fold(sample.host_ns, u64::max);
        }
    }
}

/// For each node, the host time that some rank is stated to have spent in it or in a part of it.
fn stated_most_ns(profile: &Profile) -> Vec<u64> {
    let mut most = vec![0; profile.nodes.len()];
    for (at, node) in profile.nodes.iter().enumerate().rev() {
        let own = node.measured.rank_max_ns.or(node.measured.rank_max_self_ns);
        most[at] = own.unwrap_or(0).max(most[at]);
        if let Some(parent) = node.identity.parent.map(|parent| parent as usize) {
            most[parent] = most[parent].max(most[at]);
        }
    }
    most
}

fn take_largest_parts(
    profile: &Profile,
    run: usize,
    parts: &[&Shares],
    measures: &mut [&mut Measure],
) {
    let mut users = vec![Vec::new(); profile.nodes.len()];
    for (at, measure) in measures.iter().enumerate() {
        for &(_, node, figure) in measure.figures.iter().filter(|it| it.0 == run) {
            users[node].push((at, figure as usize));
        }
    }
    let none = vec![FigureAmounts::default(); measures.len()];
    let (mut most, mut all, mut own) = (none.clone(), none.clone(), none);
    for shares in parts.iter().filter(|shares| !shares.is_empty()) {
        own.fill(FigureAmounts::default());
        for share in shares.iter() {
            let amounts = [share.calls, share.host_ns, share.device_ns];
            for &(at, figure) in &users[share.node as usize] {
                own[at][figure] = own[at][figure].saturating_add(amounts[figure].unwrap_or(0));
            }
        }
        for (at, figure) in (0..own.len()).flat_map(|at| [(at, 0), (at, 1), (at, 2)]) {
            most[at][figure] = most[at][figure].max(own[at][figure]);
            all[at][figure] = all[at][figure].saturating_add(own[at][figure]);
        }
    }
    for (at, measure) in measures.iter_mut().enumerate() {
        let [of_calls, of_host, of_device] = [0, 1, 2].map(|figure| match all[at][figure] {
            0 => 1.0 / profile.rank_count() as f64,
            all => most[at][figure] as f64 / all as f64,
        });
        let part = |total: u64, part: f64| (total as f64 * part).round() as u64;
        let sample = &mut measure.samples[run];
        sample.calls = sample.calls.map(|calls| part(calls, of_calls).max(calls.min(1)));
        sample.host_ns = part(sample.host_ns, of_host);
        sample.device_ns = part(sample.device_ns, of_device);
        sample.part_of_calls = of_calls;
    }
}
