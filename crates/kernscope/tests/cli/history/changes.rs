use kernscope_profile::{Ending, Lack};

use super::{changes, fields, flux, json, refused, run, save, store};

#[test]
fn a_kernel_is_followed_while_another_takes_its_line_and_its_file_is_renamed() {
    let sandbox = store(20, |at| {
        let (file, line) = (if at < 7 { "old.c" } else { "src/new.c" }, 10 + 5 * at as u32);
        let slowed = if at < 12 { 100.0 } else { 130.0 };
        run(
            at,
            &[
                (file, line, "step", 300.0),
                (file, line + 5, "step", slowed),
                (file, 900, "io", 50.0),
            ],
        )
    });
    let keys = "file line line_then function profile shape";
    assert_eq!(changes(&sandbox, "p", keys), ["src/new.c 110 75 step p/12.ksp step"]);
    let all = json(&sandbox, "history p")["changes"].take();
    assert_eq!(fields(&all, "kind file"), ["kernel src/new.c", "run null"]);
    let ms = ["before_ns", "after_ns"].map(|key| (all[0][key].as_f64().unwrap() / 1e7).round());
    assert_eq!(ms, [10.0, 13.0]);

    // A line means what is there now, and failing that what was there once.
    assert_eq!(changes(&sandbox, "p --kernel new.c:110", "line"), ["110"]);
    assert!(changes(&sandbox, "p --kernel new.c:105", "line").is_empty());
    assert_eq!(changes(&sandbox, "p --kernel old.c:45", "line"), ["110"]);
    refused(&sandbox, "history p --kernel nothing", "no kernel or region");
}

#[test]
fn creep_is_no_staircase_and_a_spike_is_no_change() {
    let sandbox = store(60, |at| {
        let (creeping, spiking) =
            (100.0 + 0.4 * at as f64, if at % 17 == 9 { 250.0 } else { 100.0 });
        let reverted = if (20..30).contains(&at) { 15.0 } else { 10.0 };
        run(
            at,
            &[
                ("a.c", 1, "creeps", creeping),
                ("a.c", 20, "spikes", spiking),
                ("a.c", 40, "back", reverted),
            ],
        )
    });
    let found = changes(&sandbox, "p", "function shape before_profile profile");
    let expected = [
        "back step p/19.ksp p/20.ksp",
        "back step p/29.ksp p/30.ksp",
        "creeps creep p/0.ksp p/59.ksp",
    ];
    assert_eq!(found, expected);
}

#[test]
fn one_long_launch_in_each_of_a_few_runs_is_a_busy_machine() {
    for (longest_ms, expected) in [(11, 0), (2, 2)] {
        let sandbox = store(20, |at| {
            let is_slow = (8..13).contains(&at);
            let mut profile = flux(at, if is_slow { 20.0 } else { 10.0 });
            let longest_ns = 1_000_000 * if is_slow { longest_ms } else { 1 };
            profile.nodes[0].measured.host.as_mut().unwrap().max_ns = Some(longest_ns);
            profile
        });
        assert_eq!(changes(&sandbox, "p --kernel flux", "function").len(), expected);
    }
}

#[test]
fn a_run_that_failed_or_lost_launches_is_no_data_point() {
    let sandbox = store(24, |at| {
        let mut profile = flux(at, if (6..18).contains(&at) { 20.0 } else { 100.0 });
        match at {
            6..9 => profile.ending = Some(Ending::Signalled(11)),
            9..12 => profile.ending = Some(Ending::Exited(1)),
            12..15 => profile.workers.unfinished = 1,
            15..18 => {
                profile.leave_out(Lack::Launches, "Some were lost.");
                profile.wall_ns = flux(at, 100.0).wall_ns;
            }
            _ => {}
        }
        profile
    });
    let found = json(&sandbox, "history p");
    assert_eq!(found["changes"], serde_json::json!([]));
    assert_eq!(fields(&found["runs"], "left_out").iter().filter(|it| *it != "null").count(), 9);
    assert!(found["warnings"].to_string().contains("Counted only in part: p/15.ksp"), "{found:#}");
}

#[test]
fn fused_loops_are_judged_by_their_function() {
    for (fused_ms, expected) in [(200.0, vec![]), (260.0, vec!["function step p/8.ksp"])] {
        let sandbox = store(16, |at| match at < 8 {
            true => run(at, &[("a.c", 10, "step", 100.0), ("a.c", 20, "step", 100.0)]),
            false => run(at, &[("a.c", 10, "step", fused_ms)]),
        });
        assert_eq!(changes(&sandbox, "p", "kind function profile"), expected);
    }
}

#[test]
fn a_kernel_that_was_away_goes_on_where_it_left_off() {
    let sandbox = store(18, |at| match at {
        0..6 => flux(at, 100.0),
        6..12 => run(at, &[("a.c", 50, "bounds", 100.0)]),
        _ => flux(at, 150.0),
    });
    assert_eq!(
        changes(&sandbox, "p", "function before_profile profile"),
        ["flux p/5.ksp p/12.ksp"]
    );
    assert!(sandbox.ok("kernscope history p").out.contains("Removed: a.c:10 flux"));
}

#[test]
fn commands_machines_and_tags_are_kept_apart_and_a_build_number_is_not() {
    let sandbox = store(40, |at| {
        let mut profile = flux(at, 100.0 * (1 + at / 8) as f64);
        let cpu = if at / 8 == 1 { "small" } else { "large" };
        let machine =
            serde_json::json!({"machine": [{"section": "system", "name": "CPU", "value": cpu}]});
        profile.environment = Some(serde_json::from_value(machine).unwrap()).filter(|_| at != 3);
        profile.origin.tags.insert("build".into(), at.to_string());
        match at / 8 {
            2 => profile.command.push("big".into()),
            3 => _ = profile.origin.tags.insert("case".into(), "b".into()),
            4 => profile.origin.threads = Some(4),
            _ => {}
        }
        profile
    });
    let found = json(&sandbox, "history p");
    assert_eq!(fields(&found["series"], "runs"), ["8"; 5]);
    assert_eq!(found["changes"], serde_json::json!([]));
}

#[test]
fn another_tools_variants_are_kept_apart_and_its_versions_are_not() {
    let sandbox = store(24, |at| {
        let mut profile = flux(at, [100.0, 300.0][at as usize % 2] * (1 + at / 12) as f64);
        profile.source = Some("Caliper".into());
        let declared = [("variant", at % 2), ("compiler", 11 + at / 12), ("elapsed", at)];
        profile.metadata.extend(declared.map(|(key, value)| (key.into(), value.to_string())));
        profile
    });
    assert_eq!(changes(&sandbox, "p", "series profile"), ["0 p/12.ksp", "1 p/13.ksp"]);
    assert!(sandbox.ok("kernscope history p").out.contains("Also changed: compiler 11 → 12."));
}

#[test]
fn a_store_may_have_folders_strays_and_damage() {
    let sandbox = store(0, |_| unreachable!());
    (0..8).for_each(|at| save(&sandbox, &format!("p/ci/{at}/app.ksp"), &flux(at, 100.0)));
    sandbox.ok("echo hello >p/README; mkdir p/empty none; cp p/ci/0/app.ksp p/ci/0/app.ksp.old
        head -c 60 p/ci/1/app.ksp >p/cut.ksp");
    let found = json(&sandbox, "history p p/ci/3/app.ksp");
    assert_eq!(found["runs"].as_array().unwrap().len(), 8);
    let warnings = found["warnings"].to_string();
    assert!(warnings.contains("p/README") && warnings.contains("truncated"), "{warnings}");
    refused(&sandbox, "history p --fail-over 10", "p/cut.ksp");
    refused(&sandbox, "history p/cut.ksp p/ci", "truncated");
    refused(&sandbox, "history none", "holds no profile");
    refused(&sandbox, "history missing", "missing");
}
