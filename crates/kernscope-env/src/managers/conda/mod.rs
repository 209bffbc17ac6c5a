//! conda, mamba and micromamba, and the conda packages of pixi.

mod claims;
mod install;
pub(crate) mod lock;
mod spec;

use std::path::{Path, PathBuf};

use super::{environment_file, first_file, pixi};
use crate::claim::PackageClaim;
use crate::install::{Installer, Setup};
use crate::manager::Manager;
use crate::pin::{Pin, PinLine};
use crate::scratch::Failure;
use crate::{Ecosystem, Environment, InputError, InputText, Package};

pub(super) struct Conda;

impl Manager for Conda {
    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Conda
    }

    fn is_project(&self, folder: &Path) -> bool {
        !matches!(environment_file::find(folder), Ok(None)) || claims::recipe(folder).is_some()
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let sources = [environment_file::find(folder), pixi::manifest::find(folder)];
        let paths = sources.into_iter().flatten().flatten().map(|source| source.path);
        paths.chain(claims::recipe(folder)).collect()
    }

    /// An environment file counts as a lock file if it is an export, which names builds.
    fn lock_file(&self, folder: &Path) -> Option<PathBuf> {
        let is_export = |source: &InputText| {
            let specs = environment_file::read(source).map(|file| file.specs).unwrap_or_default();
            let is_build = |text: &String| {
                spec::Spec::parse(text, false)
                    .is_ok_and(|spec| spec.exact_version().and(spec.build.as_ref()).is_some())
            };
            !specs.is_empty() && specs.iter().all(is_build)
        };
        let explicit = format!("conda-{}.lock", super::PLATFORM);
        first_file(
            folder,
            &["conda-lock.yml", &explicit, "spec-file.txt", "explicit.txt", "pixi.lock"],
        )
        .or_else(|| Some(environment_file::find(folder).ok()?.filter(is_export)?.path))
    }

    fn is_lock(&self, source: &InputText) -> bool {
        lock::format(source).is_some()
    }

    fn read_lock(&self, source: &InputText) -> Result<Environment, InputError> {
        lock::read(source)
    }

    fn claims(&self, folder: &Path, _: &[Package]) -> Result<Vec<PackageClaim>, InputError> {
        claims::read(folder)
    }

    fn pin_lines(&self, folder: &Path, pin: &Pin) -> Vec<PinLine> {
        claims::pin_lines(folder, pin)
    }

    fn installer(&self, _: &Setup) -> Result<Box<dyn Installer>, Failure> {
        Ok(Box::new(install::CondaInstaller::new()?))
    }
}
