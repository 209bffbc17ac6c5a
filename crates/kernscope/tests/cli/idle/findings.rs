//! Each rule has a program that triggers it, and one that only just does not.

use serde_json::json;

use super::Simulation;
use crate::sandbox::{Report, Sandbox, number};

fn rules(report: &Report) -> Vec<&str> {
    report.list("findings").iter().filter_map(|finding| finding["rule"].as_str()).collect()
}

/// Checks that only `trigger` gets the rule, and returns its gain in microseconds.
#[track_caller]
fn gain(rule: &str, trigger: Report, near_misses: impl IntoIterator<Item = Report>) -> u64 {
    for near_miss in near_misses {
        assert!(!rules(&near_miss).contains(&rule), "{:?}", near_miss.list("findings"));
    }
    number(&trigger.row("findings", json!({ "rule": rule }))["gain_ns"]) / 1000
}

fn steps(count: usize, step: impl Fn(&mut Simulation)) -> Report {
    Simulation::repeating(count, step).report("")
}

#[test]
fn a_healthy_program_gets_none() {
    let report = steps(50, |it| {
        it.copy("Memcpy HtoD (Pinned -> Device)", 1 << 20, 50);
        (0..10).for_each(|_| it.kernel("work", 200));
        it.python("train.py(3): load", 1500);
        it.wait();
    });
    assert_eq!(rules(&report), [""; 0]);
}

#[test]
fn host_code_counts_only_if_the_device_is_idle_meanwhile() {
    let program = |kernel_us| {
        steps(11, move |it| {
            it.python("train.py(3): load", 1000);
            it.kernel("work", kernel_us);
        })
    };
    let text = "The GPU is idle while the host runs the code at ~train.py:3 load.";
    program(100).row("findings", json!({ "text": text, "file": "train.py", "line": 3 }));
    assert_eq!(gain("idle_behind_host_code", program(100), [program(990)]), 8980);
}

#[test]
fn a_graph_is_advised_only_for_many_short_gaps() {
    let last_finding = |count, times: &[u64]| {
        let report = steps(count, |it| {
            for (at, &us) in times.iter().enumerate() {
                it.python(&format!("train.py({}): part", at + 1), us);
            }
            it.kernel("work", 20);
        });
        let last = report.list("findings").last().unwrap();
        format!("{} {}", last["text"], last["advice"])
    };
    let lone = last_finding(2, &[9000, 2000]);
    assert!(lone.contains("runs the code at ~train.py:2") && lone.contains("Shorten"), "{lone}");
    let long = last_finding(20, &[2000; 6]);
    assert!(long.contains("in 6 places") && long.contains("Shorten"), "{long}");
    assert!(last_finding(20, &[30; 6]).contains("in a graph"));
}

#[test]
fn a_wait_after_each_launch_counts_only_if_it_costs_something() {
    let program = |launches: usize, kernel_us| {
        steps(101, move |it| {
            (0..launches).for_each(|_| it.kernel("work", kernel_us));
            it.wait();
        })
    };
    let price = Simulation::WAKING + Simulation::LAUNCH + Simulation::LATENCY;
    let near_misses = [program(4, 20), program(1, 1000)];
    assert_eq!(gain("sync_after_each_launch", program(1, 20), near_misses), 100 * price);
}

#[test]
fn tiny_kernels_must_be_many() {
    let program = |count, us| steps(count, move |it| it.kernel("work", us));
    assert_eq!(gain("tiny_kernels", program(200, 1), [program(200, 12), program(50, 1)]), 797);
}

#[test]
fn small_copies_must_be_small_and_many() {
    let program =
        |count, bytes| steps(count, move |it| it.copy("Memcpy DtoH (Device -> Pinned)", bytes, 1));
    assert_eq!(
        gain("small_copies", program(100, 16), [program(100, 1 << 20), program(8, 16)]),
        397
    );
}

#[test]
fn pageable_copies_must_be_repeated() {
    let program = |count, memory: &str| {
        steps(count, |it| it.copy(&format!("Memcpy HtoD ({memory} -> Device)"), 1 << 20, 100))
    };
    let near_misses = [program(10, "Pinned"), program(1, "Pageable")];
    assert_eq!(gain("pageable_copies", program(10, "Pageable"), near_misses), 1000);
}

#[test]
fn allocations_are_in_a_loop_only_if_they_are_freed_there() {
    let program = |frees: bool| {
        steps(21, move |it| {
            it.call("cudaMalloc", 100);
            it.kernel("work", 50);
            it.wait();
            it.call(if frees { "cudaFree" } else { "cudaEventRecord" }, 30);
        })
    };
    assert_eq!(gain("allocation_in_loop", program(true), [program(false)]), 20 * 130);
}

#[test]
fn ranks_are_out_of_balance_if_one_works_much_longer() {
    let job = |slowest_us| {
        let sandbox = Sandbox::new();
        Simulation::of(|it| it.kernel("flux", 1000)).save(&sandbox, "0.json");
        Simulation::of(|it| it.kernel("flux", slowest_us)).save(&sandbox, "1.json");
        sandbox.report("0.json 1.json")
    };
    assert_eq!(gain("rank_imbalance", job(2000), [job(1040)]), 500);
}

#[test]
fn communication_is_exposed_where_no_compute_runs_beside_it() {
    let program = |stream| {
        steps(10, move |it| {
            it.stream = 0;
            it.kernel("gemm", 1000);
            it.stream = stream;
            it.kernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)", 400);
        })
    };
    assert_eq!(gain("exposed_communication", program(0), [program(1)]), 4000);
    let with_mpi = |kernel_us| {
        steps(11, move |it| {
            it.kernel("flux", kernel_us);
            it.call("MPI_Waitall", 502);
        })
    };
    assert_eq!(gain("exposed_communication", with_mpi(100), [with_mpi(600)]), 4000);
}

#[test]
fn too_few_blocks_leave_most_of_the_device_empty() {
    let program = |blocks| steps(10, move |it| it.kernel_of("reduce", 1000, blocks));
    assert_eq!(gain("too_few_blocks", program(10), [program(96)]), 9000);
}

#[test]
fn a_small_stack_frame_is_no_spill() {
    let program = |bytes: u32| {
        let sandbox = Sandbox::new();
        let header = "Kernel_Name,Start_Timestamp,End_Timestamp,Scratch_Size,Grid_Size_X";
        sandbox.write("trace.csv", format!("{header}\nflux,1000,901000,{bytes},256\n"));
        sandbox.report("trace.csv")
    };
    assert_eq!(gain("spills", program(512), [program(16)]), 900);
}
