//! How much slower a whole application is under `run`.
//!
//! `cargo bench -p kernscope --bench application [-- PROGRAM ARGUMENT…]`
//!
//! With no program it is GROMACS, on a box of water. Each run starts in an empty folder.
//!
//! Runs that follow each other on a shared host differ by more than the answer. So all of them share
//! one core at the same time, and their CPU times are compared, with each tool's own process. A
//! second plain run shows the noise that is left.

#[expect(dead_code, reason = "only CPU time is wanted here")]
mod measure;

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, thread};

use measure::measure;
use serde_json::Value;

const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");
const ROUNDS: usize = 3;
/// At the sampler's first rate.
const PERF: &str = "perf record -q -e cpu-clock -F 250 --call-graph dwarf --";

/// Makes `water.tpr`: 5,000 steps of 1,728 molecules, with PME.
const WATER: &str = r#"
gmx genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 2 2 -o water.gro
printf '#include "oplsaa.ff/%s.itp"\n' forcefield spc > topol.top
printf '[ system ]\nwater\n[ molecules ]\nSOL %s\n' $(grep -c OW water.gro) >> topol.top
printf '%s\n' nsteps=5000 dt=0.002 coulombtype=PME gen-vel=yes gen-seed=1 > grompp.mdp
gmx grompp -c water.gro -o water.tpr
"#;

fn cpu_seconds(words: &[&str]) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("taskset");
    command.args(["-c", "0"]).args(words).current_dir(&folder).env("OMP_NUM_THREADS", "1");
    measure(command.stderr(Stdio::null()), Path::new("/dev/null"), 0).cpu_seconds
}

fn gromacs(scratch: &Path) -> Vec<String> {
    let made = Command::new("sh").args(["-ec", WATER]).current_dir(scratch).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let input = scratch.join("water.tpr").display().to_string();
    ["gmx", "mdrun", "-ntmpi", "1", "-pin", "off", "-s", &input].map(String::from).into()
}

fn launches(profile: &str) -> u64 {
    let report = Command::new(KERNSCOPE).args(["report", "--json", profile]).output().unwrap();
    let report: Value = serde_json::from_slice(&report.stdout).unwrap();
    report["kernels"].as_array().unwrap().iter().filter_map(|row| row["calls"].as_u64()).sum()
}

fn median_and_range(rounds: &[[f64; 5]], side: usize) -> String {
    let mut percents: Vec<f64> = rounds.iter().map(|it| 100.0 * (it[side] / it[0] - 1.0)).collect();
    percents.sort_by(f64::total_cmp);
    format!("{:+.2}% ({:+.2} … {:+.2})", percents[ROUNDS / 2], percents[0], percents[ROUNDS - 1])
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let given: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let words = if given.is_empty() { gromacs(scratch.path()) } else { given };
    let plain: Vec<&str> = words.iter().map(String::as_str).collect();
    let profile = scratch.path().join("profile.ksp").display().to_string();
    let tools: [(&str, Vec<&str>); 5] = [
        ("plain", vec![]),
        ("run", vec![KERNSCOPE, "run", "-o", &profile, "--"]),
        ("run --no-sampling", vec![KERNSCOPE, "run", "--no-sampling", "--"]),
        ("perf record", PERF.split(' ').collect()),
        ("plain again", vec![]),
    ];
    let commands = tools.each_ref().map(|(_, tool)| [&tool[..], &plain].concat());
    let round = |_| {
        let _ = std::fs::remove_file(&profile);
        thread::scope(|scope| {
            let runs = commands.each_ref().map(|words| scope.spawn(|| cpu_seconds(words)));
            runs.map(|run| run.join().unwrap())
        })
    };
    let rounds: Vec<[f64; 5]> = (0..ROUNDS).map(round).collect();
    let seconds = rounds.iter().map(|round| round[0]).sum::<f64>() / ROUNDS as f64;
    let launches = launches(&profile);
    assert!(launches > 0, "nothing was recorded");
    println!("{}: {seconds:.1} CPU seconds, {launches} launches", plain[0]);
    for (side, (name, _)) in tools.iter().enumerate().skip(1) {
        println!("{name:18} {}", median_and_range(&rounds, side));
    }
}
