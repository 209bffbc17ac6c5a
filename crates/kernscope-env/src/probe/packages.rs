//! The project's packages.

use std::env;
use std::path::Path;

use super::{ProbeContext, gap};
use crate::environment::fact;
use crate::redact::PersonalFacts;
use crate::{Ecosystem, Environment, LockFile, Package, PackageOrigin, input, managers};

pub(super) fn read(context: &ProbeContext) -> Environment {
    let mut environment = context.options.project.as_deref().map(nearest_locks).unwrap_or_default();
    environment.absorb(active_environments());
    // The Julia that wrote a Manifest need not be the one that is installed.
    environment.machine.retain(|known| known.name != fact::JULIA);

    let identity = PersonalFacts::current();
    let hide = |text: &mut String| *text = identity.hide(text);
    environment.gaps.iter_mut().for_each(hide);
    for package in &mut environment.packages {
        package.origin.location_mut().into_iter().for_each(hide);
        package.build.values_mut().filter(|value| value.contains('/')).for_each(hide);
        // pip lists a nameless editable install by its folder.
        if matches!(package.origin, PackageOrigin::Path(_)) && package.version.is_none() {
            hide(&mut package.name);
        }
    }
    environment
}

/// The lock files in `start`, or failing that in the nearest folder above it in its repository.
fn nearest_locks(start: &Path) -> Environment {
    let depth = start.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let mut found = start.ancestors().take(depth + 1).map(|folder| {
        input::read_project(folder).unwrap_or_else(|mut error| {
            error.path = error.path.file_name().unwrap_or_default().into();
            gap(format!("The packages are left out: {error}."))
        })
    });
    found.find(|environment| *environment != Environment::default()).unwrap_or_default()
}

/// The packages of the environments that are switched on, for projects that lock none.
fn active_environments() -> Environment {
    let mut environment = Environment::default();
    let mut add = |ecosystem, packages: Vec<Package>| {
        let file = "the active environment".to_owned();
        environment.locks.extend((!packages.is_empty()).then_some(LockFile { ecosystem, file }));
        environment.packages.extend(packages);
    };
    let (venv, conda) = (env::var_os("VIRTUAL_ENV"), env::var_os("CONDA_PREFIX"));
    if let Some(prefix) = &conda {
        add(Ecosystem::Conda, managers::conda::lock::installed(prefix.as_ref(), false));
    }
    if let Some(prefix) = venv.or(conda) {
        let installed = managers::python::installed::read(prefix.as_ref(), None);
        add(Ecosystem::Python, installed.into_iter().map(|(package, _)| package).collect());
    }
    environment
}
