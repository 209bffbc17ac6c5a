//! `bisect --commits`, with the real git.

use serde_json::Value;

use super::sandbox::{Sandbox, culprits};

/// `commit NAME` commits all that has changed, and tags it.
const TOOLS: &str = "git() { command git -c user.name=t -c user.email=t@example.org \
        -c protocol.file.allow=always \"$@\"; }
    commit() { git add -A; git commit -q --allow-empty -m $1; git tag $1; }";

const TEST: &str = "-- sh -c '! test -e bug'";

fn repository(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("{TOOLS}; git init -q -b main; {script}"));
    sandbox
}

/// A commit's row of [`culprits`].
fn pair(sandbox: &Sandbox, folder: &str, good: &str, bad: &str) -> String {
    let hashes = sandbox.shell(&format!("git -C {folder} rev-parse {good} {bad}"));
    format!("- | {}", hashes.trim().replace('\n', " | "))
}

#[track_caller]
fn assert_found(sandbox: &Sandbox, report: &Value, good: &str, bad: &str) {
    assert_eq!(culprits(report), [pair(sandbox, ".", good, bad)], "{report:#}");
}

#[test]
fn finds_the_commit_and_leaves_the_checkout_alone() {
    let mut sandbox = repository(
        "mkdir sub; for n in $(seq 0 16); do echo $n >sub/n; test $n != 11 || touch bug; commit c$n; done
         echo edited >sub/n; printf '#!/bin/sh\\ncd $(dirname $0); touch left; ! test -e ../bug' >sub/check
         chmod +x sub/check",
    );
    // As in one of git's hooks.
    sandbox.set("GIT_DIR", sandbox.path("project/.git"));
    let report = sandbox.bisect("--commits c0.. --project sub -- ./check");
    assert_found(&sandbox, &report, "c10", "c11");
    assert_eq!(
        [&report["trials"], &report["culprits"][0]["subject"]],
        [&Value::from(8), &"c11".into()]
    );
    assert!(report["warnings"][0].as_str().unwrap().starts_with("Uncommitted changes"));

    let refusals = [
        ("c16..c0", "older, good commit first"),
        ("c0..nonsense", "no commit `nonsense`"),
        ("c0...c16", "two dots"),
        ("c12..c16", "the good end"),
        ("c0..c9 --project ../home", "no git repository"),
    ];
    for (range, words) in refusals {
        sandbox.kernscope(&format!("bisect --commits {range} {TEST}")).assert_refused(words);
    }
}

#[test]
fn goes_into_the_guilty_branch_and_no_other() {
    let sandbox = repository(
        "commit fork; git checkout -qb side; touch bug; commit s1; commit s2
         git checkout -qb innocent fork; touch bug; commit i1; rm bug; touch i; commit i2
         git checkout -q main; commit m1; commit m2; git merge -q --no-ff -m one innocent
         commit m3; git merge -q -m two side; commit m4",
    );
    assert_found(&sandbox, &sandbox.bisect(&format!("--commits m1..main {TEST}")), "fork", "s1");
    // The good end need not be an ancestor.
    assert_found(&sandbox, &sandbox.bisect(&format!("--commits m2..side {TEST}")), "fork", "s1");
    sandbox.kernscope(&format!("bisect --commits i2..main {TEST}")).text(0);
}

#[test]
fn a_merge_of_two_good_commits_can_be_the_culprit() {
    let sandbox = repository(
        "commit fork; git checkout -qb side; touch a; commit s1; git checkout -q main; touch b; commit m1
         git merge -q -m merge side; git tag merge; commit m2",
    );
    let report = sandbox.bisect("--commits fork..main -- sh -c '! test -e a -a -e b'");
    assert_found(&sandbox, &report, "m1", "merge");
    assert_eq!(report["culprits"][0]["is_merge"], true);
}

#[test]
fn commits_that_do_not_build_are_skipped_and_nothing_built_is_reused() {
    let sandbox = repository(
        "echo app >.gitignore; for n in 0 1 2 3 4 5 6 7; do
           echo \"int main(void) { return $n >= 4; }\" >app.c
           case $n in 2|4) echo broken >>app.c; esac; commit c$n
         done; cc app.c -o app",
    );
    let report =
        sandbox.bisect("--commits c0..c7 --build 'test -e app || cc app.c -o app' -- ./app");
    assert_found(&sandbox, &report, "c3", "c5");
    assert_eq!(report["culprits"][0]["skipped"][0], sandbox.shell("git rev-parse c4").trim());
    // The user's own program is of another commit.
    sandbox.kernscope("bisect --commits c0..c7 -- ./app").assert_refused("cannot start the test");
}

#[test]
fn goes_on_into_a_submodule_that_has_moved_since() {
    let sandbox = repository(
        "git init -q ../lib; (cd ../lib; for n in 0 1 2 3 4; do test $n != 3 || touch bug; commit l$n; done)
         git submodule -q add ../lib lib; git -C lib checkout -q l0; commit c0; commit c1
         git -C lib checkout -q l4; commit c2; commit c3; mkdir third; git mv lib third/lib; commit c4
         rm -rf ../lib",
    );
    let report =
        sandbox.bisect("--commits c0..c4 -- sh -c '! test -e lib/bug -o -e third/lib/bug'");
    let expected = [pair(&sandbox, ".", "c1", "c2"), pair(&sandbox, "third/lib", "l2", "l3")];
    assert_eq!(culprits(&report), expected, "{report:#}");
    assert_eq!(report["culprits"][1]["submodule"], "lib");
}

#[test]
fn a_flaky_test_is_repeated_and_an_interrupted_search_resumes() {
    let sandbox = repository("for n in 0 1 2 3 4; do test $n != 3 || touch bug; commit c$n; done");
    // It misses the bug in every third trial, and stops the search in the fifth.
    let search = "--commits c0..c4 --flaky -- sh -c 'echo >>~/count; n=$(wc -l <~/count)
        test $n != 5 || { kill -INT $PPID; sleep 9; }; test $((n % 3)) = 0 || ! test -e bug'";
    sandbox.kernscope(&format!("bisect --json {search}")).text(130);
    let report = sandbox.bisect(search);
    assert_found(&sandbox, &report, "c2", "c3");
    assert!(report["history"][3]["duration_ns"].is_null() && report["flaky"] == true);
}

#[test]
fn goes_on_into_the_packages_of_a_lock_file() {
    let sandbox = Sandbox::new();
    let registry = sandbox.registry("cargo");
    let source = format!(
        "[source.crates-io]\nreplace-with = 'test'\n[source.test]\nlocal-registry = {registry:?}\n"
    );
    sandbox.write("../home/.cargo/config.toml", source);
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ngpucompiler = '0.16'\n",
    );
    sandbox.write("src/main.rs", "fn main() { std::process::exit(gpucompiler::BROKEN) }");
    sandbox.shell(&format!(
        "{TOOLS}; git init -q; cargo update -q gpucompiler --precise 0.16.4; commit c0; commit c1
         cargo update -q gpucompiler --precise 0.16.7; commit c2"
    ));
    let report = sandbox.bisect("--commits c0..c2 -- cargo run --quiet");
    let expected = [pair(&sandbox, ".", "c1", "c2"), "gpucompiler | 0.16.4 | 0.16.5".into()];
    assert_eq!(culprits(&report), expected, "{report:#}");
}

#[test]
fn the_kernel_is_followed_while_its_line_moves() {
    // `other` slows down first, and begins at the line that `wanted` ends on.
    let sandbox = repository(
        r#"version() { { echo '#include <unistd.h>'; yes '' | head -n $1
             printf 'void wanted(void) {\n#pragma omp parallel\nusleep(%d000);\n}\n' $2
             printf 'void other(void) {\n#pragma omp parallel\nusleep(%d000);\n}\n' $3
             echo 'int main(void) { wanted(); other(); }'; } >app.c; commit c$1; }
           version 0 10 10; version 1 10 100; version 2 10 100; version 3 100 100; version 4 100 100"#,
    );
    let report = sandbox.bisect(
        "--commits c0..c4 --build 'cc -g -fopenmp app.c -o app' --slower 300 --kernel app.c:7 --repeat 3 \
         -- env OMP_NUM_THREADS=1 ./app",
    );
    assert_found(&sandbox, &report, "c2", "c3");
    let kernel = &report["kernels"][0];
    assert!(
        kernel["function"] == "wanted" && kernel["why"]["diff"].as_str().unwrap().contains("186a0"),
        "{kernel:#}"
    );
}

#[test]
fn a_kernel_that_the_good_end_lacks_is_not_blamed_on_the_build() {
    let sandbox = repository(
        r#"for name in old new; do
             printf 'void %s(void) {\n#pragma omp parallel\nusleep(100000);\n}\n' $name >>loops.h
             calls="$calls $name();"
             printf '#include <unistd.h>\n#include "loops.h"\nint main(void) { %s }' "$calls" >app.c
             commit $name
           done"#,
    );
    for (kernel, words) in [("nosuch", "`nosuch` at either end"), ("new", "`new` is new")] {
        let search = format!(
            "bisect --commits old..new --build 'cc -g -fopenmp app.c -o app' --slower 10 \
             --kernel {kernel} --repeat 3 -- ./app"
        );
        sandbox.kernscope(&search).assert_refused(words);
    }
}
