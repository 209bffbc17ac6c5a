//! A project as one manager reads it: its lock file and its claims.

use std::path::Path;

use super::report::Place;
use crate::claim::Claim;
use crate::manager::Manager;
use crate::{InputError, Package, Source};

/// One manager's view of a folder.
pub(super) struct Project<'a> {
    pub manager: &'static dyn Manager,
    pub folder: &'a Path,
    pub lock: Option<Source>,
    pub locked: Vec<Package>,
    pub claims: Vec<Claim>,
}

impl<'a> Project<'a> {
    pub fn read(manager: &'static dyn Manager, folder: &'a Path) -> Result<Self, InputError> {
        let lock = manager.project_lock(folder).map(|path| Source::read(&path)).transpose()?;
        let locked = lock.as_ref().map(|lock| manager.read_lock(lock)).transpose()?;
        let locked = locked.map(|environment| environment.packages).unwrap_or_default();
        Ok(Project { claims: manager.claims(folder, &locked)?, manager, folder, lock, locked })
    }

    pub fn place(&self, claim: &Claim) -> Place {
        Place { file: self.relative(&claim.path), line: claim.line, text: claim.text.clone() }
    }

    pub fn relative(&self, path: &Path) -> String {
        let from = |(ups, base): (usize, &Path)| {
            Some(format!("{}{}", "../".repeat(ups), path.strip_prefix(base).ok()?.display()))
        };
        self.folder
            .ancestors()
            .enumerate()
            .find_map(from)
            .unwrap_or_else(|| path.display().to_string())
    }
}
