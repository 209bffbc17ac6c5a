//! A kernel keeps its threads' variables in memory, because they do not fit in registers.

use kernscope_profile::devices::is_collective;
use kernscope_profile::named::Row;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};

/// Less than this is usually the stack frame of a slow path, such as that of `sin`.
const LEAST_BYTES: u64 = 64;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    evidence.kernels.iter().filter_map(|row| of_row(evidence, row)).collect()
}

fn of_row(evidence: &RunEvidence, row: &Row) -> Option<Finding> {
    let bytes = row.measured.shapes.iter().map(|shape| shape.local_bytes).min()??;
    let is_collective = is_collective(evidence.identity(row).name.as_bytes());
    (bytes >= LEAST_BYTES && !is_collective).then(|| Finding {
        rule: "spills",
        // Nothing here says how much of the kernel's time that costs.
        gain_ns: evidence.time_ns(&[row]),
        site: row.site.clone(),
        sentence: "{}{} keeps {} a thread in local memory, as spilled registers or arrays.",
        details: vec![evidence.name(row), FindingPart::AtSite, FindingPart::Bytes(bytes)],
        advice: "Allow it more registers, or split it; `kernscope code stats` counts the spills.",
    })
}
