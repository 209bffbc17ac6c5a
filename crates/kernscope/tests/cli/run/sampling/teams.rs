use std::collections::BTreeSet;

use serde_json::json;

use super::{at, built_with_sleeping_worker, ms};
use crate::sandbox::{Sandbox, line, number};

fn check_parts(compiler: &str) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{compiler} -g -O2 -fopenmp $PROGRAMS/sampled/teams.c -o app"));
    let report = sandbox.profile("--trace ./app");
    let uneven = at(&report, "kernels", "teams.c", "uneven")[0];
    let waiting = number(&uneven["waiting_ns"]) as f64 / number(&uneven["thread_ns"]) as f64;
    assert!((0.55..0.9).contains(&waiting), "{uneven}");

    let expected = [
        ("static", "omp for", 120),
        ("dynamic", "omp for", 100),
        ("barrier", "omp barrier", 100),
        ("critical", "omp critical", 30),
        ("lock", "omp lock", 30),
        ("sections", "omp sections", 40),
        ("outer_task", "omp task", 30),
        ("inner_task", "omp task", 180),
    ];
    for (mark, name, least_ms) in expected {
        let mut rows = at(&report, "parts", "teams.c", mark);
        rows.retain(|row| row["name"] == name);
        assert!(ms(&rows, "total_ns") >= least_ms, "{mark}: {:#}", report.0["parts"]);
    }
    let outer_task = at(&report, "parts", "teams.c", "outer_task")[0];
    assert!(outer_task["calls"] == 3 && ms(&[outer_task], "total_ns") < 180, "{outer_task}");
    let is_estimate = !at(&report, "parts", "teams.c", "static")[0]["samples"].is_null();
    assert_eq!(is_estimate, compiler == "gcc");

    let trace = sandbox.report("p.ksp --view trace");
    let workers = trace.list("trace").iter().filter(|launch| launch["name"] == "omp thread");
    assert_eq!(workers.count(), 3 + 1);
}

#[test]
fn loops_tasks_and_waits_have_their_lines_with_gcc() {
    check_parts("gcc");
}

#[test]
fn loops_tasks_and_waits_have_their_lines_with_clang() {
    check_parts("clang-19");
}

#[test]
fn spinning_is_no_work() {
    let sandbox = built_with_sleeping_worker(400).with("OMP_WAIT_POLICY", "active");
    let report = sandbox.profile("./app");
    let working_ms = ms(&Vec::from_iter(report.list("lines")), "cpu_ns");
    assert!(working_ms < 30 && number(&report.0["spinning_ns"]) > 0, "{}", report.0["lines"]);
}

#[test]
fn an_openacc_loop_has_its_line() {
    let sandbox = Sandbox::new();
    let source = "program a\nreal(8) :: x(1000) = 1\ndo k = 1, 20\n!$acc parallel loop async(1)\n\
        do i = 1, size(x)\nx(i) = sqrt(x(i) + k)\nend do\nend do\n!$acc wait\nprint *, x(1)\nend\n";
    sandbox.write("a.f90", source);
    sandbox.ok("gfortran -g -O2 -fopenacc -foffload=disable a.f90 -o app");
    sandbox.profile_unchanged("./app").row("kernels", json!({ "line": 4, "calls": 20 }));
}

#[test]
fn a_loop_is_at_its_directive_whatever_was_inlined_into_its_bound() {
    let sandbox = Sandbox::new();
    sandbox.write("graph.h", "struct Graph {\nlong n;\nlong size() const { return n; }\n};\n");
    let source = "#include <unistd.h>\n#include \"graph.h\"\n\
        [[gnu::noipa]] void sweep(const Graph &graph) {\n\
        #pragma omp parallel num_threads(2)\n{\n#pragma omp for schedule(dynamic, 2)\n\
        for (long at = 0; at < graph.size(); at++) usleep(1000);\n\
        long size = graph.size();\n#pragma omp for\nfor (long at = 0; at < size; at++) usleep(at);\n\
        usleep(1);\n}\n}\nint main() { sweep({8}); }\n";
    sandbox.write("a.cpp", source);
    sandbox.ok("g++ -g -O2 -fopenmp a.cpp -o app");
    let report = sandbox.profile("./app");
    report.row("parts", json!({ "name": "omp for", "line": 6, "function": "sweep" }));
    let is_in_header = |it: &serde_json::Value| it["file"].as_str().unwrap().ends_with("graph.h");
    assert!(!report.list("parts").iter().any(is_in_header), "{}", report.0["parts"]);
}

#[test]
fn a_barrier_that_gcc_shares_among_loops_has_all_their_lines() {
    let sandbox = Sandbox::new();
    let marks = ["first", "second", "third", "last"].map(|it| line("sampled/barriers.f90", it));
    for level in ["-O0", "-O2", "-O3", "-Os"] {
        sandbox.ok(&format!("gfortran -g {level} -fopenmp $PROGRAMS/sampled/barriers.f90 -o app"));
        let report = sandbox.profile("./app");
        let mut found = BTreeSet::new();
        for row in report.list("parts").iter().filter(|it| it["name"] == "omp barrier") {
            let candidates = row["candidates"].as_array().into_iter().flatten().map(number);
            found.extend(candidates.chain(row["line"].as_u64()));
            // Both threads wait at each of ten turns, and at the last loop after all three branches.
            let most = if row["line"] == marks[3] { 60 } else { 20 };
            assert!(row["line"].is_null() || number(&row["calls"]) <= most, "{level}: {row}");
        }
        assert_eq!(found, BTreeSet::from(marks), "{level}: {:#}", report.0["parts"]);
    }
}
