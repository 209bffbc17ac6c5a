//! What was not seen gets no verdict: crashes, cut tables, unseen children, and code that is elsewhere.

use serde_json::{Value, json};

use crate::sandbox::{Report, Sandbox, number};

const BUILD: &str = "gcc -g -O2 -fopenmp $PROGRAMS/verdicts";
const BUILD_LOOP: &str = "gcc -g -O2 -fopenmp $PROGRAMS/loop.c -o loop";
const FIXTURES: &str = "$PROGRAMS/../fixtures/verdicts";

impl Sandbox {
    /// The exit code and the findings of a gate at 10%.
    #[track_caller]
    pub(super) fn gate(&self, arguments: &str) -> (i32, Report) {
        let ran = self.shell(&format!("kernscope compare --json --fail-over 10 {arguments}"));
        let found: Value = serde_json::from_str(&ran.out).expect(&ran.err);
        (ran.code.unwrap(), Report(found))
    }
}

fn verdicts(found: &Report) -> Vec<&str> {
    let rows = ["totals", "kernels", "tree"].into_iter().flat_map(|key| found.list(key));
    let mut words: Vec<&str> = rows.map(|row| row["verdict"].as_str().unwrap()).collect();
    words.dedup();
    words
}

#[test]
fn a_run_that_crashed_or_failed_passes_no_gate() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{BUILD_LOOP}; kernscope run --repeat 2 -o good.ksp ./loop 50 200"));
    for command in [
        "env CRASH=1 ./loop 50 200",
        "sh -c 'CRASH=1 ./loop 50 200; exit $?'",
        "sh -c './loop 5 200; exit 1'",
    ] {
        sandbox.shell(&format!("kernscope run --repeat 2 -o bad.ksp -- {command}"));
        let (code, found) = sandbox.gate("good.ksp bad.ksp");
        assert_eq!((code, verdicts(&found)), (2, vec!["unknown"]), "{command}");
        assert!(found.0["unseen"]["after"]["part_of_run"].is_string());
        let text = sandbox.shell("kernscope compare good.ksp bad.ksp --fail-over 10").out;
        assert!(text.contains("Not passed") && !text.contains("faster"), "{text}");
    }
    sandbox.shell("kernscope run --repeat 3 -o flaky.ksp -- sh -c './loop 50 200; mkdir once'");
    let (code, found) = sandbox.gate("flaky.ksp flaky.ksp");
    assert_eq!((code, verdicts(&found)), (2, vec!["same"]));
}

#[test]
fn a_child_that_died_passes_no_gate_although_the_command_exits_with_0() {
    let sandbox = Sandbox::new();
    sandbox.ok(BUILD_LOOP);
    let piped = "sh -c './loop 20 | cat'";
    sandbox.ok(&format!("kernscope run -o good.ksp -- {piped}"));
    sandbox.ok(&format!("CRASH=1 kernscope run -o crashed.ksp -- {piped}"));
    sandbox.ok("CRASH=1 kernscope run -o twice.ksp -- sh -c './loop 20; ./loop 20; true'");
    for (sides, side) in [
        ("good.ksp crashed.ksp", "after"),
        ("crashed.ksp good.ksp", "before"),
        ("good.ksp twice.ksp", "after"),
    ] {
        let (code, found) = sandbox.gate(sides);
        assert_eq!((code, verdicts(&found)), (2, vec!["unknown"]), "{sides}");
        assert!(found.0["unseen"][side]["part_of_run"].is_string());
    }
}

#[test]
fn workers_that_never_reach_exit_are_compared() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{BUILD}/workers.c -o workers"));
    for (name, arguments) in [("one", "1 exit"), ("pool", "2 _exit"), ("ended", "2 kill")] {
        sandbox.ok(&format!("kernscope run -o {name}.ksp ./workers {arguments}"));
    }
    for sides in ["pool.ksp pool.ksp", "pool.ksp ended.ksp", "one.ksp pool.ksp"] {
        assert_eq!(sandbox.compare(sides).0["unseen"], json!({ "before": {}, "after": {} }));
    }
    let calls = &sandbox.compare("one.ksp pool.ksp").0["kernels"][0];
    assert_eq!([&calls["before_calls"], &calls["after_calls"]], [4, 2], "of the slowest worker");
}

#[test]
fn a_program_that_always_ends_with_one_status_is_repeated_and_compared() {
    let sandbox = Sandbox::new();
    sandbox.ok(BUILD_LOOP);
    let ran = sandbox.shell("kernscope run --repeat 3 -o p.ksp -- sh -c './loop 5; exit 3'");
    let (code, found) = sandbox.gate("p.ksp p.ksp");
    assert_eq!((ran.code, &found.0["after_runs"]), (Some(3), &json!(3)));
    assert_eq!((code, verdicts(&found)), (0, vec!["same"]));
}

#[test]
fn a_cut_table_has_verdicts_only_on_the_rows_that_it_holds() {
    let sandbox = Sandbox::new();
    for sides in ["{cut,whole}", "{whole,cut}"] {
        let (code, found) = sandbox.gate(&format!("{FIXTURES}/{sides}.txt"));
        found.row("totals", json!({ "of": "device", "verdict": "unknown", "change": null }));
        assert_eq!((code, &found.kernel("smooth")["verdict"]), (2, &json!("unknown")));
        assert_eq!(found.0["work"], json!([]));
        assert_eq!(found.kernel("advect")["verdict"], "same");
        assert!(found.0["gate"]["unseen"][0].as_str().unwrap().contains("lack 12.000 ms"));
        assert_eq!(sandbox.gate(&format!("{FIXTURES}/{sides}.txt --kernel advect")).0, 0);
    }
}

#[test]
fn a_child_keeps_the_library_beside_its_own_or_is_named() {
    let sandbox = Sandbox::new();
    sandbox.ok(BUILD_LOOP);
    let spawn = "import os; os.waitpid(os.posix_spawn(\"./loop\", [\"loop\", \"100\"], {**os.environ, \"LD_PRELOAD\": \"libm.so.6\"}), 0)";
    for command in [
        "sh -c 'LD_PRELOAD=libm.so.6 ./loop 100; true'",
        "env LD_PRELOAD=libm.so.6 ./loop 100",
        &format!("python3 -c '{spawn}'"),
        "sh -c './loop 100; env -i /bin/true; env -i ./missing; true'",
    ] {
        let report = sandbox.profile(&format!("-- {command}"));
        assert_eq!(report.calls("omp parallel"), 100, "{command}");
        report.warns(&[]);
    }
    let own =
        sandbox.ok("kernscope run -o p.ksp -- env LD_PRELOAD=libm.so.6 printenv LD_PRELOAD").out;
    assert!(own.starts_with("libm.so.6:"), "{own}");
    sandbox
        .profile("-- sh -c './loop 5; env -i ./loop 100'")
        .warns(&["any launches of `loop` are missing"]);
    assert_eq!(sandbox.gate("p.ksp p.ksp").0, 2);
}

#[test]
fn each_way_to_start_a_child_works_as_it_does_alone() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{BUILD_LOOP} && {BUILD}/children.c -o children"));
    for way in ["vfork", "small-stack", "many-variables"] {
        let report = sandbox.profile_unchanged(&format!("./children {way}"));
        assert_eq!(report.calls("omp parallel"), 7, "{way}");
        report.warns(&[]);
    }
    for way in ["system", "popen", "execl"] {
        let report = sandbox.profile_unchanged(&format!("./children {way}"));
        report.warns(&["any launches of `loop` are missing", "No kernel launch"]);
    }
    for way in ["errors", "no-file-size"] {
        sandbox.profile_unchanged(&format!("./children {way}"));
    }
    let ran = sandbox.ok("timeout 20 kernscope run -o p.ksp ./children restart");
    assert!(ran.out == "restarted\n" && ran.err.contains("`children`"), "{}", ran.err);
}

#[test]
fn the_part_of_a_launch_after_the_warm_up_counts() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("{BUILD}/one_region.c -o app"));
    let report = sandbox.profile("--start-after 300ms ./app");
    let ns = number(&report.row("kernels", json!({ "line": 3, "calls": 1 }))["total_ns"]);
    assert!((700_000_000..=number(&report.0["wall_ns"])).contains(&ns), "{ns}");
}

#[test]
fn code_that_calls_through_a_pointer_or_into_a_library_is_unknown() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!(
        "{BUILD}/library.c -shared -fPIC -o libsolve.so && {BUILD}/caller.c ./libsolve.so -lm -o app &&
         {BUILD}/caller.c -S && kernscope run -o p.ksp ./app &&
         clang-19 -O2 -S -emit-llvm $PROGRAMS/verdicts/caller.c"
    ));
    for (function, code, words) in [
        ("by_pointer", "unknown", "through a pointer"),
        ("by_library", "unknown", "`state`"),
        ("by_libm", "same", ""),
        ("by_itself", "same", ""),
    ] {
        let why = sandbox.why("p.ksp p.ksp", function);
        assert!(why["code"] == code && why["note"].as_str().unwrap().contains(words), "{why}");
        for listing in ["caller.s", "caller.ll"] {
            let ran = sandbox
                .shell(&format!("kernscope code diff {listing} {listing} --kernel {function}"));
            assert!(
                ran.out.contains(&format!("\n{code} ")) && ran.out.contains(words),
                "{}{}",
                ran.out,
                ran.err
            );
            assert_eq!(ran.code, Some(0));
            let strict = format!("{listing} {listing} --kernel {function} --fail-on unknown");
            let ran = sandbox.shell(&format!("kernscope code diff {strict}"));
            assert_eq!(ran.code, Some((code != "same").into()));
        }
    }
    sandbox.ok(r#"(head -1 p.ksp; tail -n +2 p.ksp | zcat | sed -E 's/("glibc","value":")[^"]*/\11.0/' | gzip) >old.ksp"#);
    let why = sandbox.why("old.ksp p.ksp", "by_libm");
    assert!(why["code"] == "unknown" && why["note"].to_string().contains("glibc 1.0"), "{why}");
    assert_eq!(sandbox.why("old.ksp p.ksp", "by_itself")["code"], "same");
}
