//! A kernel has too few blocks to give each multiprocessor one.

use kernscope_profile::MAX_SHAPES;
use kernscope_profile::devices::is_collective;
use kernscope_profile::named::Row;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};

/// A shorter kernel is bound by latency, however it is spread.
const LEAST_NS: f64 = 20_000.0;
/// A device with fewer is a few cores, which the host needs too.
const LEAST_UNITS: u32 = 8;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let devices = &evidence.named.profile.devices;
    let units = devices.iter().map(|it| it.multiprocessors).min().flatten();
    let Some(units) = units.filter(|&units| units >= LEAST_UNITS) else { return Vec::new() };
    // Where queues overlap, other kernels may be using the rest of the device.
    let rows: Vec<&Row> = evidence.kernels.iter().collect();
    let busy_ns = evidence.per_device(devices.iter().map(|it| it.busy_ns));
    let overlapped_ns = evidence.time_ns(&rows).saturating_sub(busy_ns);
    rows.iter().filter_map(|row| of_row(evidence, row, units.into(), overlapped_ns)).collect()
}

fn of_row(evidence: &RunEvidence, row: &Row, units: u64, overlapped_ns: u64) -> Option<Finding> {
    let shapes = &row.measured.shapes;
    let blocks_of = |grid: [u64; 3]| grid.iter().fold(1, |all, &it| it.max(1).saturating_mul(all));
    let blocks = shapes.iter().map(|shape| blocks_of(shape.grid)).max()?;
    let are_all_known = shapes.len() < MAX_SHAPES && shapes.iter().all(|shape| shape.grid[0] > 0);
    let is_small = are_all_known && blocks <= units / 2 && row.time.mean_ns()? >= LEAST_NS;
    let alone_ns = evidence.time_ns(&[row]).saturating_sub(overlapped_ns);
    (is_small && !is_collective(evidence.identity(row).name.as_bytes())).then(|| Finding {
        rule: "too_few_blocks",
        gain_ns: alone_ns / units * (units - blocks),
        site: row.site.clone(),
        sentence: "{}{} has blocks for only {} of the GPU's {} multiprocessors.",
        details: vec![
            evidence.name(row),
            FindingPart::AtSite,
            FindingPart::Count(blocks),
            FindingPart::Count(units),
        ],
        advice: "Split its work into more blocks, or run other work beside it.",
    })
}
