//! Spack. Its versions are bisected as a list, with a test that calls Spack itself.

mod claims;
mod lock;
mod spec;

use std::path::{Path, PathBuf};

use super::first_file;
use crate::claim::PackageClaim;
use crate::install::{Installer, Setup};
use crate::manager::Manager;
use crate::pin::{Pin, PinLine};
use crate::scratch::Failure;
use crate::{Ecosystem, Environment, InputError, InputText, Package};

pub(super) struct Spack;

impl Manager for Spack {
    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Spack
    }

    fn is_project(&self, folder: &Path) -> bool {
        folder.join("spack.yaml").is_file() || claims::recipe(folder).is_some()
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        first_file(folder, &["spack.yaml"]).into_iter().chain(claims::recipe(folder)).collect()
    }

    fn lock_file(&self, folder: &Path) -> Option<PathBuf> {
        first_file(folder, &["spack.lock"])
    }

    fn is_lock(&self, source: &InputText) -> bool {
        let has_mark = source.text.contains("\"spack-lockfile\"")
            || source.text.contains("\"concrete_specs\"");
        has_mark || source.file_name() == "spack.lock"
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
        Err(Failure::Trouble(
            "kernscope does not run Spack; list the versions with `--versions`, and install \
             `NAME@={}` in the test"
                .to_owned(),
        ))
    }
}
