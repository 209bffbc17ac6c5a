use serde_json::json;

use crate::sandbox::{Report, Sandbox, line, number, only};

fn check_every_form(compiler: &str) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{compiler} -g -fopenmp $PROGRAMS/openmp.c -o app"));
    let report = sandbox.profile_unchanged("./app");
    report.site("openmp.c", "tail", "in_tail_position", 3);
    report.site("openmp.c", "twin", "twin", 1);
    report.site("openmp.c", "inlined", "inlined", 2);
    let in_main = [
        "block",
        "dynamic",
        "guided",
        "runtime",
        "sections",
        "serialised",
        "task_reduction",
        "outer",
        "teams",
        "reduction",
    ];
    for mark in in_main {
        report.site("openmp.c", mark, "main", 1);
    }
    assert_eq!(report.list("kernels").len(), 3 + in_main.len());
    let outer = report.row("tree", json!({ "line": line("openmp.c", "outer") }));
    only(
        outer["children"].as_array().unwrap(),
        &json!({ "kind": "nested", "line": line("openmp.c", "nested"), "calls": 2 }),
    );
    report.warns(&[]);

    sandbox.profile("--trace ./app");
    let traced = sandbox.report("p.ksp --view trace");
    traced.row("trace", json!({ "line": line("openmp.c", "block"), "block": [3] }));
    traced.row("trace", json!({ "line": line("openmp.c", "serialised"), "block": [1] }));
}

#[test]
fn every_form_has_its_pragmas_line_with_gcc() {
    check_every_form("gcc -O2");
    check_every_form("gcc -O0");
}

#[test]
fn every_form_has_its_pragmas_line_with_clang() {
    check_every_form("clang-19 -O2");
    check_every_form("clang-19 -O0");
}

#[test]
#[cfg(target_arch = "aarch64")]
fn every_form_has_its_pragmas_line_with_signed_return_addresses() {
    check_every_form("gcc -O2 -mbranch-protection=standard");
    check_every_form("clang-19 -O2 -mbranch-protection=standard");
}

#[test]
fn fortran_procedures_have_their_own_names() {
    let sandbox = Sandbox::new();
    sandbox.ok("gfortran -O2 -g -fopenmp $PROGRAMS/openmp.f90 -o app");
    let report = sandbox.profile_unchanged("./app");
    report.site("openmp.f90", "in_module", "physics::step", 2);
    report.site("openmp.f90", "external", "relax", 1);
    report.site("openmp.f90", "workshare", "heat", 1);
}

#[test]
fn cpp_wrappers_are_seen_through() {
    for compiler in ["g++ -O2", "g++ -O0", "g++ -O2 -flto", "clang++-19 -O2", "clang++-19 -O0"] {
        println!("{compiler}");
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("{compiler} -g -fopenmp $PROGRAMS/openmp.cpp -o app"));
        let report = sandbox.profile_unchanged("./app");
        report.site("openmp.cpp", "on_array", "fill", 1);
        report.site("openmp.cpp", "method", "hydro::Mesh::step", 1);
        report.site("openmp.cpp", "in_lambda", "advance", 2);
        for mark in
            ["first_lambda", "second_lambda", "not_inlined", "functor", "functor_not_inlined"]
        {
            report.site("openmp.cpp", mark, "advance", 1);
        }
    }
}

fn total_calls(report: &Report) -> u64 {
    report.list("kernels").iter().map(|row| number(&row["calls"])).sum()
}

#[test]
fn every_parallel_entry_point_of_libgomp_is_covered() {
    let sandbox = Sandbox::new();
    let exported = |library| {
        sandbox
            .ok(&format!("nm -D --defined-only {library} | grep -o 'GOMP_parallel\\w*' | sort -u"))
            .out
    };
    assert_eq!(exported("$(kernscope lib)"), exported("$(gcc -print-file-name=libgomp.so)"));
    sandbox.ok("gcc -O2 -g $PROGRAMS/gomp_entries.c -lgomp -o app");
    let report = sandbox.profile_unchanged("./app");
    assert_eq!(total_calls(&report), 16);
    report.warns(&[]);
}

#[test]
fn gccs_code_on_llvms_runtime_counts_once() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp -c $PROGRAMS/openmp.cpp && g++ openmp.o -l:libomp.so.5 -o app");
    let report = sandbox.profile_unchanged("./app");
    assert_eq!(total_calls(&report), 9);
    assert!(report.list("tree").iter().all(|node| node["children"] == json!([])));
}

/// As in a Python process with two wheels, each of which brings a renamed libgomp.
#[test]
fn each_plugin_keeps_its_private_copy_of_the_runtime() {
    let sandbox = Sandbox::new();
    sandbox.ok("set -e; gcc $PROGRAMS/plugin_host.c -o host
        for name in a b; do
            cp $(gcc -print-file-name=libgomp.so) libgomp-$name.so.1
            patchelf --set-soname libgomp-$name.so.1 libgomp-$name.so.1
            gcc -O2 -g -fopenmp -fPIC -c $PROGRAMS/plugin.c
            gcc -shared plugin.o libgomp-$name.so.1 -Wl,-rpath,$PWD -o $name.so
        done");
    for plugins in [
        "local ./a.so",
        "local ./a.so local ./b.so",
        "local ./a.so global ./b.so",
        "global ./a.so local ./b.so",
    ] {
        let report = sandbox.profile_unchanged(&format!("./host {plugins}"));
        report.site("plugin.c", "plugin", "plugin", plugins.matches(".so").count() as u64);
    }
}

#[test]
fn llvms_target_regions_have_their_data_moves() {
    let sandbox = Sandbox::new().with("LD_LIBRARY_PATH", "/usr/lib/llvm-19/lib");
    sandbox.ok(
        "clang-19 -O2 -g -fopenmp -fopenmp-targets=$(clang-19 -dumpmachine) $PROGRAMS/offload.c -o app",
    );
    let report = sandbox.profile_unchanged("./app");
    assert_eq!(report.site("offload.c", "resident", "main", 3)["name"], "omp target");
    report.site("offload.c", "mapped", "main", 1);
    assert_eq!(report.list("kernels").len(), 2);
    let moves = [
        ("enter", "to", 8000),
        ("update", "from", 80),
        ("exit", "from", 8000),
        ("mapped", "to", 8000),
        ("mapped", "from", 8000),
    ];
    for (mark, way, bytes) in moves {
        report.row("copies", json!({ "line": line("offload.c", mark), "name": format!("copy {way} device"), "bytes": bytes }));
    }
    report.warns(&[]);
}

#[test]
fn gccs_target_regions_are_one_row_each() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -fopenmp $PROGRAMS/offload.c -o app");
    let report = sandbox.profile_unchanged("./app");
    report.site("offload.c", "resident", "main", 3);
    report.site("offload.c", "mapped", "main", 1);
    assert_eq!(report.list("kernels").len(), 2);
    for name in ["enter data", "update", "exit data"] {
        report.row("api_calls", json!({ "name": format!("omp target {name}"), "calls": 1 }));
    }
}

#[test]
fn llvms_runtime_finds_the_library_by_its_own_variable() {
    let sandbox = Sandbox::new();
    sandbox.ok("clang-19 -O2 -g -fopenmp $PROGRAMS/openmp.c -o app");
    sandbox.ok("OMP_TOOL_LIBRARIES=$(kernscope lib) KERNSCOPE_OUTPUT=out ./app");
    let report = sandbox.report("out");
    report.site("openmp.c", "tail", "in_tail_position", 3);
    report.site("openmp.c", "dynamic", "main", 1);
}

#[test]
fn a_sanitized_program_still_starts() {
    let sandbox = Sandbox::new().with("ASAN_OPTIONS", "detect_leaks=0");
    sandbox.ok("gcc -O1 -g -fopenmp -fsanitize=address $PROGRAMS/openmp.c -o app");
    sandbox.profile_unchanged("./app").site("openmp.c", "tail", "in_tail_position", 3);
}

#[test]
fn a_program_that_dies_in_its_first_region_is_not_said_to_have_reached_none() {
    let sandbox = Sandbox::new();
    let source = "#include <stdlib.h>\nint main(int count, char **words) {\n\
        if (count == 1) return 0;\n#pragma omp parallel num_threads(1)\nabort();\n}\n";
    sandbox.write("a.c", source);
    sandbox.ok("gcc -g -fopenmp a.c -o app");
    assert!(sandbox.ok("kernscope run ./app").err.contains("reached no parallel region"));
    let text = sandbox.shell("kernscope run ./app die").err;
    assert!(text.contains("not finished") && !text.contains("reached no parallel"), "{text}");
}
