//! What a spack.yaml and a package.py say about versions, and the lines that would pin one.

use std::path::{Path, PathBuf};

use yaml_rust2::Yaml;

use super::spec;
use crate::pins::{Allowed, Claim, Pin, PinLine, Range, Reach, Shape};
use crate::source::without_comment;
use crate::{InputError, Source};

const ENVIRONMENT: &str =
    "spack.yaml binds this environment alone; those who install the package follow its package.py.";
const PREFERENCE: &str =
    "`version:` and `prefer:` are wishes that the concretizer may overrule; only `require:` binds.";
const CONDITIONAL: &str = "It binds only the builds that its `when` describes.";

pub(super) fn recipe(folder: &Path) -> Option<PathBuf> {
    let is_spacks = |path: &PathBuf| {
        Source::read(path).is_ok_and(|source| {
            source.text.contains("spack") || source.text.contains("depends_on(")
        })
    };
    ["package.py", "spack/package.py"].into_iter().map(|name| folder.join(name)).find(is_spacks)
}

pub(super) fn read(folder: &Path) -> Result<Vec<Claim>, InputError> {
    let mut claims = Vec::new();
    if let Some(source) = Source::read_if_present(&folder.join("spack.yaml"))? {
        read_environment(&source, &mut claims)?;
    }
    if let Some(path) = recipe(folder) {
        read_recipe(&Source::read(&path)?, &mut claims)?;
    }
    Ok(claims)
}

/// The specs in a list, a matrix, a group, or a `one_of`.
fn specs_in(yaml: &Yaml) -> Vec<String> {
    match yaml {
        Yaml::String(text) | Yaml::Real(text) => vec![text.clone()],
        Yaml::Integer(number) => vec![number.to_string()],
        Yaml::Array(items) => items.iter().flat_map(specs_in).collect(),
        Yaml::Hash(fields) => {
            let holds_specs = |key: &Yaml| {
                !matches!(key.as_str(), Some("when" | "message" | "exclude" | "override"))
            };
            fields
                .iter()
                .filter(|(key, _)| holds_specs(key))
                .flat_map(|(_, value)| specs_in(value))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn claims_of(
    source: &Source,
    line: Option<usize>,
    spec: &str,
    own: &str,
) -> Result<Vec<Claim>, InputError> {
    let named = spec::versioned(spec, own)
        .into_iter()
        .filter(|(name, _)| !name.is_empty() && *name != "all");
    let claims = named.map(|(name, versions)| {
        let range = spec::range(versions).map_err(|message| source.error(line, message))?;
        Ok(Claim::new(source, line, name, Some(range)))
    });
    claims.collect()
}

fn read_environment(source: &Source, claims: &mut Vec<Claim>) -> Result<(), InputError> {
    let yaml = source.yaml()?;
    let settings = &yaml["spack"];
    if settings.as_hash().is_none() {
        return Err(source.error(1, "expected the settings under `spack:`"));
    }
    for text in [&settings["specs"], &settings["definitions"]].into_iter().flat_map(specs_in) {
        let found = claims_of(source, source.line_with(&text, 1), &text, "")?;
        claims.extend(found.into_iter().map(|claim| claim.reaching(Reach::Project, ENVIRONMENT)));
    }
    for (name, package) in settings["packages"].as_hash().into_iter().flatten() {
        let name = name.as_str().unwrap_or_default().trim_end_matches(':');
        let start = source.line_with(&format!("{name}:"), 1).unwrap_or(1);
        for key in ["require", "prefer", "version", "conflict"] {
            for text in specs_in(&package[key]) {
                let spec = if key == "version" { format!("@{text}") } else { text.clone() };
                let found = claims_of(source, source.line_with(&text, start), &spec, name)?;
                claims.extend(found.into_iter().map(|claim| match key {
                    "require" => claim.reaching(Reach::Project, ENVIRONMENT),
                    "conflict" => excluding(claim).reaching(Reach::Project, ENVIRONMENT),
                    _ => Claim {
                        is_meant_to_hold: true,
                        ..claim.reaching(Reach::Nobody, PREFERENCE)
                    },
                }));
            }
        }
    }
    Ok(())
}

/// The claim that allows all that `claim` names not.
fn excluding(claim: Claim) -> Claim {
    let range = claim.range.map(|Range { text, allows, .. }| Range {
        text: format!("{EXCEPT}{text}"),
        shape: Shape::Capped,
        version: None,
        allows: Box::new(move |version| !allows(version)),
    });
    Claim { range, ..claim }
}

const EXCEPT: &str = "all but ";

/// Reads the directives whose spec is a plain string. The recipe is not run.
fn read_recipe(source: &Source, claims: &mut Vec<Claim>) -> Result<(), InputError> {
    let mut condition_depth = None;
    let mut lines = source.lines().filter(|(_, line)| !without_comment(line).is_empty());
    while let Some((number, line)) = lines.next() {
        let (mut call, depth) =
            (without_comment(line).to_owned(), line.len() - line.trim_start().len());
        condition_depth = condition_depth
            .filter(|&above| above < depth)
            .or(call.starts_with("with when(").then_some(depth));
        let is_conflict = call.starts_with("conflicts(");
        if !is_conflict && !call.starts_with("depends_on(") && !call.starts_with("requires(") {
            continue;
        }
        while call.matches('(').count() > call.matches(')').count() {
            let (_, next) = lines
                .next()
                .ok_or_else(|| source.error(number, "this directive's bracket is never closed"))?;
            call.push_str(without_comment(next));
        }
        let [_, text, after] = call.splitn(3, ['"', '\'']).collect::<Vec<_>>()[..] else {
            continue;
        };
        let is_computed = text.contains('{') || !after.trim_start().starts_with([',', ')']);
        if is_computed {
            continue;
        }
        let is_conditional = condition_depth.is_some() || call.contains("when=");
        for claim in claims_of(source, Some(number), text, "")? {
            let claim = if is_conflict { excluding(claim) } else { claim };
            claims.push(if is_conditional {
                claim.reaching(Reach::SomeUsers, CONDITIONAL)
            } else {
                claim
            });
        }
    }
    Ok(())
}

pub(super) fn pin_lines(folder: &Path, pin: &Pin) -> Vec<PinLine> {
    let name = &pin.package.name;
    let versions = match pin.allowed {
        Allowed::Written(text) => text.to_owned(),
        Allowed::Good { version, later } => {
            let fixes = later.iter().enumerate().filter(|(_, stretch)| stretch.good).map(
                |(at, stretch)| {
                    format!(
                        ",{}:{}",
                        stretch.first(),
                        if at + 1 < later.len() { stretch.last() } else { "" }
                    )
                },
            );
            format!("={version}{}", fixes.collect::<String>())
        }
    };
    let (directive, setting) = match versions.strip_prefix(EXCEPT) {
        Some(bad) => (format!("conflicts(\"^{name}@{bad}\")"), format!("conflict: [\"@{bad}\"]")),
        None => (format!("depends_on(\"{name}@{versions}\")"), format!("require: \"@{versions}\"")),
    };
    let mut lines = vec![PinLine::new("package.py", "", format!("    {directive}"))];
    let is_bound = |claim: &Claim| {
        claim.package == *name
            && claim.reach == Reach::Project
            && claim.range.as_ref().is_some_and(|range| range.text == versions)
    };
    if folder.join("spack.yaml").is_file()
        && !read(folder).is_ok_and(|claims| claims.iter().any(is_bound))
    {
        lines.push(PinLine::new(
            "spack.yaml",
            "spack:\n  packages:",
            format!("    {name}:\n      {setting}"),
        ));
    }
    lines
}
