//! Installs with Pkg. A depot of the search's own stands before the user's, which are only read.

use std::ffi::OsString;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Item};

use super::{Julia, project_file};
use crate::PackageOrigin;
use crate::install::{InstallVariables, Installer, Lock, Request, Setup};
use crate::manager::Manager;
use crate::managers::{blocks, entries};
use crate::scratch::{Failure, Scratch};

/// Runs the script in its first argument. Registries are not updated, so that all trials see the
/// same releases, and an error comes without the stack that would bury it.
const DRIVER: &str = "
import Pkg
Pkg.UPDATED_REGISTRY_THIS_SESSION[] = true
try
    include_string(Main, popfirst!(ARGS))
catch error
    println(stderr, \"ERROR: \", sprint(showerror, error isa LoadError ? error.error : error))
    exit(1)
end";

const RELEASES: &str = "
isempty(Pkg.Registry.reachable_registries()) && Pkg.Registry.add(\"General\")
for registry in Pkg.Registry.reachable_registries(), (uuid, package) in registry.pkgs
    package.name == ARGS[1] && ARGS[2] in (\"\", string(uuid)) || continue
    info = Pkg.Registry.registry_info
    known = applicable(info, registry, package) ? info(registry, package) : info(package)
    foreach(println, keys(known.version_info))
end";

/// A Manifest from another day may lack a dependency that the project has now.
const INSTANTIATE: &str = "try Pkg.instantiate() catch; Pkg.resolve(); Pkg.instantiate() end";

/// Only `resolve` checks that the packages of a Manifest fit together.
const CHECK: &str = "try Pkg.instantiate() catch end; Pkg.resolve(); Pkg.instantiate()";

/// `add` also makes the package a direct dependency, which a test may notice, so that is undone.
const SET_VERSION: &str = "
project = Base.active_project()
before = read(project)
uuid = isempty(ARGS[2]) ? nothing : Base.UUID(ARGS[2])
Pkg.add(Pkg.PackageSpec(name = ARGS[1], uuid = uuid, version = VersionNumber(ARGS[3])))
write(project, before)
try Pkg.resolve() catch end
Pkg.instantiate()";

pub(super) struct Pkg {
    depots: OsString,
    /// Julia's major and minor version.
    release: String,
}

impl Pkg {
    pub fn new(setup: &Setup) -> Result<Self, Failure> {
        let question = "println(VERSION.major, '.', VERSION.minor); print(join(DEPOT_PATH, ':'))";
        let answer = setup.scratch.run(setup.scratch.command("julia").args([
            "--startup-file=no",
            "-e",
            question,
        ]))?;
        let (release, theirs) = answer.split_once('\n').unwrap_or_default();
        let mut depots = setup.scratch.store.join("depot").into_os_string();
        depots.extend([":".as_ref(), std::ffi::OsStr::new(theirs)]);
        Ok(Pkg { depots, release: release.to_owned() })
    }

    fn variables(&self, scratch: &Scratch) -> InstallVariables {
        vec![
            ("JULIA_DEPOT_PATH".into(), self.depots.clone()),
            ("JULIA_PROJECT".into(), scratch.project.clone().into()),
        ]
    }

    fn run(&self, scratch: &Scratch, script: &str, arguments: &[&str]) -> Result<String, Failure> {
        let mut command = scratch.command("julia");
        // The test compiles, on the node where it runs, and a failure to compile is its verdict.
        command.envs(self.variables(scratch)).env("JULIA_PKG_PRECOMPILE_AUTO", "0");
        // Pkg spends most of a short install compiling itself, and half as long unoptimised.
        command.args(["--startup-file=no", "-O0", "-e", DRIVER, "--", script]);
        scratch.run(command.args(arguments))
    }

    /// The Manifest that this Julia reads in `folder`'s workspace.
    fn manifest(&self, folder: &std::path::Path) -> PathBuf {
        let top = Julia.workspace(folder);
        let versioned = format!("Manifest-v{}.toml", self.release);
        let names = [&format!("Julia{versioned}"), &versioned, "JuliaManifest.toml"];
        crate::managers::first_file(&top, &names).unwrap_or_else(|| top.join("Manifest.toml"))
    }
}

impl Installer for Pkg {
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf> {
        Some(self.manifest(&scratch.project)).filter(|path| path.is_file())
    }

    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure> {
        let (name, _) = request.version.unwrap_or_default();
        let listed = self.run(scratch, RELEASES, &[name, uuid_of(request, name)])?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure> {
        let top = Julia.workspace(&scratch.project);
        for path in [&scratch.project, &scratch.project.join("test"), &top]
            .into_iter()
            .filter_map(|folder| project_file(folder))
        {
            scratch.edit_toml(&path, |project| free_in_project(project, request))?;
        }
        if let Some(lock) = request.lock {
            // With one Manifest left, every Julia reads the same.
            for path in entries(&top, |name| name.contains("Manifest") && name.ends_with(".toml")) {
                scratch.remove(&path)?;
            }
            let text = match request.graft {
                Some((donor, names)) => {
                    blocks::graft(&format_2(&lock.text), &format_2(&donor.text), names, entry_name)
                }
                None => lock.text.clone(),
            };
            scratch.write(&self.manifest(&scratch.project), &text)?;
        }
        if let Some((name, version)) = request.version {
            if let Some(path) = self.own_lock(scratch) {
                scratch.edit_toml(&path, |manifest| free_in_manifest(manifest, name))?;
            }
            self.run(scratch, SET_VERSION, &[name, uuid_of(request, name), version])?;
        } else {
            self.run(scratch, if request.graft.is_some() { CHECK } else { INSTANTIATE }, &[])?;
        }
        Ok(self.variables(scratch))
    }

    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        Ok(Julia.load_lock(&self.manifest(&scratch.project))?)
    }

    fn update(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        self.run(scratch, "Pkg.update()", &[])?;
        self.read_back(scratch)
    }
}

fn uuid_of<'a>(request: &Request<'a>, name: &str) -> &'a str {
    let packages = request.lock.map_or(&[][..], |lock| &lock.packages);
    packages
        .iter()
        .find(|package| package.name == name)
        .and_then(|package| package.id.as_deref())
        .unwrap_or_default()
}

fn free_in_project(project: &mut DocumentMut, request: &Request) {
    let is_folder = |name: &str| {
        request
            .wanted()
            .iter()
            .any(|package| package.name == name && matches!(package.origin, PackageOrigin::Path(_)))
    };
    for name in request.freed {
        for section in ["compat", "sources"] {
            let table = project.get_mut(section).and_then(Item::as_table_like_mut);
            if let Some(table) = table.filter(|_| section == "compat" || !is_folder(name)) {
                table.remove(name);
            }
        }
    }
}

/// Adding another version of a pinned package succeeds, and changes nothing.
fn free_in_manifest(manifest: &mut DocumentMut, name: &str) {
    let packages = if manifest.contains_table("deps") {
        &mut manifest["deps"]
    } else {
        manifest.as_item_mut()
    };
    let entries = packages
        .as_table_mut()
        .and_then(|packages| packages.get_mut(name)?.as_array_of_tables_mut());
    for entry in entries.into_iter().flat_map(|entries| entries.iter_mut()) {
        entry.retain(|key, _| {
            !matches!(key, "pinned" | "repo-url" | "repo-rev" | "repo-subdir" | "path")
        });
    }
}

fn entry_name(text: &str) -> Option<&str> {
    Some(text.strip_prefix("[[deps.")?.split_once("]]")?.0)
}

/// A Manifest of format 1 as one of format 2, so that the entries of the two can mix.
fn format_2(text: &str) -> String {
    if text.contains("manifest_format") {
        return text.to_owned();
    }
    let lines = text.lines().map(|line| match line.trim_start() {
        heading if heading.starts_with("[[") => heading.replacen("[[", "[[deps.", 1),
        heading if heading.starts_with('[') => heading.replacen('[', "[deps.", 1),
        _ => line.to_owned(),
    });
    lines.fold("manifest_format = \"2.0\"\n".to_owned(), |text, line| text + &line + "\n")
}
