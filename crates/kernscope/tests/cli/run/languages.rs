use serde_json::json;

use crate::sandbox::{NEWEST_PYTHON, Sandbox, line, number, programs};

#[test]
fn every_python_gives_the_calling_line() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -fPIC -shared $PROGRAMS/launcher.c -o liblauncher.so");
    for minor in 10..=NEWEST_PYTHON {
        println!("3.{minor}");
        let python = format!("$TOOLS/python3{minor}/bin/python");
        let report = sandbox.profile(&format!("{python} $PROGRAMS/script.py"));
        let sites = [
            ("first", "step", 3),
            ("second", "step", 3),
            ("generator", "größe", 1),
            ("lambda", "with_lambda", 2),
            ("thread", "on_thread", 1),
            ("top", "<module>", 1),
        ];
        for (mark, function, calls) in sites {
            report.site("script.py", mark, function, calls);
        }
        for cell in 0..4 {
            report.row(
                "kernels",
                json!({ "file": format!("cell{cell}.py"), "line": 1 + cell % 2, "calls": 5 }),
            );
        }
        report.warns(&[]);
        let typed = sandbox.profile(&format!(
            "{python} -c \"import ctypes\nctypes.CDLL('./liblauncher.so').launch(b'k')\""
        ));
        typed.row("kernels", json!({ "file": "<string>", "line": 2 }));
    }
}

#[test]
fn an_unknown_python_falls_back_and_says_so() {
    let sandbox = Sandbox::new();
    sandbox.write("future.c", "int PyCode_Type; const char *Py_GetVersion(void) { return \"3.99.0 (main)\"; }\nvoid launch(const char *);\nint main(void) { launch(\"k\"); }");
    sandbox.ok("gcc -g -rdynamic future.c $PROGRAMS/launcher.c -o app");
    let report = sandbox.profile("--skip launch ./app");
    assert_eq!(report.kernel("k")["line"], 3);
    report.warns(&["This Python's frames cannot be read"]);
}

#[test]
fn scikit_learn_pyopencl_and_nvtx_get_the_scripts_lines() {
    let report = Sandbox::new()
        .profile_unchanged("$TOOLS/python/bin/python -W ignore $PROGRAMS/libraries.py");
    // Each of the library's loops has a row.
    let is_fit = |row: &&serde_json::Value| row["line"] == line("libraries.py", "fit");
    let fit: Vec<_> = report.list("kernels").iter().filter(is_fit).collect();
    assert!(fit.iter().all(|row| row["name"] == "omp parallel" && row["function"] == "cluster"));
    assert!(fit.iter().map(|row| number(&row["calls"])).sum::<u64>() > 2);
    assert_eq!(report.site("libraries.py", "twice", "double", 3)["clock"], "device");
    report.row("copies", json!({ "name": "read buffer", "line": line("libraries.py", "copy") }));
    assert!(number(&report.node(&["demo:doubling"])["device_ns"]) > 0);
    report.row("tree", json!({ "name": "whole", "kind": "section" }));
    report.row("tree", json!({ "name": "done", "kind": "mark" }));
    report.warns(&[]);
}

fn check_julia(folder: &str) {
    let sandbox = Sandbox::new().with("JULIA_NUM_THREADS", "2").with("TERM", "dumb");
    let julia =
        format!("--skip launch $TOOLS/{folder}/bin/julia --startup-file=no --history-file=no");
    let report = sandbox.profile(&format!("{julia} $PROGRAMS/script.jl"));
    let top = "top-level scope";
    let sites = [
        ("first", "step", 3),
        ("second", "step", 3),
        ("inlined", "inlined", 1),
        ("keyword", "keyword", 1),
        ("anonymous", "anonymous", 2),
        ("task", "on_task", 1),
        ("top", top, 1),
        ("in_block", top, 1),
        ("later_in_block", top, 1),
        ("in_macro", top, 1),
        ("loop", top, 2),
    ];
    for (mark, function, calls) in sites {
        report.site("script.jl", mark, function, calls);
    }
    assert_eq!(report.list("kernels").len(), sites.len());
    report.warns(&[]);

    // Julia binds a library to its own dependencies first, past whatever is preloaded.
    sandbox.ok("gcc -O2 -g -fopenmp -fPIC -shared -Wl,-z,now $PROGRAMS/plugin.c -o plugin.so");
    sandbox
        .profile(&format!("{julia} -e 'exit(3 - @ccall \"./plugin.so\".plugin()::Cint)'"))
        .site("plugin.c", "plugin", "plugin", 1);

    let script = programs().join("script.jl");
    sandbox.write(
        "typed",
        format!(
            "include({script:?});\ntyped() = launch() + 1\ntyped();\nlaunch();\nlaunch();\nexit()\n"
        ),
    );
    sandbox.ok(&format!("(cat typed; until [ -e done ]; do sleep 0.1; done) | (script -qec \"kernscope run -o p.ksp {julia}\" /dev/null; touch done)"));
    let report = sandbox.report("p.ksp");
    let typed: Vec<_> =
        report.list("kernels").iter().filter(|row| row["file"] != json!(script)).collect();
    let calls = |function| {
        typed
            .iter()
            .filter(|row| row["function"] == function && row["line"] == 1)
            .map(|row| number(&row["calls"]))
            .sum::<u64>()
    };
    assert!(
        typed
            .iter()
            .all(|row| row["file"] == "none" || row["file"].as_str().unwrap().starts_with("REPL[")),
        "{typed:?}"
    );
    assert_eq!((calls("typed"), calls(top)), (1, 2));
}

#[test]
fn julia_1_10_in_a_script_and_at_the_repl() {
    check_julia("julia110");
}

#[test]
fn julia_1_12_in_a_script_and_at_the_repl() {
    check_julia("julia112");
}
