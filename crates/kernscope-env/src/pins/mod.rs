//! Whether a project's holds survive an update, and whether they reach its users: those who
//! install it as a dependency.

mod claim;
mod history;
mod judge;
mod pin;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

pub(crate) use self::claim::{Claim, Range, Reach, Shape};
use self::judge::{Case, Sign};
pub(crate) use self::pin::{Allowed, Pin};
pub use self::pin::{PinLine, Stretch};
use crate::bisect::install;
use crate::managers::{self, Manager};
use crate::process::Limits;
use crate::{Ecosystem, InputError, Package, Source};

/// What to look for.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The one package to judge, held or not.
    pub package: Option<String>,
    /// Whether to run the manager's update in a scratch copy, to see what the lock file holds back.
    pub resolve: bool,
    /// Set this to interrupt that update.
    pub stop: Arc<AtomicBool>,
}

/// A line of a project's file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The file, from the project's folder.
    pub file: String,
    /// The line's number.
    pub line: Option<usize>,
    /// The line.
    pub text: String,
}

/// The verdict on one held package.
#[derive(Debug, Clone, Serialize)]
pub struct Hold {
    /// Its name.
    pub package: String,
    /// Whose rules apply.
    pub ecosystem: Ecosystem,
    /// The version that it has.
    pub version: Option<String>,
    /// Whether the hold outlasts the manager's own update.
    pub survives_update: bool,
    /// Whether it binds the project's users; nothing if it binds only some.
    pub reaches_users: Option<bool>,
    /// What holds it, or tries to.
    pub places: Vec<Place>,
    /// Why, in sentences.
    pub reasons: Vec<String>,
    /// The lines that would make it survive and reach users.
    pub fix: Vec<PinLine>,
}

impl Hold {
    /// Whether it fails to survive or to reach users.
    pub fn is_weak(&self) -> bool {
        !self.survives_update || self.reaches_users == Some(false)
    }
}

/// A requirement that reads like a pin, lets later releases in, and may well be meant to.
#[derive(Debug, Clone, Serialize)]
pub struct Lookalike {
    /// The package.
    pub package: String,
    /// The requirement.
    pub requirement: String,
    /// Where it is.
    pub place: Place,
}

/// All holds of a project.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    /// The held packages: weak holds first, and among them the GPU stack.
    pub holds: Vec<Hold>,
    /// Requirements that are not pins, in case they were meant as such.
    pub lookalikes: Vec<Lookalike>,
    /// Lock files that may hold more, since a hold leaves no mark in one.
    pub unchecked_locks: Vec<String>,
    /// What could not be checked.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// One manager's view of a folder.
struct Project<'a> {
    manager: &'static dyn Manager,
    folder: &'a Path,
    lock: Option<Source>,
    locked: Vec<Package>,
    claims: Vec<Claim>,
}

/// Judges the holds of every project in `folder`.
pub fn check(folder: &Path, options: &Options) -> Result<Report, InputError> {
    let shown = folder;
    let folder = folder.canonicalize().map_err(|error| InputError::new(folder, error))?;
    let folder = if folder.is_file() { folder.parent().unwrap_or(&folder) } else { &folder };
    let mut report = Report::default();
    let mut projects = Vec::new();
    for manager in managers::ALL {
        let project = Project::read(manager, folder)?;
        if manager.is_project(folder) || project.lock.is_some() || !project.claims.is_empty() {
            project.judge(options, &mut report);
            projects.push(project);
        }
    }
    if projects.is_empty() {
        return Err(InputError::new(
            shown,
            "no project is here: expected Project.toml, Cargo.toml, pyproject.toml, \
             requirements.txt, environment.yml, a conda recipe, spack.yaml or package.py",
        ));
    }
    if let (Some(name), true) = (&options.package, report.holds.is_empty()) {
        return Err(InputError::new(shown, unknown_package(name, &projects)));
    }
    let is_gpu_stack =
        |hold: &Hold| Package::new(hold.ecosystem, &hold.package, None).is_gpu_stack();
    report.holds.sort_by_key(|hold| (!hold.is_weak(), !is_gpu_stack(hold)));
    Ok(report)
}

fn unknown_package(name: &str, projects: &[Project]) -> String {
    let names = projects
        .iter()
        .flat_map(|project| project.cases().into_values())
        .map(|case| case.package.name);
    let similar: Vec<String> =
        names.filter(|known| known.to_lowercase().contains(&name.to_lowercase())).take(5).collect();
    let hint = match similar.is_empty() {
        true => String::new(),
        false => format!("; there is {}", similar.join(", ")),
    };
    format!("neither the project nor its lock file has a package `{name}`{hint}")
}

impl<'a> Project<'a> {
    fn read(manager: &'static dyn Manager, folder: &'a Path) -> Result<Self, InputError> {
        let lock =
            managers::project_lock(manager, folder).map(|path| Source::read(&path)).transpose()?;
        let locked = lock.as_ref().map(|lock| manager.read_lock(lock)).transpose()?;
        let locked = locked.map(|environment| environment.packages).unwrap_or_default();
        Ok(Project { claims: manager.claims(folder, &locked)?, manager, folder, lock, locked })
    }

    fn cases(&self) -> BTreeMap<String, Case<'_>> {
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

    fn judge(&self, options: &Options, report: &mut Report) {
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
        let updated =
            install::updated_packages(self.manager, self.folder, limits).map_err(|failure| {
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

    fn place(&self, claim: &Claim) -> Place {
        Place { file: self.relative(&claim.path), line: claim.line, text: claim.text.clone() }
    }

    fn relative(&self, path: &Path) -> String {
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
