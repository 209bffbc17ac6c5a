//! Says whether a change is more than noise.

use std::collections::HashMap;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::estimate::{self, Estimate, Series};

/// A shift that most kernels share is put down to the machine, up to this much. A time that is
/// surely within it is the same.
pub const DRIFT: f64 = 0.05;
/// No change smaller than this is called one.
const LEAST_CHANGE: f64 = 0.01;
/// With one run a side noise is unknown, and only a change of this factor is called one.
pub const LONE_FACTOR: f64 = 1.5;
/// What is then allowed for noise.
const LONE_NOISE: f64 = 1.25;

/// The most runs that are ever said to be needed.
pub const MOST_MORE_RUNS: usize = 1000;

/// What became of a time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// It surely grew.
    Slower,
    /// It surely shrank.
    Faster,
    /// It is surely within [`DRIFT`] of what it was.
    Same,
    /// The runs cannot tell.
    #[default]
    Unsure,
    /// Only the second side has it.
    Added,
    /// Only the first has.
    Removed,
    /// It traded work with other kernels of its function, whose sum has the verdict.
    Regrouped,
    /// Its work went into or out of sight, and only the whole run can say at what speed.
    Moved,
    /// One side did not see all of it.
    Unknown,
}

impl Verdict {
    /// Its name in reports and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::Same => "same",
            Verdict::Unsure => "unsure",
            Verdict::Added => "added",
            Verdict::Removed => "removed",
            Verdict::Regrouped => "regrouped",
            Verdict::Moved => "moved",
            Verdict::Unknown => "unknown",
        }
    }

    /// Whether it says that something changed.
    pub fn is_change(self) -> bool {
        !matches!(self, Verdict::Same | Verdict::Unsure | Verdict::Unknown)
    }

    /// Whether the two times are not of the same work, so that they say nothing of speed.
    pub fn is_withheld(self) -> bool {
        matches!(self, Verdict::Regrouped | Verdict::Moved | Verdict::Unknown)
    }
}

/// A time before and after, and what can be said of the difference.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// The mean of the runs before, without outliers.
    pub before_ns: Option<f64>,
    /// The same after.
    pub after_ns: Option<f64>,
    /// It allows for drift, and for the number of rows that were tested.
    pub verdict: Verdict,
    /// The 95% interval of the growth, where 0.2 is 20% slower. It takes several runs.
    pub interval: Option<(f64, f64)>,
    /// How many runs were set aside.
    pub outliers: usize,
    /// If it is unsure: about how many more runs a side would settle it. It takes several to tell.
    pub more_runs: Option<usize>,
    test: Option<RatioTest>,
}

/// Student's test on the logarithm of the ratio.
#[derive(Debug, Clone, Copy)]
struct RatioTest {
    shift: f64,
    error: f64,
    freedom: f64,
    /// The chance of a false alarm that it is allowed, in each direction.
    risk: f64,
    /// Before and after.
    runs: [usize; 2],
}

impl RatioTest {
    /// How many more runs a side would settle it, if they were like those so far.
    fn runs_until(&self, is_settled: impl Fn(RatioTest) -> bool) -> usize {
        let variance =
            |more: usize| self.runs.iter().map(|runs| 1.0 / (runs + more) as f64).sum::<f64>();
        let with = |more: usize| RatioTest {
            error: self.error * (variance(more) / variance(0)).sqrt(),
            freedom: self.freedom + 2.0 * more as f64,
            ..*self
        };
        let mut steps = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500].into_iter();
        steps.find(|&more| is_settled(with(more))).unwrap_or(MOST_MORE_RUNS)
    }

    /// Whether the upper end of the 95% interval of `shift` is below `limit`.
    fn stays_below(&self, shift: f64, limit: f64) -> bool {
        shift < limit && tail((limit - shift) / self.error, self.freedom) < 0.025
    }

    fn surely_exceeds(&self, shift: f64, limit: f64) -> bool {
        shift > limit && tail((shift - limit) / self.error, self.freedom) < self.risk
    }
}

fn tail(t: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |distribution| distribution.sf(t))
}

/// How many standard errors a 95% interval reaches each way.
fn reach(freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.max(1.0)).map_or(f64::INFINITY, |it| it.inverse_cdf(0.975))
}

impl Change {
    /// After less before, with 0 for a side that lacks it.
    pub fn difference_ns(&self) -> f64 {
        self.after_ns.unwrap_or(0.0) - self.before_ns.unwrap_or(0.0)
    }

    /// The difference as a share of the time before, if both were seen whole.
    pub fn growth(&self) -> Option<f64> {
        let after_ns = self.after_ns.filter(|_| self.verdict != Verdict::Unknown)?;
        Some(after_ns / self.before_ns.filter(|&ns| ns > 0.0)? - 1.0)
    }

    /// About how many more runs a side would show that it is slower by `growth`.
    pub fn runs_to_be_over(&self, growth: f64) -> Option<usize> {
        Some(self.test?.runs_until(|it| it.surely_exceeds(it.shift, growth.ln_1p())))
    }

    pub(super) fn overrule(&mut self, verdict: Verdict) {
        (self.verdict, self.interval, self.more_runs, self.test) = (verdict, None, None, None);
    }

    /// Whether it is surely slower by `growth`, such as 0.1.
    pub fn is_surely_over(&self, growth: f64) -> bool {
        self.verdict == Verdict::Slower
            && match self.test {
                Some(test) => test.surely_exceeds(test.shift, growth.ln_1p()),
                None => self.growth().is_some_and(|it| 1.0 + it >= LONE_NOISE * (1.0 + growth)),
            }
    }

    /// With one run a side, what takes little time varies too much for any verdict.
    pub(super) fn unless_slight(mut self, is_large: bool) -> Self {
        if !is_large
            && self.test.is_none()
            && matches!(self.verdict, Verdict::Slower | Verdict::Faster)
        {
            self.verdict = Verdict::Unsure;
        }
        self
    }
}

/// What a change must exceed. All are logarithms.
#[derive(Debug, Clone, Copy)]
pub(super) struct Standard {
    up: f64,
    down: f64,
    tolerance: f64,
}

impl Standard {
    /// Drift is the median shift of `witnesses`.
    pub fn new(witnesses: &[Series], tolerance: f64) -> Self {
        let drift = estimate::median(witnesses.iter().filter_map(Series::shift).collect());
        let tolerance = tolerance.clamp(0.0, DRIFT).ln_1p();
        let margin = |drift: f64| drift.max(LEAST_CHANGE).min(tolerance);
        Standard {
            up: margin(drift.unwrap_or(0.0)),
            down: margin(-drift.unwrap_or(0.0)),
            tolerance,
        }
    }

    /// Judges a table so that the chance of any false alarm in it is `risk`. Half of that is shared
    /// equally and half by time (weighted Bonferroni), so many small rows do not hide a large one.
    pub fn judge(self, table: &[Series], risk: f64) -> Vec<Change> {
        let estimates = estimate::all(table);
        let size = |it: &Estimate| it.noise.and(it.before_ns.zip(it.after_ns)).map(|(a, b)| a + b);
        let tested = estimates.iter().filter_map(size).count() as f64;
        let whole: f64 = estimates.iter().filter_map(size).sum();
        let mut reaches = HashMap::new();
        let change = |(estimate, series): (&Estimate, &Series)| {
            let Estimate { before_ns, after_ns, outliers, noise } = *estimate;
            let [before_ns, after_ns] =
                [before_ns, after_ns].map(|ns| ns.map(|ns| (ns * 1e3).round() / 1e3));
            let mut change = Change { before_ns, after_ns, outliers, ..Change::default() };
            if !series.is_whole {
                return Change { verdict: Verdict::Unknown, ..change };
            }
            let Some((noise, growth)) = noise.zip(change.growth()) else {
                change.verdict = without_noise(&change, series);
                return change;
            };
            let weight = (1.0 / tested + size(estimate).unwrap_or(0.0) / whole) / 2.0;
            let (shift, error, freedom) = (growth.ln_1p(), noise.standard_error(), noise.freedom);
            let runs =
                [&series.before, &series.after].map(|side| side.as_ref().map_or(0, Vec::len));
            let test = RatioTest { shift, error, freedom, risk: risk * weight / 2.0, runs };
            let width = error * *reaches.entry(freedom.to_bits()).or_insert_with(|| reach(freedom));
            let verdict = match () {
                () if test.surely_exceeds(shift, self.up) => Verdict::Slower,
                () if test.surely_exceeds(-shift, self.down) => Verdict::Faster,
                () if shift.abs() + width <= self.tolerance || series.before == series.after => {
                    Verdict::Same
                }
                () => Verdict::Unsure,
            };
            let interval = Some(((shift - width).exp_m1(), (shift + width).exp_m1()));
            let is_settled = |it: RatioTest| {
                it.surely_exceeds(shift, self.up)
                    || it.surely_exceeds(-shift, self.down)
                    || it.stays_below(shift.abs(), self.tolerance)
            };
            let more_runs = (verdict == Verdict::Unsure).then(|| test.runs_until(is_settled));
            Change { verdict, interval, more_runs, test: Some(test), ..change }
        };
        estimates.iter().zip(table).map(change).collect()
    }
}

fn without_noise(change: &Change, series: &Series) -> Verdict {
    let (before, after) = match (&series.before, &series.after) {
        (None, _) => return Verdict::Added,
        (_, None) => return Verdict::Removed,
        (Some(before), Some(after)) => (before, after),
    };
    // A time of nothing was not measured, or not in every run.
    let Some(growth) = change.growth().filter(|_| before.iter().chain(after).all(|&ns| ns > 0.0))
    else {
        return Verdict::Unsure;
    };
    let (least, most) = series.lone_ratio.unwrap_or((1.0, 1.0));
    match 1.0 + growth {
        _ if before == after => Verdict::Same,
        ratio if ratio >= LONE_FACTOR && least >= LONE_NOISE => Verdict::Slower,
        ratio if ratio * LONE_FACTOR <= 1.0 && most * LONE_NOISE <= 1.0 => Verdict::Faster,
        _ => Verdict::Unsure,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_students() {
        for (freedom, from_tables) in [(1.0, 12.706), (2.0, 4.303), (8.0, 2.306), (120.0, 1.980)] {
            assert!((reach(freedom) - from_tables).abs() < 1e-3, "{freedom}");
        }
    }
}
