//! The dependency tables of a pixi.toml, or of a pyproject.toml's `[tool.pixi]`.
//!
//! Such a table may stand under a feature, an environment, a target and the package, in any
//! nesting, so tables are found by their last key.

use std::path::Path;

use toml_edit::{Item, Table};

use crate::claim::{PackageClaim, Range, Reach, RequirementShape, is_development_name};
use crate::managers::{item_at, rows};
use crate::{InputError, InputText, dotted};

const WORKSPACE: &str =
    "pixi's dependency tables bind this workspace alone; they are not published with a package.";
const BUILD: &str = "A package's build and host dependencies bind only the build.";
const CONDITIONAL: &str = "It binds only the users of that platform or extra.";
const BRANCH: &str = "`pixi update` takes a branch's newest commit.";

/// Which of a project's two sources of packages a table is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::managers) enum PackageSource {
    Conda,
    Pypi,
}

/// Turns a package's name and its versions as written into a range.
type Grammar = fn(&str, &str) -> Result<Range, String>;

pub(in crate::managers) fn find(folder: &Path) -> Result<Option<InputText>, InputError> {
    if let Some(source) = InputText::read_if_present(&folder.join("pixi.toml"))? {
        return Ok(Some(source));
    }
    let has_pixi =
        |source: &InputText| source.toml().is_ok_and(|it| item_at(&it, root(source)).is_some());
    Ok(InputText::read_if_present(&folder.join("pyproject.toml"))?.filter(has_pixi))
}

/// The keys under which pixi's settings stand.
pub(in crate::managers) fn root(source: &InputText) -> &'static [&'static str] {
    if source.file_name() == "pixi.toml" { &[] } else { &["tool", "pixi"] }
}

/// The heading of one of pixi's tables, as it is written in `source`.
pub(in crate::managers) fn heading(source: &InputText, table: &str) -> String {
    format!("[{}]", [root(source), &[table]].concat().join("."))
}

pub(in crate::managers) fn claims(
    folder: &Path,
    side: PackageSource,
    grammar: Grammar,
) -> Result<Vec<PackageClaim>, InputError> {
    let Some(source) = find(folder)? else { return Ok(Vec::new()) };
    let manifest = source.toml()?;
    let mut reading =
        ManifestReader { source: &source, manifest: &manifest, side, grammar, claims: Vec::new() };
    reading.search(root(&source))?;
    Ok(reading.claims)
}

struct ManifestReader<'a> {
    source: &'a InputText,
    manifest: &'a Table,
    side: PackageSource,
    grammar: Grammar,
    claims: Vec<PackageClaim>,
}

impl ManifestReader<'_> {
    fn search(&mut self, path: &[&str]) -> Result<(), InputError> {
        let table = if path.is_empty() {
            Some(self.manifest as _)
        } else {
            item_at(self.manifest, path).and_then(Item::as_table_like)
        };
        for (key, _) in
            table.into_iter().flat_map(|table| table.iter()).filter(|row| row.1.is_table_like())
        {
            let inner = [path, &[key]].concat();
            let side = match (path.last().copied(), key) {
                // These keys are names that the user chose.
                (Some("feature" | "environments" | "target"), _) => None,
                (_, "tool" | "tasks" | "build") | (Some("workspace"), "dependencies") => continue,
                (Some("extra-dependencies" | "run-exports"), _) => Some(PackageSource::Conda),
                (_, "pypi-dependencies" | "dependency-overrides") => Some(PackageSource::Pypi),
                (_, "dependencies" | "constraints" | "run-dependencies" | "run-constraints") => {
                    Some(PackageSource::Conda)
                }
                (_, "host-dependencies" | "build-dependencies") => Some(PackageSource::Conda),
                _ => None,
            };
            match side {
                None => self.search(&inner)?,
                Some(side) if side == self.side => self.read_table(&inner)?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn read_table(&mut self, path: &[&str]) -> Result<(), InputError> {
        let own_path = &path[root(self.source).len()..];
        for (name, mut entry, mut line) in rows(self.source, self.manifest, path)? {
            if name.starts_with("if(") {
                self.read_table(&[path, &[name]].concat())?;
                continue;
            }
            if entry.get("workspace").is_some() {
                let shared = [root(self.source), &["workspace", "dependencies"]].concat();
                let shared = rows(self.source, self.manifest, &shared)?;
                let Some(row) = shared.into_iter().find(|row| row.0 == name) else { continue };
                (_, entry, line) = row;
            }
            let has = |key: &str| entry.get(key).is_some();
            let range = match entry.get("version").unwrap_or(entry).as_str() {
                Some(text) => Some(
                    (self.grammar)(name, text)
                        .map(without_default_limit)
                        .map_err(|it| self.source.error(line, it))?,
                ),
                None if has("git") || has("url") => None,
                None if entry.is_table_like() => continue,
                None => {
                    return Err(self
                        .source
                        .error(line, format!("expected the versions of {name} in quotes")));
                }
            };
            let claim = placed(PackageClaim::new(self.source, line, name, range), own_path);
            let follows_branch = has("git") && !has("rev") && !has("tag");
            self.claims.push(if follows_branch {
                claim.reaching(Reach::Nobody, BRANCH)
            } else {
                claim
            });
        }
        Ok(())
    }
}

fn placed(claim: PackageClaim, path: &[&str]) -> PackageClaim {
    let has = |key| path.contains(&key);
    let is_development = has("build-dependencies")
        || matches!(path, ["feature" | "environments", name, ..] if is_development_name(name));
    let claim = PackageClaim {
        is_development,
        overrides: claim.overrides || has("dependency-overrides"),
        ..claim
    };
    if path.first() != Some(&"package") {
        claim.reaching(Reach::Project, WORKSPACE)
    } else if has("host-dependencies") || has("build-dependencies") {
        claim.reaching(Reach::Project, BUILD)
    } else if has("target")
        || has("extra-dependencies")
        || path.iter().any(|key| key.starts_with("if("))
    {
        claim.reaching(Reach::SomeUsers, CONDITIONAL)
    } else {
        claim
    }
}

/// `pixi add` writes `>=1.2.3,<2` for every package. That allows all that is compatible, as a
/// caret does elsewhere, and is no sign of a hold.
fn without_default_limit(range: Range) -> Range {
    let ends = range.text.strip_prefix(">=").and_then(|rest| rest.split_once(",<"));
    let is_default = ends.is_some_and(|(first, limit)| {
        let breaking = dotted::next_series(dotted::caret_prefix(&dotted::numbers(first)));
        dotted::is_plain(limit) && dotted::compare(&breaking, &dotted::numbers(limit)).is_eq()
    });
    if is_default { Range { shape: RequirementShape::Floor, ..range } } else { range }
}
