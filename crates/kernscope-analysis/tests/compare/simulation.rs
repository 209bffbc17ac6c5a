//! How often the verdicts are wrong, where the truth is known.
//!
//! 200 kernels share the time by Zipf's law, with 14% for the largest. Each has 3% noise in each
//! run. The machine drifts: all kernels take a random step of 1% from one run to the next, and the
//! runs before come first. One kernel's run in 50 is an outlier of 1.2 to 3 times, and one whole
//! run in 20 is 10 to 50% slow. `PAIRS=300` with `--nocapture` gives the rates in the docs.

use fastrand::Rng;
use kernscope_analysis::compare::{Comparison, PairedBranch, Verdict};
use kernscope_profile::Profile;

use super::{compare, profile};

const KERNELS: usize = 200;
const RUNS: usize = 5;

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// Kernel 0 has 5% of the time, and is `factor` times slower after.
fn pair(random: &mut Rng, factor: f64) -> Comparison {
    let harmonic: f64 = (1..KERNELS).map(|rank| 1.0 / (rank as f64 + 0.25)).sum();
    let share =
        |kernel: usize| if kernel == 0 { 0.05 } else { 0.95 / (kernel as f64 + 0.25) / harmonic };
    let names: Vec<String> = (0..KERNELS).map(|kernel| format!("k{kernel}")).collect();
    let mut drift = 1.0;
    let run = |number: usize| -> Profile {
        drift *= 1.0 + 0.01 * normal(random);
        let stall = if random.u8(..20) == 0 { 1.1 + 0.4 * random.f64() } else { 1.0 };
        let kernel = |kernel: usize| {
            let outlier = if random.u8(..50) == 0 { 1.2 + 1.8 * random.f64() } else { 1.0 };
            let planted = if kernel == 0 && number >= RUNS { factor } else { 1.0 };
            let ns = 1e10
                * share(kernel)
                * drift
                * stall
                * outlier
                * planted
                * (1.0 + 0.03 * normal(random));
            (names[kernel].as_str(), 100, ns as u64)
        };
        profile(&(0..KERNELS).map(kernel).collect::<Vec<_>>())
    };
    let runs: Vec<Profile> = (0..2 * RUNS).map(run).collect();
    compare(&runs[..RUNS], &runs[RUNS..])
}

type Test = (&'static str, fn(&Comparison) -> bool);

fn rates<const COUNT: usize>(pairs: u32, factor: f64, tests: [Test; COUNT]) -> [f64; COUNT] {
    let pairs = std::env::var("PAIRS").map_or(pairs, |pairs| pairs.parse().unwrap());
    let (mut random, mut counts) = (Rng::with_seed(factor.to_bits()), [0; COUNT]);
    for _ in 0..pairs {
        let found = pair(&mut random, factor);
        counts
            .iter_mut()
            .zip(tests)
            .for_each(|(count, (_, test))| *count += usize::from(test(&found)));
    }
    tests.iter().zip(counts).for_each(|((name, _), count)| println!("{name}: {count} of {pairs}"));
    counts.map(|count| count as f64 / f64::from(pairs))
}

#[test]
fn few_unchanged_pairs_raise_any_alarm() {
    fn has_alarm(found: &Comparison) -> bool {
        let in_tree = found.tree.iter().flat_map(PairedBranch::all).map(|branch| &branch.row);
        let rows = found.kernels.iter().chain(in_tree).map(|row| &row.time);
        rows.chain(found.totals.iter().map(|total| &total.time))
            .any(|time| time.verdict.is_change())
    }
    let [alarms] = rates(100, 1.0, [("any alarm", has_alarm)]);
    assert!(alarms <= 0.05, "{alarms}");
}

#[test]
fn a_planted_slowdown_is_ranked_first() {
    fn is_found(found: &Comparison) -> bool {
        found
            .kernels
            .iter()
            .any(|row| row.latest().name == "k0" && row.time.verdict == Verdict::Slower)
    }
    let is_first = |found: &Comparison| found.kernels[0].latest().name == "k0";
    // With fewer pairs, chance alone would take the rate across its limit.
    let [first, slower] =
        rates(300, 1.2, [("ranked first", is_first), ("called slower", is_found)]);
    assert!(first >= 0.95 && slower >= 0.85, "{first} {slower}");
}
