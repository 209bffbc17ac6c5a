//! Says which rows of all the runs are the same thing, by matching each run with the next.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Sighting;
use super::summary::{RunSummary, SummaryRow};
use crate::compare::same_things;

/// Indices that are joined into groups (a disjoint-set forest).
pub(super) struct Groups(Vec<usize>);

impl Groups {
    pub fn of(count: usize) -> Groups {
        Groups((0..count).collect())
    }

    fn add(&mut self) -> usize {
        self.0.push(self.0.len());
        self.0.len() - 1
    }

    fn first(&mut self, mut at: usize) -> usize {
        while self.0[at] != at {
            self.0[at] = self.0[self.0[at]];
            at = self.0[at];
        }
        at
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }

    pub fn into_lists(mut self) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.0.len()];
        (0..lists.len()).for_each(|at| lists[self.first(at)].push(at));
        lists.retain(|list| !list.is_empty());
        lists
    }
}

/// The sightings of each thing in the runs at `whole`. Rows that two neighbours cannot tell apart
/// are one thing throughout, and so may be seen several times in a run.
pub(super) fn link(runs: &[&RunSummary], whole: &[usize]) -> Vec<Vec<Sighting>> {
    let links: Vec<Vec<[u32; 2]>> =
        whole.par_windows(2).map(|pair| same_rows(runs[pair[0]], runs[pair[1]])).collect();
    let (mut groups, mut things) = (Groups::of(0), Vec::<Vec<Sighting>>::new());
    // What a run lacked may be back in a later one.
    let mut missing: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    let (mut earlier_rows, mut earlier): (&[SummaryRow], Vec<usize>) = (&[], Vec::new());
    for (&run, links) in whole.iter().zip([Vec::new()].into_iter().chain(links)) {
        let rows = &runs[run].rows;
        let (mut found, mut goes_on) = (vec![None; rows.len()], vec![false; earlier.len()]);
        for [before, after] in links.into_iter().map(|link| link.map(|at| at as usize)) {
            goes_on[before] = true;
            groups.join(earlier[before], *found[after].get_or_insert(earlier[before]));
        }
        let mut thing_of = |(row, found): (&SummaryRow, Option<usize>)| {
            let back = || missing.get_mut(&row.identity.key)?.pop();
            found.or_else(back).unwrap_or_else(|| groups.add())
        };
        let now: Vec<usize> = rows.iter().zip(found).map(&mut thing_of).collect();
        // Backwards, so that namesakes come back in the order of their lines.
        for at in (0..earlier.len()).rev().filter(|&at| !goes_on[at]) {
            missing.entry(earlier_rows[at].identity.key).or_default().push(earlier[at]);
        }
        things.resize(groups.0.len(), Vec::new());
        for (row, &thing) in now.iter().enumerate() {
            things[thing].push(Sighting { run, row, ns: rows[row].ns });
        }
        (earlier_rows, earlier) = (rows, now);
    }
    let joined = |list: Vec<usize>| {
        let mut all: Vec<Sighting> =
            list.into_iter().flat_map(|at| std::mem::take(&mut things[at])).collect();
        all.sort_by_key(|it| it.run);
        all
    };
    groups.into_lists().into_iter().map(joined).collect()
}

/// Most functions launch the same things in the same order as they did, at whatever lines. Only the
/// rest need the search that a comparison makes.
fn same_rows(before: &RunSummary, after: &RunSummary) -> Vec<[u32; 2]> {
    let functions = |run: &RunSummary| {
        let mut start = 0;
        let spans =
            run.rows.chunk_by(|a, b| a.identity.function == b.identity.function).map(|rows| {
                start += rows.len();
                (rows[0].identity.function, start - rows.len()..start)
            });
        spans.collect::<Vec<_>>()
    };
    let (old, new) = (functions(before), functions(after));
    let (mut links, mut is_linked) =
        (Vec::new(), [before, after].map(|it| vec![false; it.rows.len()]));
    for (function, ours) in old {
        let Ok(at) = new.binary_search_by_key(&function, |it| it.0) else { continue };
        let theirs = new[at].1.clone();
        let key = |row: &SummaryRow| row.identity.key;
        if before.rows[ours.clone()].iter().map(key).eq(after.rows[theirs.clone()].iter().map(key))
        {
            is_linked[0][ours.clone()].fill(true);
            is_linked[1][theirs.clone()].fill(true);
            links.extend(ours.zip(theirs).map(|(a, b)| [a as u32, b as u32]));
        }
    }
    let left = is_linked.map(|side| (0..side.len()).filter(|&at| !side[at]).collect::<Vec<_>>());
    let measures = [(before, &left[0]), (after, &left[1])]
        .map(|(run, rows)| rows.iter().map(|&row| run.measure(row)).collect());
    for [old, new] in same_things(measures) {
        let pairs = old.iter().map(|&a| (a, new[0])).chain(new[1..].iter().map(|&b| (old[0], b)));
        links.extend(pairs.map(|(a, b)| [left[0][a] as u32, left[1][b] as u32]));
    }
    links
}
