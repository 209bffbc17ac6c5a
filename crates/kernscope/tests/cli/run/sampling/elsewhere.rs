//! Time at the end of a deep stack, on another thread, in another process and in an untimed wait.

use serde_json::json;

use super::{MS, assert_cpu, at, built_with_sleeping_worker, ms, part_ms};
use crate::sandbox::{Sandbox, number};

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O0 -fopenmp $PROGRAMS/sampled/elsewhere.c -o app");
    sandbox
}

fn built_crowd() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O2 -fopenmp $PROGRAMS/sampled/crowd.c -o app");
    sandbox
}

#[test]
fn a_deep_recursion_keeps_its_callers() {
    let sandbox = built();
    sandbox.write(
        "deep.py",
        "import copy, time\nnest = []\nfor _ in range(150): nest = [nest]\ndef clone():\n    \
         while time.thread_time() < 0.3: copy.deepcopy(nest)\nclone()\n",
    );
    for (command, caller) in [("./app deep", "main"), ("$TOOLS/python/bin/python deep.py", "clone")]
    {
        let report = sandbox.profile(command);
        let function = report.row("functions", json!({ "function": caller }));
        assert!(number(&function["cpu_ns"]) > 120 * MS, "{function}");
    }
}

#[test]
fn a_function_on_another_thread_is_compared() {
    let sandbox = built();
    sandbox.ok("kernscope run -o a.ksp ./app thread 150; kernscope run -o b.ksp ./app thread 1200");
    let wanted = json!({ "name": "background on other threads", "verdict": "slower" });
    sandbox.compare("a.ksp b.ksp").row("host_code", wanted);
}

#[test]
fn children_that_sleep_side_by_side_have_no_share_over_the_whole() {
    let text = built().ok("kernscope run --view lines ./app children").err;
    let shares = text.split_whitespace().filter_map(|it| it.strip_suffix('%')?.parse::<f64>().ok());
    assert!(text.contains("their summed time") && shares.fold(0.0, f64::max) <= 100.0, "{text}");
}

#[test]
fn a_wait_for_an_earlier_iteration_is_waiting() {
    let report = built().profile("./app chain");
    let rows = at(&report, "parts", "elsewhere.c", "sink");
    assert!(
        ms(&rows, "total_ns") > 20 && rows[0]["name"] == "omp ordered",
        "{}",
        report.0["parts"]
    );
    assert!(number(&report.list("kernels")[0]["waiting_ns"]) >= ms(&rows, "total_ns") * MS);
}

#[test]
fn a_thread_that_sleeps_at_a_nested_lock_is_waiting() {
    let sandbox = Sandbox::new().with("OMP_WAIT_POLICY", "passive");
    for compiler in ["gcc", "clang-19"] {
        sandbox.ok(&format!("{compiler} -g -fopenmp $PROGRAMS/sampled/elsewhere.c -o app"));
        let report = sandbox.profile("./app nested");
        let rows = at(&report, "parts", "elsewhere.c", "nested");
        assert!((150..550).contains(&ms(&rows, "total_ns")), "{}", report.0["parts"]);
    }
}

#[test]
fn the_breakdown_of_a_pool_of_processes_is_that_of_their_mean() {
    let report = built().profile("./app workers");
    let share = part_ms(&report, "kernels") as f64 / part_ms(&report, "blocked") as f64;
    assert!((0.25..0.45).contains(&share), "{}", report.0["breakdown"]);
}

#[test]
fn a_librarys_thread_works_for_the_line_that_sleeps_in_that_library() {
    let sandbox = Sandbox::new();
    sandbox.ok("g++ -O2 -fPIC -shared $PROGRAMS/sampled/pool.cpp -o libpool.so");
    sandbox.ok("g++ -g -DMAIN $PROGRAMS/sampled/pool.cpp -o app -L. -lpool -Wl,-rpath,$PWD");
    let report = sandbox.profile("./app");
    for (mark, expected_ms) in [("short", 200), ("long", 400), ("elsewhere", 0)] {
        assert_cpu(&report, "pool.cpp", mark, expected_ms);
    }
}

#[test]
fn a_sleep_after_a_pool_of_processes_keeps_its_length() {
    let report = built().profile("./app pool 900");
    let (running_ms, blocked_ms) = (part_ms(&report, "host_code"), part_ms(&report, "blocked"));
    assert!(running_ms < 220 && blocked_ms > 850, "{}", report.0["breakdown"]);
}

#[test]
fn a_sleep_before_a_crowd_of_processes_keeps_its_length() {
    let sandbox = built_with_sleeping_worker(100).with("OMP_NUM_THREADS", "2");
    // The second is more than are kept one by one.
    for batches in [1, 10] {
        sandbox.write("job.sh", format!(
            "sleep 2; for batch in $(seq {batches}); do for at in $(seq 32); do ./app & done; wait; done"
        ));
        let report = sandbox.profile("bash job.sh");
        assert!(part_ms(&report, "blocked") > 1400, "{}", report.0["breakdown"]);
        let awake_ns = number(&report.0["wall_ns"]) - 1800 * MS;
        let mut gains = report.list("findings").iter().map(|it| number(&it["gain_ns"]));
        assert!(gains.all(|ns| ns < awake_ns), "{}", report.0["findings"]);
    }
}

#[test]
fn a_parents_own_code_keeps_its_length_beside_a_pool() {
    let sandbox = Sandbox::new();
    let source = "#include <sys/wait.h>\n#include <unistd.h>\n#include \"burn.h\"\nint main(void) {\n\
        BURN(500);\nfor (int child = 0; child < 8; child++) {\nif (fork()) continue;\n\
        #pragma omp parallel num_threads(1)\nusleep(1000000);\nreturn 0;\n}\nwhile (wait(0) > 0) continue;\n}\n";
    sandbox.write("a.c", source);
    sandbox.ok("gcc -g -O2 -fopenmp -I$PROGRAMS/sampled a.c -o app");
    let report = sandbox.profile("./app");
    let (own_ms, kernels_ms) = (part_ms(&report, "host_code"), part_ms(&report, "kernels"));
    assert!(own_ms > 400 && (900..1200).contains(&kernels_ms), "{}", report.0["breakdown"]);
}

#[test]
fn kernels_that_run_alone_keep_their_length_beside_a_pool() {
    let sandbox = built_crowd();
    let script = "./app kernel; for at in 1 2 3 4; do ./app pool & done; wait";
    sandbox.write("job.sh", script);
    for command in ["./app kernel fork pool", "bash job.sh"] {
        let report = sandbox.profile(command);
        let kernel_ms = ms(&at(&report, "kernels", "crowd.c", "alone"), "total_ns");
        let found_ms = part_ms(&report, "kernels");
        assert!(found_ms > kernel_ms * 2 / 3, "{kernel_ms} in {}", report.0["breakdown"]);
    }
}

#[test]
fn serial_code_in_a_pool_saves_the_time_of_one_process() {
    let sandbox = built_crowd().with("OMP_WAIT_POLICY", "passive");
    let report = sandbox.profile("./app fork pool");
    let gain_ns = number(&report.row("findings", json!({ "rule": "serial_stretch" }))["gain_ns"]);
    assert!((70..=part_ms(&report, "host_code") * 3 / 4).contains(&(gain_ns / MS)), "{gain_ns}");
}

#[test]
fn an_uneven_region_saves_the_same_alone_as_in_a_pool() {
    let sandbox = built_crowd().with("OMP_WAIT_POLICY", "passive");
    sandbox.write("job.sh", "./app uneven; ./app fork pool");
    for command in ["./app kernel fork uneven", "bash job.sh"] {
        let report = sandbox.profile(command);
        let found = at(&report, "findings", "crowd.c", "uneven");
        assert!((200..400).contains(&ms(&found, "gain_ns")), "{}", report.0["findings"]);
    }
}

#[test]
fn a_sampled_loop_lasts_while_its_threads_wait_for_a_core() {
    let report = built().profile("./app team");
    let in_loop_ms = ms(&at(&report, "parts", "elsewhere.c", "crowded_loop"), "total_ns");
    let region_ms = number(&report.list("kernels")[0]["thread_ns"]) / MS;
    assert!((region_ms * 2 / 3..=region_ms).contains(&in_loop_ms), "{in_loop_ms} of {region_ms}");
}

#[test]
fn work_on_the_programs_own_threads_is_not_called_serial() {
    let sandbox = built();
    sandbox.ok("strip app -o stripped");
    for program in ["app", "stripped"] {
        sandbox.ok(&format!(
            "for size in 1 2; do
            kernscope run -o of-{program}/$size.ksp --tag size=$size ./{program} thread 200; done"
        ));
        let found = sandbox.ok(&format!("kernscope scaling of-{program} --by size --json")).out;
        let found: serde_json::Value = serde_json::from_str(&found).unwrap();
        let largest = &found["points"][1];
        assert_eq!(largest["loss"]["serial_ns"], 0);
        assert_eq!(largest["loss"]["threaded_ns"], largest["lost_ns"]);
    }
}

#[test]
fn scaling_says_that_a_run_lacked_cores() {
    let sandbox = built();
    sandbox.ok(
        "for size in 1 2; do kernscope run -o p/$size.ksp --tag size=$size ./app crowded; done",
    );
    let ran = sandbox.ok("kernscope scaling p --by size");
    assert!((ran.out + &ran.err).contains("p/2.ksp waited for a core for "));
}

#[test]
fn functions_on_other_threads_are_ranked_by_their_time() {
    let sandbox = Sandbox::new();
    let source = "#include <pthread.h>\n#include \"burn.h\"\n\
        void a_short(void) { BURN(40); }\nvoid z_long(void) { BURN(200); }\n\
        void *work(void *none) { a_short(); z_long(); return none; }\n\
        int main(void) { pthread_t it; pthread_create(&it, 0, work, 0); pthread_join(it, 0); }\n";
    sandbox.write("a.c", source);
    sandbox.ok("gcc -g -I$PROGRAMS/sampled a.c -o app");
    let report = sandbox.profile("./app");
    let place = |name| report.list("functions").iter().position(|it| it["function"] == name);
    assert!(place("z_long").unwrap() < place("a_short").unwrap(), "{}", report.0["functions"]);
}
