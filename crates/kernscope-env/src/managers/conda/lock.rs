//! Reads the many forms of a list of conda packages. Those that pip installed have the build
//! `pypi_0`, as `conda list` gives them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::spec::Spec;
use crate::managers::python::requirement::Requirement;
use crate::managers::{PLATFORM, entries, environment_file, of_listed, pixi};
use crate::source::without_comment;
use crate::{Ecosystem, Environment, InputError, InputText, Package, PackageOrigin};

pub(crate) const FROM_PIP: &str = "pypi_0";

#[derive(Clone, Copy)]
pub(super) enum LockFormat {
    /// `conda list`, with `--export` or `--explicit` too.
    Lines,
    Json,
    EnvironmentFile,
    CondaLock,
    PixiLock,
}

pub(super) fn format(source: &InputText) -> Option<LockFormat> {
    let is_heading = |line: &str| {
        line.trim_start_matches(['#', ' '])
            .split_whitespace()
            .take(3)
            .eq(["Name", "Version", "Build"])
    };
    let is_word = |part: &str| !part.is_empty() && !part.contains([' ', '<', '>', '!', '~']);
    let is_export = |line: &str| line.matches('=').count() == 2 && line.split('=').all(is_word);
    let has_mark = [
        "@EXPLICIT",
        "# packages in environment",
        "List of packages in environment",
        "# platform:",
    ]
    .iter()
    .any(|mark| source.has_line_starting(mark));
    if source.text.trim_start().starts_with(['[', '{']) && source.text.contains("\"build_string\"")
    {
        Some(LockFormat::Json)
    } else if pixi::lock::is_in(source) {
        Some(LockFormat::PixiLock)
    } else if source.has_line_starting("package:") && source.has_line_starting("manager:") {
        Some(LockFormat::CondaLock)
    } else if source.text.lines().any(|line| line.starts_with("dependencies:")) {
        Some(LockFormat::EnvironmentFile)
    } else if has_mark || source.text.lines().any(|line| is_heading(line) || is_export(line.trim()))
    {
        Some(LockFormat::Lines)
    } else {
        None
    }
}

pub(super) fn read(source: &InputText) -> Result<Environment, InputError> {
    let packages = match format(source).unwrap_or(LockFormat::Lines) {
        LockFormat::Lines => read_lines(source)?,
        LockFormat::Json => {
            let json: Value = source.json()?;
            let records = json.as_array().or_else(|| json["packages"].as_array());
            records.into_iter().flatten().filter_map(from_record).collect()
        }
        LockFormat::EnvironmentFile => read_environment(source)?,
        LockFormat::CondaLock => return Ok(of_targets(source, read_conda_lock(source)?)),
        LockFormat::PixiLock => return Ok(of_targets(source, read_pixi_lock(source)?)),
    };
    Ok(of_listed(source, packages))
}

/// The packages of one platform or environment, under its name.
type LockedPlatform = (String, Vec<Package>);

/// The first target stands for the project.
fn of_targets(source: &InputText, targets: Vec<LockedPlatform>) -> Environment {
    let mut targets = targets.into_iter();
    let first = of_listed(source, targets.next().unwrap_or_default().1);
    Environment { other_targets: targets.collect(), ..first }
}

fn read_pixi_lock(source: &InputText) -> Result<Vec<LockedPlatform>, InputError> {
    let package = |entry: &pixi::lock::Entry| match from_url(&entry.place) {
        Some(mut archive) => {
            archive.add_hash("sha256", entry.sha256.as_deref());
            archive
        }
        None => {
            let mut package = entry.package(Ecosystem::Conda);
            let build = if entry.is_from_pypi { Some(FROM_PIP) } else { entry.build.as_deref() };
            package.build.extend(build.map(|build| ("build".to_owned(), build.to_owned())));
            package
        }
    };
    let targets = pixi::lock::read(source, PLATFORM)?.into_iter();
    Ok(targets.map(|target| (target.name, target.entries.iter().map(package).collect())).collect())
}

fn package(
    name: &str,
    version: Option<&str>,
    build: Option<&str>,
    channel: Option<&str>,
) -> Package {
    let mut package = Package::new(Ecosystem::Conda, name, version);
    package.build.extend(build.map(|build| ("build".to_owned(), build.to_owned())));
    let channel = channel.filter(|channel| !matches!(*channel, "defaults" | "<unknown>"));
    package.origin = channel.map_or(PackageOrigin::Registry(None), PackageOrigin::registry);
    package
}

/// `CHANNEL/PLATFORM/NAME-VERSION-BUILD.conda#HASH`
fn from_url(url: &str) -> Option<Package> {
    let (url, hash) = url.split_once('#').unwrap_or((url, ""));
    let [file, _, channel] = url.rsplitn(3, '/').collect::<Vec<_>>()[..] else { return None };
    let file = file
        .strip_suffix(".conda")
        .or_else(|| file.strip_suffix(".tar.bz2"))?
        .replace("%21", "!")
        .replace("%2B", "+");
    let [build, version, name] = file.rsplitn(3, '-').collect::<Vec<_>>()[..] else { return None };
    let mut package = package(name, Some(version), Some(build), Some(channel));
    let hash = hash.trim_start_matches("sha256:");
    package.add_hash(
        if hash.len() == 32 { "md5" } else { "sha256" },
        Some(hash).filter(|hash| !hash.is_empty()),
    );
    Some(package)
}

fn from_record(record: &Value) -> Option<Package> {
    let text = |key: &str| record[key].as_str().filter(|text| !text.is_empty());
    let listed = || {
        Some(package(
            text("name")?,
            text("version"),
            text("build_string").or(text("build")),
            text("channel"),
        ))
    };
    let mut package = text("url").and_then(from_url).or_else(listed)?;
    package.add_hash("md5", text("md5"));
    package.add_hash("sha256", text("sha256"));
    Some(package)
}

/// Only an export that names the build is exact: `numpy=1.26` is a series.
fn from_spec(spec: &Spec, text: &str) -> Package {
    let exported = text
        .split_once('=')
        .map(|(_, version)| version)
        .filter(|v| crate::dotted::numbers(v).len() > 2 && !v.contains(['*', '=', ',', '|']));
    package(&spec.name, spec.exact_version().or(exported), spec.build.as_deref(), None)
}

fn read_lines(source: &InputText) -> Result<Vec<Package>, InputError> {
    let mut packages = Vec::new();
    for (number, line) in source.lines().map(|(number, line)| (number, without_comment(line))) {
        let is_frame = ["@EXPLICIT", "List of packages", "Name ", "─", "--", "$ "]
            .iter()
            .any(|start| line.starts_with(start));
        let found = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            _ if is_frame || line.ends_with("conda list") => continue,
            [url] if url.contains('/') && !url.contains("::") => from_url(url),
            [text] if text.contains('=') => {
                Spec::parse(text, false).ok().map(|spec| from_spec(&spec, text))
            }
            [name, version, build, ref channel @ ..]
                if channel.len() < 2 && version.contains(|c: char| c.is_ascii_digit())
                    || version == "custom" =>
            {
                Some(package(name, Some(version), Some(build), channel.first().copied()))
            }
            _ => None,
        };
        packages.push(found.ok_or_else(|| {
            source.error(number, "expected a package's name, version and build, or its URL")
        })?);
    }
    Ok(packages)
}

fn read_environment(source: &InputText) -> Result<Vec<Package>, InputError> {
    let file = environment_file::read(source)?;
    let mut packages = Vec::new();
    for text in &file.specs {
        let spec = Spec::parse(text, false)
            .map_err(|message| source.error(source.line_with(text, 1), message))?;
        packages.push(from_spec(&spec, text));
    }
    let from_pip = file.pip.iter().filter_map(|text| Requirement::parse(text).ok());
    packages.extend(
        from_pip.map(|each| {
            package(&each.key(), each.exact_version().as_deref(), Some(FROM_PIP), None)
        }),
    );
    Ok(packages)
}

fn read_conda_lock(source: &InputText) -> Result<Vec<LockedPlatform>, InputError> {
    let yaml = source.yaml()?;
    let mut by_platform: BTreeMap<&str, Vec<Package>> = BTreeMap::new();
    for entry in yaml["package"].as_vec().into_iter().flatten() {
        let by_pip = || {
            Some(package(entry["name"].as_str()?, entry["version"].as_str(), Some(FROM_PIP), None))
        };
        if let Some(mut package) = entry["url"].as_str().and_then(from_url).or_else(by_pip) {
            package.add_hash("sha256", entry["hash"]["sha256"].as_str());
            by_platform
                .entry(entry["platform"].as_str().unwrap_or_default())
                .or_default()
                .push(package);
        }
    }
    let mut targets = Vec::from_iter(by_platform);
    targets.sort_by_key(|&(platform, _)| platform != PLATFORM);
    Ok(targets.into_iter().map(|(name, packages)| (format!("platform {name}"), packages)).collect())
}

/// What conda has installed under `prefix`. Opening every record would take a second or more in
/// a large environment, so without `in_full` only their names are read.
pub(crate) fn installed(prefix: &Path, in_full: bool) -> Vec<Package> {
    let records = entries(&prefix.join("conda-meta"), |name| name.ends_with(".json"));
    let read = |path: &Path| {
        if in_full {
            return from_record(&serde_json::from_slice(&fs::read(path).ok()?).ok()?);
        }
        let [build, version, name] =
            path.file_stem()?.to_str()?.rsplitn(3, '-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(package(name, Some(version), Some(build), None))
    };
    records.iter().filter_map(|path| read(path)).collect()
}
