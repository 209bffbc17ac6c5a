//! `kernscope export`, with each format loaded by a real reader.

mod replacing;
mod tables;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::import::support::{Report, SITE, fixture, kernscope, pick, repository, stdout, trouble};

/// Each is the name of a kernel that takes as many microseconds as its place in the list.
const LABELS: [&str; 8] =
    ["=1+1", "a,b=c\\", "say \"hi\"", "two\nlines", "x;y", "Δt 🚀", "step 2", "</script>"];

struct Exports(TempDir);

impl Exports {
    fn new() -> Self {
        Exports(tempfile::tempdir().unwrap())
    }

    /// A trace of kernels with these names.
    fn trace<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> PathBuf {
        let kernel = |(name, at): (&str, u64)| json!({"ph": "X", "cat": "kernel", "name": name, "ts": 10 * at, "dur": (at - 1) % 8 + 1});
        let path = self.0.path().join("source.json");
        fs::write(&path, Value::from_iter(names.into_iter().zip(1..).map(kernel)).to_string())
            .unwrap();
        path
    }

    fn write(&self, source: &Path, format: &str, more: &[&str]) -> PathBuf {
        let path = self.0.path().join(format!("out.{format}"));
        let mut export = kernscope("export");
        stdout(
            export
                .arg(source)
                .args(["--format", format, "-o"])
                .arg(&path)
                .args(more)
                .output()
                .unwrap(),
        );
        path
    }
}

fn read_back(reader: &str, path: &Path) -> Value {
    let python = repository().join("target/tools/python/bin/python");
    assert!(python.exists(), "{} is missing; run scripts/install-needs", python.display());
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/export/read_back.py");
    let output = Command::new(python).arg(script).arg(reader).arg(path).output().unwrap();
    serde_json::from_str(stdout(output).lines().last().unwrap()).unwrap()
}

fn columns(rows: &Value, keys: &[&str]) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| pick(row, keys)).collect()
}

/// The labels with their times, in nanoseconds.
fn timed_labels() -> Vec<Value> {
    LABELS.iter().zip(1..).map(|(label, at)| json!([label, 1000 * at])).collect()
}

#[test]
fn duckdb_and_polars_read_the_reports_rows() {
    let (exports, source) = (Exports::new(), fixture("pytorch.json"));
    let keys = [SITE, &["name", "calls", "total_ns", "sd_ns", "clock"]].concat();
    let expected = columns(&Report::of(&source).0["kernels"], &keys);
    for format in ["parquet", "csv"] {
        let path = exports.write(&source, format, &[]);
        for reader in ["duckdb", "polars"] {
            assert_eq!(columns(&read_back(reader, &path), &keys), expected, "{reader} on {format}");
        }
    }
}

#[test]
fn labels_stay_text_in_tables() {
    let exports = Exports::new();
    let source = exports.trace(LABELS);
    let read = |format| {
        let rows = read_back("duckdb", &exports.write(&source, format, &["--view", "trace"]));
        columns(&rows, &["full_name", "device_ns"])
    };
    let mut expected = timed_labels();
    assert_eq!(read("parquet"), expected);
    expected[0][0] = json!("'=1+1");
    assert_eq!(read("csv"), expected);
}

#[test]
fn parquet_holds_many_row_groups_or_none() {
    let exports = Exports::new();
    let source = exports.trace(LABELS.into_iter().cycle().take(140_000));
    let path = exports.write(&source, "parquet", &["--view", "trace"]);
    assert_eq!(read_back("totals", &path), json!([140_000, 8, 140_000 * 4500]));
    let path = exports.write(&fixture("api.trace.cali"), "parquet", &["--view", "kernels"]);
    assert_eq!(read_back("polars", &path), json!([]));
}

#[test]
fn a_profile_of_regions_is_exported_as_its_tree() {
    let rows = read_back("polars", &Exports::new().write(&fixture("api.trace.cali"), "csv", &[]));
    let rows = columns(&rows, &["id", "parent_id", "name", "total_ns"]);
    assert_eq!(
        rows[..2],
        [json!([0, null, "RAJAPerf", 28_400_000]), json!([1, 0, "Polybench", 24_400_000])]
    );
}

#[test]
fn perfetto_draws_an_arrow_from_each_launch() {
    let exports = Exports::new();
    let seen = read_back("perfetto", &exports.write(&fixture("pytorch.json"), "perfetto", &[]));
    let arrows = columns(&seen["arrows"], &["origin", "target"]);
    assert_eq!(
        arrows,
        [json!(["cudaLaunchKernel", "gemm"]), json!(["cuLaunchKernel", "gemm_backward"])]
    );
    let slices = columns(&seen["slices"], &["name", "ts", "dur", "site"]);
    assert!(
        slices.contains(&json!(["gemm", 100_001, 10_001, "~model.py:21 forward"])),
        "{slices:?}"
    );
    // Two of the kernels overlap on one queue.
    assert_eq!((slices.len(), &seen["losses"]), (9, &json!([])));

    let seen = read_back("perfetto", &exports.write(&exports.trace(LABELS), "perfetto", &[]));
    let mut expected = timed_labels();
    // Perfetto shows a backslash, and a line break, as its escape.
    expected[1][0] = json!(r"a,b=c\\ ");
    expected[3][0] = json!(r"two\nlines");
    assert_eq!(columns(&seen["slices"], &["name", "dur"]), expected);
}

#[test]
fn hatchet_and_thicket_load_the_tree() {
    let exports = Exports::new();
    let seen = read_back("thicket", &exports.write(&fixture("api.trace.cali"), "cali", &[]));
    let rows = columns(&seen["rows"], &["name", "time", "time (inc)"]);
    assert!(
        rows.len() == 12 && rows.contains(&json!(["POLYBENCH_JACOBI_1D_2", 0.01, 0.0105])),
        "{rows:?}"
    );
    assert_eq!(seen["metadata"][0]["variant"], "Base_Seq");

    let rows = read_back("hatchet", &exports.write(&exports.trace(LABELS), "cali", &[]));
    let rows = columns(&rows, &["name", "time (gpu)"]);
    for (label, at) in LABELS.iter().zip(1..) {
        assert!(rows.contains(&json!([label, f64::from(at) / 1e6])), "{label} is not in {rows:?}");
    }
}

#[test]
fn kernscope_reads_its_own_cali_back() {
    let (exports, source) = (Exports::new(), fixture("pytorch.json"));
    let (before, after) = (Report::of(&source), Report::of(exports.write(&source, "cali", &[])));
    for key in ["kernels", "copies", "api_calls"] {
        assert_eq!(after.totals(key), before.totals(key), "{key}");
    }
    assert_eq!(after.0["warnings"], json!([]));
}

#[test]
fn folded_stacks_hold_one_clock() {
    let exports = Exports::new();
    let folded =
        |more| fs::read_to_string(exports.write(&fixture("pytorch.json"), "folded", more)).unwrap();
    assert!(folded(&[]).contains("\nProfilerStep;aten::mm;gemm [~model.py:21 forward] 10001\n"));
    assert!(
        folded(&["--clock", "host"])
            .starts_with("ProfilerStep 360000\nProfilerStep;MmBackward0 45000\n")
    );
    let seen = read_back("gprof2dot", &exports.write(&exports.trace(LABELS), "folded", &[]));
    assert_eq!(seen.as_object().unwrap().len(), LABELS.len());
    assert_eq!(pick(&seen, &[r"two\nlines", "x；y", "step_2"]), json!([4000, 5000, 7000]));
}

#[test]
fn a_refused_export_leaves_files_alone() {
    let exports = Exports::new();
    let source = exports.trace(LABELS);
    let before = fs::read(&source).unwrap();
    let refusal = |input: &Path, format| {
        trouble(
            kernscope("export")
                .arg(input)
                .args(["--format", format, "-o"])
                .arg(&source)
                .output()
                .unwrap(),
        )
    };
    assert!(refusal(&source, "csv").contains("one of the inputs"));
    assert!(refusal(exports.0.path(), "csv").contains("one of the inputs"));
    let mut of_sums = kernscope("export");
    of_sums.arg(fixture("k46_odd.dat")).args(["--format", "perfetto", "-o", "-"]);
    assert!(trouble(of_sums.output().unwrap()).contains("holds no trace"));
    assert_eq!(fs::read(&source).unwrap(), before);
}

#[test]
fn a_failed_export_through_a_link_keeps_the_old_file() {
    let sandbox = crate::sandbox::Sandbox::new();
    let export = "kernscope export $PROGRAMS/../fixtures/format-1.ksp --format csv -o link";
    sandbox.ok(&format!("ln -s file link; {}; cp file before", export.replace("csv", "cali")));
    assert_eq!(sandbox.shell(&format!("trap '' XFSZ; ulimit -f 0; {export}")).code, Some(2));
    sandbox.ok("test -s file && cmp file before");
    sandbox.ok(&format!("{export} && test -L link && grep -q total_ns file"));
}
