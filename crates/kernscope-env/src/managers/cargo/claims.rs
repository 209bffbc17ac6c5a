//! What a workspace's manifests say about versions, and the line that would pin one.

use std::path::Path;

use semver::{Op, Version, VersionReq};
use toml_edit::{Item, Table, Value};

use super::{are_compatible, workspace};
use crate::claim::{PackageClaim, Range, Reach, RequirementShape};
use crate::managers::{first_file, item_at, rows};
use crate::pin::{Allowed, Pin, PinLine};
use crate::{InputError, InputText};

const DEVELOPMENT: &str = "Those who depend on a crate do not get its [dev-dependencies].";
const OPTIONAL: &str = "An optional dependency binds only the users who turn its feature on.";
const NOT_INHERITED: &str = "An entry of [workspace.dependencies] counts only where a member \
    takes it with `workspace = true`.";
const GIT: &str = "`cargo publish` drops a git source, and users get the registry's release.";
const BRANCH: &str =
    "`cargo update` takes a branch's newest commit, and `cargo publish` drops a git source.";
const PATCH: &str = "Cargo reads [patch] and [replace] only in the workspace that it builds, \
    never in a dependency.";
const UNUSED_PATCH: &str = "This patch is not used: its version does not fit, or it is not in \
    the top manifest. Cargo only warns.";

pub(super) fn parse(text: &str) -> Result<Range, String> {
    let requirement = VersionReq::parse(text)
        .map_err(|error| format!("Cargo refuses the requirement `{text}`: {error}"))?;
    let has =
        |ops: &[Op]| requirement.comparators.iter().any(|comparator| ops.contains(&comparator.op));
    let is_exact = requirement.comparators.iter().any(|c| c.op == Op::Exact && c.patch.is_some());
    let shape = if is_exact {
        RequirementShape::Exact
    } else if has(&[Op::Less, Op::LessEq]) {
        RequirementShape::Capped
    } else if has(&[Op::Exact, Op::Tilde]) {
        RequirementShape::Series
    } else {
        RequirementShape::Floor
    };
    let version = match &requirement.comparators[..] {
        [only] if shape != RequirementShape::Capped => {
            let bare = text.trim_start_matches(['=', '^', '~', '>', ' ']);
            Some(if only.patch.is_some() {
                bare.to_owned()
            } else {
                format!("{}.{}.0", only.major, only.minor.unwrap_or(0))
            })
        }
        _ => None,
    };
    let allows = move |version: &str| {
        Version::parse(version).is_ok_and(|version| requirement.matches(&version))
    };
    Ok(Range { text: text.to_owned(), shape, version, allows: Box::new(allows) })
}

pub(super) fn read(folder: &Path) -> Result<Vec<PackageClaim>, InputError> {
    let sources = workspace::manifests(folder)
        .iter()
        .map(|path| InputText::read(path))
        .collect::<Result<Vec<_>, _>>()?;
    let Some(top) = sources.first() else { return Ok(Vec::new()) };
    let is_whole_workspace = top.path.parent() == Some(folder);
    let top_manifest = top.toml()?;
    let shared = rows(top, &top_manifest, &["workspace", "dependencies"])?;
    let (mut claims, mut inherited) = (Vec::new(), Vec::new());
    for source in &sources {
        let manifest = source.toml()?;
        for path in workspace::dependency_tables(&manifest) {
            let path: Vec<&str> = path.iter().map(String::as_str).collect();
            for (key, entry, line) in rows(source, &manifest, &path)? {
                let claim = match shared
                    .iter()
                    .find(|row| row.0 == key && entry.get("workspace").is_some())
                {
                    Some(&(key, entry, line)) => {
                        inherited.push(key);
                        dependency(top, key, entry, line)?
                    }
                    None => dependency(source, key, entry, line)?,
                };
                let is_asked = is_whole_workspace || source.path.parent() == Some(folder);
                claims
                    .extend(claim.filter(|_| is_asked).map(|claim| narrowed(claim, &path, entry)));
            }
        }
        claims.extend(patches(source, &manifest, &top.path, source.path == top.path)?);
    }
    for &(key, entry, line) in shared.iter().filter(|row| !inherited.contains(&row.0)) {
        claims.extend(
            dependency(top, key, entry, line)?
                .map(|claim| claim.reaching(Reach::Nobody, NOT_INHERITED)),
        );
    }
    if let Some(path) = first_file(&top.path.with_file_name(".cargo"), &["config.toml", "config"]) {
        let source = InputText::read(&path)?;
        claims.extend(patches(&source, source.toml()?.as_table(), &top.path, true)?);
    }
    claims.dedup_by(|a, b| {
        (&a.path, a.line, a.reach, &a.package) == (&b.path, b.line, b.reach, &b.package)
    });
    Ok(claims)
}

fn dependency(
    source: &InputText,
    key: &str,
    entry: &Item,
    line: Option<usize>,
) -> Result<Option<PackageClaim>, InputError> {
    let claim = |range| PackageClaim::new(source, line, workspace::crate_name(key, entry), range);
    if entry.get("git").is_some() {
        let (reach, why) =
            if follows_branch(entry) { (Reach::Nobody, BRANCH) } else { (Reach::Project, GIT) };
        return Ok(Some(claim(None).reaching(reach, why)));
    }
    match workspace::requirement(entry) {
        _ if entry.get("path").is_some() => Ok(None),
        Some(text) => {
            Ok(Some(claim(Some(parse(text).map_err(|message| source.error(line, message))?))))
        }
        None if entry.is_table_like() && entry.get("version").is_none() => Ok(None),
        None => Err(source.error(line, format!("expected the version of {key} in quotes"))),
    }
}

fn follows_branch(entry: &Item) -> bool {
    entry.get("git").is_some() && entry.get("rev").or(entry.get("tag")).is_none()
}

fn narrowed(claim: PackageClaim, table: &[&str], entry: &Item) -> PackageClaim {
    let is_development = table.ends_with(&["dev-dependencies"]);
    let claim = PackageClaim { is_development, ..claim };
    match claim.reach {
        Reach::Users if is_development => claim.reaching(Reach::Project, DEVELOPMENT),
        Reach::Users if entry.get("optional").and_then(Item::as_bool) == Some(true) => {
            claim.reaching(Reach::SomeUsers, OPTIONAL)
        }
        _ => claim,
    }
}

fn patches(
    source: &InputText,
    manifest: &Table,
    top: &Path,
    is_read: bool,
) -> Result<Vec<PackageClaim>, InputError> {
    let mut entries = rows(source, manifest, &["replace"])?;
    for (registry, ..) in rows(source, manifest, &["patch"])? {
        entries.extend(rows(source, manifest, &["patch", registry])?);
    }
    let lock = InputText::read_if_present(&top.with_file_name("Cargo.lock"))
        .ok()
        .flatten()
        .filter(|_| !entries.is_empty());
    let lock = lock.as_ref().and_then(|lock| lock.toml().ok());
    let unused =
        lock.as_ref().and_then(|lock| item_at(lock, &["patch", "unused"])?.as_array_of_tables());
    let claims = entries.into_iter().map(|(key, entry, line)| {
        let name = workspace::crate_name(key.split([':', '@']).next().unwrap_or(key), entry);
        let is_unused = unused
            .into_iter()
            .flatten()
            .any(|patch| patch.get("name").and_then(Item::as_str) == Some(name));
        let (reach, why) = if is_unused || !is_read {
            (Reach::Nobody, UNUSED_PATCH)
        } else if follows_branch(entry) {
            (Reach::Nobody, PATCH)
        } else {
            (Reach::Project, PATCH)
        };
        PackageClaim::new(source, line, name, None).reaching(reach, why)
    });
    Ok(claims.collect())
}

/// Cargo has no unions, and a requirement on another series would only add a second copy. So the
/// pin is a fix within the series that broke, or else the last good version.
fn write(allowed: &Allowed) -> String {
    let (version, later) = match *allowed {
        Allowed::Written(text) => return text.to_owned(),
        Allowed::Good { version, later } => (version, later),
    };
    let fix =
        later.iter().rposition(|stretch| stretch.good && are_compatible(stretch.first(), version));
    let Some(fix) = fix else { return format!("={version}") };
    match later.get(fix + 1).filter(|bad| are_compatible(bad.first(), version)) {
        Some(bad) => format!(">={}, <{}", later[fix].first(), bad.first()),
        None => later[fix].first().to_owned(),
    }
}

/// An entry that is there already keeps its features.
pub(super) fn pin_lines(folder: &Path, pin: &Pin) -> Vec<PinLine> {
    let (name, requirement) = (&pin.package.name, write(&pin.allowed));
    let source = InputText::read(&folder.join("Cargo.toml")).ok();
    let manifest = source.as_ref().and_then(|source| source.toml().ok());
    let is_virtual = manifest.as_ref().is_some_and(|manifest| !manifest.contains_key("package"));
    let entries =
        manifest.as_ref().and_then(|manifest| manifest.get("dependencies")?.as_table_like());
    let present = entries
        .into_iter()
        .flat_map(|table| table.iter())
        .find(|(key, entry)| workspace::crate_name(key, entry) == name);
    let kept = present.and_then(|(key, entry)| {
        Some((key, entry.clone().into_value().ok()?.as_inline_table()?.clone()))
    });
    let line = match kept {
        Some((key, mut entry)) => {
            entry.retain(|key, _| !matches!(key, "git" | "rev" | "tag" | "branch" | "workspace"));
            entry.insert("version", Value::from(requirement));
            entry.fmt();
            format!("{key} = {}", entry.to_string().trim())
        }
        None => format!("{name} = \"{requirement}\""),
    };
    let file = if is_virtual { "the Cargo.toml of each published member" } else { "Cargo.toml" };
    vec![PinLine::new(file, "[dependencies]", line)]
}
