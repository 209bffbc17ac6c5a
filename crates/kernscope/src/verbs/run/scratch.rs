//! The folder, on this node, in which the program's processes record.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::bail;
use tempfile::TempDir;

use crate::library;

/// What a process with a few threads takes at first.
const LEAST_ROOM: usize = 512 << 10;

/// Removed when dropped.
pub struct RunFolder(TempDir);

impl RunFolder {
    /// In the first temporary folder that has room.
    pub fn create() -> anyhow::Result<RunFolder> {
        let mut failures = Vec::new();
        for parent in library::temporary_folders() {
            match create_in(&parent) {
                Ok(folder) => return Ok(RunFolder(folder)),
                Err(error) => failures.push(format!("{}: {}", parent.display(), error.kind())),
            }
        }
        bail!(
            "there is nowhere to record ({}); set TMPDIR to a folder with room",
            failures.join("; ")
        )
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Has the folder left on disk when this is dropped.
    pub fn keep_for_good(&mut self) {
        self.0.disable_cleanup(true);
    }

    /// Leaves the folder on disk.
    pub fn keep(self) -> PathBuf {
        self.0.keep()
    }
}

fn create_in(parent: &Path) -> io::Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("kernscope-run-").tempdir_in(parent)?;
    tempfile::tempfile_in(&folder)?.write_all(&vec![0; LEAST_ROOM])?;
    Ok(folder)
}
