//! The chain from a slower row to its code, on PoCL.

use serde_json::json;

use super::difference;
use crate::sandbox::{Sandbox, line};

const SOURCE: &str = "
kernel void flux(global float *x) { float v = x[get_global_id(0)]; /* edit */ x[get_global_id(0)] = v / 3 + 1; }
kernel void halo(global float *x) { x[get_global_id(0)] *= 0.5f; }";

#[test]
fn an_edit_a_flag_and_a_size_are_each_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cl", SOURCE);
    sandbox.write(
        "b.cl",
        SOURCE.replace("/* edit */", "for (int k = 0; k < 2000; k++) v = 1 / (v + 2.5f);"),
    );
    sandbox.ok("gcc -O2 -g $PROGRAMS/opencl_file.c -lOpenCL -o app; set -e
         cp a.cl k.cl; kernscope run --repeat 5 -o a.ksp ./app k.cl
         CELLS=8192 OPTIONS=-cl-fast-relaxed-math kernscope run -o c.ksp ./app k.cl
         cp b.cl k.cl; kernscope run --repeat 5 -o b.ksp ./app k.cl");
    let found = sandbox.compare("a.ksp b.ksp");
    let slower = json!({ "name": "flux", "line": line("opencl_file.c", "flux"), "verdict": "slower", "clock": "device" });
    assert_eq!(found.row("kernels", slower), &found.list("kernels")[0]);
    let why = sandbox.why("a.ksp b.ksp", "flux");
    assert!(why["code"] == "changed" && why["diff"].as_str().unwrap().contains("2.5"), "{why}");
    assert_eq!(sandbox.why("a.ksp b.ksp", "halo")["code"], "same");

    let why = sandbox.why("a.ksp c.ksp", "flux");
    assert_eq!(
        (&why["code"], difference(&why, "built with")[1]),
        (&"changed".into(), "-cl-fast-relaxed-math")
    );
    assert_eq!(difference(&why, "global size"), ["4096", "8192"]);
    assert!(
        sandbox.compare("a.ksp c.ksp").0["warnings"][0]
            .as_str()
            .unwrap()
            .contains("different work")
    );
    let shown = sandbox.ok("kernscope code show a.ksp --kernel halo").out;
    assert!(shown.contains("fmul") && !shown.contains("fdiv"), "{shown}");
}

#[test]
fn keeping_the_code_compiles_no_kernel_that_the_program_would_not() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", format!("{SOURCE} kernel void unused(global int *x) {{ *x = 1; }}"));
    sandbox.ok("gcc -O2 -g $PROGRAMS/opencl_file.c -lOpenCL -o app; set -e
         POCL_CACHE_DIR=$PWD/plain ./app k.cl
         POCL_CACHE_DIR=$PWD/profiled kernscope run -o cold.ksp ./app k.cl
         POCL_CACHE_DIR=$PWD/profiled kernscope run -o warm.ksp ./app k.cl");
    let compiled = |cache| sandbox.ok(&format!("cd {cache}; find -name '*.so' | sort")).out;
    assert!(compiled("plain").contains("flux.so"));
    assert_eq!(compiled("profiled"), compiled("plain"));
    assert_eq!(sandbox.why("cold.ksp warm.ksp", "flux")["code"], "same");
}
