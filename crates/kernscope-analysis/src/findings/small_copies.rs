//! A line copies a few bytes many times, and pays for a whole transfer each time.

use kernscope_profile::devices::{IdleCause, IdlePiece};
use kernscope_profile::named::Row;

use super::evidence::{RunEvidence, is_overhead};
use super::finding::{Finding, FindingPart};

/// Below this, a transfer over PCIe takes longer to set up than to make.
pub const SMALL_BYTES: u64 = 64 << 10;
const LEAST_COPIES: u64 = 32;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    evidence.copies.iter().filter_map(|row| of_row(evidence, row)).collect()
}

pub fn mean_bytes(row: &Row) -> Option<u64> {
    row.measured.bytes?.checked_div(row.measured.calls?)
}

fn of_row(evidence: &RunEvidence, row: &Row) -> Option<Finding> {
    let (copies, bytes) = (evidence.calls(&[row]), mean_bytes(row)?);
    let name = evidence.identity(row).name.to_lowercase();
    let is_fill = ["set", "fill"].iter().any(|word| name.contains(word));
    if copies < LEAST_COPIES || bytes >= SMALL_BYTES || is_fill {
        return None;
    }
    // A blocking copy also holds up the work after it, until the host has come back from it.
    let in_copies =
        evidence.idle.iter().filter(|it| it.cause == IdleCause::Copy && it.site == *row.site);
    let is_of_row = |node: Option<u32>| node.is_some_and(|at| row.nodes.contains(&(at as usize)));
    let is_its_own = |it: &&IdlePiece| {
        !row.site.is_unknown() || is_of_row(it.blame.before) || is_of_row(it.blame.node)
    };
    let in_copies = in_copies.flat_map(|it| &it.pieces).filter(is_its_own).map(|it| it.total_ns);
    let costs = [
        evidence.time_ns(&[row]),
        evidence.per_device(in_copies),
        evidence.idle_before(&[row], is_overhead),
    ];
    Some(Finding {
        rule: "small_copies",
        gain_ns: costs.into_iter().fold(0, u64::saturating_add),
        site: row.site.clone(),
        sentence: "{}{} moves only {} at a time, {} times.",
        details: vec![
            evidence.name(row),
            FindingPart::AtSite,
            FindingPart::Bytes(bytes),
            FindingPart::Count(copies),
        ],
        advice: "Gather the data into one copy, or keep it on the GPU.",
    })
}
