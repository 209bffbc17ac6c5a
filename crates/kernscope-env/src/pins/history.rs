//! Finds holds that only a lock file has. They leave no mark in the file, but its history in git
//! shows a package going back to an older version.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use crate::manager::Manager;
use crate::{InputText, Package};

/// How many of the lock file's commits are looked at.
const DEPTH: &str = "30";

/// A package that came to its locked version by going back.
pub(super) struct Downgrade {
    pub package: Package,
    pub from: String,
    /// The last commit that had the newer version.
    pub commit: String,
}

/// None are found outside a repository, or without git.
pub(super) fn downgrades(manager: &dyn Manager, lock: &Path, locked: &[Package]) -> Vec<Downgrade> {
    let (Some(folder), Some(name)) = (lock.parent(), lock.file_name()) else { return Vec::new() };
    let file = format!("./{}", name.display());
    let git =
        |arguments: &[&str]| crate::git::ask(folder, arguments, Some(Duration::from_secs(10)));
    let commits = git(&["log", "--first-parent", "--format=%h", "-n", DEPTH, "--", &file]);
    let mut unchanged: Vec<&Package> = sole_copies(locked).collect();
    let mut found = Vec::new();
    for commit in commits.unwrap_or_default().lines() {
        let Some(text) = git(&["show", &format!("{commit}:{file}")]) else { break };
        let Ok(earlier) = manager.read_lock(&InputText::new(lock, text)) else { continue };
        let earlier: Vec<&Package> = sole_copies(&earlier.packages).collect();
        unchanged.retain(|&now| {
            let then = earlier.iter().find(|then| then.name == now.name);
            let Some((from, to)) =
                then.and_then(|then| then.version.as_ref().zip(now.version.as_ref()))
            else {
                return false;
            };
            let order = manager.ecosystem().compare(from, to);
            if order.is_gt() {
                found.push(Downgrade {
                    package: now.clone(),
                    from: from.clone(),
                    commit: commit.to_owned(),
                });
            }
            order.is_eq()
        });
    }
    found
}

/// The published packages of which there is one copy, so that "its version" means something.
fn sole_copies(packages: &[Package]) -> impl Iterator<Item = &Package> {
    let mut seen = BTreeSet::new();
    let repeated: BTreeSet<&str> =
        packages.iter().map(|p| &*p.name).filter(|name| !seen.insert(*name)).collect();
    let is_published =
        |package: &Package| matches!(package.origin, crate::PackageOrigin::Registry(_));
    packages
        .iter()
        .filter(move |package| is_published(package) && !repeated.contains(&*package.name))
}
