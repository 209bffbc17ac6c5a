//! Installs requirements into a new virtual environment, with pip or `uv pip`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::requirement::{self, Directive};
use super::{Python, declared, installed, lock, poetry, uv, venv};
use crate::install::{self, InstallVariables, Installer, Lock, PackageTool, Request, Setup};
use crate::manager::Manager;
use crate::managers::item_at;
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, InputText, process};

pub(super) struct Pip {
    /// The interpreter that has pip, or nothing to use uv.
    pip: Option<PathBuf>,
    /// The interpreter that the environments are made from.
    python: PathBuf,
    extras: Vec<String>,
}

impl Pip {
    pub fn new(setup: &Setup) -> Result<Self, Failure> {
        let scratch = setup.scratch;
        let on_path = process::find("python3").or_else(|| process::find("python"));
        let own = Some(scratch.original.join(".venv/bin/python")).filter(|path| path.exists());
        let python = own.or(on_path.clone()).ok_or_else(|| Failure::missing("python3"))?;
        let has_pip = |python: &PathBuf| {
            scratch.run(scratch.command(python).args(["-m", "pip", "--version"])).is_ok()
        };
        let settings = InputText::read(&scratch.project.join("pyproject.toml"));
        let is_set_for_uv = scratch.project.join("uv.toml").exists()
            || settings.is_ok_and(|s| s.text.contains("[tool.uv"));
        let uses_uv = setup
            .tool
            .map_or(is_set_for_uv && process::find("uv").is_some(), |tool| tool == PackageTool::Uv);
        let pip = on_path.into_iter().chain([python.clone()]).filter(|_| !uses_uv).find(has_pip);
        if pip.is_none() && (setup.tool == Some(PackageTool::Pip) || process::find("uv").is_none())
        {
            return Err(Failure::missing(if uses_uv { "uv" } else { "pip" }));
        }
        Ok(Pip { pip, python, extras: setup.extras.to_vec() })
    }

    fn pip(scratch: &Scratch, python: &Path) -> Command {
        let mut command = scratch.command(python);
        // These would send the packages somewhere other than the scratch environment.
        command.env_remove("PIP_TARGET").env_remove("PIP_PREFIX").env("PIP_USER", "0");
        command.env_remove("PIP_REQUIRE_VIRTUALENV").args([
            "-m",
            "pip",
            "--disable-pip-version-check",
            "--no-input",
        ]);
        command
    }

    fn install_lines(&self, scratch: &Scratch, plan: &InstallPlan) -> Result<(), Failure> {
        let environment = venv::folder(scratch);
        let lists = ["requirements", "constraints"]
            .map(|name| scratch.project.join(format!(".kernscope-{name}")));
        scratch.write(&lists[0], &plan.requirements.join("\n"))?;
        scratch.write(&lists[1], &plan.constraints.join("\n"))?;
        let (mut create, mut install);
        if let Some(pip) = &self.pip {
            create = scratch.command(&self.python);
            create.args(["-m", "venv", "--clear", "--without-pip"]);
            install = Pip::pip(scratch, pip);
            install.arg("--python").arg(environment.join("bin/python")).arg("install");
        } else {
            create = uv::command(scratch);
            create.args(["venv", "--no-project", "--allow-existing", "--python"]).arg(&self.python);
            install = uv::command(scratch);
            install.args(["pip", "install", "--python"]).arg(environment.join("bin/python"));
        }
        scratch.run(create.arg(&environment))?;
        scratch.run(install.arg("-r").arg(&lists[0]).arg("-c").arg(&lists[1]))?;
        lists.iter().try_for_each(|list| scratch.remove(list))
    }
}

#[derive(Default)]
struct InstallPlan {
    requirements: Vec<String>,
    constraints: Vec<String>,
}

fn entries_of(lock: &Lock) -> Result<Vec<Directive>, Failure> {
    let source = InputText::new(&lock.path, &lock.text);
    if lock::is_freeze(&source) {
        return Ok(requirement::read_file(&source)?.into_iter().map(|line| line.entry).collect());
    }
    let releases = lock.packages.iter().filter(|package| !package.origin.is_unpublished());
    let lines: String =
        releases.map(|package| format!("{}=={}\n", package.name, package.label())).collect();
    Ok(requirement::read_file(&InputText::new(&lock.path, lines))?
        .into_iter()
        .map(|line| line.entry)
        .collect())
}

fn own_entries(scratch: &Scratch) -> Result<Vec<Directive>, Failure> {
    let source = InputText::read_if_present(&scratch.project.join("requirements.txt"))?;
    let lines = source.as_ref().map(requirement::read_file).transpose()?;
    Ok(lines.into_iter().flatten().map(|line| line.entry).collect())
}

fn options(entries: Vec<Directive>) -> impl Iterator<Item = String> {
    entries.into_iter().filter_map(|entry| match entry {
        Directive::Option(text) if text != "--require-hashes" => Some(text),
        _ => None,
    })
}

fn key_of(entry: &Directive) -> Option<String> {
    match entry {
        Directive::Named { requirement, .. } => Some(requirement.key()),
        Directive::Located { name, .. } => name.as_deref().map(|name| Ecosystem::Python.key(name)),
        Directive::Option(_) => None,
    }
}

/// With `is_loose`, the other packages may move to make room for the version asked for.
fn plan(
    scratch: &Scratch,
    request: &Request,
    extras: &[String],
    is_loose: bool,
) -> Result<InstallPlan, Failure> {
    let mut entries = request.lock.map_or_else(|| own_entries(scratch), entries_of)?;
    let mut plan = InstallPlan {
        requirements: options(own_entries(scratch)?).chain(options(entries.clone())).collect(),
        ..InstallPlan::default()
    };
    if let Some((donor, names)) = request.graft {
        let is_taken = |entry: &Directive| key_of(entry).is_some_and(|key| names.contains(&key));
        let own: Vec<Option<String>> = entries.iter().map(key_of).collect();
        entries.retain(|entry| !is_taken(entry));
        for mut entry in entries_of(donor)? {
            let is_taken = is_taken(&entry);
            let is_new = !own.contains(&key_of(&entry));
            // A package that only the donor has gets the donor's version, should it be needed.
            if let Directive::Named { is_constraint, .. } = &mut entry {
                *is_constraint = !is_taken;
            }
            entries.extend(
                (is_taken || is_new && matches!(entry, Directive::Named { .. })).then_some(entry),
            );
        }
    }
    let target = request.version.map(|(name, _)| Ecosystem::Python.key(name));
    let own_name = own_name(scratch);
    for entry in entries {
        let key = key_of(&entry);
        match entry {
            _ if key.is_some() && key == own_name => {}
            Directive::Named { requirement, is_constraint, .. } => {
                let is_open = key == target || is_loose && requirement.exact_version().is_some();
                let list =
                    if is_constraint { &mut plan.constraints } else { &mut plan.requirements };
                list.push(if is_open { requirement.loosened() } else { requirement.text });
            }
            Directive::Located { text, .. } if key.is_none() || key != target => {
                // A freeze names the project by its real folder, where an install would write.
                let (real, copy) =
                    (scratch.original.to_string_lossy(), scratch.project.to_string_lossy());
                plan.requirements.push(if text.contains(&*copy) {
                    text
                } else {
                    text.replace(&*real, &copy)
                });
            }
            Directive::Located { .. } | Directive::Option(_) => {}
        }
    }
    let is_project = |line: &String| {
        line.starts_with("-e")
            && (line.ends_with(&*scratch.project.to_string_lossy()) || line.ends_with(" ."))
    };
    if declared::is_installable(&scratch.project) {
        plan.requirements.retain(|line| !is_project(line));
        let extras =
            if extras.is_empty() { String::new() } else { format!("[{}]", extras.join(",")) };
        plan.requirements.push(format!("-e .{extras}"));
    }
    plan.requirements.extend(request.version.map(|(name, version)| format!("{name}=={version}")));
    Ok(plan)
}

fn own_name(scratch: &Scratch) -> Option<String> {
    let source = InputText::read(&scratch.project.join("pyproject.toml")).ok()?;
    Some(
        Ecosystem::Python
            .key(item_at(source.toml().ok()?.as_table(), &["project", "name"])?.as_str()?),
    )
}

impl Installer for Pip {
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf> {
        Python.lock_file(&scratch.project)
    }

    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure> {
        let (name, oldest) = request.version.unwrap_or_default();
        let options: Vec<String> = options(own_entries(scratch)?).collect();
        let Some(pip) = &self.pip else { return uv::releases(scratch, name, oldest, &options) };
        let mut command = Pip::pip(scratch, pip);
        command.args(["index", "versions", "--pre", name]);
        let listed = scratch
            .run(command.args(options.iter().filter_map(|line| shlex::split(line)).flatten()))?;
        let versions = listed
            .lines()
            .find_map(|line| line.strip_prefix("Available versions:"))
            .unwrap_or_default();
        Ok(versions.split(',').map(|version| version.trim().to_owned()).collect())
    }

    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure> {
        declared::free(scratch, request.freed)?;
        poetry::free(scratch, request.freed)?;
        install::strictly_then_loosely(request, |is_loose| {
            self.install_lines(scratch, &plan(scratch, request, &self.extras, is_loose)?)
        })?;
        Ok(venv::activation(scratch))
    }

    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        let (packages, lines): (Vec<_>, Vec<_>) =
            installed::read(&venv::folder(scratch), None).into_iter().unzip();
        Ok(Lock {
            path: scratch.project.join("requirements.txt"),
            text: lines.join("\n"),
            packages,
        })
    }
}
