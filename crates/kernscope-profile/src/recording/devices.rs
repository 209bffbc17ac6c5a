//! Adds what a process recorded of its devices' busy and idle time.

use kernscope_record::device_timeline::HostWhereabouts;
use kernscope_record::format::{DeviceTotals, IdleTally};
use kernscope_record::read::Recording;

use crate::builder::Builder;
use crate::call_role::CallRole;
use crate::devices::{Blame, DeviceActivity, IdleCause, IdlePiece};
use crate::model::Node;

const TOO_LATE: &str = "Some work was reported too late to be set against the device's other \
    work, so the device may have been busy for longer than is shown.";

/// `index_of` gives the profile's node for one of the recording's.
pub(super) fn add(
    recording: &Recording,
    end_ns: u64,
    builder: &mut Builder,
    index_of: impl Fn(u32) -> Option<u32>,
) {
    for totals in &recording.devices {
        let &DeviceTotals { id, span_ns, busy_ns, .. } = totals;
        let piece = |tally: &IdleTally| IdlePiece {
            blame: blame(tally, &builder.profile.nodes, &index_of),
            gaps: tally.gaps,
            total_ns: tally.total_ns,
        };
        let mut activity = DeviceActivity {
            device: totals.device.checked_sub(1),
            multiprocessors: (totals.multiprocessors > 0).then_some(totals.multiprocessors),
            span_ns,
            busy_ns: busy_ns.min(span_ns),
            exposed_ns: totals.exposed_ns.checked_sub(1),
            idle: recording.idle.iter().filter(|it| it.totals == id).map(piece).collect(),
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
        HostWhereabouts::OwnCode => return in_host_code(before),
        HostWhereabouts::Call => IdleCause::of(role.or(Some(CallRole::Other))),
        HostWhereabouts::Launch => IdleCause::of(role.or(Some(CallRole::Launch))),
        HostWhereabouts::OtherQueue => IdleCause::OtherQueue,
        HostWhereabouts::Unknown => IdleCause::Unknown,
    };
    Blame { cause, node, stack: None, before }
}

/// The hooks do not see the program's own code, so all that is known is the launch that followed.
fn in_host_code(before: Option<u32>) -> Blame {
    Blame { cause: IdleCause::HostCode, node: None, stack: None, before }
}
