//! The threads of a parallel region spend much of it waiting for each other.

use kernscope_profile::named::{NamedSample, Row};
use kernscope_profile::{Kind, Profile};

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};
use crate::views::{self, TeamPart};

/// Some waiting is the price of any barrier. It takes one part in so many of the threads' time.
const LEAST_PART: u64 = 5;
/// In a region that is over sooner, starting and joining the threads is most of the waiting.
const SHORTEST_REGION_NS: f64 = 20_000.0;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let (named, profile) = (evidence.named, evidence.named.profile);
    let parts = views::team_parts(named);
    // Threads that wait for a rank's MPI call are not out of balance.
    let calls = profile.nodes.iter().zip(views::hold_up_teams(profile)).filter(|it| it.1);
    let with_mpi: Vec<u32> = calls.filter_map(|(call, _)| call.identity.parent).collect();
    let finding = |row: Row| {
        let (thread_ns, waiting_ns) = row.measured.thread_ns.zip(row.measured.waiting_ns)?;
        let longest = parts.iter().find(|it| it.region == row.node && it.kind == Kind::Wait)?;
        let has_mpi = row.nodes.iter().any(|&node| with_mpi.contains(&(node as u32)));
        let share = waiting_ns as f64 / thread_ns.max(1) as f64;
        let wait = longest.node.map_or("the end of the region", |node| named.short_name(node));
        (waiting_ns >= thread_ns / LEAST_PART && !has_mpi).then(|| Finding {
            rule: "thread_imbalance",
            gain_ns: (share * elapsed_ns(profile, &row) as f64) as u64,
            site: longest.site.clone(),
            sentence: "The threads of a parallel region wait for {}% of their time, most of all at {}{}.",
            details: vec![
                FindingPart::Count((100.0 * share).round() as u64),
                FindingPart::Name(wait.into()),
                FindingPart::AtSite,
            ],
            advice: advice(evidence, &row, longest),
        })
    };
    named.rows(&[Kind::Kernel]).into_iter().filter_map(finding).collect()
}

/// Its part of a rank's run. No more processes can have run it side by side than ran it at all.
fn elapsed_ns(profile: &Profile, region: &Row) -> u64 {
    let total_ns = region.time.total_ns;
    let of_one_ns = region.measured.processes.and_then(|count| total_ns.checked_div(count));
    let in_crowd_ns = views::elapsed_in_crowd_ns(profile, total_ns) / profile.rank_count() as u64;
    in_crowd_ns.max(of_one_ns.unwrap_or(0))
}

fn advice(evidence: &RunEvidence, region: &Row, wait: &TeamPart) -> &'static str {
    let operation =
        wait.node.and_then(|at| evidence.named.profile.nodes[at].identity.operation.as_deref());
    match operation {
        _ if Some(core_wait_ns(evidence, region)) > region.measured.waiting_ns.map(|ns| ns / 2) => {
            "They lack cores for much of that time. Give each thread a core to itself, and measure again."
        }
        Some("critical" | "lock" | "ordered") => {
            "Hold the lock for less, or use a reduction or atomics."
        }
        Some("taskwait" | "taskgroup") => "Make more tasks, or more even ones, between the waits.",
        _ if region.time.mean_ns() < Some(SHORTEST_REGION_NS) => {
            "Join it with its neighbours, or run it on one thread."
        }
        _ => {
            "Even out the work, as with a dynamic schedule or smaller chunks, and give each thread a core."
        }
    }
}

/// For how long the region's threads were ready to run, and had no core.
fn core_wait_ns(evidence: &RunEvidence, region: &Row) -> u64 {
    let nodes = &evidence.named.profile.nodes;
    let is_inside = |sample: &NamedSample| {
        let parent = |at: &u32| nodes[*at as usize].identity.parent;
        std::iter::successors(sample.place.node, parent)
            .any(|at| region.nodes.contains(&(at as usize)))
    };
    let samples = evidence.named.samples().filter(|it| it.time.queued_ns > 0).filter(is_inside);
    samples.map(|it| it.time.queued_ns).fold(0, u64::saturating_add)
}
