//! Time at the end of a deep stack, on another thread, in another process and in an untimed wait.

use serde_json::json;

use super::{MS, at, ms};
use crate::sandbox::{Sandbox, number};

fn built() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("gcc -g -O0 -fopenmp $PROGRAMS/sampled/elsewhere.c -o app");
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
