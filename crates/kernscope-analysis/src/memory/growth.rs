//! Whose memory grew between two sides, and `--fail-memory-over`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use kernscope_profile::Lack;
use kernscope_profile::named::Named;
use kernscope_site::{Site, base_name};

use super::AllocationRow;

/// What became of each space's peak.
#[derive(Default)]
pub struct MemoryComparison {
    /// Those that grew most come first.
    pub spaces: Vec<SpaceChange>,
    /// Why a side's peaks may be too low, if they may.
    pub unseen: Vec<String>,
}

/// One space, before and after.
pub struct SpaceChange {
    /// Its name.
    pub name: String,
    /// The peak of each side's middle run. `None` if that side says nothing of memory like this.
    pub peaks: [Option<u64>; 2],
    /// The highest peak before and the lowest after, of all runs.
    closest: [Option<u64>; 2],
    /// Whose part of those peaks changed. Those that grew most come first.
    pub holders: Vec<HolderChange>,
}

/// One line and label.
pub struct HolderChange {
    /// Its label.
    pub name: String,
    /// Its line after, or before if it is gone.
    pub site: Site,
    /// What it held at each side's peak; `None` if it is not there.
    pub bytes: [Option<u64>; 2],
}

/// What `--fail-memory-over` found.
pub struct MemoryGate<'a> {
    /// The limit.
    pub percent: f64,
    /// The spaces whose peak is higher by that much in every run.
    pub failures: Vec<&'a SpaceChange>,
    /// What keeps it from passing.
    pub unseen: Vec<String>,
}

impl SpaceChange {
    /// As a share of the peak before, if there was one.
    pub fn growth(&self) -> Option<f64> {
        let (before, after) = self.peaks[0].filter(|&it| it > 0).zip(self.peaks[1])?;
        Some(after as f64 / before as f64 - 1.0)
    }
}

fn difference(sides: [Option<u64>; 2]) -> i128 {
    i128::from(sides[1].unwrap_or(0)) - i128::from(sides[0].unwrap_or(0))
}

impl MemoryComparison {
    /// `titles` are what the user called the sides.
    pub fn of(sides: &[Vec<Named>; 2], titles: &[String; 2]) -> MemoryComparison {
        let runs = || sides.iter().flatten();
        let names: BTreeSet<&String> = runs().flat_map(|run| run.profile.memory.keys()).collect();
        let mut spaces: Vec<SpaceChange> =
            names.into_iter().map(|it| space_change(it, sides)).collect();
        spaces.sort_by_key(|space| Reverse(difference(space.peaks)));
        let mut unseen = BTreeSet::new();
        for (runs, title) in sides.iter().zip(titles) {
            unseen.extend(runs.iter().flat_map(doubts).map(|reason| format!("{title}: {reason}")));
        }
        for space in &spaces {
            let blind = space.peaks.iter().zip(titles).filter(|(peak, _)| peak.is_none());
            unseen.extend(
                blind.map(|(_, title)| format!("{title} has no record of {}.", space.name)),
            );
        }
        MemoryComparison { spaces, unseen: unseen.into_iter().collect() }
    }

    /// Holds each space's peak against a growth of `percent`.
    pub fn judge(&self, percent: f64) -> MemoryGate<'_> {
        let is_over = |space: &&SpaceChange| match space.closest {
            [Some(before), Some(after)] => after as f64 > before as f64 * (1.0 + percent / 100.0),
            _ => false,
        };
        let mut unseen = self.unseen.clone();
        unseen.extend(self.spaces.is_empty().then(|| "Neither side has any allocation.".into()));
        MemoryGate { percent, failures: self.spaces.iter().filter(is_over).collect(), unseen }
    }
}

/// Why a run's peaks may be too low.
fn doubts(run: &Named) -> Vec<String> {
    let lacks = run.profile.unseen();
    let matters = |lack| !matches!(lack, Lack::Rows | Lack::Samples | Lack::ElapsedTime);
    let reasons = lacks.iter().filter(|it| matters(it.0)).map(|it| it.1);
    let partial = run.profile.holdings.is_partial.then_some("Some allocations are missing.");
    let has_run_out = super::shortage(run).is_some_and(|it| it.is_fatal && it.request.is_some());
    reasons
        .chain(partial)
        .chain(has_run_out.then_some("It ran out of memory."))
        .map(String::from)
        .collect()
}

fn space_change(name: &str, sides: &[Vec<Named>; 2]) -> SpaceChange {
    // Only a run that says who held memory is known to have watched every space.
    let peak = |run: &Named| {
        let unused = (!run.profile.holdings.spaces.is_empty()).then_some(0);
        run.profile.memory.get(name).map(|it| it.peak_bytes).or(unused)
    };
    let [before, after] = sides.each_ref().map(|runs| {
        let mut runs: Vec<&Named> = runs.iter().collect();
        runs.sort_by_key(|run| peak(run));
        runs
    });
    let middles = [&before, &after].map(|runs| runs.get(runs.len() / 2).copied());
    let rows = middles.map(|run| {
        let run = run?;
        match run.profile.holdings.spaces.get(name) {
            Some(space) => Some(super::rows(run, space.holders.iter().map(|it| (name, it)))),
            None => (peak(run) == Some(0)).then(Vec::new),
        }
    });
    SpaceChange {
        name: name.into(),
        peaks: middles.map(|run| peak(run?)),
        closest: [before.last(), after.first()].map(|run| peak(run?)),
        holders: match rows {
            [Some(before), Some(after)] => holder_changes([before, after]),
            _ => Vec::new(),
        },
    }
}

/// Edits move lines, so rows are matched by label and function, then by label alone.
fn holder_changes(mut sides: [Vec<AllocationRow>; 2]) -> Vec<HolderChange> {
    type MatchKey = (String, Option<String>, Option<String>, Option<u32>);
    type KeyOfRow = fn(&AllocationRow) -> MatchKey;
    fn file(row: &AllocationRow) -> Option<String> {
        row.site.file.as_deref().map(|path| base_name(path).into())
    }
    let in_function =
        |it: &AllocationRow| (it.sums.name.clone(), file(it), it.site.function.clone(), None);
    let at_line = |it: &AllocationRow| (it.sums.name.clone(), file(it), None, it.site.line);
    let by_label = |it: &AllocationRow| (it.sums.name.clone(), None, None, None);
    let keys: [(KeyOfRow, usize); 3] =
        [(in_function, usize::MAX), (at_line, usize::MAX), (by_label, 1)];
    let mut pairs: Vec<[Option<AllocationRow>; 2]> = Vec::new();
    for (key, most_alike) in keys {
        let mut groups: BTreeMap<MatchKey, [Vec<AllocationRow>; 2]> = BTreeMap::new();
        for (at, rows) in sides.iter_mut().enumerate() {
            rows.sort_by_key(|row| (row.site.line, row.site.offset));
            rows.drain(..).for_each(|row| groups.entry(key(&row)).or_default()[at].push(row));
        }
        for [before, after] in groups.into_values() {
            if before.len() == after.len() && before.len() <= most_alike {
                pairs.extend(before.into_iter().zip(after).map(|(a, b)| [Some(a), Some(b)]));
            } else {
                sides[0].extend(before);
                sides[1].extend(after);
            }
        }
    }
    let [gone, new] = sides;
    pairs.extend(gone.into_iter().map(|row| [Some(row), None]));
    pairs.extend(new.into_iter().map(|row| [None, Some(row)]));
    let change = |pair: [Option<AllocationRow>; 2]| {
        let bytes = pair.each_ref().map(|row| Some(row.as_ref()?.sums.at_peak_bytes));
        let row = pair.into_iter().flatten().last().filter(|_| difference(bytes) != 0)?;
        Some(HolderChange { name: row.sums.name, site: row.site, bytes })
    };
    let mut changes: Vec<HolderChange> = pairs.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| Reverse(difference(change.bytes)));
    changes
}

#[cfg(test)]
mod tests {
    use kernscope_profile::holdings::MemoryHolder;

    use super::*;

    #[test]
    fn lines_that_moved_are_matched_in_order_and_a_label_follows_its_function() {
        let row = |(name, function, line, at_peak_bytes): (&str, &str, u32, u64)| AllocationRow {
            space: String::new(),
            site: Site::from_label(&format!("a.cu::{line}::{function}")).unwrap(),
            pool: None,
            sums: MemoryHolder { name: name.into(), at_peak_bytes, ..MemoryHolder::default() },
        };
        let before = [("cudaMalloc", "f", 10, 1), ("cudaMalloc", "f", 11, 2), ("u", "f", 12, 4)];
        let after = [("cudaMalloc", "f", 11, 1), ("cudaMalloc", "f", 12, 9), ("u", "g", 50, 4)];
        let changes = holder_changes([before, after].map(|rows| rows.map(row).into()));
        let changes = Vec::from_iter(changes.iter().map(|it| (it.site.line, it.bytes)));
        assert_eq!(changes, [(Some(12), [Some(2), Some(9)])]);
    }
}
