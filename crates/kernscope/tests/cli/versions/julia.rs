//! Against the real Pkg, with a registry on disk.

use super::sandbox::{COMMIT, Sandbox, assert_history_found, culprits, tool};

const CUDA: &str = "CUDA = \"@CUDA\"";
const TEST: &str = "-- julia --startup-file=no --compiled-modules=no -e 'using CUDA; exit(CUDA.GPUCompiler.BROKEN)'";

struct Julia {
    sandbox: Sandbox,
}

impl Julia {
    fn new(release: &str) -> Self {
        let mut sandbox = Sandbox::new();
        let depot = sandbox.registry("julia").join("depot");
        // Without a registry, Pkg would go looking for the public one.
        assert!(depot.join("registries/Local/Registry.toml").is_file());
        let bundled = tool(release).join("../share/julia");
        sandbox.set("JULIA_DEPOT_PATH", format!("{}:{}", depot.display(), bundled.display()));
        sandbox.set("JULIA_PKG_SERVER", "");
        sandbox.set("JULIA_PKG_PRECOMPILE_AUTO", "0");
        // Interpreting is four times as quick as compiling for a registry this small.
        sandbox.stand_in(
            "julia",
            &format!("exec {:?} --compile=min \"$@\"", tool(release).join("julia")),
        );
        Julia { sandbox }
    }

    /// `text` with `@Name` as the UUID of that package.
    fn with_ids(&self, text: &str) -> String {
        ["CUDA", "GPUCompiler", "Adapt"].iter().fold(text.to_owned(), |text, name| {
            let package = self.sandbox.read(&format!("../registry/{name}/Project.toml"));
            text.replace(&format!("@{name}"), package.split('"').nth(3).unwrap())
        })
    }

    fn write_package(&self, folder: &str, tables: &str) {
        let head = "name = \"Ocean\"\nuuid = \"9e8cae18-0000-5223-a75c-80ca9d6e9a09\"\nversion = \"0.1.0\"\n";
        self.sandbox.write(
            &format!("{folder}/Project.toml"),
            self.with_ids(&format!("{head}[deps]\n{CUDA}\n{tables}\n")),
        );
        self.sandbox.write(&format!("{folder}/src/Ocean.jl"), "module Ocean\nusing CUDA\nend\n");
    }

    /// Writes the Manifest that Pkg would, for releases such as `CUDA 3.12.2`.
    fn write_manifest(&self, file: &str, releases: &[&str], extra: &str) {
        let entries = releases.iter().map(|release| {
            let (name, version) = release.split_once(' ').unwrap();
            let listed = self
                .sandbox
                .read(&format!("../registry/depot/registries/Local/{name}/Versions.toml"));
            let tree = listed
                .lines()
                .skip_while(|line| !line.contains(version))
                .nth(1)
                .unwrap()
                .to_owned();
            let rest = match name {
                "CUDA" => "deps = [\"GPUCompiler\"]",
                "GPUCompiler" => extra,
                _ => "",
            };
            format!(
                "[[deps.{name}]]\n{tree}\nuuid = \"@{name}\"\nversion = \"{version}\"\n{rest}\n"
            )
        });
        self.sandbox.write(
            file,
            self.with_ids(&format!("manifest_format = \"2.0\"\n{}", entries.collect::<String>())),
        );
    }

    fn run(&self, script: &str) -> String {
        self.sandbox.write(
            "../script.jl",
            format!("using Pkg\nPkg.UPDATED_REGISTRY_THIS_SESSION[] = true\n{script}"),
        );
        self.sandbox.shell("julia --startup-file=no ../script.jl")
    }
}

const HELD: [&str; 2] = ["CUDA 3.12.2", "GPUCompiler 0.16.4"];

#[test]
fn bisects_an_indirect_dependency_that_is_pinned_in_the_manifest() {
    let julia = Julia::new("julia112");
    julia.write_package(".", "");
    julia.write_manifest("Manifest.toml", &HELD, "pinned = true");
    let depot = julia.sandbox.fingerprint("../registry/depot");
    let report =
        julia.sandbox.bisect(&format!("--package GPUCompiler --good 0.16.4 --bad 0.17.1 {TEST}"));
    let dependency = julia.with_ids("GPUCompiler = \"@GPUCompiler\"");
    assert_history_found(
        &report,
        "GPUCompiler",
        &[&dependency, "GPUCompiler = \"=0.16.4, 0.16.8, 0.17.2\""],
    );
    assert!(report["trials_to_culprit"].as_u64().unwrap() <= 3 + 4);
    assert_eq!(
        julia.sandbox.fingerprint("../registry/depot"),
        depot,
        "the user's depot has changed"
    );
}

#[test]
fn bisects_between_manifests_where_cuda_moves_with_the_culprit() {
    let julia = Julia::new("julia110");
    julia.write_package(".", "Adapt = \"@Adapt\"\n[compat]\nAdapt = \"1.2\"");
    julia.write_manifest("../good.toml", &[HELD[0], HELD[1], "Adapt 1.0.0"], "");
    julia.write_manifest(
        "Manifest.toml",
        &["CUDA 3.13.1", "GPUCompiler 0.17.1", "Adapt 1.2.0"],
        "",
    );
    let report =
        julia.sandbox.bisect(&format!("--good-lock ../good.toml --bad-lock Manifest.toml {TEST}"));
    assert_eq!(culprits(&report), ["GPUCompiler | 0.16.4 | 0.16.5"], "{report:#}");
}

#[test]
fn a_yanked_release_is_a_skip_and_the_pin_needs_no_manifest() {
    let julia = Julia::new("julia110");
    julia.write_package(".", "");
    let listing = "../registry/depot/registries/Local/GPUCompiler/Versions.toml";
    julia
        .sandbox
        .write(listing, julia.sandbox.read(listing).replace("5\"]", "5\"]\nyanked = true"));
    let report = julia
        .sandbox
        .bisect(&format!("--package GPUCompiler.jl --versions 0.16.4,0.16.5,0.16.6 {TEST}"));
    let culprit = &report["culprits"][0];
    assert_eq!(culprit["skipped"], serde_json::json!(["0.16.5"]));
    assert_eq!(culprit["pin"][0]["line"], julia.with_ids("GPUCompiler = \"@GPUCompiler\""));
}

#[test]
fn a_branch_with_the_same_version_number_is_named_as_the_culprit() {
    let julia = Julia::new("julia112");
    julia.write_package(".", "");
    julia.write_manifest("Manifest.toml", &HELD, "");
    let tree = julia.sandbox.shell(&format!(
        "cd ../registry/GPUCompiler; git checkout -qb fork v0.16.4; sed -i s/0/1/ src/*; {COMMIT}; git rev-parse HEAD^{{tree}}"
    ));
    let good = julia.sandbox.read("Manifest.toml");
    let released = good.lines().rfind(|line| line.starts_with("git-tree-sha1")).unwrap();
    let repository = julia.sandbox.path("registry/GPUCompiler");
    let branch = format!(
        "git-tree-sha1 = {:?}\nrepo-rev = \"fork\"\nrepo-url = {repository:?}",
        tree.trim()
    );
    julia.sandbox.write("../bad.toml", good.replace(released, &branch));
    let report =
        julia.sandbox.bisect(&format!("--good-lock Manifest.toml --bad-lock ../bad.toml {TEST}"));
    let culprit = &report["culprits"][0];
    assert_eq!(culprit["first_bad"], format!("0.16.4 (tree {})", &tree[..7]), "{report:#}");
    assert_eq!(culprit["pin"][1]["line"], "GPUCompiler = \"=0.16.4\"");
}

/// Each way to hold GPUCompiler at 0.16.4: the Project's tables, and a line for the Manifest.
const HOLDS: [(&str, &str); 11] = [
    ("", ""),
    ("", "pinned = true"),
    ("GPUCompiler = \"@GPUCompiler\"", "pinned = true"),
    ("", "repo-url = \"REPOSITORY\"\nrepo-rev = \"v0.16.4\""),
    ("GPUCompiler = \"@GPUCompiler\"", "repo-url = \"REPOSITORY\"\nrepo-rev = \"v0.16.4\""),
    ("[compat]\nGPUCompiler = \"=0.16.4\"", ""),
    ("GPUCompiler = \"@GPUCompiler\"\n[compat]\nGPUCompiler = \"=0.16.4\"", ""),
    ("GPUCompiler = \"@GPUCompiler\"\n[compat]\nGPUCompiler = \"0.16.4\"", ""),
    ("GPUCompiler = \"@GPUCompiler\"\n[compat]\nGPUCompiler = \">=0.16, <0.16.5\"", ""),
    ("[weakdeps]\nGPUCompiler = \"@GPUCompiler\"\n[compat]\nGPUCompiler = \"=0.16.4\"", ""),
    ("[extras]\nGPUCompiler = \"@GPUCompiler\"\n[compat]\nGPUCompiler = \"=0.16.4\"", ""),
];

const DEPEND_THEN_UPDATE: &str = r#"
held() = any(p -> p.name == "GPUCompiler" && p.version == v"0.16.4", values(Pkg.dependencies()))
after(action) = try action(); held() catch; false end
for folder in filter(isdir, readdir())
    reaches = after(() -> (Pkg.activate(temp = true); Pkg.add(url = "file://" * abspath(folder))))
    survives = after(() -> (Pkg.activate(folder); Pkg.update()))
    println(survives, " ", reaches)
end"#;

const SPECIFIERS: &str = "1.2.3|0.16.4|0.0.3|0.0|0|^1.2|v1|~1.2.3|~1|~0.0.3|~0.16|=0.16.4|= 0.16|0.16.4 - 0.16.7|1.2 - 4.5|\
    0 - 1|>= 1.2|≥1.2|< 1.2.3|<1|>=1.2, <1.5|0.16, 1.2|<0.0.1, 1|<= 1.2|> 1.2|1.2-1.5|1.2.*|1.2.3+1|0.0.0|^ 1|1.2.3.4|1,|==1";
const VERSIONS: &str = "0.0.3 0.0.4 0.1.0 0.16.0 0.16.4 0.16.7 0.16.8 0.17.0 1.0.0 1.2.2 1.2.3+1 1.3.0 1.5.0 2.0.0 4.5.9 4.6.0";

fn pins_agree_with_pkg(release: &str) {
    let julia = Julia::new(release);
    let repository = format!("file://{}", julia.sandbox.path("registry/GPUCompiler").display());
    let mut said = String::new();
    for (at, (tables, extra)) in HOLDS.iter().enumerate() {
        let at = format!("{at:02}");
        julia.write_package(&at, tables);
        julia.write_manifest(
            &format!("{at}/Manifest.toml"),
            &HELD,
            &extra.replace("REPOSITORY", &repository),
        );
        julia.sandbox.shell(&format!("cd {at}; git init -q; {COMMIT}"));
        let (survives, reaches, _) = julia.sandbox.pin_verdict(&format!("GPUCompiler {at}"));
        said += &format!("{survives} {}\n", reaches.unwrap());
    }
    assert_eq!(said.matches("true true").count(), 2);
    said += &SPECIFIERS
        .split('|')
        .map(|specifier| allowed_versions(&julia, specifier) + "\n")
        .collect::<String>();
    let list_allowed = format!(
        "\nfor text in split({SPECIFIERS:?}, '|')
            allowed(v) = VersionNumber(v) in Pkg.Types.semver_spec(String(text))
            println(text, ':', try join(filter(allowed, split({VERSIONS:?})), ' ') catch; \"refused\" end)
        end"
    );
    assert_eq!(said, julia.run(&format!("{DEPEND_THEN_UPDATE}{list_allowed}")));
}

fn allowed_versions(julia: &Julia, specifier: &str) -> String {
    let versions: Vec<&str> = VERSIONS.split(' ').collect();
    let each = |line: &dyn Fn(usize) -> String| (0..versions.len()).map(line).collect::<String>();
    // A compat entry without its dependency is always reported, and says if it refuses the lock.
    julia.sandbox.write(
        "../rules/Project.toml",
        format!("[compat]\n{}", each(&|at| format!("P{at} = {specifier:?}\n"))),
    );
    julia.sandbox.write(
        "../rules/Manifest.toml",
        each(&|at| format!("[[P{at}]]\nuuid = \"{at}\"\nversion = {:?}\n", versions[at])),
    );
    format!("{specifier}:{}", super::pins::allowed(&julia.sandbox, "../rules", "P", &versions))
}

#[test]
fn pins_agree_with_pkg_1_10() {
    pins_agree_with_pkg("julia110");
}

#[test]
fn pins_agree_with_pkg_1_12() {
    pins_agree_with_pkg("julia112");
}

#[test]
fn resolving_finds_a_hold_that_only_the_manifest_has() {
    let julia = Julia::new("julia112");
    julia.write_package(".", "[compat]\nCUDA = \"=3.12.2\"");
    julia.write_manifest("Manifest.toml", &HELD, "");
    assert!(julia.sandbox.kernscope("pins").text(0).contains("leaves no mark"));
    let before = julia.sandbox.fingerprint(".");
    assert!(
        julia
            .sandbox
            .kernscope("pins --resolve")
            .text(1)
            .contains("GPUCompiler\n  An update takes 0.17.2. Only Manifest.toml holds it.")
    );
    assert_eq!(julia.sandbox.fingerprint("."), before);
}
