//! Memory is got and freed over and over, while the device waits.

use kernscope_profile::devices::IdleCause;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};
use crate::views::IdleRow;

const LEAST_GAPS: u64 = 8;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let gaps = |row: &IdleRow| evidence.per_device([row.gaps]);
    let repeats = |row: &&IdleRow| row.cause == IdleCause::Allocation && gaps(row) >= LEAST_GAPS;
    let rows: Vec<&IdleRow> = evidence.idle.iter().filter(repeats).collect();
    let frees = |row: &&IdleRow| {
        ["Free", "_free", "Release", "Unregister", "Unmap"]
            .iter()
            .any(|word| row.name.contains(word))
    };
    // Allocations that are not freed in between are a program setting itself up.
    let most = rows.iter().find(|row| !frees(row)).filter(|_| rows.iter().any(frees));
    let finding = most.map(|most| Finding {
        rule: "allocation_in_loop",
        gain_ns: evidence.per_device(rows.iter().map(|row| row.total_ns)),
        site: most.site.clone(),
        sentence: "The GPU waits {} times for {}{}, and for the memory to be freed again.",
        details: vec![
            FindingPart::Count(gaps(most)),
            FindingPart::Name(most.name.clone()),
            FindingPart::AtSite,
        ],
        advice: "Allocate once outside the loop, or use a pool.",
    });
    Vec::from_iter(finding)
}
