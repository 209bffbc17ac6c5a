use serde_json::json;

use crate::sandbox::{Sandbox, line, number};

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g $PROGRAMS/opencl.c -lOpenCL -o app");
    // For the runs without kernscope, in which the program still wants a Kokkos tool.
    sandbox.write(
        "none.c",
        "void kokkosp_push_profile_region() {} void kokkosp_pop_profile_region() {}",
    );
    sandbox.ok("gcc -shared none.c -o none.so");
    sandbox.with("KOKKOS_TOOLS_LIBS", "./none.so")
}

#[test]
fn a_program_that_asks_for_no_profiling_gets_device_times_and_cannot_tell() {
    let sandbox = built();
    for mode in ["old", "new"] {
        let report = sandbox.profile_unchanged(&format!("./app {mode}"));
        for (mark, calls) in [("loop", 4), ("single", 1), ("timed", 1)] {
            let row = report.site("opencl.c", mark, "main", calls);
            assert!(
                row["name"] == "spin"
                    && row["clock"] == "device"
                    && number(&row["min_ns"]) > 100_000,
                "{row}"
            );
        }
        assert_eq!(report.calls("spin"), 6, "a refused launch is none");
        let at = |mark| line("opencl.c", mark);
        report.row(
            "copies",
            json!({ "name": "write buffer", "line": at("write"), "clock": "device", "bytes": 256 }),
        );
        report.row("copies", json!({ "name": "map buffer", "line": at("map"), "clock": "device" }));
        report.row(
            "api_calls",
            json!({ "name": "clFinish", "line": at("finish"), "clock": "host", "calls": 1 }),
        );
        report.row(
            "api_calls",
            json!({ "name": "clEnqueueNDRangeKernel", "line": at("loop"), "calls": 4 }),
        );
        report.warns(&[]);
    }
}

#[test]
fn the_time_is_the_events_own() {
    let sandbox = built();
    let out = sandbox.ok("kernscope run -o p.ksp ./app own_time").out;
    let own: u64 = out.lines().last().unwrap().parse().unwrap();
    assert_eq!(sandbox.report("p.ksp").site("opencl.c", "timed", "main", 1)["total_ns"], own);
}

#[test]
fn a_region_has_the_device_time_of_work_that_ran_after_it() {
    let sandbox = built();
    sandbox.profile("--trace ./app");
    let report = sandbox.report("p.ksp --view trace");
    let (region, kernel) = (report.node(&["queue up"]), report.node(&["queue up", "queue up_k"]));
    assert_eq!(region["device_ns"], report.site("opencl.c", "loop", "main", 4)["total_ns"]);
    assert_eq!(
        number(&region["total_ns"]) - number(&kernel["total_ns"]),
        number(&region["self_ns"])
    );

    let launches: Vec<_> =
        report.list("trace").iter().filter(|it| it["line"] == line("opencl.c", "loop")).collect();
    assert_eq!(
        launches.iter().map(|it| number(&it["device_ns"])).sum::<u64>(),
        region["device_ns"]
    );
    assert!(launches.iter().all(|it| it["grid"] == json!([64, 1]) && it["block"] == json!([8, 1])));
    assert!(number(&launches[1]["device_start_ns"]) > number(&launches[3]["start_ns"]));
    assert!(
        sandbox.ok("kernscope report p.ksp --view trace").out.contains("global 64×1, local 8×1")
    );
}

#[test]
fn nothing_is_lost_to_an_exit_without_finish_or_a_kill_after_one() {
    let sandbox = built();
    for mode in ["unfinished", "killed"] {
        sandbox.shell(&format!("POCL_KERNEL_CACHE=0 kernscope run -o p.ksp ./app {mode}"));
        let report = sandbox.report("p.ksp");
        assert!(number(&report.site("opencl.c", "loop", "main", 4)["min_ns"]) > 0);
        assert_eq!(report.0["exit_code"] == 0, mode == "unfinished");
        report.warns(&[]);
    }
}

#[test]
fn work_that_can_never_run_does_not_hold_up_the_exit() {
    let report = built().profile("./app blocked");
    assert_eq!(report.site("opencl.c", "loop", "main", 4)["total_ns"], json!(null));
    report.warns(&["no time for 4 of the launches"]);
}

#[test]
fn a_kokkos_loop_takes_the_time_of_its_device_kernel() {
    let report = built().profile("./app kokkos");
    assert_eq!((report.calls("spin"), report.calls("loop")), (5, 1));
    assert_eq!(report.kernel("loop")["clock"], "device");
}

#[test]
fn clpeak_is_timed_and_named_by_address() {
    let report = Sandbox::new().profile("clpeak --kernel-latency");
    let kernels = report.list("kernels");
    assert_eq!(kernels.iter().map(|row| number(&row["calls"])).sum::<u64>(), 20_002);
    for row in kernels {
        assert!(row["clock"] == "device" && row["approximate"] == true, "{row}");
        assert!(row["address"].as_str().unwrap().starts_with("clpeak+0x"), "{row}");
    }
    report.warns(&["20002 launches from clpeak have no line"]);
}
