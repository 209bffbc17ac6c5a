use serde_json::{Value, json};

use super::{adding_up, sum};
use crate::sandbox::{Report, Sandbox, line, number};

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g $PROGRAMS/idle.c -lOpenCL -o app");
    sandbox
}

fn recorded(sandbox: &Sandbox, command: &str) -> Report {
    sandbox.ok(&format!("kernscope run -o p.ksp {command}"));
    adding_up(sandbox.report("p.ksp"))
}

#[test]
fn a_run_with_no_trace_blames_its_gaps_at_their_lines() {
    let sandbox = built();
    let report = recorded(&sandbox, "./app host_code");
    let device = report.row("devices", json!({ "device": 0 }));
    assert_eq!(device["busy_ns"], report.kernel("spin")["total_ns"]);
    // On a busy machine samples miss some of the host code, which then stays with the next launch.
    let in_host_code = |wanted: fn(&Value) -> bool| {
        let rows = report.list("idle").iter().filter(|row| row["cause"] == "host_code");
        rows.filter(|row| wanted(row)).map(|row| number(&row["total_ns"])).sum::<u64>()
    };
    assert!(in_host_code(|_| true) > 24 * 19_000_000, "{}", report.0["idle"]);
    assert!(in_host_code(|row| row["function"] == "prepare") > 120_000_000, "{}", report.0["idle"]);
    report.row("idle", json!({ "cause": "synchronisation", "line": line("idle.c", "step_wait") }));
    report.row("findings", json!({ "rule": "idle_behind_host_code", "function": "prepare" }));

    let copies = recorded(&sandbox, "--repeat 2 ./app small_copies");
    copies.row("findings", json!({ "rule": "small_copies", "line": line("idle.c", "small_copy") }));
}

#[test]
fn a_gap_counts_once_and_held_work_is_no_slow_launch() {
    let sandbox = built();
    let report = recorded(&sandbox, "./app one_gap");
    assert_eq!(report.list("idle").iter().map(|row| number(&row["gaps"])).max(), Some(1));
    let report = recorded(&sandbox, "./app held");
    let held = report.row("idle", json!({ "cause": "user_event", "name": "spin" }));
    assert!(number(&held["total_ns"]) > 4 * 19_000_000, "{held}");
}

#[test]
fn the_union_of_two_queues_is_that_of_their_trace() {
    let sandbox = built();
    let report = recorded(&sandbox, "--trace ./app two_queues");
    let busy_ns = sum(report.list("devices"), "busy_ns");
    assert!(busy_ns <= sum(report.list("kernels"), "total_ns").min(number(&report.0["wall_ns"])));
    let traced_ns = sum(adding_up(sandbox.report("p.ksp --from 0")).list("devices"), "busy_ns");
    assert!(traced_ns.abs_diff(busy_ns) < busy_ns / 4, "{traced_ns} against {busy_ns}");
}

#[test]
fn processes_that_take_turns_share_a_device() {
    let report = recorded(&built(), "sh -c './app tiny_kernels fixed; ./app tiny_kernels fixed'");
    report.row("devices", json!({ "busy_ns": sum(report.list("kernels"), "total_ns") }));
}

#[test]
fn a_pause_is_not_idle_time() {
    let report = recorded(&built(), "./app paused");
    assert_eq!(report.calls("spin"), 2);
    assert!(sum(report.list("idle"), "total_ns") < number(&report.0["paused_ns"]) / 2);
}

fn on_stand_in(library: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "gcc -w -shared -fPIC {library} && gcc -g $PROGRAMS/gpu_idle.c lib*.so* -Wl,-rpath,$PWD -o app"
    ));
    sandbox
}

#[test]
fn cudas_gaps_are_set_against_the_hosts_calls() {
    let sandbox =
        on_stand_in("$PROGRAMS/fake_cuda.c -I$PACKAGES/nvidia/cu13/include -o libcupti.so.13");
    let report = recorded(&sandbox, "./app real");
    report.row("devices", json!({ "busy_ns": 13_000_000, "exposed_communication_ns": 3_000_000 }));
    let own = report.list("idle").iter().filter(|row| row["cause"] == "host_code");
    let own_ns: u64 = own.map(|row| number(&row["total_ns"])).sum();
    assert!(own_ns > 10 * 4_900_000, "{}", report.0["idle"]);
    report.row("idle", json!({ "cause": "synchronisation", "line": line("gpu_idle.c", "wait") }));
}

#[test]
fn hips_work_counts_once_where_it_overlaps() {
    // This stand-in starts all its kernels at one instant.
    let sandbox = on_stand_in("$PROGRAMS/fake_rocprofiler.c -DMAJOR=1 -o librocprofiler-sdk.so.1");
    let report = recorded(&sandbox, "./app");
    report.row("devices", json!({ "busy_ns": 3_000_000, "span_ns": 3_000_000 }));
}

#[test]
fn a_kernel_that_is_compiled_at_its_first_launch_is_no_slow_launch() {
    let sandbox = Sandbox::new();
    let kernel = |name| format!("kernel void {name}(global float *x) {{ x[get_global_id(0)]++; }}");
    sandbox.write("k.cl", kernel("flux") + &kernel("halo"));
    sandbox.ok("gcc -O2 -g $PROGRAMS/opencl_file.c -lOpenCL -o app");
    let live = recorded(&sandbox, "--trace env POCL_CACHE_DIR=$PWD/empty ./app k.cl");
    for report in [live, sandbox.report("p.ksp --from 0")] {
        let compiling = report.row("idle", json!({ "cause": "compilation", "name": "halo" }));
        assert!(compiling["gaps"] == 1 && number(&compiling["total_ns"]) > 10_000_000);
    }
}
