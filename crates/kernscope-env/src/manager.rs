//! What the rest of the crate asks of a package manager.

use std::path::{Path, PathBuf};

use crate::claim::PackageClaim;
use crate::install::{Installer, Lock, Setup};
use crate::pin::{Pin, PinLine};
use crate::scratch::Failure;
use crate::{Ecosystem, Environment, InputError, InputText, Package};

/// One ecosystem's files and rules.
pub(crate) trait Manager: Sync {
    fn ecosystem(&self) -> Ecosystem;

    /// Whether `folder` holds one of its projects.
    fn is_project(&self, folder: &Path) -> bool;

    /// The files from which it takes the claims of the project in `folder`.
    fn files(&self, folder: &Path) -> Vec<PathBuf>;

    /// The top of the workspace that the project in `folder` belongs to.
    fn workspace(&self, folder: &Path) -> PathBuf {
        folder.to_owned()
    }

    /// The lock file in `folder` itself.
    fn lock_file(&self, folder: &Path) -> Option<PathBuf>;

    /// The lock file of the project in `folder`, which may be its workspace's.
    fn project_lock(&self, folder: &Path) -> Option<PathBuf> {
        self.lock_file(&self.workspace(folder))
    }

    /// Whether `source` looks like one of its lock files, even a malformed one.
    fn is_lock(&self, source: &InputText) -> bool;

    fn read_lock(&self, source: &InputText) -> Result<Environment, InputError>;

    /// The lock file at `path` with its text, so that it can be installed.
    fn load_lock(&self, path: &Path) -> Result<Lock, InputError> {
        let source = InputText::read(path)?;
        let packages = self.read_lock(&source)?.packages;
        Ok(Lock { path: source.path, text: source.text, packages })
    }

    /// All that the files of the project in `folder` say about versions.
    fn claims(&self, folder: &Path, locked: &[Package]) -> Result<Vec<PackageClaim>, InputError>;

    /// The lines that make `pin` reach the users of the project in `folder`.
    fn pin_lines(&self, folder: &Path, pin: &Pin) -> Vec<PinLine>;

    /// What installs its packages in a scratch copy.
    fn installer(&self, setup: &Setup) -> Result<Box<dyn Installer>, Failure>;
}
