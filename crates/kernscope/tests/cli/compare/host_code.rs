//! The chain from a slower row to its code, on OpenMP and Kokkos.

use serde_json::json;

use super::difference;
use crate::sandbox::{Sandbox, line};

/// Profiles `hydro.c` as `sed` leaves it.
fn profile(sandbox: &Sandbox, name: &str, edit: &str, build: &str, options: &str) {
    sandbox.ok(&format!(
        "mkdir {name}; sed '{edit}' $PROGRAMS/hydro.c >{name}/hydro.c; {build} -g -fopenmp {name}/hydro.c -o {name}/app &&
         OMP_NUM_THREADS=1 kernscope run {options} -o {name}.ksp {name}/app && mv {name}/app {name}.bin && rm -r {name}"
    ));
}

const IS_ARM: bool = cfg!(target_arch = "aarch64");
const DIVISION: &str = if IS_ARM { "fdiv" } else { "divsd" };
/// How a listing's simple numbers begin. On Arm they are part of an instruction.
const NUMBER: &str = if IS_ARM { "#" } else { ".double " };

/// It moves every line, function and constant.
const MOVE: &str =
    r"1i const double more[99] = {1, 2};\ndouble unrelated(int i) { return more[i] * 7.5; }";

#[test]
fn an_edit_is_found_at_its_new_line_with_its_code() {
    let sandbox = Sandbox::new();
    let edit =
        format!("s|/. edit ./|for (int k = 0; k < 150; k++) value = 1 / (value + 2.5);|\n{MOVE}");
    profile(&sandbox, "a", "", "gcc -O2", "--repeat 5");
    profile(&sandbox, "b", &edit, "gcc -O2", "--repeat 5");
    let found = sandbox.compare("a.ksp b.ksp");
    let first = &found.list("kernels")[0];
    let old_line = line("hydro.c", "fluxes");
    found.row(
        "kernels",
        json!({ "line": old_line + 2, "verdict": "slower", "launches": "same", "after_calls": 5 }),
    );
    assert_eq!(
        (&first["before"]["line"], &first["why"]["code"]),
        (&old_line.into(), &"changed".into())
    );
    let why = sandbox.why("a.ksp b.ksp", "fluxes");
    assert!(
        why["diff"]
            .as_str()
            .unwrap()
            .lines()
            .any(|it| it.starts_with('+') && it.contains(DIVISION)),
        "{why}"
    );
    assert_eq!(sandbox.why("a.ksp b.ksp", "bounds")["code"], "same");
    assert_eq!(sandbox.shell("kernscope compare a.ksp b.ksp --fail-over 50").code, Some(1));
    assert_eq!(
        sandbox.shell("kernscope compare b.ksp a.ksp --fail-over 50 --kernel fluxes").code,
        Some(0)
    );

    let shown = sandbox.ok(&format!("kernscope code show a.ksp --kernel hydro.c:{old_line}")).out;
    assert!(
        shown.contains("limiter")
            && shown.contains(&format!("{NUMBER}1.5"))
            && !shown.contains("bounds"),
        "{shown}"
    );
}

#[test]
fn moved_code_is_the_same_and_a_constant_a_case_or_a_callee_is_not() {
    for (number, build) in
        ["gcc -O2", "gcc -O2 -no-pie -fno-pie", "clang-19 -O2"].iter().enumerate()
    {
        let sandbox = Sandbox::new();
        profile(&sandbox, "a", "", build, "");
        let edits = [
            (MOVE, "same"),
            ("s/= 1.5/= 1.75/", "changed"),
            ("s/0.75/0.7/", "changed"),
            ("s/case 3/case 5/", "changed"),
        ];
        for (at, (edit, code)) in edits.iter().enumerate().take(if number == 0 { 4 } else { 2 }) {
            profile(&sandbox, &format!("b{at}"), edit, build, "");
            let why = sandbox.why(&format!("a.ksp b{at}.ksp"), "fluxes");
            assert!(
                why["code"] == *code && !why["note"].as_str().unwrap().contains("not all"),
                "{build} {edit}: {why}"
            );
            assert_eq!(
                why["diff"].as_str().is_some_and(|diff| diff.contains("\n+")),
                *code == "changed",
                "{edit}: {why}"
            );
        }
    }
}

#[test]
fn a_changed_flag_is_named_and_declined_code_is_unknown() {
    let sandbox = Sandbox::new();
    profile(&sandbox, "a", "", "gcc -O3", "");
    profile(&sandbox, "b", "", "gcc -O0", "");
    profile(&sandbox, "c", "", "gcc -O0", "--no-code");
    let why = sandbox.why("a.ksp b.ksp", "bounds");
    assert_eq!((&why["code"], difference(&why, "built with")), (&"changed".into(), ["-O3", "-O0"]));
    assert_eq!(sandbox.why("b.ksp c.ksp", "bounds")["code"], "unknown");
    assert_eq!(sandbox.why("c.ksp c.ksp --code a.bin c.bin", "bounds")["code"], "changed");
    assert_eq!(sandbox.why("c.ksp c.ksp --code b.bin c.bin", "bounds")["code"], "same");
    assert!(sandbox.shell("kernscope code show c.ksp").err.contains("--no-code"));
}

#[test]
fn stripped_code_is_kept_by_its_unwind_entries() {
    let sandbox = Sandbox::new();
    profile(&sandbox, "a", "", "gcc -O2 -s", "");
    let shown = sandbox.ok("kernscope code show a.ksp").out;
    assert!(
        shown.contains("omp_get_thread_num") && shown.contains(&format!("{NUMBER}0.125")),
        "{shown}"
    );
}
