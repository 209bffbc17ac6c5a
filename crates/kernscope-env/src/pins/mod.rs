//! Whether a project's holds survive an update, and whether they reach its users: those who
//! install it as a dependency.

mod history;
mod judge;
mod project;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;

use self::project::Project;
pub use crate::pin::{PinLine, Stretch};
use crate::{Ecosystem, InputError, Package, managers};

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
