//! Scopes in each language, and what reports make of them.

use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::{KERNSCOPE, Report, Sandbox, line, number, only, programs};

const STRICT: &str = "-O2 -g -fopenmp -Wall -Wextra -Werror -Iprefix/include";

fn annotated(compiler: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "kernscope lib --prefix prefix && {compiler} {STRICT} $PROGRAMS/annotated.c -o app"
    ));
    sandbox
}

fn label(mark: &str, function: &str) -> String {
    format!(
        "{}::{}::{function}",
        programs().join("annotated.c").display(),
        line("annotated.c", mark)
    )
}

fn children(node: &Value) -> Vec<String> {
    let mut names: Vec<String> = node["children"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap().into())
        .collect();
    names.sort();
    names
}

#[test]
fn the_header_works_in_c_and_cpp_with_or_without_kernscope() {
    for compiler in [
        "gcc -std=gnu99",
        "clang-19",
        "g++ -xc++ -std=c++11",
        "g++ -xc++ -std=c++17",
        "clang++-19 -xc++ -std=c++20",
        "gcc -no-pie -fno-pie",
    ] {
        println!("{compiler}");
        let sandbox = annotated(compiler);
        assert_eq!(
            sandbox.ok("./app && ls").out,
            format!("{}\napp\nprefix\ntmp\n", label("label", "main"))
        );
        let report = sandbox.profile_unchanged("./app");
        let step = report.node(&["all", &label("step", "step")]);
        assert!(step["calls"] == 5 && step["line"] == line("annotated.c", "step"), "{step}");
        assert_eq!(report.node(&["all", &label("step", "step"), "by hand"])["kind"], "subkernel");
        assert_eq!(report.node(&["all", "JACOBI"])["line"], line("annotated.c", "jacobi"));
        report.warns(&[]);
        let named = sandbox.ok("LD_LIBRARY_PATH=prefix/lib ./app named && ls").out;
        assert!(
            named.contains(&format!("\nmain_FILE_annotated_c_L{}\n", line("annotated.c", "named")))
                && !named.contains("kernscope-"),
            "{named}"
        );
    }
    let report = annotated("gcc -DKERNSCOPE_OFF").profile("./app");
    assert!(report.list("tree").iter().all(|node| node["kind"] == "kernel"));
}

#[test]
fn cmake_and_pkg_config_find_the_installation_and_fortran_has_regions() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)
        project(demo C Fortran)
        find_package(kernscope 0.1 REQUIRED)
        add_compile_options(-g -fopenmp)
        add_link_options(-fopenmp)
        add_executable(in_c $ENV{PROGRAMS}/annotated.c)
        target_link_libraries(in_c kernscope::kernscope)
        add_executable(in_fortran ${kernscope_FORTRAN_SOURCE} $ENV{PROGRAMS}/annotated.f90)
        target_link_libraries(in_fortran kernscope::kernscope)",
    );
    sandbox.ok("kernscope lib --prefix first && mv first moved && cmake -B build -DCMAKE_PREFIX_PATH=$PWD/moved && make -C build");
    assert!(sandbox.ok("build/in_c named").out.contains("main_FILE_annotated_c_L"));
    assert_eq!(sandbox.profile("build/in_c").node(&["all"])["calls"], 1);
    sandbox.ok("gcc $PROGRAMS/annotated.c $(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --cflags --libs kernscope) && ./a.out");

    let report = sandbox.profile_unchanged("build/in_fortran");
    assert_eq!(report.list("tree").len(), 1);
    assert_eq!(report.node(&["solve"])["line"], line("annotated.f90", "solve"));
    assert_eq!(report.node(&["solve", "omp parallel"])["calls"], 1);
}

#[test]
fn rust_scopes_record_under_run_and_on_their_own() {
    let (sandbox, source) = (Sandbox::new(), "../../../kernscope-record/examples/scopes.rs");
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let build = |features| {
        let example = Path::new(KERNSCOPE).with_file_name("examples/scopes");
        let cargo =
            format!("{} build -q -p kernscope-record --example scopes {features}", env!("CARGO"));
        sandbox.ok(&format!(
            "(cd {} && {cargo}) && cp {} app",
            workspace.display(),
            example.display()
        ));
    };
    build("");
    let label = |line: u64, function| {
        format!("crates/kernscope-record/examples/scopes.rs::{line}::scopes::{function}")
    };
    let named = format!("scopes__main_FILE_scopes_rs_L{}", line(source, "named"));
    assert_eq!(
        sandbox.ok("./app && ls").out,
        format!("{}\n{named}\napp\ntmp\n", label(line(source, "label"), "main"))
    );
    sandbox.ok("KERNSCOPE_OUTPUT=own ./app");
    for report in [sandbox.profile_unchanged("./app"), sandbox.report("own")] {
        report.row("rates", json!({ "name": "stencil", "calls": 4, "bytes_per_s": 4e9 }));
        report.row("rates", json!({ "name": "stage 1", "calls": 2, "flops": 14e3 }));
        let step = label(line(source, "step") - 1, "step");
        assert_eq!(
            report.node(&["all", &step, &label(line(source, "worker"), "step")])["calls"],
            4
        );
        assert_eq!(report.node(&["all", &step, "stage 1", "pack"])["device_ns"], 500_000);
        report.row("kernels", json!({ "name": "stencil", "line": line(source, "stencil"), "clock": "device", "total_ns": 1_000_000 }));
        report.warns(&[]);
    }
    build("--features off");
    assert!(sandbox.profile("./app").list("tree").is_empty());
}

#[test]
fn launch_sites_become_subkernels() {
    let sandbox = annotated("gcc");
    let report = sandbox.profile("./app");
    for (suffix, calls) in [("1", 4), ("k", 12), ("2", 4)] {
        let node = report.node(&["all", "JACOBI", &format!("JACOBI_{suffix}")]);
        assert!(
            node["kind"] == "subkernel"
                && node["calls"] == calls
                && node["line"] == line("annotated.c", &format!("jacobi_{suffix}")),
            "{node}"
        );
    }
    assert_eq!(children(report.node(&["all", "ONCE"])), ["omp parallel"]);
    assert_eq!(children(report.node(&["all", "TWICE"])), ["TWICE_k"]);
    let narrow = sandbox.ok("COLUMNS=40 kernscope report p.ksp --view tree").out;
    assert!(narrow.contains("…_k: "), "{narrow}");

    sandbox.ok(
        "kernscope run -o q.ksp ./app lacking && kernscope report --check-variants p.ksp p.ksp",
    );
    let ran = sandbox.shell("kernscope report --check-variants --json p.ksp q.ksp");
    let differences = Report(serde_json::from_str(&ran.out).unwrap());
    assert_eq!((ran.code, differences.list("differences").len()), (Some(1), 1));
    differences.row(
        "differences",
        json!({ "path": ["all", "JACOBI", "JACOBI_2"], "missing_from": ["q.ksp"] }),
    );
}

#[test]
fn filters_work_while_recording_or_afterwards() {
    let sandbox = annotated("gcc");
    let filtered = sandbox
        .profile("--exclude-kind subkernel --exclude 'all/T*E' --exclude-regex '^O.CE$' ./app");
    let whole = sandbox.report("p.ksp --unfiltered");
    assert_eq!(
        children(filtered.node(&["all"])),
        [&label("step", "step"), "JACOBI", "omp parallel"]
    );
    assert_eq!(filtered.node(&["all"])["total_ns"], whole.node(&["all"])["total_ns"]);
    assert_eq!(filtered.list("kernels"), whole.list("kernels"));

    let included = sandbox.report("p.ksp --include JACOBI_2 --include JACOBY");
    assert_eq!(children(included.node(&["all", "JACOBI"])), ["JACOBI_2"]);
    included.warns(&["The filter `JACOBY` matches nothing"]);
    assert!(
        sandbox
            .shell("kernscope run --exclude-regex '(' ./app")
            .err
            .contains("`(` is not a valid pattern")
    );
}

#[test]
fn a_pause_or_a_warm_up_is_in_no_figure() {
    let sandbox = annotated("gcc");
    let report = sandbox.profile("./app");
    assert!(!children(report.node(&["all"])).contains(&"paused".into()));
    assert!(
        number(&report.0["paused_ns"]) >= 50_000_000
            && number(&report.node(&["all"])["total_ns"]) <= number(&report.0["wall_ns"])
    );

    let steps = |options: &str| {
        let report = sandbox.profile(&format!("{options} ./app"));
        let all = report.node(&["all"]);
        assert!(
            number(&all["total_ns"]) <= number(&report.0["wall_ns"])
                && children(all).contains(&"JACOBI".into())
        );
        all["children"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["function"] == "step")
            .map_or(0, |it| number(&it["calls"]))
    };
    assert_eq!(
        ["--start-after step:2", "--start-after 0s", "--start-after 1h", "--start-paused"]
            .map(steps),
        [3, 5, 0, 0]
    );
    sandbox.ok("gcc -fopenmp $PROGRAMS/openmp.c -o plain");
    sandbox.profile("--start-after nothing ./plain").warns(&["never resumed"]);
    let report = sandbox.profile("--start-after 2s sh -c './plain; sleep 2; ./plain'");
    assert_eq!(report.calls("omp teams"), 1);
    assert!(number(&report.0["wall_ns"]) > 0);
}

fn function<'a>(report: &'a Report, name: &str) -> &'a Value {
    report.row("functions", json!({ "function": name }))
}

#[test]
fn a_functions_time_counts_recursion_and_callees_once() {
    let sandbox = annotated("gcc");
    let report = sandbox.profile("./app");
    let outermost = report.node(&["all", &label("step", "step"), &label("refine", "refine")]);
    let refine = function(&report, "refine");
    assert_eq!(refine["total_ns"], outermost["total_ns"]);
    only(
        refine["entries"].as_array().unwrap(),
        &json!({ "calls": 15, "total_ns": outermost["total_ns"], "self_ns": outermost["total_ns"] }),
    );
    let all_kernels: u64 = report.list("kernels").iter().map(|row| number(&row["total_ns"])).sum();
    assert_eq!(function(&report, "main")["kernel_ns"], all_kernels);
    let siblings = ["ONCE", "TWICE"].map(|name| number(&report.node(&["all", name])["total_ns"]));
    assert_eq!(function(&report, "lone")["total_ns"], siblings[0] + siblings[1]);
    assert!(
        sandbox.ok("kernscope report p.ksp --view functions").out.contains("annotated.c::refine: ")
    );
}

#[test]
fn a_macro_and_debug_info_agree_on_what_a_function_is() {
    let sandbox = Sandbox::new();
    let method = |name| {
        format!(
            "struct {name} {{ void run() {{ KERNSCOPE_INSTRUMENT\n#pragma omp parallel\n{{ sched_yield(); }} }} }};\n"
        )
    };
    sandbox.write("a.cpp", format!("#include <kernscope.h>\n#include <sched.h>\n{}{}int main() {{ A().run(); B().run(); }}", method("A"), method("B")));
    sandbox.ok("kernscope lib --prefix . && g++ -g -fopenmp -Iinclude a.cpp -o app");
    let report = sandbox.profile("./app");
    let has_entries = |row: &&Value| row["entries"] != json!([]);
    assert_eq!(report.list("functions").iter().filter(has_entries).count(), 2);
    assert_eq!(function(&report, "B::run")["entries"].as_array().unwrap().len(), 2);
}

#[test]
fn a_timed_warm_up_ends_on_time_even_if_nothing_happens_then() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -fopenmp $PROGRAMS/replay.c -o replay");
    let report = sandbox.profile("--start-after 1s ./replay <<< $'push long\\nsleep 2000\\npop'");
    assert!(number(&report.node(&["long"])["total_ns"]) >= 1_000_000_000);
    report.warns(&[]);
}

#[test]
fn a_flat_timer_report_gives_no_share_over_the_whole() {
    let sandbox = Sandbox::new();
    let entry = |(name, kind, seconds): (&str, &str, f64)| {
        format!("- {name}\n ({kind})   {seconds:.6} 1 {seconds:.6} 1.0 1.0\n")
    };
    let regions = [
        ("a.cc::10::remesh", 2.0),
        ("a.cc::20::remesh", 5.0),
        ("a.cc::30::step", 9.0),
        ("a.cc::40::same", 1.0),
        ("free form", 1.0),
    ];
    let kernels = [
        ("a.cc::11::remesh", 1.5),
        ("a.cc::40::same", 0.5),
        ("a.cc::50::lone", 0.25),
        ("a.cc::60::idle", 0.0),
    ];
    let regions: String = regions.map(|(name, seconds)| entry((name, "Region", seconds))).concat();
    let kernels: String = kernels.map(|(name, seconds)| entry((name, "ParFor", seconds))).concat();
    sandbox.write("timer.txt", format!("Regions: \n\n{regions}\nKernels: \n\n{kernels}"));
    let report = sandbox.report("timer.txt");
    for (name, total_ms, kernel_ms) in [
        ("remesh", 7000u64, Some(1500u64)),
        ("step", 9000, None),
        ("same", 1000, Some(500)),
        ("lone", 250, Some(250)),
        ("idle", 0, Some(0)),
    ] {
        report.row("functions", json!({ "function": name, "total_ns": total_ms * 1_000_000, "kernel_ns": kernel_ms.map(|ms| ms * 1_000_000) }));
    }
    assert!(sandbox.ok("kernscope report timer.txt --view functions").out.contains("free form"));
}

#[test]
fn other_tools_annotations_are_recorded_and_still_reach_them() {
    let sandbox = Sandbox::new();
    sandbox.ok("g++ -O2 -shared -fPIC -DLIBRARIES $PROGRAMS/foreign.cpp -o libcaliper.so
        g++ -O2 -g -fopenmp -I$PACKAGES/nvidia/cu13/include $PROGRAMS/foreign.cpp libcaliper.so -Wl,-rpath,$PWD -o app");
    let report = sandbox.profile_unchanged("./app");
    assert_eq!(report.node(&["with_caliper", "ADD"])["line"], line("foreign.cpp", "add"));
    assert_eq!(report.node(&["with_caliper", "ADD", "ADD_1"])["kind"], "subkernel");
    assert_eq!(
        report.site("foreign.cpp", "named", "with_caliper", 1)["name"],
        "a name too long for a short string"
    );
    report.site("foreign.cpp", "unnamed", "with_caliper", 4);
    assert_eq!(
        children(report.node(&["with_caliper", "reps"])),
        ["RAJA kernel"],
        "once for each iteration"
    );
    assert_eq!(report.node(&["outer"])["line"], line("foreign.cpp", "outer"));
    assert_eq!(report.node(&["outer", "solver:registered", "wide Δt", "mark"])["kind"], "mark");
    assert_eq!(report.node(&["across threads"])["kind"], "section");
    assert_eq!(["omp parallel", "paused", "resumed"].map(|name| report.calls(name)), [0, 0, 1]);
    report.warns(&[]);
}
