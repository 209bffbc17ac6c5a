//! The library under valgrind, in a program that is killed at any moment, and in one that unmaps
//! what the library has seen.

use super::lifetime::built;
use crate::sandbox::{Sandbox, number};

#[test]
fn valgrind_finds_no_error_with_threads_or_forks() {
    let sandbox = built();
    for (mode, kernel, calls) in [("threads", "thread", 64_000), ("forks", "child", 10)] {
        let command = format!("sh -c 'valgrind -q --read-inline-info=no ./app {mode} 2>errors'");
        assert_eq!(sandbox.profile(&command).calls(kernel), calls);
        assert_eq!(sandbox.ok("cat errors").out, "", "{mode}");
    }
}

#[test]
fn what_has_been_unmapped_is_never_read() {
    let sandbox = Sandbox::new();
    let compile = "gcc -O2 -g $PROGRAMS/vanishing.c";
    sandbox.ok(&format!("{compile} -o app && {compile} -DLIBRARY -fPIC -shared -o library.so"));
    for command in ["./app", "sh -c 'ulimit -s $(ulimit -Hs) && ./app'"] {
        assert_eq!(sandbox.profile(command).calls("kernel"), 6);
    }
}

/// `KILLS` sets how many moments are tried.
#[test]
fn a_kill_at_any_moment_loses_no_launch_that_had_ended() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -O2 -g -w $PROGRAMS/killed.c -o app");
    let mut random = fastrand::Rng::with_seed(10);
    for _ in 0..std::env::var("KILLS").map_or(16, |kills| kills.parse().unwrap()) {
        // As many while the recording starts as later.
        let microseconds = 2f64.powf(4.0 + 8.0 * random.f64()) as u64;
        let ran = sandbox.shell(&format!("kernscope run -o p.ksp ./app {microseconds}"));
        assert_eq!(ran.code, Some(137), "{}", ran.err);
        let progress = std::fs::read(sandbox.path("progress")).unwrap();
        let [begun, ended] = [0, 1].map(|at| u64::from_ne_bytes(progress.as_chunks().0[at]));
        let report = sandbox.report("p.ksp");
        let calls: u64 = report.list("kernels").iter().map(|row| number(&row["calls"])).sum();
        assert!((ended..=begun).contains(&calls), "{microseconds} µs: {calls} of {ended}");
        assert!(!ran.err.contains("are missing"), "{microseconds} µs: {}", ran.err);
    }
}
