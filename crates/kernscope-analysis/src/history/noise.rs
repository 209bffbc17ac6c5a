//! What the rows of one history say of its machine's noise. All values are logarithms of times.

use crate::compare::median;

/// The chance that a history has any false step.
const RISK: f64 = 0.02;
/// The chance of enough spikes in a row to pass for a level. It is low, as spikes with a run or two
/// between them can pass too.
const RISK_OF_BURSTS: f64 = 0.001;
/// A spike lies this many deviations from its neighbours' median, and 5% at least.
const SPIKE_DEVIATIONS: f64 = 4.0;
const LEAST_SPIKE: f64 = 0.05;
/// No clock repeats better than this.
pub(super) const LEAST_DEVIATION: f64 = 0.001;
/// With fewer rows than this, they say too little of each other.
pub(super) const FEWEST_WITNESSES: usize = 10;
const LONGEST_BURST: usize = 6;

/// How a history's rows are to be judged.
#[derive(Debug, Clone, Copy)]
pub struct MachineNoise {
    /// The chance of a false step that each place in each row is allowed.
    pub(super) risk: f64,
    /// The variance of the middle row, if there are enough rows.
    pub(super) usual_variance: Option<f64>,
    /// How much a run's noise is like that of the run before, in the middle row.
    pub(super) correlation: f64,
    /// How many runs it takes to make a level: between two others, and at an end.
    shortest: [usize; 2],
}

impl MachineNoise {
    /// Of all the rows that will be judged.
    pub fn of(rows: &[Vec<f64>]) -> MachineNoise {
        let places = rows.iter().map(Vec::len).sum::<usize>().max(1) as f64;
        let mut noise = MachineNoise {
            risk: RISK / places,
            usual_variance: None,
            correlation: 0.0,
            shortest: [3, 2],
        };
        let long: Vec<&Vec<f64>> = rows.iter().filter(|row| row.len() >= 3).collect();
        if long.len() >= FEWEST_WITNESSES {
            noise.usual_variance = median(long.iter().map(|it| deviation(it, 1).powi(2)).collect());
            // Chakar, Lebarbier, Lévy-Leduc and Robin (2017): a step does not disturb this estimate.
            let each = long.iter().map(|it| (deviation(it, 2) / deviation(it, 1)).powi(2) - 1.0);
            noise.correlation = median(each.collect()).unwrap_or(0.0).max(0.0);
        }
        let spikes: usize = rows.iter().map(|row| row.len() - noise.steady(row).len()).sum();
        let rate = (spikes as f64 + 0.25) / (places + 1.0);
        let longest = rows.iter().map(Vec::len).max().unwrap_or(0);
        let shortest = |least: usize, places: f64| {
            let is_enough = |&runs: &usize| places * rate.powi(runs as i32) < RISK_OF_BURSTS;
            let most = LONGEST_BURST.min(longest / 3).max(least);
            (least..most).find(is_enough).unwrap_or(most)
        };
        noise.shortest = [shortest(3, places), shortest(2, 2.0 * rows.len() as f64)];
        noise
    }

    /// The indices of the values that are no spikes (Hampel's filter).
    pub(super) fn steady(&self, values: &[f64]) -> Vec<usize> {
        let own = deviation(values, 1);
        // A few runs can agree by chance.
        let least = self.usual_variance.filter(|_| values.len() < 20).map_or(0.0, f64::sqrt);
        let limit = (SPIKE_DEVIATIONS * own.max(least)).max(LEAST_SPIKE);
        let [inside, at_end] = self.shortest;
        let mut window = Vec::new();
        let is_steady = |&at: &usize| {
            let reach = at.min(values.len() - 1 - at).max(at_end - 1).min(inside.max(at_end) - 1);
            let end = (at.saturating_sub(reach) + 2 * reach + 1).min(values.len());
            window.clear();
            window.extend_from_slice(&values[end.saturating_sub(2 * reach + 1)..end]);
            let middle = (window.len() - 1) / 2;
            (values[at] - *window.select_nth_unstable_by(middle, f64::total_cmp).1).abs() <= limit
        };
        (0..values.len()).filter(is_steady).collect()
    }
}

/// A standard deviation that steps and spikes leave alone, from values that are `lag` apart.
pub(super) fn deviation(values: &[f64], lag: usize) -> f64 {
    let gaps = values.windows(lag + 1).map(|ends| (ends[lag] - ends[0]).abs());
    // The median distance of two normal values is 0.954 deviations.
    (median(gaps.collect()).unwrap_or(0.0) / 0.954).max(LEAST_DEVIATION)
}
