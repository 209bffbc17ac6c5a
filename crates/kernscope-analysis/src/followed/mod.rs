//! Many runs of one program, with each kernel, call and region followed from run to run.
//!
//! A thousand profiles do not fit in memory, so each is reduced to a [`RunSummary`] as it is read.

mod linking;
mod summary;

use std::collections::BTreeMap;

use kernscope_profile::named::Clock;
use kernscope_profile::{Kind, Lack};
use kernscope_site::Site;

use crate::compare::{Coverage, Measure, Whole, median};
use crate::views::{NoSuchKernel, Selector};
use linking::Groups;
pub use summary::{Hardware, KnownRows, RunSummary};

/// What a row is of.
#[derive(Debug, Clone)]
pub enum Followed {
    /// The run, or all kernels on one clock.
    Total(Whole),
    /// A kernel, call or region as it last was, or the sum of a function's kernels.
    Measure(Box<Measure>),
}

/// A row's time in one run.
#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    /// An index of the runs.
    pub run: usize,
    /// Above 0.
    pub ns: f64,
    /// Which of the run's rows it is. Of several, the busiest.
    row: usize,
}

/// One thing in all the runs that saw it whole.
#[derive(Debug, Clone)]
pub struct FollowedRow {
    /// What it is.
    pub subject: Followed,
    /// In the order of the runs.
    pub sightings: Vec<Sighting>,
    /// For a sum of kernels: the indices of their rows.
    pub members: Vec<usize>,
}

impl FollowedRow {
    /// Nothing for a total.
    pub fn measure(&self) -> Option<&Measure> {
        match &self.subject {
            Followed::Measure(measure) => Some(measure),
            Followed::Total(_) => None,
        }
    }

    /// Its time in a run.
    pub fn ns_in(&self, run: usize) -> Option<f64> {
        Some(self.sighting(run)?.ns)
    }

    fn sighting(&self, run: usize) -> Option<&Sighting> {
        self.sightings.get(self.sightings.binary_search_by_key(&run, |it| it.run).ok()?)
    }

    /// What it was in one of `runs`, where its line may have been another.
    pub fn as_in(&self, runs: &[&RunSummary], run: usize) -> Followed {
        match self.sighting(run).filter(|_| self.measure().is_some() && self.members.is_empty()) {
            Some(seen) => Followed::Measure(Box::new(runs[run].measure(seen.row))),
            None => self.subject.clone(),
        }
    }

    /// Whether one long call in each run is nearly all of the difference between two runs, and between
    /// their next neighbours. On a busy machine, that is the system running something else.
    pub fn differs_by_stalls(
        &self,
        runs: &[&RunSummary],
        [before, after]: [usize; 2],
        difference_ns: f64,
    ) -> bool {
        const NEIGHBOURS: usize = 3;
        if self.measure().is_none() || !self.members.is_empty() {
            return false;
        }
        let old = self.sightings.iter().rev().filter(|it| it.run <= before).take(NEIGHBOURS);
        let new = self.sightings.iter().filter(|it| it.run >= after).take(NEIGHBOURS);
        let part_of_difference = |of: &dyn Fn(&Sighting) -> f64| {
            let [old, new] =
                [old.clone().map(of).collect(), new.clone().map(of).collect()].map(median);
            new.zip(old).map_or(0.0, |(new, old)| (new - old) / difference_ns)
        };
        let stall_ns = |it: &Sighting| f64::from(runs[it.run].rows[it.row].stall_ns);
        part_of_difference(&stall_ns) > 0.5 && part_of_difference(&|it| it.ns - stall_ns(it)) < 0.25
    }

    /// The clock that times it.
    pub fn clock(&self) -> Clock {
        match &self.subject {
            Followed::Measure(measure) => measure.clock,
            Followed::Total(Whole::Kernels(clock)) => *clock,
            Followed::Total(_) => Clock::Host,
        }
    }

    /// Whether it is the run itself.
    pub fn is_whole_run(&self) -> bool {
        matches!(self.subject, Followed::Total(Whole::Run))
    }
}

/// Each run's coverage, in which it is the first side. The second is the nearest of those that ended best.
pub fn coverages(runs: &[&RunSummary]) -> Vec<Coverage> {
    let best = runs.iter().map(|run| run.trouble()).min();
    let models: Vec<usize> =
        (0..runs.len()).filter(|&at| Some(runs[at].trouble()) == best).collect();
    let coverage = |at: usize| {
        let model = match models.partition_point(|&model| model <= at) {
            0 => models[0],
            next => models[next - 1],
        };
        let mut coverage = runs[at].beside(runs[model]);
        coverage.sides[1] = Default::default();
        coverage
    };
    (0..runs.len()).map(coverage).collect()
}

/// The totals, then the rows, then the functions that have several kernels.
pub fn follow(runs: &[&RunSummary], coverages: &[Coverage]) -> Vec<FollowedRow> {
    let total = |of: Whole, ns: &dyn Fn(&RunSummary, &Coverage) -> Option<f64>| {
        let seen = |run: usize| {
            Some(Sighting {
                run,
                row: 0,
                ns: ns(runs[run], &coverages[run]).filter(|&it| it > 0.0)?,
            })
        };
        let sightings = (0..runs.len()).filter_map(seen).collect();
        FollowedRow { subject: Followed::Total(of), sightings, members: Vec::new() }
    };
    let mut rows = vec![total(Whole::Run, &|run, seen| run.wall_ns.filter(|_| seen.covers_run()))];
    rows.extend([Clock::Device, Clock::Host].map(|clock| {
        let ns = |run: &RunSummary, seen: &Coverage| {
            run.kernel_ns(clock).filter(|_| seen.covers_sum(clock))
        };
        total(Whole::Kernels(clock), &ns)
    }));
    rows.retain(|row| !row.sightings.is_empty());
    let totals = rows.len();

    let whole: Vec<usize> =
        (0..runs.len()).filter(|&at| coverages[at].covers_launches(Clock::Host)).collect();
    for mut sightings in linking::link(runs, &whole) {
        let clock = |it: &Sighting| runs[it.run].rows[it.row].identity.measure.clock;
        sightings.retain(|it| it.ns > 0.0 && coverages[it.run].covers_launches(clock(it)));
        let Some(last) = sightings.last().map(|it| it.run) else { continue };
        let parts = sightings.iter().filter(|it| it.run == last).count();
        let sightings = summed(sightings);
        let mut measure = runs[last].measure(sightings[sightings.len() - 1].row);
        measure.others.resize(parts - 1, String::new());
        let subject = Followed::Measure(Box::new(measure));
        rows.push(FollowedRow { subject, sightings, members: Vec::new() });
    }
    let is_kernel = |row: &FollowedRow| row.measure().is_some_and(|it| it.kind == Kind::Kernel);
    let kernels: Vec<usize> = (0..rows.len()).filter(|&at| is_kernel(&rows[at])).collect();
    for total in 0..totals {
        let is_part =
            |&at: &usize| !rows[total].is_whole_run() && rows[at].clock() == rows[total].clock();
        rows[total].members = kernels.iter().copied().filter(is_part).collect();
    }
    let functions = function_sums(runs, coverages, &rows, &kernels);
    rows.extend(functions);
    rows
}

/// One sighting for each run.
fn summed(mut sightings: Vec<Sighting>) -> Vec<Sighting> {
    sightings.sort_by(|a, b| a.run.cmp(&b.run).then(b.ns.total_cmp(&a.ns)));
    let sum = |same: &[Sighting]| Sighting { ns: same.iter().map(|it| it.ns).sum(), ..same[0] };
    sightings.chunk_by(|a, b| a.run == b.run).map(sum).collect()
}

/// Kernels are of one function if they ever were, so that a sum stays the same work under a new name.
fn function_sums(
    runs: &[&RunSummary],
    coverages: &[Coverage],
    rows: &[FollowedRow],
    kernels: &[usize],
) -> Vec<FollowedRow> {
    let (mut groups, mut firsts) = (Groups::of(rows.len()), BTreeMap::new());
    for &at in kernels {
        let mut identities: Vec<_> =
            rows[at].sightings.iter().map(|it| &runs[it.run].rows[it.row].identity).collect();
        identities.dedup_by_key(|it| it.function);
        for identity in identities.iter().filter(|it| it.measure.site.function.is_some()) {
            groups.join(at, *firsts.entry((identity.function, rows[at].clock())).or_insert(at));
        }
    }
    let sum = |members: Vec<usize>| {
        let latest =
            members.iter().max_by_key(|&&at| rows[at].sightings.last().map(|it| it.run))?;
        let mut measure = rows[*latest].measure()?.clone();
        let Site { file, function, .. } = measure.site;
        measure.name = format!("all kernels of {}", function.as_deref()?);
        measure.site = Site { file, function, ..Site::default() };
        (measure.full_name, measure.others) = (measure.name.clone(), Vec::new());
        measure.is_function_sum = true;
        let all = members.iter().flat_map(|&at| &rows[at].sightings);
        let sightings = all.filter(|it| !coverages[it.run].lacks(Lack::Rows)).copied().collect();
        let subject = Followed::Measure(Box::new(measure));
        Some(FollowedRow { subject, sightings: summed(sightings), members })
    };
    groups.into_lists().into_iter().filter(|members| members.len() > 1).filter_map(sum).collect()
}

/// For each list of rows with its runs, the indices of those that `pattern` names. A line is looked
/// for where the rows last were, and only then in earlier runs.
pub fn choose(
    lists: &[(&[FollowedRow], &[&RunSummary])],
    pattern: &str,
) -> Result<Vec<Vec<usize>>, NoSuchKernel> {
    let line = Selector(pattern.into()).line();
    let named = |most_runs: usize| {
        let mut forms: Vec<(usize, usize, Measure)> = Vec::new();
        for (list, (rows, runs)) in lists.iter().enumerate() {
            for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.measure().is_some()) {
                let mut seen: Vec<&Sighting> = row.sightings.iter().rev().take(most_runs).collect();
                // Every line that every row ever had would not fit in memory.
                let form = |it: &Sighting| &runs[it.run].rows[it.row];
                seen.retain(|it| most_runs == 1 || line.is_none() || form(it).line == line);
                seen.dedup_by_key(|it| form(it).identity.key);
                forms.extend(seen.iter().filter_map(|it| match row.as_in(runs, it.run) {
                    Followed::Measure(measure) => Some((list, at, *measure)),
                    Followed::Total(_) => None,
                }));
            }
        }
        let found = Selector::require(Some(pattern), forms.iter().collect(), |&(_, _, it)| {
            vec![(&it.site, [it.name.as_str(), &it.full_name])]
        })?;
        let mut chosen = vec![Vec::new(); lists.len()];
        found.into_iter().for_each(|&(list, at, _)| chosen[list].push(at));
        chosen.iter_mut().for_each(Vec::dedup);
        Ok(chosen)
    };
    named(1).or_else(|_: NoSuchKernel| named(usize::MAX))
}
