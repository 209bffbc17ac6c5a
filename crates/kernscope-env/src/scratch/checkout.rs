//! Puts the copy at another commit, with its submodules and with nothing built from other sources.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::copy::{is_environment, remove_tree};
use super::{Failure, Scratch};
use crate::git::{self, Repository};

/// A configured build names the user's sources by their full paths, and would build those.
const BUILD_MARKS: [&str; 3] = ["CMakeCache.txt", "meson-private", "config.status"];

/// What to check out.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Revision {
    pub commit: String,
    /// A submodule's path, and the commit to give it in place of its own.
    pub submodule: Option<(String, String)>,
}

impl Revision {
    /// The commit that tells it from its neighbours in a search.
    pub fn hash(&self) -> &str {
        self.submodule.as_ref().map_or(&self.commit, |(_, commit)| commit)
    }
}

impl Scratch {
    /// For a copy that is fresh.
    pub(super) fn check_out(&self, revision: &Revision) -> Result<(), Failure> {
        // Without one, git would find whichever repository the work folder is in.
        if !self.copy.join(".git").is_dir() {
            return Err(Failure::Trouble(format!(
                "git could not clone {}; see setup.log in {}",
                self.top.display(),
                self.work.display()
            )));
        }
        self.remove_built(&self.copy)?;
        let copy = Repository { top: self.copy.clone() };
        for (path, _) in copy.submodules("HEAD") {
            self.remove_own(&self.copy.join(path))?;
        }
        let original = Repository { top: self.top.clone() };
        self.switch(&original, &self.copy, &revision.commit, revision.submodule.as_ref())?;
        for shared in &self.shared {
            let Ok(inner) = shared.strip_prefix(&self.top) else { continue };
            let link = self.copy.join(inner);
            if self.owns(&link) {
                self.remove_own(&link)?;
                symlink(shared, link)?;
            }
        }
        Ok(())
    }

    /// Checks `commit` out in `folder`, which is a clone of `original`.
    fn switch(
        &self,
        original: &Repository,
        folder: &Path,
        commit: &str,
        replaced: Option<&(String, String)>,
    ) -> Result<(), Failure> {
        let checkout = ["checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach"];
        self.run(git::command(folder).args(checkout).arg(commit))?;
        // Whatever was built before is now older than its sources. They all get one time, or
        // make would generate `configure` anew.
        let now = SystemTime::now();
        let files = git::ask(folder, &["ls-files", "-z"], None).unwrap_or_default();
        for path in files.split_terminator('\0').map(|name| folder.join(name)) {
            if path.symlink_metadata().is_ok_and(|it| it.is_file()) && self.owns(&path) {
                File::open(path)?.set_modified(now)?;
            }
        }
        for (path, own) in original.submodules(commit) {
            // One that the user never fetched is not needed for the build.
            let Some(source) = original.submodule(commit, &path) else { continue };
            let wanted = replaced.filter(|it| it.0 == path).map_or(&own, |it| &it.1);
            if source.resolve(wanted).is_none() {
                return Err(Failure::Refused(format!(
                    "the submodule {path} has no commit {}; fetch it there",
                    git::short(wanted)
                )));
            }
            let inner = folder.join(&path);
            self.remove_own(&inner)?;
            let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"];
            self.run(git::command(folder).args(clone).arg(&source.top).arg(&inner))?;
            self.switch(&source, &inner, wanted, None)?;
        }
        Ok(())
    }

    /// Removes programs, objects and configured builds. The checkout brings back any that git tracks.
    fn remove_built(&self, folder: &Path) -> Result<(), Failure> {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (path, kind, name) = (entry.path(), entry.file_type()?, entry.file_name());
            let is_build = || BUILD_MARKS.iter().any(|mark| path.join(mark).exists());
            // A library that git does not know is more often fetched than built.
            let is_library = name.to_string_lossy().contains(".so");
            if BUILD_MARKS.iter().any(|mark| name == *mark)
                || kind.is_dir() && is_build()
                || kind.is_file() && !is_library && is_elf(&path)
            {
                self.remove_own(&path)?;
            } else if kind.is_dir() && name != ".git" {
                self.remove_built(&path)?;
            }
        }
        Ok(())
    }

    fn remove_own(&self, path: &Path) -> Result<(), Failure> {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() && self.owns(path) => Ok(remove_tree(path)?),
            _ => self.remove(path),
        }
    }

    /// Where the project's file `path` is in the copy of an old commit. A script that is newer than
    /// the commit is put there, so that it never runs beside the user's own files.
    pub fn script_in_copy(&self, path: &Path) -> Option<PathBuf> {
        let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
        let is_wanted = self.revision.is_some() && !path.starts_with(&self.work);
        let inner = real.strip_prefix(&self.top).ok().filter(|_| is_wanted)?;
        let (kept, place) = (self.pristine.join(inner), self.copy.join(inner));
        // A virtual environment is not copied, and its programs are no part of a commit.
        if !place.exists() && real.ancestors().any(is_environment) {
            return None;
        }
        if !place.exists() && !is_elf(&kept) {
            let _ = fs::create_dir_all(place.parent()?);
            let _ = self.owns(&place) && fs::copy(kept, &place).is_ok();
        }
        Some(place)
    }
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}
