//! Julia's Pkg.

mod claims;
mod compat;
mod install;
mod manifest;

use std::path::{Path, PathBuf};

use super::{entries, first_file, item_at};
use crate::claim::PackageClaim;
use crate::install::{Installer, Setup};
use crate::manager::Manager;
use crate::pin::{Pin, PinLine};
use crate::scratch::Failure;
use crate::{Ecosystem, Environment, InputError, InputText, Package, dotted};

pub(super) struct Julia;

fn project_file(folder: &Path) -> Option<PathBuf> {
    first_file(folder, &["JuliaProject.toml", "Project.toml"])
}

impl Manager for Julia {
    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Julia
    }

    fn is_project(&self, folder: &Path) -> bool {
        project_file(folder).is_some()
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        Vec::from_iter(project_file(folder))
    }

    fn workspace(&self, folder: &Path) -> PathBuf {
        let lists_folder = |above: &&Path| {
            let lists = || {
                let source = InputText::read(&project_file(above)?).ok()?;
                let project = source.toml().ok()?;
                let members = item_at(&project, &["workspace", "projects"])?.as_array()?;
                Some(
                    members
                        .iter()
                        .filter_map(|m| m.as_str())
                        .any(|member| above.join(member) == folder),
                )
            };
            lists() == Some(true)
        };
        folder
            .ancestors()
            .skip(1)
            .find(lists_folder)
            .map_or_else(|| folder.to_owned(), |top| self.workspace(top))
    }

    /// A Manifest for one release of Julia wins over the plain one, and the newest over the rest.
    fn lock_file(&self, folder: &Path) -> Option<PathBuf> {
        let release =
            |path: &PathBuf| Some(dotted::numbers(path.file_name()?.to_str()?.split_once('-')?.1));
        let versioned = entries(folder, |name| {
            name.trim_start_matches("Julia").starts_with("Manifest-v") && name.ends_with(".toml")
        });
        let newest = versioned.into_iter().max_by_key(release);
        newest.or_else(|| first_file(folder, &["JuliaManifest.toml", "Manifest.toml"]))
    }

    fn is_lock(&self, source: &InputText) -> bool {
        source.has_line_starting("manifest_format")
            || source.has_line_starting("[[deps.")
            || source.has_line_starting("[[") && source.has_line_starting("uuid")
            || source.file_name().contains("Manifest") && source.file_name().ends_with(".toml")
    }

    fn read_lock(&self, source: &InputText) -> Result<Environment, InputError> {
        manifest::read(source)
    }

    fn claims(&self, folder: &Path, locked: &[Package]) -> Result<Vec<PackageClaim>, InputError> {
        claims::read(folder, self.project_lock(folder).as_deref(), locked)
    }

    fn pin_lines(&self, folder: &Path, pin: &Pin) -> Vec<PinLine> {
        claims::pin_lines(folder, pin)
    }

    fn installer(&self, setup: &Setup) -> Result<Box<dyn Installer>, Failure> {
        Ok(Box::new(install::Pkg::new(setup)?))
    }
}
