//! What is particular to the traces of XLA's profiler, which JAX and TensorFlow write.
//!
//! A process is a plane: `/host:CPU` or `/device:GPU:0`. A GPU's rows are its streams, and others
//! that are derived from them. A TPU has only the row `XLA Ops`. On a CPU the operations are events
//! of host threads.

use kernscope_profile::{Identity, Kind};
use rustc_hash::FxHashMap;

use super::arguments::EventSign;
use super::{EventKind, EventSpan, TraceRow};
use crate::reading::names;

pub const CAPPED: &str = "JAX stops a trace at a million events, so the end of the run is missing; \
                          set TF_PROFILER_TRACE_VIEWER_MAX_EVENTS higher, or trace fewer steps.";

/// Marks the instant at which the operation of this name was done.
const END: &str = "end: ";

/// A process's name without the host's name, which a viewer puts before it.
pub fn plane(process: &str) -> &str {
    process.split_once(' ').map(|(_, rest)| rest).filter(|it| opens_plane(it)).unwrap_or(process)
}

fn opens_plane(name: &str) -> bool {
    name.starts_with("/host:") || name.starts_with("/device:")
}

pub fn is_plane(process: &str) -> bool {
    opens_plane(plane(process))
}

/// Events that begin together with the millionth are kept too.
pub fn is_capped(events: usize) -> bool {
    (1_000_000..1_000_100).contains(&events)
}

pub fn lists_operations(row: &str) -> bool {
    row.starts_with("XLA Ops")
}

/// An operation that only runs others.
fn is_control_flow(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    matches!(stem, "while" | "cond" | "conditional" | "call" | "closed_call")
}

fn is_kernel(subject: &EventKind) -> bool {
    subject.details.sign == EventSign::Operation && !is_control_flow(&subject.name)
}

/// The node of an event on a host thread, unless it is the profiler's bookkeeping.
pub fn host_event(subject: &EventKind, is_call: bool, has_device: bool) -> Option<Identity> {
    let name = subject.name.as_str();
    if name.starts_with(END) || name.starts_with("ThreadpoolListener::") {
        return None;
    }
    // Such as `cuGraphLaunch (CudaGraph:3)`.
    let function = name.split(' ').next().unwrap_or(name);
    Some(if is_call && (names::is_api(function) || names::is_copy(name)) {
        names::api(function, None)
    } else if is_call {
        // The call goes by the name of the kernel that it launches.
        names::api("[kernel launch]", None)
    } else if is_kernel(subject) && !has_device {
        names::labelled(Kind::Kernel, name, Some("XLA"))
    } else {
        names::labelled(Kind::Region, name, None)
    })
}

/// An operation on a CPU may hand its work to a pool and return, so that its event ends early.
/// Each such one is taken out of its row, made to last until it was done, and put in a new row.
pub fn finish_operations(lanes: &mut [TraceRow], subjects: &[EventKind]) -> Vec<TraceRow> {
    let mut instants: FxHashMap<&str, [Vec<i64>; 2]> = FxHashMap::default();
    for span in lanes.iter().flat_map(|lane| &lane.spans) {
        let subject = &subjects[span.subject as usize];
        match subject.name.strip_prefix(END) {
            Some(name) => instants.entry(name).or_default()[1].push(span.start_ns),
            None if is_kernel(subject) => {
                instants.entry(&subject.name).or_default()[0].push(span.start_ns);
            }
            None => {}
        }
    }
    instants.retain(|_, [starts, ends]| starts.len() == ends.len());
    instants.values_mut().flatten().for_each(|list| list.sort_unstable());
    let done_ns = |span: &EventSpan| {
        let subject = Some(&subjects[span.subject as usize]).filter(|it| is_kernel(it))?;
        let [starts, ends] = instants.get(subject.name.as_str())?;
        Some(ends[starts.binary_search(&span.start_ns).ok()?]).filter(|&it| it > span.end_ns())
    };
    let mut late = Vec::new();
    for lane in lanes.iter_mut() {
        lane.spans.retain(|span| {
            let done_ns = done_ns(span);
            late.extend(done_ns.map(|done_ns| span.lasting(done_ns.abs_diff(span.start_ns))));
            done_ns.is_none()
        });
    }
    late.sort_by_key(|span| span.start_ns);
    let mut spare: Vec<TraceRow> = Vec::new();
    for span in late {
        let is_free =
            |lane: &TraceRow| lane.spans.last().is_none_or(|it| it.end_ns() <= span.start_ns);
        // No pool is this large, and a search of more rows would take too long.
        let at = spare.iter().take(1024).position(is_free).unwrap_or(spare.len());
        if at == spare.len() {
            let mut lane = lanes[0].sibling();
            (lane.thread.id, lane.is_of_xla) = (Some((1 << 32) + at as u64), true);
            spare.push(lane);
        }
        spare[at].spans.push(span);
    }
    spare
}
