//! From the sums by rank and place to a profile.

use kernscope_profile::limits::MAX_RANKS;
use kernscope_profile::{Builder, Identity, Lack, Launch, Measured, Node, Profile, Rank, merge};

use super::{CaliperMetric, CaliperTally, RegionFigures, RegionPath};
use crate::import::caliper::rajaperf;
use crate::reading::text::number::WrittenUnit;
use crate::reading::{Cause, names};

impl CaliperTally {
    pub fn finish(mut self) -> Result<Profile, Cause> {
        let is_in_microseconds = self.guessed_unit == Some(WrittenUnit::MICROSECOND);
        if is_in_microseconds {
            self.cells.values_mut().for_each(|cell| cell.figures.scale_host(1e-6));
        }
        let is_timed = |cell: &RegionFigures| {
            [CaliperMetric::Exclusive, CaliperMetric::Inclusive, CaliperMetric::Device]
                .iter()
                .any(|&it| cell.figures.over(it, 1).is_some())
        };
        if !self.cells.values().any(is_timed) {
            return Err(Cause::Unusable("it is Caliper's output with no times; record with `runtime-profile`, `spot` or `event-trace`".into()));
        }
        let mut ranks: Vec<Option<u32>> = self.cells.keys().map(|&(rank, _)| rank).collect();
        ranks.sort_unstable();
        ranks.dedup();
        let declared = self.globals.get("mpi.world.size").and_then(|size| size.parse().ok());
        let has_means = self.cells.values().any(|cell| cell.figures.has_means());
        // A file of means is reduced over the job; any other without ranks is one process's.
        let summed = declared.filter(|_| has_means && ranks == [None]).unwrap_or(1);
        if summed > MAX_RANKS {
            return Err(Cause::at(
                "`mpi.world.size`",
                format!("{summed} ranks are over the limit of {MAX_RANKS}"),
            ));
        }
        let mut profile = merge::sum(ranks.into_iter().map(|rank| self.profile_of(rank, summed)));
        if summed > 1 {
            profile.ranks = vec![Rank::default(); summed as usize];
        }
        if self.guessed_unit.is_some() {
            let unit = if is_in_microseconds {
                "microseconds, as all are whole numbers"
            } else {
                "seconds"
            };
            profile.warnings.push(format!(
                "The file does not state the unit of its times, which are taken to be {unit}."
            ));
        }
        if self.has_several_passes && self.cells.values().any(|cell| cell.work.is_some()) {
            profile.warnings.push(rajaperf::SEVERAL_PASSES.into());
        }
        if let count @ 1.. = self.unclosed + self.open.len() {
            profile.leave_out(Lack::PartOfRun, format!("Regions were still open when the trace ended ({count} of them), and Caliper lost the time since its last event."));
        }
        Ok(Profile { source: Some("Caliper".into()), metadata: self.globals, ..profile })
    }

    fn profile_of(&self, rank: Option<u32>, summed: u64) -> Profile {
        let cell =
            |place: Option<usize>| self.cells.get(&(rank, place.map(|place| place as RegionPath)));
        let figure = |place, metric| cell(place)?.figures.over(metric, summed);
        // Children come after their parents, so going backwards completes each before it is added.
        let mut host: Vec<Option<u64>> = vec![None; self.places.len()];
        let mut is_used = vec![false; self.places.len()];
        for (at, (identity, _)) in self.places.iter().enumerate().rev() {
            host[at] = match (figure(Some(at), CaliperMetric::Exclusive), host[at]) {
                (Some(own), inside) => Some(own.saturating_add(inside.unwrap_or(0))),
                (None, inside) => figure(Some(at), CaliperMetric::Inclusive).or(inside),
            };
            is_used[at] |= cell(Some(at)).is_some();
            if let Some(parent) = identity.parent.map(|parent| parent as usize) {
                host[parent] =
                    kernscope_profile::stats::either(host[parent], host[at], u64::saturating_add);
                is_used[parent] |= is_used[at];
            }
        }
        let mut builder = Builder::default();
        let mut nodes: Vec<Option<u32>> = vec![None; self.places.len()];
        for (at, (identity, _)) in self.places.iter().enumerate().filter(|(at, _)| is_used[*at]) {
            let figure = |metric| figure(Some(at), metric);
            // Caliper's own count adds a call for each iteration of a loop.
            let visits = cell(Some(at)).and_then(|cell| cell.visits);
            let calls = visits
                .and_then(|it| it.count)
                .or(figure(CaliperMetric::Calls))
                .or(figure(CaliperMetric::DeviceCalls));
            let stats =
                |ns| visits.filter(|it| it.total_ns == ns).unwrap_or(names::totals(calls, ns));
            let is_visited = |cell: &&RegionFigures| {
                cell.visits.map(|it| it.total_ns) == host[at]
                    && figure(CaliperMetric::Device).is_none()
            };
            let histogram = cell(Some(at)).filter(is_visited).map(|cell| cell.histogram.clone());
            let is_on_some_ranks =
                cell(Some(at)).is_some_and(|it| it.figures.lacks_some_of(summed));
            let outer = |inner: &Identity| Some(&self.places[inner.parent? as usize].0);
            let around = std::iter::successors(outer(identity), |inner| outer(inner));
            let work = cell(Some(at)).and_then(|cell| cell.work).filter(|_| {
                let is_one_pass = !self.has_several_passes && calls.is_none_or(|it| it <= summed);
                is_one_pass && !is_on_some_ranks && rajaperf::is_kernel(around.map(|it| &*it.name))
            });
            let node = Node::new(
                Identity {
                    parent: identity.parent.and_then(|it| nodes[it as usize]),
                    ..identity.clone()
                },
                Measured {
                    calls,
                    host: host[at].map(stats),
                    device: figure(CaliperMetric::Device).map(|ns| names::totals(calls, ns)),
                    histogram: histogram.unwrap_or_default(),
                    work: work.and_then(|work| work.of(summed, host[at]?)),
                    rank_min_ns: figure(CaliperMetric::Least)
                        .filter(|_| summed > 1)
                        .map(|ns| if is_on_some_ranks { 0 } else { ns }),
                    rank_max_ns: figure(CaliperMetric::Most).filter(|_| summed > 1),
                    ..Measured::default()
                },
            );
            nodes[at] = Some(names::add_with_implied_site(&mut builder, node));
        }
        let launches = self.trace.iter().flatten().filter(|launch| launch.process == rank);
        let trace: kernscope_profile::Trace = launches
            .filter_map(|it| Some(Launch { node: nodes[it.node as usize]?, ..it.clone() }))
            .collect();
        builder.profile.trace = (!trace.is_empty()).then_some(trace);
        builder.profile.gaps.outside_regions_ns = figure(None, CaliperMetric::Exclusive)
            .or(figure(None, CaliperMetric::Inclusive))
            .filter(|&ns| ns > 0);
        let mut profile = builder.finish();
        merge::number_rank(
            &mut profile,
            rank.or_else(|| self.globals.get("mpi.rank")?.parse().ok()),
        );
        profile
    }
}
