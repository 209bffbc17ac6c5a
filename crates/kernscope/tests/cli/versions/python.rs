//! Against the real pip and uv, with a folder of wheels.

use super::sandbox::{Sandbox, assert_history_found, culprits, lines};

const TEST: &str = "-- python -c 'import gpucompiler; exit(gpucompiler.BROKEN)'";
const PIN: &str = "\"gpucompiler>=0.16.4,!=0.16.5,!=0.16.6,!=0.16.7,!=0.17.0,!=0.17.1\",";

fn sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let wheels = sandbox.registry("python");
    sandbox.write(
        "../home/.config/uv/uv.toml",
        format!("no-index = true\nfind-links = [{wheels:?}]\n"),
    );
    sandbox.write(
        "../home/.config/pip/pip.conf",
        format!("[global]\nno-index = true\nfind-links = {}\n", wheels.display()),
    );
    sandbox.set("UV_OFFLINE", "1");
    sandbox
}

fn write_project(sandbox: &Sandbox, dependencies: &str, rest: &str) {
    let head = "[project]\nname = \"ocean\"\nversion = \"0.1.0\"\nrequires-python = \">=3.9\"";
    sandbox.write("pyproject.toml", format!("{head}\ndependencies = [{dependencies}]\n{rest}\n"));
}

#[test]
fn pip_bisects_an_indirect_dependency() {
    let sandbox = sandbox();
    sandbox.write("requirements.txt", "cuda==3.12.2\n");
    let report =
        sandbox.bisect(&format!("--package GPUCompiler --good 0.16.4 --bad 0.16.7 {TEST}"));
    assert_history_found(&report, "GPUCompiler", &[&PIN.replace("gpucompiler", "GPUCompiler")]);
}

#[test]
fn uv_bisects_past_an_override_and_under_uv_run() {
    let sandbox = sandbox();
    write_project(
        &sandbox,
        "\"cuda\"",
        "[tool.uv]\noverride-dependencies = [\"gpucompiler==0.16.4\"]",
    );
    sandbox.shell("uv sync");
    let report = sandbox.bisect(&format!(
        "--package gpucompiler --good 0.16.4 --bad 0.17.1 {}",
        TEST.replace("--", "-- uv run")
    ));
    assert_history_found(&report, "gpucompiler", &[PIN]);
}

#[test]
fn uv_bisects_between_its_lock_files() {
    let sandbox = sandbox();
    write_project(&sandbox, "\"cuda\", \"adapt\"", "");
    sandbox.shell("uv lock -P gpucompiler==0.17.1; cp uv.lock ../bad; uv lock -P gpucompiler==0.16.4 -P adapt==1.0.0");
    let report = sandbox.bisect(&format!("--good-lock uv.lock --bad-lock ../bad {TEST}"));
    assert_history_found(&report, "gpucompiler", &[PIN]);
}

#[test]
fn a_package_is_bisected_with_the_extra_that_brings_it() {
    let sandbox = sandbox();
    let backend = "[build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\"";
    write_project(
        &sandbox,
        "",
        &format!("[project.optional-dependencies]\ngpu = [\"cuda\"]\n{backend}"),
    );
    sandbox.write("src/ocean/__init__.py", "from gpucompiler import BROKEN");
    let search = "--package gpucompiler --good 0.16.4 --bad 0.16.7 -- python -c 'import ocean; exit(ocean.BROKEN)'";
    assert_history_found(
        &sandbox.bisect(&format!("--manager uv --extra gpu {search}")),
        "gpucompiler",
        &[PIN],
    );
    sandbox.shell("uv lock");
    sandbox.kernscope(&format!("bisect {search}")).assert_refused("does not install gpucompiler");
    assert_history_found(&sandbox.bisect(&format!("--extra gpu {search}")), "gpucompiler", &[PIN]);
}

#[test]
fn a_pair_is_found_between_two_freezes() {
    let sandbox = sandbox();
    sandbox.write("good.txt", "adapt==1.0.0\ncuda==3.12.2\ngpucompiler==0.16.4\n");
    sandbox.write("bad.txt", "adapt==1.2.0\ncuda==3.12.2\ngpucompiler==0.16.7\n");
    let test = "python -c 'import adapt, gpucompiler; exit(gpucompiler.BROKEN and adapt.VERSION > \"1.0.0\")'";
    let report =
        sandbox.bisect(&format!("--manager uv --good-lock good.txt --bad-lock bad.txt -- {test}"));
    assert_eq!(
        culprits(&report),
        ["adapt | 1.0.0 | 1.1.0", "gpucompiler | 0.16.4 | 0.16.5"],
        "{report:#}"
    );
    assert_eq!(lines(&report["culprits"][0]["pin"]), ["\"adapt==1.0.0\","]);
}

#[test]
fn the_package_that_was_dragged_along_is_named_and_not_the_one_asked_about() {
    let sandbox = sandbox();
    sandbox.write("requirements.txt", "cuda==3.12.2\ngpucompiler==0.16.4\n");
    let test = "python -c 'import gpucompiler; exit(gpucompiler.VERSION >= \"0.17.1\")'";
    let report = sandbox
        .bisect(&format!("--manager uv --package cuda --good 3.12.2 --bad 3.13.1 -- {test}"));
    assert_eq!(culprits(&report), ["gpucompiler | 0.17.0 | 0.17.1"], "{report:#}");
}

#[test]
fn a_failed_install_is_a_skip_and_gives_a_range() {
    let sandbox = sandbox();
    sandbox.write("requirements.txt", "gpucompiler\n");
    let versions = "0.16.4,0.16.4.1,0.16.5";
    let report =
        sandbox.bisect(&format!("--manager uv --package gpucompiler --versions {versions} {TEST}"));
    assert_eq!(report["culprits"][0]["skipped"], serde_json::json!(["0.16.4.1"]));
    assert_eq!(report["history"][2]["verdict"], "skip");
}

#[test]
fn a_test_that_installs_another_version_is_not_believed() {
    let sandbox = sandbox();
    sandbox.write("requirements.txt", "gpucompiler\n");
    let ran = sandbox.kernscope("bisect --manager uv --package gpucompiler --good 0.16.4 --bad 0.16.7 -- uv pip install -U gpucompiler");
    ran.assert_refused("after the test, gpucompiler 0.17.2 is installed in place of 0.16.4");
}

#[test]
fn pins_agree_with_uv() {
    let sandbox = sandbox();
    sandbox.write("src/ocean/__init__.py", "");
    let mut sound = 0;
    for (dependency, rest) in [
        ("cuda", ""),
        ("gpucompiler==0.16.4", ""),
        ("GPUCompiler >=0.16, <0.16.5", ""),
        ("gpucompiler~=0.16.4", ""),
        ("gpucompiler==0.16.*", ""),
        ("gpucompiler>=0.16.4", ""),
        ("cuda", "[tool.uv]\nconstraint-dependencies = [\"gpucompiler==0.16.4\"]"),
        ("cuda", "[tool.uv]\noverride-dependencies = [\"gpucompiler==0.16.4\"]"),
        ("gpucompiler==0.16.8", "[tool.uv]\noverride-dependencies = [\"gpucompiler==0.16.4\"]"),
        ("cuda", "[dependency-groups]\ndev = [\"gpucompiler==0.16.4\"]"),
    ] {
        write_project(
            &sandbox,
            &format!("{dependency:?}"),
            &format!(
                "{rest}\n[build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\""
            ),
        );
        sandbox.shell("rm -f uv.lock; uv lock -P gpucompiler==0.16.4");
        let (survives, reaches, _) = sandbox.pin_verdict("gpucompiler");
        let is_held = |script| sandbox.shell(script).contains("gpucompiler==0.16.4");
        let after_update = is_held("uv lock --upgrade; uv export");
        let for_users = is_held(
            "uv build --wheel -o ../dist; cd ..; echo dist/*.whl | uv pip compile --no-cache -",
        );
        assert_eq!((survives, reaches), (after_update, Some(for_users)), "{dependency} {rest}");
        sound += usize::from(for_users);
    }
    assert_eq!(sound, 2);
}

#[test]
fn each_commit_is_tried_with_its_own_packages() {
    let sandbox = sandbox();
    let commit = super::sandbox::COMMIT;
    sandbox.shell(&format!(
        "git init -q; for v in 0.16.4 0.16.5; do echo gpucompiler==$v >requirements.txt; {commit}; done"
    ));
    let report = sandbox.bisect(&format!("--manager uv --commits HEAD~.. {TEST}"));
    assert_eq!(culprits(&report)[1], "gpucompiler | 0.16.4 | 0.16.5", "{report:#}");
}
