//! What an environment file and a recipe say about versions, and the lines that would pin one.

use std::path::{Path, PathBuf};

use super::spec::Spec;
use crate::claim::{PackageClaim, Reach};
use crate::managers::pixi::manifest::{self as pixi, PackageSource};
use crate::managers::{environment_file, first_file, item_at};
use crate::pin::{Pin, PinLine};
use crate::source::without_comment;
use crate::{InputError, InputText};

const ENVIRONMENT: &str =
    "An environment file binds only those who create or update their environment from it.";
const PINNED: &str = "conda-meta/pinned binds this one environment.";
const BUILD: &str = "A recipe's build and host requirements bind only the build.";

pub(super) fn recipe(folder: &Path) -> Option<PathBuf> {
    let places = ["recipe", "conda.recipe", "conda-recipe", "conda", ""];
    places.iter().find_map(|place| first_file(&folder.join(place), &["meta.yaml", "recipe.yaml"]))
}

pub(super) fn read(folder: &Path) -> Result<Vec<PackageClaim>, InputError> {
    let mut claims = Vec::new();
    if let Some(source) = environment_file::find(folder)? {
        let mut line = source.line_with("dependencies", 1);
        for text in environment_file::read(&source)?.specs {
            let is_it = |written: &str| {
                without_comment(written).trim_start_matches(['-', ' ']).trim_matches(['"', '\''])
                    == text
            };
            line = source
                .lines()
                .find(|&(number, written)| Some(number) >= line && is_it(written))
                .map(|found| found.0)
                .or(line);
            claims.push(claim(&source, line, &text, false)?.reaching(Reach::Project, ENVIRONMENT));
        }
    }
    if let Some(source) = InputText::read_if_present(&folder.join("conda-meta/pinned"))? {
        for (number, text) in source
            .lines()
            .map(|(number, line)| (number, without_comment(line)))
            .filter(|line| !line.1.is_empty())
        {
            let claim = claim(&source, Some(number), text, false)?.reaching(Reach::Project, PINNED);
            claims.push(PackageClaim { is_meant_to_hold: true, ..claim });
        }
    }
    if let Some(path) = recipe(folder) {
        read_recipe(&InputText::read(&path)?, &mut claims)?;
    }
    let grammar =
        |name: &str, versions: &str| Ok(Spec::parse(&format!("{name} {versions}"), false)?.range());
    claims.extend(pixi::claims(folder, PackageSource::Conda, grammar)?);
    Ok(claims)
}

fn claim(
    source: &InputText,
    line: Option<usize>,
    text: &str,
    is_in_recipe: bool,
) -> Result<PackageClaim, InputError> {
    let spec = Spec::parse(text, is_in_recipe).map_err(|message| source.error(line, message))?;
    Ok(PackageClaim::new(source, line, &spec.name, Some(spec.range())))
}

/// A recipe is a template and not YAML until it is rendered, so it is read line by line.
fn read_recipe(source: &InputText, claims: &mut Vec<PackageClaim>) -> Result<(), InputError> {
    let mut keys: Vec<(usize, &str)> = Vec::new();
    for (number, line) in source.lines() {
        let (text, depth) = (without_comment(line), line.len() - line.trim_start().len());
        let item =
            text.strip_prefix("- ").filter(|item| !item.contains(": ") && !item.ends_with(':'));
        if let (None, Some((key, _))) = (item, text.split_once(':')) {
            keys.retain(|&(above, _)| above < depth);
            keys.push((depth, key.trim_start_matches("- ")));
        }
        let Some(item) = item.filter(|item| !item.contains(['{', '$'])) else { continue };
        let is_under = |names: &[&str]| {
            keys.iter().any(|&(above, key)| above <= depth && names.contains(&key))
        };
        let read = || claim(source, Some(number), item.trim_matches(['"', '\'']), true);
        if is_under(&["test", "tests", "ignore_run_exports"]) {
            continue;
        }
        if is_under(&["run", "run_constrained", "run_constraints", "run_exports"]) {
            claims.push(read()?);
        } else if is_under(&["requirements"]) {
            let claim = read()?.reaching(Reach::Project, BUILD);
            claims.push(PackageClaim { is_development: is_under(&["build"]), ..claim });
        }
    }
    Ok(())
}

pub(super) fn pin_lines(folder: &Path, pin: &Pin) -> Vec<PinLine> {
    let (name, versions) = (&pin.package.name, pin.allowed.with_exclusions());
    let recipe = recipe(folder);
    let file = recipe
        .as_ref()
        .and_then(|path| path.strip_prefix(folder).ok()?.to_str())
        .unwrap_or("the recipe's meta.yaml");
    let mut lines =
        vec![PinLine::new(file, "requirements:\n  run:", format!("    - {name} {versions}"))];
    if let Ok(Some(source)) = pixi::find(folder) {
        let line = format!("{} = \"{versions}\"", toml_edit::Key::new(name));
        let under =
            |table| PinLine::new(source.file_name(), &pixi::heading(&source, table), line.clone());
        let package = [pixi::root(&source), &["package"]].concat();
        if recipe.is_none() && source.toml().is_ok_and(|it| item_at(&it, &package).is_some()) {
            lines = vec![under("package.run-dependencies")];
        }
        let is_it = |claim: &PackageClaim| {
            claim.path == source.path
                && claim.package == *name
                && claim.range.as_ref().is_some_and(|it| it.text == versions)
        };
        lines.extend(
            (!read(folder).is_ok_and(|all| all.iter().any(is_it))).then(|| under("dependencies")),
        );
    }
    if let Ok(Some(source)) = environment_file::find(folder) {
        let line = format!(
            "  - {name}{}{versions}",
            if versions.starts_with(char::is_alphanumeric) { "=" } else { "" }
        );
        let is_there = environment_file::read(&source).is_ok_and(|file| {
            file.specs
                .iter()
                .filter_map(|text| Spec::parse(text, false).ok())
                .any(|spec| spec.name == *name && spec.versions == versions)
        });
        lines.extend((!is_there).then(|| PinLine::new(source.file_name(), "dependencies:", line)));
    }
    lines
}
