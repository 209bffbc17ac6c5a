//! What is the same and what is not, in every language. Nothing here needs an outside tool.

mod blind_spots;
mod generated;
mod mutated;
mod pairs;
mod shared;

use std::path::{Path, PathBuf};

use kernscope_code::diff::{self, DiffRow};
use kernscope_code::view::Cleanup;
use kernscope_code::{Program, Selection};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

#[track_caller]
fn read(text: &str) -> Program {
    Program::read(text.as_bytes(), &Selection::default())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The removed and added lines, or nothing if the code is the same.
#[track_caller]
fn changes(before: &str, after: &str) -> Option<Vec<String>> {
    let (before, after) = (read(before), read(after));
    let comparison = diff::compare(&before, &after, None).unwrap();
    let rows = comparison
        .kernels
        .iter()
        .flat_map(|pair| pair.hunks(Cleanup::default(), 0))
        .flat_map(|hunk| hunk.rows);
    let lines = rows.flat_map(|row| match row {
        DiffRow::Changed { before, after } => [("-", before), ("+", after)]
            .map(|(sign, text)| Some(format!("{sign}{}", text?.as_str().trim()))),
        DiffRow::Same(_) | DiffRow::Renamed { .. } => [None, None],
    });
    comparison.differs().then(|| lines.flatten().collect())
}
