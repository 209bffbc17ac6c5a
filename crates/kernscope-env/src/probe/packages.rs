//! The project's packages.

use std::env;

use super::{Context, gap};
use crate::environment::fact;
use crate::redact::Identity;
use crate::{Ecosystem, Environment, LockFile, Package, managers};

pub(super) fn read(context: &Context) -> Environment {
    let Some(start) = &context.options.project else { return Environment::default() };
    let mut environment = Environment::default();
    // A workspace keeps its lock file above its members.
    for folder in start.ancestors() {
        environment = Environment::of_project(folder).unwrap_or_else(|mut error| {
            error.path = error.path.file_name().unwrap_or_default().into();
            gap(format!("The packages are left out: {error}."))
        });
        let is_top =
            folder.join(".git").exists() || !start.ancestors().any(|f| f.join(".git").exists());
        if is_top || environment != Environment::default() {
            break;
        }
    }
    environment.absorb(active_environments());
    // The Julia that wrote a Manifest need not be the one that is installed.
    environment.machine.retain(|known| known.name != fact::JULIA);
    let identity = Identity::current();
    let locations = environment.packages.iter_mut().filter_map(|p| p.origin.location_mut());
    for text in locations.chain(&mut environment.gaps) {
        *text = identity.hide(text);
    }
    for value in environment.packages.iter_mut().flat_map(|package| package.build.values_mut()) {
        if value.contains('/') {
            *value = identity.hide(value);
        }
    }
    environment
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
    let installer = venv.is_none().then_some("pip");
    if let Some(prefix) = venv.or(conda) {
        let installed = managers::python::installed::read(prefix.as_ref(), installer);
        add(Ecosystem::Python, installed.into_iter().map(|(package, _)| package).collect());
    }
    environment
}
