//! Running sums, from which a level or a slope is fitted to any stretch of values at once.

use std::ops::Range;

/// The least-squares line through a stretch. Its places are the values' indices.
#[derive(Debug, Clone, Copy)]
pub(super) struct FittedLine {
    pub count: f64,
    middle: f64,
    mean: f64,
    pub slope: f64,
    /// The sum of the squared distances of the values from it.
    pub scatter: f64,
}

impl FittedLine {
    pub fn at(&self, place: f64) -> f64 {
        self.mean + self.slope * (place - self.middle)
    }

    /// The variance of [`FittedLine::at`], over that of one value.
    pub fn leverage(&self, place: f64) -> f64 {
        let of_slope = (place - self.middle).powi(2) / spread_of_places(self.count);
        1.0 / self.count + if self.slope == 0.0 { 0.0 } else { of_slope }
    }
}

fn spread_of_places(count: f64) -> f64 {
    count * (count * count - 1.0) / 12.0
}

/// Up to each place: the sums of the values, their squares, and their products with their places.
pub(super) struct RunningSums {
    sums: Vec<[f64; 3]>,
    /// Taken off each value, so that the sums keep their digits.
    base: f64,
}

impl RunningSums {
    pub fn of(values: &[f64]) -> Self {
        let (base, mut sums) = (values.first().copied().unwrap_or(0.0), vec![[0.0; 3]]);
        for (place, value) in values.iter().map(|it| it - base).enumerate() {
            let [plain, squares, placed] = sums[place];
            sums.push([plain + value, squares + value * value, placed + value * place as f64]);
        }
        RunningSums { sums, base }
    }

    fn within(&self, stretch: &Range<usize>, which: usize) -> f64 {
        self.sums[stretch.end][which] - self.sums[stretch.start][which]
    }

    pub fn level(&self, stretch: Range<usize>) -> FittedLine {
        let (count, sum) = (stretch.len() as f64, self.within(&stretch, 0));
        FittedLine {
            count,
            middle: (stretch.start + stretch.end - 1) as f64 / 2.0,
            mean: self.base + sum / count,
            slope: 0.0,
            scatter: (self.within(&stretch, 1) - sum * sum / count).max(0.0),
        }
    }

    /// The stretch has two values at least.
    pub fn sloped(&self, stretch: Range<usize>) -> FittedLine {
        let level = self.level(stretch.clone());
        let product = self.within(&stretch, 2) - level.middle * self.within(&stretch, 0);
        let slope = product / spread_of_places(level.count);
        FittedLine { slope, scatter: (level.scatter - slope * product).max(0.0), ..level }
    }
}
