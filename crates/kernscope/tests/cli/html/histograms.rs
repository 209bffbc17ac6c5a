use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{data, node, save};
use crate::sandbox::{Sandbox, number};

/// The start, end and count of each bucket, by the rule in docs/profile-format.md.
fn buckets(histogram: &Value) -> Vec<(f64, f64, u64)> {
    let edge = |bucket: u64| {
        let step = bucket << number(&histogram["shift"]);
        2f64.powi(step as i32 / 64) * (1.0 + (step % 64) as f64 / 64.0)
    };
    let counts = histogram["counts"].as_array().unwrap().iter().map(number);
    let numbered = (number(&histogram["first"])..).zip(counts);
    numbered.map(|(bucket, count)| (edge(bucket), edge(bucket + 1), count)).collect()
}

/// Checks each row's histogram against the launches of the same profile's trace.
#[track_caller]
fn check_against_trace(sandbox: &Sandbox, profile: &str) {
    let report = sandbox.report(&format!("{profile} --view trace --html p.html"));
    let mut times: BTreeMap<String, Vec<f64>> = BTreeMap::new();
    for launch in report.list("trace") {
        let ns = launch["device_ns"].as_f64().or(launch["host_ns"].as_f64());
        times.entry(format!("{} {}", launch["name"], launch["line"])).or_default().extend(ns);
    }
    let (page, mut checked) = (data(sandbox, "p.html"), 0);
    for row in page["sections"][0]["rows"].as_array().unwrap() {
        let subject = &page["subjects"][number(&row["subject"]) as usize];
        let times = &times[&format!("{} {}", subject["name"], subject["line"])];
        let below = |ns: f64| times.iter().filter(|&&it| it < ns).count() as u64;
        let mut so_far = 0;
        for (start, end, count) in buckets(&row["spread"]["histogram"]) {
            // The recorder knows its clock's rate better at the end than while it counts.
            assert!(below(start * 0.99 - 1.0) <= so_far, "{row} {times:?}");
            so_far += count;
            assert!(below(end * 1.01 + 1.0) >= so_far, "{row} {times:?}");
        }
        assert_eq!(so_far, times.len() as u64);
        checked += 1;
    }
    assert!(checked > 0);
}

#[test]
fn histograms_hold_the_launches_of_the_trace() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/replay.c -o replay");
    let log: String =
        (0..100).map(|at| format!("openmp\n{}", "sleep 1\n".repeat(at / 99))).collect();
    sandbox.write("log", log);
    sandbox.ok("kernscope run --trace -o p.ksp ./replay < log");
    check_against_trace(&sandbox, "p.ksp");
    sandbox.ok("kernscope run --trace -o q.ksp ./replay < log");
    check_against_trace(&sandbox, "p.ksp q.ksp");
    check_against_trace(&sandbox, "$PROGRAMS/../cli/import/fixtures/nvprof_trace.txt");

    sandbox.ok("kernscope run --repeat 2 -o p.ksp --html p.html sh -c './replay < log'");
    let page = data(&sandbox, "p.html");
    let buckets = buckets(&page["sections"][0]["rows"][0]["spread"]["histogram"]);
    assert!(page["timeline"].is_null() && buckets.iter().map(|it| it.2).sum::<u64>() == 200);
}

#[test]
fn a_histogram_of_only_some_launches_is_not_shown() {
    let sandbox = Sandbox::new();
    let mut kernel = node("kernel", "k", "host", 1, None);
    save(&sandbox, "without.ksp", &json!({"nodes": [kernel]}));
    kernel["histogram"] = json!({"shift": 6, "first": 19, "counts": [1]});
    save(&sandbox, "with.ksp", &json!({"nodes": [kernel]}));
    sandbox.ok("cp with.ksp again.ksp");
    let counts = |profiles: &str| {
        sandbox.ok(&format!("kernscope report {profiles} --html p.html"));
        data(&sandbox, "p.html")["sections"][0]["rows"][0]["spread"]["histogram"]["counts"].take()
    };
    assert_eq!(counts("with.ksp again.ksp"), json!([2]));
    assert_eq!(counts("with.ksp without.ksp"), Value::Null);
}
