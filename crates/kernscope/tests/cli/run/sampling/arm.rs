use serde_json::json;

use super::{MS, assert_cpu, at, ms};
use crate::sandbox::{Sandbox, number};

#[test]
fn leaves_vectors_and_signed_addresses_keep_their_callers() {
    if !std::arch::is_aarch64_feature_detected!("sve") {
        return println!("skipped: this processor has no SVE");
    }
    for compiler in
        ["gcc", "gcc -mbranch-protection=pac-ret+leaf", "clang-19 -mbranch-protection=standard"]
    {
        println!("{compiler}");
        let sandbox = Sandbox::new();
        sandbox.ok(&format!(
            "{compiler} -g -O2 -march=armv8.2-a+sve -fopenmp $PROGRAMS/sampled/arm.c -o app"
        ));
        let report = sandbox.profile("./app");
        report.site("sampled/arm.c", "region", "keeps_a_vector", 1);
        assert_cpu(&report, "arm.c", "kernel", 200);
        let total_ms = |function| {
            number(&report.row("functions", json!({ "function": function }))["total_ns"]) / MS
        };
        for (function, least_ms) in [("calls_leaf", 150), ("keeps_a_vector", 150), ("main", 800)] {
            assert!(total_ms(function) > least_ms, "{function}: {}", report.0["functions"]);
        }
        // The link register of a sleeping thread cannot be read, so this line is found in the code.
        let asleep_ms = ms(&at(&report, "lines", "arm.c", "nap"), "blocked_ns");
        assert!(asleep_ms > 300, "{}", report.0["lines"]);
    }
}
