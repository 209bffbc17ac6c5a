//! The call trees of both sides, matched level by level. Launches are paired as in the flat view,
//! and keep its verdicts, so that one change reads the same in both.

use std::collections::{BTreeMap, HashMap};

use kernscope_profile::named::{Clock, Named};

use super::estimate::Series;
use super::matching::Matcher;
use super::verdict::Standard;
use super::{Change, ComparedRow, Coverage, Measure, RISK_OF_KERNELS, SHARE_THAT_MATTERS, measure};

/// One place in both call trees, or in one.
#[derive(Debug, Clone)]
pub struct PairedBranch {
    /// Its host time, children included; or the device's, if no host timed it.
    pub row: ComparedRow,
    /// The device's time in and below it, where that is a second clock.
    pub device: Option<Change>,
    /// What ran inside it.
    pub children: Vec<PairedBranch>,
}

impl PairedBranch {
    /// It and all below it, parents first.
    pub fn all(&self) -> Vec<&PairedBranch> {
        [self].into_iter().chain(self.children.iter().flat_map(PairedBranch::all)).collect()
    }

    /// The larger of its changes on the two clocks.
    pub fn largest_change_ns(&self) -> f64 {
        let on_device = self.device.as_ref().map_or(0.0, |change| change.difference_ns().abs());
        self.row.time.difference_ns().abs().max(on_device)
    }
}

/// The places of the tree in one list, parents first.
#[derive(Default)]
pub(super) struct Places {
    pub rows: Vec<ComparedRow>,
    parents: Vec<Option<usize>>,
    /// For a launch or a call, the index of its flat row.
    flat_rows: Vec<Option<usize>>,
}

/// For each side, the flat row of each run's node.
type FlatRows = [HashMap<(usize, usize), usize>; 2];

impl Places {
    pub fn of(sides: [&[Named]; 2], matcher: Matcher, flat: &[&ComparedRow]) -> Self {
        let mut flat_rows = FlatRows::default();
        for (at, row) in flat.iter().enumerate() {
            for (side, measure) in [&row.before, &row.after].into_iter().enumerate() {
                flat_rows[side]
                    .extend(measure.iter().flat_map(|it| &it.nodes).map(|&node| (node, at)));
            }
        }
        let mut places = Places::default();
        places.grow(matcher, &flat_rows, sides.map(measure::tree), None);
        places
    }

    fn grow(
        &mut self,
        matcher: Matcher,
        flat_rows: &FlatRows,
        siblings: [Vec<Measure>; 2],
        parent: Option<usize>,
    ) {
        let mut launches: BTreeMap<usize, [Vec<Measure>; 2]> = BTreeMap::new();
        let mut spans = [Vec::new(), Vec::new()];
        for (side, measures) in siblings.into_iter().enumerate() {
            for measure in measures {
                match flat_rows[side].get(&measure.nodes[0]) {
                    Some(&at) => launches.entry(at).or_default()[side].push(measure),
                    None => spans[side].push(measure),
                }
            }
        }
        let spans = matcher.pairs(spans).map(|pair| (None, pair));
        let launches =
            launches.into_iter().map(|(at, sides)| (Some(at), sides.map(Measure::union)));
        for (flat_row, mut pair) in spans.chain(launches) {
            let children = pair.each_mut().map(|side| {
                side.as_mut().map(|it| std::mem::take(&mut it.children)).unwrap_or_default()
            });
            let at = self.rows.len();
            self.rows.push(ComparedRow::unjudged(at, pair));
            self.parents.push(parent);
            self.flat_rows.push(flat_row);
            self.grow(matcher, flat_rows, children, Some(at));
        }
    }

    /// `flat` is as it was for [`Places::of`], and has its verdicts by now.
    pub fn judged(
        mut self,
        flat: &[&ComparedRow],
        coverage: &Coverage,
        standard: Standard,
    ) -> Vec<PairedBranch> {
        super::judge(&mut self.rows, coverage, standard, RISK_OF_KERNELS);
        for (row, flat) in
            self.rows.iter_mut().zip(self.flat_rows.iter().map(|it| it.map(|at| flat[at])))
        {
            match flat {
                Some(flat) if row.times().has_times_of(&flat.times()) => {
                    (row.time, row.per_launch) = (flat.time.clone(), flat.per_launch.clone());
                }
                Some(flat) if flat.time.verdict.is_withheld() => row.overrule(flat.time.verdict),
                _ => {}
            }
        }
        let is_whole = coverage.covers_sum(Clock::Device);
        let series = |row: &ComparedRow| {
            let series = Series { is_whole, ..row.series(|it| it.times(Clock::Device)) };
            coverage.as_elapsed(series, Clock::Device)
        };
        let series: Vec<Series> = self.rows.iter().map(series).collect();
        let mut on_device = standard.judge(&series, RISK_OF_KERNELS);
        let roots = on_device.iter().zip(&self.parents).filter(|(_, parent)| parent.is_none());
        let least = SHARE_THAT_MATTERS * roots.map(|(change, _)| busiest(change)).sum::<f64>();
        for change in &mut on_device {
            *change = change.clone().unless_slight(busiest(change) >= least);
        }
        // A region whose device time is all one child's has that child's change.
        for (at, parent) in self.parents.iter().enumerate().rev() {
            let row = &self.rows[at];
            if row.latest().clock == Clock::Device && row.times().has_times_of(&series[at]) {
                on_device[at] = row.time.clone();
            }
            if let Some(parent) =
                parent.filter(|&it| is_whole && series[it].has_times_of(&series[at]))
            {
                on_device[parent] = on_device[at].clone();
            }
        }
        self.assemble(on_device)
    }

    fn assemble(self, on_device: Vec<Change>) -> Vec<PairedBranch> {
        let mut children: Vec<Vec<PairedBranch>> = vec![Vec::new(); self.rows.len() + 1];
        let ordered = |mut branches: Vec<PairedBranch>| {
            branches.reverse();
            branches.sort_by(|a, b| b.largest_change_ns().total_cmp(&a.largest_change_ns()));
            branches
        };
        for (at, (row, device)) in self.rows.into_iter().zip(on_device).enumerate().rev() {
            let is_second_clock = row.latest().clock == Clock::Host && busiest(&device) > 0.0;
            let device = is_second_clock.then_some(device);
            let branch = PairedBranch {
                row,
                device,
                children: ordered(std::mem::take(&mut children[at + 1])),
            };
            children[self.parents[at].map_or(0, |parent| parent + 1)].push(branch);
        }
        ordered(children.swap_remove(0))
    }
}

fn busiest(change: &Change) -> f64 {
    change.before_ns.unwrap_or(0.0).max(change.after_ns.unwrap_or(0.0))
}
