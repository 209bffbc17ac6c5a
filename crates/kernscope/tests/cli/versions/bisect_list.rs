//! `kernscope bisect --versions`, and all that does not depend on a package manager.

use std::process::Stdio;

use super::sandbox::{Ran, Sandbox, culprits, lines};

const EIGHT: &str = "--versions 1,2,3,4,5,6,7,8";

#[test]
fn the_version_reaches_the_test_as_text_and_the_project_stays_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("data/input", "as it was");
    let script = r#"test "$0" = "<$KERNSCOPE_VERSION>" && grep -q was data/input || exit 125; rm -r data; test "$0" != '<c>'"#;
    sandbox.write("test.sh", script);
    let report = sandbox.bisect("--versions 'a,$(b); `b`,c' -- sh -c \"$(cat test.sh)\" '<{}>'");
    assert_eq!(culprits(&report), ["- | $(b); `b` | c"]);
    assert_eq!(report["culprits"][0]["skipped"], serde_json::json!([]));
}

#[test]
fn the_report_ends_with_the_pin() {
    let history = "0.16.4,0.16.5,0.16.6,0.16.7,0.16.8,0.17.0,0.17.1,0.17.2";
    let test = "sh -c 'case {} in 0.16.[567]|0.17.[01]) exit 1; esac'";
    let ran = Sandbox::new().kernscope(&format!(
        "bisect --manager spack --package gpucompiler --versions {history} --bad 0.17.1 -- {test}"
    ));
    let expected = "\
gpucompiler 0.16.5 is the first bad version; 0.16.4 is the last good one.
  Confirmed: with only this change undone, the test passes.
  Fixed in 0.16.8 and 0.17.2: 0.16.5 to 0.16.7 bad, 0.16.8 good, 0.17.0 to 0.17.1 bad, 0.17.2 good.

That took 6 trials, and 3 more for the later releases.

For a pin that reaches users, put this in package.py:

        depends_on(\"gpucompiler@=0.16.4,0.16.8:0.16.8,0.17.2:\")
";
    assert_eq!(ran.text(0), expected);
    assert!(ran.stderr.contains("about 6 trials left"), "{}", ran.stderr);
}

#[test]
fn both_ends_are_checked_first() {
    let sandbox = Sandbox::new();
    let ran = sandbox.kernscope(&format!("bisect {EIGHT} -- sh -c 'echo no such module; exit 3'"));
    ran.assert_refused("the good end, 1, fails the test: exit code 3");
    ran.assert_refused("no such module");
    sandbox
        .kernscope(&format!("bisect {EIGHT} -- true"))
        .assert_refused("the bad end, 8, passes the test");
    sandbox
        .kernscope(&format!("bisect {EIGHT} --flaky -- true"))
        .assert_refused("the two ends behave alike");
    sandbox
        .kernscope(&format!("bisect {EIGHT} -- ./missing"))
        .assert_refused("cannot start the test `./missing`");
    sandbox
        .kernscope("bisect --versions 1 -- true")
        .assert_refused("a good version and, after it, a bad one");
    sandbox
        .kernscope("bisect --versions 1,2,1 -- true")
        .assert_refused("entry 3 of the versions is a repeat");
    sandbox
        .kernscope("bisect --package x --good 1 --bad 2 -- true")
        .assert_refused("holds no project");
    sandbox.write("Cargo.toml", "[package]\nname = \n");
    sandbox
        .kernscope("bisect --package x --good 1 --bad 2 -- true")
        .assert_refused("project/Cargo.toml:2: ");
}

#[test]
fn skips_that_hide_the_answer_give_a_range() {
    let ran = Sandbox::new().kernscope(&format!(
        "bisect {EIGHT} -- sh -c 'case {{}} in [45]) exit 125;; [678]) kill -SEGV $$; esac'"
    ));
    assert!(
        ran.text(0).starts_with("The first bad version is one of 4 to 6; 3 is the last good one.")
    );
}

#[test]
fn a_test_that_hangs_is_stopped_with_all_that_it_started() {
    let sandbox = Sandbox::new();
    let test = "sh -c 'test {} = 1 && exit; sleep 600 & echo $! >>$HOME/started; wait'";
    let report = sandbox.bisect(&format!("--versions 1,2 --timeout 1 -- {test}"));
    assert_eq!(report["history"][1]["note"], "timed out");
    for id in sandbox.read("../home/started").lines() {
        let state = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        assert!(!state.contains("(sleep) S"), "{state}");
    }
    sandbox
        .kernscope(&format!("bisect --versions 1,2 --timeout 1 --on-timeout skip -- {test}"))
        .assert_refused("cannot be tested: timed out");
}

#[test]
fn a_flaky_test_is_noticed_and_repeated() {
    // Each bad version passes every other time, starting with its first.
    let test = "sh -c 'echo >>$HOME/{}; test {} -lt 4 || test $(($(wc -l <$HOME/{}) % 2)) = 1'";
    for flag in ["", "--flaky"] {
        let report = Sandbox::new().bisect(&format!("{EIGHT} {flag} -- {test}"));
        assert_eq!(culprits(&report), ["- | 3 | 4"]);
        assert!(
            report["flaky"] == true
                && report["culprits"][0]["confidence"].as_f64().unwrap() >= 0.99
        );
        assert_eq!(lines(&report["culprits"][0]["pin"]), [""; 0]);
    }
}

#[test]
fn an_interrupted_search_resumes_without_repeating_a_trial() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "before");
    // The fourth trial presses Ctrl-C.
    let test = "sh -c 'echo {} >>$HOME/tried; test $(wc -l <$HOME/tried) = 4 && kill -INT $PPID && sleep 600; test {} -lt 3'";
    let arguments = format!("bisect --json {EIGHT} -- {test}");
    let first =
        Ran::from(sandbox.kernscope_command(&arguments).stdin(Stdio::null()).output().unwrap());
    assert!(first.text(130).is_empty() && first.stderr.contains("The same command goes on"));
    sandbox.write("notes", "after");

    let report = sandbox.kernscope(&arguments).json(0);
    assert_eq!(culprits(&report), ["- | 2 | 3"]);
    assert_eq!(sandbox.read("../home/tried").replace('\n', " "), "1 8 4 2 2 3 2 3 ");
    assert!(report["trials"] == 7 && report["warnings"].to_string().contains("notes changed"));
    // A finished search is not replayed, as the test may have changed.
    assert!(sandbox.kernscope(&arguments).json(0)["history"][0]["duration_ns"].is_u64());
}

#[test]
fn links_do_not_lead_a_trial_back_into_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write("real/file", "");
    sandbox.write("big/data", "shared");
    sandbox.write("../outside", "");
    sandbox.shell("ln -s \"$PWD/real\" linked; ln -s ../outside lock; git init -q");
    let test = "sh -c 'echo >linked/file; echo >lock; git add -A; test -L big && test {} = 1'";
    assert_eq!(
        culprits(&sandbox.bisect(&format!("--share big --versions 1,2 -- {test}"))),
        ["- | 1 | 2"]
    );
    assert_eq!(sandbox.read("../outside"), "");
}
