//! The rows of a comparison that a pattern names.

use std::collections::HashSet;

use kernscope_profile::Kind;
use kernscope_profile::named::Clock;

use super::{
    Change, ComparedRow, Comparison, Measure, PairedBranch, RISK_OF_CALLS, SHARE_THAT_MATTERS,
    Verdict,
};
use crate::views::{NoSuchKernel, Selector};

/// Some kernels, or else some regions, or else some functions' own code.
#[derive(Debug, Clone, Default)]
pub struct Chosen<'a> {
    /// Indices of [`Comparison::kernels`].
    pub kernels: Vec<usize>,
    /// Places in the tree.
    pub regions: Vec<&'a PairedBranch>,
    /// Rows of [`Comparison::host_code`].
    pub host_code: Vec<&'a ComparedRow>,
}

impl Comparison {
    /// The kernels that `pattern` names on either side; or if it fits none as well, the regions;
    /// or else host code. With no pattern, all kernels.
    pub fn choose(&self, pattern: Option<&str>) -> Result<Chosen<'_>, NoSuchKernel> {
        let is_span = |it: &&PairedBranch| {
            matches!(it.row.latest().kind, Kind::Region | Kind::Section | Kind::Subkernel)
        };
        let regions: Vec<&PairedBranch> = self
            .tree
            .iter()
            .flat_map(PairedBranch::all)
            .filter(|it| pattern.is_some() && is_span(it))
            .collect();
        let rows: Vec<&ComparedRow> =
            self.kernels.iter().chain(regions.iter().map(|it| &it.row)).collect();
        let found = match select(pattern, &rows) {
            Ok(found) => found,
            Err(error) => {
                let found = select(pattern, &Vec::from_iter(&self.host_code)).map_err(|_| error)?;
                let host_code = found.into_iter().map(|at| &self.host_code[at]).collect();
                return Ok(Chosen { host_code, ..Chosen::default() });
            }
        };
        let (kernels, others): (Vec<usize>, Vec<usize>) =
            found.into_iter().partition(|&at| at < self.kernels.len());
        let others = others.into_iter().filter(|_| kernels.is_empty());
        let regions = others.map(|at| regions[at - self.kernels.len()]).collect();
        Ok(Chosen { regions, kernels, host_code: Vec::new() })
    }
}

/// The indices of the rows that `pattern` names.
fn select(pattern: Option<&str>, rows: &[&ComparedRow]) -> Result<Vec<usize>, NoSuchKernel> {
    Selector::require(pattern, (0..rows.len()).collect(), |&at| {
        let sides = rows[at].before.iter().chain(&rows[at].after);
        let others = sides
            .clone()
            .flat_map(|it| it.others.iter().map(|name| (&it.site, [name.as_str(); 2])));
        sides.map(|it| (&it.site, [it.name.as_str(), &it.full_name])).chain(others).collect()
    })
}

impl<'a> Chosen<'a> {
    /// Its kernels or regions.
    pub fn rows(&self, comparison: &'a Comparison) -> Vec<&'a ComparedRow> {
        let kernels = self.kernels.iter().map(|&at| &comparison.kernels[at]);
        kernels
            .chain(self.regions.iter().map(|it| &it.row))
            .chain(self.host_code.iter().copied())
            .collect()
    }

    /// The sum of its rows on each clock on which some came or went, as those have no verdict on
    /// their speed. There is none where work moved.
    pub fn totals(&self, comparison: &'a Comparison) -> Vec<(Clock, Change)> {
        let mut rows = self.rows(comparison);
        let inner = self.regions.iter().flat_map(|it| &it.children).flat_map(PairedBranch::all);
        let inner: HashSet<usize> = inner.map(|it| it.row.id).collect();
        rows.retain(|row| !inner.contains(&row.id));
        let total = |clock: Clock| {
            let rows = || rows.iter().filter(|row| row.latest().clock == clock);
            if rows().all(|row| row.is_matched()) {
                return None;
            }
            let before = Measure::union(rows().filter_map(|row| row.before.clone()).collect());
            let after = Measure::union(rows().filter_map(|row| row.after.clone()).collect());
            let sum = ComparedRow::unjudged(0, [before, after]).sum_series(&comparison.coverage);
            Some((clock, comparison.standard.judge(&[sum], RISK_OF_CALLS).remove(0)))
        };
        let clocks = [Clock::Device, Clock::Host].into_iter();
        clocks.filter(|_| !self.has_moved_work(comparison)).filter_map(total).collect()
    }

    /// Whether a part of it that matters went into or out of sight, or to the other clock.
    pub fn has_moved_work(&self, comparison: &'a Comparison) -> bool {
        let rows = self.rows(comparison);
        let ns = |row: &&ComparedRow| row.latest().total_ns();
        let least_ns = SHARE_THAT_MATTERS * rows.iter().map(ns).sum::<f64>();
        let is_on = |side: &Option<Measure>, clock| side.iter().any(|it| it.clock == clock);
        let is_moved = |row: &&&ComparedRow| {
            let is_new_clock = !rows.iter().any(|it| is_on(&it.before, row.latest().clock));
            row.time.verdict == Verdict::Moved
                || row.before.is_none() && is_new_clock && rows.iter().any(|it| it.before.is_some())
        };
        let lone = rows.iter().filter(|row| !row.is_matched());
        lone.filter(is_moved).map(ns).sum::<f64>() > least_ns
    }

    /// The sums that stand for those of its kernels that have no verdict on their speed.
    pub fn sums(&self, comparison: &'a Comparison) -> Vec<&'a ComparedRow> {
        let kernels = self.kernels.iter().map(|&at| &comparison.kernels[at]);
        let ids = kernels.filter(|row| !row.is_matched() || row.time.verdict == Verdict::Regrouped);
        let ids: HashSet<usize> = ids.map(|row| row.id).collect();
        let sums =
            comparison.functions.iter().filter(|sum| sum.members.iter().any(|id| ids.contains(id)));
        sums.map(|sum| &sum.row).collect()
    }
}
