//! The look of the reports, from a stored profile.

use std::path::Path;

use super::lifetime::built;
use crate::sandbox::{Sandbox, number};

fn with_fixture() -> Sandbox {
    let sandbox = Sandbox::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1.ksp");
    std::fs::copy(fixture, sandbox.path("p.ksp")).unwrap();
    sandbox
}

#[test]
fn each_view_of_a_format_1_profile() {
    let sandbox = with_fixture();
    for view in ["kernels", "functions", "tree", "trace"] {
        insta::assert_snapshot!(
            view,
            sandbox.ok(&format!("kernscope report p.ksp --view {view}")).out
        );
    }
}

#[test]
fn a_narrow_terminal_loses_columns_but_no_site() {
    let sandbox = with_fixture();
    let report = sandbox.report("p.ksp");
    for view in ["kernels", "tree", "trace"] {
        for width in [100, 80, 72] {
            let text = sandbox
                .ok(&format!("COLUMNS={width} kernscope report p.ksp --view {view} --top 0"))
                .out;
            assert!(text.lines().all(|line| line.chars().count() <= width), "{text}");
            for row in report.list("kernels") {
                assert!(
                    text.contains(&format!(
                        ":{} {}",
                        number(&row["line"]),
                        row["function"].as_str().unwrap()
                    )),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let sandbox = with_fixture();
    let on_terminal = |variables| {
        sandbox.ok(&format!("TERM=xterm {variables} script -qec 'stty cols 70 rows 24; kernscope report p.ksp' /dev/null")).out
    };
    assert!(on_terminal("").contains("\x1b[36m"));
    let plain = on_terminal("NO_COLOR=1");
    assert!(
        !plain.contains('\x1b') && plain.lines().all(|line| line.chars().count() <= 70),
        "{plain}"
    );
}

#[test]
fn every_option_of_run_has_a_variable() {
    let sandbox = built();
    let help = sandbox.ok("kernscope run --help").out;
    let options = help
        .lines()
        .filter(|line| line.trim_start().starts_with('-') && line.contains(" --"))
        .count();
    assert_eq!(help.matches("[env: KERNSCOPE_").count(), options - 1, "all but --help");

    let ran = sandbox.ok("KERNSCOPE_OUTPUT=v.ksp KERNSCOPE_TRACE=yes KERNSCOPE_JSON=1 KERNSCOPE_SKIP=launch kernscope run ./app");
    let printed: serde_json::Value = serde_json::from_str(&ran.err).unwrap();
    assert!(
        printed["profile"] == "v.ksp" && printed["kernels"][0]["function"] == "main",
        "{printed}"
    );
    assert_eq!(sandbox.report("v.ksp --view trace").list("trace").len(), 6);

    let ran = sandbox.shell(
        "KERNSCOPE_TRACE=off kernscope run -o p.ksp ./app; kernscope report p.ksp --view trace",
    );
    assert!(ran.code == Some(2) && ran.err.contains("p.ksp holds no trace"), "{}", ran.err);
}

#[test]
fn a_run_with_no_launch_says_why() {
    let sandbox = Sandbox::new();
    sandbox.profile("true").warns(&["was built with `-fopenmp`"]);
    let cases = [
        ("gcc -static -fopenmp $PROGRAMS/openmp.c", "linked statically"),
        (
            "gcc -fopenmp -c $PROGRAMS/openmp.c && gcc openmp.o -l:libgomp.a",
            "its own copy of libgomp",
        ),
    ];
    for (build, reason) in cases {
        sandbox.ok(&format!("{build} -o app"));
        sandbox.profile("./app").warns(&[reason]);
    }
    sandbox.ok("clang-19 -fopenmp $PROGRAMS/openmp.c -o app");
    sandbox.with("OMP_TOOL", "disabled").profile("./app").warns(&["OMP_TOOL=disabled"]);
}
