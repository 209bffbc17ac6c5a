//! Installs with Cargo. Only the build folder is kept between trials.

use std::fs;
use std::path::PathBuf;

use toml_edit::{DocumentMut, Item};

use super::{Cargo, are_compatible, claims, workspace};
use crate::install::{self, InstallVariables, Installer, Lock, Request};
use crate::manager::Manager;
use crate::managers::{blocks, entries};
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, InputText, Package, PackageOrigin};

pub(super) struct CargoInstaller;

fn cargo(scratch: &Scratch, arguments: &[&str]) -> Result<String, Failure> {
    scratch.run(scratch.command("cargo").args(arguments))
}

fn lock_path(scratch: &Scratch) -> PathBuf {
    Cargo.workspace(&scratch.project).join("Cargo.lock")
}

impl Installer for CargoInstaller {
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf> {
        Cargo.project_lock(&scratch.project)
    }

    /// Cargo has no command for this. It keeps a copy of a remote registry's list, and for any
    /// other registry it can be asked for ever older versions.
    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure> {
        let (name, oldest) = request.version.unwrap_or_default();
        let folder = scratch.project.join("kernscope-releases");
        fs::create_dir_all(&folder)?;
        let registry = registry_of(scratch, name)
            .map_or(String::new(), |name| format!(", registry = {name:?}"));
        let newest_below = |limit: Option<&str>| -> Result<Option<Package>, Failure> {
            let requirement = limit.map_or("*".to_owned(), |limit| format!("<{limit}"));
            let manifest = format!(
                "[workspace]\n[package]\nname = \"kernscope-releases\"\nversion = \"0.0.0\"\n\
                 [lib]\npath = \"Cargo.toml\"\n[dependencies]\n\
                 {name:?} = {{ version = {requirement:?}, default-features = false{registry} }}\n"
            );
            fs::write(folder.join("Cargo.toml"), manifest)?;
            scratch.run(scratch.command("cargo").arg("generate-lockfile").current_dir(&folder))?;
            let lock = Cargo.load_lock(&folder.join("Cargo.lock"))?;
            let copies = lock.packages.into_iter().filter(|package| package.name == name);
            let is_below = |copy: &Package| {
                limit.is_none_or(|limit| Ecosystem::Cargo.compare(&copy.label(), limit).is_lt())
            };
            Ok(copies.into_iter().find(is_below))
        };
        if let Some(listed) = newest_below(None)?.and_then(|newest| cached_releases(&newest)) {
            return Ok(listed);
        }
        install::walk_down(Ecosystem::Cargo, oldest, |limit| {
            Ok(newest_below(limit)?.and_then(|package| package.version))
        })
    }

    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure> {
        if let Some(lock) = request.lock {
            let text = match request.graft {
                Some((donor, names)) => {
                    blocks::graft(&lock.text, &donor.text, names, blocks::package_name)
                }
                None => lock.text.clone(),
            };
            scratch.write(&lock_path(scratch), &text)?;
        }
        free_all(scratch, request, &request.wanted())?;
        if let Some((name, version)) = request.version {
            self.set_version(scratch, request, name, version)?;
        }
        cargo(scratch, &["fetch"])?;
        let (target, kept) =
            (lock_path(scratch).with_file_name("target"), scratch.store.join("target"));
        fs::create_dir_all(&kept)?;
        if target.symlink_metadata().is_err() {
            std::os::unix::fs::symlink(&kept, &target)?;
        }
        Ok(vec![("CARGO_TARGET_DIR".into(), kept.into())])
    }

    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        Ok(Cargo.load_lock(&lock_path(scratch))?)
    }

    fn update(&self, scratch: &Scratch) -> Result<Lock, Failure> {
        cargo(scratch, &["update"])?;
        self.read_back(scratch)
    }
}

impl CargoInstaller {
    fn set_version(
        &self,
        scratch: &Scratch,
        request: &Request,
        name: &str,
        version: &str,
    ) -> Result<(), Failure> {
        cargo(scratch, &["update", "--workspace"])?;
        let lock = self.read_back(scratch)?;
        let copies: Vec<String> =
            lock.packages.iter().filter(|p| p.name == name).map(Package::label).collect();
        // A version that is new to the lock file replaces the copy of its series, or the newest.
        let Some(present) =
            copies.iter().find(|copy| are_compatible(copy, version)).or(copies.last())
        else {
            return Err(Failure::Refused(format!("the project does not depend on {name}")));
        };
        let mut wanted: Vec<Package> = request.wanted();
        wanted.retain(|package| package.name != name || package.label() != *present);
        wanted.push(Package::new(Ecosystem::Cargo, name, Some(version)));
        free_all(scratch, request, &wanted)?;
        if present != version {
            cargo(
                scratch,
                &["update", "--package", &format!("{name}@{present}"), "--precise", version],
            )?;
        }
        Ok(())
    }
}

/// Rewrites the project's own requirements and patches where they would keep `wanted` out.
fn free_all(scratch: &Scratch, request: &Request, wanted: &[Package]) -> Result<(), Failure> {
    for path in workspace::manifests(&scratch.project) {
        scratch.edit_toml(&path, |manifest| {
            for name in request.freed {
                let is_release =
                    |package: &&Package| package.name == *name && !package.origin.is_unpublished();
                let versions: Vec<String> =
                    wanted.iter().filter(is_release).map(Package::label).collect();
                if !versions.is_empty() {
                    free(manifest, name, &versions);
                }
            }
        })?;
    }
    Ok(())
}

fn free(manifest: &mut DocumentMut, name: &str, versions: &[String]) {
    let patched = manifest.get_mut("patch").and_then(Item::as_table_like_mut);
    for (_, patches) in patched.into_iter().flat_map(|registries| registries.iter_mut()) {
        patches.as_table_like_mut().and_then(|patches| patches.remove(name));
    }
    let shared = manifest.get("workspace").and_then(|workspace| workspace.get("dependencies"));
    let shared = shared.map(|_| vec!["workspace".to_owned(), "dependencies".to_owned()]);
    for path in workspace::dependency_tables(manifest).into_iter().chain(shared) {
        let table = path.iter().fold(manifest.as_item_mut(), |item, key| &mut item[key]);
        for (key, entry) in table.as_table_like_mut().into_iter().flat_map(|table| table.iter_mut())
        {
            let range = workspace::requirement(entry).and_then(|text| claims::parse(text).ok());
            let Some(range) = range.filter(|_| workspace::crate_name(&key, entry) == name) else {
                continue;
            };
            let is_near = |version: &&String| {
                range.version.as_ref().is_some_and(|own| are_compatible(own, version))
            };
            if let (false, Some(version)) = (
                versions.iter().any(|version| (range.allows)(version)),
                versions.iter().find(is_near).or(versions.last()),
            ) {
                let requirement = if entry.is_str() { entry } else { &mut entry["version"] };
                *requirement = toml_edit::value(format!("={version}"));
            }
        }
    }
}

/// The name of the other registry from which the project takes a crate, if it does.
fn registry_of(scratch: &Scratch, name: &str) -> Option<String> {
    workspace::manifests(&scratch.project).iter().find_map(|path| {
        let source = InputText::read(path).ok()?;
        let manifest = source.toml().ok()?;
        let tables = [
            manifest.get("dependencies"),
            manifest.get("workspace").and_then(|w| w.get("dependencies")),
        ];
        tables
            .into_iter()
            .flatten()
            .find_map(|table| Some(table.get(name)?.get("registry")?.as_str()?.to_owned()))
    })
}

/// The releases in Cargo's copy of an index entry: the one that has the checksum of `known`.
fn cached_releases(known: &Package) -> Option<Vec<String>> {
    let PackageOrigin::Registry(_) = known.origin else { return None };
    let checksum = known.code.first()?.split_once(':')?.1;
    let name = known.name.to_lowercase();
    let shard = match name.len() {
        ..=2 => name.len().to_string(),
        3 => format!("3/{}", name.get(..1)?),
        _ => format!("{}/{}", name.get(..2)?, name.get(2..4)?),
    };
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")))?;
    let copies = entries(&home.join("registry/index"), |_| true)
        .into_iter()
        .map(|index| index.join(".cache").join(&shard).join(&name));
    let lists = copies.filter_map(|path| fs::read(path).ok()).map(|bytes| {
        let records =
            bytes.split(|&byte| byte == 0).filter_map(|record| serde_json::from_slice(record).ok());
        records.filter(serde_json::Value::is_object).collect::<Vec<_>>()
    });
    let records = lists
        .filter(|records| records.iter().any(|record| record["cksum"] == checksum))
        .max_by_key(Vec::len)?;
    let available = records.iter().filter(|record| record["yanked"] != true);
    Some(available.filter_map(|record| Some(record["vers"].as_str()?.to_owned())).collect())
}
