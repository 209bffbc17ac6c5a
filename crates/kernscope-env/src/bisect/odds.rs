//! What repeated trials say when the test is flaky.
//!
//! Bad candidates fail at one unknown rate and good ones at another, lower one. Both rates, and
//! the place where good turns to bad, are inferred together by Bayes' rule over a small grid.

/// How often a candidate passed and failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Score {
    pub passes: u32,
    pub failures: u32,
}

impl Score {
    fn log_likelihood(self, rate: f64) -> f64 {
        f64::from(self.failures) * rate.ln() + f64::from(self.passes) * (1.0 - rate).ln()
    }
}

/// Failure rates with their prior weights.
const WHEN_BAD: [(f64, f64); 5] = [(0.1, 0.06), (0.25, 0.14), (0.5, 0.3), (0.75, 0.2), (0.98, 0.3)];
const WHEN_GOOD: [(f64, f64); 3] = [(0.002, 0.8), (0.05, 0.12), (0.2, 0.08)];
/// The rates at which all candidates may fail alike. Their weights add up to a tenth.
const WHEN_ALIKE: [(f64, f64); 6] =
    [(0.002, 0.04), (0.05, 0.005), (0.2, 0.005), (0.5, 0.01), (0.75, 0.005), (0.98, 0.035)];

/// One guess at the two failure rates, with its probability.
#[derive(Debug, Clone, Copy)]
struct Guess {
    good: f64,
    bad: f64,
    weight: f64,
}

/// What is believed of the failure rates.
#[derive(Debug, Clone)]
pub(super) struct FailureRates(Vec<Guess>);

impl Default for FailureRates {
    fn default() -> Self {
        let pairs = WHEN_GOOD.iter().flat_map(|good| WHEN_BAD.iter().map(move |bad| (good, bad)));
        let guesses =
            pairs.map(|(good, bad)| Guess { good: good.0, bad: bad.0, weight: good.1 * bad.1 });
        FailureRates(guesses.filter(|guess| guess.bad > 2.0 * guess.good).collect())
    }
}

impl FailureRates {
    /// The probability that a candidate with this score is bad, at even odds beforehand.
    pub fn chance_of_bad(&self, score: Score) -> f64 {
        let mass = |rate: fn(&Guess) -> f64| -> f64 {
            self.0.iter().map(|guess| guess.weight * score.log_likelihood(rate(guess)).exp()).sum()
        };
        let (good, bad) = (mass(|guess| guess.good), mass(|guess| guess.bad));
        bad / (good + bad)
    }

    /// Takes in the score of a candidate that is not on the line these rates came from.
    pub fn learn(&mut self, score: Score) {
        for guess in &mut self.0 {
            guess.weight *=
                score.log_likelihood(guess.good).exp() + score.log_likelihood(guess.bad).exp();
        }
        let total: f64 = self.0.iter().map(|guess| guess.weight).sum();
        self.0.iter_mut().for_each(|guess| guess.weight /= total);
    }
}

/// The posterior for a line of candidates that starts good and ends bad.
pub(super) struct Posterior {
    guesses: Vec<Guess>,
    /// For each guess, the probability that each candidate is the first bad one.
    first_bad: Vec<Vec<f64>>,
    /// For each of [`WHEN_ALIKE`], the probability that all fail at that rate.
    alike: Vec<f64>,
}

impl Posterior {
    pub fn new(scores: &[Score]) -> Self {
        let FailureRates(guesses) = FailureRates::default();
        let sum = |rate: f64| scores.iter().map(|score| score.log_likelihood(rate)).sum::<f64>();
        let places = (scores.len() - 1) as f64;
        let mut first_bad: Vec<Vec<f64>> = (guesses.iter())
            .map(|guess| {
                let mut log = (guess.weight / places).ln() + sum(guess.bad);
                let later = scores[..scores.len() - 1].iter().map(|score| {
                    log += score.log_likelihood(guess.good) - score.log_likelihood(guess.bad);
                    log
                });
                std::iter::once(f64::NEG_INFINITY).chain(later).collect()
            })
            .collect();
        let mut alike: Vec<f64> =
            WHEN_ALIKE.iter().map(|&(rate, weight)| weight.ln() + sum(rate)).collect();
        let mut all: Vec<&mut f64> = first_bad.iter_mut().flatten().chain(&mut alike).collect();
        let top = all.iter().fold(f64::NEG_INFINITY, |top, log| top.max(**log));
        all.iter_mut().for_each(|log| **log = (**log - top).exp());
        let total: f64 = all.iter().map(|mass| **mass).sum();
        all.iter_mut().for_each(|mass| **mass /= total);
        Posterior { guesses, first_bad, alike }
    }

    /// The probability that the two ends do not differ.
    pub fn ends_alike(&self) -> f64 {
        self.alike.iter().sum()
    }

    /// The probability that the first bad candidate is after `good` and no later than `bad`.
    pub fn between(&self, good: usize, bad: usize) -> f64 {
        self.first_bad.iter().map(|places| places[good + 1..=bad].iter().sum::<f64>()).sum()
    }

    /// For each candidate, the bits that one more trial of it is expected to give.
    pub fn information(&self) -> Vec<f64> {
        // The chance of a failure, and the entropy that would be left were the truth known.
        let (mut fails, mut noise) = (0.0, 0.0);
        let alike = WHEN_ALIKE.iter().map(|rate| rate.0).zip(self.alike.iter().copied());
        let before_all = self
            .guesses
            .iter()
            .zip(&self.first_bad)
            .map(|(guess, places)| (guess.good, places.iter().sum()));
        for (rate, mass) in alike.chain(before_all) {
            fails += mass * rate;
            noise += mass * entropy(rate);
        }
        let steps: Vec<(f64, f64)> = self
            .guesses
            .iter()
            .map(|g| (g.bad - g.good, entropy(g.bad) - entropy(g.good)))
            .collect();
        let gains = (0..self.first_bad[0].len()).map(|at| {
            for (places, (more_failures, more_noise)) in self.first_bad.iter().zip(&steps) {
                fails += places[at] * more_failures;
                noise += places[at] * more_noise;
            }
            entropy(fails) - noise
        });
        gains.collect()
    }

    pub fn rates(&self) -> FailureRates {
        let guesses = self.guesses.iter().zip(&self.first_bad);
        FailureRates(
            guesses
                .map(|(&guess, places)| Guess { weight: places.iter().sum(), ..guess })
                .collect(),
        )
    }
}

fn entropy(chance: f64) -> f64 {
    [chance, 1.0 - chance].iter().filter(|&&part| part > 0.0).map(|part| -part * part.log2()).sum()
}
