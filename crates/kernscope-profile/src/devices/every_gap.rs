//! A trace's gaps one by one, where a profile keeps only their totals and the longest few.

use std::cmp::Reverse;
use std::ops::Range;

use super::measure::{Blamer, DeviceSpan, TracedRank, long_gap};
use crate::activity::LongGap;

impl TracedRank<'_> {
    /// The `most` longest gaps of one device, in order of time. Also the length of all its gaps.
    pub fn gaps_of(&self, device: Option<u32>, most: usize) -> (Vec<LongGap>, u64) {
        let mut work: Vec<&DeviceSpan> = self.work.iter().collect();
        work.sort_unstable_by_key(|work| (work.start_ns, work.end_ns, work.node));
        let mut gaps: Vec<(Range<u64>, &DeviceSpan)> = Vec::new();
        let mut covered_ns: Option<u64> = None;
        for &next in work.iter().filter(|work| work.device == device) {
            let idle_from = covered_ns.filter(|&ns| ns < next.start_ns);
            gaps.extend(idle_from.map(|ns| (ns..next.start_ns, next)));
            covered_ns = covered_ns.max(Some(next.end_ns));
        }
        let idle_ns = gaps.iter().map(|(gap, _)| gap.end - gap.start).sum();
        gaps.sort_by_key(|(gap, _)| Reverse(gap.end - gap.start));
        gaps.truncate(most);
        gaps.sort_by_key(|(gap, _)| gap.start);

        let mut blamer = Blamer::new(self, work);
        let blamed =
            gaps.into_iter().map(|(gap, next)| long_gap(&gap, blamer.blame(gap.clone(), next)));
        (blamed.collect(), idle_ns)
    }
}
