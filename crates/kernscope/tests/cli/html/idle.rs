use serde_json::{Value, json};

use super::browser::Browser;
use super::{DETAILS, OPEN_TAB, SELECTED_ROW, data};
use crate::sandbox::{Sandbox, number};

/// A PyTorch trace of eight steps. In step N, `tokenize` keeps the GPU waiting for N × 100 µs.
pub fn save_trace(sandbox: &Sandbox) {
    let event = |category: &str, name: &str, at: u64, us: u64, args: Value| {
        let (pid, tid) = if category == "kernel" { (0, 7) } else { (50, 50) };
        json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": at, "dur": us, "args": args})
    };
    let (mut events, mut at) = (Vec::new(), 1000);
    for step in 1..=8 {
        let (wait, kernel) = (100 * step, if step % 2 == 0 { "even_gemm" } else { "odd_gemm" });
        let ids = json!({"correlation": step, "device": 0, "stream": 7});
        events.extend([
            event("python_function", "/app/train.py(3): tokenize", at, wait, json!({})),
            event("python_function", "/app/train.py(9): forward", at + wait, 30, json!({})),
            event("cpu_op", "aten::mm", at + wait + 1, 28, json!({})),
            event("cuda_runtime", "cudaLaunchKernel", at + wait + 10, 10, ids.clone()),
            event("kernel", kernel, at + wait + 20, 10, ids),
        ]);
        at += wait + 30;
    }
    events.push(event("python_function", "/app/train.py(20): main", 999, at - 998, json!({})));
    sandbox.write("t.json", json!({"schemaVersion": 1, "traceEvents": events}).to_string());
    sandbox.ok("kernscope report t.json --html t.html");
}

fn gap_lengths(page: &Value) -> Vec<u64> {
    let tracks = page["timeline"]["tracks"].as_array().unwrap();
    let track = tracks.iter().find(|track| track["holds"] == "idle").unwrap();
    let gaps = track["gaps"].as_array().unwrap().iter();
    gaps.skip((track["has_lead_in"] == true).into()).map(|gap| number(&gap[1]) / 1000).collect()
}

#[test]
fn the_header_has_no_share_for_work_that_outlasts_its_region() {
    let sandbox = Sandbox::new();
    let ids = json!({"correlation": 1, "device": 0, "stream": 7});
    let events = json!([
        {"ph": "X", "cat": "user_annotation", "name": "step", "pid": 50, "tid": 50, "ts": 0, "dur": 100},
        {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 50, "tid": 50, "ts": 10, "dur": 10, "args": ids},
        {"ph": "X", "cat": "kernel", "name": "long", "pid": 0, "tid": 7, "ts": 100, "dur": 900, "args": ids},
    ]);
    sandbox.write("t.json", json!({"schemaVersion": 1, "traceEvents": events}).to_string());
    for (options, share) in [("", "90.0%"), ("--within step", "")] {
        sandbox.ok(&format!("kernscope report t.json {options} --html t.html"));
        let page = data(&sandbox, "t.html");
        let figures = page["header"]["figures"].as_array().unwrap();
        assert_eq!(figures.iter().find(|it| it["label"] == "GPU busy").unwrap()["note"], share);
    }
}

#[test]
fn the_first_screen_says_why_the_gpu_waited_and_leads_to_the_gap() {
    let sandbox = Sandbox::new();
    save_trace(&sandbox);
    let mut browser = Browser::start();
    browser.open(&sandbox.path("t.html")).shows(OPEN_TAB, "Overview");
    browser.shows(".card", "The GPU was busy for 80.0 µs, and idle for 3.64 ms");
    browser.shows(
        ".findings",
        "up to 3.50 ms The GPU is idle while the host runs the code at ~train.py:3",
    );
    browser.choose("See the idle time").shows(SELECTED_ROW, "3.50 ms 7 host code ~train.py:3");
    browser.shows(DETAILS, "~ means near this line");
    browser.choose("Show a gap").shows(OPEN_TAB, "Timeline");
    browser.shows(DETAILS, "GPU idle for 820 µs").shows(DETAILS, "Waiting for host code");
    browser.shows(".parts", "800 µs host code train.tokenize");

    browser
        .press("n n n n n n")
        .shows(DETAILS, "idle for 220 µs")
        .shows(".parts", "200 µs host code train.tokenize");
    browser.press("ArrowUp").shows(DETAILS, "Thread 50");
    browser.press("ArrowUp ArrowUp ArrowUp").shows(DETAILS, "main function");
    browser
        .choose("Longest gap")
        .press("ArrowUp")
        .click_chart(0.85, 178)
        .shows(DETAILS, "idle for 820 µs");

    browser.choose("Flame graph").choose("By call stack").choose("Host time");
    browser.search("tokenize").shows(DETAILS, "Width 3.60 ms");
    browser.press("Home").shows(DETAILS, "The whole run Width 3.84 ms");
}

#[test]
fn gaps_add_up_and_work_that_is_filtered_out_makes_none() {
    let sandbox = Sandbox::new();
    save_trace(&sandbox);
    assert_eq!(gap_lengths(&data(&sandbox, "t.html")), [220, 320, 420, 520, 620, 720, 820]);
    sandbox.ok("kernscope report t.json --exclude odd_gemm --html t.html");
    let page = data(&sandbox, "t.html");
    assert_eq!(gap_lengths(&page), [220, 320, 420, 520, 620, 720, 820]);
}

#[test]
fn the_stack_track_has_the_users_calls_and_the_library_functions_that_they_make() {
    let sandbox = Sandbox::new();
    let calls = [
        ("/app/train.py(20): main", 0, 100),
        ("inspect.py(3): signature", 10, 20),
        ("inspect.py(9): _signature_from_callable", 11, 18),
        ("torch/nn/modules/module.py(5): _call_impl", 40, 50),
        ("/app/train.py(9): forward", 45, 40),
    ];
    let event = |category, (name, at, us)| json!({"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1, "ts": at, "dur": us});
    let mut events = calls.map(|call| event("python_function", call)).to_vec();
    events.push(event("cpu_op", ("aten::mm", 50, 10)));
    sandbox.write("t.json", json!({"schemaVersion": 1, "traceEvents": events}).to_string());
    for (input, lengths_us) in
        [("t.json", [&[100][..], &[20, 40]]), ("t.json --from 40us --to 65us", [&[25], &[20]])]
    {
        sandbox.ok(&format!("kernscope report {input} --html t.html"));
        let track = &data(&sandbox, "t.html")["timeline"]["tracks"][0];
        let lengths = |lane: &Value| {
            Vec::from_iter(lane["lengths"].as_array().unwrap().iter().map(|it| number(it) / 1000))
        };
        let lanes: Vec<Vec<u64>> = track["lanes"].as_array().unwrap().iter().map(lengths).collect();
        assert!(track["holds"] == "stack" && lanes == lengths_us, "{input}: {track}");
    }
}
