//! `kernscope lib`: where the shared library is, or an installation of it with its headers.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Outcome;
use crate::library;

/// Each finds the others from its own place, so the prefix can be moved.
const FILES: [(&str, &str); 5] = [
    ("include/kernscope.h", include_str!("../../install/kernscope.h")),
    ("include/kernscope.f90", include_str!("../../install/kernscope.f90")),
    ("lib/pkgconfig/kernscope.pc", include_str!("../../install/kernscope.pc")),
    (
        "lib/cmake/kernscope/kernscope-config.cmake",
        include_str!("../../install/kernscope-config.cmake"),
    ),
    (
        "lib/cmake/kernscope/kernscope-config-version.cmake",
        include_str!("../../install/kernscope-config-version.cmake"),
    ),
];

/// Print the path of the shared library, or install it with the C and Fortran interfaces
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  KOKKOS_TOOLS_LIBS=$(kernscope lib) KERNSCOPE_OUTPUT=recording ./app
  kernscope lib --prefix ~/.local")]
pub struct Arguments {
    /// Install the header, the Fortran module, the library, and CMake and pkg-config files here
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
}

pub fn execute(arguments: Arguments) -> anyhow::Result<Outcome> {
    let path = match arguments.prefix {
        Some(prefix) => install(&std::path::absolute(prefix)?)?,
        None => library::unpack()?,
    };
    io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(Outcome::Fine)
}

fn install(prefix: &Path) -> anyhow::Result<PathBuf> {
    for (name, text) in FILES {
        put(
            &prefix.join(name),
            text.replace("@VERSION@", env!("CARGO_PKG_VERSION")).as_bytes(),
            0o644,
        )?;
    }
    let path = prefix.join("lib").join(library::FILE_NAME);
    put(&path, library::BYTES, 0o755)?;
    Ok(path)
}

/// By rename, since a running program may have the old file mapped.
fn put(path: &Path, contents: &[u8], mode: u32) -> anyhow::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        draft.write_all(contents)?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
