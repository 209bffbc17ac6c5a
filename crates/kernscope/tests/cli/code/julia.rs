//! The Julia package's own tests, on each supported Julia.

use super::{Folder, repository};

/// The blocks of the Julia page that are marked `julia`, as one script. Those marked `jl` need a GPU
/// or other packages.
fn examples() -> String {
    let page = std::fs::read_to_string(repository().join("docs/julia.md")).unwrap();
    page.split("```").filter_map(|block| block.strip_prefix("julia\n")).collect()
}

fn test_package(julia: &str, copy: &str) {
    let (julia, package) =
        (repository().join("target/tools").join(julia), repository().join("julia/Kernscope"));
    // A copy, since Pkg writes a manifest; and a registry that is there but empty, so none is fetched.
    let log = Folder::new().shell(&format!(
        "mkdir -p {copy}; cp -r '{}'/* {copy}; rm -f {copy}/Manifest.toml
         mkdir -p depot/registries/Empty
         printf 'name = \"Empty\"\\nuuid = \"00000000-0000-4000-8000-000000000000\"\\n[packages]\\n' >depot/registries/Empty/Registry.toml
         export JULIA_DEPOT_PATH=$PWD/depot: JULIA_PKG_OFFLINE=true JULIA_PKG_SERVER= JULIA_NUM_THREADS=2
         '{}/bin/julia' --startup-file=no --project={copy} -e 'using Pkg; Pkg.test(julia_args=[\"--check-bounds=auto\"])'
         cat >heat.jl <<'EXAMPLES'\n{}EXAMPLES
         '{1}/bin/julia' --startup-file=no --project={copy} heat.jl",
        package.display(),
        julia.display(),
        examples()
    ));
    for expected in [
        "Kernscope tests passed",
        "smooth at heat.jl:4",
        "most samples at line",
        "\"smooth\"",
        "fmul",
        "Float32",
    ] {
        assert!(log.contains(expected), "no `{expected}` in {log}");
    }
}

#[test]
fn julia_1_10_as_pkg_installs_it() {
    test_package("julia110", "packages/Kernscope/slug");
}

#[test]
fn julia_1_12_from_a_checkout() {
    test_package("julia112", "julia/Kernscope");
}
