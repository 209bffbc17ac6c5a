//! Bandwidth and FLOP/s: declared by programs, read from other tools' files, and held against peaks.

mod declared;
mod imported;
mod peaks;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// A sandbox with the header installed, for `cc` to find, and no remembered peak.
fn with_header() -> Sandbox {
    let sandbox = Sandbox::new();
    let include = sandbox.path("prefix/include").display().to_string();
    let cache = sandbox.path("cache").display().to_string();
    sandbox.ok("kernscope lib --prefix prefix");
    sandbox.with("CPATH", &include).with("XDG_CACHE_HOME", &cache)
}

fn host_program() -> Sandbox {
    let sandbox = with_header();
    sandbox.ok("gcc -O1 -g -fopenmp -Wall -Werror $PROGRAMS/work/host.c -o app");
    sandbox
}

#[track_caller]
fn real(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((real(value) / expected - 1.0).abs() < 1e-3, "{value} is not {expected}");
}
