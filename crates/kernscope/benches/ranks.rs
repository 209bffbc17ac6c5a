//! `kernscope report` on jobs of up to 10,000 ranks of 1,000 nodes, beside Kokkos' `kp_reader`.
//!
//! `cargo bench -p kernscope --bench ranks [-- PATH/TO/kp_reader]`
//!
//! One real run is multiplied, with each rank's times scaled, both as a job's folder and as the
//! Kokkos timer's files. Every fourth rank lacks some nodes. The peer reads the timer's files.

mod measure;
mod thousand;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use kernscope_profile::job::{self, Member, rank_file};
use kernscope_profile::{Kind, Profile};
use rayon::prelude::*;
use serde_json::Value;

use measure::{Cost, measure, median};
use thousand::{KERNSCOPE, record};

const SIZES: [u32; 3] = [1_000, 2_500, 10_000];
const ROUNDS: usize = 3;

fn as_rank(real: &Profile, rank: u32) -> Profile {
    let mut profile = real.clone();
    profile.environment.take_if(|_| rank > 0);
    profile.nodes.truncate(if rank % 4 == 3 { 1000 - rank as usize % 7 } else { 1000 });
    let percent = 80 + u64::from(rank) * 7919 % 41;
    for host in profile.nodes.iter_mut().filter_map(|node| node.measured.host.as_mut()) {
        host.total_ns = host.total_ns * percent / 100;
    }
    profile.wall_ns = profile.wall_ns.map(|ns| ns * 120 / 100);
    profile
}

fn timer_file(profile: &Profile) -> Vec<u8> {
    let mut bytes = (profile.wall_ns.unwrap() as f64 / 1e9).to_le_bytes().to_vec();
    for node in &profile.nodes {
        let (name, calls) = (&node.identity.name, node.measured.calls.unwrap());
        let seconds = node.measured.host.unwrap().total_ns as f64 / 1e9;
        bytes.extend([32 + name.len() as u32, name.len() as u32].map(u32::to_le_bytes).concat());
        bytes.extend(name.bytes().chain(calls.to_le_bytes()));
        bytes.extend([seconds, seconds * seconds / calls as f64].map(f64::to_le_bytes).concat());
        bytes.extend(if node.identity.kind == Kind::Region { 3u32 } else { 0 }.to_le_bytes());
    }
    bytes
}

/// Writes these ranks in both forms, and returns their records and their kernels' time.
fn multiply(real: &Profile, ranks: std::ops::Range<u32>, folder: &Path) -> (u64, u64) {
    let write = |rank| {
        let profile = as_rank(real, rank);
        let file = File::create(job::rank_path(&folder.join("job"), rank)).unwrap();
        rank_file::write(file, &Member { rank, is_over: true, ..Member::default() }, &profile)
            .unwrap();
        fs::write(folder.join(format!("timer/{rank}.dat")), timer_file(&profile)).unwrap();
        let kernels = profile.nodes.iter().filter(|node| node.identity.kind == Kind::Kernel);
        (profile.nodes.len() as u64, kernels.map(|node| node.measured.host.unwrap().total_ns).sum())
    };
    ranks.into_par_iter().map(write).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into()).collect()
}

/// Reads each file once on one core, and does nothing with it.
fn floor_seconds(folder: &Path) -> f64 {
    let (start, mut bytes) = (Instant::now(), Vec::new());
    for name in files(folder) {
        bytes.clear();
        File::open(folder.join(name)).unwrap().read_to_end(&mut bytes).unwrap();
    }
    start.elapsed().as_secs_f64()
}

fn main() {
    let peer = std::env::args().skip(1).find(|word| word != "--bench");
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (folder, output) = (scratch.path(), scratch.path().join("out"));
    let mut real = record(folder);
    ["job", "timer"].iter().for_each(|name| fs::create_dir(folder.join(name)).unwrap());
    // As in a real job, the code is stored once.
    job::code::store(&folder.join("job"), "", &real).unwrap();
    real.code.clear();
    println!(
        "median of {ROUNDS}, and one run of the peer; records a second are in millions, by wall and by CPU time"
    );
    let (mut done, mut records, mut kernel_ns) = (0, 0, 0);
    for size in SIZES {
        let more = multiply(&real, done..size, folder);
        (done, records, kernel_ns) = (size, records + more.0, kernel_ns + more.1);
        let timed = |command: &mut Command| {
            median((0..ROUNDS).map(|_| measure(command, &output, 0)).collect())
        };
        let theirs = peer.as_ref().map(|peer| {
            let timer = folder.join("timer");
            measure(Command::new(peer).args(files(&timer)).current_dir(timer), &output, 0)
        });
        let show = |title: &str, Cost { wall_seconds, cpu_seconds, peak_mib }: Cost| {
            let [by_wall, by_cpu] = [wall_seconds, cpu_seconds].map(|it| records as f64 / it / 1e6);
            print!(
                "  {title:<26}{wall_seconds:6.2} s {cpu_seconds:6.2} s CPU {peak_mib:6.0} MiB {by_wall:6.2} {by_cpu:6.2}"
            );
            let ratios =
                theirs.map(|it| (it.wall_seconds / wall_seconds, it.cpu_seconds / cpu_seconds));
            ratios.inspect(|(wall, cpu)| print!("  {wall:5.1}× {cpu:5.1}× kp_reader"));
            println!();
        };
        println!(
            "{size} ranks; reading the timer's files alone takes {:.2} s",
            floor_seconds(&folder.join("timer"))
        );
        theirs.inspect(|&cost| show("kp_reader", cost));
        for arguments in ["job", "job --view ranks", "job --json", "timer", "timer --json"] {
            let mut report = Command::new(KERNSCOPE);
            show(
                arguments,
                timed(report.arg("report").args(arguments.split(' ')).current_dir(folder)),
            );
            if arguments.ends_with("--json") {
                let json: Value = serde_json::from_slice(&fs::read(&output).unwrap()).unwrap();
                let rows = json["kernels"].as_array().unwrap().iter();
                let total_ns: u64 = rows.map(|row| row["total_ns"].as_u64().unwrap()).sum();
                assert_eq!((json["ranks"].as_u64(), total_ns), (Some(size.into()), kernel_ns));
            }
        }
    }
}
