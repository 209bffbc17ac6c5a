//! A project's `kernscope.toml`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;
use kernscope_site::{Patterns, Rules};

const FILE_NAME: &str = "kernscope.toml";

/// The patterns in `file`, or else in the nearest `kernscope.toml` from the current folder up.
pub fn patterns(file: Option<&Path>) -> anyhow::Result<Patterns> {
    let Some(file) = file.map(PathBuf::from).or_else(nearest) else {
        return Ok(Patterns::default());
    };
    let read = || {
        let patterns: Patterns = toml::from_str(&fs::read_to_string(&file)?)?;
        Rules::new(&patterns)?;
        anyhow::Ok(patterns)
    };
    read().with_context(|| format!("cannot read {}", file.display()))
}

fn nearest() -> Option<PathBuf> {
    env::current_dir()
        .ok()?
        .ancestors()
        .map(|folder| folder.join(FILE_NAME))
        .find(|file| file.is_file())
}
