use serde_json::json;

use super::{assert_near, host_program, real, with_header};
use crate::sandbox::{Report, Sandbox, line, number};

const HOST: &str = "work/host.c";

#[test]
fn a_rate_is_of_the_calls_that_declared_their_work() {
    let sandbox = host_program();
    let check = |report: Report| {
        report.warns(&[]);
        let (at, key) = (line(HOST, "loop"), "rates");
        let all = report.row("kernels", json!({ "line": at, "calls": 5 }));
        let some = json!({ "line": at, "on": "host", "calls": 2, "all_calls": 5, "bytes": 16e6, "flops": 4e6 });
        let some = report.row(key, some);
        let ns = number(&some["total_ns"]);
        assert!(ns >= 200_000 && ns + 40_000_000 <= number(&all["total_ns"]), "{some}");
        assert_near(&some["bytes_per_s"], 16e6 / ns as f64 * 1e9);
        assert!(real(&some["best_bytes_per_s"]) >= real(&some["bytes_per_s"]));
        assert_eq!(
            (&some["flops_per_byte"], &some["bandwidth_share"]),
            (&json!(0.25), &json!(null))
        );

        let step =
            json!({ "name": "step", "calls": 1, "all_calls": 4, "bytes": 300.0, "flops": 30.0 });
        let step_ns = number(&report.row(key, step)["total_ns"]);
        assert!(step_ns + 40_000_000 <= number(&report.node(&["step"])["total_ns"]));
        report.row(
            key,
            json!({ "name": "worker", "calls": 3, "bytes": 2100.0, "flops_per_s": null }),
        );
        let growing = json!({ "line": line(HOST, "growing"), "bytes": 6e3, "flops": 27e18, "best_bytes_per_s": null });
        report.row(key, growing);
        assert_eq!(report.list(key).len(), 4);
    };
    check(sandbox.profile_unchanged("./app"));
    check(sandbox.profile("--repeat 2 ./app"));
    check(sandbox.profile("--trace ./app"));
    let text = sandbox.ok("kernscope report p.ksp").out;
    assert!(text.contains(" 2 of 5 ") && text.contains("Run `kernscope peak`"), "{text}");

    assert_eq!(sandbox.report("p.ksp --from 1ms").list("rates").len(), 0);
    assert_eq!(sandbox.report("p.ksp --exclude step").list("rates").len(), 3);
    let within = sandbox.report("p.ksp --within step");
    within.row("rates", json!({ "kind": "kernel", "calls": 2, "all_calls": 4 }));
}

#[test]
fn work_that_belongs_to_nothing_is_left_out_with_a_warning() {
    let report = host_program().profile("./app wrongly");
    assert_eq!(report.list("rates").len(), 0);
    report.warns(&["for a kernel that did not follow", "was no region, and was ignored (3 times)"]);
}

fn on_gpu(stand_in: &str, library: &str) -> Sandbox {
    let sandbox = with_header();
    let headers = "-I$PACKAGES/nvidia/cu13/include";
    sandbox.ok(&format!(
        "gcc -O1 -w -shared -fPIC {headers} $PROGRAMS/{stand_in} -o {library} &&
         gcc -O1 -g $PROGRAMS/work/gpu.c ./{library} -Wl,-rpath,$PWD -o app"
    ));
    sandbox
}

fn check_gpu(report: &Report) {
    let triad = json!({ "name": "triad", "line": line("work/gpu.c", "launch"), "on": "device", "calls": 2, "total_ns": 6000 });
    let triad = report.row("rates", triad);
    assert_near(&triad["bytes_per_s"], 1e12);
    assert_near(&triad["best_bytes_per_s"], 1.5e12);
    report.row("rates", json!({ "name": "copy", "bytes": 4e5, "total_ns": 6000 }));
    report.row("rates", json!({ "name": "sum", "calls": 1, "total_ns": 100, "flops": 1e3 }));
    report.row("rates", json!({ "name": "solve", "on": "device", "bytes_per_s": 1e12 }));
    assert_near(
        &report.row("rates", json!({ "kind": "copy", "bandwidth_share": null }))["bytes_per_s"],
        8e9,
    );
    assert_eq!(report.list("rates").len(), 5);
}

#[test]
fn cudas_kernels_get_their_work_when_the_device_reports_them() {
    let sandbox = on_gpu("fake_cuda.c", "libcupti.so.13");
    let misused = sandbox.profile("./app wrongly");
    misused.warns(&["for a kernel that did not follow", "must declare its work in every call"]);
    check_gpu(&misused);
    let report = sandbox.profile("./app");
    report.warns(&[]);
    check_gpu(&report);
    report.row(
        "peaks",
        json!({ "name": "Stand-in A100", "source": "stated", "bytes_per_s": 1555.2e9 }),
    );
    let triad = report.row("rates", json!({ "name": "triad" }));
    assert_near(&triad["bandwidth_share"], 1e12 / 1555.2e9);
    assert_near(&triad["fp64_share"], 1e12 / 12.0 / 9.746e12);
    assert!(report.list("api_calls").iter().all(|it| it["name"] != "cuDeviceGetName"));

    let text = sandbox.ok("kernscope report p.ksp --top 0").out;
    assert!(text.contains("23.4 KiB  8.00 GB/s") && text.contains("1.00 TB/s    64.3%"), "{text}");
    assert!(
        text.contains("Stated peak of Stand-in A100: 1.56 TB/s, 9.75 TFLOP/s in FP64"),
        "{text}"
    );
    let read = "import duckdb; print(*duckdb.sql(\"select bytes, round(bandwidth_share, 3) from '$file' where name = 'triad'\").fetchall()[0])";
    for format in ["csv", "parquet"] {
        let read = read.replace("$file", &format!("rates.{format}"));
        sandbox.write("read.py", read);
        let ran = sandbox.ok(&format!(
            "kernscope export p.ksp --view rates --format {format} -o rates.{format} && $TOOLS/python/bin/python read.py"
        ));
        assert!(ran.out.starts_with("6000000") && ran.out.ends_with(" 0.643\n"), "{}", ran.out);
    }
}

#[test]
fn so_do_hips() {
    check_gpu(&on_gpu("fake_rocprofiler.c -DMAJOR=1", "librocprofiler-sdk.so").profile("./app"));
}

#[test]
fn fortran_and_cpp_declare_it_too() {
    let sandbox = with_header();
    sandbox.ok(
        "gfortran -g -fopenmp -std=f2008 -Wall -Werror prefix/include/kernscope.f90 $PROGRAMS/work/declared.f90 -o app",
    );
    let report = sandbox.profile_unchanged("./app");
    report.row("rates", json!({ "kind": "kernel", "bytes": 4e3, "flops": 2e3 }));
    report.row("rates", json!({ "name": "step", "bytes_per_s": null, "flops": 5e9 }));

    sandbox.write(
        "app.cpp",
        "#include <kernscope.h>
         int main() { int asked = 0; KERNSCOPE_REGION(\"all\"); KERNSCOPE_REGION_WORK(++asked, -5); return asked; }",
    );
    sandbox.ok("g++ -std=c++11 -Wall -Wextra -Wpedantic -Werror app.cpp -o app && ./app");
    assert_eq!(sandbox.shell("kernscope run -o p.ksp ./app").code, Some(1));
    sandbox.report("p.ksp").row("rates", json!({ "name": "all", "bytes": 1.0, "flops": 0.0 }));
}

#[test]
fn and_python_and_julia() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    let sandbox = with_header().with("PYTHONPATH", &format!("{root}/python"));
    sandbox
        .write("loop.c", "void loop(void) {\n#pragma omp parallel\n{ volatile int x = 0; }\n}\n");
    sandbox.ok("gcc -g -fopenmp -shared -fPIC loop.c -o libloop.so");
    sandbox.write(
        "app.py",
        "import ctypes, kernscope
with kernscope.region('step'):
    kernscope.region_work(bytes=3e9)
    kernscope.kernel_work(bytes=16, flops=4)
    ctypes.CDLL('./libloop.so').loop()",
    );
    // Another task's kernel comes first, on the same thread.
    sandbox.write(
        "app.jl",
        format!(
            "include(\"{root}/julia/Kernscope/src/Kernscope.jl\"); using .Kernscope
             loop() = ccall((:loop, \"./libloop.so\"), Cvoid, ())
             @region \"step\" begin
                 Kernscope.region_work(bytes=1e9)
                 Kernscope.kernel_work(bytes=16, flops=4)
                 wait(@async @region \"other\" (Kernscope.region_work(flops=1); loop()))
                 loop()
                 Kernscope.region_work(bytes=2_000_000_000)
             end"
        ),
    );
    for command in ["$TOOLS/python/bin/python -B app.py", "$TOOLS/julia112/bin/julia -O0 app.jl"] {
        let report = sandbox.profile(&format!("--no-sampling -- {command}"));
        report.row("rates", json!({ "name": "step", "bytes": 3e9, "flops": 0.0 }));
        let within = sandbox.report("p.ksp --within other");
        assert!(within.list("rates").iter().all(|it| it["kind"] == "region"));
        report.row("rates", json!({ "kind": "kernel", "calls": 1, "bytes": 16.0, "flops": 4.0 }));
    }
}
