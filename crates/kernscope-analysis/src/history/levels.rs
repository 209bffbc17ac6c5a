//! Divides a row's values into stretches, each with a level or a slope. All values are logarithms.
//!
//! Spikes are set aside first. Seeded binary segmentation (Kovács, Li, Bühlmann and Munk, Biometrika
//! 2023) then proposes more borders than there are. The weakest is taken out for as long as one fails
//! Student's test, with Bonferroni's correction for every place in every row. A slope has to pass
//! the same test as a border, so whichever of the two fits better is kept.

use std::collections::BTreeSet;
use std::ops::Range;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::noise::{LEAST_DEVIATION, MachineNoise, deviation};
use super::sums::{FittedLine, RunningSums};
use crate::compare::DRIFT;

/// A border is proposed if it is worth this many deviations.
const PROPOSED_DEVIATIONS: f64 = 3.3;
const SHORTEST_LEVEL: usize = 2;
const SHORTEST_SLOPE: usize = 6;
/// A smaller step counts only toward creep.
const LEAST_STEP: f64 = 0.03;
/// The other rows' noise counts for as much as so many runs of a row's own.
const BORROWED_RUNS: f64 = 4.0;
const MOST_CORRELATION: f64 = 0.8;
/// A step may be at any place that is a twentieth as likely as the best: 2 ln 20.
const PLAUSIBLE: f64 = 6.0;

/// A change of level. Its places are indices of the values.
#[derive(Debug, Clone, PartialEq)]
pub struct Movement {
    /// Whether it came bit by bit.
    pub is_creep: bool,
    /// The last value at the old level.
    pub from: usize,
    /// The first at the new one.
    pub to: usize,
    /// Like `from` and `to`, but as far apart as the noise leaves open.
    pub surely_within: [usize; 2],
    /// The old level and the new one.
    pub levels: [f64; 2],
}

/// What a row's values come to.
#[derive(Debug, Clone, Default)]
pub struct Levels {
    /// In order.
    pub movements: Vec<Movement>,
    /// Each stretch's first and last index, and its level at those.
    pub stretches: Vec<[(usize, f64); 2]>,
    /// The variance of one more value about the last level, and its degrees of freedom.
    pub(super) next: Option<(f64, f64)>,
}

struct Segmentation<'a> {
    values: &'a [f64],
    sums: RunningSums,
    noise: &'a MachineNoise,
    /// With 0 and the number of values at the ends.
    borders: Vec<usize>,
    /// The variance of a value, and its degrees of freedom.
    variance: f64,
    freedom: f64,
    /// By what factor a mean varies more, as neighbours' noise is alike.
    inflation: f64,
    /// By how much a border or a slope has to lessen the scatter.
    penalty: f64,
}

impl Levels {
    /// `values` are in order.
    pub fn of(values: &[f64], noise: &MachineNoise) -> Levels {
        let kept = noise.steady(values);
        let steady: Vec<f64> = kept.iter().map(|&at| values[at]).collect();
        if steady.len() < SHORTEST_LEVEL {
            return Levels::default();
        }
        let found = Segmentation::of(&steady, noise);
        let lines: Vec<_> = found.stretches().map(|it| (it.clone(), found.line(it))).collect();
        let ends = |(stretch, line): &(Range<usize>, FittedLine)| {
            [stretch.start, stretch.end - 1].map(|at| (kept[at], line.at(at as f64)))
        };
        let mut movements = found.movements(&lines);
        for movement in &mut movements {
            movement.surely_within = movement.surely_within.map(|at| kept[at]);
            (movement.from, movement.to) = (kept[movement.from], kept[movement.to]);
            if !movement.is_creep {
                // What was set aside between the two goes with the level that it is nearer to.
                let [old, new] = movement.levels;
                let is_new = |&at: &usize| (values[at] - new).abs() < (values[at] - old).abs();
                let between = (movement.from + 1..movement.to).rev();
                movement.to = between.take_while(is_new).last().unwrap_or(movement.to);
                movement.from = movement.to - 1;
            }
        }
        let leverage = lines[lines.len() - 1].1.leverage(steady.len() as f64);
        let next = Some((found.variance * (1.0 + leverage * found.inflation), found.freedom));
        Levels { movements, stretches: lines.iter().map(ends).collect(), next }
    }

    /// The level at an index.
    pub(super) fn at(&self, index: usize) -> Option<f64> {
        let begun = self.stretches.partition_point(|[(first, _), _]| *first <= index);
        let [(first, start), (last, end)] = *self.stretches.get(begun.saturating_sub(1))?;
        let part = (index.clamp(first, last) - first) as f64 / (last - first).max(1) as f64;
        Some(start + part * (end - start))
    }
}

impl<'a> Segmentation<'a> {
    fn of(values: &'a [f64], noise: &'a MachineNoise) -> Self {
        let sums = RunningSums::of(values);
        let borders = proposed(&sums, values.len(), deviation(values, 1));
        let (variance, freedom, inflation, penalty) = Default::default();
        let mut found =
            Segmentation { values, sums, noise, borders, variance, freedom, inflation, penalty };
        while found.remove_weakest() {}
        found.move_borders();
        while found.remove_weakest() {
            found.move_borders();
        }
        found
    }

    fn stretches(&self) -> impl Iterator<Item = Range<usize>> + use<'_> {
        self.borders.windows(2).map(|ends| ends[0]..ends[1])
    }

    fn line(&self, stretch: Range<usize>) -> FittedLine {
        let level = self.sums.level(stretch.clone());
        let sloped = (stretch.len() >= SHORTEST_SLOPE).then(|| self.sums.sloped(stretch));
        sloped.filter(|it| it.scatter + self.penalty < level.scatter).unwrap_or(level)
    }

    fn cost(&self, stretch: Range<usize>) -> f64 {
        let line = self.line(stretch);
        line.scatter + if line.slope == 0.0 { 0.0 } else { self.penalty }
    }

    /// From what the stretches leave unexplained.
    fn estimate_noise(&mut self) {
        let (mut scatter, mut lagged, mut fitted) = (0.0, 0.0, 0.0);
        for stretch in self.stretches() {
            let line = self.line(stretch.clone());
            let rest = |at: usize| self.values[at] - line.at(at as f64);
            lagged += stretch.skip(1).map(|at| rest(at - 1) * rest(at)).sum::<f64>();
            scatter += line.scatter;
            fitted += if line.slope == 0.0 { 1.0 } else { 2.0 };
        }
        self.freedom = (self.values.len() as f64 - fitted).max(1.0);
        self.variance = (scatter / self.freedom).max(LEAST_DEVIATION.powi(2));
        if let Some(usual) = self.noise.usual_variance {
            // A row that is noisier than the rest is believed.
            let pooled = (scatter + usual * BORROWED_RUNS) / (self.freedom + BORROWED_RUNS);
            self.variance = self.variance.max(pooled);
            self.freedom += BORROWED_RUNS;
        }
        let own = lagged / (self.variance * self.values.len() as f64);
        let correlation = own.max(self.noise.correlation).clamp(0.0, MOST_CORRELATION);
        self.inflation = (1.0 + correlation) / (1.0 - correlation);
        let t = critical_t(self.noise.risk / 2.0, self.freedom);
        self.penalty = t * t * self.variance * self.inflation;
    }

    /// Takes out a border or two neighbouring ones, unless all are worth their penalty.
    fn remove_weakest(&mut self) -> bool {
        // At first any slope is allowed, so that creep is not taken for noise.
        self.penalty = 0.0;
        self.estimate_noise();
        self.estimate_noise();
        let worth = |(at, count): (usize, usize)| {
            let around = self.borders.get(at - 1..=at + count)?;
            let apart: f64 = around.windows(2).map(|ends| self.cost(ends[0]..ends[1])).sum();
            Some(((self.cost(around[0]..around[count + 1]) - apart) / count as f64, at..at + count))
        };
        let all = (1..self.borders.len()).flat_map(|at| [(at, 1), (at, 2)]).filter_map(worth);
        let weakest = all.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 < self.penalty);
        weakest.map(|(_, borders)| self.borders.drain(borders)).is_some()
    }

    /// The cost of each place that border number `at` could have between its neighbours.
    fn places(&self, at: usize) -> impl Iterator<Item = (usize, f64)> + use<'_> {
        let (start, end) = (self.borders[at - 1], self.borders[at + 1]);
        let places = start + SHORTEST_LEVEL..=end - SHORTEST_LEVEL;
        places.map(move |place| (place, self.cost(start..place) + self.cost(place..end)))
    }

    fn move_borders(&mut self) {
        for at in 1..self.borders.len() - 1 {
            let best = self.places(at).min_by(|a, b| a.1.total_cmp(&b.1));
            self.borders[at] = best.map_or(self.borders[at], |it| it.0);
        }
    }

    /// The steps, and between them the slopes and small steps that add up to creep.
    fn movements(&self, lines: &[(Range<usize>, FittedLine)]) -> Vec<Movement> {
        let creep = |from: usize, to: usize, levels| Movement {
            is_creep: true,
            from,
            to,
            surely_within: [from, to],
            levels,
        };
        let mut all: Vec<Movement> = Vec::new();
        for (at, (stretch, line)) in lines.iter().enumerate() {
            let (first, last) = (stretch.start, stretch.end - 1);
            let mut start = (first, line.at(first as f64));
            if let Some((_, earlier)) = at.checked_sub(1).map(|at| &lines[at]) {
                let border = first as f64 - 0.5;
                let levels = [earlier.at(border), line.at(border)];
                let jump = (levels[1] - levels[0]).abs();
                let leverage = earlier.leverage(border) + line.leverage(border);
                // Where a slope begins or ends there is a border, and need be no jump.
                let is_flat = earlier.slope == 0.0 && line.slope == 0.0;
                let is_sure = is_flat
                    || jump * jump > self.penalty * leverage
                        && self.is_sudden(at, earlier.slope + line.slope);
                if is_sure && jump >= LEAST_STEP.ln_1p() {
                    let surely_within = self.plausible(at);
                    all.push(Movement {
                        is_creep: false,
                        surely_within,
                        ..creep(first - 1, first, levels)
                    });
                } else if is_sure
                    || line.slope == 0.0 && (levels[1] - levels[0]) * earlier.slope > 0.0
                {
                    all.push(creep(first - 1, first, levels));
                } else {
                    start = (first - 1, levels[0]);
                }
            }
            if line.slope != 0.0 {
                all.push(creep(start.0, last, [start.1, line.at(last as f64)]));
            }
        }
        all.dedup_by(|next, so_far| {
            let rises = |it: &Movement| it.levels[1] > it.levels[0];
            let goes_on = so_far.is_creep && next.is_creep && rises(so_far) == rises(next);
            if goes_on {
                *so_far = creep(so_far.from, next.to, [so_far.levels[0], next.levels[1]]);
            }
            goes_on
        });
        all.retain(|it| !it.is_creep || (it.levels[1] - it.levels[0]).abs() >= DRIFT.ln_1p());
        all
    }

    /// Whether the values next to border number `at` show its jump too. A line through a bend misses
    /// at its ends, and so seems to jump.
    fn is_sudden(&self, at: usize, slopes: f64) -> bool {
        const NEIGHBOURS: usize = 6;
        const DEVIATIONS: f64 = 4.0;
        let [start, border, end] = [at - 1, at, at + 1].map(|at| self.borders[at]);
        let count = NEIGHBOURS.min(border - start).min(end - border);
        let [before, after] =
            [border - count, border].map(|from| self.sums.level(from..from + count).at(0.0));
        let jump = after - before - slopes * count as f64 / 2.0;
        jump.abs() > DEVIATIONS * (2.0 * self.variance / count as f64).sqrt()
    }

    /// The last value that is surely before border number `at`, and the first that is surely after.
    fn plausible(&self, at: usize) -> [usize; 2] {
        let best = self.places(at).map(|it| it.1).fold(f64::INFINITY, f64::min);
        let most = best + PLAUSIBLE * self.variance * self.inflation;
        let places = self.places(at).filter(|it| it.1 <= most).map(|it| it.0);
        let border = self.borders[at];
        places.fold([border - 1, border], |[from, to], place| [from.min(place - 1), to.max(place)])
    }
}

/// The best border of each of some overlapping stretches of every length. The best of all goes first,
/// and rules out the stretches that it lies in.
fn proposed(sums: &RunningSums, count: usize, deviation: f64) -> Vec<usize> {
    let (mut bests, mut length) = (Vec::new(), count);
    while length >= 2 * SHORTEST_LEVEL {
        for start in (0..count - length).step_by(length / 2).chain([count - length]) {
            let end = start + length;
            let whole = sums.level(start..end).scatter;
            let gain =
                |at| (whole - sums.level(start..at).scatter - sums.level(at..end).scatter, at);
            let gains = (start + SHORTEST_LEVEL..=end - SHORTEST_LEVEL).map(gain);
            let best = gains.max_by(|a, b| a.0.total_cmp(&b.0));
            let best = best.filter(|it| it.0.sqrt() > PROPOSED_DEVIATIONS * deviation);
            bests.extend(best.map(|(gain, at)| (gain, at, start..end)));
        }
        length = length * 2 / 3;
    }
    bests.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut borders = BTreeSet::from([0, count]);
    for (_, at, stretch) in bests {
        if borders.range(stretch.start + 1..stretch.end).next().is_none() {
            borders.insert(at);
        }
    }
    borders.into_iter().collect()
}

/// What Student's t exceeds with a chance of `risk`.
pub(super) fn critical_t(risk: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |it| -it.inverse_cdf(risk))
}
