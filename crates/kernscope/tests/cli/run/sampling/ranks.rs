use serde_json::json;

use super::{MS, assert_cpu, part_ms};
use crate::sandbox::{Report, Sandbox, line, number};

fn job(sandbox: &Sandbox, arguments: &str) -> Report {
    sandbox.ok("mpicc.mpich -g -O2 -fopenmp $PROGRAMS/sampled/ranks.c -o app");
    sandbox.ok(&format!("kernscope run -o job -- mpiexec.mpich -np 2 ./app {arguments}"));
    sandbox.report("job")
}

#[test]
fn a_rank_with_no_kernels_is_slow_for_a_sampled_reason() {
    let sandbox = Sandbox::new();
    let report = job(&sandbox, "");
    let (balance, slow_line) = (&report.0["balance"], line("sampled/ranks.c", "chemistry"));
    let cause = &balance["causes"][0];
    assert!(
        balance["slowest_rank"] == 1 && cause["kind"] == "host_code" && cause["line"] == slow_line,
        "{balance}"
    );
    assert_cpu(&report, "ranks.c", "chemistry", 325);
    assert_cpu(&sandbox.report("job --rank 1"), "ranks.c", "chemistry", 300);

    let reduction = report.row("api_calls", json!({ "name": "MPI_Allreduce" }));
    assert_eq!(reduction["bytes"], 2 * 5 * 800);
    assert!(number(&reduction["late_partner_ns"]) > 100 * MS, "{reduction}");
    let exchange = report.row("api_calls", json!({ "name": "MPI_Sendrecv" }));
    assert!(exchange["bytes"] == 5 * 12 && exchange["late_partner_ns"].is_null(), "{exchange}");
}

#[test]
fn a_call_for_which_the_team_waits_is_the_ranks_whichever_thread_makes_it() {
    let report = job(&Sandbox::new(), "single");
    let balance = &report.0["balance"];
    assert!(
        balance["slowest_rank"] == 1 && number(&balance["ranks"][0]["waiting_ns"]) > 700 * MS,
        "{balance}"
    );
    assert!(
        part_ms(&report, "mpi") > 350 && part_ms(&report, "kernels") > 450,
        "{}",
        report.0["breakdown"]
    );
}

#[test]
fn ranks_that_reduce_apart_have_no_late_partner() {
    let report = job(&Sandbox::new(), "apart");
    assert!(
        report.row("api_calls", json!({ "name": "MPI_Allreduce" }))["late_partner_ns"].is_null()
    );
}

#[test]
fn a_collective_has_each_ranks_own_bytes() {
    let sandbox = Sandbox::new();
    sandbox.ok("mpicc.mpich -g $PROGRAMS/sampled/collectives.c -o app");
    sandbox.ok("kernscope run -o job -- mpiexec.mpich -np 2 ./app");
    let report = sandbox.report("job");
    for (name, doubles) in [
        ("Gather", 2 + 2),
        ("Scatter", 7 + 7),
        ("Gatherv", 3 + 5),
        ("Scatterv", 3 + 5),
        ("Allgatherv", 3 + 5),
        ("Reduce_scatter", 3 + 5),
        ("Alltoall", 6 + 6),
        ("Alltoallv", 6 + 10),
    ] {
        report.row("api_calls", json!({ "name": format!("MPI_{name}"), "bytes": 8 * doubles }));
    }
}

#[test]
fn a_rank_that_lacks_a_core_is_not_told_to_share_its_work() {
    let sandbox = Sandbox::new();
    let report = job(&sandbox, "crowded");
    let finding = report.row("findings", json!({ "rule": "rank_imbalance" }));
    assert!(finding["advice"].as_str().unwrap().contains("a core to itself"), "{finding}");
    assert!(number(&report.0["balance"]["ranks"][1]["core_wait_ns"]) > 1000 * MS);
    let text = sandbox.ok("kernscope report job --view ranks").out;
    assert!(text.contains("Waiting for a core makes it so"), "{text}");
}
