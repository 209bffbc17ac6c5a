//! The boundary between the search and the world: the search names a candidate, and a trial
//! gives a verdict on it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::rc::Rc;

use super::{Error, TrialVerdict};
use crate::install::Lock;
use crate::scratch::Revision;

/// A state to try. Packages are named by their keys.
#[derive(Debug, Clone, Default)]
pub(crate) struct Candidate {
    /// How the user knows it.
    pub label: String,
    pub lock: Option<Rc<Lock>>,
    /// Another lock file, and the packages to take from it.
    pub graft: Option<(Rc<Lock>, Vec<String>)>,
    /// The package to give `version`; a version of a plain list has none.
    pub package: Option<String>,
    pub version: Option<String>,
    /// Whether all other packages have to stay as they are.
    pub alone: bool,
    /// The commit to try, with its own lock file.
    pub revision: Option<Revision>,
}

impl Candidate {
    /// The same for the same state, in a resumed search too.
    pub fn key(&self) -> String {
        digest(&(&self.lock, &self.graft, &self.package, &self.version, self.alone, &self.revision))
    }
}

pub(super) fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A verdict, with what led to it.
#[derive(Debug, Clone)]
pub(crate) struct TrialOutcome {
    pub verdict: TrialVerdict,
    pub note: Option<String>,
    /// What was installed.
    pub lock: Option<Rc<Lock>>,
    pub log: Option<PathBuf>,
}

/// What the search asks of the world.
pub(crate) trait Trial {
    /// Installs and tests a candidate, as trial number `number`.
    fn run(&mut self, candidate: &Candidate, number: usize) -> Result<TrialOutcome, Error>;

    /// From now on, a candidate that names no commit has this one's source, with the project's
    /// requirements lifted from the packages that are `freed`.
    fn stay_at(&mut self, _commit: &str, _freed: Vec<String>) {}

    /// The releases of a package, in any order, at least from `oldest` on.
    fn releases(
        &mut self,
        lock: Option<&Lock>,
        package: &str,
        oldest: &str,
    ) -> Result<Vec<String>, Error>;
}
