//! Saving and opening profiles, on disks that are willing and disks that are not.

use super::lifetime::built;
use crate::sandbox::Sandbox;

#[test]
fn runs_in_the_same_second_get_their_own_default_names() {
    let sandbox = built();
    let said = sandbox.ok("kernscope run ./app & kernscope run ./app; wait").err;
    let names = sandbox.ok("ls kernscope-app-*.ksp").out;
    assert_eq!(
        names
            .lines()
            .filter(|name| said.contains(name) && sandbox.report(name).calls("before") == 5)
            .count(),
        2
    );
}

#[test]
fn only_a_profile_is_ever_replaced() {
    let sandbox = built();
    sandbox.ok("echo precious > notes && ln -s notes link && mkfifo pipe");
    for target in ["notes", "link", "app", "tmp", "pipe"] {
        let ran = sandbox.shell(&format!("kernscope run -o {target} echo ran"));
        assert!(ran.code == Some(2) && ran.out.is_empty(), "{target}");
        assert!(
            ran.err.contains(&format!("{target}: it exists and is not a kernscope profile")),
            "{}",
            ran.err
        );
    }
    // The program itself may put something there.
    let said = sandbox.ok("kernscope run -o late sh -c 'sleep 0.5; ./app; cp notes late'").err;
    assert_eq!(sandbox.ok("cat notes late").out, "precious\nprecious\n");
    assert_eq!(sandbox.report(said.split("Profile saved to ").last().unwrap()).calls("before"), 5);

    sandbox.ok("ln -s real.ksp p.ksp && kernscope run -o p.ksp true && kernscope run -o p.ksp ./app && test -L p.ksp");
    assert_eq!(sandbox.report("real.ksp").calls("before"), 5);
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let sandbox = built();
    sandbox.ok("kernscope run -o p.ksp ./app && KOKKOS_TOOLS_LIBS=$(kernscope lib) KERNSCOPE_OUTPUT=raw ./app");
    let cases = [
        ("head -c -5 p.ksp > bad", "truncated"),
        ("head -c 9 p.ksp > bad", "truncated"),
        ("head -c 70000 raw/* > bad", "truncated"),
        ("(head -c 60 p.ksp; echo; tail -c +62 p.ksp) > bad", "the profile is"),
        ("echo kernscope profile 99 > bad", "upgrade kernscope"),
        ("cp app bad", "it is not a"),
        (": > bad", "it is empty"),
        ("rm bad", "No such file"),
        ("mkdir bad", "folder"),
    ];
    for (make, cause) in cases {
        let ran = sandbox.shell(&format!("{make}; kernscope report bad"));
        assert!(
            ran.code == Some(2) && ran.err.contains("cannot read bad: ") && ran.err.contains(cause),
            "{make}: {}",
            ran.err
        );
    }
}

#[test]
fn an_output_folder_that_is_not_there_is_made() {
    let sandbox = built();
    sandbox.shell("kernscope run -o new/sizes/p.ksp ./app exit");
    assert_eq!(sandbox.report("new/sizes/p.ksp").calls("before"), 5);
}

#[test]
fn an_output_folder_that_cannot_be_written_costs_nothing() {
    let sandbox = built();
    for path in ["/proc/p.ksp", "app/p.ksp"] {
        let ran = sandbox.shell(&format!("kernscope run -o {path} ./app exit"));
        assert!(
            ran.code == Some(3) && ran.err.contains(&format!("cannot save to {path}: ")),
            "{}",
            ran.err
        );
        assert_eq!(
            sandbox.report(ran.err.split("Profile saved to ").last().unwrap()).calls("before"),
            5
        );
    }
}

/// A limit on file sizes fails the same calls as a full disk does, and needs no privileges.
#[test]
fn a_full_disk_is_explained_and_the_program_still_runs() {
    let sandbox = built();
    let ran =
        sandbox.ok("kernscope lib; ulimit -f 1000; kernscope run --trace -o p.ksp ./app close");
    assert!(ran.err.contains("could not grow"), "{}", ran.err);
    assert_eq!(sandbox.report("p.ksp").calls("before"), 5);

    let ran = sandbox.shell("ulimit -f 0; kernscope run -o q.ksp sh -c 'echo ran; exit 3'");
    assert_eq!((ran.code, ran.out.as_str()), (Some(3), "ran\n"));
    assert!(
        ran.err.contains("nowhere to record") && ran.err.contains("runs unprofiled"),
        "{}",
        ran.err
    );

    let ran = sandbox.ok("KOKKOS_TOOLS_LIBS=$(kernscope lib) KERNSCOPE_OUTPUT=/proc/out ./app");
    assert!(ran.err.contains("cannot record in /proc/out"), "{}", ran.err);
}

#[test]
fn a_cache_that_cannot_be_used_is_passed_over_and_a_damaged_one_mended() {
    let sandbox = built();
    for cache in ["/proc/none", "$PWD/with space"] {
        let said =
            sandbox.ok(&format!("XDG_CACHE_HOME=\"{cache}\" kernscope run -o p.ksp ./app")).err;
        assert!(said.contains("6 launches"), "{said}");
    }
    let sandbox = Sandbox::with(sandbox, "XDG_CACHE_HOME", "/proc/none");
    sandbox.ok("truncate -s 1000 $(kernscope lib)");
    assert_eq!(sandbox.profile("./app").calls("before"), 5);
}
