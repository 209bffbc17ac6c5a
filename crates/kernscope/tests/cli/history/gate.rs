use kernscope_profile::{Ending, Lack, Profile, runs};

use super::{fields, flux, json, refused, save, store};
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
