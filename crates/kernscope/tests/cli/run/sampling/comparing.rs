use serde_json::json;

use crate::sandbox::Sandbox;

fn record(sandbox: &Sandbox, name: &str, flags: &str) {
    sandbox.ok(&format!("gcc -g -O2 -fopenmp {flags} $PROGRAMS/sampled/pragma.c -o app"));
    sandbox.ok(&format!("kernscope run -o {name} ./app"));
}

#[test]
fn a_lost_pragma_is_time_that_moved_and_grew_and_slower_host_code_fails_the_gate() {
    let sandbox = Sandbox::new();
    record(&sandbox, "parallel.ksp", "-DPARALLEL -DHOST_MS=60");
    record(&sandbox, "serial.ksp", "-DHOST_MS=60");
    let lost = sandbox.compare("parallel.ksp serial.ksp");
    lost.row("host_code", json!({ "function": "relax", "verdict": "moved" }));
    lost.row("functions", json!({ "name": "relax with its kernels", "verdict": "slower" }));
    // Fifteen samples say nothing.
    let unchanged = lost.list("host_code").iter().filter(|row| row["function"] == "assemble");
    assert!(unchanged.into_iter().all(|row| row["verdict"] == "unsure"));

    record(&sandbox, "slow.ksp", "-DPARALLEL -DHOST_MS=500");
    let gate =
        sandbox.shell("kernscope compare parallel.ksp slow.ksp --kernel assemble --fail-over 50");
    assert!(
        gate.code == Some(1) && gate.out.contains("estimated from samples"),
        "{}{}",
        gate.out,
        gate.err
    );
    sandbox.ok("kernscope compare slow.ksp parallel.ksp --kernel assemble --fail-over 50");
}
