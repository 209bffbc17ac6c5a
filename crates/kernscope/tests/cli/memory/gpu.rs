//! On the stand-ins. The programs of `scripts/gpu-check` try each of CUDA's ways to allocate.

use serde_json::json;

use super::check;
use crate::sandbox::{Sandbox, line};

#[test]
fn a_view_counts_once_a_pool_is_named_and_a_failure_lists_both_layers() {
    const PROGRAM: &str = "memory/layers.c";
    let sandbox = Sandbox::new().with("LD_LIBRARY_PATH", ".");
    sandbox.ok("set -e; cc=\"gcc -O1 -w -I$PACKAGES/nvidia/cu13/include\"
         $cc -shared -fPIC $PROGRAMS/fake_cudart.c -o libcuda.so.1
         $cc -shared -fPIC $PROGRAMS/fake_cupti.c libcuda.so.1 -o libcupti.so.13
         $cc -shared -fPIC $PROGRAMS/memory/pool.c libcuda.so.1 -o libc10_cuda.so
         $cc -g -D_GNU_SOURCE $PROGRAMS/memory/layers.c libc10_cuda.so libcuda.so.1 -o app");
    let report = sandbox.profile("./app");
    report.row("memory", json!({ "space": "Cuda", "peak_bytes": 9 << 20, "allocations": 5 }));
    report
        .row("memory", json!({ "space": "CUDA device", "peak_bytes": 5 << 20, "allocations": 2 }));
    check(&report, "CUDA device", PROGRAM, "raw", [1, 3 << 20, 0]);
    assert_eq!(
        check(&report, "CUDA device", PROGRAM, "pool", [1, 2 << 20, 0])["pool"],
        "PyTorch's pool"
    );
    check(&report, "Cuda", PROGRAM, "field", [1, 8 << 20, 0]);
    assert!(check(&report, "Cuda", PROGRAM, "work", [4, 1 << 20, 0])["total_ns"].is_u64());
    assert_eq!(report.list("allocations").len(), 4);

    sandbox.shell("kernscope run -o p.ksp ./app huge");
    let failure = &sandbox.report("p.ksp").0["out_of_memory"];
    assert_eq!(failure["request"]["line"], line(PROGRAM, "huge"));
    assert_eq!(
        json!([failure["request"]["bytes"], failure["held_bytes"], failure["fatal"]]),
        json!([2u64 << 30, 13 << 20, true])
    );
    assert_eq!(failure["holders"][0]["name"], "field");
}

#[test]
fn each_of_hips_devices_is_a_space() {
    const PROGRAM: &str = "memory/hip.c";
    let sandbox = Sandbox::new();
    sandbox.ok(
        "gcc -O1 -w -shared -fPIC $PROGRAMS/fake_rocprofiler.c -DMAJOR=0 $ROCPROFILER_FLAGS_0 -o librocprofiler-sdk.so &&
         gcc -O1 -g $PROGRAMS/memory/hip.c librocprofiler-sdk.so -Wl,-rpath,$PWD -o app",
    );
    assert_eq!(sandbox.shell("kernscope run -o p.ksp ./app").code, Some(2));
    let report = sandbox.report("p.ksp");
    check(&report, "HIP device 0", PROGRAM, "first", [1, 1 << 20, 0]);
    check(&report, "HIP device 3", PROGRAM, "second", [1, 2 << 20, 2 << 20]);
    check(&report, "HIP pinned", PROGRAM, "staging", [1, 4096, 4096]);
    let failure = &report.0["out_of_memory"];
    assert_eq!(
        json!([failure["request"]["line"], failure["held_bytes"]]),
        json!([line(PROGRAM, "refused"), 2 << 20])
    );
}
