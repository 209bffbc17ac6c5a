//! The logic of `scripts/gpu-check`, on the stand-ins.

use std::fs;

use super::LIBRARY;
use crate::sandbox::{Ran, Sandbox};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts");

fn with_gpu() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "set -e; mkdir gpu; cd gpu
         {LIBRARY} $PROGRAMS/fake_cudart.c -o libcuda.so.1
         ln -s libcuda.so.1 libcudart.so.13; ln -s libcuda.so.1 libcublas.so.13
         {LIBRARY} $PROGRAMS/fake_cupti.c libcuda.so.1 -o libcupti.so.13"
    ));
    sandbox
}

/// The Python of the tests has nvcc and Numba among its packages, and no other framework.
fn gpu_check(sandbox: &Sandbox, variables: &str, arguments: &str) -> Ran {
    sandbox.shell(&format!(
        "LD_LIBRARY_PATH=$PWD/gpu {variables} $TOOLS/python/bin/python -B {SCRIPTS}/gpu-check {arguments}"
    ))
}

fn result(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path("out").join(name)).unwrap()
}

/// The names of the scenarios that have a verdict.
fn that_are(verdict: &str, summary: &str) -> String {
    let names =
        summary.lines().filter_map(|line| line.strip_prefix(verdict)?.split_whitespace().next());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn all_that_the_stand_ins_can_serve_passes_and_the_rest_is_named() {
    let sandbox = with_gpu();
    let ran = gpu_check(&sandbox, "", "kernscope out");
    let (summary, failures) = (result(&sandbox, "summary.txt"), result(&sandbox, "failures.txt"));
    assert_eq!(ran.code, Some(0), "{summary}{failures}{}", ran.err);
    assert_eq!(
        that_are("passed", &summary),
        "driver launch-ex threads streams graphs context virtual-memory killed cublas-python runtime-shared memory cublas \
         nvtx overhead overhead-python"
    );
    for part in ["more under kernscope", "has no torch", "has no jax", "10 left out"] {
        assert!(summary.contains(part), "{part}: {summary}");
    }
    // NVIDIA's own runtime and Numba refuse the stand-in, so these were started, and failed alone.
    assert_eq!(that_are("== left out", &failures), "runtime-static device-graph numba");
    assert_eq!(failures.matches("it fails without kernscope too").count(), 3, "{failures}");
    assert!(result(&sandbox, "machine.txt").contains("gpu/libcupti.so.13"));
}

#[test]
fn the_kernel_of_the_python_programs_compiles() {
    Sandbox::new().ok(&format!(
        "PYTHONPATH={SCRIPTS}/gpu-programs $TOOLS/python/bin/python -B -c '
import ctypes; ctypes.CDLL = lambda name: None
import cuda_driver; print(cuda_driver.PTX.decode())' > spin.ptx
         $PACKAGES/nvidia/cu13/bin/ptxas -arch=sm_90 spin.ptx"
    ));
}

#[test]
fn it_goes_on_after_a_failure_and_explains_each() {
    let sandbox = with_gpu();
    let held = gpu_check(&sandbox, "CUPTI_HELD=1", "kernscope out --only launch-ex context");
    assert_eq!((held.code, &*that_are("FAILED", &held.out)), (Some(1), "launch-ex context"));
    let failures = result(&sandbox, "failures.txt");
    for part in
        ["launch_ex.py:10 kernel calls: expected 3, found 0", "another profiler holds CUPTI"]
    {
        assert!(failures.contains(part), "{part}: {failures}");
    }
    sandbox.ok("tar xf out/profiles.tar && kernscope report context.ksp");

    // A kernscope that crashes one program, and gets a figure of each other one wrong.
    sandbox.write(
        "faulty",
        r#"#!/bin/bash
        case "$*" in
          run*context*) exit 139 ;;
          report*driver*) kernscope "$@" | sed -E 's/("total_ns": ?)4002/\15002/' ;;
          report*) kernscope "$@" | sed -E 's/("line": ?)10,/\111,/' ;;
          *) exec kernscope "$@" ;;
        esac"#,
    );
    sandbox.ok("chmod +x faulty");
    let faulty = gpu_check(&sandbox, "", "./faulty out --only driver launch-ex context");
    assert_eq!(faulty.code, Some(1));
    for part in [
        "kernel ms: expected 40.02",
        "kernel calls: expected 3, found 0",
        "it ended with status 139, and only under kernscope",
    ] {
        assert!(faulty.out.contains(part), "{part}: {}", faulty.out);
    }
}

#[test]
fn nothing_passes_without_a_gpu_or_without_time() {
    let bare = Sandbox::new();
    let ran = gpu_check(&bare, "CUDA_VISIBLE_DEVICES=", "kernscope out --only driver");
    assert_eq!((ran.code, &*that_are("left out", &ran.out)), (Some(2), "driver"));
    let late = gpu_check(&bare, "", "kernscope out --only driver --minutes 0");
    assert!(late.code == Some(2) && late.out.contains("time ran out"), "{}", late.out);
    assert_eq!(gpu_check(&bare, "", "./absent out").code, Some(2));
}
