//! `history` and `scaling`: on made-up profiles, whose truth is known, and on real runs.

mod changes;
mod gate;
mod order;
mod recipe;
pub mod scaling;

use std::fs::{self, File};

use kernscope_profile::{Builder, Ending, Identity, Kind, Measured, Node, Profile, Stats, file};
use kernscope_site::Frame;
use serde_json::Value;

use crate::sandbox::Sandbox;

pub const GIT: &str = "export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.org \
    GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.org; set -e";

/// A run of OpenMP loops, each as its file, line, function and milliseconds. `seed` gives each
/// time up to 2% of noise, and is when the run began.
pub fn run(seed: u64, kernels: &[(&str, u32, &str, f64)]) -> Profile {
    let (mut builder, mut random, mut wall_ns) =
        (Builder::default(), fastrand::Rng::with_seed(seed), 0);
    for &(file, line, function, ms) in kernels {
        let (file, function) = (Some(file.into()), Some(function.into()));
        let stack = builder.stack([Frame { file, function, line: Some(line), ..Frame::default() }]);
        let (name, runtime) = ("omp parallel".into(), Some("OpenMP".into()));
        let identity = Identity { kind: Kind::Kernel, name, stack, runtime, ..Identity::default() };
        let total_ns = (ms * 1e6 * (0.98 + 0.04 * random.f64())) as u64;
        let host = Some(Stats { count: Some(10), total_ns, ..Stats::EMPTY });
        builder.add(Node::new(identity, Measured { calls: Some(10), host, ..Measured::default() }));
        wall_ns += total_ns;
    }
    let mut profile = builder.finish();
    (profile.command, profile.ending) = (vec!["./app".into()], Some(Ending::Exited(0)));
    (profile.wall_ns, profile.origin.start_unix_ns) = (Some(wall_ns), Some(seed));
    profile
}

/// One with two loops, of which that in `flux` takes `ms`.
pub fn flux(seed: u64, ms: f64) -> Profile {
    run(seed, &[("a.c", 10, "flux", ms), ("a.c", 50, "bounds", 100.0)])
}

pub fn save(sandbox: &Sandbox, name: &str, profile: &Profile) {
    let path = sandbox.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    file::write(File::create(path).unwrap(), profile).unwrap();
}

/// Saves `p/0.ksp` and so on.
pub fn store(count: u64, profile: impl Fn(u64) -> Profile) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..count).for_each(|at| save(&sandbox, &format!("p/{at}.ksp"), &profile(at)));
    sandbox
}

#[track_caller]
fn json(sandbox: &Sandbox, arguments: &str) -> Value {
    serde_json::from_str(&sandbox.ok(&format!("kernscope {arguments} --json")).out).unwrap()
}

/// These fields of each row, with spaces between them.
fn fields(rows: &Value, keys: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let row =
        |row: &Value| keys.split(' ').map(|key| text(&row[key])).collect::<Vec<_>>().join(" ");
    rows.as_array().unwrap().iter().map(row).collect()
}

/// The changes of `kernscope history`, sorted, without those of the whole run.
#[track_caller]
fn changes(sandbox: &Sandbox, arguments: &str, keys: &str) -> Vec<String> {
    let mut found = json(sandbox, &format!("history {arguments}"))["changes"].take();
    found.as_array_mut().unwrap().retain(|change| change["kind"] != "run");
    let mut rows = fields(&found, keys);
    rows.sort();
    rows
}

#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str, words: &str) {
    let ran = sandbox.shell(&format!("kernscope {arguments}"));
    assert!(
        ran.code == Some(2) && ran.err.contains(words),
        "{:?} {}{}",
        ran.code,
        ran.out,
        ran.err
    );
}
