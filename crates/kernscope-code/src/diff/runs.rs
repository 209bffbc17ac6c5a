//! The diff of two lists of keys.

use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::FxHashMap;

/// imara-diff takes quadratic time over a stretch with no rare token, so longer ones are cut.
const LONGEST_STRETCH: usize = 2048;
/// A cut falls where this many tokens agree, if that is within [`CUT_REACH`] of the middle.
const CUT_CONTEXT: usize = 32;
const CUT_REACH: usize = 1024;

pub type LineRange = std::ops::Range<usize>;

/// The stretches in which two lists agree (`true`) and differ, in order.
pub fn runs(before: &[u64], after: &[u64]) -> Vec<(bool, LineRange, LineRange)> {
    let mut runs = Vec::new();
    add_runs(before, after, (0, 0), &mut runs);
    runs
}

fn add_runs(
    before: &[u64],
    after: &[u64],
    start: (usize, usize),
    runs: &mut Vec<(bool, LineRange, LineRange)>,
) {
    let mut numbers: FxHashMap<u64, u32> = FxHashMap::default();
    numbers.reserve(before.len().max(after.len()));
    let [a, b] = [before, after].map(|keys| -> Vec<Token> {
        let token = |&key: &u64| {
            let next = numbers.len() as u32;
            Token(*numbers.entry(key).or_insert(next))
        };
        keys.iter().map(token).collect()
    });
    if is_monotonous(&a, &b, numbers.len()) || is_monotonous(&b, &a, numbers.len()) {
        let (x, y) = cut(before, after);
        add_runs(&before[..x], &after[..y], start, runs);
        return add_runs(&before[x..], &after[y..], (start.0 + x, start.1 + y), runs);
    }
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &a, &b, numbers.len() as u32);
    let mut done = start;
    for hunk in diff.hunks() {
        let a = start.0 + hunk.before.start as usize..start.0 + hunk.before.end as usize;
        let b = start.1 + hunk.after.start as usize..start.1 + hunk.after.end as usize;
        runs.push((true, done.0..a.start, done.1..b.start));
        done = (a.end, b.end);
        runs.push((false, a, b));
    }
    runs.push((true, done.0..start.0 + before.len(), done.1..start.1 + after.len()));
}

/// Whether `tokens` has a long stretch of frequent tokens, with none that is rare in `other`.
fn is_monotonous(tokens: &[Token], other: &[Token], distinct: usize) -> bool {
    if tokens.len() <= LONGEST_STRETCH {
        return false;
    }
    let mut counts = vec![0; distinct];
    other.iter().for_each(|token| counts[token.0 as usize] += 1);
    let (count, frequent) =
        (|token: &Token| counts[token.0 as usize], other.len().isqrt().clamp(1, 1024));
    let mut stretches = tokens.split(|token| (1..frequent).contains(&count(token)));
    stretches
        .any(|stretch| stretch.iter().filter(|token| count(token) > 0).count() > LONGEST_STRETCH)
}

/// A place near the middle of each list at which they seem to be in step.
fn cut(before: &[u64], after: &[u64]) -> (usize, usize) {
    let (x, middle) = (before.len() / 2, after.len() / 2);
    let context = &before[x..before.len().min(x + CUT_CONTEXT)];
    let mut near =
        (0..CUT_REACH.min(middle / 2)).flat_map(|distance| [middle - distance, middle + distance]);
    (x, near.find(|&y| after[y..].starts_with(context)).unwrap_or(middle))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_a_monotonous_list_keeps_the_diff_minimal() {
        let mut rng = fastrand::Rng::with_seed(1);
        let before: Vec<u64> = (0..20_000).map(|_| rng.u64(..4)).collect();
        let mut after = before.clone();
        (1..=5).for_each(|nth| after.insert(nth * 3_000, 9));
        let changed = runs(&before, &after).into_iter().filter(|run| !run.0);
        assert_eq!(changed.map(|(_, a, b)| (a.len(), b.len())).collect::<Vec<_>>(), [(0, 1); 5]);
    }
}
