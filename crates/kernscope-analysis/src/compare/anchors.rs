//! Keeps hold of a kernel through many comparisons with one baseline, wherever its line goes.

use kernscope_profile::Kind;

use super::{Chosen, ComparedRow, Comparison, Measure, PairedBranch, Verdict};
use crate::views::Selector;

/// A run of the baseline, and a node of that.
pub type BaselineNode = (usize, usize);

impl Comparison {
    /// The baseline's nodes for the rows that `pattern` means. One line may be a kernel's before and
    /// another's after. Then it means the one that is slower, or else the one that has it after.
    pub fn anchors(&self, pattern: &str) -> Vec<BaselineNode> {
        let rows = self.choose(Some(pattern)).unwrap_or_default().rows(self);
        let selector = Selector(pattern.into());
        let preference = |row: &ComparedRow| {
            let after =
                selector.select(Vec::from_iter(&row.after), |it| vec![(&it.site, ["", ""])]);
            (row.time.verdict == Verdict::Slower, !after.is_empty())
        };
        let best = rows.iter().map(|row| preference(row)).max();
        let meant = rows
            .into_iter()
            .filter(|row| selector.line().is_none() || Some(preference(row)) == best);
        meant.filter_map(|row| row.before.as_ref()?.nodes.first().copied()).collect()
    }

    /// The kernel that is `after` on the second side, which another comparison has found there.
    pub fn kernel_like(&self, after: &Measure) -> Option<&ComparedRow> {
        let is_it = |it: &Measure| (&it.site, &it.full_name) == (&after.site, &after.full_name);
        self.kernels.iter().find(|row| row.after.as_ref().is_some_and(is_it))
    }

    /// The kernels to explain a slowdown by, with the largest loss first: those like `watched`, or
    /// else those that matter and are surely slower. On a noisy machine it may be only the largest.
    pub fn slower_kernels(&self, watched: &[Measure]) -> Vec<&ComparedRow> {
        let mut rows: Vec<_> = watched.iter().filter_map(|it| self.kernel_like(it)).collect();
        if rows.is_empty() {
            rows.extend(self.kernels.iter().filter(|row| row.matters()));
        }
        rows.retain(|row| row.is_matched() && row.time.difference_ns() > 0.0);
        rows.sort_by(|a, b| b.time.difference_ns().total_cmp(&a.time.difference_ns()));
        let sure: Vec<_> =
            rows.iter().copied().filter(|it| it.time.verdict == Verdict::Slower).collect();
        rows.truncate(1);
        if sure.is_empty() { rows } else { sure }
    }

    /// The rows that have `anchors`, and those that `pattern` names unless it is a line.
    pub fn choose_anchored(&self, pattern: &str, anchors: &[BaselineNode]) -> Chosen<'_> {
        let is_by_name = anchors.is_empty() || Selector(pattern.into()).line().is_none();
        let mut chosen = self.choose(Some(pattern)).ok().filter(|_| is_by_name).unwrap_or_default();
        let is_anchored = |row: &ComparedRow| {
            row.before.iter().flat_map(|it| &it.nodes).any(|node| anchors.contains(node))
        };
        chosen.kernels.extend((0..self.kernels.len()).filter(|&at| is_anchored(&self.kernels[at])));
        chosen.kernels.sort_unstable();
        chosen.kernels.dedup();
        if chosen.rows(self).is_empty() {
            let places = self.tree.iter().flat_map(PairedBranch::all);
            let regions = places.filter(|it| it.row.latest().kind != Kind::Kernel);
            chosen.regions.extend(regions.filter(|it| is_anchored(&it.row)));
        }
        chosen
    }
}
