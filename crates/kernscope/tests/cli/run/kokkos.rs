use std::path::Path;

use serde_json::json;

use crate::sandbox::{Report, Sandbox, line, number};

fn check_debians_kokkos(compiler: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{compiler} -O2 -g -std=c++17 -w -I/usr/include/trilinos $PROGRAMS/kokkos.cpp -ltrilinos_kokkoscore -o app"));
    let report = sandbox.profile_unchanged("./app");
    let kernels = [
        ("first", "update", "parallel_for"),
        ("second", "update", "parallel_for"),
        ("functor", "functor", "parallel_for"),
        ("tagged", "Smooth/Pass", "parallel_for"),
        ("worker", "worker", "parallel_for"),
        ("scan", "scan", "parallel_scan"),
        ("reduce", "sum", "parallel_reduce"),
    ];
    for (mark, name, operation) in kernels {
        let row = report.site("kokkos.cpp", mark, "step", 3);
        assert!(row["name"] == name && row["operation"] == operation, "{row}");
    }
    let unlabelled = report.site("kokkos.cpp", "unlabelled", "step", 3);
    assert!(
        unlabelled["full_name"].as_str().unwrap().starts_with("step(Kokkos::View<double*>, "),
        "{unlabelled}"
    );
    assert!(unlabelled["name"].as_str().unwrap().len() < 20, "{unlabelled}");
    report.row(
        "kernels",
        json!({ "file": "solver.cpp", "line": 77, "function": "solve", "calls": 3 }),
    );
    assert_eq!(
        report.kernel("Kokkos::View::initialization [v]")["line"],
        line("kokkos.cpp", "views")
    );
    report.row(
        "copies",
        json!({ "line": line("kokkos.cpp", "copy"), "calls": 3, "bytes": 3 * 2048 }),
    );
    report.row("memory", json!({ "space": "Host", "peak_bytes": 8 << 17 }));
    assert_eq!(report.0["metadata"]["mesh"], "coarse");
    report.row("tree", json!({ "name": "late steps", "kind": "section", "calls": 2 }));
    report.row("tree", json!({ "name": "done", "kind": "mark", "calls": 1 }));
    assert_eq!(report.node(&["step", "step_8"])["other_threads"], true);
    report.warns(&[]);
    sandbox
}

#[test]
fn kokkos_3_with_gcc() {
    let sandbox = check_debians_kokkos("g++");
    // An exception skips the end hook, which must not hide every later kernel.
    let report = sandbox.profile_unchanged("./app throw");
    report.site("kokkos.cpp", "first", "step", 3);
    report.warns(&["A call of `throws`"]);

    sandbox
        .ok("export KOKKOS_PROFILE_LIBRARY=$(kernscope lib) KERNSCOPE_OUTPUT=out; ./app && ./app");
    let report = sandbox.report("out");
    report.site("kokkos.cpp", "first", "step", 3);
    report.warns(&["earlier runs in out were left out"]);
}

#[test]
fn kokkos_3_with_clang() {
    check_debians_kokkos("clang++-19");
}

fn replayer() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/replay.c -o replay");
    sandbox
}

/// What the replay printed, and its report. In `log`, `+N name` and `-N` are a kernel's ends.
fn replay(sandbox: &Sandbox, device: u32, log: &[&str]) -> (String, Report) {
    let expand = |line: &&str| match line.split_at(1) {
        ("+", rest) => rest.replacen(' ', &format!(" dev={device:#x} ptr=0 "), 1).replacen(
            "",
            "begin_parallel_for id=",
            1,
        ),
        ("-", id) => format!("end_parallel_for id={id}"),
        _ => (*line).to_owned(),
    };
    let lines: String = log.iter().map(expand).map(|line| line + "\n").collect();
    sandbox.write("log", format!("init seq=0 version=20240906\nsettings\napi\n{lines}"));
    (sandbox.ok("kernscope run -o p.ksp ./replay < log").out, sandbox.report("p.ksp"))
}

#[test]
fn replays_the_hook_logs_of_kokkos_4() {
    let corpus =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/generated/kokkos");
    if !corpus.is_dir() {
        use std::io::Write;
        return writeln!(std::io::stderr(), "SKIPPED: there is no {}", corpus.display()).unwrap();
    }
    let sandbox = replayer();
    for log in ["k46", "k46_nofence"] {
        let ran = sandbox
            .ok(&format!("kernscope run -o p.ksp ./replay < {}/{log}.hooks.txt", corpus.display()));
        assert_eq!(ran.out, "global fencing 0\n");
        let report = sandbox.report("p.ksp");
        let sum = |list| report.list(list).iter().map(|row| number(&row["calls"])).sum::<u64>();
        assert_eq!((sum("kernels"), sum("fences"), sum("copies")), (24, 38, 4));
        report.row(
            "kernels",
            json!({ "file": "miniapp.cpp", "line": 21, "function": "SetBounds", "calls": 4 }),
        );
        report.row("memory", json!({ "space": "Host", "peak_bytes": (1 << 20) + 4096 }));
        assert_eq!(report.node(&["miniapp.cpp::80::Step", "user physics (no labels)"])["calls"], 2);
        assert_eq!(report.0["metadata"]["Kokkos Version"], "4.6.1");
        assert_eq!(report.calls("par_for_2d::<lambda(int)>"), 2);
        report.warns(&[]);
    }
}

#[test]
fn a_loop_and_its_openmp_region_are_one_row() {
    let (out, report) = replay(&replayer(), 1 << 24, &["+1 loop", "openmp", "-1", "openmp"]);
    assert_eq!(out, "global fencing 0\n");
    assert_eq!((report.calls("loop"), report.calls("omp parallel")), (1, 1));
    assert_eq!(report.node(&["loop"])["children"], json!([]));
    assert!(number(&report.kernel("loop")["total_ns"]) >= 1_000_000);
}

#[test]
fn a_device_backend_is_fenced_and_says_so() {
    let (out, report) = replay(&replayer(), 2 << 24, &["+1 loop", "-1"]);
    assert_eq!(out, "global fencing 0\nfence\nfence\n");
    assert!(report.list("fences").is_empty());
    report.warns(&["fenced and timed on the host"]);
}

#[test]
fn self_time_is_what_the_children_leave() {
    let (_, report) =
        replay(&replayer(), 0, &["push same", "sleep 5", "+1 same", "sleep 10", "-1", "pop"]);
    let (region, kernel) = (report.node(&["same"]), report.node(&["same", "same"]));
    assert_eq!(
        number(&region["total_ns"]) - number(&kernel["total_ns"]),
        number(&region["self_ns"])
    );
    assert!(number(&region["self_ns"]) >= 5_000_000 && number(&kernel["total_ns"]) >= 10_000_000);
    assert!(number(&region["total_ns"]) < number(&report.0["wall_ns"]));
    assert_eq!(report.calls("same"), 1);
}

#[test]
fn misuse_is_a_warning_and_loses_no_launch() {
    let sandbox = replayer();
    let cases: [(&[&str], &str); 6] = [
        (
            &["pop", "pop", "+1 k", "-1"],
            "popped when none was open on that thread; the pop was ignored (2 times)",
        ),
        (&["push left", "+1 k", "-1"], "Region `left` was still open"),
        (&["+1 k", "-1", "-1"], "had not begun"),
        (&["push a", "+1 k", "pop", "-1"], "ended before one that began inside it"),
        (&["create_section s", "stop_section", "+1 k", "-1"], "had not been started"),
        (&["create_section s", "start_section", "+1 k", "-1", "finalize"], "never stopped"),
    ];
    for (log, warning) in cases {
        let (_, report) = replay(&sandbox, 0, log);
        assert_eq!(report.calls("k"), 1, "{log:?}");
        report.warns(&[warning]);
    }
}

#[test]
fn endless_pushes_stay_bounded() {
    let sandbox = replayer();
    sandbox.write(
        "log",
        "push again\nbegin_parallel_for id=1 dev=0 ptr=0 k\nend_parallel_for id=1\n".repeat(5000),
    );
    let report = sandbox.ok("kernscope run -o p.ksp ./replay < log").err;
    assert!(
        report.contains("5,000 launches") && report.contains("nested more than 200 deep"),
        "{report}"
    );
    assert!(sandbox.ok("kernscope report p.ksp --view tree").out.lines().count() < 620);
}

#[test]
fn any_bytes_in_a_label_stay_text() {
    let sandbox = replayer();
    let long = "x".repeat(600_000);
    let labels: [&[u8]; 7] =
        [b"i", b"flux x/y", b"say \"hi\", a\\b", b"\x1b[2J\r", b"a\xff", b"a\xfe", long.as_bytes()];
    let launch = |label: &[u8]| {
        [b"begin_parallel_for id=1 dev=0 ptr=0 ", label, b"\nend_parallel_for id=1\n"].concat()
    };
    sandbox.write("log", labels.map(launch).concat());
    let text = sandbox.ok("kernscope run -o p.ksp ./replay < log").err;
    assert!(text.contains(r"\u{1b}[2J\r") && !text.contains('\x1b'));
    let report = sandbox.report("p.ksp");
    for name in ["i", "flux x/y", "say \"hi\", a\\b", "\x1b[2J\r", r"a\xff", r"a\xfe", &long] {
        assert_eq!(report.calls(name), 1);
    }
    report.warns(&["not UTF-8"]);
}

#[test]
fn only_a_kokkos_that_needs_the_old_variable_sees_it() {
    let sandbox = Sandbox::new();
    let program = |also: &str| {
        format!(
            "#include <iostream>\nint main() {{ std::cout << !!getenv(\"KOKKOS_PROFILE_LIBRARY\") {also}; }}"
        )
    };
    sandbox.write("old.cpp", program(""));
    sandbox.write("new.cpp", program("<< !!getenv(\"KOKKOS_TOOLS_LIBS\")"));
    let ran = sandbox.ok("g++ old.cpp -o old && g++ new.cpp -o new && kernscope run -o p.ksp sh -c './old; echo; ./new'");
    assert_eq!(ran.out, "1\n01");
}
