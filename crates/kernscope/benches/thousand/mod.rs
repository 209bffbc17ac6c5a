//! A real run with a thousand nodes, for the benchmarks to multiply.

use std::fs;
use std::path::Path;
use std::process::Command;

use kernscope_profile::Profile;

pub const KERNSCOPE: &str = env!("CARGO_BIN_EXE_kernscope");

/// Ten regions of 99 kernels, each from a line of its own.
pub fn record(folder: &Path) -> Profile {
    let mut source = String::from(
        r#"#include "hooks.h"
        static void (*begin)(const char *, uint32_t, uint64_t *), (*end)(uint64_t);
        #define LAUNCH(label) begin(label, 0, &id); for (volatile int i = 0; i < 2000; i++); end(id)
        int main(void) {
        uint64_t id;
        begin = hook("begin_parallel_for"), end = hook("end_parallel_for");
        for (int step = 0; step < 200; step++) {
        "#,
    );
    for region in 0..10 {
        source += &format!("HOOK(\"push_profile_region\", const char *)(\"stage_{region}\");\n");
        for kernel in 0..99 {
            source += &format!("LAUNCH(\"Hydro::Stage{region}::CalculateFluxes_{kernel}\");\n");
        }
        source += "HOOK(\"pop_profile_region\", void)();\n";
    }
    fs::write(folder.join("app.c"), source + "}}").unwrap();
    let line = format!(
        "gcc -O1 -g -I{}/tests/programs app.c -o app && {KERNSCOPE} run --no-report -o app.ksp ./app",
        env!("CARGO_MANIFEST_DIR")
    );
    assert!(Command::new("sh").args(["-c", &line]).current_dir(folder).status().unwrap().success());
    let profile = kernscope_formats::open(&folder.join("app.ksp")).unwrap();
    assert_eq!(profile.nodes.len(), 1000);
    profile
}
