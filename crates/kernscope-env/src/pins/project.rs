//! Gathers what a project's files, its history and an update say of each package.

use std::collections::BTreeMap;
use std::path::Path;

use super::judge::{Case, Sign};
use super::{Lookalike, Options, Place, Report, history};
use crate::claim::{Claim, Reach};
use crate::install::Setup;
use crate::manager::Manager;
use crate::process::Limits;
use crate::scratch::{Failure, Scratch};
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

    pub fn cases(&self) -> BTreeMap<String, Case<'_>> {
        let ecosystem = self.manager.ecosystem();
        let new = |package| Case { package, claims: Vec::new(), sign: None, is_named: false };
        let mut cases = BTreeMap::new();
        for package in &self.locked {
            cases.entry(package.key()).or_insert_with(|| new(package.clone()));
        }
        for claim in &self.claims {
            let unlocked = || new(Package::new(ecosystem, &claim.package, None));
            let case = cases.entry(ecosystem.key(&claim.package)).or_insert_with(unlocked);
            // Of several copies, the one that the claim is about.
            let copies = self.locked.iter().filter(|copy| copy.name == case.package.name);
            if let Some(copy) = copies.into_iter().find(|copy| claim.allows(&copy.label())) {
                case.package = copy.clone();
            }
            case.claims.push(claim);
        }
        cases
    }

    pub fn judge(&self, options: &Options, report: &mut Report) {
        let mut cases = self.cases();
        if let Some(name) = &options.package {
            let ecosystem = self.manager.ecosystem();
            cases.retain(|_, case| ecosystem.is_meant(name, &case.package.name));
            cases.values_mut().for_each(|case| case.is_named = true);
        }
        if let Some(lock) = self.lock.as_ref().filter(|_| !cases.is_empty()) {
            self.mark_downgrades(lock, &mut cases);
            if options.resolve {
                report.warnings.extend(self.mark_updates(&mut cases, options).err());
            } else if options.package.is_none() {
                report.unchecked_locks.push(self.relative(&lock.path));
            }
        }
        for case in cases.values() {
            if case.is_held() {
                report.holds.push(case.judge(self));
                report.warnings.extend(self.other_copies(&case.package));
            } else if let Some((claim, range)) =
                case.lookalike().and_then(|c| Some((c, c.range.as_ref()?)))
            {
                let (package, requirement) = (claim.package.clone(), range.text.clone());
                report.lookalikes.push(Lookalike {
                    package,
                    requirement,
                    place: self.place(claim),
                });
            }
        }
    }

    fn mark_downgrades(&self, lock: &Source, cases: &mut BTreeMap<String, Case>) {
        let downgrades = history::downgrades(self.manager, &lock.path, &self.locked);
        // What went back together with a package that has a real hold was dragged by it.
        let is_explained = |downgrade: &&history::Downgrade| {
            let key = downgrade.package.key();
            self.claims.iter().any(|claim| {
                let is_live =
                    matches!(claim.reach, Reach::Users | Reach::SomeUsers | Reach::Project);
                is_live
                    && self.manager.ecosystem().key(&claim.package) == key
                    && !claim.allows(&downgrade.from)
            })
        };
        let explained: Vec<&str> =
            downgrades.iter().filter(is_explained).map(|d| &*d.commit).collect();
        for downgrade in
            downgrades.iter().filter(|d| is_explained(d) || !explained.contains(&&*d.commit))
        {
            if let Some(case) = cases.get_mut(&downgrade.package.key()) {
                let (from, commit) = (&downgrade.from, &downgrade.commit);
                let evidence = format!("It was taken back from {from}, which commit {commit} had.");
                case.sign = Some(Sign { later: from.clone(), evidence });
            }
        }
    }

    fn mark_updates(
        &self,
        cases: &mut BTreeMap<String, Case>,
        options: &Options,
    ) -> Result<(), String> {
        let ecosystem = self.manager.ecosystem();
        let limits = Limits { stop: options.stop.clone(), ..Limits::default() };
        let updated = updated_packages(self.manager, self.folder, limits).map_err(|failure| {
            format!("What the {ecosystem} lock file holds back is unknown: {failure}")
        })?;
        for (key, case) in cases {
            let Some(locked) = &case.package.version else { continue };
            let versions: Vec<&String> =
                updated.iter().filter(|p| p.key() == *key).flat_map(|p| &p.version).collect();
            let later = versions.iter().find(|version| ecosystem.compare(version, locked).is_gt());
            if let Some(&later) = later.filter(|_| !versions.contains(&locked)) {
                let evidence = format!("An update takes {later}.");
                case.sign = Some(Sign { later: later.clone(), evidence });
            }
        }
        Ok(())
    }

    /// Cargo keeps incompatible versions side by side, and a pin binds only its own.
    fn other_copies(&self, package: &Package) -> Option<String> {
        let others = self
            .locked
            .iter()
            .filter(|other| other.name == package.name && other.version != package.version);
        let others: Vec<String> = others.map(Package::label).collect();
        (!others.is_empty()).then(|| {
            let (name, version, others) = (&package.name, package.label(), others.join(", "));
            format!(
                "The lock file also has {name} {others}, which a hold on {version} does not touch."
            )
        })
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

/// The packages that the project in `folder` would have after an update.
fn updated_packages(
    manager: &dyn Manager,
    folder: &Path,
    limits: Limits,
) -> Result<Vec<Package>, Failure> {
    let work = tempfile::tempdir()?;
    let scratch = Scratch::new(
        &work.path().canonicalize()?,
        &manager.workspace(folder),
        folder,
        &[],
        limits,
    )?;
    let installer =
        manager.installer(&Setup { scratch: &scratch, tool: None, extras: &[], locks: &[] })?;
    Ok(installer.update(&scratch)?.packages)
}
