//! How well `history` finds steps in seeded series, beside ruptures and Apache Otava.
//!
//! `cargo bench -p kernscope --bench steps [-- HISTORIES [PYTHON]]`
//!
//! A history has 100 runs of 200 kernels with 3% noise. Ten kernels get 10% slower, each at a run of
//! its own from the 10th to the 90th. A history in which any other kernel has a change is a false
//! alarm. With a Python that has `ruptures` and `apache-otava`, `steps.py` is given the same series.

use std::f64::consts::TAU;
use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use kernscope_analysis::history::levels_of_all;

const RUNS: usize = 100;
const KERNELS: usize = 200;
const PLANTED: usize = 10;
const NOISE: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq)]
enum SeededNoise {
    /// Normal, and each kernel's own.
    Plain,
    /// Also, one time in fifty is up to twice as long.
    Spiky,
    /// Nine tenths of the variance are shared by all kernels of a run.
    Shared,
    /// Each run's has a correlation of 0.5 with that of the run before.
    Lingering,
}

/// Each kernel's times, and the run at which each of the first few steps up.
struct SeededHistory {
    times: Vec<Vec<f64>>,
    steps: Vec<usize>,
}

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos()
}

/// With `is_creep`, the 10% come evenly over all runs.
fn history(seed: u64, noise: SeededNoise, is_creep: bool) -> SeededHistory {
    let random = &mut Rng::with_seed(seed);
    let steps: Vec<usize> = (0..PLANTED).map(|_| random.usize(10..=90)).collect();
    let shared: Vec<f64> = (0..RUNS).map(|_| normal(random)).collect();
    let kernel = |kernel: usize| {
        let (base_ns, mut last) = (1e6 * (1.0 + 99.0 * random.f64()), normal(random));
        let time = |run: usize| {
            last = match noise {
                SeededNoise::Shared => 0.9f64.sqrt() * shared[run] + 0.1f64.sqrt() * normal(random),
                SeededNoise::Lingering => 0.5 * last + 0.75f64.sqrt() * normal(random),
                _ => normal(random),
            };
            let is_spike = noise == SeededNoise::Spiky && random.f64() < 0.02;
            let part = match steps.get(kernel) {
                Some(_) if is_creep => run as f64 / (RUNS - 1) as f64,
                step => f64::from(step.is_some_and(|&step| run >= step)),
            };
            let spike = if is_spike { 1.0 + random.f64() } else { 1.0 };
            base_ns * (1.0 + 0.1 * part) * (NOISE * last).exp() * spike
        };
        (0..RUNS).map(time).collect()
    };
    SeededHistory { times: (0..KERNELS).map(kernel).collect(), steps }
}

/// For each kernel, the first run after each step; or after each creep.
fn ours(history: &SeededHistory, is_creep: bool) -> Vec<Vec<usize>> {
    let rows: Vec<Vec<_>> =
        history.times.iter().map(|it| it.iter().copied().enumerate().collect()).collect();
    let found = levels_of_all(&rows).into_iter().enumerate().map(|(kernel, levels)| {
        let counted =
            levels.movements.into_iter().filter(|it| kernel >= PLANTED || it.is_creep == is_creep);
        counted.map(|it| it.to).collect()
    });
    found.collect()
}

fn print_score(name: &str, histories: &[SeededHistory], found: &[Vec<Vec<usize>>]) {
    let (mut near, mut exact, mut alarms, mut false_rows) = (0, 0, 0, 0);
    for (history, found) in histories.iter().zip(found) {
        for (step, found) in history.steps.iter().zip(found) {
            near += usize::from(found.iter().any(|run| run.abs_diff(*step) <= 1));
            exact += usize::from(found.contains(step));
        }
        let wrong = found[PLANTED..].iter().filter(|runs| !runs.is_empty()).count();
        (alarms, false_rows) = (alarms + usize::from(wrong > 0), false_rows + wrong);
    }
    let percent = |count: usize| 100.0 * count as f64 / (PLANTED * histories.len()) as f64;
    println!(
        "  {name:<28} {:5.1}% within one, {:5.1}% exact; false alarms in {alarms} of {} histories, {false_rows} rows",
        percent(near),
        percent(exact),
        histories.len()
    );
}

fn peers(python: &str, histories: &[SeededHistory]) -> Vec<(String, Vec<Vec<Vec<usize>>>)> {
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/steps.py"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let times: Vec<_> = histories.iter().map(|it| &it.times).collect();
    child.stdin.take().unwrap().write_all(&serde_json::to_vec(&times).unwrap()).unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

fn main() {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let count: u64 = words.next().map_or(200, |word| word.parse().unwrap());
    let python = words.next();
    for noise in
        [SeededNoise::Plain, SeededNoise::Spiky, SeededNoise::Shared, SeededNoise::Lingering]
    {
        println!("{noise:?} noise");
        let histories: Vec<_> = (0..count).map(|seed| history(seed, noise, false)).collect();
        print_score(
            "kernscope",
            &histories,
            &Vec::from_iter(histories.iter().map(|it| ours(it, false))),
        );
        for (name, found) in python.iter().flat_map(|python| peers(python, &histories)) {
            print_score(&name, &histories, &found);
        }
    }
    let creeping = (0..count).flat_map(|seed| {
        ours(&history(seed, SeededNoise::Plain, true), true).into_iter().take(PLANTED)
    });
    let found = creeping.filter(|found| !found.is_empty()).count();
    println!("Creep of 10% over all runs: called creep in {found} of {}", count as usize * PLANTED);
}
