//! Counts durations in buckets on a log scale, which grow wider as the durations spread.
//!
//! Each doubling of the time is cut into 64 equal steps, and a duration's [`step`] is the number of
//! the one that it falls in. Bucket `n` at a `shift` holds the steps for which `step >> shift == n`.
//! So any two histograms share their edges, and can be added exactly at the coarser one's shift.

use std::sync::atomic::Ordering::Release;
use std::sync::atomic::fence;

use bytemuck::{Pod, Zeroable};

/// The most buckets from a histogram's first to its last.
pub const WINDOW: usize = 64;
/// The shift at which a bucket is a whole doubling, and the window holds every duration.
pub const COARSEST: u32 = 6;
/// One more than the last step.
pub const STEPS: u32 = 64 << COARSEST;

/// The step that a duration falls in: its exponent and the next six bits, as in a float.
#[inline(always)]
pub fn step(ns: u64) -> u32 {
    let zeros = (ns | 1).leading_zeros();
    ((63 - zeros) << COARSEST) | ((ns << zeros >> (63 - COARSEST)) as u32 & 63)
}

/// A number of ticks as six bits of exponent and ten of fraction, which is all that a launch has
/// time to work out. No arithmetic on it rounds, so none raises the program's floating-point flags.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Brief(u16);

/// Nanoseconds per tick to 13 bits, so that its product with a [`Brief`]'s 11 fits a float's 24.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rate(f32);

impl Rate {
    /// Of nanoseconds per tick times 2^32.
    pub fn new(tick_length: u64) -> Rate {
        let dropped = (64 - tick_length.leading_zeros()).saturating_sub(13);
        let power = f32::from_bits((127 + dropped - 32) << 23);
        Rate(f32::from((tick_length >> dropped) as u16) * power)
    }
}

impl Brief {
    #[inline(always)]
    pub fn of(ticks: u64) -> Brief {
        let exact = ticks.min((1 << 53) - 1) as i64 | 1;
        Brief((((exact as f64).to_bits() >> 42) - (1023 << 10)) as u16)
    }

    #[inline(always)]
    pub fn step(self, rate: Rate) -> u32 {
        let ns = f32::from_bits((u32::from(self.0) << 13) + (127 << 23)) * rate.0;
        (ns.to_bits() >> (23 - COARSEST)).saturating_sub(127 << COARSEST)
    }
}

/// The least further shift at which the buckets from `first` to `last` fit in the window.
pub fn shift_to_fit(first: u32, last: u32) -> u32 {
    let fits = |more: &u32| (last >> more) - (first >> more) < WINDOW as u32;
    (0..COARSEST).find(fits).unwrap_or(COARSEST)
}

/// A histogram in the recording. All zeros is an empty one.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Buckets {
    /// From bucket `first` on. They wrap, which a reader sees from their sum.
    pub counts: [u32; WINDOW],
    /// The number of the first bucket.
    pub first: u32,
    /// Above [`COARSEST`] while the window is being moved.
    pub shift: u32,
}

impl Default for Buckets {
    fn default() -> Self {
        Buckets::zeroed()
    }
}

impl Buckets {
    #[inline(always)]
    pub(crate) fn add(&mut self, step: u32) {
        let bucket = step.wrapping_shr(self.shift);
        match self.counts.get_mut(bucket.wrapping_sub(self.first) as usize) {
            Some(count) => *count = count.wrapping_add(1),
            None => self.add_outside(bucket),
        }
    }

    /// Like [`Buckets::add`] for each, in a form that is vectorised.
    #[inline(always)]
    pub(crate) fn add_all<const COUNT: usize>(&mut self, steps: [u32; COUNT]) {
        let places = steps.map(|step| step.wrapping_shr(self.shift).wrapping_sub(self.first));
        if places.iter().fold(0, |all, place| all | place) >= WINDOW as u32 {
            return steps.into_iter().for_each(|step| self.add(step));
        }
        for place in places {
            let count = &mut self.counts[place as usize % WINDOW];
            *count = count.wrapping_add(1);
        }
    }

    /// With `steps` added; empty if a damaged recording gives what cannot be.
    pub(crate) fn with(mut self, steps: &[u32]) -> Buckets {
        let is_sound = self.shift <= COARSEST
            && self.first < STEPS >> self.shift
            && (self.first..).zip(self.counts).all(|(at, n)| n == 0 || at < STEPS >> self.shift)
            && steps.iter().all(|&step| step < STEPS);
        if !is_sound {
            return Buckets::default();
        }
        steps.iter().for_each(|&step| self.add(step));
        self
    }

    /// Centres the window on all that it must hold, so that it seldom has to move again.
    #[cold]
    fn add_outside(&mut self, bucket: u32) {
        let old = *self;
        let filled = || (old.first..).zip(old.counts).filter(|it| it.1 > 0).chain([(bucket, 1)]);
        let (low, high) =
            filled().fold((bucket, bucket), |(low, high), (at, _)| (low.min(at), high.max(at)));
        let more = shift_to_fit(low, high);
        let spare = WINDOW as u32 - 1 - ((high >> more) - (low >> more));
        // A process that is killed halfway must not leave counts under the wrong edges.
        self.shift = u32::MAX;
        fence(Release);
        (self.first, self.counts) = ((low >> more).saturating_sub(spare / 2), [0; WINDOW]);
        for (at, count) in filled() {
            let merged = &mut self.counts[((at >> more) - self.first) as usize];
            *merged = merged.wrapping_add(count);
        }
        fence(Release);
        self.shift = old.shift + more;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_cut_each_doubling_in_64() {
        let durations = [0, 1, 2, 3, 1024, 1039, 1040, 2047, u64::MAX];
        assert_eq!(durations.map(step), [0, 0, 64, 96, 640, 640, 641, 703, STEPS - 1]);
    }

    #[test]
    fn ticks_fall_within_a_step_of_their_nanoseconds() {
        for tick_length in [1 << 32, 1_479_305_211, 42 << 32] {
            for ticks in (6..50).flat_map(|power| [1 << power, 1001 << (power - 6)]) {
                let exact = step(((u128::from(ticks) * u128::from(tick_length)) >> 32) as u64);
                let found = Brief::of(ticks).step(Rate::new(tick_length));
                // Whole nanoseconds are further apart than steps, up to 64.
                assert!(found.abs_diff(exact) <= if exact < 6 * 64 { 4 } else { 1 }, "{ticks}");
            }
        }
        assert_eq!(Brief::of(0).step(Rate::new(1 << 30)), 0);
    }

    #[test]
    fn the_window_moves_and_widens_without_losing_a_duration() {
        let durations = [5000, 5010, 7000, 3600, 900, 1_000_000, 5000, 0, u64::MAX];
        let mut buckets = Buckets::default();
        let shifts = std::array::from_fn(|last| {
            buckets.add(step(durations[last]));
            let mut expected = [0; WINDOW];
            for &ns in &durations[..=last] {
                expected[((step(ns) >> buckets.shift) - buckets.first) as usize] += 1;
            }
            assert_eq!(buckets.counts, expected);
            buckets.shift
        });
        assert_eq!(shifts, [0, 0, 0, 0, 2, 4, 4, 5, 6]);
    }
}
