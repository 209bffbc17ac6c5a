//! Gathers what a project's files, its history and an update say of each package.

use std::collections::BTreeMap;
use std::path::Path;

use super::judge::{Case, Sign};
use super::project::ManagedProject;
use super::report::{Lookalike, PinsReport};
use super::{PinOptions, history};
use crate::claim::Reach;
use crate::install::Setup;
use crate::manager::Manager;
use crate::process::Limits;
use crate::scratch::{Failure, Scratch};
use crate::{InputText, Package};

pub(super) fn cases<'a>(project: &'a ManagedProject) -> BTreeMap<String, Case<'a>> {
    let ecosystem = project.manager.ecosystem();
    let new = |package| Case { package, claims: Vec::new(), sign: None, is_named: false };
    let mut cases = BTreeMap::new();
    for package in &project.locked {
        cases.entry(package.key()).or_insert_with(|| new(package.clone()));
    }
    for claim in &project.claims {
        let unlocked = || new(Package::new(ecosystem, &claim.package, None));
        let case = cases.entry(ecosystem.key(&claim.package)).or_insert_with(unlocked);
        // Of several copies, the one that the claim is about.
        let copies = project.locked.iter().filter(|copy| copy.name == case.package.name);
        if let Some(copy) = copies.into_iter().find(|copy| claim.allows(&copy.label())) {
            case.package = copy.clone();
        }
        case.claims.push(claim);
    }
    cases
}

pub(super) fn add_holds(project: &ManagedProject, options: &PinOptions, report: &mut PinsReport) {
    let mut cases = cases(project);
    if let Some(name) = &options.package {
        let ecosystem = project.manager.ecosystem();
        cases.retain(|_, case| ecosystem.is_meant(name, &case.package.name));
        cases.values_mut().for_each(|case| case.is_named = true);
    }
    if let Some(lock) = project.lock.as_ref().filter(|_| !cases.is_empty()) {
        mark_downgrades(project, lock, &mut cases);
        if options.resolve {
            report.warnings.extend(mark_updates(project, &mut cases, options).err());
        } else if options.package.is_none() {
            report.unchecked_locks.push(project.relative(&lock.path));
        }
    }
    for case in cases.values() {
        if case.is_held() {
            report.holds.push(case.judge(project));
            report.warnings.extend(other_copies(project, &case.package));
        } else if let Some((claim, range)) =
            case.lookalike().and_then(|c| Some((c, c.range.as_ref()?)))
        {
            let (package, requirement) = (claim.package.clone(), range.text.clone());
            report.lookalikes.push(Lookalike { package, requirement, place: project.place(claim) });
        }
    }
}

fn mark_downgrades(project: &ManagedProject, lock: &InputText, cases: &mut BTreeMap<String, Case>) {
    let downgrades = history::downgrades(project.manager, &lock.path, &project.locked);
    // What went back together with a package that has a real hold was dragged by it.
    let is_explained = |downgrade: &&history::Downgrade| {
        let key = downgrade.package.key();
        project.claims.iter().any(|claim| {
            let is_live = matches!(claim.reach, Reach::Users | Reach::SomeUsers | Reach::Project);
            is_live
                && project.manager.ecosystem().key(&claim.package) == key
                && !claim.allows(&downgrade.from)
        })
    };
    let explained: Vec<&str> = downgrades.iter().filter(is_explained).map(|d| &*d.commit).collect();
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
    project: &ManagedProject,
    cases: &mut BTreeMap<String, Case>,
    options: &PinOptions,
) -> Result<(), String> {
    let ecosystem = project.manager.ecosystem();
    let limits = Limits { stop: options.stop.clone(), ..Limits::default() };
    let updated = updated_packages(project.manager, project.folder, limits).map_err(|failure| {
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

/// Cargo keeps incompatible versions side by side, and a pin binds only its own.
fn other_copies(project: &ManagedProject, package: &Package) -> Option<String> {
    let others = project
        .locked
        .iter()
        .filter(|other| other.name == package.name && other.version != package.version);
    let others: Vec<String> = others.map(Package::label).collect();
    (!others.is_empty()).then(|| {
        let (name, version, others) = (&package.name, package.label(), others.join(", "));
        format!("The lock file also has {name} {others}, which a hold on {version} does not touch.")
    })
}
