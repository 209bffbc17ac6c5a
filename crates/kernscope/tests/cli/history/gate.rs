use kernscope_profile::{Ending, Lack, Profile, runs};

use super::{GIT, fields, flux, json, refused, save, store};
use crate::sandbox::Sandbox;

fn verdict(sandbox: &Sandbox, newest: &Profile) -> Option<i32> {
    save(sandbox, "new.ksp", newest);
    sandbox.shell("kernscope history p new.ksp --fail-over 10").code
}

#[test]
fn the_newest_run_is_held_against_the_last_level() {
    let sandbox = store(16, |at| flux(at, if at < 8 { 100.0 } else { 200.0 }));
    assert_eq!([100.0, 200.0, 210.0].map(|ms| verdict(&sandbox, &flux(99, ms))), [Some(0); 3]);
    assert_eq!(verdict(&sandbox, &flux(99, 235.0)), Some(1));
    let found = json(&sandbox, "history p new.ksp");
    assert_eq!(fields(&found["unconfirmed"], "function profile")[0], "flux new.ksp");
    let comment = sandbox.shell("kernscope history p new.ksp --fail-over 10 --markdown").out;
    assert!(
        comment.contains("Failed: the newest run") && comment.contains("| ` a.c:10 flux ` |"),
        "{comment}"
    );
    sandbox.ok("kernscope history p new.ksp --fail-over 10 --kernel bounds");
}

#[test]
fn what_was_not_seen_does_not_pass() {
    let sandbox = store(8, |at| flux(at, 100.0));
    let spoilers: [fn(&mut Profile); 4] = [
        |it| it.ending = Some(Ending::Signalled(6)),
        |it| it.ending = Some(Ending::Exited(3)),
        |it| it.leave_out(Lack::Launches, "Some were lost."),
        |it| it.command.push("other".into()),
    ];
    for spoil in spoilers {
        let mut newest = flux(99, 100.0);
        spoil(&mut newest);
        assert_eq!(verdict(&sandbox, &newest), Some(2), "{newest:?}");
    }
    refused(&sandbox, "history p/0.ksp --fail-over 10", "No run before p/0.ksp");
}

#[test]
fn running_a_slow_commit_again_does_not_make_it_the_level() {
    let sandbox = store(14, |at| {
        let mut profile = flux(at, if at < 8 { 100.0 } else { 130.0 });
        profile.origin.commit = Some(format!("{:040x}", at.min(8)));
        profile
    });
    assert_eq!(sandbox.shell("kernscope history p --fail-over 10").code, Some(1));
}

#[test]
fn each_command_of_the_last_round_is_judged() {
    let sandbox = store(16, |at| {
        let mut profile = flux(at, if at == 14 { 130.0 } else { 100.0 });
        profile.command.push((at % 2).to_string());
        profile
    });
    let ran = sandbox.shell("kernscope history p --fail-over 10");
    assert!(ran.code == Some(1) && ran.out.contains("of `./app 0`"), "{}", ran.out);
}

#[test]
fn repeats_stand_in_for_a_history_that_is_too_short() {
    let repeated = |seed: u64, ms| runs::join((seed..seed + 5).map(|it| flux(it, ms)).collect());
    let sandbox = store(1, |_| repeated(0, 100.0));
    assert_eq!([100.0, 125.0].map(|ms| verdict(&sandbox, &repeated(9, ms))), [Some(0), Some(1)]);
}

#[test]
fn a_change_in_the_parent_is_neither_blamed_on_the_newest_run_nor_free_to_undo() {
    // Repeats, then the times of the level, the parent and the newest run, then the exit code.
    for (repeats, [level, parent, newest], code) in [
        (3, [200.0, 100.0, 200.0], 1),
        (3, [125.0, 100.0, 125.0], 1),
        (3, [200.0, 100.0, 100.0], 0),
        (3, [100.0, 200.0, 200.0], 0),
        (3, [100.0, 200.0, 140.0], 0),
        (3, [100.0, 200.0, 250.0], 1),
        (1, [200.0, 100.0, 200.0], 1),
        (1, [100.0, 200.0, 200.0], 0),
        // One run may be luck, or a spike.
        (1, [125.0, 100.0, 125.0], 0),
        (1, [100.0, 200.0, 140.0], 1),
    ] {
        let repeated =
            |at: u64, ms| runs::join((0..repeats).map(|it| flux(3 * at + it, ms)).collect());
        let sandbox = store(12, |at| repeated(at, if at < 11 { level } else { parent }));
        let found = verdict(&sandbox, &repeated(99, newest));
        assert_eq!(found, Some(code), "{repeats} of {level}, {parent}, {newest}");
    }
}

#[test]
fn the_profile_that_is_named_is_judged_though_others_ran_later() {
    let sandbox = store(8, |at| flux(10 + at, 100.0));
    assert_eq!(verdict(&sandbox, &flux(1, 200.0)), Some(1));
    refused(&sandbox, "history p new.ksp p/3.ksp --fail-over 10", "judge one at a time");

    // Main is checked out, and has become as slow since the branch forked.
    let hashes = sandbox.ok(&format!(
        "{GIT}; git init -q -b main; commit() {{ git commit -q --allow-empty -m $1; git rev-parse HEAD; }}
         for n in $(seq 0 7); do commit main$n; done
         git checkout -q -b side main~3; commit side; git checkout -q main"
    ));
    for (at, hash) in hashes.out.lines().enumerate() {
        let mut profile = flux(100 - at as u64, if at < 5 { 100.0 } else { 200.0 });
        profile.origin.commit = Some(hash.into());
        save(&sandbox, &if at < 8 { format!("p/{at}.ksp") } else { "new.ksp".into() }, &profile);
    }
    let ran = sandbox.shell("kernscope history p new.ksp --fail-over 10");
    assert!(ran.code == Some(1) && ran.out.contains("Judged: new.ksp."), "{}", ran.out);

    sandbox.ok("mkdir empty");
    refused(&sandbox, "history empty new.ksp --fail-over 10", "No run before new.ksp");
}

#[test]
fn a_sweep_of_one_commit_is_no_regression_and_a_job_that_ran_again_is_no_sweep() {
    let tagged = |at: u64, commit: u64, value: u64, ms: f64| {
        let mut profile = flux(at, ms);
        profile.origin.commit = Some(format!("{commit:040x}"));
        profile.origin.tags.insert("n".into(), value.to_string());
        profile
    };
    let sweep = store(4, |at| tagged(at, 1, at, (100 << at) as f64));
    refused(&sweep, "history p --fail-over 10", "No run before");
    assert_eq!(verdict(&sweep, &tagged(9, 2, 3, 800.0)), Some(0));
    let builds = store(8, |at| tagged(at, at / 2, at, 100.0));
    assert_eq!(verdict(&builds, &tagged(9, 9, 9, 200.0)), Some(1));
}

#[test]
fn one_run_that_looks_like_the_other_kernels_spikes_is_neither_failed_nor_passed() {
    let with_spike = |at: u64, kernel: Option<usize>, factor: u64| {
        let mut profile = flux(at, 100.0);
        let node = profile.nodes[0].clone();
        profile.nodes = vec![node; 6];
        for (index, node) in profile.nodes.iter_mut().enumerate() {
            node.identity.name = format!("kernel {}", char::from(b'a' + index as u8));
            node.measured.host.as_mut().unwrap().total_ns *=
                if kernel == Some(index) { factor } else { 1 };
        }
        profile
    };
    let sandbox = store(20, |at| with_spike(at, (at % 4 == 1).then_some(at as usize / 4), 2));
    assert_eq!(verdict(&sandbox, &with_spike(99, Some(5), 2)), Some(2));
    refused(&sandbox, "history p new.ksp --fail-over 10", "--repeat 3");
    assert_eq!(verdict(&sandbox, &with_spike(99, Some(5), 4)), Some(1));
    let repeated = runs::join((99..102).map(|at| with_spike(at, Some(5), 2)).collect());
    assert_eq!(verdict(&sandbox, &repeated), Some(1));
}
