//! Sampling. The programs use known amounts of processor time, so a busy machine changes no figure.

#[cfg(target_arch = "aarch64")]
mod arm;
mod comparing;
mod elsewhere;
mod findings;
mod guest;
mod lines;
mod ranks;
mod system;
mod teams;

use serde_json::Value;

use crate::sandbox::{Report, Sandbox, line, number};

const MS: u64 = 1_000_000;

/// Its `app` has one parallel region, in which all threads but the first sleep.
fn built_with_sleeping_worker(ms: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = "#include <omp.h>\n#include <unistd.h>\nint main(void) {\n\
        #pragma omp parallel\nif (omp_get_thread_num()) usleep(MS * 1000);\n}\n";
    sandbox.write("a.c", source);
    sandbox.ok(&format!("gcc -g -O2 -fopenmp -DMS={ms} a.c -o app"));
    sandbox
}

/// The rows of a list that are at a marked line of a program in `sampled`.
fn at<'a>(report: &'a Report, key: &str, program: &str, mark: &str) -> Vec<&'a Value> {
    let wanted = line(&format!("sampled/{program}"), mark);
    let is_there = |row: &&Value| {
        row["line"] == wanted && row["file"].as_str().is_some_and(|file| file.ends_with(program))
    };
    report.list(key).iter().filter(is_there).collect()
}

fn ms(rows: &[&Value], key: &str) -> u64 {
    rows.iter().map(|row| number(&row[key])).sum::<u64>() / MS
}

#[track_caller]
fn assert_cpu(report: &Report, program: &str, mark: &str, expected_ms: u64) {
    let found = ms(&at(report, "lines", program, mark), "cpu_ns");
    assert!(
        found.abs_diff(expected_ms) <= expected_ms / 4 + 12,
        "{mark}: {found} in {}",
        report.0["lines"]
    );
}

/// A part of the breakdown, once that has been checked to add up to the run.
#[track_caller]
fn part_ms(report: &Report, category: &str) -> u64 {
    let parts = report.list("breakdown");
    if report.0["ranks"] == 1 {
        assert_eq!(
            parts.iter().map(|it| number(&it["total_ns"])).sum::<u64>(),
            report.0["wall_ns"]
        );
    }
    ms(&Vec::from_iter(parts.iter().filter(|it| it["category"] == category)), "total_ns")
}
