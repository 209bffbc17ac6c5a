//! Against the real micromamba and conda, with a channel on disk.

use std::os::unix::fs::symlink;

use super::sandbox::{Sandbox, assert_history_found, changes, tool};

const TEST: &str = "-- sh -c 'exit $GPUCOMPILER_BROKEN'";
const VERSIONS: &str = ">=0.16.4,!=0.16.5,!=0.16.6,!=0.16.7,!=0.17.0,!=0.17.1";

fn sandbox() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let channel = format!("file://{}", sandbox.registry("conda").display());
    sandbox.write(
        "../home/.condarc",
        format!(
            "channels: [{channel}]\ndefault_channels: []\noffline: true\npkgs_dirs: [~/packages]\n"
        ),
    );
    (sandbox, channel)
}

fn write_environment(sandbox: &Sandbox, channel: &str) {
    sandbox.write(
        "environment.yml",
        format!("channels:\n  - {channel}\n  - nodefaults\ndependencies:\n  - cuda\n"),
    );
}

/// The tests' own tools are in the checkout, which may well be called `kernscope` too.
fn assert_no_trial_in(environments: &str) {
    let mut others = environments.lines().filter(|line| !line.contains("/target/tools/"));
    assert!(!others.any(|line| line.contains("kernscope")), "{environments}");
}

#[test]
fn micromamba_bisects_an_indirect_dependency() {
    let (sandbox, channel) = sandbox();
    write_environment(&sandbox, &channel);
    let report =
        sandbox.bisect(&format!("--package gpucompiler --good 0.16.4 --bad 0.17.1 {TEST}"));
    assert_history_found(
        &report,
        "gpucompiler",
        &[&format!("- gpucompiler {VERSIONS}"), &format!("- gpucompiler{VERSIONS}")],
    );
    assert_no_trial_in(&sandbox.shell("micromamba env list"));
}

#[test]
fn conda_bisects_too() {
    let (mut sandbox, channel) = sandbox();
    write_environment(&sandbox, &channel);
    symlink(tool("conda").join("conda"), sandbox.path("bin/conda")).unwrap();
    sandbox.set("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
    let ran = sandbox.kernscope("bisect --package gpucompiler --good 0.17.1 --bad 0.17.2 -- sh -c 'exit $((1 - GPUCOMPILER_BROKEN))'");
    assert!(ran.text(0).contains("gpucompiler 0.17.2 is the first bad version"));
    assert_no_trial_in(&sandbox.shell("conda env list; cat ~/.conda/environments.txt"));
}

#[test]
fn every_kind_of_list_is_read_and_two_are_bisected() {
    let (sandbox, _) = sandbox();
    sandbox.shell(
        "micromamba create -qy -p ../good cuda=3.12.2 gpucompiler=0.16.4 adapt=1.0.0
         micromamba create -qy -p ../bad cuda=3.13.1 gpucompiler=0.17.1
         micromamba env export --explicit -p ../good >good; micromamba env export --explicit -p ../bad >bad",
    );
    let conda = tool("conda").join("conda").display().to_string();
    let lists = ["list", "list --export", "list --explicit", "list --json", "env export"];
    for command in
        lists.iter().flat_map(|list| [format!("micromamba {list}"), format!("{conda} {list}")])
    {
        sandbox.shell(&format!("{command} -p ../bad >../list"));
        let expected =
            ["adapt | 1.0.0 | -", "cuda | 3.12.2 | 3.13.1", "gpucompiler | 0.16.4 | 0.17.1"];
        assert_eq!(
            changes(&sandbox.kernscope("env diff --json good ../list").json(1)["packages"]),
            expected,
            "{command}"
        );
        sandbox.kernscope("env diff bad ../list").text(0);
    }
    let report = sandbox.bisect(&format!("--good-lock good --bad-lock bad {TEST}"));
    assert_history_found(&report, "gpucompiler", &[&format!("- gpucompiler {VERSIONS}")]);
}

#[test]
fn pins_read_versions_as_conda_does() {
    let (sandbox, _) = sandbox();
    let specs = [
        "=1.2",
        "==1.2",
        " 1.2",
        " 1.2.*",
        "=1.2.*",
        "=1.2=0",
        " >=1.2, <1.10",
        "!=1.2.*",
        "~=1.2.0",
        " 1.1|1.3.*",
        ">1.2",
        "<1.2",
        "[version='<=1.2']",
    ];
    let versions = [
        "1.1",
        "1.2dev1",
        "1.2a1",
        "1.2",
        "1.2.0",
        "1.2.post1",
        "1.2.1",
        "1.3.0",
        "1.10",
        "1.20",
        "1!0.1",
    ];
    let each = |line: &dyn Fn(usize) -> String| (0..versions.len()).map(line).collect::<String>();
    sandbox.write("spec-file.txt", each(&|at| format!("p{at}={}=0\n", versions[at])));
    let said = specs.map(|spec| {
        sandbox.write("conda-meta/pinned", each(&|at| format!("p{at}{spec}\n")));
        format!("{spec}:{}\n", super::pins::allowed(&sandbox, ".", "p", &versions))
    });
    let script = format!(
        "from conda.models.match_spec import MatchSpec\nfor spec in {specs:?}:\n  \
         print(spec + ':' + ' '.join(filter(MatchSpec('p' + spec).version.match, {versions:?})))"
    );
    sandbox.write("../rules.py", script);
    assert_eq!(
        said.concat(),
        sandbox.shell(&format!("{}/python ../rules.py", tool("conda").display()))
    );
}
