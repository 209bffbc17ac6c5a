//! The work that a recording's program declared.

use super::{Durations, Recording, times};
use crate::buckets::Buckets;
use crate::format::WorkTally;

/// What one thread declared for one node.
#[derive(Debug, Clone, Copy)]
pub struct RecordedWork {
    /// The node's id.
    pub node: u32,
    /// How many calls declared anything.
    pub calls: u64,
    /// The sum of their bytes.
    pub bytes: f64,
    /// The sum of their floating-point operations.
    pub flops: f64,
    /// Whether they all declared the same.
    pub is_uniform: bool,
    /// For a region: their times. A kernel's node has no other calls.
    pub region_times: Durations,
}

pub(super) fn add(recording: &mut Recording, tally: WorkTally, tick_length: u64) -> Option<()> {
    let sum = |[low, high]: [u64; 2]| (u128::from(high) << 64 | u128::from(low)) as f64;
    match tally.node.try_into().ok()? {
        WorkTally::OF_DECLARATIONS => {
            recording.kernel_declarations =
                recording.kernel_declarations.checked_add(tally.calls)?
        }
        node => recording.work.push(RecordedWork {
            node,
            calls: tally.calls,
            bytes: sum(tally.bytes),
            flops: sum(tally.flops),
            is_uniform: tally.unlike_first == 0,
            region_times: times(&tally.region_ticks, Buckets::default(), tick_length),
        }),
    }
    Some(())
}
