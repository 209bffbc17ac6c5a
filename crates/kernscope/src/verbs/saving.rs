//! Writes the files that a verb makes, without harm to those that it reads.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub const STANDARD_OUTPUT: &str = "-";

/// Whether `path` is one of `inputs` or a file in one of them, under whatever name.
pub fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    let identity = |path: &Path| {
        fs::metadata(path).ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
    };
    let in_folders = inputs.iter().flat_map(fs::read_dir).flatten().flatten().map(|it| it.path());
    let mut sources = inputs.iter().cloned().chain(in_folders);
    identity(path).is_some_and(|output| sources.any(|it| identity(&it) == Some(output)))
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes so that a file at `path` is at every instant either the old one or the whole new one.
pub fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        write(&mut out).and_then(|()| out.flush())
    };
    if path == Path::new(STANDARD_OUTPUT) {
        return buffered(&mut io::stdout().lock());
    }
    // `/dev/stdout` and its like may lead to a file that the shell holds open.
    let is_ordinary = |_: &PathBuf| !path.starts_with("/dev") && !path.starts_with("/proc");
    let target = fs::canonicalize(path).ok().filter(is_ordinary);
    let path = target.as_deref().unwrap_or(path);
    // A rename would replace a pipe, a device, or a link to nothing.
    if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) {
        return buffered(&mut File::create(path)?);
    }
    let mut drafts = tempfile::Builder::new();
    drafts.prefix(".kernscope-").permissions(Permissions::from_mode(0o666));
    let mut draft =
        drafts.tempfile_in(folder_of(path)).map_err(|error| io::Error::from(error.kind()))?;
    buffered(draft.as_file_mut())?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}
