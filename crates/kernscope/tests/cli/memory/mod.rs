//! `--view memory`: who held what, in each runtime and in other tools' traces.

mod gpu;
mod kokkos;
mod traces;

use serde_json::{Value, json};

use crate::sandbox::{Report, Sandbox, line};
pub use kokkos::with_views;

/// Checks the one row of a space at a marked line: its count, its part of the peak, and what it left.
#[track_caller]
fn check<'a>(
    report: &'a Report,
    space: &str,
    program: &str,
    mark: &str,
    figures: [u64; 3],
) -> &'a Value {
    let row = report.row("allocations", json!({ "space": space, "line": line(program, mark) }));
    assert_eq!(
        json!([row["count"], row["at_peak_bytes"], row["unfreed_bytes"]]),
        json!(figures),
        "{row}"
    );
    row
}

#[test]
fn opencl_objects_count_until_their_last_reference_or_view_is_released() {
    const PROGRAM: &str = "memory/opencl.c";
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g $PROGRAMS/memory/opencl.c -lOpenCL -o app");
    let report = sandbox.profile("./app");
    check(&report, "OpenCL", PROGRAM, "whole", [1, 4 << 20, 0]);
    check(&report, "OpenCL", PROGRAM, "image", [1, 256 << 10, 256 << 10]);
    let work = check(&report, "OpenCL", PROGRAM, "work", [6, 1 << 20, 0]);
    assert!(work["repeats"] == 5 && work["total_ns"].is_u64(), "{work}");
    check(&report, "OpenCL SVM", PROGRAM, "shared", [1, 8192, 0]);
    assert_eq!(report.list("allocations").len(), 4);

    let ran = sandbox.shell("kernscope run -o p.ksp ./app huge");
    let sentence =
        format!("Out of memory: opencl.c:{} main asked OpenCL for 1.00 PiB", line(PROGRAM, "huge"));
    assert!(ran.code == Some(1) && ran.err.contains(&sentence), "{}", ran.err);
}

#[test]
fn target_maps_are_at_their_pragmas() {
    let sandbox = Sandbox::new().with("LD_LIBRARY_PATH", "/usr/lib/llvm-19/lib");
    sandbox.ok(
        "clang-19 -O2 -g -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu $PROGRAMS/offload.c -o app",
    );
    let report = sandbox.profile("./app");
    assert_eq!(
        check(&report, "OpenMP device", "offload.c", "enter", [1, 8000, 0])["name"],
        "omp target map"
    );
    check(&report, "OpenMP device", "offload.c", "mapped", [1, 0, 0]);
}
