//! From the figures in a report's rows to each region's whole time.

use std::collections::HashMap;

use kernscope_profile::{Builder, Identity, Kind, Lack, Measured, Node, Profile};

use super::{RegionRow, ReportHeader, TimeColumn};
use crate::reading::names;

/// Seconds have six decimals.
const ROUNDING_NS: u64 = 1000;
/// The share of a run that may lie outside its regions before rows are thought to be missing.
const OUTSIDE_PERCENT: f64 = 0.5;

pub fn profile(header: &ReportHeader, rows: &[RegionRow], is_cut: bool) -> Profile {
    let mut children = vec![Vec::new(); rows.len()];
    for (at, row) in rows.iter().enumerate() {
        row.parent.into_iter().for_each(|parent| children[parent].push(at));
    }
    let tree = RegionTree { rows, children };
    let has_inclusive_means = header.has(TimeColumn::Mean) && tree.are_means_inclusive();
    let is_inclusive = header.has(TimeColumn::Inclusive) || has_inclusive_means;
    let ns_per_percent = tree.ns_per_percent().filter(|_| !is_inclusive);
    let mut whole_ns = vec![0u64; rows.len()];
    let (mut lacks_children, mut least_ns) = (false, vec![None; rows.len()]);
    for (at, row) in rows.iter().enumerate().rev() {
        let inside = tree.children[at].iter().map(|&it| whole_ns[it]).fold(0, u64::saturating_add);
        let of_all_ranks = ns_per_percent.and_then(|rate| mean_of_all_ranks(row, rate));
        least_ns[at] = of_all_ranks.map_or(row.ns(TimeColumn::Least), |_| Some(0));
        let (stated, own) = match has_inclusive_means {
            true => (row.ns(TimeColumn::Mean), None),
            false => (
                row.ns(TimeColumn::Inclusive),
                row.ns(TimeColumn::Exclusive).or(of_all_ranks).or(row.ns(TimeColumn::Mean)),
            ),
        };
        let summed = inside.saturating_add(own.unwrap_or(0));
        let slack = ROUNDING_NS * (tree.children[at].len() as u64 + 2);
        lacks_children |= own.and(stated).is_some_and(|ns| ns > summed.saturating_add(slack));
        whole_ns[at] = stated.unwrap_or(summed);
    }
    let mut builder = Builder::default();
    let (mut nodes, mut namesakes) = (Vec::new(), HashMap::new());
    for (at, row) in rows.iter().enumerate() {
        // Caliper crops the middle of a long name, which can make two alike.
        let count = namesakes.entry((row.parent, &row.name)).and_modify(|it| *it += 1).or_insert(1);
        let name = if *count > 1 { format!("{} #{count}", row.name) } else { row.name.clone() };
        let identity = match names::is_api(&name) {
            true => names::api(&name, name.starts_with("MPI_").then_some("MPI")),
            false => names::labelled(Kind::Region, &name, Some("Caliper")),
        };
        let calls = row.number(TimeColumn::Calls).map(|count| count as u64);
        // The extremes of a region's own time say nothing of its whole time.
        let is_whole_time = has_inclusive_means || tree.children[at].is_empty();
        let has_extremes = is_whole_time && least_ns[at] != row.ns(TimeColumn::Most);
        nodes.push(builder.add(Node::new(
            Identity { parent: row.parent.map(|parent| nodes[parent]), ..identity },
            Measured {
                calls,
                host: Some(names::totals(calls, whole_ns[at])),
                rank_min_ns: least_ns[at].filter(|_| has_extremes),
                rank_max_ns: row.ns(TimeColumn::Most).filter(|_| has_extremes),
                rank_max_self_ns: row.ns(TimeColumn::Most).filter(|_| !is_whole_time),
                ..Measured::default()
            },
        )));
    }
    if rows.iter().any(|row| row.ns(TimeColumn::Least) != row.ns(TimeColumn::Most)) {
        builder.warn("Caliper's report does not say how many ranks there were, so `report` shows means over the ranks. `compare` goes by each region's maximum.");
    }
    let mut profile = Profile { source: Some("Caliper report".into()), ..builder.finish() };
    // A region's time is whole without its children's rows only if the report states it.
    let lack = if is_inclusive { Lack::Rows } else { Lack::Launches };
    if is_cut || lacks_children {
        profile.leave_out(
            lack,
            "The report lacks some of its rows, as a paste that stops early does.",
        );
    } else if let Some(percent) =
        tree.percent(has_inclusive_means).filter(|it| *it < 100.0 - OUTSIDE_PERCENT)
    {
        profile.leave_out(lack, format!("The report's rows hold {percent:.1}% of the time. The rest was outside every region, or rows are missing."));
    }
    if header.has_device_times {
        profile.leave_out(Lack::DeviceWork, "The report's GPU times are left out; record with `cuda-activity-profile` or `rocm-activity-profile` to get them.");
    }
    profile
}

/// For a region that only some ranks ran, its mean over all. Caliper's mean is over those that ran
/// it, and its percentage is of all ranks' time.
fn mean_of_all_ranks(row: &RegionRow, ns_per_percent: f64) -> Option<u64> {
    let ns = row.number(TimeColumn::Percent)? * ns_per_percent;
    let stated = row.ns(TimeColumn::Mean)? as f64;
    (stated > 1.02 * ns + 2.0 * ROUNDING_NS as f64).then_some(ns.round() as u64)
}

struct RegionTree<'a> {
    rows: &'a [RegionRow],
    children: Vec<Vec<usize>>,
}

impl RegionTree<'_> {
    fn mean_ns(&self, at: usize) -> f64 {
        self.rows[at].ns(TimeColumn::Mean).unwrap_or(0) as f64
    }

    /// What a percent is worth by the row at `at`, if that has the digits to tell.
    fn rate(&self, at: usize) -> Option<f64> {
        let percent = self.rows[at].number(TimeColumn::Percent).filter(|&it| it > 0.01)?;
        Some(self.mean_ns(at)).filter(|&ns| ns >= 200.0 * ROUNDING_NS as f64).map(|ns| ns / percent)
    }

    /// A mean rank's time in one percent. The rows that all ranks ran give the least.
    fn ns_per_percent(&self) -> Option<f64> {
        (0..self.rows.len()).filter_map(|at| self.rate(at)).reduce(f64::min)
    }

    fn all_percent(&self) -> Option<f64> {
        self.rows.iter().filter_map(|row| row.number(TimeColumn::Percent)).reduce(|a, b| a + b)
    }

    fn has_inclusive_percents(&self) -> bool {
        self.all_percent().is_some_and(|sum| sum > 100.0 + OUTSIDE_PERCENT)
    }

    /// Inclusive means come with inclusive percentages, or in older versions with exclusive ones.
    fn are_means_inclusive(&self) -> bool {
        let inside = |at: usize| self.children[at].iter().map(|&it| self.mean_ns(it)).sum::<f64>();
        let largest = (0..self.rows.len()).max_by(|&a, &b| inside(a).total_cmp(&inside(b)));
        let leaves = (0..self.rows.len()).filter(|&at| self.children[at].is_empty());
        let rate = leaves.filter_map(|at| self.rate(at)).reduce(f64::min);
        let fits_better = |(at, rate): (usize, f64)| {
            let own = self.rows[at].number(TimeColumn::Percent).unwrap_or(0.0) * rate;
            (self.mean_ns(at) - inside(at) - own).abs() < (self.mean_ns(at) - own).abs() / 10.0
        };
        self.has_inclusive_percents() || largest.zip(rate).is_some_and(fits_better)
    }

    /// How much of the run the rows hold, if they say.
    fn percent(&self, has_inclusive_means: bool) -> Option<f64> {
        if !(has_inclusive_means && self.has_inclusive_percents()) {
            return self.all_percent();
        }
        let roots = self.rows.iter().filter(|row| row.parent.is_none());
        roots.filter_map(|row| row.number(TimeColumn::Percent)).reduce(|a, b| a + b)
    }
}
