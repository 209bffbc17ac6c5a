//! The Julia package's own tests, on each supported Julia.

use super::{Folder, repository};

fn test_package(julia: &str, copy: &str) {
    let (julia, package) =
        (repository().join("target/tools").join(julia), repository().join("julia/Kernscope"));
    // A copy, since Pkg writes a manifest; and a registry that is there but empty, so none is fetched.
    let log = Folder::new().shell(&format!(
        "mkdir -p {copy}; cp -r '{}'/* {copy}; rm -f {copy}/Manifest.toml
         mkdir -p depot/registries/Empty
         printf 'name = \"Empty\"\\nuuid = \"00000000-0000-4000-8000-000000000000\"\\n[packages]\\n' >depot/registries/Empty/Registry.toml
         export JULIA_DEPOT_PATH=$PWD/depot: JULIA_PKG_OFFLINE=true JULIA_PKG_SERVER=
         '{}/bin/julia' --startup-file=no --project={copy} -e 'using Pkg; Pkg.test(julia_args=[\"--check-bounds=auto\"])'",
        package.display(),
        julia.display()
    ));
    assert!(log.contains("Kernscope tests passed"), "{log}");
}

#[test]
fn julia_1_10_as_pkg_installs_it() {
    test_package("julia110", "packages/Kernscope/slug");
}

#[test]
fn julia_1_12_from_a_checkout() {
    test_package("julia112", "julia/Kernscope");
}
