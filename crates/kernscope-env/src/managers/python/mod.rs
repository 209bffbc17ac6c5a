//! Python's pip, uv and Poetry, and the PyPI packages of pixi.

mod claims;
mod declared;
pub(crate) mod installed;
mod lock;
pub(crate) mod marker;
mod pip;
mod poetry;
pub(super) mod requirement;
mod uv;
mod venv;

use std::path::{Path, PathBuf};

use super::{PLATFORM, first_file, item_at, of_packages, pixi};
use crate::claim::PackageClaim;
use crate::install::{Installer, PackageTool, Setup};
use crate::manager::Manager;
use crate::pin::{Pin, PinLine};
use crate::scratch::Failure;
use crate::{Ecosystem, Environment, InputError, InputText, Package};

pub(super) struct Python;

impl Manager for Python {
    fn ecosystem(&self) -> Ecosystem {
        Ecosystem::Python
    }

    fn is_project(&self, folder: &Path) -> bool {
        declared::is_installable(folder)
            || !declared::requirement_files(folder).is_empty()
            || folder.join("uv.lock").is_file()
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        let named =
            ["pyproject.toml", "setup.py", "setup.cfg"].map(|name| first_file(folder, &[name]));
        named.into_iter().flatten().chain(declared::requirement_files(folder)).collect()
    }

    fn workspace(&self, folder: &Path) -> PathBuf {
        let has_workspace = |above: &&Path| {
            let source = InputText::read(&above.join("pyproject.toml"));
            source.is_ok_and(|source| {
                source
                    .toml()
                    .is_ok_and(|toml| item_at(&toml, &["tool", "uv", "workspace"]).is_some())
            })
        };
        let may_be_member =
            folder.join("pyproject.toml").is_file() && !folder.join("uv.lock").exists();
        folder
            .ancestors()
            .find(has_workspace)
            .filter(|_| may_be_member)
            .unwrap_or(folder)
            .to_owned()
    }

    /// A requirements file counts as a lock file if it leaves no version open.
    fn lock_file(&self, folder: &Path) -> Option<PathBuf> {
        let is_frozen = |path: &PathBuf| {
            let lock = InputText::read(path).and_then(|source| lock::read_freeze(&source));
            lock.is_ok_and(|lock| lock.gaps.is_empty() && !lock.packages.is_empty())
        };
        first_file(folder, &["uv.lock", "pylock.toml", "poetry.lock"]).or_else(|| {
            first_file(folder, &["requirements.lock", "requirements.txt"]).filter(is_frozen)
        })
    }

    /// A pixi.lock is conda's to list, but it has the versions of a project's PyPI packages too.
    fn project_lock(&self, folder: &Path) -> Option<PathBuf> {
        self.lock_file(&self.workspace(folder)).or_else(|| first_file(folder, &["pixi.lock"]))
    }

    fn is_lock(&self, source: &InputText) -> bool {
        lock::is_toml(source) || lock::is_list(source)
    }

    fn read_lock(&self, source: &InputText) -> Result<Environment, InputError> {
        if !pixi::lock::is_in(source) {
            return lock::read(source);
        }
        let mut targets = pixi::lock::read(source, PLATFORM)?.into_iter().map(|target| {
            let entries = target.entries.iter().filter(|entry| entry.is_from_pypi);
            (target.name, entries.map(|entry| entry.package(Ecosystem::Python)).collect())
        });
        let first = of_packages(targets.next().unwrap_or_default().1);
        Ok(Environment { other_targets: targets.collect(), ..first })
    }

    fn claims(&self, folder: &Path, _: &[Package]) -> Result<Vec<PackageClaim>, InputError> {
        claims::read(folder)
    }

    fn pin_lines(&self, folder: &Path, pin: &Pin) -> Vec<PinLine> {
        if let Some(line) = poetry::pin_line(folder, pin) {
            return vec![line];
        }
        let requirement = format!("{}{}", pin.package.name, pin.allowed.with_exclusions());
        let lists = |file: &str| {
            InputText::read(&folder.join(file))
                .is_ok_and(|source| source.text.contains("install_requires"))
        };
        vec![if lists("setup.cfg") {
            PinLine::new("setup.cfg", "install_requires =", format!("    {requirement}"))
        } else if lists("setup.py") {
            PinLine::new("setup.py", "install_requires=[", format!("    \"{requirement}\","))
        } else {
            PinLine::new(
                "pyproject.toml",
                "[project]\ndependencies = [",
                format!("    \"{requirement}\","),
            )
        }]
    }

    fn installer(&self, setup: &Setup) -> Result<Box<dyn Installer>, Failure> {
        let project = &setup.scratch.project;
        let has_uv_lock = self.workspace(project).join("uv.lock").is_file();
        let uv_locks = setup.locks.iter().filter(|lock| lock::is_uv(&lock.text)).count();
        if uv_locks > 0 && uv_locks < setup.locks.len() {
            return Err(Failure::Trouble(
                "one lock file is uv's and the other is not; `uv export` converts it".to_owned(),
            ));
        }
        if uv_locks > 0
            || setup.locks.is_empty() && has_uv_lock && setup.tool != Some(PackageTool::Pip)
        {
            return Ok(Box::new(uv::Uv { extras: setup.extras.to_vec() }));
        }
        Ok(Box::new(pip::Pip::new(setup)?))
    }
}
