//! Large copies use pageable memory, which the driver must stage, and which holds the host up.

use kernscope_profile::Measured;
use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::Row;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};
use super::small_copies::{SMALL_BYTES, mean_bytes};

/// Pinning memory costs about as much as copying it, so it pays only for memory that is used again.
const LEAST_COPIES: u64 = 4;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    evidence.copies.iter().filter_map(|row| of_row(evidence, row)).collect()
}

fn of_row(evidence: &RunEvidence, row: &Row) -> Option<Finding> {
    let nodes = row.nodes.iter().map(|&at| (at, &evidence.named.profile.nodes[at]));
    let mut pageable = row.clone();
    pageable.nodes.clear();
    pageable.measured = Measured { calls: Some(0), ..Measured::default() };
    for (at, node) in nodes {
        if node.identity.is_pageable_copy() {
            pageable.nodes.push(at);
            pageable.measured.merge(&node.measured);
        }
    }
    let (copies, bytes) = (evidence.calls(&[&pageable]), mean_bytes(&pageable)?);
    let time_ns = evidence.per_device([pageable.measured.device?.total_ns]);
    let staging_ns = evidence.idle_before(&[&pageable], |it| it.blame.cause == IdleCause::Copy);
    (copies >= LEAST_COPIES && bytes >= SMALL_BYTES).then(|| Finding {
        rule: "pageable_copies",
        gain_ns: time_ns.saturating_add(staging_ns),
        site: row.site.clone(),
        sentence: "{}{} moves {} of pageable memory, {} times.",
        details: vec![
            evidence.name(row),
            FindingPart::AtSite,
            FindingPart::Bytes(bytes),
            FindingPart::Count(copies),
        ],
        advice: "Pin that memory, and copy on a stream of its own while kernels run.",
    })
}
