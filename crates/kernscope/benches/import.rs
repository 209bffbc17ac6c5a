//! `kernscope report` on a large PyTorch trace against Python's `json.load`, and on a large Caliper
//! trace against caliper-reader.
//!
//! The PyTorch trace is made by `../shared/programs/gen_big_trace.py`. With `-- --large`, one of
//! 5 GB is read too. Run `scripts/install-needs import` once first.

mod measure;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use measure::{Cost, measure, median};
use serde_json::Value;

const ROUNDS: usize = 3;
/// It leaves without freeing what it loaded, which is in its favour.
const JSON_LOAD: &str = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)";
const CALIPER_READER: &str = "import caliperreader, sys; caliperreader.CaliperStreamReader().read(sys.argv[1], lambda record: None)";

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn python() -> Command {
    Command::new(repository().join("target/tools/python/bin/python"))
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn sum(rows: &Value, key: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[key].as_u64().unwrap()).sum()
}

/// Times kernscope, and the peer's script if there is one, by turns. Returns kernscope's report.
fn compare(input: &Path, peer: Option<(&str, &str)>) -> Value {
    let output = input.with_extension("out");
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        theirs.extend(
            peer.map(|(_, script)| measure(python().args(["-c", script]).arg(input), &output, 0)),
        );
        let mut report = Command::new(env!("CARGO_BIN_EXE_kernscope"));
        ours.push(measure(report.args(["report", "--json"]).arg(input), &output, 0));
    }
    let megabytes = fs::metadata(input).unwrap().len() as f64 / 1e6;
    let peer = peer.map(|(name, _)| (name, median(theirs)));
    for (name, cost) in peer.into_iter().chain([("kernscope", median(ours))]) {
        let Cost { wall_seconds, cpu_seconds, peak_mib } = cost;
        let speed_up = peer.map(|(_, peer)| {
            format!(
                "{:6.1}× {:6.1}×",
                peer.wall_seconds / wall_seconds,
                peer.cpu_seconds / cpu_seconds
            )
        });
        println!(
            "{:5} {megabytes:5.0}  {name:14} {wall_seconds:7.2} {cpu_seconds:7.2} {:11.0} {peak_mib:9.0}  {}",
            input.extension().unwrap().display(),
            megabytes / cpu_seconds,
            speed_up.unwrap_or_default()
        );
    }
    read_json(&output)
}

fn pytorch_trace(scratch: &Path, megabytes: u32, peer: Option<(&str, &str)>) {
    let (shared, trace) = (repository().join("../shared"), scratch.join("trace.json"));
    if !shared.join("corpus/public").is_dir() {
        return println!("skipped: the PyTorch trace of {megabytes} MB needs ../shared");
    }
    let mut generate = python();
    generate.arg(shared.join("programs/gen_big_trace.py"));
    generate.arg(shared.join("corpus/public/profiles/kineto/resnet_mi300_stack.json.gz"));
    assert!(
        generate
            .arg(&trace)
            .arg(megabytes.to_string())
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    let (report, expected) =
        (compare(&trace, peer), read_json(&scratch.join("trace.json.expected")));
    assert_eq!(expected["launches"], sum(&report["kernels"], "calls"));
    assert_eq!(expected["total_ns"], sum(&report["kernels"], "total_ns"));
}

/// A real event trace of 28.4 ms, with its records repeated.
fn caliper_trace(scratch: &Path, megabytes: usize, peer: Option<(&str, &str)>) {
    let source = include_str!("../tests/cli/import/fixtures/api.trace.cali");
    let lines = |start| {
        source.split_inclusive('\n').filter(|line| line.starts_with(start)).collect::<String>()
    };
    let (records, path) = (lines("__rec=ctx"), scratch.join("trace.cali"));
    let copies = megabytes * 1_000_000 / records.len();
    let mut out = BufWriter::new(File::create(&path).unwrap());
    out.write_all(lines("__rec=node").as_bytes()).unwrap();
    (0..copies).for_each(|_| out.write_all(records.as_bytes()).unwrap());
    out.write_all(lines("__rec=globals").as_bytes()).and_then(|()| out.flush()).unwrap();
    assert_eq!(sum(&compare(&path, peer)["tree"], "total_ns"), 28_400_000 * copies as u64);
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    println!(
        "input    MB  program         wall s   CPU s  MB a CPU s  peak MiB  speed-up: wall, CPU"
    );
    caliper_trace(scratch.path(), 20, Some(("caliper-reader", CALIPER_READER)));
    caliper_trace(scratch.path(), 200, None);
    pytorch_trace(scratch.path(), 500, Some(("json.load", JSON_LOAD)));
    if std::env::args().any(|argument| argument == "--large") {
        pytorch_trace(scratch.path(), 5000, None);
    }
}
