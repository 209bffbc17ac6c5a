use serde_json::{Value, json};

use super::assert_near;
use crate::sandbox::{Report, Sandbox};

fn report_of(name: &str, text: impl AsRef<[u8]>) -> Report {
    let sandbox = Sandbox::new();
    sandbox.write(name, text);
    sandbox.report(name)
}

fn fixture(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/rates/fixtures");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

#[test]
fn ncus_counters_give_bytes_operations_and_the_peak() {
    for name in ["ncu_roofline.csv", "ncu_roofline.txt"] {
        let report = report_of(name, fixture(name));
        let triad = report.row("rates", json!({ "name": "triad", "calls": 1, "on": "device" }));
        assert_near(&triad["bytes_per_s"], 1.2e12);
        assert_near(&triad["flops_per_s"], 100e9);
        assert_near(&triad["bandwidth_share"], 1.2e12 / 1555.2e9);
        assert_near(&triad["fp64_share"], 100e9 / 9.746e12);
        // Its tensor cores were at work, and nothing counted their operations.
        let gemm = report.row("rates", json!({ "name": "gemm", "flops": null }));
        assert_near(&gemm["bytes"], 2e6);
        report.row("peaks", json!({ "name": "NVIDIA A100-SXM4-40GB" }));
    }
}

#[test]
fn ncus_details_give_the_peak_by_the_share_of_it() {
    let header = r#""ID","Kernel Name","Metric Name","Metric Unit","Metric Value""#;
    let metrics = [
        ("Duration", "usecond", "20.00"),
        ("Memory Throughput", "%", "70.00"),
        ("DRAM Throughput", "%", "50.00"),
        ("Memory Throughput", "Gbyte/second", "450.00"),
        ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", "inst", "1,000"),
        ("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", "inst", "200"),
        ("smsp__sass_thread_inst_executed_op_fmul_pred_on.sum", "inst", "30"),
    ];
    let rows = metrics
        .map(|(name, unit, value)| format!("\n\"0\",\"blur\",\"{name}\",\"{unit}\",\"{value}\""));
    let report = report_of("a.csv", format!("{header}{}\n", rows.concat()));
    let blur = report.row("rates", json!({ "flops": 2230.0 }));
    assert_near(&blur["bytes"], 9e6);
    assert_near(&blur["bandwidth_share"], 0.5);
    let without_multiplies = report_of("a.csv", format!("{header}{}\n", rows[..6].concat()));
    without_multiplies.row("rates", json!({ "flops": null }));
}

#[test]
fn rajaperfs_work_is_its_kernels_and_not_their_groups() {
    let one_pass = fixture("rajaperf.json");
    let report = report_of("a.json", &one_pass);
    let [triad] = report.list("rates") else { panic!("{:?}", report.list("rates")) };
    assert_eq!((&triad["name"], &triad["on"]), (&json!("Stream_TRIAD"), &Value::Null));
    assert_near(&triad["bytes_per_s"], 24e6 * 1000.0 / 0.5);
    assert_near(&triad["flops"], 2.0 * 2e6 * 1000.0);

    let report = report_of("a.json", one_pass.replace("--npasses,1", "--npasses,3"));
    assert_eq!(report.list("rates").len(), 0);
    report.warns(&["--npasses"]);
}

fn event(category: &str, name: &str, at: u64, us: u64, args: Value) -> Value {
    let (pid, tid) = if category == "kernel" { (0, 7) } else { (50, 50) };
    json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": at, "dur": us, "args": args})
}

/// An operator with these shapes, which launches `kernels` of 2 µs each.
fn operator(name: &str, at: u64, shapes: Value, kernels: &[&str]) -> Vec<Value> {
    let values = ["", "", "", "[2, 2]", "[1]", "[1, 1]", "2"];
    let mut events = vec![event(
        "cpu_op",
        name,
        at,
        50,
        json!({"Input Dims": shapes, "Concrete Inputs": values}),
    )];
    for (kernel, id) in kernels.iter().zip(at + 1..) {
        events.push(event("cuda_runtime", "cudaLaunchKernel", id, 1, json!({"correlation": id})));
        events.extend(
            (!kernel.is_empty())
                .then(|| event("kernel", kernel, 2 * id + 900, 2, json!({"correlation": id}))),
        );
    }
    events
}

#[test]
fn pytorchs_operators_are_counted_from_their_shapes() {
    let trace = |events: &[Vec<Value>], devices: Value| {
        let trace = json!({"schemaVersion": 1, "deviceProperties": devices, "traceEvents": events.concat()});
        report_of("t.json", trace.to_string())
    };
    let events = [
        operator(
            "aten::conv2d",
            0,
            json!([[8, 4, 64, 64], [8, 2, 3, 3], [8], [], [], [], []]),
            &[],
        ),
        operator("aten::add", 100, json!([[4], [100, 4], []]), &[]),
        operator("aten::addmm", 200, json!([[30], [10, 20], [20, 30], [], []]), &["gemm"]),
        operator("aten::bmm", 300, json!([[2, 10, 20], [2, 20, 30]]), &["split", "reduce"]),
        operator("aten::mm", 400, json!([[10, 20], [20, 30]]), &[""]),
    ];
    let report = trace(&events, json!([{"numSms": 108}]));
    for expected in [
        json!({ "name": "aten::conv2d", "on": "host", "flops": 2359296.0, "total_ns": 50_000, "bytes": null }),
        json!({ "name": "aten::addmm", "on": "device", "flops": 12e3, "total_ns": 2000 }),
        json!({ "name": "gemm", "flops": 12e3, "total_ns": 2000 }),
        json!({ "name": "aten::bmm", "flops": 24e3, "total_ns": 4000 }),
    ] {
        report.row("rates", expected);
    }
    assert_eq!(report.list("rates").len(), 4);

    assert_eq!(trace(&events[..1], json!([])).list("rates").len(), 1);
    let untraced_gpu = trace(&events[..1], json!([{"numSms": 108}]));
    assert_eq!(untraced_gpu.list("rates").len(), 0);
    untraced_gpu.warns(&["only that of a launch"]);
}

#[test]
fn pytorchs_table_has_the_counts_themselves() {
    let report = report_of("t.txt", fixture("pytorch_flops.txt"));
    let [product] = report.list("rates") else { panic!("{:?}", report.list("rates")) };
    assert_eq!((&product["name"], &product["on"]), (&json!("aten::mm"), &json!("device")));
    assert_near(&product["flops_per_s"], 2147.484e6 / 400e-6);
}
