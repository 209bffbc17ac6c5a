//! The commits that a search is among, and the lock file that each of them has.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Error, suspects};
use crate::git::{self, Repository};
use crate::install::{Lock, PackageTool};
use crate::manager::Manager;
use crate::{Ecosystem, InputText, managers};

pub(super) struct CommitRange {
    pub repository: Repository,
    /// Both are whole hashes.
    pub good: String,
    pub bad: String,
    /// The project's lock file, if its packages differ between the ends.
    pub lock_file: Option<(&'static dyn Manager, PathBuf)>,
}

impl CommitRange {
    pub fn new(
        project: &Path,
        [good, bad]: [&str; 2],
        tool: Option<PackageTool>,
    ) -> Result<Self, Error> {
        let repository = Repository::around(project).ok_or_else(|| {
            let project = project.display();
            Error::Setup(format!("{project} is in no git repository; name one with `--project`"))
        })?;
        let resolve = |name: &str| {
            repository.resolve(name).ok_or_else(|| {
                Error::Setup(format!(
                    "git finds no commit `{name}` in {}; a shallow clone needs `git fetch --unshallow`",
                    repository.top.display()
                ))
            })
        };
        let hashes = [resolve(good)?, resolve(bad)?];
        if between(&repository, &hashes[..1], &hashes[1], Walk::FirstParents).is_empty() {
            return Err(Error::Setup(format!(
                "`{bad}` has no commit that `{good}` lacks; give the older, good commit first"
            )));
        }
        let [good, bad] = hashes;
        let mut range = CommitRange { repository, good, bad, lock_file: None };
        // kernscope does not run Spack.
        let may_install = |manager: &&dyn Manager| {
            manager.ecosystem() != Ecosystem::Spack
                && tool.is_none_or(|tool| tool.ecosystem() == manager.ecosystem())
        };
        for manager in managers::ALL.into_iter().filter(may_install) {
            range.lock_file = manager.project_lock(project).map(|path| (manager, path));
            if range.changed_locks(&range.good, &range.bad).is_some() {
                return Ok(range);
            }
        }
        Ok(CommitRange { lock_file: None, ..range })
    }

    /// Nothing if the commit has none that can be read.
    pub fn lock_at(&self, commit: &str) -> Option<Rc<Lock>> {
        let (manager, path) = self.lock_file.as_ref()?;
        let inner = path.strip_prefix(&self.repository.top).ok()?.to_str()?;
        let text = self.repository.ask(&["cat-file", "blob", &format!("{commit}:{inner}")])?;
        let source = InputText::new(path, text);
        let packages = manager.read_lock(&source).ok()?.packages;
        Some(Rc::new(Lock { path: path.clone(), text: source.text, packages }))
    }

    /// The lock files of two commits, if a package differs between them.
    pub fn changed_locks(&self, before: &str, after: &str) -> Option<[Rc<Lock>; 2]> {
        let (before, after) = (self.lock_at(before)?, self.lock_at(after)?);
        (!suspects::between(&before, &after).is_empty()).then_some([before, after])
    }

    /// A warning, if the user's own edits are in no trial.
    pub fn uncommitted(&self) -> Option<String> {
        let changed = self.repository.ask(&["status", "--porcelain", "--untracked-files=no"])?;
        (!changed.is_empty()).then(|| {
            format!(
                "Uncommitted changes to tracked files were in no trial from {} to {}. \
                 `--share FILE` uses today's file at every commit.",
                git::short(&self.good),
                git::short(&self.bad)
            )
        })
    }
}

/// Which of a merge's parents to follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Walk {
    FirstParents,
    AllParents,
}

/// `tip` and its ancestors, oldest first, without any that `goods` have.
pub(super) fn between(
    repository: &Repository,
    goods: &[String],
    tip: &str,
    walk: Walk,
) -> Vec<String> {
    let mut arguments = vec!["rev-list", "--topo-order", "--reverse"];
    arguments.extend((walk == Walk::FirstParents).then_some("--first-parent"));
    arguments.extend([tip, "--not"]);
    arguments.extend(goods.iter().map(String::as_str));
    arguments.push("--");
    repository.ask(&arguments).unwrap_or_default().lines().map(String::from).collect()
}

pub(super) fn parents(repository: &Repository, commit: &str) -> Vec<String> {
    let printed = repository.ask(&["rev-parse", &format!("{commit}^@")]).unwrap_or_default();
    printed.lines().map(String::from).collect()
}
