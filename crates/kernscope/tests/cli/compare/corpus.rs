//! Other tools' real files.

use serde_json::json;

use crate::import::support::corpus;
use crate::sandbox::Sandbox;

#[test]
fn berts_busiest_sites_line_up_on_two_vendors() {
    let Some(folder) = corpus("public/profiles/kineto") else { return };
    let found =
        Sandbox::new().compare(&format!("{}/bert_{{h100,mi300}}_stack.json.gz", folder.display()));
    for (line, calls) in [(364, 16), (786, 1), (538, 4)] {
        found.row("kernels", json!({ "line": line, "before_calls": calls, "after_calls": calls }));
    }
    assert!(
        found
            .list("kernels")
            .iter()
            .all(|row| row["before_ns"].is_u64() && row["after_ns"].is_u64())
    );
    assert_eq!(found.0["work"], json!([]));
}

/// Stalls doubled two other kernels' times in this pair, and shrank the planted change to 13%.
#[test]
fn one_noisy_run_a_side_gives_no_verdict() {
    let Some(folder) = corpus("generated/kokkos") else { return };
    let found = Sandbox::new().compare(&format!("{}/k46_full{{,_slow}}.dat", folder.display()));
    assert!(
        found.list("kernels").iter().all(|row| row["verdict"] == "unsure"),
        "{}",
        found.0["kernels"]
    );
    found.warns(&["One run a side"]);
}

#[test]
fn two_tools_files_match_by_name_and_regions_compare_as_a_tree() {
    let Some(folder) = corpus("generated") else { return };
    let compare = |before, after| {
        Sandbox::new().compare(&format!("{0}/{before} {0}/{after}", folder.display()))
    };
    let found = compare("kokkos/k46_clean.dat", "kokkos/k46_clean.sts.txt");
    found.row("kernels", json!({ "line": 26, "before_calls": 10, "after_calls": 10 }));
    let found = compare("caliper/sub.hatchet.cali", "caliper/api.hatchet.cali");
    let path = ["RAJAPerf", "Polybench", "Polybench_JACOBI_1D", "POLYBENCH_JACOBI_1D_1"];
    assert_eq!(
        (&found.node(&path)["before_ns"], &found.node(&path)["after_ns"]),
        (&5_000_000.into(), &5_500_000.into())
    );
    assert_eq!(found.node(&path)["children"][0]["verdict"], "added");
}
