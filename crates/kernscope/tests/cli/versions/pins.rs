//! `kernscope pins` on files alone. The managers' modules check its rules against the real tools.

use super::sandbox::{COMMIT, Sandbox, corpus, lines};

/// Which of `versions` the project in `folder` allows, where it locks the package `{prefix}N` at
/// the Nth of them.
pub fn allowed(sandbox: &Sandbox, folder: &str, prefix: &str, versions: &[&str]) -> String {
    let ran = sandbox.kernscope(&format!("pins --json {folder}"));
    if ran.code == 2 {
        return "refused".to_owned();
    }
    let report = ran.json(1);
    let is_allowed = |&(at, _): &(usize, &&str)| {
        let hold = report["holds"]
            .as_array()
            .unwrap()
            .iter()
            .find(|hold| hold["package"] == format!("{prefix}{at}"));
        !hold.unwrap()["reasons"].to_string().contains("does not allow")
    };
    versions
        .iter()
        .enumerate()
        .filter(is_allowed)
        .map(|(_, version)| *version)
        .collect::<Vec<_>>()
        .join(" ")
}

const ID: &str = "61eb1bfa-7361-4325-ad38-22787b887f55";

fn julia_project(tables: &str, version: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("Project.toml", format!("name = \"Ocean\"\n{}\n", tables.replace("ID", ID)));
    write_manifest(&sandbox, version);
    sandbox
}

fn write_manifest(sandbox: &Sandbox, version: &str) {
    let entry = format!(
        "[[deps.GPUCompiler]]\ngit-tree-sha1 = \"ebb8\"\nuuid = \"{ID}\"\nversion = {version}"
    );
    sandbox.write("Manifest.toml", format!("manifest_format = \"2.0\"\n\n{entry}\n"));
}

#[test]
fn the_report_says_why_and_what_to_write() {
    let sandbox = julia_project("[deps]\nGPUCompiler = \"ID\"", "\"0.16.4\"\npinned = true");
    let expected = "\
Package      Version  Survives an update  Reaches users  Held in
GPUCompiler  0.16.4   yes                 no             Manifest.toml:7  pinned = true

GPUCompiler
  `pinned = true` is in the Manifest, which those who depend on the project never read.

To survive updates and reach users, put this in Project.toml:

    [compat]
    GPUCompiler = \"=0.16.4\"
";
    assert_eq!(sandbox.kernscope("pins --package gpucompiler.jl").text(1), expected);
    assert!(sandbox.kernscope("pins").text(1).starts_with(expected));
    sandbox.kernscope("pins --package GPU").assert_refused("a package `GPU`; there is GPUCompiler");
}

#[test]
fn mistakes_are_caught_without_naming_the_package() {
    for (tables, reason, fix) in [
        ("[compat]\nGPUCompiler = \"=0.16.4\"", "Pkg refuses the whole project", "=0.16.4"),
        (
            "[deps]\nGPUCompiler = \"ID\"\n[compat]\nGPUCompiler = \">=0.16, <0.16.5\"",
            "comma means",
            "0.16.0 - 0.16.4",
        ),
        (
            "[deps]\nGPUCompiler = \"ID\"\n[compat]\nGPUCompiler = \"0.16.4\" # pinned",
            "also allow 0.16.5",
            "=0.16.4",
        ),
    ] {
        let report = julia_project(tables, "\"0.16.4\"").kernscope("pins --json").json(1);
        assert!(report["holds"][0]["reasons"].to_string().contains(reason), "{report:#}");
        assert_eq!(
            lines(&report["holds"][0]["fix"]).pop().unwrap(),
            format!("GPUCompiler = \"{fix}\"")
        );
    }
}

#[test]
fn a_caret_entry_fails_the_check_only_if_it_is_there_to_hold() {
    let sandbox = julia_project(
        "[deps]\nGPUCompiler = \"ID\"\n[compat]\nGPUCompiler = \"0.16.4\"",
        "\"0.16.4\"",
    );
    sandbox.write("src/Ocean.jl", "using GPUCompiler");
    assert_eq!(sandbox.kernscope("pins --json").json(0)["lookalikes"][0]["package"], "GPUCompiler");
    sandbox.write("src/Ocean.jl", "using CUDA");
    assert!(sandbox.kernscope("pins").text(1).contains("\"0.16.4\" is not a pin"));
}

#[test]
fn a_downgrade_in_git_shows_a_hold_that_only_the_manifest_has() {
    let sandbox = julia_project("", "\"0.16.7\"");

    sandbox.shell(&format!("git init -q; {COMMIT}"));
    sandbox.kernscope("pins").text(0);
    write_manifest(&sandbox, "\"0.16.4\"");
    sandbox.shell(COMMIT);
    assert!(sandbox.kernscope("pins").text(1).contains("It was taken back from 0.16.7"));
    sandbox.write(
        "Project.toml",
        format!("[weakdeps]\nGPUCompiler = \"{ID}\"\n[compat]\nGPUCompiler = \"=0.16.4\""),
    );
    sandbox.kernscope("pins").text(0);
}

#[test]
fn oceananigans_hold_reached_nobody() {
    let Some(projects) = corpus("projects/julia") else { return };
    let sandbox = Sandbox::new();
    let verdict = |package: &str, folder: &str| {
        sandbox.pin_verdict(&format!("{package} {}", projects.join(folder).display()))
    };
    let (dependency, entry) =
        (format!("GPUCompiler = \"{ID}\""), "GPUCompiler = \"=0.16.4\"".to_owned());
    assert_eq!(
        verdict("GPUCompiler", "pr2900-manifest-only-0.16.4"),
        (false, Some(false), vec![dependency, entry.clone()])
    );
    assert_eq!(
        verdict("GPUCompiler", "pr2898-3-dep-without-compat-0.16.4"),
        (false, Some(false), vec![entry])
    );
    assert_eq!(verdict("CUDA", "project-2026"), (true, Some(true), vec![]));
    let branch =
        sandbox.kernscope(&format!("pins {}/pr2906-git-branch-0.17.1", projects.display()));
    assert!(branch.text(1).contains("follows a branch"));
}

#[test]
fn each_place_binds_whom_its_manager_says() {
    let (everyone, some, project, nobody) =
        ((true, Some(true)), (true, None), (true, Some(false)), (false, Some(false)));
    for (file, text, expected) in [
        ("requirements.txt", "Kokkos==4.1.0 --hash=sha256:ab", project),
        ("setup.cfg", "[options]\ninstall_requires =\n    numpy\n    kokkos==4.1.0\n", everyone),
        (
            "setup.py",
            "setup(install_requires=['numpy[x]', 'kokkos<4.2'], tests_require=['kokkos'])",
            everyone,
        ),
        ("pyproject.toml", "[project.optional-dependencies]\ngpu = [\"kokkos==4.1.0\"]", some),
        (
            "pyproject.toml",
            "[tool.uv.sources]\nkokkos = { git = \"https://example.org/k\", rev = \"abc\" }",
            project,
        ),
        ("Cargo.toml", "[dependencies]\nkokkos = { git = \"https://example.org/k\" }", nobody),
        ("Cargo.toml", "[target.'cfg(unix)'.dependencies.kokkos]\nversion = \"=4.1.0\"", everyone),
        ("environment.yml", "dependencies:\n  - conda-forge::kokkos=4.1", nobody),
        ("environment.yml", "dependencies:\n  - kokkos==4.1.0", project),
        ("environment.yml", "dependencies:\n  - pip:\n    - kokkos==4.1.0", project),
        (
            "recipe/meta.yaml",
            "{% set v = 1 %}\nrequirements:\n  host:\n    - kokkos ==4.1.0\n  run:\n    - kokkos",
            project,
        ),
        (
            "recipe/meta.yaml",
            "requirements:\n  run_constrained:\n  - kokkos <4.2  # [linux]",
            everyone,
        ),
        ("spack.yaml", "spack:\n  specs: [kokkos@4.1]", nobody),
        ("spack.yaml", "spack:\n  specs: ['app +cuda ^kokkos@=4.1']", project),
        ("spack.yaml", "spack:\n  packages:\n    kokkos:\n      version: [4.1.00]", nobody),
        (
            "spack.yaml",
            "spack:\n  packages:\n    kokkos:\n      require:\n      - spec: '@=4.1.00'",
            project,
        ),
        (
            "package.py",
            "class A:\n    depends_on(\n        \"kokkos@:4.1\", type=(\"build\", \"link\")\n    )",
            everyone,
        ),
        (
            "package.py",
            "from spack.package import *\ndepends_on('a@' + v)\nconflicts('^kokkos@4.2:')",
            everyone,
        ),
        ("package.py", "with when('+cuda'):\n    depends_on('kokkos@=4.1')", some),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let (survives, reaches, _) = sandbox.pin_verdict("kokkos");
        assert_eq!((survives, reaches), expected, "{text}");
    }
}

#[test]
fn a_malformed_project_is_refused_with_its_line() {
    for (file, text) in [
        ("Project.toml", "[deps]\nA = \"1\"\nB = \n"),
        ("Project.toml", "[compat]\njulia = \"1\"\nA = \"<= 1.2\"\n"),
        ("Project.toml", "[compat]\njulia = \"1\"\nA = 1.2\n"),
        ("Cargo.toml", "[dependencies]\na = \"1\"\nb = \"=>1\"\n"),
        ("pyproject.toml", "[project]\ndependencies = [\n  \"a=1\",\n]\n"),
        ("requirements.txt", "a==1\n\nb 2\n"),
        ("environment.yml", "dependencies:\n  - a\n  - b=>=\n"),
        ("spack.yaml", "spack:\n  view: true\n  specs: a: b\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        sandbox.kernscope("pins").assert_refused(&format!("{file}:3: "));
    }
    Sandbox::new().kernscope("pins").assert_refused("no project is here");
}
