//! The flat view: one row for each site and name, wherever in the tree it ran.

use std::cmp::Reverse;

use kernscope_site::Site;
use rustc_hash::FxHashMap;

use super::Named;
use crate::histogram::Histogram;
use crate::measured::Measured;
use crate::model::{Kind, Node};
use crate::stats::Stats;

/// Which of the two clocks a time is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Clock {
    /// The device's own events or records.
    Device,
    /// The launching thread's.
    Host,
}

impl Clock {
    /// A node's time: the device's where there is one, else the host's.
    pub fn of(node: &Node) -> (Clock, Stats) {
        match node.measured.device {
            Some(device) => (Clock::Device, device),
            None => (Clock::Host, node.measured.host.unwrap_or(Stats::EMPTY)),
        }
    }

    /// Its name in reports and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Clock::Device => "device",
            Clock::Host => "host",
        }
    }
}

/// All the calls of one name from one site.
#[derive(Debug, Clone)]
pub struct Row<'a> {
    /// The index of the first of its nodes, for its names and runtime.
    pub node: usize,
    /// The indices of all of them.
    pub nodes: Vec<usize>,
    /// What it is.
    pub kind: Kind,
    /// Where it is launched.
    pub site: &'a Site,
    /// Whose time it has.
    pub clock: Clock,
    /// The figures of all of them.
    pub measured: Measured,
    /// Its times. There are fewer than calls if some went untimed, and more if each call is
    /// several device kernels.
    pub time: Stats,
    has_whole_histogram: bool,
}

impl Row<'_> {
    /// The sum of its times, unless none was taken.
    pub fn total_ns(&self) -> Option<u64> {
        (!self.time.is_empty()).then_some(self.time.total_ns)
    }

    /// The distribution of its times, if the source gave all of them one by one.
    pub fn histogram(&self) -> Option<&Histogram> {
        self.has_whole_histogram.then_some(&self.measured.histogram)
    }

    /// The statistics of a call. Those of the several kernels in a call give only its mean.
    pub fn per_call(&self) -> Stats {
        match self.measured.calls.zip(self.time.count) {
            Some((calls, timed)) if timed > calls => {
                Stats { count: Some(calls), total_ns: self.time.total_ns, ..Stats::EMPTY }
            }
            _ => self.time,
        }
    }
}

impl Named<'_> {
    /// The rows of these kinds, largest first.
    pub fn rows(&self, kinds: &[Kind]) -> Vec<Row<'_>> {
        let mut rows: Vec<Row> = Vec::new();
        let mut indices = FxHashMap::default();
        for (index, node) in self.profile.nodes.iter().enumerate() {
            let (kind, site) = (node.identity.kind, self.site(index));
            // Work from outside a stretch is there only to name the gap before it.
            let Measured { calls, host, device, .. } = &node.measured;
            let is_outside = *calls == Some(0) && host.or(*device).is_none();
            if !kinds.contains(&kind) || is_outside && kind != Kind::Region {
                continue;
            }
            let (clock, time) = Clock::of(node);
            let at = *indices.entry((kind, &node.identity.name, site, clock)).or_insert(rows.len());
            match rows.get_mut(at) {
                Some(row) => {
                    row.nodes.push(index);
                    row.measured.merge(&node.measured);
                    row.time = row.time.merged(time);
                    row.has_whole_histogram &= self.has_whole_histogram(index);
                }
                None => rows.push(Row {
                    node: index,
                    nodes: vec![index],
                    kind,
                    site,
                    clock,
                    measured: node.measured.clone(),
                    time,
                    has_whole_histogram: self.has_whole_histogram(index),
                }),
            }
        }
        rows.sort_by_key(|row| (Reverse(row.time.total_ns), row.site, row.node));
        rows
    }

    /// `all` and the times of a node, unless those are not all known.
    pub fn with_histogram(&self, mut all: Histogram, node: usize) -> Option<Histogram> {
        all.merge(&self.profile.nodes[node].measured.histogram);
        self.has_whole_histogram(node).then_some(all)
    }

    fn has_whole_histogram(&self, node: usize) -> bool {
        let measured = &self.profile.nodes[node].measured;
        // A mean's histograms count all its runs, and it has kept only the whole ones.
        let is_kept = self.profile.mean_of.is_some() && !measured.histogram.is_empty();
        is_kept || measured.has_whole_histogram()
    }

    /// The time in nodes of these kinds on one clock. On the host, one inside another counts
    /// once.
    pub fn total_ns(&self, kinds: &[Kind], clock: Clock) -> u64 {
        let ns = |at: usize| Clock::of(&self.profile.nodes[at]).1.total_ns;
        self.outermost(kinds, clock).into_iter().map(ns).fold(0, u64::saturating_add)
    }

    /// The nodes that make up [`Named::total_ns`].
    pub fn outermost(&self, kinds: &[Kind], clock: Clock) -> Vec<usize> {
        let mut is_covered: Vec<bool> = Vec::with_capacity(self.profile.nodes.len());
        let mut found = Vec::new();
        for (index, node) in self.profile.nodes.iter().enumerate() {
            let (own_clock, _) = Clock::of(node);
            let counts = own_clock == clock && kinds.contains(&node.identity.kind);
            let is_inside = node.identity.parent.is_some_and(|parent| is_covered[parent as usize]);
            if counts && (clock == Clock::Device || !is_inside) {
                found.push(index);
            }
            is_covered.push(counts || is_inside);
        }
        found
    }
}
