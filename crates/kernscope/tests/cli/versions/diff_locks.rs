//! `kernscope env diff` on lock files.

use super::sandbox::{Sandbox, changes, corpus};

fn diff(before: &str, after: &str) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("a", before);
    sandbox.write("b", after);
    let ran = sandbox.kernscope("env diff --json a b");
    let rows = changes(&ran.json(ran.code.min(1))["packages"]);
    assert_eq!(ran.code, i32::from(!rows.is_empty()));
    rows
}

#[test]
fn oceananigans_manifests_differ_as_its_developers_saw() {
    let Some(projects) = corpus("projects") else { return };
    let sandbox = Sandbox::new();
    let diff = |a: &str, b: &str| {
        sandbox.kernscope(&format!("env diff --json {0}/{a} {0}/{b}", projects.display())).json(1)
    };
    let last = "julia/pr2898-4-manifest-only-0.16.4/Manifest.toml";
    let wide = changes(&diff("julia/pr2898-1-0.16.7", last)["packages"]);
    assert_eq!((wide.len(), &*wide[0]), (8, "GPUCompiler | 0.16.7 | 0.16.4"));
    let narrow = diff("julia/pr2898-2-0.16.6", last);
    assert_eq!(
        (changes(&narrow["packages"]).len(), changes(&narrow["machine"])),
        (4, vec!["Julia | 1.8.3 | 1.8.5".to_owned()])
    );
    let branch = diff("julia/pr2899-before-fix-0.17.1", "julia/pr2906-git-branch-0.17.1");
    assert_eq!(
        changes(&branch["packages"]),
        ["GPUCompiler | 0.17.1 (tree 48832a7) | 0.17.1 (tree 383620b)"]
    );
    assert!(
        changes(&diff("julia/format1-2021", "julia/format2.1")["packages"])
            .contains(&"Example | - | 0.5.3".to_owned())
    );
    assert!(
        changes(&diff("spack/v4", "spack/v6")["packages"]).contains(&"nvhpc | - | 25.7".to_owned())
    );
}

#[test]
fn manifests_of_two_formats_compare_by_content() {
    let entry = |heading: &str, id: &str| {
        format!("[[{heading}]]\nuuid = \"{id}\"\nversion = \"1.0.0+1\"\ngit-tree-sha1 = \"aa\"\n")
    };
    let new = |id| format!("manifest_format = \"2.0\"\n{}", entry("deps.A_jll", id));
    assert_eq!(diff(&entry("A_jll", "1"), &new("1")), [""; 0]);
    assert_eq!(diff(&new("1"), &new("1").replace("+1", "+2")), ["A_jll | 1.0.0+1 | 1.0.0+2"]);
    assert_eq!(diff(&new("1"), &new("2")), ["A_jll | 1.0.0+1 (uuid 1) | 1.0.0+1 (uuid 2)"]);
}

#[test]
fn cargo_copies_pair_up_by_series() {
    let lock = |crates: &[(&str, &str, &str)]| -> String {
        crates
            .iter()
            .map(|(name, version, source)| {
                format!(
                    "[[package]]\nname = {name:?}\nversion = {version:?}\nsource = {source:?}\n"
                )
            })
            .collect()
    };
    let (index, git) =
        ("registry+https://example.org/index", "git+https://example.org/w?branch=main#");
    let before = lock(&[
        ("syn", "1.0.1", index),
        ("syn", "2.0.1", index),
        ("wgpu", "0.20.0", &format!("{git}aaaaaaa1")),
    ]);
    let after = lock(&[("syn", "1.0.2", index), ("wgpu", "0.20.0", &format!("{git}aaaaaaa2"))]);
    let expected = [
        "wgpu | 0.20.0 (commit aaaaaaa1) | 0.20.0 (commit aaaaaaa2)",
        "syn | 1.0.1 | 1.0.2",
        "syn | 2.0.1 | -",
    ];
    assert_eq!(diff(&before, &after), expected);
}

#[test]
fn pythons_formats_compare_with_each_other() {
    let uv = |hash: &str| {
        let source = "source = { registry = \"https://example.org/simple\" }";
        format!(
            "version = 1\n[[package]]\nname = \"a-b\"\nversion = \"1.0\"\n{source}\nsdist = {{ hash = \"sha256:{hash}\" }}\n"
        )
    };
    assert_eq!(diff(&uv("11"), "A_B==1.0.0\n"), [""; 0]);
    assert_eq!(
        diff(&uv("11"), "a.b==1.0 \\\n  --hash=sha256:00 \\\n  --hash=sha256:11\n"),
        [""; 0]
    );
    assert_eq!(diff(&uv("11"), &uv("22")), ["a-b | 1.0 (sha256 11) | 1.0 (sha256 22)"]);
    assert_eq!(
        diff("Package Version\n------- -------\ntorch   2.1.0\n", "torch==2.1.0+cu118\n"),
        ["torch | 2.1.0 | 2.1.0+cu118"]
    );
    let from_git = |commit| format!("x @ git+https://me:secret@example.org/x.git@{commit}\n");
    assert_eq!(
        diff(&from_git("abcdef12"), &from_git("12abcdef")),
        ["x | commit abcdef1 | commit 12abcde"]
    );
    assert_eq!(
        diff("x==1\n", &from_git("main")),
        ["x | 1 (registry) | git https://example.org/x.git#main"]
    );
}

#[test]
fn another_build_of_one_version_is_a_difference() {
    assert_eq!(
        diff("pytorch=2.1.0=cuda118_0\n", "pytorch=2.1.0=cpu_0\n"),
        ["pytorch | 2.1.0 (cuda118_0) | 2.1.0 (cpu_0)"]
    );
    let sandbox = Sandbox::new();
    for (hash, cuda) in [("aaaaaaaa", true), ("bbbbbbbb", false)] {
        let spec = serde_json::json!({"concrete_specs": {hash: {"name": "kokkos", "version": "4.1", "parameters": {"cuda": cuda}}}});
        sandbox.write(hash, spec.to_string());
    }
    assert!(
        sandbox
            .kernscope("env diff aaaaaaaa bbbbbbbb")
            .text(1)
            .contains("same version, different code: cuda true → false")
    );
}

#[test]
fn a_lock_file_may_be_pasted_or_saved_on_windows() {
    let report = "```\n| NVIDIA-SMI 465.27  Driver Version: 465.27  CUDA Version: 11.3 |\n```\n```\n\x1b[1ma\x1b[0m==1\u{a0}\n```";
    assert_eq!(diff(report, "a==2"), ["a | 1 | 2"]);
    assert_eq!(diff("My packages:\n```\na==1\n```\nThanks!", "\u{feff}a==2\r\n"), ["a | 1 | 2"]);
}

#[test]
fn a_malformed_lock_file_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("fine", "a==1\n");
    for (text, words) in [
        ("manifest_format = \"2.0\"\n[[deps.A]]\n<<<<<<< HEAD\n", "a merge conflict"),
        (
            "manifest_format = \"2.0\"\n\n[[deps.A]]\nversion = \"1.0.0\"\n",
            "the entry of A has no `uuid`",
        ),
        ("[[package]]\nname = \"a\"\nversion = 1\n", "expected `version` in quotes"),
        ("[[package]]\nsource = { registry = \"r\" }\nname = \"a\n", "not valid TOML"),
        ("a==1\nb==2\nc=>3\n", "expected a requirement"),
        ("@EXPLICIT\nfile:///c/noarch/a-1-0.conda\nfile:///c/noarch/a-1\n", "expected a package"),
        ("{\n\"concrete_specs\": {\n\"a\": {", "not the JSON expected"),
    ] {
        sandbox.write("broken", text);
        sandbox.kernscope("env diff fine broken").assert_refused(&format!("broken:3: {words}"));
    }
    sandbox.write("other", "[[package]]\nname = \"a\"\nversion = \"1.0.0\"\n");
    sandbox.kernscope("env diff fine other").assert_refused("nothing can be compared");
    sandbox.write("other", "");
    sandbox.kernscope("env diff fine other").assert_refused("the file is empty");
}
