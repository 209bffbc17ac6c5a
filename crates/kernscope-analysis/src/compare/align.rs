//! Pairs two ordered lists of launches, such as the sites in one function before and after an edit.
//!
//! A line's number is weak evidence, since an edit above moves one launch onto another's old line.
//! Order, names, code, counts and times all have their say.

use std::hash::Hash;

use kernscope_profile::Shape;
use rustc_hash::FxHashMap;

/// Longer lists are paired by position alone.
const MOST_CELLS: usize = 4_000_000;

/// What is launched at one position.
#[derive(Debug, Default)]
pub(super) struct Launched<'a> {
    /// Indices of the side's measures.
    pub members: Vec<usize>,
    /// A line, an address, or the number of a lambda.
    pub position: u64,
    /// Stable, and in order.
    pub names: Vec<&'a str>,
    pub fingerprints: Vec<&'a str>,
    pub shapes: Vec<Shape>,
    pub calls: Option<u64>,
    pub ns: f64,
}

impl Launched<'_> {
    pub fn shares_a_name(&self, other: &Launched) -> bool {
        self.names.iter().any(|name| other.names.binary_search(name).is_ok())
    }
}

/// Pairs indices of `before` and `after`. `is_foreign` says that the sides have few names in
/// common, as on two vendors' devices, so that names and times say little.
pub(super) fn pair(
    before: &[Launched],
    after: &[Launched],
    is_foreign: bool,
) -> Vec<(usize, usize)> {
    let mut left: [Vec<usize>; 2] = [(0..before.len()).collect(), (0..after.len()).collect()];
    let mut pairs = Vec::new();
    let sides = [before, after];
    if !is_foreign {
        pairs.extend(take_unique(sides, &mut left, |stop| Some(&stop.names)));
    }
    pairs.extend(take_unique(sides, &mut left, |stop| {
        Some(&stop.fingerprints).filter(|it| !it.is_empty())
    }));
    let [old, new] = &left;
    let is_unmoved = old.len() == new.len()
        && old.iter().zip(new).all(|(&a, &b)| before[a].position == after[b].position);
    if is_unmoved {
        pairs.extend(old.iter().copied().zip(new.iter().copied()));
    } else if old.len() * new.len() <= MOST_CELLS {
        let found =
            best_in_order(old.len(), new.len(), |a, b| likeness(sides, old[a], new[b], is_foreign));
        pairs.extend(found.into_iter().map(|(a, b)| (old[a], new[b])));
    } else if old.len() == new.len() {
        pairs.extend(old.iter().copied().zip(new.iter().copied()));
    } else {
        pairs.extend(take_unique(sides, &mut left, |stop| Some(stop.position)));
    }
    pairs
}

/// Takes out of `left` the stops whose key just one has on each side. These may change order.
fn take_unique<'s, 'a, Key: Eq + Hash>(
    sides: [&'s [Launched<'a>]; 2],
    left: &mut [Vec<usize>; 2],
    key: impl Fn(&'s Launched<'a>) -> Option<Key>,
) -> Vec<(usize, usize)> {
    let mut holders: FxHashMap<Key, [Vec<usize>; 2]> = FxHashMap::default();
    for side in 0..2 {
        for (at, key) in left[side].iter().filter_map(|&at| Some((at, key(&sides[side][at])?))) {
            holders.entry(key).or_default()[side].push(at);
        }
    }
    let unique = holders.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
    let mut pairs: Vec<(usize, usize)> = unique.map(|[old, new]| (old[0], new[0])).collect();
    pairs.sort_unstable();
    let mut taken: Vec<usize> = pairs.iter().map(|pair| pair.1).collect();
    taken.sort_unstable();
    left[0].retain(|at| pairs.binary_search_by_key(at, |pair| pair.0).is_err());
    left[1].retain(|at| taken.binary_search(at).is_err());
    pairs
}

/// How likely two stops are to be one; nothing if there is no reason to think so.
fn likeness(
    [before, after]: [&[Launched]; 2],
    a: usize,
    b: usize,
    is_foreign: bool,
) -> Option<f64> {
    let (old, new) = (&before[a], &after[b]);
    let gap = |stops: &[Launched], at: usize, step: isize| {
        Some(stops.get(at.checked_add_signed(step)?)?.position.abs_diff(stops[at].position))
    };
    let is_kept =
        |&step: &isize| gap(before, a, step).is_some_and(|it| gap(after, b, step) == Some(it));
    let kept_gaps = [-1, 1].into_iter().filter(is_kept).count();
    let is_in_place = old.position == new.position;
    let has_same_calls = old.calls.is_some() && old.calls == new.calls;
    let moved_whole = has_same_calls && (kept_gaps > 0 || before.len() == 1 && after.len() == 1);
    let shares_a_name = old.shares_a_name(new);
    if !(shares_a_name || is_in_place || moved_whole) {
        return None;
    }
    let closeness = (old.ns.min(new.ns) / old.ns.max(new.ns).max(1.0)).powi(2);
    let [for_name, for_place, for_time] =
        if is_foreign { [1.0, 3.0, 0.2] } else { [3.0, 0.3, 2.0] };
    let signs = [
        (shares_a_name, for_name),
        (is_in_place, for_place),
        (has_same_calls, 3.0),
        (!old.shapes.is_empty() && old.shapes == new.shapes, 1.0),
        (!old.fingerprints.is_empty() && old.fingerprints == new.fingerprints, 4.0),
    ];
    let evidence: f64 = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum();
    Some(1.0 + evidence + 0.3 * kept_gaps as f64 + for_time * closeness)
}

/// The pairs of greatest summed score that keep both orders (Needleman and Wunsch).
fn best_in_order(
    rows: usize,
    columns: usize,
    score: impl Fn(usize, usize) -> Option<f64>,
) -> Vec<(usize, usize)> {
    let cell = |a: usize, b: usize| a * (columns + 1) + b;
    let mut best = vec![0.0f64; (rows + 1) * (columns + 1)];
    for a in (0..rows).rev() {
        for b in (0..columns).rev() {
            let paired = score(a, b).map_or(0.0, |score| score + best[cell(a + 1, b + 1)]);
            best[cell(a, b)] = paired.max(best[cell(a + 1, b)]).max(best[cell(a, b + 1)]);
        }
    }
    let (mut a, mut b, mut pairs) = (0, 0, Vec::new());
    while a < rows && b < columns {
        let here = best[cell(a, b)];
        if score(a, b).is_some_and(|score| score + best[cell(a + 1, b + 1)] >= here) {
            pairs.push((a, b));
            (a, b) = (a + 1, b + 1);
        } else if best[cell(a + 1, b)] >= here {
            a += 1;
        } else {
            b += 1;
        }
    }
    pairs
}
