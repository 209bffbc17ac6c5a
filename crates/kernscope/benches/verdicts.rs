//! How often `compare` is wrong about real reruns on this machine.
//!
//! `cargo bench -p kernscope --bench verdicts [-- PAIRS]`
//!
//! Each trial makes three profiles of five runs: two of the same program, and one in which a
//! kernel with 5% of the time does 20% more work.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const TRIAL_SCALE: f64 = 20_000.0;

fn profile(folder: &Path, name: &str, rounds: u32, scale: f64) {
    let mut run = Command::new(KERNSCOPE);
    run.args(["run", "--repeat", "5", "-o", name, "./app"]).current_dir(folder);
    run.env("PLANTED", rounds.to_string())
        .env("SCALE", format!("{scale:.0}"))
        .env("OMP_NUM_THREADS", "1");
    assert!(run.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
}

fn compare(folder: &Path, before: &str, after: &str) -> Value {
    let mut compare = Command::new(KERNSCOPE);
    let output = compare.args(["compare", "--json", before, after]).current_dir(folder).output();
    serde_json::from_slice(&output.unwrap().stdout).unwrap()
}

fn rows<'a>(found: &'a Value, key: &str) -> &'a [Value] {
    found[key].as_array().unwrap()
}

fn planted(found: &Value) -> &Value {
    rows(found, "kernels").iter().find(|row| row["function"] == "planted").unwrap()
}

fn share_of_planted(found: &Value) -> f64 {
    let all: f64 = rows(found, "kernels").iter().filter_map(|row| row["before_ns"].as_f64()).sum();
    planted(found)["before_ns"].as_f64().unwrap() / all
}

fn main() {
    let pairs: u32 = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(40);
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/verdicts.c");
    let built = Command::new("gcc")
        .args(["-O2", "-g", "-fopenmp", source, "-o", "app"])
        .current_dir(folder)
        .status();
    assert!(built.unwrap().success());
    profile(folder, "a", 10, TRIAL_SCALE);
    let share = share_of_planted(&compare(folder, "a", "a"));
    let scale = TRIAL_SCALE * (0.05 / 0.95) / (share / (1.0 - share));

    let (mut alarms, mut first, mut slower, mut shares, mut widths) = (0, 0, 0, 0.0, Vec::new());
    for _ in 0..pairs {
        [("a", 10), ("b", 10), ("c", 12)]
            .iter()
            .for_each(|&(name, rounds)| profile(folder, name, rounds, scale));
        let (unchanged, changed) = (compare(folder, "a", "b"), compare(folder, "b", "c"));
        let mut judged = rows(&unchanged, "kernels").iter().chain(rows(&unchanged, "totals"));
        alarms +=
            u32::from(judged.any(|row| row["verdict"] != "same" && row["verdict"] != "unsure"));
        first += u32::from(changed["kernels"][0]["function"] == "planted");
        slower += u32::from(planted(&changed)["verdict"] == "slower");
        shares += share_of_planted(&changed);
        let width =
            |row: &Value| Some((row["interval"][1].as_f64()? - row["interval"][0].as_f64()?) / 2.0);
        widths.extend(rows(&unchanged, "kernels").iter().filter_map(width));
    }
    widths.sort_by(f64::total_cmp);
    let (share, width) = (100.0 * shares / f64::from(pairs), 100.0 * widths[widths.len() / 2]);
    println!("41 kernels, five runs a side; the median interval is ±{width:.1}%");
    println!("unchanged pairs with any alarm: {alarms} of {pairs}");
    println!(
        "20% more in a kernel with {share:.1}% of the time: first in {first}, called slower in {slower} of {pairs}"
    );
}
