use std::cmp::Ordering;

use kernscope_analysis::compare::{ComparedRow, Comparison, Verdict, Whole};
use kernscope_profile::{Profile, Rank, Share, Stats};

use super::{Kernel, compare, profile};

/// Runs in which `k` takes these times, beside two kernels that stay as they are.
fn runs(calls: u64, times: &[u64]) -> Vec<Profile> {
    let run = |&ns: &u64| profile(&[("k", calls, ns * 1000), ("a", 1, 500_000), ("b", 1, 500_000)]);
    times.iter().map(run).collect()
}

fn k(comparison: &Comparison) -> &ComparedRow {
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
        runs[0].nodes[0].measured.host =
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
fn a_stall_in_one_kernel_does_not_make_their_total_slower() {
    let run = |usual_us: u64, last_us: u64| {
        let mut runs = runs(100, &[0]);
        let times = [usual_us; 99].into_iter().chain([last_us]);
        runs[0].nodes[0].measured.host = times.map(|us| Stats::of(us * 1000)).reduce(Stats::merged);
        runs
    };
    let total = |after: Vec<Profile>| {
        let found = compare(&run(100_000, 100_000), &after);
        found.totals.iter().find(|it| matches!(it.of, Whole::Kernels(_))).unwrap().time.verdict
    };
    assert_eq!(total(run(100_000, 30_000_000)), Verdict::Unsure);
    assert_eq!(total(run(400_000, 400_000)), Verdict::Slower);
}

#[test]
fn a_share_is_of_one_clock() {
    let mut run = profile(&[("k", 1, 3_000), ("a", 1, 1_000), ("gpu", 1, 1_000_000)]);
    run.nodes[2].measured.device = run.nodes[2].measured.host.take();
    let found = compare(&[run.clone()], &[run]);
    assert_eq!(k(&found).share, 0.75);
    assert_eq!(found.gated_rows().len(), 3);
}

#[test]
fn unsure_says_how_many_more_runs_settle_it() {
    let (before, after) = ([1000, 1080, 930], [1120, 1200, 1040]);
    let found = compare(&runs(10, &before), &runs(10, &after));
    let more = k(&found).time.more_runs.unwrap();
    assert!(k(&found).time.verdict == Verdict::Unsure && (5..=20).contains(&more), "{more}");
    let longer = |times: [u64; 3]| runs(10, &times.repeat(1 + more.div_ceil(3)));
    let time = k(&compare(&longer(before), &longer(after))).time.clone();
    assert_eq!((time.verdict, time.more_runs), (Verdict::Slower, None));
}

#[test]
fn a_kernel_that_got_slower_on_one_rank_is_slower() {
    let job = |times: [u64; 2]| {
        let rank = |ns| Rank {
            shares: [Share { node: 0, calls: Some(5), host_ns: Some(ns), ..Share::default() }]
                .into_iter()
                .collect(),
            ..Rank::default()
        };
        vec![
            Profile { ranks: times.map(rank).to_vec(), ..profile(&[("k", 10, times.iter().sum())]) };
            3
        ]
    };
    let found = compare(&job([1000, 1000]), &job([500, 1500]));
    for time in [&k(&found).time, &found.totals[0].time, &found.tree[0].row.time] {
        assert_eq!((time.verdict, time.after_ns), (Verdict::Slower, Some(1500.0)));
    }
}

#[test]
fn a_small_new_loop_excuses_no_slowdown_of_its_neighbour() {
    let side = |kernels: &[Kernel]| vec![profile(kernels); 3];
    let before = side(&[("a.c:10 f k", 5, 1000), ("a.c:20 f old", 3, 50)]);
    let found = compare(&before, &side(&[("a.c:10 f k", 5, 1500)]));
    assert_eq!([k(&found).time.verdict, found.functions[0].row.time.verdict], [Verdict::Slower; 2]);
    let found = compare(&before, &side(&[("a.c:10 f k", 5, 1060)]));
    assert_eq!(
        [k(&found).time.verdict, found.functions[0].row.time.verdict],
        [Verdict::Regrouped, Verdict::Same]
    );
}

#[test]
fn one_change_has_one_verdict_in_every_view() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..200 {
        let mut side = |ns: u64| -> Vec<Profile> {
            let run = |_| {
                profile(
                    &[("k", 5, ns + random.u64(..60)), ("a", 5, 500 + random.u64(..60))]
                        [..1 + round % 2],
                )
            };
            (0..4).map(run).collect()
        };
        let found = compare(&side(1000), &side(1000 + round as u64));
        let in_tree = found.tree.iter().find(|it| it.row.latest().name == "k").unwrap();
        assert_eq!(in_tree.row.time.verdict, k(&found).time.verdict);
        assert!(round % 2 == 1 || found.totals[0].time.verdict == k(&found).time.verdict);
    }
}

#[test]
fn a_large_change_on_the_device_leaves_the_hosts_rows_their_parts() {
    let run = |host_ns, device_ns| {
        let mut run = profile(&[("on_host", 10, host_ns), ("on_device", 10, device_ns)]);
        run.nodes[1].measured.device = run.nodes[1].measured.host;
        [run]
    };
    let found = compare(&run(1000, 10_000), &run(2000, 90_000));
    let parts: Vec<_> = found.kernels.iter().map(|row| found.part(row)).collect();
    assert_eq!(parts, [Some(1.0); 2]);
}
