//! Adds what a process recorded of its devices' busy and idle time.

use std::collections::HashMap;

use kernscope_record::device_timeline::HostWhereabouts;
use kernscope_record::format::{DeviceTotals, IdleTally};
use kernscope_record::read::Recording;

use crate::activity::join_by_blame;
use crate::builder::Builder;
use crate::call_role::CallRole;
use crate::devices::{Blame, DeviceActivity, IdleCause, IdlePiece, has_user_events};
use crate::model::Node;
use crate::samples::SampledPlace;

const TOO_LATE: &str = "Some work was reported too late to be set against the device's other \
    work, so the device may have been busy for longer than is shown.";

/// `index_of` gives the profile's node for one of the recording's, and `places` the lead thread's
/// samples by their ids.
pub(super) fn add(
    recording: &Recording,
    end_ns: u64,
    builder: &mut Builder,
    places: &HashMap<u32, SampledPlace>,
    index_of: impl Fn(u32) -> Option<u32>,
) {
    for totals in &recording.devices {
        let &DeviceTotals { id, span_ns, busy_ns, .. } = totals;
        let nodes = &builder.profile.nodes;
        let (mut idle, mut sampled) = (Vec::new(), HashMap::<_, Vec<IdlePiece>>::new());
        for tally in recording.idle.iter().filter(|it| it.totals == id) {
            let piece = |blame| IdlePiece { blame, gaps: tally.gaps, total_ns: tally.total_ns };
            let (blame, is_call) = (blame(tally, nodes, &index_of), |at: u32| {
                CallRole::of(&nodes[at as usize].identity).is_some()
            });
            if HostWhereabouts::from_code(tally.whereabouts) != HostWhereabouts::Sampled {
                idle.push(piece(blame));
            } else if let Some(place) =
                places.get(&tally.node).filter(|it| !it.node.is_some_and(is_call))
            {
                sampled
                    .entry(blame.before)
                    .or_default()
                    .push(piece(Blame { stack: place.stack, ..blame }));
            }
        }
        let has_user_events = has_user_events(nodes);
        for piece in idle.iter_mut().filter(|it| it.blame.cause == IdleCause::Launch) {
            let mean_ns = piece.total_ns / piece.gaps.max(1);
            piece.blame.cause = IdleCause::after_launch(mean_ns, has_user_events);
        }
        place_host_code(&mut idle, sampled);
        let mut activity = DeviceActivity {
            device: totals.device.checked_sub(1),
            multiprocessors: (totals.multiprocessors > 0).then_some(totals.multiprocessors),
            span_ns,
            busy_ns: busy_ns.min(span_ns),
            exposed_ns: totals.exposed_ns.checked_sub(1),
            idle,
            process_end_ns: Some(end_ns.saturating_add(recording.paused_ns)),
            ..DeviceActivity::default()
        };
        activity.reconcile();
        if totals.has_late_work != 0 {
            builder.warn(TOO_LATE);
        }
        // Processes that take turns share an entry, so that memory does not follow their number.
        let is_free = |known: &&mut DeviceActivity| {
            known.device == activity.device && known.process_end_ns <= Some(recording.start_ns)
        };
        match builder.profile.devices.iter_mut().find(is_free) {
            Some(known) => known.absorb(activity),
            None => builder.profile.devices.push(activity),
        }
    }
}

fn blame(tally: &IdleTally, nodes: &[Node], index_of: impl Fn(u32) -> Option<u32>) -> Blame {
    let (node, before) = (index_of(tally.node), index_of(tally.before));
    let role = node.and_then(|node| CallRole::of(&nodes[node as usize].identity));
    let cause = match HostWhereabouts::from_code(tally.whereabouts) {
        HostWhereabouts::OwnCode | HostWhereabouts::Sampled => {
            return Blame { cause: IdleCause::HostCode, node: None, stack: None, before };
        }
        HostWhereabouts::Call => IdleCause::of(role.or(Some(CallRole::Other))),
        HostWhereabouts::Launch => IdleCause::of(role.or(Some(CallRole::Launch))),
        HostWhereabouts::FirstLaunch if has_user_events(nodes) => IdleCause::Launch,
        HostWhereabouts::FirstLaunch => IdleCause::Compilation,
        HostWhereabouts::OtherQueue => IdleCause::OtherQueue,
        HostWhereabouts::Unknown => IdleCause::Unknown,
    };
    Blame { cause, node, stack: None, before }
}

/// Shares the host code before each launch among the stacks that were `sampled` in it. What those
/// do not nearly cover stays with the launch.
fn place_host_code(idle: &mut Vec<IdlePiece>, mut sampled: HashMap<Option<u32>, Vec<IdlePiece>>) {
    let mut placed = Vec::new();
    for whole in idle.iter_mut().filter(|it| it.blame.cause == IdleCause::HostCode) {
        let mut parts = sampled.remove(&whole.blame.before).unwrap_or_default();
        // Several of the sampler's frames can be one stack, and be found in the same gaps.
        join_by_blame(&mut parts, u64::max);
        let sampled_ns = parts.iter().map(|it| u128::from(it.total_ns)).sum::<u128>().max(1);
        let whole_ns = u128::from(whole.total_ns);
        let placed_ns = if 4 * sampled_ns >= 3 * whole_ns { whole_ns } else { sampled_ns };
        let mut left = (sampled_ns, placed_ns);
        for part in &mut parts {
            let ns = u128::from(part.total_ns) * left.1 / left.0.max(1);
            left = (left.0.saturating_sub(part.total_ns.into()), left.1 - ns);
            (part.gaps, part.total_ns) = (part.gaps.min(whole.gaps), ns as u64);
            whole.total_ns -= part.total_ns;
        }
        placed.append(&mut parts);
    }
    idle.append(&mut placed);
    idle.retain(|piece| piece.total_ns > 0);
}
