//! Page faults, the resident size, and waiting for a core.

use super::{MS, at, ms, part_ms};
use crate::sandbox::{Sandbox, line, number};

/// glibc would otherwise keep the array after it has been freed once.
fn churning() -> Sandbox {
    let sandbox = Sandbox::new().with("MALLOC_MMAP_THRESHOLD_", "65536");
    sandbox.ok("gcc -g -O1 -fopenmp $PROGRAMS/sampled/faults.c -o app");
    sandbox
}

#[test]
fn faults_are_at_the_line_that_touches_and_a_finding_names_the_line_that_frees() {
    let sandbox = churning();
    let report = sandbox.profile("./app");
    let kernel = |mark| at(&report, "kernels", "faults.c", mark)[0];
    let (fill, compute) = (kernel("fill"), kernel("compute"));
    assert!(2 * number(&fill["page_fault_ns"]) > number(&fill["cpu_ns"]), "{fill}");
    let faults = number(&fill["page_faults"]) as f64 / number(&fill["calls"]) as f64;
    assert!((200.0..300.0).contains(&faults), "an array has 256 pages: {fill}");
    assert!(10 * number(&compute["page_fault_ns"]) < number(&compute["cpu_ns"]), "{compute}");
    let freeing = at(&report, "lines", "faults.c", "free");
    assert!(ms(&freeing, "system_ns") > 0 && ms(&freeing, "page_fault_ns") == 0, "{freeing:?}");

    let finding = at(&report, "findings", "faults.c", "touch")[0];
    let freed_at = format!("is freed at faults.c:{}", line("sampled/faults.c", "free"));
    assert!(finding["rule"] == "page_faults", "{finding}");
    assert!(finding["text"].as_str().unwrap().contains(&freed_at), "{finding}");
    assert!(
        sandbox.profile("./app once").list("findings").iter().all(|it| it["rule"] != "page_faults")
    );
}

#[test]
fn memory_that_is_touched_once_and_freed_at_the_end_is_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O1 $PROGRAMS/sampled/arrays.c -o app");
    let report = sandbox.profile("./app");
    assert!(report.list("findings").is_empty(), "{}", report.0["findings"]);
}

#[test]
fn huge_pages_that_are_fetched_again_are_a_finding_too() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O1 $PROGRAMS/sampled/huge_pages.c -o app");
    let report = sandbox.profile("./app");
    assert_eq!(at(&report, "findings", "huge_pages.c", "touch")[0]["rule"], "page_faults");
}

#[test]
fn compare_gives_the_faults_and_the_setting_behind_them() {
    let sandbox = churning();
    sandbox.ok("kernscope run -o a.ksp ./app");
    sandbox.ok("MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=2000000000 kernscope run -o b.ksp ./app");
    let fill = line("sampled/faults.c", "fill");
    let text = sandbox.ok(&format!("kernscope compare a.ksp b.ksp --kernel faults.c:{fill}")).out;
    assert!(text.contains("time in page faults") && text.contains("MALLOC_MMAP_MAX_"), "{text}");
}

#[test]
fn the_peak_is_the_programs_own_even_if_it_is_killed() {
    let sandbox = Sandbox::new();
    let source = "#include <signal.h>\n#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n\
        int main(int count, char **words) { size_t size = atol(words[1]) << 20;\n\
        char *all = memset(malloc(size), 1, size); clock_t end = clock() + 50000;\n\
        while (clock() < end) continue;\nfree(all); if (count > 2) raise(SIGKILL); }\n";
    sandbox.write("a.c", source);
    sandbox.ok("gcc -O0 a.c -o app");
    for (options, mebibytes) in [("./app 200 killed", 200), ("--no-sampling ./app 1", 1)] {
        sandbox.shell(&format!("kernscope run -o p.ksp {options}"));
        let peak = number(&sandbox.report("p.ksp").0["peak_resident_bytes"]) >> 20;
        assert!((mebibytes..mebibytes + 10).contains(&peak), "{options}: {peak} MiB");
        let text = sandbox.ok("kernscope report p.ksp --view memory").out;
        assert_eq!(text.contains("a peak of at least"), options.ends_with("killed"), "{text}");
    }
}

#[test]
fn a_thread_that_shares_its_core_waits_for_it_and_is_not_blocked() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O0 -fopenmp $PROGRAMS/sampled/elsewhere.c -o app");
    let report = sandbox.profile("./app crowded");
    let (waiting_ms, wall_ms) = (part_ms(&report, "core_wait"), number(&report.0["wall_ns"]) / MS);
    assert!(
        waiting_ms > 250 && part_ms(&report, "blocked") < wall_ms / 5,
        "{}",
        report.0["breakdown"]
    );
}

#[test]
fn a_pool_of_processes_on_one_core_waits_for_it() {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O0 -fopenmp $PROGRAMS/sampled/elsewhere.c -o app");
    let report = sandbox.profile("./app pool");
    let (running_ms, waiting_ms) = (part_ms(&report, "host_code"), part_ms(&report, "core_wait"));
    assert!(running_ms < 250 && waiting_ms > 2 * running_ms, "{}", report.0["breakdown"]);
}
