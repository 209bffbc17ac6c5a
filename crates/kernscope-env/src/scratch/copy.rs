//! Which of a project's files are copied, and how, so that no write finds its way back.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{Failure, Scratch};

/// More than this is taken for a mistake, such as starting in the home folder.
const MOST_BYTES: u64 = 4 << 30;

impl Scratch {
    /// The project's files that are no longer as they were copied.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.pristine.join(&folder)).into_iter().flatten().flatten() {
                let (path, Ok(copied)) = (folder.join(entry.file_name()), entry.metadata()) else {
                    continue;
                };
                if copied.is_dir() && entry.file_name() != ".git" {
                    folders.push(path);
                } else if copied.is_file()
                    && fs::read(entry.path()).ok() != fs::read(self.top.join(&path)).ok()
                {
                    changed.push(path);
                }
            }
        }
        changed.sort();
        changed
    }

    pub(super) fn copy_tree(&self, from: &Path, to: &Path, bytes: &mut u64) -> Result<(), Failure> {
        let at = |path: &Path, error: io::Error| {
            Failure::Trouble(format!("cannot copy {}: {error}", path.display()))
        };
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from).map_err(|error| at(from, error))? {
            let entry = entry?;
            let (source, target) = (entry.path(), to.join(entry.file_name()));
            let is_link = entry.file_type()?.is_symlink();
            let Ok(real) = source.canonicalize() else { continue };
            let file = real.metadata()?;
            if self.shared.contains(&real) {
                symlink(&real, target)?;
            } else if entry.file_name() == ".git" || real == self.work || is_rebuilt(&real) {
                continue;
            } else if is_link && !(file.is_file() && file.len() < 1 << 20) {
                // A small file is copied, lest a lock file be rewritten through its link.
                symlink(
                    real.strip_prefix(&self.top)
                        .map_or(real.clone(), |inner| self.copy.join(inner)),
                    target,
                )?;
            } else if file.is_dir() {
                self.copy_tree(&source, &target, bytes)?;
            } else if file.is_file() {
                *bytes += file.len();
                if *bytes > MOST_BYTES {
                    return Err(Failure::Trouble(format!(
                        "{} holds more than {} GiB to copy for each trial; choose a smaller \
                         `--project`, or link data with `--share`",
                        self.top.display(),
                        MOST_BYTES >> 30
                    )));
                }
                copy_file(&source, &target).map_err(|error| at(&source, error))?;
            }
        }
        Ok(())
    }

    /// Builds often ask git for their version, so the copy gets a repository of its own that
    /// reads the project's objects. Without git, it goes without.
    pub(super) fn borrow_history(&self, copy: &Path) {
        let clone = copy.with_extension("git");
        let git = |arguments: &[&OsStr]| {
            self.run(crate::git::command(&self.work).args(arguments)).is_ok()
        };
        let words = |text: &'static str| text.split(' ').map(OsStr::new).collect::<Vec<_>>();
        let _ = self.top.join(".git").exists()
            && git(&[
                words("clone --quiet --shared --no-checkout --template="),
                vec![self.top.as_ref(), clone.as_ref()],
            ]
            .concat())
            && fs::rename(clone.join(".git"), copy.join(".git")).is_ok()
            && git(&[words("-C"), vec![copy.as_ref()], words("reset --quiet")].concat());
        let _ = remove_tree(&clone);
    }
}

/// Build folders and environments, which a trial makes afresh.
fn is_rebuilt(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
        || is_environment(folder)
        || folder.ends_with("__pycache__")
}

/// A virtual environment, or conda's.
pub(super) fn is_environment(folder: &Path) -> bool {
    ["pyvenv.cfg", "conda-meta/history"].iter().any(|mark| folder.join(mark).exists())
}

/// Keeps the time of change, so that `make` sees what it saw in the project.
fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    fs::File::open(to)?.set_modified(from.metadata()?.modified()?)
}

pub(super) fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        match entry.file_type()? {
            kind if kind.is_symlink() => symlink(fs::read_link(source)?, target)?,
            kind if kind.is_dir() => duplicate(&source, &target)?,
            _ => copy_file(&source, &target)?,
        }
    }
    Ok(())
}

pub(super) fn remove_tree(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// Links the entries of `folder` into `mirror`, but for those that would make it a workspace or
/// a repository, into which a tool might then write.
pub(super) fn link_entries(folder: &Path, mirror: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(2000) {
        let name = entry.file_name();
        let is_marker = name == ".git"
            || name == ".venv"
            || [".toml", ".lock"].iter().any(|end| name.to_string_lossy().ends_with(end));
        if !is_marker {
            // The folder that leads to the copy is there already.
            let _ = symlink(entry.path(), mirror.join(name));
        }
    }
}
