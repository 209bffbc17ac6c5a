use serde_json::json;

use crate::sandbox::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/import/fixtures");

#[test]
fn pytorchs_tensors_go_by_their_operator_and_add_up_to_its_own_totals() {
    let report = Sandbox::new().report(&format!("{FIXTURES}/pytorch_memory.json"));
    report.row("memory", json!({ "space": "PyTorch GPU", "peak_bytes": 7168, "pool_bytes": 16384, "allocations": 2 }));
    let rows = [
        ("aten::linear", json!("forward"), 1024, 0),
        ("aten::softmax", json!("loss"), 2048, 2048),
        ("(from before the trace)", json!(null), 4096, 3584),
    ];
    for (name, function, at_peak, left) in rows {
        report.row("allocations", json!({ "name": name, "function": function, "at_peak_bytes": at_peak, "unfreed_bytes": left }));
    }
    let failure = &report.0["out_of_memory"];
    assert_eq!(
        json!([failure["request"]["name"], failure["held_bytes"], failure["fatal"]]),
        json!(["aten::mm", 5632, true])
    );
}

#[test]
fn the_events_of_nsys_have_their_calls_and_those_calls_time() {
    let sandbox = Sandbox::new();
    let script = std::fs::read_to_string(format!("{FIXTURES}/nsys_memory.sql")).unwrap();
    rusqlite::Connection::open(sandbox.path("a.sqlite")).unwrap().execute_batch(&script).unwrap();
    let report = sandbox.report("a.sqlite");
    report.row("memory", json!({ "space": "CUDA device", "peak_bytes": 3016 }));
    report.row("allocations", json!({ "name": "cudaMalloc in setup", "count": 2, "at_peak_bytes": 3000, "total_ns": 600 }));
    report.row("allocations", json!({ "name": "table", "unfreed_bytes": 16 }));
    report.row("allocations", json!({ "space": "CUDA pinned", "name": "cudaMallocHost in setup" }));
}

#[test]
fn a_rewritten_number_is_read_and_an_event_with_no_address_is_warned_of() {
    let sandbox = Sandbox::new();
    let trace = std::fs::read_to_string(format!("{FIXTURES}/pytorch_memory.json")).unwrap();
    let rewritten = trace.replace(": 2048,", ": 2048.0,").replace(": 9000,", ": \"9000\",");
    sandbox.write("a.json", rewritten.replace("\"Addr\": 100, ", ""));
    let report = sandbox.report("a.json");
    report.row("allocations", json!({ "name": "aten::softmax", "at_peak_bytes": 2048 }));
    assert!(report.0["warnings"].to_string().contains("are left out (1 of them)"));
}
