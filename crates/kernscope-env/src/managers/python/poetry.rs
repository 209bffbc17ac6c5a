//! Poetry's own tables in a pyproject.toml, and its grammar of versions: `1.2.3` is exact, `^` and
//! `~` are as in Cargo, a comma or a space means "and", and `||` means "or".

use std::path::Path;

use toml_edit::{Item, Table, TableLike};

use super::requirement::Requirement;
use crate::claim::{PackageClaim, Range, Reach, RequirementShape};
use crate::managers::{item_at, rows};
use crate::pin::{Pin, PinLine};
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, InputError, InputText, dotted};

const MAIN: [&str; 3] = ["tool", "poetry", "dependencies"];

const GROUP: &str = "Poetry's dependency groups are not published with a package.";
const LOCKING_ONLY: &str =
    "Where [project] lists the dependencies, Poetry uses its own table only to lock them.";
const NO_PACKAGE: &str = "With `package-mode = false`, the project is not published.";
const CONDITIONAL: &str = "It binds only the users who ask for its extra, or whom its `markers`, \
    `python` or `platform` describe.";
const DIRECT: &str =
    "It binds those who install from source, but PyPI refuses a package that depends on a URL.";
const BRANCH: &str = "`poetry update` takes a branch's newest commit.";

/// Whether what users get comes from Poetry's table, and not from `[project]`.
fn publishes_own_table(project: &Table) -> bool {
    item_at(project, &MAIN).is_some() && item_at(project, &["project", "dependencies"]).is_none()
}

fn tables<'a>(source: &InputText, project: &'a Table) -> Result<Vec<Vec<&'a str>>, InputError> {
    let groups = rows(source, project, &["tool", "poetry", "group"])?.into_iter();
    let groups = groups.map(|(name, ..)| vec!["tool", "poetry", "group", name, "dependencies"]);
    Ok([MAIN.to_vec(), vec!["tool", "poetry", "dev-dependencies"]]
        .into_iter()
        .chain(groups)
        .collect())
}

pub(super) fn claims(source: &InputText, project: &Table) -> Result<Vec<PackageClaim>, InputError> {
    let is_package = item_at(project, &["tool", "poetry", "package-mode"]).and_then(Item::as_bool)
        != Some(false);
    let mut claims = Vec::new();
    for path in tables(source, project)? {
        for (name, item, line) in
            rows(source, project, &path)?.into_iter().filter(|row| row.0 != "python")
        {
            for (entry, line) in alternatives(source, item, line) {
                let Some(claim) = claim(source, name, &entry, line)? else { continue };
                let unpublished = if path != MAIN {
                    Some((GROUP, true))
                } else if !is_package {
                    Some((NO_PACKAGE, true))
                } else {
                    (!publishes_own_table(project)).then_some((LOCKING_ONLY, false))
                };
                claims.push(match unpublished {
                    Some((_, is_development)) if claim.reach == Reach::Nobody => {
                        PackageClaim { is_development, ..claim }
                    }
                    Some((why, is_development)) => PackageClaim {
                        is_development,
                        marker: None,
                        ..claim.reaching(Reach::Project, why)
                    },
                    None => claim,
                });
            }
        }
    }
    Ok(claims)
}

/// An entry may be a list, with one constraint for each platform or Python.
fn alternatives(
    source: &InputText,
    item: &Item,
    line: Option<usize>,
) -> Vec<(Item, Option<usize>)> {
    if let Some(values) = item.as_array() {
        values.iter().map(|it| (Item::Value(it.clone()), source.line_of_span(it.span()))).collect()
    } else if let Some(tables) = item.as_array_of_tables() {
        tables.iter().map(|it| (Item::Table(it.clone()), source.line_of_span(it.span()))).collect()
    } else {
        vec![(item.clone(), line)]
    }
}

/// Nothing for a folder, which has no versions to hold.
fn claim(
    source: &InputText,
    name: &str,
    entry: &Item,
    line: Option<usize>,
) -> Result<Option<PackageClaim>, InputError> {
    let has = |key: &str| entry.get(key).is_some();
    if has("git") || has("url") {
        let is_fixed = ["url", "rev", "tag"].into_iter().any(has);
        let (reach, why) =
            if is_fixed { (Reach::SomeUsers, DIRECT) } else { (Reach::Nobody, BRANCH) };
        return Ok(Some(PackageClaim::new(source, line, name, None).reaching(reach, why)));
    }
    let text = match entry.get("version").unwrap_or(entry).as_str() {
        Some(text) => text,
        None if entry.is_table_like() && !has("version") => return Ok(None),
        None => {
            return Err(source.error(line, format!("expected the versions of {name} in quotes")));
        }
    };
    let range = range(text).ok_or_else(|| {
        source
            .error(line, format!("expected versions such as \"^1.2\" or \"1.2.3\", found `{text}`"))
    })?;
    let claim = PackageClaim::new(source, line, name, Some(range));
    let is_optional = entry.get("optional").and_then(Item::as_bool) == Some(true);
    if !is_optional && !["markers", "python", "platform"].into_iter().any(has) {
        return Ok(Some(claim));
    }
    let marker = entry.get("markers").and_then(Item::as_str).map(|marker| format!("; {marker}"));
    let marker = marker.filter(|_| !is_optional && !has("python") && !has("platform"));
    Ok(Some(PackageClaim { marker, ..claim.reaching(Reach::SomeUsers, CONDITIONAL) }))
}

fn range(text: &str) -> Option<Range> {
    let alternatives = text.split('|').filter(|part| !part.is_empty()).map(all_of);
    let mut alternatives: Vec<Range> = alternatives.collect::<Option<_>>()?;
    if alternatives.len() < 2 {
        return alternatives.pop();
    }
    let is_open = alternatives.iter().any(|range| range.shape == RequirementShape::Floor);
    Some(Range {
        text: text.trim().to_owned(),
        shape: if is_open { RequirementShape::Floor } else { RequirementShape::Capped },
        version: None,
        allows: Box::new(move |version| alternatives.iter().any(|range| (range.allows)(version))),
    })
}

/// The range of terms that must all hold, spelt as in PEP 440.
fn all_of(text: &str) -> Option<Range> {
    let (mut terms, mut operator) = (Vec::new(), "");
    for word in text.split([',', ' ']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['^', '~', '=', '<', '>', '!']);
        if version.len() < word.len() {
            operator = &word[..word.len() - version.len()];
        }
        if !version.is_empty() {
            terms.push((std::mem::take(&mut operator), version.trim_start_matches('v')));
        }
    }
    let spelt = terms.iter().filter(|term| !matches!(term.1, "*" | "x" | "X")).map(
        |&(operator, version)| {
            let numbers = dotted::numbers(version);
            let below =
                |fixed| format!(">={version},<{}", dotted::join(&dotted::next_series(fixed)));
            match operator {
                "^" => below(dotted::caret_prefix(&numbers)),
                "~" => below(&numbers[..numbers.len().min(2)]),
                "" | "=" => format!("=={}", version.replace(".x", ".*")),
                _ => format!("{operator}{version}"),
            }
        },
    );
    let spelt = format!("any {}", spelt.collect::<Vec<_>>().join(","));
    let range = Requirement::parse(&spelt).ok().filter(|_| operator.is_empty())?.range()?;
    // The upper limit of these is no more than their default.
    Some(match terms[..] {
        [(operator @ ("^" | "~"), version)] => Range {
            text: format!("{operator}{version}"),
            shape: if operator == "^" { RequirementShape::Floor } else { RequirementShape::Series },
            version: Some(version.to_owned()),
            ..range
        },
        _ => range,
    })
}

/// The line that pins a package, if it belongs in Poetry's table.
pub(super) fn pin_line(folder: &Path, pin: &Pin) -> Option<PinLine> {
    let source = InputText::read(&folder.join("pyproject.toml")).ok()?;
    let (name, versions) = (&pin.package.name, pin.allowed.with_exclusions());
    let line = format!("{} = \"{versions}\"", toml_edit::Key::new(name));
    publishes_own_table(source.toml().ok()?.as_table())
        .then(|| PinLine::new("pyproject.toml", "[tool.poetry.dependencies]", line))
}

/// Takes the versions off the freed packages in the table that an install reads.
pub(super) fn free(scratch: &Scratch, freed: &[String]) -> Result<(), Failure> {
    let path = scratch.project.join("pyproject.toml");
    if !InputText::read(&path).is_ok_and(|it| it.toml().is_ok_and(|it| publishes_own_table(&it))) {
        return Ok(());
    }
    let is_freed = |name: &str| freed.iter().any(|it| Ecosystem::Python.is_meant(it, name));
    scratch.edit_toml(&path, |project| {
        let table = project["tool"]["poetry"]["dependencies"].as_table_like_mut();
        for (_, entry) in
            table.into_iter().flat_map(TableLike::iter_mut).filter(|row| is_freed(&row.0))
        {
            let has_version = entry.get("version").is_some();
            *(if has_version { &mut entry["version"] } else { entry }) = toml_edit::value("*");
        }
    })
}

#[cfg(test)]
mod tests {
    use super::range;

    #[test]
    fn constraints_allow_what_poetrys_parser_allows() {
        for (text, allowed, refused) in [
            ("1.2", "1.2 1.2.0", "1.2.1"),
            ("^1.2.3", "1.2.3 1.9", "1.2.2 2.0"),
            ("^0.2.3", "0.2.9", "0.3"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^0.0", "0.0.9", "0.1"),
            ("~1.2.3", "1.2.9", "1.3"),
            ("~1", "1.9", "2"),
            ("~=1.2", "1.9", "2"),
            ("1.2.*", "1.2.9", "1.3"),
            (">= 1.2 < 1.5, != 1.3", "1.2 1.4", "1.3 1.5"),
            ("1.1 || ^2", "1.1 2.5", "1.2 3"),
            ("*", "0 9", "none"),
        ] {
            let range = range(text).unwrap();
            assert!(allowed.split(' ').all(&range.allows), "{text}");
            assert!(!refused.split(' ').any(&range.allows), "{text}");
        }
        assert!(range("=>1").is_none() && range(">=").is_none());
    }
}
