//! Gives the work that a process declared the time in which it was done.

use kernscope_record::Kind;
use kernscope_record::read::{Durations, RecordedNode, RecordedWork, Recording};
use kernscope_record::settings::LOST_DEVICE_WORK_KEY;
use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::{DoneOn, KnownWork, Measured, Share};

const UNCLAIMED: &str = "Some work was declared for a kernel that did not follow, and is left out. \
    The kernel must be the thread's next, in the same region, and no part of a graph or of another \
    kernel.";
const UNTIMED: &str = "Some declared work has no rate, as the device's time for just those calls is \
    not known. A region that launches kernels on a device must declare its work in every call.";

/// What is in a node and below it.
#[derive(Clone, Copy, Default)]
struct WorkBelow {
    /// The time of its kernels on devices, if it has any.
    device_ns: Option<u64>,
    has_untimed_kernel: bool,
    has_calls: bool,
    /// Whether it has a kernel that only the host timed, but which may have run elsewhere.
    may_offload: bool,
}

/// `index_of` gives the profile's node for one of the recording's.
pub(super) fn add(
    recording: &Recording,
    builder: &mut Builder,
    shares: &mut Vec<Share>,
    index_of: impl Fn(u32) -> Option<u32>,
) {
    if recording.work.is_empty() && recording.kernel_declarations == 0 {
        return;
    }
    let is_blind = recording.metadata.iter().any(|(key, _)| *key == LOST_DEVICE_WORK_KEY);
    let has_losses = is_blind || recording.awaited.iter().any(|(_, it)| it.reported < it.launched);
    let (insides, mut claimed) = (insides(recording, is_blind), 0u64);
    for declared in &recording.work {
        let Ok(at) = recording.nodes.binary_search_by_key(&declared.node, |node| node.id) else {
            continue;
        };
        let (node, inside) = (&recording.nodes[at], insides[&declared.node]);
        let is_kernel = node.kind == Kind::Kernel;
        claimed = claimed.saturating_add(if is_kernel { declared.calls } else { 0 });
        // A report that never came may be of any kernel that was launched in it.
        let is_whole = !(has_losses && inside.has_calls || is_blind && !is_kernel);
        let work = if is_kernel { of_kernel } else { of_region }(declared, node, inside);
        let Some((index, work)) = index_of(node.id).zip(work.filter(|_| is_whole)) else {
            if !is_whole || inside.device_ns.is_some() {
                builder.warn(UNTIMED);
            }
            continue;
        };
        let own = Measured { calls: Some(0), work: Some(work), ..Measured::default() };
        let known = &mut builder.profile.nodes[index as usize].measured.work;
        *known = Some(known.map_or(work, |known| known.merged(work)));
        shares.push(own.share(index));
    }
    // A program that is cut off may be between a declaration and its kernel.
    if claimed < recording.kernel_declarations && recording.has_exited && !has_losses {
        builder.warn(UNCLAIMED);
    }
    super::peaks::of(recording).into_iter().for_each(|peak| builder.profile.peaks.add(peak));
}

/// By the nodes' ids.
fn insides(recording: &Recording, is_blind: bool) -> FxHashMap<u32, WorkBelow> {
    let is_for_device = |name: &[u8]| {
        let name = String::from_utf8_lossy(name);
        ["Cuda", "HIP", "SYCL", "Target", "offload", "ACC"].iter().any(|it| name.contains(it))
    };
    let kokkos_offloads =
        recording.metadata.iter().any(|it| it.0 == b"Default Device" && is_for_device(it.1));
    let mut insides: FxHashMap<u32, WorkBelow> = FxHashMap::default();
    for node in recording.nodes.iter().rev() {
        let own = insides.entry(node.id).or_default();
        if node.kind == Kind::Kernel {
            for (launched, timed) in &node.device {
                own.device_ns = Some(own.device_ns.unwrap_or(0).saturating_add(timed.total_ns));
                own.has_untimed_kernel |= timed.count < *launched;
            }
            own.may_offload |= node.device.is_empty()
                && (is_blind
                    || is_for_device(node.runtime.as_bytes())
                    || kokkos_offloads && node.runtime == "Kokkos");
        }
        own.has_calls |= node.kind == Kind::Api && ["CUDA", "HIP"].contains(&node.runtime);
        let own = *own;
        let outer = insides.entry(node.parent).or_default();
        outer.device_ns = crate::stats::either(outer.device_ns, own.device_ns, u64::saturating_add);
        outer.has_untimed_kernel |= own.has_untimed_kernel;
        outer.has_calls |= own.has_calls;
        outer.may_offload |= own.may_offload;
    }
    insides
}

fn on_host(inside: WorkBelow) -> DoneOn {
    if inside.may_offload { DoneOn::Unknown } else { DoneOn::Host }
}

/// Every call of a kernel's node has declared its work, but some may not have finished.
fn of_kernel(declared: &RecordedWork, node: &RecordedNode, inside: WorkBelow) -> Option<KnownWork> {
    let (on, parts) = match node.device.is_empty() {
        true => (on_host(inside), vec![(declared.calls, node.host)]),
        false => (DoneOn::Device, node.device.clone()),
    };
    let sum = |figure: fn(&(u64, Durations)) -> u64| {
        parts.iter().map(figure).fold(0, u64::saturating_add)
    };
    let (launched, timed, ns) = (sum(|it| it.0), sum(|it| it.1.count), sum(|it| it.1.total_ns));
    // A call of a framework's kernel may be several of the device's.
    let are_like_calls = declared.is_uniform && launched == declared.calls;
    let calls = if timed == launched { declared.calls } else { are_like_calls.then_some(timed)? };
    let part = calls as f64 / declared.calls as f64;
    let amounts = [declared.bytes, declared.flops].map(|all| Some(all * part));
    let least_ns = parts.iter().filter(|it| it.1.count > 0).map(|it| it.1.min_ns).min();
    Some(KnownWork::new(calls, ns, amounts, on)?.with_fastest(least_ns.filter(|_| are_like_calls)))
}

/// A region may end before the kernels that it launched, so it takes at least as long as they do.
fn of_region(declared: &RecordedWork, node: &RecordedNode, inside: WorkBelow) -> Option<KnownWork> {
    let (times, amounts) = (declared.region_times, [Some(declared.bytes), Some(declared.flops)]);
    let Some(device_ns) = inside.device_ns else {
        let work = KnownWork::new(declared.calls, times.total_ns, amounts, on_host(inside))?;
        return Some(work.with_fastest(declared.is_uniform.then_some(times.min_ns)));
    };
    let is_of_all = declared.calls == node.host.count && node.open_since_ns.is_none();
    let ns = (is_of_all && !inside.has_untimed_kernel).then(|| device_ns.max(times.total_ns))?;
    KnownWork::new(declared.calls, ns, amounts, DoneOn::Device)
}
