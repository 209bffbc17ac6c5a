use serde_json::json;

use super::{Simulation, adding_up, sum};
use crate::import::support::{corpus, database};
use crate::sandbox::{Sandbox, number};

#[test]
fn busy_is_the_union_of_the_queues_and_the_time_before_it_is_told_apart() {
    let trace = Simulation::of(|it| {
        it.span("user_annotation", "load_batch", |it| it.now += 490);
        it.kernel("first", 500);
        it.stream = 1;
        it.kernel("second", 500);
    });
    let sandbox = Sandbox::new();
    trace.save(&sandbox, "trace.json");
    sandbox.report("trace.json").row("devices", json!({ "span_ns": 504_000, "busy_ns": 504_000 }));
    let text = sandbox.ok("kernscope report trace.json").out;
    assert!(text.contains("busy for 504 µs (50.4% of the run)"), "{text}");
    assert!(
        text.contains("first work came after 496 µs, of which load_batch took 490 µs"),
        "{text}"
    );
}

#[test]
fn each_part_of_a_gap_goes_to_what_the_host_was_doing() {
    let report = Simulation::of(|it| {
        it.span("python_function", "train.py(7): step", |it| {
            it.kernel("first", 100);
            it.wait();
            it.span("python_function", "inspect.py(3000): signature", |it| {
                it.python("enum.py(9): __call__", 100);
                it.now += 50;
            });
            it.call("cudaMalloc", 40);
            it.call("cuModuleLoadData", 30);
            it.call("cudaMemcpy", 20);
            it.now += 10;
            it.kernel("second", 100);
        });
    })
    .report("");
    let expected = [
        ("host_code", "inspect.signature", 150),
        ("allocation", "cudaMalloc", 40),
        ("compilation", "cuModuleLoadData", 30),
        ("copy", "cudaMemcpy", 20),
        ("host_code", "train.step", 10),
        ("synchronisation", "cudaDeviceSynchronize", Simulation::WAKING),
        ("launch", "cudaLaunchKernel", Simulation::LAUNCH),
        ("launch", "second", Simulation::LATENCY),
    ];
    assert_eq!(report.list("idle").len(), expected.len());
    for (row, (cause, name, us)) in report.list("idle").iter().zip(expected) {
        let found = ["cause", "name", "total_ns", "gaps", "file", "line"].map(|key| &row[key]);
        assert_eq!(json!(found), json!([cause, name, us * 1000, 1, "train.py", 7]));
    }
}

#[test]
fn work_that_was_launched_and_follows_another_queue_waited_for_that() {
    let report = Simulation::of(|it| {
        it.kernel("producer", 100);
        (it.stream, it.free[1]) = (1, it.free[0] + 9);
        it.kernel("consumer", 100);
    })
    .report("");
    report.row("idle", json!({ "cause": "other_queue", "name": "consumer", "total_ns": 9000 }));
}

/// Three steps, each with 100 µs of forward work, and 800 µs that another thread launches.
fn training() -> Simulation {
    Simulation::of(|it| {
        for step in 7..10 {
            it.span("user_annotation", &format!("ProfilerStep#{step}"), |it| {
                it.kernel("forward", 100);
                it.span("user_annotation", "backward", |it| {
                    it.thread = 1;
                    let operator = "autograd::engine::evaluate_function: MmBackward0";
                    it.span("cpu_op", operator, |it| it.kernel("gemm", 800));
                    it.thread = 0;
                    it.now += 996;
                });
            });
        }
    })
}

#[test]
fn a_region_keeps_what_other_threads_launch_for_it() {
    let report = training().report("--within backward");
    assert_eq!((report.calls("gemm"), report.calls("forward")), (3, 0));
    report.row("devices", json!({ "span_ns": 2_400_000, "busy_ns": 2_400_000 }));
    let step = training().report("--within 'ProfilerStep#8'");
    assert_eq!((step.calls("gemm"), step.calls("forward")), (1, 1));
    step.row("devices", json!({ "span_ns": 900_000 }));
}

#[test]
fn the_lead_thread_is_the_one_with_the_steps() {
    let sandbox = Sandbox::new();
    training().save(&sandbox, "trace.json");
    let profile = kernscope_formats::open(&sandbox.path("trace.json")).unwrap();
    let others = profile.nodes.iter().filter_map(|node| node.measured.other_threads_ns);
    assert_eq!((profile.workers.threads, Vec::from_iter(others)), (2, vec![12_000; 2]));
}

#[test]
fn no_filter_leaves_a_share_above_the_whole() {
    let sandbox = Sandbox::new();
    training().save(&sandbox, "trace.json");
    Simulation::of(|it| it.span("user_annotation", "backward", |it| it.kernel("long", 900)))
        .save(&sandbox, "outlasting.json");
    for file in ["trace.json", "outlasting.json"] {
        for options in ["", "--exclude backward", "--exclude-kind region --view functions"] {
            let text =
                sandbox.ok(&format!("kernscope report {file} --within backward {options}")).out;
            let words = text.split([' ', '(']);
            let mut shares = words.filter_map(|word| word.strip_suffix('%')?.parse::<f64>().ok());
            assert!(shares.all(|share| share <= 100.0), "{text}");
        }
    }
}

#[test]
fn a_stretch_counts_the_part_of_each_launch_that_is_in_it() {
    let report = training().report("--from 506us --to 1.06ms");
    assert_eq!(report.0["wall_ns"], 554_000);
    report.row("kernels", json!({ "name": "gemm", "calls": 1, "total_ns": 400_000 }));
    report.row("kernels", json!({ "name": "forward", "calls": 1, "total_ns": 50_000 }));
    report.row("devices", json!({ "span_ns": 554_000, "busy_ns": 450_000 }));
    training().report("--from 5s").warns(&["no Python stacks", "Nothing happened"]);
    let refusal = Sandbox::new().shell("kernscope report any.json --from 2s --to 1s").err;
    assert!(refusal.contains("`--to` must be later than `--from`"), "{refusal}");
}

#[test]
fn a_stretch_counts_the_part_of_each_gap_that_is_in_it() {
    // The device works from 6 to 106 µs, and from 1010 to 1110.
    let trace = Simulation::of(|it| {
        it.kernel("first", 100);
        it.now += 1000;
        it.kernel("second", 100);
    });
    let cases =
        [("--to 500us", 494, 100), ("--from 500us", 610, 100), ("--from 200us --to 500us", 300, 0)];
    for (options, span_us, busy_us) in cases {
        let report = trace.report(options);
        report.row("devices", json!({ "span_ns": span_us * 1000, "busy_ns": busy_us * 1000 }));
        report.row("idle", json!({ "cause": "host_code", "name": "before second", "gaps": 1 }));
        assert_eq!(report.list("kernels").len(), usize::from(busy_us > 0));
    }
}

#[test]
fn first_work_that_sat_in_its_queue_is_mentioned() {
    let sandbox = Sandbox::new();
    let trace = Simulation::of(|it| {
        it.free[0] = 804;
        it.kernel("late", 200);
    });
    trace.save(&sandbox, "trace.json");
    let text = sandbox.ok("kernscope report trace.json").out;
    assert!(text.contains("came after 804 µs, and was queued for 800 µs"), "{text}");
}

#[test]
fn nsights_mpi_calls_are_mpi_and_the_programs_ranges_are_not() {
    let sandbox = Sandbox::new();
    database(&sandbox.path(""), "nsys_mpi.sql");
    let report = adding_up(sandbox.report("nsys_mpi.sqlite"));
    report.row("idle", json!({ "cause": "mpi", "name": "MPI_Recv", "total_ns": 200 }));
    report.row("idle", json!({ "cause": "mpi", "name": "MPI_Waitall", "total_ns": 150 }));
    report.row("idle", json!({ "cause": "host_code", "name": "MPI_Packing" }));
    report.row("api_calls", json!({ "name": "MPI_Waitall", "calls": 1 }));
    report.row("breakdown", json!({ "category": "mpi", "total_ns": 450 }));
}

#[test]
fn each_ranks_device_keeps_its_own_sites() {
    let sandbox = Sandbox::new();
    for (file, function) in [("0.json", "a.py(1): load"), ("1.json", "b.py(2): log")] {
        let step = |it: &mut Simulation| {
            it.python(function, 500);
            it.kernel("work", 10);
        };
        Simulation::repeating(2, step).save(&sandbox, file);
    }
    let both = adding_up(sandbox.report("0.json 1.json"));
    both.row("devices", json!({ "rank": 1, "busy_ns": 20_000 }));
    both.row("idle", json!({ "name": "a.load", "line": 1, "total_ns": 488_000 }));
    both.row("idle", json!({ "name": "b.log", "line": 2, "total_ns": 488_000 }));
    assert_eq!(
        adding_up(sandbox.report("0.json 1.json --rank 1")).list("idle")[0]["name"],
        "b.log"
    );
}

#[test]
fn the_default_report_fits_one_screen_and_the_rest_is_a_flag_away() {
    let sandbox = Sandbox::new().with("COLUMNS", "120");
    Simulation::of(|it| (0..200).for_each(|at| it.kernel(&format!("kernel_{at}"), 2)))
        .save(&sandbox, "trace.json");
    let lines =
        |options| sandbox.ok(&format!("kernscope report trace.json {options}")).out.lines().count();
    assert!((30..=40).contains(&lines("")) && lines("--top 0") > 200);
}

#[test]
fn real_traces_have_the_figures_that_were_worked_out_for_them() {
    let Some(folder) = corpus("public/profiles") else { return };
    let report =
        |file: &str| adding_up(Sandbox::new().report(&format!("{}/{file}", folder.display())));
    let bert = report("kineto/bert_h100_stack.json.gz");
    let gap = &bert.list("longest_gaps")[0];
    let micro = |value: &serde_json::Value| (number(&value["total_ns"]) + 500) / 1000;
    assert_eq!((micro(gap), micro(&gap["parts"][0])), (248, 157));
    assert_eq!(gap["parts"][0]["name"], "inspect.signature");
    let slice = report("nsys-sqlite/h100_2proc_after_2026.2.sqlite");
    assert_eq!(number(&slice.0["wall_ns"]) / 1_000_000, 299);
    assert_eq!(sum(slice.list("devices"), "busy_ns") / 1_000_000, 494);
    let sampled = report("nsys-sqlite/saxpy_2022.2_backtraces.sqlite");
    assert_eq!(sampled.list("idle")[0]["function"], "main");
    assert!(sampled.list("idle").iter().any(|row| row["cause"] == "mpi"));
}

#[test]
fn a_queued_copy_to_pageable_memory_is_a_wait_for_the_device() {
    let waiting_ns = |memory: &str| {
        let report = Simulation::repeating(10, |it| {
            it.kernel("step", 100);
            it.copy(&format!("Memcpy DtoH (Device -> {memory})"), 8, 1);
        })
        .report("");
        let is_wait = |it: &&serde_json::Value| it["category"] == "device_wait";
        report.list("breakdown").iter().find(is_wait).map(|it| number(&it["total_ns"]))
    };
    assert_eq!(["Pageable", "Pinned"].map(waiting_ns), [Some(10_000 * Simulation::LAUNCH), None]);
}
