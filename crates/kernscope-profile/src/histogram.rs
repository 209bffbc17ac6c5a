//! The distribution of a node's times, in the buckets of [`kernscope_record::buckets`].

use kernscope_record::buckets::{Buckets, COARSEST, STEPS, WINDOW, shift_to_fit, step};
use serde::{Deserialize, Serialize};

/// Counts of durations on a log scale, in buckets as narrow as lets 64 of them hold all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Histogram {
    shift: u32,
    first: u32,
    counts: Vec<u64>,
}

#[derive(Deserialize)]
struct Unchecked {
    shift: u32,
    first: u32,
    counts: Vec<u64>,
}

impl TryFrom<Unchecked> for Histogram {
    type Error = &'static str;

    fn try_from(Unchecked { shift, first, counts }: Unchecked) -> Result<Self, Self::Error> {
        let is_in_range = shift <= COARSEST
            && counts.len() <= WINDOW
            && first.saturating_add(counts.len() as u32) <= STEPS >> shift;
        is_in_range
            .then_some(Histogram { shift, first, counts })
            .ok_or("a histogram has buckets that are out of range")
    }
}

impl Histogram {
    /// Of one duration.
    pub fn of(ns: u64) -> Histogram {
        Histogram { shift: 0, first: step(ns), counts: vec![1] }
    }

    /// Of a recording's buckets; empty if the process died while it was moving them.
    pub(crate) fn recorded(buckets: &Buckets) -> Histogram {
        let start = buckets.counts.iter().position(|&count| count > 0).unwrap_or(0);
        let end = buckets.counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        let counts = buckets.counts[start..end].iter().map(|&count| count.into()).collect();
        let first = buckets.first.saturating_add(start as u32);
        Unchecked { shift: buckets.shift, first, counts }.try_into().unwrap_or_default()
    }

    /// Whether it has no buckets.
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// How many durations it holds.
    pub fn count(&self) -> u64 {
        self.counts.iter().copied().fold(0, u64::saturating_add)
    }

    /// Counts one more duration.
    #[inline]
    pub fn add(&mut self, ns: u64) {
        match self.counts.get_mut((step(ns) >> self.shift).wrapping_sub(self.first) as usize) {
            Some(count) => *count = count.saturating_add(1),
            None => self.merge(&Histogram::of(ns)),
        }
    }

    /// Adds the durations of `other`.
    pub fn merge(&mut self, other: &Histogram) {
        if other.is_empty() {
            return;
        }
        if self.is_empty() {
            return self.clone_from(other);
        }
        let shift = self.shift.max(other.shift);
        let (ours, theirs) = (self.ends_at(shift), other.ends_at(shift));
        let (low, high) = (ours.0.min(theirs.0), ours.1.max(theirs.1));
        if shift != self.shift || (low, high) != ours {
            let more = shift_to_fit(low, high);
            let counts = vec![0; ((high >> more) - (low >> more)) as usize + 1];
            let wider = Histogram { shift: shift + more, first: low >> more, counts };
            let old = std::mem::replace(self, wider);
            self.pour(&old);
        }
        self.pour(other);
    }

    /// The first and last bucket at a shift that is no finer than its own.
    fn ends_at(&self, shift: u32) -> (u32, u32) {
        let last = self.first + self.counts.len() as u32 - 1;
        (self.first >> (shift - self.shift), last >> (shift - self.shift))
    }

    /// `other` is no coarser, and lies within this one's buckets.
    fn pour(&mut self, other: &Histogram) {
        for (at, &count) in (other.first..).zip(&other.counts) {
            let at = (at >> (self.shift - other.shift)) - self.first;
            self.counts[at as usize] = self.counts[at as usize].saturating_add(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_all(durations: &[u64]) -> Histogram {
        let mut histogram = Histogram::default();
        durations.iter().for_each(|&ns| histogram.add(ns));
        histogram
    }

    #[test]
    fn merging_in_any_grouping_gives_the_same_buckets() {
        let durations = [4096, 4100, 4700, 8191, 1024, 4096, 65_536];
        let mut counts = vec![0; 49];
        (counts[0], counts[16], counts[17], counts[23], counts[48]) = (1, 3, 1, 1, 1);
        for cut in 0..=durations.len() {
            let mut all = of_all(&durations[..cut]);
            all.merge(&of_all(&durations[cut..]));
            assert_eq!(all, Histogram { shift: 3, first: 80, counts: counts.clone() });
        }
    }

    #[test]
    fn buckets_out_of_range_are_refused() {
        let read = |shift: u32, first: u32| {
            let text = format!(r#"{{"shift":{shift},"first":{first},"counts":[1]}}"#);
            serde_json::from_str::<Histogram>(&text).is_ok()
        };
        assert_eq!(
            [read(6, 63), read(6, 64), read(7, 0), read(0, !0)],
            [true, false, false, false]
        );
        let torn = Buckets { counts: [1; WINDOW], first: 0, shift: u32::MAX };
        assert!(Histogram::recorded(&torn).is_empty());
    }
}
