use std::cmp::Ordering;

use kernscope_profile::compare::{Comparison, Row, Verdict};
use kernscope_profile::{Profile, Stats};

use super::{compare, profile};

/// Runs in which `k` takes these times, beside two kernels that stay as they are.
fn runs(calls: u64, times: &[u64]) -> Vec<Profile> {
    let run = |&ns: &u64| profile(&[("k", calls, ns * 1000), ("a", 1, 500_000), ("b", 1, 500_000)]);
    times.iter().map(run).collect()
}

fn k(comparison: &Comparison) -> &Row {
    comparison.kernels.iter().find(|row| row.latest().name == "k").unwrap()
}

const STEADY: [u64; 5] = [1000, 1010, 990, 1005, 995];

#[test]
fn each_verdict_comes_with_an_interval_that_holds_the_change() {
    let cases = [
        ([1200, 1210, 1190, 1205, 1195], Verdict::Slower),
        ([800, 810, 790, 805, 795], Verdict::Faster),
        ([1001, 1012, 993, 1002, 990], Verdict::Same),
        ([800, 1300, 950, 1500, 1100], Verdict::Unsure),
    ];
    for (after, verdict) in cases {
        let time = k(&compare(&runs(10, &STEADY), &runs(10, &after))).time.clone();
        let (low, high) = time.interval.unwrap();
        assert!(
            time.verdict == verdict && (low..high).contains(&time.growth().unwrap()),
            "{time:?}"
        );
    }
}

#[test]
fn one_stalled_run_neither_hides_a_slowdown_nor_makes_one() {
    let found = compare(
        &runs(10, &[1000, 1010, 5000, 1005, 995]),
        &runs(10, &[1200, 1210, 1190, 1205, 1195]),
    );
    assert_eq!((k(&found).time.verdict, k(&found).time.outliers), (Verdict::Slower, 1));
    let found = compare(&runs(10, &STEADY), &runs(10, &[1000, 1010, 5000, 1005, 995]));
    assert_eq!(k(&found).time.verdict, Verdict::Same);
}

#[test]
fn more_launches_are_not_slower_launches() {
    let found = compare(&runs(10, &STEADY), &runs(20, &STEADY.map(|ns| 2 * ns + 1)));
    let row = k(&found);
    assert_eq!((row.time.verdict, row.launches()), (Verdict::Slower, Some(Ordering::Greater)));
    assert_eq!(row.per_launch.as_ref().unwrap().verdict, Verdict::Same);
    assert_eq!(found.work, ["a run makes 12 launches before and 22 after"]);
}

#[test]
fn a_gate_needs_the_whole_interval_over_its_limit() {
    let found = compare(&runs(10, &STEADY), &runs(10, &[1200, 1210, 1190, 1205, 1195]));
    assert_eq!(
        [0.1, 0.195, 0.3].map(|limit| k(&found).time.is_surely_over(limit)),
        [true, false, false]
    );
}

#[test]
fn one_run_a_side_shows_only_a_large_change_that_no_stall_explains() {
    let run = |times: &[u64], knows_extremes: bool| {
        let all = times.iter().map(|&ns| Stats::of(ns * 1000)).reduce(Stats::merged).unwrap();
        let mut runs = runs(times.len() as u64, &[0]);
        runs[0].nodes[0].host =
            Some(Stats { min_ns: all.min_ns.filter(|_| knows_extremes), ..all });
        runs
    };
    let cases: [(&[u64], _); 4] = [
        (&[120; 1000], Verdict::Unsure),
        (&[200; 1000], Verdict::Slower),
        (&[[100; 998].as_slice(), &[50_000; 2]].concat(), Verdict::Unsure),
        (&[200_000], Verdict::Unsure),
    ];
    for ((after, verdict), knows_extremes) in
        cases.iter().flat_map(|case| [(case, true), (case, false)])
    {
        let found = compare(&run(&[100; 1000], knows_extremes), &run(after, knows_extremes));
        assert!(
            found.caveats[0].starts_with("One run a side") && k(&found).time.interval.is_none()
        );
        assert_eq!(k(&found).time.verdict, *verdict);
    }
}

#[test]
fn a_share_is_of_one_clock() {
    let mut run = profile(&[("k", 1, 3_000), ("a", 1, 1_000), ("gpu", 1, 1_000_000)]);
    run.nodes[2].device = run.nodes[2].host.take();
    let found = compare(&[run.clone()], &[run]);
    assert_eq!(k(&found).share, 0.75);
    assert_eq!(found.gated_rows().len(), 3);
}
