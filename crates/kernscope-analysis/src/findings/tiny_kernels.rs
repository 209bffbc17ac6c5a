//! Many kernels take about as long as it takes to launch one.

use kernscope_profile::named::Row;

use super::evidence::{RunEvidence, is_overhead};
use super::finding::{Finding, FindingPart};

const TINY_NS: f64 = 10_000.0;
const LEAST_LAUNCHES: u64 = 100;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let is_tiny = |row: &&Row| row.time.mean_ns().is_some_and(|ns| ns < TINY_NS);
    let tiny: Vec<&Row> = evidence.kernels.iter().filter(is_tiny).collect();
    let (launches, time_ns) = (evidence.calls(&tiny), evidence.time_ns(&tiny));
    let most = tiny.iter().max_by_key(|row| row.measured.calls);
    let finding = most.filter(|_| launches >= LEAST_LAUNCHES).map(|most| Finding {
        rule: "tiny_kernels",
        gain_ns: time_ns.saturating_add(evidence.idle_before(&tiny, is_overhead)),
        site: most.site.clone(),
        sentence: "{} launches take only {} each, most often of {}{}.",
        details: vec![
            FindingPart::Count(launches),
            FindingPart::Time(time_ns / launches),
            evidence.name(most),
            FindingPart::AtSite,
        ],
        advice: "Fuse them, or do more in each.",
    });
    Vec::from_iter(finding)
}
