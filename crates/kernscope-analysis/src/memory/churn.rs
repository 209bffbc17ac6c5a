//! Lines that allocate over and over, and the time that this costs.

use std::cmp::Reverse;
use std::collections::HashMap;

use kernscope_profile::Kind;
use kernscope_profile::named::Named;
use kernscope_profile::stats::either;

use super::{AllocationRow, SpaceView};

/// A line that has allocated again this often after freeing is in a loop.
const LEAST_REPEATS: u64 = 2;

/// One line, whatever its labels.
pub struct ChurningLine {
    /// With the first of its labels, and the sums of all.
    pub row: AllocationRow,
    /// How many others it has.
    pub other_labels: usize,
}

/// The costliest first.
pub fn churn(spaces: &[SpaceView]) -> Vec<ChurningLine> {
    let (mut lines, mut indices) = (Vec::<ChurningLine>::new(), HashMap::new());
    for row in spaces.iter().flat_map(|space| &space.rows).filter(|row| row.sums.repeats > 0) {
        // Without a line, only the name tells rows apart.
        let key = (&row.space, &row.site, row.site.is_unknown().then_some(&row.sums.name));
        let at = *indices.entry(key).or_insert(lines.len());
        match lines.get_mut(at) {
            Some(line) => {
                super::add(&mut line.row.sums, &row.sums);
                line.other_labels += 1;
            }
            None => lines.push(ChurningLine { row: row.clone(), other_labels: 0 }),
        }
    }
    lines.retain(|line| line.row.sums.repeats >= LEAST_REPEATS);
    lines.sort_by_key(|line| Reverse((line.row.sums.calls_ns, line.row.sums.total_bytes)));
    lines
}

/// Most of what a Kokkos view costs is the kernel that clears it, in which its pages are first touched.
pub(super) fn add_time_of_views(named: &Named, rows: &mut [AllocationRow]) {
    let mut times: HashMap<_, u64> = HashMap::new();
    for (node, site) in named.profile.nodes.iter().zip(named.sites()) {
        let label = node.identity.name.strip_prefix("Kokkos::View::initialization [");
        if let Some((label, _)) = label.and_then(|rest| rest.rsplit_once(']'))
            && let Some(stats) = node.measured.device.or(node.measured.host)
            && node.identity.kind == Kind::Kernel
        {
            let sum = times.entry((label, &site.file, site.line)).or_default();
            *sum = sum.saturating_add(stats.total_ns);
        }
    }
    // A row is one rank's, and a node is the sum of all.
    let ranks = named.profile.rank_count() as u64;
    for AllocationRow { site, sums, .. } in rows.iter_mut().filter(|_| !times.is_empty()) {
        let ns = times.get(&(&*sums.name, &site.file, site.line)).map(|ns| ns / ranks);
        sums.calls_ns = either(sums.calls_ns, ns, u64::saturating_add);
    }
}
