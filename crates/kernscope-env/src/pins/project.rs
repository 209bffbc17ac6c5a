//! A project as one manager reads it: its lock file and its claims.

use std::path::{Path, PathBuf};

use super::report::ProjectLine;
use crate::claim::PackageClaim;
use crate::manager::Manager;
use crate::managers::conda::lock::FROM_PIP;
use crate::managers::pixi;
use crate::{InputError, InputText, Package};

/// One manager's view of a folder.
pub(super) struct ManagedProject<'a> {
    pub manager: &'static dyn Manager,
    pub folder: &'a Path,
    pub files: Vec<PathBuf>,
    pub lock: Option<InputText>,
    pub locked: Vec<Package>,
    pub claims: Vec<PackageClaim>,
}

impl<'a> ManagedProject<'a> {
    pub fn read(manager: &'static dyn Manager, folder: &'a Path) -> Result<Self, InputError> {
        let lock = manager.project_lock(folder).map(|path| InputText::read(&path)).transpose()?;
        let read =
            lock.as_ref().map(|lock| manager.read_lock(lock)).transpose()?.unwrap_or_default();
        // Those that pixi takes from PyPI are judged with Python's claims.
        let is_pixi = lock.as_ref().is_some_and(pixi::lock::is_in);
        let is_own =
            |it: &Package| !is_pixi || it.build.get("build").is_none_or(|build| build != FROM_PIP);
        let mut locked: Vec<Package> = read.packages.into_iter().filter(is_own).collect();
        let claims = manager.claims(folder, &locked)?;
        // A claim may be for another of the lock file's platforms or environments.
        for claim in &claims {
            let key = manager.ecosystem().key(&claim.package);
            let fits = |it: &&Package| it.key() == key && claim.allows(&it.label());
            if !locked.iter().any(|it| fits(&it)) {
                locked.extend(
                    read.other_targets
                        .values()
                        .flatten()
                        .filter(|it| is_own(it))
                        .find(fits)
                        .cloned(),
                );
            }
        }
        Ok(ManagedProject { files: manager.files(folder), claims, manager, folder, lock, locked })
    }

    pub fn place(&self, claim: &PackageClaim) -> ProjectLine {
        ProjectLine { file: self.relative(&claim.path), line: claim.line, text: claim.text.clone() }
    }

    pub fn relative(&self, path: &Path) -> String {
        relative(self.folder, path)
    }
}

/// The way from `folder` to `path`.
pub(super) fn relative(folder: &Path, path: &Path) -> String {
    let from = |(ups, base): (usize, &Path)| {
        Some(format!("{}{}", "../".repeat(ups), path.strip_prefix(base).ok()?.display()))
    };
    folder.ancestors().enumerate().find_map(from).unwrap_or_else(|| path.display().to_string())
}
