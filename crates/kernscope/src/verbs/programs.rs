//! Opens the listings and binaries on a command line.

use std::io::Read;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use kernscope_code::{Program, Selection};
use kernscope_profile::file::MAGIC;
use kernscope_profile::import::STANDARD_INPUT;

/// The code that `selection` leaves of a file.
pub fn open(path: &Path, selection: &Selection) -> Result<&'static Program> {
    let read = || parse(&contents(path)?, selection);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub fn parse(bytes: &[u8], selection: &Selection) -> Result<&'static Program> {
    ensure!(
        !bytes.starts_with(MAGIC.as_bytes()),
        "it is a profile; `code show` prints the code in it, and `compare --diff` compares that of two"
    );
    // Freeing millions of lines one by one would only delay the exit.
    Ok(Box::leak(Box::new(Program::read(bytes, selection)?)))
}

pub fn contents(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new(STANDARD_INPUT) {
        return fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}
