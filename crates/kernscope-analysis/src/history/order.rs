//! Puts runs in the order of their commits, or else of their times.

use std::collections::{BTreeMap, HashMap};

use kernscope_env::git::CommitNode;

use crate::followed::RunSummary;

/// The commits of a repository, as far as the runs need them.
#[derive(Debug, Default)]
pub struct Ancestry {
    hashes: BTreeMap<String, usize>,
    /// A parent comes before its children.
    parents: Vec<Vec<usize>>,
    /// The commit that is checked out.
    head: Option<usize>,
}

impl Ancestry {
    /// A parent comes before its children in `commits`.
    pub fn new(commits: Vec<CommitNode>, head: Option<&str>) -> Ancestry {
        let mut ancestry = Ancestry::default();
        for CommitNode { hash, parents } in commits {
            let parents =
                parents.iter().filter_map(|it| ancestry.hashes.get(it).copied()).collect();
            ancestry.hashes.insert(hash, ancestry.parents.len());
            ancestry.parents.push(parents);
        }
        ancestry.head = head.and_then(|head| ancestry.find(head)).map(|it| it.1);
        ancestry
    }

    /// The whole hash and the index of the commit whose hash begins so.
    fn find(&self, start: &str) -> Option<(&String, usize)> {
        let (hash, at) = self.hashes.range(start.to_owned()..).next()?;
        hash.starts_with(start).then_some((hash, *at))
    }

    fn of(&self, run: &RunSummary) -> Option<usize> {
        Some(self.find(run.origin.commit.as_ref()?)?.1)
    }

    /// Sorts `runs`, and gives each its commit's whole hash. A run of no known commit follows the
    /// run that began last before it. One with no time stays after the one that it was given after.
    pub(super) fn sort(&self, runs: Vec<RunSummary>) -> Vec<RunSummary> {
        let mut time = 0;
        let timed = |mut run: RunSummary| {
            let whole = run.origin.commit.as_ref().and_then(|it| self.find(it));
            run.origin.commit = whole.map(|it| it.0.clone()).or(run.origin.commit);
            time = run.origin.start_unix_ns.unwrap_or(time);
            (time, run)
        };
        let mut runs: Vec<(u64, RunSummary)> = runs.into_iter().map(timed).collect();
        runs.sort_by_key(|run| run.0);
        let mut commit = None;
        let placed = |(_, run): (u64, RunSummary)| {
            commit = self.of(&run).or(commit);
            (commit, run)
        };
        let mut runs: Vec<(Option<usize>, RunSummary)> = runs.into_iter().map(placed).collect();
        runs.sort_by_key(|run| run.0);
        runs.into_iter().map(|run| run.1).collect()
    }

    /// Whether each of the sorted `runs` is on one line of descent to the newest. A branch lacks what
    /// the others gained meanwhile, so runs of several would show steps that no commit made. The line
    /// is the one with the most commits that have a run.
    pub(super) fn main_line(&self, runs: &[&RunSummary]) -> Vec<bool> {
        let mut latest: HashMap<usize, Option<u64>> = HashMap::new();
        for (commit, run) in runs.iter().filter_map(|run| Some((self.of(run)?, run))) {
            let time = latest.entry(commit).or_default();
            *time = run.origin.start_unix_ns.max(*time);
        }
        let before_runs = self.ancestors(latest.keys().flat_map(|&at| &self.parents[at]).copied());
        let tips = latest.iter().filter(|(at, _)| !before_runs[**at]);
        let tip = tips.max_by_key(|&(&at, time)| (self.head == Some(at), time, at)).map(|it| *it.0);

        let mut counts: Vec<usize> = Vec::with_capacity(self.parents.len());
        for (at, parents) in self.parents.iter().enumerate() {
            let before = parents.iter().map(|&parent| counts[parent]).max().unwrap_or(0);
            counts.push(before + usize::from(latest.contains_key(&at)));
        }
        // Of equals, the last is taken, which is then the first parent.
        let best =
            |&at: &usize| self.parents[at].iter().copied().rev().max_by_key(|&it| counts[it]);
        let mut is_on_line = vec![false; self.parents.len()];
        std::iter::successors(tip, best).for_each(|at| is_on_line[at] = true);
        runs.iter().map(|run| self.of(run).is_none_or(|at| is_on_line[at])).collect()
    }

    /// Whether each commit is one of `starts`, or an ancestor of one.
    fn ancestors(&self, starts: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut is_reached = vec![false; self.parents.len()];
        starts.for_each(|at| is_reached[at] = true);
        for at in (0..self.parents.len()).rev() {
            if is_reached[at] {
                self.parents[at].iter().for_each(|&parent| is_reached[parent] = true);
            }
        }
        is_reached
    }

    /// How many commits the run `after` has that `before` lacks.
    pub(super) fn commits_between(&self, before: &RunSummary, after: &RunSummary) -> Option<usize> {
        let [old, new] =
            [self.of(before)?, self.of(after)?].map(|at| self.ancestors([at].into_iter()));
        Some(old.into_iter().zip(new).filter(|&(old, new)| new && !old).count())
    }

    /// Whether the repository has the run's commit.
    pub(super) fn knows(&self, run: &RunSummary) -> bool {
        self.of(run).is_some()
    }
}
