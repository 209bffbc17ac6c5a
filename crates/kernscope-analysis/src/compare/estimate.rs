//! From the times of a few runs to a ratio and its standard error.
//!
//! Noise grows with the time measured, so all is done on logarithms.

use statrs::function::gamma::digamma;

/// A run is an outlier if it lies this many deviations from its side's median, and 10% at least.
const OUTLYING_DEVIATIONS: f64 = 4.5;
const LEAST_OUTLYING: f64 = 0.1;
/// No clock repeats better than this, whatever a few runs suggest.
const LEAST_DEVIATION: f64 = 0.001;
/// Other rows' noise counts for no more than so many runs of a row's own.
const MOST_BORROWED: f64 = 8.0;
/// With fewer rows than this, there is too little to borrow from.
const FEWEST_LENDERS: usize = 10;

/// One thing's time in each run of each side that has it.
#[derive(Debug, Clone)]
pub(super) struct Series {
    pub before: Option<Vec<f64>>,
    pub after: Option<Vec<f64>>,
    /// For one run a side: the least and the most that the ratio is without stalls.
    pub lone_ratio: Option<(f64, f64)>,
    /// Whether both sides saw all of it. If not, it gets no verdict.
    pub is_whole: bool,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Estimate {
    /// The means of the runs that are no outliers.
    pub before_ns: Option<f64>,
    pub after_ns: Option<f64>,
    pub outliers: usize,
    pub noise: Option<Noise>,
}

/// The variance of a run's logarithm, and how well it is known.
#[derive(Debug, Clone, Copy)]
pub(super) struct Noise {
    variance: f64,
    pub freedom: f64,
    /// The variance of the two means' difference, over that of a run.
    reach: f64,
}

impl Noise {
    /// Of the logarithm of the ratio.
    pub fn standard_error(&self) -> f64 {
        (self.variance.max(LEAST_DEVIATION.powi(2)) * self.reach).sqrt()
    }
}

impl Series {
    /// For a sum of several kernels, whose launches cannot tell a stall.
    pub fn without_stall_check(self) -> Self {
        Series { lone_ratio: self.shift().map(|shift| (shift.exp(), shift.exp())), ..self }
    }

    pub fn has_times_of(&self, other: &Series) -> bool {
        self.before == other.before && self.after == other.after
    }

    fn logarithms(&self) -> Option<[Vec<f64>; 2]> {
        let of = |side: &Option<Vec<f64>>| -> Option<Vec<f64>> {
            side.as_ref()?.iter().map(|&ns| (ns > 0.0).then(|| ns.ln())).collect()
        };
        Some([of(&self.before)?, of(&self.after)?])
    }

    /// The logarithm of the ratio of the medians.
    pub fn shift(&self) -> Option<f64> {
        let [before, after] = self.logarithms()?;
        Some(median(after)? - median(before)?)
    }

    fn estimate(&self, paces: &Paces, usual_deviation: f64) -> Estimate {
        let mean = |side: &Option<Vec<f64>>| side.as_deref().map(mean);
        let Some(sides) = self.logarithms() else {
            let (before_ns, after_ns) = (mean(&self.before), mean(&self.after));
            return Estimate { before_ns, after_ns, ..Estimate::default() };
        };
        let own = paces.without(&sides);
        let limit = OUTLYING_DEVIATIONS * deviation(&own).unwrap_or(0.0).max(usual_deviation);
        let [before, after] = [0, 1].map(|side| {
            let steadied =
                sides[side].iter().enumerate().map(|(run, it)| it - paces.stall(side, run));
            Trimmed::of(steadied.collect(), &own[side], limit.max(LEAST_OUTLYING))
        });
        let freedom = (before.spread_over + after.spread_over - 2) as f64;
        let noise = (freedom > 0.0).then(|| Noise {
            variance: (before.scatter + after.scatter) / freedom,
            freedom,
            reach: 1.0 / before.kept as f64 + 1.0 / after.kept as f64,
        });
        let outliers = before.outliers + after.outliers + paces.stalls();
        Estimate { before_ns: Some(before.mean_ns), after_ns: Some(after.mean_ns), outliers, noise }
    }
}

/// A standard deviation within the sides that outliers leave alone.
fn deviation(sides: &[Vec<f64>; 2]) -> Option<f64> {
    let mut gaps = Vec::new();
    for side in sides {
        // Neighbours in a long series are enough.
        for (at, value) in side.iter().enumerate() {
            gaps.extend(side[at + 1..].iter().take(10).map(|other| (value - other).abs()));
        }
    }
    // The median distance of two normal values is 0.954 deviations.
    Some(median(gaps)? / 0.954)
}

/// How much slower each run is as a whole than the middle one of its side. Many rows show that
/// far more sharply than one does.
#[derive(Default)]
struct Paces {
    sides: [Vec<f64>; 2],
    limit: f64,
}

impl Paces {
    fn of(rows: &[[Vec<f64>; 2]]) -> Self {
        if rows.len() < FEWEST_LENDERS {
            return Paces::default();
        }
        let sides = [0, 1].map(|side| {
            let centres: Vec<f64> = rows.iter().map(|row| mean(&row[side])).collect();
            let pace = |run: usize| {
                median(
                    rows.iter()
                        .zip(&centres)
                        .map(|(row, centre)| row[side][run] - centre)
                        .collect(),
                )
            };
            let paces: Vec<f64> = (0..rows[0][side].len()).filter_map(pace).collect();
            let middle = median(paces.clone()).unwrap_or(0.0);
            paces.iter().map(|pace| pace - middle).collect()
        });
        let limit = OUTLYING_DEVIATIONS * deviation(&sides).unwrap_or(0.0);
        Paces { sides, limit: limit.max(LEAST_OUTLYING / 2.0) }
    }

    fn without(&self, row: &[Vec<f64>; 2]) -> [Vec<f64>; 2] {
        let pace = |side: usize, run: usize| self.sides[side].get(run).copied().unwrap_or(0.0);
        [0, 1].map(|side| {
            row[side].iter().enumerate().map(|(run, it)| it - pace(side, run)).collect()
        })
    }

    /// A run's pace, if it is an outlier. Of two runs, neither can be.
    fn stall(&self, side: usize, run: usize) -> f64 {
        let paces = &self.sides[side];
        paces.get(run).copied().filter(|pace| paces.len() > 2 && *pace > self.limit).unwrap_or(0.0)
    }

    fn stalls(&self) -> usize {
        let of = |side: usize| {
            (0..self.sides[side].len()).filter(|&run| self.stall(side, run) > 0.0).count()
        };
        of(0) + of(1)
    }
}

/// One side without its outliers.
struct Trimmed {
    mean_ns: f64,
    kept: usize,
    outliers: usize,
    scatter: f64,
    spread_over: usize,
}

impl Trimmed {
    /// Outliers are found in `own`, which is `logarithms` without the runs' paces.
    fn of(logarithms: Vec<f64>, own: &[f64], limit: f64) -> Self {
        let (count, centre) = (own.len(), median(own.to_vec()).unwrap_or(0.0));
        let mut runs: Vec<(f64, f64)> =
            own.iter().map(|it| (it - centre).abs()).zip(logarithms).collect();
        runs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let near = runs.iter().filter(|run| run.0 <= limit).count();
        let logarithms: Vec<f64> = runs.iter().map(|run| run.1).collect();
        let kept = near.max(count / 2 + 1).min(count);
        // If more than one run in four is far off, that is the noise.
        let spread_over = kept.max(count - count / 4);
        let middle = mean(&logarithms[..spread_over]);
        let times: Vec<f64> = logarithms[..kept].iter().map(|it| it.exp()).collect();
        Trimmed {
            mean_ns: mean(&times),
            kept,
            outliers: count - kept,
            scatter: logarithms[..spread_over].iter().map(|it| (it - middle).powi(2)).sum(),
            spread_over,
        }
    }
}

/// Estimates the rows of one table together: five runs say little of a row's noise, and the other
/// rows say more (Smyth 2004, "Linear models and empirical Bayes methods").
pub(super) fn all(table: &[Series]) -> Vec<Estimate> {
    let rows: Vec<_> = table.iter().filter_map(Series::logarithms).collect();
    let paces = Paces::of(&rows);
    let usual = median(rows.iter().filter_map(|row| deviation(&paces.without(row))).collect());
    let mut estimates: Vec<Estimate> =
        table.iter().map(|it| it.estimate(&paces, usual.unwrap_or(0.0))).collect();
    let noises: Vec<Noise> =
        estimates.iter().filter_map(|it| it.noise).filter(|it| it.variance > 0.0).collect();
    if noises.len() >= FEWEST_LENDERS {
        let (variance, freedom) = prior(&noises);
        for noise in estimates.iter_mut().filter_map(|it| it.noise.as_mut()) {
            let pooled =
                (noise.variance * noise.freedom + variance * freedom) / (noise.freedom + freedom);
            // A row that is noisier than the rest is believed.
            noise.variance = pooled.max(noise.variance);
            noise.freedom += freedom;
        }
    }
    estimates
}

/// The usual variance, and the degrees of freedom that it is worth: many if the rows are alike.
fn prior(noises: &[Noise]) -> (f64, f64) {
    let bias = |freedom: f64| digamma(freedom / 2.0) - (freedom / 2.0).ln();
    let trigamma = |x: f64| (digamma(x + 1e-4) - digamma(x - 1e-4)) / 2e-4;
    let logarithms: Vec<f64> =
        noises.iter().map(|it| it.variance.ln() - bias(it.freedom)).collect();
    let centre = mean(&logarithms);
    let excess =
        |(it, noise): (&f64, &Noise)| (it - centre).powi(2) - trigamma(noise.freedom / 2.0);
    let excess = mean(&logarithms.iter().zip(noises).map(excess).collect::<Vec<_>>());
    // trigamma(x) is a little over 1/x, so this errs toward borrowing less.
    let freedom = (2.0 / excess.max(1e-9)).min(MOST_BORROWED);
    ((centre + bias(freedom)).exp(), freedom)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let (low, high) = (values.get(values.len().checked_sub(1)? / 2)?, values[values.len() / 2]);
    Some((low + high) / 2.0)
}
