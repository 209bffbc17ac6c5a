//! What a Project and its Manifest say about versions, and the lines that would pin one.

use std::fs;
use std::path::Path;

use toml_edit::{Item, Table};

use super::{compat, manifest, project_file};
use crate::claim::{PackageClaim, Reach};
use crate::managers::{item_at, rows, text_in};
use crate::pin::{Pin, PinLine};
use crate::{InputError, InputText, Package, dotted};

const NO_DEPENDENCY: &str =
    "Pkg refuses the whole project: a [compat] entry needs its package in [deps] or [weakdeps].";
const ONLY_EXTRA: &str =
    "For a package that is only in [extras], Pkg heeds [compat] in tests alone.";
const PINNED: &str =
    "`pinned = true` is in the Manifest, which those who depend on the project never read.";
const INDIRECT: &str = "An update drops what the Manifest says of a package that is not in \
    [deps], and those who depend on the project never read it.";
const FIXED_REVISION: &str =
    "The Manifest names a commit or tag, and those who depend on the project never read it.";
const BRANCH: &str = "The Manifest follows a branch: an update takes its newest commit, and \
    users get the registry's release.";
const SOURCES: &str = "[sources] does not count for those who add the project from a registry, \
    nor before Julia 1.11.";

pub(super) fn read(
    folder: &Path,
    lock: Option<&Path>,
    locked: &[Package],
) -> Result<Vec<PackageClaim>, InputError> {
    let (mut claims, mut direct) = (Vec::new(), Vec::new());
    if let Some(path) = project_file(folder) {
        let source = InputText::read(&path)?;
        let project = source.toml()?;
        read_compat(&source, &project, locked, &mut claims)?;
        direct.extend(rows(&source, &project, &["deps"])?.iter().map(|row| row.0.to_owned()));
        for (name, item, line) in rows(&source, &project, &["sources"])? {
            if item.get("url").is_some() {
                let is_fixed =
                    item.get("rev").and_then(Item::as_str).is_some_and(is_fixed_revision);
                let reach = if is_fixed { Reach::Project } else { Reach::Nobody };
                claims.push(PackageClaim::new(&source, line, name, None).reaching(reach, SOURCES));
            }
        }
    }
    if let Some(path) = lock {
        let in_manifest = read_manifest(&InputText::read(path)?)?.into_iter();
        claims.extend(in_manifest.map(|claim| match direct.contains(&claim.package) {
            true => claim,
            false => claim.reaching(Reach::Nobody, INDIRECT),
        }));
    }
    Ok(claims)
}

fn read_compat(
    source: &InputText,
    project: &Table,
    locked: &[Package],
    claims: &mut Vec<PackageClaim>,
) -> Result<(), InputError> {
    for section in ["deps", "weakdeps", "extras"] {
        if let Some((name, _, line)) =
            rows(source, project, &[section])?.into_iter().find(|row| !row.1.is_str())
        {
            return Err(source.error(line, format!("expected the UUID of {name}, in quotes")));
        }
    }
    let code = std::cell::LazyCell::new(|| code_under(&source.path.with_file_name("src")));
    for (name, item, line) in rows(source, project, &["compat"])? {
        let text = item.as_str().ok_or_else(|| {
            source.error(line, format!("expected the versions of {name} in quotes"))
        })?;
        let range = compat::parse(text).map_err(|message| source.error(line, message))?;
        if name == "julia" {
            continue;
        }
        let is_in = |section| item_at(project, &[section, name]).is_some();
        let mut claim = PackageClaim::new(source, line, name, Some(range));
        // A dependency that the code never loads is there to carry its entry.
        let is_locked_version =
            locked.iter().any(|p| p.name == name && p.version.as_deref() == Some(text));
        claim.is_meant_to_hold |=
            is_locked_version && is_in("deps") && !code.is_empty() && !code.contains(name);
        claims.push(match (is_in("deps") || is_in("weakdeps"), is_in("extras")) {
            (true, _) => claim,
            (false, true) if is_in_a_target(project, name) => {
                claim.reaching(Reach::Nobody, ONLY_EXTRA).for_development()
            }
            (false, true) => claim.reaching(Reach::Nobody, ONLY_EXTRA),
            (false, false) => claim.reaching(Reach::Refused, NO_DEPENDENCY),
        });
    }
    Ok(())
}

/// Whether `[targets]` has the package, as it has those that only tests need.
fn is_in_a_target(project: &Table, name: &str) -> bool {
    let targets = project.get("targets").and_then(Item::as_table_like).into_iter();
    let lists = targets.flat_map(|table| table.iter()).filter_map(|(_, list)| list.as_array());
    lists.flatten().any(|listed| listed.as_str() == Some(name))
}

/// The text of all Julia files under a folder.
fn code_under(folder: &Path) -> String {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let texts = entries.map(|entry| match entry.path() {
        path if entry.file_type().is_ok_and(|kind| kind.is_dir()) => code_under(&path),
        path if path.extension().is_some_and(|end| end == "jl") => {
            fs::read_to_string(path).unwrap_or_default()
        }
        _ => String::new(),
    });
    texts.collect()
}

fn read_manifest(source: &InputText) -> Result<Vec<PackageClaim>, InputError> {
    let mut claims = Vec::new();
    let manifest = source.toml()?;
    for (name, entry) in manifest::entries(source, &manifest)? {
        let claim = |key: &str, range| {
            PackageClaim::new(source, source.line_of_span(entry[key].span()), name, range)
        };
        let is_pinned = entry.get("pinned").and_then(Item::as_bool) == Some(true);
        if let Some(revision) = text_in(source, entry, "repo-rev")? {
            let is_fixed = is_pinned || is_fixed_revision(revision);
            let (reach, why) =
                if is_fixed { (Reach::Project, FIXED_REVISION) } else { (Reach::Nobody, BRANCH) };
            claims.push(claim("repo-rev", None).reaching(reach, why));
        } else if is_pinned {
            let version = text_in(source, entry, "version")?.map(dotted::numbers);
            let exact = version
                .and_then(|version| compat::parse(&format!("={}", dotted::join(&version))).ok());
            claims.push(claim("pinned", exact).reaching(Reach::Project, PINNED));
        }
    }
    Ok(claims)
}

/// Whether a revision is a commit or a release's tag, which an update leaves where it is.
fn is_fixed_revision(revision: &str) -> bool {
    dotted::is_commit(revision) || dotted::numbers(revision).len() == 3
}

pub(super) fn pin_lines(folder: &Path, pin: &Pin) -> Vec<PinLine> {
    let name = &pin.package.name;
    let source = project_file(folder).and_then(|path| InputText::read(&path).ok());
    let file = source.as_ref().map_or("Project.toml", InputText::file_name);
    let project = source.as_ref().and_then(|source| source.toml().ok());
    let listed = |section| item_at(project.as_ref()?, &[section, name])?.as_str();
    let mut lines = Vec::new();
    if listed("deps").or(listed("weakdeps")).is_none() {
        let uuid = pin
            .package
            .id
            .as_deref()
            .or(listed("extras"))
            .unwrap_or("its UUID, which Pkg.add writes");
        lines.push(PinLine::new(file, "[deps]", format!("{name} = \"{uuid}\"")));
    }
    lines.push(PinLine::new(
        file,
        "[compat]",
        format!("{name} = \"{}\"", compat::write(&pin.allowed)),
    ));
    lines
}
