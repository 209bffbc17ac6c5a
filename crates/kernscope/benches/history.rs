//! `kernscope history` on a store of 1,000 profiles of 1,000 rows.
//!
//! `cargo bench -p kernscope --bench history [-- PROFILES]`
//!
//! One real run is multiplied, with 3% noise on each row. Every commit moves all lines, every tenth
//! renames a kernel, and one kernel becomes 10% slower halfway.

mod measure;
mod thousand;

use std::fs::{self, File};
use std::process::Command;

use kernscope_profile::{Profile, file};
use rayon::prelude::*;
use serde_json::Value;

use measure::{measure, median};
use thousand::KERNSCOPE;

const SLOWED: &str = "Hydro::Stage4::CalculateFluxes_44";

fn at_commit(real: &Profile, commit: u32, commits: u32) -> Profile {
    let (mut profile, mut random) = (real.clone(), fastrand::Rng::with_seed(commit.into()));
    profile.origin.commit = Some(format!("{commit:040x}"));
    profile.origin.start_unix_ns = Some(commit.into());
    profile.frames.iter_mut().flat_map(|frame| &mut frame.line).for_each(|line| *line += commit);
    for node in &mut profile.nodes {
        let is_slowed = node.identity.name == SLOWED && commit >= commits / 2;
        let noise = 0.03 * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0);
        let factor = noise.exp() * if is_slowed { 1.1 } else { 1.0 };
        node.measured
            .host
            .iter_mut()
            .for_each(|it| it.total_ns = (it.total_ns as f64 * factor) as u64);
    }
    profile.nodes[1].identity.name += &"x".repeat(commit as usize / 10 % 2);
    profile
}

fn main() {
    let commits = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1000);
    let folder = tempfile::tempdir().unwrap();
    let (real, store) = (thousand::record(folder.path()), folder.path().join("store"));
    fs::create_dir(&store).unwrap();
    (0..commits).into_par_iter().for_each(|commit| {
        let output = File::create(store.join(format!("{commit}.ksp"))).unwrap();
        file::write(output, &at_commit(&real, commit, commits)).unwrap();
    });
    let (output, page) = (folder.path().join("out.json"), folder.path().join("page.html"));
    for with_page in [false, true] {
        let mut command = Command::new(KERNSCOPE);
        command.args(["history", "--json"]).arg(&store);
        command
            .args(with_page.then_some(["--html".as_ref(), page.as_os_str()]).into_iter().flatten());
        let cost = median((0..3).map(|_| measure(&mut command, &output, 0)).collect());
        println!(
            "{commits} profiles{}: {:.2} s, {:.2} s of processor time, {:.0} MiB",
            if with_page { ", with a page" } else { "" },
            cost.wall_seconds,
            cost.cpu_seconds,
            cost.peak_mib
        );
    }
    let found: Value = serde_json::from_slice(&fs::read(output).unwrap()).unwrap();
    let changes = found["changes"].as_array().unwrap();
    assert!(changes.iter().any(|change| change["name"] == SLOWED), "{changes:#?}");
    println!("{} changes, of which one was planted", changes.len());
}
