//! Projects and their version requirements: files apart by a form feed, each after its name.
#![no_main]

use std::fs;

use kernscope_env::pins;

const NAMES: &str = "Project.toml Manifest.toml Cargo.toml Cargo.lock pyproject.toml setup.py \
    setup.cfg requirements.txt constraints.txt uv.lock environment.yml meta.yaml recipe.yaml \
    conda-meta/pinned spack.yaml spack.lock package.py";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = kernscope_fuzz::folder().join("project");
    _ = fs::remove_dir_all(&folder);
    for file in bytes.split(|&byte| byte == b'\x0c') {
        if let Some(name) = NAMES.split(' ').find(|name| file.starts_with(name.as_bytes())) {
            kernscope_fuzz::stored(
                &format!("project/{name}"),
                file[name.len()..].trim_ascii_start(),
            );
        }
    }
    for package in [None, Some("cuda".to_owned())] {
        _ = pins::check(&folder, &pins::Options { package, ..Default::default() });
    }
});
