//! Whose code a frame is: libraries and headers in folders that no list knows.

use serde_json::json;

use crate::sandbox::{NEWEST_PYTHON, Sandbox, line};

#[test]
fn openblas_and_fftw_in_a_private_prefix_belong_to_their_callers() {
    let sandbox = Sandbox::new();
    sandbox
        .ok("mkdir -p private/lib && cd private/lib && system=/usr/lib/$(gcc -print-multiarch) &&
        cp $system/openblas-openmp/libopenblas.so.0 $system/libfftw3{,_omp}.so.3 .");
    for flags in ["-g", ""] {
        sandbox.ok(&format!(
            "gcc -O2 {flags} $PROGRAMS/sites/numerics.c private/lib/* -Wl,-rpath,$PWD/private/lib -o app"
        ));
        let report = sandbox.profile("./app");
        for (mark, function, via) in [
            ("gemm", "multiply", "cblas_dgemm"),
            ("axpy", "main", "cblas_daxpy"),
            ("fft", "main", "fftw_execute"),
        ] {
            let line = (flags == "-g").then(|| line("sites/numerics.c", mark));
            report.row("kernels", json!({ "line": line, "function": function, "via": via }));
        }
        report.warns(if flags == "-g" { &[] } else { &["launches from app have no line"] });
    }
}

/// Builds `project/main.c`, which calls `solve` on its line 3, after `prepare` has run.
fn calling_solve(prepare: &str, flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir -p project/src project/build other");
    sandbox.write("project/src/main.c", "void solve(void);\nint main(void) {\n  solve();\n}\n");
    sandbox.ok(&format!(
        "set -e; top=$PWD; solver=$PROGRAMS/sites/solver.c; library='gcc -O2 -fopenmp -fPIC -shared'
        ({prepare})
        cd project/build; gcc -O2 -g -fopenmp $top/project/src/main.c {flags} -o $top/app"
    ));
    sandbox
}

const INSTALL: &str = "mkdir -p prefix/lib prefix/include";

#[test]
fn other_peoples_constructs_stay_apart_under_the_calling_line() {
    for (prepare, flags) in [
        ("$library $solver -o libsolver.so", "$top/libsolver.so"),
        ("$library -s $solver -o libsolver.so", "$top/libsolver.so"),
        ("gcc -O2 -fopenmp -c $solver", "$top/solver.o"),
        // With lines: built elsewhere, or installed.
        (
            "cp $solver other; cd other; $library -g solver.c -o ../libsolver.so; rm solver.c",
            "$top/libsolver.so",
        ),
        (
            &format!(
                "{INSTALL}; cp $solver other; cd other; $library -g solver.c -o ../prefix/lib/libsolver.so"
            ),
            "$top/prefix/lib/libsolver.so",
        ),
        // Headers: outside the project, or installed or cloned into it.
        ("cp $solver other/solver.h", "-include $top/other/solver.h"),
        (
            &format!("cd project; {INSTALL}; cp $solver prefix/include/solver.h"),
            "-include $top/project/prefix/include/solver.h",
        ),
        (
            "mkdir -p project/.git project/clone/.git; cp $solver project/clone/solver.h",
            "-include $top/project/clone/solver.h",
        ),
    ] {
        println!("{prepare}");
        let sandbox = calling_solve(prepare, flags);
        let report = sandbox.profile("./app");
        let row = |calls| {
            report.row(
                "kernels",
                json!({ "line": 3, "function": "main", "via": "solve", "calls": calls }),
            )
        };
        assert!(row(2)["body"].is_string() && row(2)["body"] != row(1)["body"]);
        report.warns(&[]);
        let table = sandbox.ok("kernscope report p.ksp").out;
        assert!(table.contains("main.c:3 main via solve  omp parallel in "), "{table}");
    }
}

#[test]
fn the_users_own_headers_and_libraries_have_their_own_lines() {
    for (prepare, flags) in [
        (
            "cp $solver other; cd other; $library -g solver.c -o libsolver.so",
            "$top/other/libsolver.so",
        ),
        (
            &format!(
                "{INSTALL}; cp $solver project; cd project; $library -g solver.c -o ../prefix/lib/libsolver.so"
            ),
            "$top/prefix/lib/libsolver.so",
        ),
        ("cp $solver project/src/solver.h", "-include $top/project/src/solver.h"),
        (
            "mkdir project/lib project/include; cp $solver project/include/solver.h",
            "-include $top/project/include/solver.h",
        ),
        (
            "mkdir project/common; cp $solver project/common/solver.h",
            "-include $top/project/common/solver.h",
        ),
        ("cp $solver other/solver.h", "-include ../../other/solver.h"),
        ("mkdir .git; cp $solver other/solver.h", "-include $top/other/solver.h"),
        (
            "cp $solver project/solver.h",
            "-include $top/project/solver.h -ffile-prefix-map=$top/project=.",
        ),
    ] {
        println!("{prepare}");
        let report = calling_solve(prepare, flags).profile("./app");
        let line = line("sites/solver.c", "smooth");
        report
            .row("kernels", json!({ "line": line, "function": "smooth", "via": null, "calls": 2 }));
    }
}

#[test]
fn a_stripped_construct_has_its_functions_name_if_that_is_left() {
    let sandbox = calling_solve("$library -s $solver -o libsolver.so", "$top/libsolver.so");
    let report = sandbox.profile("./app");
    let body = |calls| report.row("kernels", json!({ "calls": calls }))["body"].to_string();
    assert!(body(1).starts_with("\"solve libsolver.so+0x"), "{}", body(1));
    // `smooth` has no symbol, and ends in a jump that leaves `solve` next to the runtime.
    assert!(body(2).starts_with("\"libsolver.so+0x"), "{}", body(2));
}

#[test]
fn keep_makes_a_library_the_users() {
    let sandbox = calling_solve("$library $solver -o libsolver.so", "$top/libsolver.so");
    let report = sandbox.profile("--keep libsolver.so ./app");
    report.row("kernels", json!({ "function": "smooth", "via": null, "calls": 2 }));
}

#[test]
fn a_python_package_is_known_by_its_installers_record() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir -p deps/acme deps/acme-1.dist-info deps/mine; gcc -fPIC -shared $PROGRAMS/launcher.c -o l.so");
    sandbox.write("deps/acme-1.dist-info/RECORD", "acme/__init__.py,,\n");
    for name in ["acme", "mine"] {
        let code =
            format!("import ctypes\ndef fit():\n    ctypes.CDLL('./l.so').launch(b'{name}')\n");
        sandbox.write(&format!("deps/{name}/__init__.py"), code);
    }
    sandbox.write("train.py", "import acme, mine\nacme.fit()\nmine.fit()\n");
    let report = sandbox.profile("env PYTHONPATH=deps $TOOLS/python312/bin/python train.py");
    report
        .row("kernels", json!({ "name": "acme", "line": 2, "function": "<module>", "via": "fit" }));
    report.row("kernels", json!({ "name": "mine", "line": 3, "function": "fit", "via": "launch" }));
}

#[test]
fn a_backward_pass_on_another_thread_has_the_line_of_the_call() {
    let sandbox = Sandbox::new();
    sandbox.ok("mkdir site-packages; gcc -O2 -fPIC -shared $PROGRAMS/sites/engine.c $PROGRAMS/launcher.c -o libengine.so");
    sandbox.write(
        "site-packages/graph.py",
        "def _engine_run_backward(engine, hook):\n    engine.run_backward(hook)\n",
    );
    for minor in 10..=NEWEST_PYTHON {
        println!("3.{minor}");
        let script = "sites/backward.py";
        let report =
            sandbox.profile(&format!("$TOOLS/python3{minor}/bin/python $PROGRAMS/{script}"));
        report.site(script, "first", "train", 2);
        report.site(script, "second", "train", 2);
        report.site(script, "hook", "hook", 1);
        report.site(script, "lambda", "<module>", 1);
        assert!(report.kernel("unrelated")["line"].is_null());
        report.warns(&["no function of yours was on the stack"]);
    }
}
