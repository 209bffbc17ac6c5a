//! How much slower a whole application is under `run`.
//!
//! `cargo bench -p kernscope --bench application [-- FOLDER PROGRAM ARGUMENT…]`
//!
//! With no program it is LAMMPS, on a Lennard-Jones melt. Runs that follow each other on a shared
//! host differ by more than the answer. So the plain run and the profiled one share one core at the
//! same time, and their CPU times are compared, the supervisor's included. A second plain run
//! beside them shows the noise that is left.

#[expect(dead_code, reason = "only CPU time is wanted here")]
mod measure;

use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use measure::measure;
use serde_json::Value;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const ROUNDS: usize = 5;

const MELT: &str = "\
lattice fcc 0.8442
region box block 0 12 0 12 0 12
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify every 20 delay 0 check no
fix 1 all nve
run 8000
";

fn cpu_seconds(folder: &Path, words: &[&str]) -> f64 {
    let mut command = Command::new("taskset");
    command.args(["-c", "0"]).args(words).current_dir(folder).env("OMP_NUM_THREADS", "1");
    measure(&mut command, Path::new("/dev/null"), 0).cpu_seconds
}

fn launches(profile: &str) -> u64 {
    let report = Command::new(KERNSCOPE).args(["report", "--json", profile]).output().unwrap();
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    report["kernels"].as_array().unwrap().iter().filter_map(|row| row["calls"].as_u64()).sum()
}

fn median_and_range(rounds: &[[f64; 3]], side: usize) -> String {
    let mut percents: Vec<f64> = rounds.iter().map(|it| 100.0 * (it[side] / it[0] - 1.0)).collect();
    percents.sort_by(f64::total_cmp);
    format!("{:+.2}% ({:+.2} … {:+.2})", percents[ROUNDS / 2], percents[0], percents[ROUNDS - 1])
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let melt = scratch.path().join("melt");
    fs::write(&melt, MELT).unwrap();
    let given: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let (folder, plain) = match given.split_first() {
        Some((folder, words)) => (Path::new(folder), words.iter().map(String::as_str).collect()),
        None => (scratch.path(), vec!["lmp", "-sf", "omp", "-log", "none", "-in", "melt"]),
    };
    let profile = scratch.path().join("profile.ksp").display().to_string();
    let profiled = [&[KERNSCOPE, "run", "-o", &profile, "--"], &plain[..]].concat();

    let round = |_| {
        thread::scope(|scope| {
            let runs =
                [&plain, &profiled, &plain].map(|it| scope.spawn(|| cpu_seconds(folder, it)));
            runs.map(|run| run.join().unwrap())
        })
    };
    let rounds: Vec<[f64; 3]> = (0..ROUNDS).map(round).collect();
    let seconds = rounds.iter().map(|round| round[0]).sum::<f64>() / ROUNDS as f64;
    let launches = launches(&profile);
    assert!(launches > 0, "nothing was recorded");
    println!("{}: {seconds:.1} CPU seconds, {launches} launches", plain[0]);
    println!("under run:   {}", median_and_range(&rounds, 1));
    println!("plain again: {}", median_and_range(&rounds, 2));
}
