use super::{MS, at, ms};
use crate::sandbox::{Report, Sandbox, number};

fn rules(report: &Report) -> Vec<&str> {
    report.list("findings").iter().map(|it| it["rule"].as_str().unwrap()).collect()
}

#[test]
fn a_serial_stretch_and_uneven_threads_are_found_and_their_near_misses_are_not() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| {
        sandbox.ok(&format!("gcc -g -O2 -fopenmp {flags} $PROGRAMS/sampled/findings.c -o app"));
        sandbox.profile("./app")
    };
    let faulty = run("-DSERIAL_MS=200 -DSHORTER_US=0");
    assert_eq!(at(&faulty, "findings", "findings.c", "serial")[0]["rule"], "serial_stretch");
    let uneven = at(&faulty, "findings", "findings.c", "region")[0];
    assert!(
        uneven["rule"] == "thread_imbalance" && number(&uneven["gain_ns"]) > 200 * MS,
        "{uneven}"
    );
    assert_eq!(rules(&run("-DSERIAL_MS=20 -DSHORTER_US=560000")), [""; 0]);
}

#[test]
fn a_gpu_that_waits_for_host_code_is_blamed_on_the_sampled_lines() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O2 $PROGRAMS/sampled/starved.c -o app -lOpenCL");
    let report = sandbox.profile("./app");
    for mark in ["prepare", "read"] {
        let rows = at(&report, "idle", "starved.c", mark);
        assert!(
            ms(&rows, "total_ns") > 150 && rows[0]["cause"] == "host_code",
            "{}",
            report.0["idle"]
        );
    }
    let is_blocked = |mark| {
        let finding = at(&report, "findings", "starved.c", mark)[0];
        finding["text"].as_str().unwrap().contains("is blocked")
    };
    assert_eq!(["prepare", "read"].map(is_blocked), [false, true]);
    let device = &report.list("devices")[0];
    let idle_ns: u64 = report.list("idle").iter().map(|it| number(&it["total_ns"])).sum();
    assert_eq!(idle_ns, number(&device["span_ns"]) - number(&device["busy_ns"]));
}
