//! Jobs of several ranks. Each rank has its own `kernscope run`, which saves into one folder.
//!
//! Either the launcher starts those, and rank 0's prints the report; or `run` is given the
//! launcher, puts them on its command line, and prints the report itself.

mod order;
mod place;
mod seat;
mod tag;

use std::ffi::OsStr;
use std::path::Path;

use kernscope_profile::job;
use kernscope_profile::saving::Product;

use super::closing::{Showing, Whereabouts, check_output, say};
use crate::verbs::inputs;
pub use order::Order;
pub use place::RankPlace;
pub use seat::{Seat, unix_ns};
pub use tag::Tag;

/// Fails if saving a job at `folder` would destroy something.
pub fn check_folder(folder: &Path, rank: u32) -> anyhow::Result<()> {
    let check = || {
        check_output(folder, Product::Job)?;
        check_output(&job::rank_path(folder, rank), Product::Profile)
    };
    // Another rank may have set the earlier result aside in the middle of the first look.
    check().or_else(|_| check())
}

pub fn report(folder: &Path, whereabouts: Whereabouts, showing: Showing) {
    match inputs::open(&[folder], showing.options.for_opening()) {
        Ok(profile) => showing.show(profile, whereabouts),
        Err(error) => say(error),
    }
}

/// Whether a launcher would find a program of this name.
pub fn is_program(word: &OsStr) -> bool {
    which::which(word).is_ok() || is_only_here(word)
}

/// Whether `word` is a program that only the current folder has. Launchers look there too.
pub fn is_only_here(word: &OsStr) -> bool {
    let is_bare = !word.as_encoded_bytes().contains(&b'/');
    is_bare && which::which(word).is_err() && which::which(Path::new(".").join(word)).is_ok()
}
