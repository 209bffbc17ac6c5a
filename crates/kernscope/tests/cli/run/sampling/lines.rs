use serde_json::json;

use super::{MS, assert_cpu, at, ms, part_ms};
use crate::sandbox::{NEWEST_PYTHON, Sandbox, number};

fn phases(compiler: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{compiler} -g -fopenmp -pthread $PROGRAMS/sampled/phases.c -o app"));
    sandbox
}

#[test]
fn each_phase_has_its_line_and_the_parts_add_up() {
    // Without optimisation, every frame needs the frame pointer that a sleeping thread does not show.
    for compiler in ["gcc -O2", "clang-19 -O0"] {
        let sandbox = phases(compiler);
        let report = sandbox.profile("./app");
        for (mark, ms) in [("serial", 240), ("recursive", 120), ("worker", 160), ("inside", 160)] {
            assert_cpu(&report, "phases.c", mark, ms);
        }
        let rows = |mark| at(&report, "lines", "phases.c", mark);
        assert!(ms(&rows("brief"), "cpu_ns") > 100, "threads shorter than a period are missed");
        assert!(rows("library").iter().any(|row| row["via"] == "memset"), "{:?}", rows("library"));
        assert!(rows("inside").iter().all(|row| row["in_kernel"] == true));
        assert_eq!(rows("serial")[0]["in_kernel"], false);
        assert!(ms(&rows("sleep"), "blocked_ns") > 250, "{}", report.0["lines"]);
        assert!(part_ms(&report, "blocked") > 600 && part_ms(&report, "kernels") >= 80);
        assert!((400..650).contains(&part_ms(&report, "host_code")), "{}", report.0["breakdown"]);

        let outer = report.row("functions", json!({ "function": "outer" }));
        assert!(number(&outer["total_ns"]) - number(&outer["kernel_ns"]) > 480 * MS, "{outer}");
        let callers = sandbox.ok("kernscope report p.ksp --view callers").out;
        assert!(callers.contains("│ ├ serial") || callers.contains("│ └ serial"), "{callers}");
        let first = sandbox.ok("kernscope report p.ksp").out;
        assert!(
            ["Blocked", "█", "estimated from", "threads"].iter().all(|it| first.contains(it)),
            "{first}"
        );
        report.warns(&[]);
    }
}

#[test]
fn samples_outlive_a_kill_and_can_be_turned_off_or_put_off() {
    let sandbox = phases("gcc -O2");
    sandbox.shell("kernscope run -o killed.ksp ./app kill");
    assert_cpu(&sandbox.report("killed.ksp"), "phases.c", "serial", 240);

    sandbox.shell("kernscope run -o off.ksp --no-sampling ./app kill");
    let off = sandbox.report("off.ksp");
    assert!(off.list("lines").is_empty() && part_ms(&off, "blocked") == 0);
    assert!(part_ms(&off, "host_code") >= 640);

    sandbox.shell("kernscope run -o paused.ksp --start-paused ./app kill");
    assert!(sandbox.report("paused.ksp").list("lines").is_empty());
}

#[test]
fn a_kernel_with_wrong_unwind_rules_keeps_its_caller() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O2 $PROGRAMS/sampled/no_rules.c -o app");
    let report = sandbox.profile("./app");
    assert_cpu(&report, "no_rules.c", "call", 200);
    assert_eq!(at(&report, "lines", "no_rules.c", "call")[0]["via"], "kernel");
}

#[test]
fn every_python_has_its_lines_running_and_asleep() {
    for minor in 10..=NEWEST_PYTHON {
        let report = Sandbox::new()
            .profile(&format!("$TOOLS/python3{minor}/bin/python $PROGRAMS/sampled/script.py"));
        assert_cpu(&report, "script.py", "sum", 120);
        assert_eq!(at(&report, "lines", "script.py", "sum")[0]["function"], "step");
        let asleep_ms = ms(&at(&report, "lines", "script.py", "sleep"), "blocked_ns");
        assert!(asleep_ms > 150, "3.{minor}: {}", report.0["lines"]);
        report.warns(&[]);
    }
}

#[test]
fn julia_has_its_lines_and_names_its_compiler_and_collector() {
    for julia in ["julia110", "julia112"] {
        let report = Sandbox::new()
            .profile(&format!("$TOOLS/{julia}/bin/julia -t 2 $PROGRAMS/sampled/script.jl"));
        let work = at(&report, "lines", "script.jl", "work");
        assert!(ms(&work, "cpu_ns") > 50 && work[0]["function"] == "work", "{}", report.0["lines"]);
        assert!(report.list("lines").iter().all(|row| row["file"] != "none"));
        let is_past_the_end = |row: &&serde_json::Value| {
            row["function"] == "top-level scope" && row["line"].as_u64() > Some(24)
        };
        assert_eq!(report.list("lines").iter().find(is_past_the_end), None);
        let statement = at(&report, "lines", "script.jl", "statement");
        assert!(
            statement.iter().any(|row| row["via"] == "compiling" && row["approximate"] == true)
        );
        let waiting_ms = ms(&at(&report, "lines", "script.jl", "loop"), "blocked_ns");
        assert!(waiting_ms > 250, "{julia}: {}", report.0["lines"]);
        assert!(part_ms(&report, "compiling") > 0 && part_ms(&report, "garbage_collection") > 0);
    }
}

#[test]
fn a_live_report_counts_the_time_since_the_last_launch() {
    let sandbox = Sandbox::new();
    let script = "sleep 0.5; kernscope report --json live.ksp";
    let ran =
        sandbox.ok(&format!("kernscope run -o live.ksp --no-sampling -- sh -c '{script}; true'"));
    let live: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert!(number(&live["wall_ns"]) >= 500 * MS, "{live}");
}

#[test]
fn a_long_run_is_sampled_less_often_and_keeps_its_time() {
    let sandbox = Sandbox::new();
    let source = "#include \"burn.h\"\nint main(void) {\nBURN(4200);\nBURN(1000);\n}\n";
    sandbox.write("a.c", source);
    sandbox.ok("gcc -g -O2 -I$PROGRAMS/sampled a.c -o app");
    let report = sandbox.profile("./app");
    let late: Vec<_> = report.list("lines").iter().filter(|row| row["line"] == 4).collect();
    let samples: u64 = late.iter().map(|row| number(&row["samples"])).sum();
    assert!(ms(&late, "cpu_ns").abs_diff(1000) < 100 && samples < 190, "{late:?}");
}
