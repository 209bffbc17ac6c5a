//! Installs a project that has a uv.lock, with `uv lock` and `uv sync`.

use std::path::PathBuf;
use std::process::Command;

use toml_edit::Item;

use super::requirement::Requirement;
use super::{Python, declared, installed, venv};
use crate::install::{self, InstallVariables, Installer, Lock, Request};
use crate::manager::Manager;
use crate::managers::blocks;
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, InputText, PackageOrigin};

pub(super) struct Uv {
    pub extras: Vec<String>,
}

pub(super) fn command(scratch: &Scratch) -> Command {
    let mut command = scratch.command("uv");
    for name in [
        "VIRTUAL_ENV",
        "UV_SYSTEM_PYTHON",
        "UV_FROZEN",
        "UV_LOCKED",
        "UV_PROJECT",
        "UV_WORKING_DIR",
    ] {
        command.env_remove(name);
    }
    command.env("UV_PROJECT_ENVIRONMENT", venv::folder(scratch)).args(["--color", "never"]);
    command
}

/// uv has no command that lists releases, but it can be asked for ever older ones.
pub(super) fn releases(
    scratch: &Scratch,
    name: &str,
    oldest: &str,
    options: &[String],
) -> Result<Vec<String>, Failure> {
    let [question, ceiling] =
        ["in", "txt"].map(|end| scratch.project.join("kernscope-releases").with_extension(end));
    scratch.write(&question, &format!("{}\n{name}\n", options.join("\n")))?;
    install::walk_down(Ecosystem::Python, oldest, |limit| {
        let limit = limit.map_or(String::new(), |limit| {
            format!("<{}", limit.split('+').next().unwrap_or(limit))
        });
        // A constraint, unlike a requirement, also binds a package that the project overrides.
        scratch.write(&ceiling, &format!("{name}{limit}\n"))?;
        let answer = scratch.run(
            command(scratch)
                .args(["pip", "compile", "--no-deps", "--no-header", "--no-annotate"])
                .arg("--constraint")
                .args([&ceiling, &question]),
        )?;
        Ok(answer.lines().find_map(|line| Requirement::parse(line).ok()?.exact_version()))
    })
}

fn lock_path(scratch: &Scratch) -> PathBuf {
    Python.workspace(&scratch.project).join("uv.lock")
}

impl Installer for Uv {
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf> {
        Some(lock_path(scratch)).filter(|path| path.is_file())
    }

    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure> {
        let (name, oldest) = request.version.unwrap_or_default();
        declared::free(scratch, request.freed)?;
        // [tool.uv.sources] may tie the package to an index of its own, which the lock file names.
        let wanted = request
            .lock
            .into_iter()
            .flat_map(|lock| &lock.packages)
            .find(|package| package.key() == name);
        let settings = InputText::read(&scratch.project.join("pyproject.toml"))?;
        let is_tied =
            crate::managers::item_at(settings.toml()?.as_table(), &["tool", "uv", "sources", name])
                .is_some();
        let index = match wanted.map(|package| &package.origin) {
            Some(PackageOrigin::Registry(Some(index))) if is_tied => {
                vec![format!("--index-url {index}")]
            }
            _ => Vec::new(),
        };
        releases(scratch, name, oldest, &index)
    }

    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure> {
        declared::free(scratch, request.freed)?;
        let taken = request.graft.map_or(&[][..], |(_, names)| names);
        if let Some(lock) = request.lock {
            let grafted = request.graft.map(|(donor, _)| {
                blocks::graft(&lock.text, &donor.text, taken, blocks::package_name)
            });
            scratch.write(&lock_path(scratch), grafted.as_ref().unwrap_or(&lock.text))?;
        }
        let mut lock = command(scratch);
        lock.arg("lock");
        if let Some((name, version)) = request.version {
            scratch.edit_toml(&scratch.project.join("pyproject.toml"), |project| {
                let sources = ["tool", "uv", "sources"].iter().try_fold(
                    project.as_table_mut() as &mut dyn toml_edit::TableLike,
                    |table, key| table.get_mut(key).and_then(Item::as_table_like_mut),
                );
                if let Some(sources) = sources.filter(|s| {
                    s.get(name)
                        .is_some_and(|e| ["git", "url", "path"].iter().any(|k| e.get(k).is_some()))
                }) {
                    sources.remove(name);
                }
            })?;
            lock.args(["--upgrade-package", &format!("{name}=={version}")]);
        }
        // Naming the grafted releases makes uv check that they fit the rest.
        for package in request
            .wanted()
            .iter()
            .filter(|p| taken.contains(&p.key()) && !p.origin.is_unpublished())
        {
            lock.args(["--upgrade-package", &format!("{}=={}", package.name, package.label())]);
        }
        scratch.run(&mut lock)?;
        let extras = self.extras.iter().map(|extra| format!("--extra={extra}"));
        scratch.run(command(scratch).args(["sync", "--frozen"]).args(extras))?;
        Ok(venv::activation(scratch))
    }

    /// The lock file covers every platform and extra, so only what is installed counts.
    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        let mut lock = Python.load_lock(&lock_path(scratch))?;
        let installed =
            installed::read(&venv::folder(scratch), None).into_iter().map(|(package, _)| package);
        let as_locked = |package: crate::Package| {
            let is_it = |locked: &&crate::Package| {
                locked.key() == Ecosystem::Python.key(&package.name)
                    && locked.has_version(&package.label())
            };
            lock.packages.iter().find(is_it).cloned().unwrap_or(package)
        };
        lock.packages = installed.map(as_locked).collect();
        Ok(lock)
    }

    fn update(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        scratch.run(command(scratch).args(["lock", "--upgrade"]))?;
        Ok(Python.load_lock(&lock_path(scratch))?)
    }
}
