//! For tests: has the C compiler confirm what the library assumes of other people's headers.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Where `scripts/install-needs` puts things.
pub fn tools() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools")
}

/// Asserts that each constant expression has its value.
#[track_caller]
pub fn assert_in_c(include_folders: &[PathBuf], preamble: &str, facts: &[(String, usize)]) {
    let mut compiler = Command::new("gcc");
    compiler
        .args(["-w", "-fsyntax-only", "-xc", "-"])
        .args(include_folders.iter().map(|it| format!("-I{}", it.display())));
    let mut compiler = compiler.stdin(Stdio::piped()).spawn().unwrap();
    let mut source = compiler.stdin.take().unwrap();
    writeln!(source, "{preamble}\n#include <stddef.h>").unwrap();
    for (expression, value) in facts {
        writeln!(source, "_Static_assert({expression} == {value}, \"{expression}\");").unwrap();
    }
    drop(source);
    assert!(compiler.wait().unwrap().success(), "in {include_folders:?}");
}

/// Where it puts what comes from PyPI.
pub fn python_packages() -> PathBuf {
    let entries = tools().join("python/lib").read_dir().unwrap().flatten();
    entries.map(|entry| entry.path().join("site-packages")).find(|path| path.is_dir()).unwrap()
}
