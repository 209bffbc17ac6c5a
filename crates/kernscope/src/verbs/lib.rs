//! `kernscope lib`: where the shared library is.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use super::Outcome;
use crate::library;

/// Print the path of the shared library, to load it without `kernscope run`
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  KOKKOS_TOOLS_LIBS=$(kernscope lib) KERNSCOPE_OUTPUT=recording ./app
  kernscope report recording")]
pub struct Arguments {}

pub fn execute(_: Arguments) -> anyhow::Result<Outcome> {
    io::stdout().write_all(&[library::unpack()?.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(Outcome::Fine)
}
