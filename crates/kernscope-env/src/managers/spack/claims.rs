//! What a spack.yaml and a package.py say about versions, and the lines that would pin one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use yaml_rust2::Yaml;

use super::spec;
use crate::claim::{PackageClaim, Range, Reach, RequirementShape};
use crate::pin::{Allowed, Pin, PinLine};
use crate::source::without_comment;
use crate::{InputError, InputText};

const ENVIRONMENT: &str =
    "spack.yaml binds this environment alone; those who install the package follow its package.py.";
const PREFERENCE: &str =
    "`version:` and `prefer:` are wishes that the concretizer may overrule; only `require:` binds.";
const ALTERNATIVE: &str =
    "It is one of several alternatives, and the concretizer may take another that leaves it free.";
const CONDITIONAL: &str = "It binds only the builds that its `when` describes.";

pub(super) fn recipe(folder: &Path) -> Option<PathBuf> {
    let is_spacks = |path: &PathBuf| {
        InputText::read(path).is_ok_and(|source| {
            source.text.contains("spack") || source.text.contains("depends_on(")
        })
    };
    ["package.py", "spack/package.py"].into_iter().map(|name| folder.join(name)).find(is_spacks)
}

pub(super) fn read(folder: &Path) -> Result<Vec<PackageClaim>, InputError> {
    let mut claims = Vec::new();
    if let Some(source) = InputText::read_if_present(&folder.join("spack.yaml"))? {
        read_environment(&source, &mut claims)?;
    }
    if let Some(path) = recipe(folder) {
        read_recipe(&InputText::read(&path)?, &mut claims)?;
    }
    Ok(claims)
}

/// Each entry of a setting, as its alternatives.
fn entries_in(yaml: &Yaml) -> Vec<Vec<String>> {
    let alternatives = specs_in(&yaml["any_of"]).into_iter().chain(specs_in(&yaml["one_of"]));
    match (yaml, Vec::from_iter(alternatives)) {
        (Yaml::Array(items), _) => items.iter().flat_map(entries_in).collect(),
        (_, alternatives) if !alternatives.is_empty() => vec![alternatives],
        _ => specs_in(yaml).into_iter().map(|spec| vec![spec]).collect(),
    }
}

/// The specs in a list, a matrix or a group.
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
    source: &InputText,
    line: Option<usize>,
    spec: &str,
    own: &str,
) -> Result<Vec<PackageClaim>, InputError> {
    let named = spec::versioned(spec, own)
        .into_iter()
        .filter(|(name, _)| !name.is_empty() && *name != "all");
    // A long spec runs over many lines, and each package stands on or below the one before it.
    let mut line = line;
    let claims = named.map(|(name, versions)| {
        let is_it = |text: &str| {
            without_comment(text).contains(versions) && (name == own || text.contains(name))
        };
        let mut below =
            source.lines().skip(line.unwrap_or(1) - 1).take(spec.split_whitespace().count());
        line = below.find(|(_, text)| is_it(text)).map(|found| found.0).or(line);
        let range = spec::range(versions).map_err(|message| source.error(line, message))?;
        Ok(PackageClaim::new(source, line, name, Some(range)))
    });
    claims.collect()
}

/// The claims of specs of which any one will do: a package is bound only if each of them binds it.
fn claims_of_any(
    source: &InputText,
    line: Option<usize>,
    specs: &[String],
    own: &str,
) -> Result<Vec<PackageClaim>, InputError> {
    if let [only] = specs {
        return claims_of(source, line, only, own);
    }
    let mut named: BTreeMap<String, Vec<(usize, PackageClaim)>> = BTreeMap::new();
    for (at, spec) in specs.iter().enumerate() {
        for claim in claims_of(source, line, spec, own)? {
            named.entry(claim.package.clone()).or_default().push((at, claim));
        }
    }
    let unite = |mut found: Vec<(usize, PackageClaim)>| {
        found.dedup_by_key(|(at, _)| *at);
        let ranges = || found.iter().filter_map(|(_, claim)| claim.range.as_ref());
        let text = ranges().map(|range| range.text.as_str()).collect::<Vec<_>>().join(",");
        let is_free = found.len() < specs.len()
            || ranges().any(|range| range.shape == RequirementShape::Floor);
        let first = found.swap_remove(0).1;
        if is_free {
            return Ok(first.reaching(Reach::Nobody, ALTERNATIVE));
        }
        let range = spec::range(&text).map_err(|message| source.error(line, message))?;
        Ok(PackageClaim { range: Some(range), ..first })
    };
    named.into_values().map(unite).collect()
}

/// The first line from `start` on where `spec` begins. YAML may fold it over several.
fn first_line_of(source: &InputText, spec: &str, start: usize) -> Option<usize> {
    let lines = source.lines().skip(start - 1);
    let words: Vec<(usize, &str)> = lines
        .flat_map(|(number, line)| {
            without_comment(line).split_whitespace().map(move |word| (number, word))
        })
        .collect();
    let wanted: Vec<&str> = spec.split_whitespace().collect();
    // Quotes, brackets and commas may cling to its first and last words.
    let is_it = |run: &&[(usize, &str)]| {
        run.iter().zip(&wanted).all(|((_, word), wanted)| word.contains(wanted))
    };
    words.windows(wanted.len().max(1)).find(is_it).map(|run| run[0].0)
}

fn read_environment(source: &InputText, claims: &mut Vec<PackageClaim>) -> Result<(), InputError> {
    let yaml = source.yaml()?;
    let settings = &yaml["spack"];
    if settings.as_hash().is_none() {
        return Err(source.error(1, "expected the settings under `spack:`"));
    }
    let mut line = None;
    for text in [&settings["specs"], &settings["definitions"]].into_iter().flat_map(specs_in) {
        line = first_line_of(source, &text, line.unwrap_or(1))
            .or_else(|| first_line_of(source, &text, 1));
        let found = claims_of(source, line, &text, "")?;
        claims.extend(found.into_iter().map(|claim| claim.reaching(Reach::Project, ENVIRONMENT)));
    }
    for (name, package) in settings["packages"].as_hash().into_iter().flatten() {
        let name = name.as_str().unwrap_or_default().trim_end_matches(':');
        let start = source.line_with(&format!("{name}:"), 1).unwrap_or(1);
        for key in ["require", "prefer", "version", "conflict"] {
            for mut specs in entries_in(&package[key]) {
                let line = first_line_of(source, &specs[0], start);
                specs.iter_mut().filter(|_| key == "version").for_each(|it| it.insert(0, '@'));
                let found = claims_of_any(source, line, &specs, name)?;
                claims.extend(found.into_iter().map(|claim| match key {
                    _ if claim.reach == Reach::Nobody => claim,
                    "require" => claim.reaching(Reach::Project, ENVIRONMENT),
                    "conflict" => excluding(claim).reaching(Reach::Project, ENVIRONMENT),
                    _ => PackageClaim {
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
fn excluding(claim: PackageClaim) -> PackageClaim {
    let range = claim.range.map(|Range { text, allows, .. }| Range {
        text: format!("{EXCEPT}{text}"),
        shape: RequirementShape::Capped,
        version: None,
        allows: Box::new(move |version| !allows(version)),
    });
    PackageClaim { range, ..claim }
}

const EXCEPT: &str = "all but ";

/// Reads the directives whose spec is a plain string. The recipe is not run.
fn read_recipe(source: &InputText, claims: &mut Vec<PackageClaim>) -> Result<(), InputError> {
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
        let Some(mut specs) = leading_strings(&call) else { continue };
        // Only `requires` has alternatives. The others' second argument is `when`.
        let has_when = !call.starts_with("requires(") && specs.drain(1..).count() > 0;
        let is_conditional = has_when || condition_depth.is_some() || call.contains("when=");
        for claim in claims_of_any(source, Some(number), &specs, "")? {
            let claim = if is_conflict { excluding(claim) } else { claim };
            claims.push(if is_conditional && claim.reach != Reach::Nobody {
                claim.reaching(Reach::SomeUsers, CONDITIONAL)
            } else {
                claim
            });
        }
    }
    Ok(())
}

/// The strings with which a call's arguments begin; nothing if one of them is computed.
fn leading_strings(call: &str) -> Option<Vec<String>> {
    let (mut rest, mut strings) = (call.split_once('(')?.1.trim_start(), Vec::new());
    while let Some(inside) = rest.strip_prefix(['"', '\'']) {
        let (text, after) = inside.split_once(['"', '\''])?;
        rest = after.trim_start().strip_prefix([',', ')'])?.trim_start();
        strings.push((!text.contains('{')).then(|| text.to_owned())?);
    }
    Some(strings).filter(|strings| !strings.is_empty())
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
    let is_bound = |claim: &PackageClaim| {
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
