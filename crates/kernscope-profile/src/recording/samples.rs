//! Adds what a process sampled.

use std::collections::HashMap;

use kernscope_record::format::SampleCounts;
use kernscope_record::read::{Recording, SampledStack};
use kernscope_site::debuginfo::SampledFrames;
use kernscope_site::{Activity, Frame};

use super::lead_times::LeadTimes;
use super::{Namer, teams};
use crate::builder::Builder;
use crate::model::{Identity, Kind, Node};
use crate::stats::either;
use crate::{Lack, Measured, SampledPlace, SampledTime, Share, Stats};

/// A thread counts as one of the program's if it has this part of the busiest one's time.
const LEAST_PART_OF_BUSIEST: u64 = 50;
/// It also needs this part of the busiest worker's. The lead is left out, as it has the serial code.
const LEAST_PART_OF_WORKER: u64 = 5;

/// What the samples of a process come to.
pub(super) struct SampledRun {
    /// How many threads worked.
    pub threads: u32,
    pub lead_times: LeadTimes,
    /// The place of each of the lead thread's stacks, by its id in the recording.
    pub leads_places: HashMap<u32, SampledPlace>,
}

/// `node_of` gives the profile's node for one of the recording's.
pub(super) fn add(
    recording: &Recording,
    builder: &mut Builder,
    namer: &mut Namer,
    shares: &mut Vec<Share>,
    node_of: impl Fn(u32) -> Option<u32>,
) -> SampledRun {
    let (mut leads_places, mut lead_times) = (HashMap::new(), LeadTimes::default());
    let mut threads: HashMap<u32, ThreadWork> = HashMap::new();
    for SampledStack { id, scope, is_lead, thread, levels, counts } in recording.samples.stacks() {
        let SampledFrames { frames, activity, shared_loop } = namer.sampled(recording, levels);
        let time = sampled_time(counts);
        let is_ordered = frames.iter().any(awaits_iteration);
        let activity = if is_ordered { Some(Activity::Waiting) } else { activity };
        let (mut node, is_work) = (node_of(scope), activity != Some(Activity::Waiting));
        let stack = builder.stack(frames);
        if let Some(inside) = node.filter(|_| is_ordered) {
            add_wait(inside, stack, time, builder, shares);
        }
        let is_in_region = |(at, directive): &(u32, Frame)| {
            let region = &builder.profile.nodes[*at as usize];
            matches!(region.identity.kind, Kind::Kernel | Kind::Nested)
                && teams::deserves_row(&[directive], &builder.profile.stack_of(region))
        };
        if let Some((region, directive)) =
            node.zip(shared_loop).filter(is_in_region).filter(|_| is_work)
        {
            // The runtime is not called for this loop.
            let inlined = sampled_part(region, Kind::Work, "for", builder.stack([directive]), time);
            node = Some(add_node(inlined, builder, shares));
        }
        let place = SampledPlace { node, stack, is_lead, activity };
        builder.add_samples(place, time);
        if is_lead {
            lead_times.add_samples(&builder.profile.nodes, node, time);
        }
        leads_places.extend((is_lead && !recording.idle.is_empty()).then_some((id, place)));
        let work = threads.entry(thread).or_default();
        work.cpu_ns += if is_work { time.cpu_ns } else { 0 };
        work.is_lead |= is_lead;
    }
    warn(recording, builder);
    let threads = count_workers(&Vec::from_iter(threads.into_values()));
    SampledRun { threads, lead_times, leads_places }
}

#[derive(Default)]
struct ThreadWork {
    cpu_ns: u64,
    is_lead: bool,
}

/// Leaves out the threads that only feed the others or keep house.
fn count_workers(threads: &[ThreadWork]) -> u32 {
    let part = |it: &ThreadWork| {
        it.cpu_ns / if it.is_lead { LEAST_PART_OF_BUSIEST } else { LEAST_PART_OF_WORKER }
    };
    let least_ns = threads.iter().map(part).max().unwrap_or(0);
    threads.iter().filter(|it| it.cpu_ns > least_ns).count() as u32
}

fn sampled_time(counts: SampleCounts) -> SampledTime {
    let SampleCounts { samples, cpu_ns, system_ns, fault_ns, faults, blocked_ns, queued_ns } =
        counts;
    // A stack is of one thread that ran, or of one watcher.
    let (samples, blocked_samples) = if blocked_ns == 0 { (samples, 0) } else { (0, samples) };
    SampledTime {
        samples,
        cpu_ns,
        blocked_samples,
        blocked_ns,
        system_ns,
        fault_ns,
        faults,
        queued_ns,
    }
}

/// Whether it waits at `ordered depend`. No hook times that, and the runtimes only spin there.
fn awaits_iteration(frame: &Frame) -> bool {
    matches!(
        frame.function.as_deref(),
        Some("GOMP_doacross_wait" | "GOMP_doacross_ull_wait" | "__kmpc_doacross_wait")
    )
}

/// Adds such a wait to the parallel region that is, or holds, the node `inside`.
fn add_wait(
    inside: u32,
    stack: Option<u32>,
    time: SampledTime,
    builder: &mut Builder,
    shares: &mut Vec<Share>,
) {
    let nodes = &mut builder.profile.nodes;
    let mut around = std::iter::successors(Some(inside), |&at| nodes[at as usize].identity.parent);
    let Some(region) = around.find(|&at| nodes[at as usize].measured.thread_ns.is_some()) else {
        return;
    };
    let known = &mut nodes[region as usize].measured;
    let working_ns = known.thread_ns.unwrap_or(0).saturating_sub(known.waiting_ns.unwrap_or(0));
    let waiting_ns = Some(time.elapsed_ns().saturating_add(time.queued_ns).min(working_ns));
    known.waiting_ns = either(known.waiting_ns, waiting_ns, u64::saturating_add);
    shares.push(Measured { calls: Some(0), waiting_ns, ..Measured::default() }.share(region));
    add_node(sampled_part(region, Kind::Wait, "ordered", stack, time), builder, shares);
}

fn add_node(node: Node, builder: &mut Builder, shares: &mut Vec<Share>) -> u32 {
    let share = node.measured.share(0);
    let node = builder.add(node);
    shares.push(Share { node, ..share });
    node
}

/// A part of a region that only samples see. How often it ran is not known.
fn sampled_part(
    region: u32,
    kind: Kind,
    operation: &str,
    stack: Option<u32>,
    time: SampledTime,
) -> Node {
    let identity = Identity {
        parent: Some(region),
        kind,
        name: format!("omp {operation}"),
        runtime: Some("OpenMP".into()),
        operation: Some(operation.into()),
        stack,
        is_adopted: true,
        ..Identity::default()
    };
    // Like a part that is timed, it lasts while its thread waits for a core.
    let total_ns = time.elapsed_ns().saturating_add(time.queued_ns);
    let host = Some(Stats { count: None, total_ns, ..Stats::EMPTY });
    Node::new(identity, Measured { host, samples: Some(time.count()), ..Measured::default() })
}

fn warn(recording: &Recording, builder: &mut Builder) {
    let lacks = [
        (
            recording.is_sanitized,
            "A process was built with ThreadSanitizer or MemorySanitizer, and was not sampled.",
        ),
        (
            recording.has_unsampled_threads,
            "Some threads were not sampled, for want of timers or of address space.",
        ),
        (
            recording.has_cut_stacks,
            "There was no room for more stacks, so later samples may be at a caller of their line.",
        ),
    ];
    for (_, warning) in lacks.into_iter().filter(|(holds, _)| *holds) {
        builder.profile.leave_out(Lack::Samples, warning);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lead is first.
    fn count(times: &[u64]) -> u32 {
        let work = |(at, &cpu_ns)| ThreadWork { cpu_ns, is_lead: at == 0 };
        count_workers(&Vec::from_iter(times.iter().enumerate().map(work)))
    }

    #[test]
    fn a_reader_and_a_writer_are_no_workers() {
        assert_eq!(
            [count(&[60, 1000, 30, 990]), count(&[271, 5580]), count(&[1000, 15])],
            [2, 1, 1]
        );
    }

    #[test]
    fn serial_code_on_the_lead_does_not_hide_the_others() {
        assert_eq!(count(&[1000, 50, 45, 30]), 4);
    }
}
