//! Statistics of durations that can be merged.

use serde::{Deserialize, Serialize};

/// Statistics of durations. What the source does not say is `None`, and stays so when merged.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// How many were timed.
    pub count: Option<u64>,
    /// Their sum.
    pub total_ns: u64,
    /// The shortest.
    pub min_ns: Option<u64>,
    /// The longest.
    pub max_ns: Option<u64>,
    /// The sum of squared distances from the mean, in ns².
    pub scatter: Option<f64>,
}

impl Stats {
    /// Of no durations.
    pub const EMPTY: Stats =
        Stats { count: Some(0), total_ns: 0, min_ns: None, max_ns: None, scatter: None };

    /// Of one duration.
    pub fn of(ns: u64) -> Stats {
        Stats {
            count: Some(1),
            total_ns: ns,
            min_ns: Some(ns),
            max_ns: Some(ns),
            scatter: Some(0.0),
        }
    }

    /// Whether nothing was timed.
    pub fn is_empty(&self) -> bool {
        self.count == Some(0) && self.total_ns == 0
    }

    /// The mean duration.
    pub fn mean_ns(&self) -> Option<f64> {
        self.count.filter(|&count| count > 0).map(|count| self.total_ns as f64 / count as f64)
    }

    /// The sample standard deviation.
    pub fn sd_ns(&self) -> Option<f64> {
        let count = self.count.filter(|&count| count > 1)?;
        Some((self.scatter?.max(0.0) / (count - 1) as f64).sqrt())
    }

    /// The statistics of both sets together (Chan, Golub and LeVeque's pairwise update).
    #[inline]
    pub fn merged(self, other: Stats) -> Stats {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let scatter = || {
            let (ours, theirs) = (self.count? as f64, other.count? as f64);
            let between =
                (self.mean_ns()? - other.mean_ns()?).powi(2) * ours * theirs / (ours + theirs);
            Some(self.scatter? + other.scatter? + between)
        };
        Stats {
            count: sum(self.count, other.count),
            total_ns: self.total_ns.saturating_add(other.total_ns),
            min_ns: self.min_ns.zip(other.min_ns).map(|(a, b)| a.min(b)),
            max_ns: self.max_ns.zip(other.max_ns).map(|(a, b)| a.max(b)),
            scatter: scatter(),
        }
    }
}

/// The sum of two counts, which is unknown if either is.
pub fn sum(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    Some(a?.saturating_add(b?))
}

/// Combines two figures of which either may not apply.
pub fn either<T>(a: Option<T>, b: Option<T>, combine: impl FnOnce(T, T) -> T) -> Option<T> {
    match (a, b) {
        (Some(a), Some(b)) => Some(combine(a, b)),
        (a, b) => a.or(b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_all(durations: &[u64]) -> Stats {
        durations.iter().map(|&ns| Stats::of(ns)).fold(Stats::EMPTY, Stats::merged)
    }

    #[test]
    fn merging_in_any_grouping_gives_the_textbook_figures() {
        let durations = [2, 4, 4, 4, 5, 5, 7, 9];
        for cut in 0..=durations.len() {
            let all = of_all(&durations[..cut]).merged(of_all(&durations[cut..]));
            assert_eq!(
                (all.count, all.total_ns, all.min_ns, all.max_ns),
                (Some(8), 40, Some(2), Some(9))
            );
            assert!((all.sd_ns().unwrap() - (32.0f64 / 7.0).sqrt()).abs() < 1e-12);
        }
    }

    #[test]
    fn what_one_side_lacks_is_unknown_for_both() {
        let total_only = Stats { count: Some(3), total_ns: 30, ..Stats::EMPTY };
        let all = total_only.merged(Stats::of(10));
        assert_eq!((all.mean_ns(), all.min_ns, all.sd_ns()), (Some(10.0), None, None));
    }
}
