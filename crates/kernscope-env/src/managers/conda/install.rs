//! Installs into a new conda environment, with micromamba, mamba or conda.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::spec::Spec;
use super::{Conda, lock};
use crate::install::{self, InstallVariables, Installer, Lock, Request};
use crate::manager::Manager;
use crate::managers::environment_file::{self, EnvironmentFile};
use crate::managers::python;
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, Package, PackageOrigin, process};

pub(super) struct CondaInstaller {
    program: PathBuf,
}

fn prefix(scratch: &Scratch) -> PathBuf {
    scratch.store.join("environment")
}

fn own_file(scratch: &Scratch) -> Result<EnvironmentFile, Failure> {
    Ok(environment_file::find(&scratch.project)?
        .as_ref()
        .map(environment_file::read)
        .transpose()?
        .unwrap_or_default())
}

fn is_from_pip(package: &Package) -> bool {
    package.build.get("build").is_some_and(|build| build == lock::FROM_PIP)
}

impl CondaInstaller {
    pub fn new() -> Result<Self, Failure> {
        // Both are often shell functions, which leave the program's place in a variable.
        let named =
            ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let program = ["micromamba", "mamba", "conda"]
            .into_iter()
            .filter_map(process::find)
            .chain(named)
            .next();
        Ok(CondaInstaller {
            program: program.ok_or_else(|| Failure::missing("micromamba, mamba or conda"))?,
        })
    }

    fn command(
        &self,
        scratch: &Scratch,
        verb: &str,
        request: &Request,
    ) -> Result<Command, Failure> {
        let mut command = scratch.command(&self.program);
        // Otherwise the scratch environment is entered in the user's list of environments.
        command.env("CONDA_REGISTER_ENVS", "false").env("MAMBA_REGISTER_ENVS", "false").arg(verb);
        let mut channels = own_file(scratch)?.channels;
        let locked = request
            .lock
            .into_iter()
            .chain(request.graft.map(|graft| graft.0))
            .flat_map(|lock| &lock.packages);
        for package in locked.filter(|package| !is_from_pip(package)) {
            if let PackageOrigin::Registry(Some(channel)) = &package.origin
                && !channels.iter().any(|known| {
                    known.ends_with(channel.as_str()) || channel.ends_with(known.as_str())
                })
            {
                channels.push(channel.clone());
            }
        }
        for channel in &channels {
            match channel.as_str() {
                "nodefaults" => command.arg("--override-channels"),
                channel => command.args(["--channel", channel]),
            };
        }
        Ok(command)
    }

    fn create(&self, scratch: &Scratch, request: &Request, is_loose: bool) -> Result<(), Failure> {
        let (specs, by_pip) = plan(scratch, request, is_loose)?;
        let prefix = prefix(scratch);
        if prefix.exists() {
            std::fs::remove_dir_all(&prefix)?;
        }
        scratch.run(
            self.command(scratch, "create", request)?
                .args(["--yes", "--prefix"])
                .arg(&prefix)
                .args(specs),
        )?;
        if !by_pip.is_empty() {
            let list = scratch.project.join(".kernscope-requirements");
            scratch.write(&list, &by_pip.join("\n"))?;
            scratch.run(
                scratch
                    .command(prefix.join("bin/python"))
                    .args(["-m", "pip", "install", "--no-input", "-r"])
                    .arg(&list),
            )?;
        }
        Ok(())
    }
}

/// The specifications for conda, and the requirements for pip.
fn plan(
    scratch: &Scratch,
    request: &Request,
    is_loose: bool,
) -> Result<(Vec<String>, Vec<String>), Failure> {
    let EnvironmentFile { mut specs, mut pip, .. } = own_file(scratch)?;
    let target = request.version.map_or("", |(name, _)| name);
    let is_pip_target = |text: &String| {
        python::requirement::Requirement::parse(text).is_ok_and(|each| each.key() == target)
    };
    let mut is_for_pip = pip.iter().any(is_pip_target);
    if let Some(lock) = request.lock {
        is_for_pip |=
            lock.packages.iter().any(|package| package.name == target && is_from_pip(package));
        let (by_pip, by_conda): (Vec<_>, Vec<_>) =
            request.wanted().into_iter().filter(|p| p.name != target).partition(is_from_pip);
        let exact = |package: &Package| match (&package.version, package.build.get("build")) {
            (Some(version), Some(build)) if !is_loose && !is_from_pip(package) => {
                format!("{}={version}={build}", package.name)
            }
            (Some(version), _) if !is_loose => format!("{}=={version}", package.name),
            _ => package.name.clone(),
        };
        specs = by_conda.iter().map(exact).collect();
        pip.retain(|line| line.starts_with('-'));
        pip.extend(by_pip.iter().map(exact));
    }
    specs.retain(|text| Spec::parse(text, false).is_ok_and(|spec| spec.name != target));
    pip.retain(|text| !is_pip_target(text));
    let list = if is_for_pip { &mut pip } else { &mut specs };
    list.extend(request.version.map(|(name, version)| format!("{name}=={version}")));
    Ok((specs, pip))
}

/// conda and mamba arrange the answer to a search differently, around the same records.
fn versions_in(answer: &Value, name: &str) -> Vec<String> {
    match answer {
        Value::Object(record) if answer["name"] == name => {
            record.get("version").and_then(Value::as_str).map(str::to_owned).into_iter().collect()
        }
        Value::Object(fields) => {
            fields.values().flat_map(|value| versions_in(value, name)).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| versions_in(item, name)).collect(),
        _ => Vec::new(),
    }
}

impl Installer for CondaInstaller {
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf> {
        Conda.lock_file(&scratch.project)
    }

    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure> {
        let (name, _) = request.version.unwrap_or_default();
        let answer =
            scratch.run(self.command(scratch, "search", request)?.args(["--json", name]))?;
        let answer = serde_json::from_str(&answer)
            .map_err(|error| Failure::Refused(format!("the search gave no JSON: {error}")))?;
        Ok(versions_in(&answer, name))
    }

    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure> {
        install::strictly_then_loosely(request, |is_loose| {
            self.create(scratch, request, is_loose)
        })?;
        // Compilers and toolkits set their variables in activation scripts.
        let listing = scratch.store.join("variables");
        let mut activated = scratch.command(&self.program);
        activated
            .args(["run", "--prefix"])
            .arg(prefix(scratch))
            .args(["sh", "-c", "env -0 >\"$0\""])
            .arg(&listing);
        scratch.run(&mut activated)?;
        let listed = std::fs::read(&listing)?;
        std::fs::remove_file(&listing)?;
        let variables = listed.split(|&byte| byte == 0).filter_map(|entry| {
            let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
            let text = |bytes: &[u8]| {
                <OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes.to_vec())
            };
            Some((text(name), text(&value[1..])))
        });
        Ok(variables.collect())
    }

    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        let mut packages = lock::installed(&prefix(scratch), true);
        for (found, _) in python::installed::read(&prefix(scratch), Some("pip")) {
            let mut package = Package::new(Ecosystem::Conda, &found.name, found.version.as_deref());
            package.build.insert("build".to_owned(), lock::FROM_PIP.to_owned());
            packages.retain(|replaced| replaced.name != package.name);
            packages.extend((!found.origin.is_unpublished()).then_some(package));
        }
        Ok(Lock { path: prefix(scratch), text: String::new(), packages })
    }
}
