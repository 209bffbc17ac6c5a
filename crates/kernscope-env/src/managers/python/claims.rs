//! Whom each of a Python project's requirements binds.

use std::path::Path;

use super::declared::{self, Declaration, Declared};
use super::poetry;
use super::requirement::Requirement;
use crate::claim::{PackageClaim, Reach, is_development_name};
use crate::managers::pixi::manifest::{self as pixi, PackageSource};
use crate::managers::rows;
use crate::{InputError, InputText};

const EXTRA: &str = "It binds only the users who ask for that extra.";
const MARKER: &str = "It binds only the users whose platform or Python matches its marker.";
const URL: &str =
    "It binds those who install from source, but PyPI refuses a package that depends on a URL.";
const GROUP: &str = "Dependency groups are not published with a package.";
const CONSTRAINT: &str =
    "uv reads constraint-dependencies only in the project that it locks; they are not published.";
const OVERRIDE: &str = "An override wins over every requirement here, and is not published, so \
    users get other versions than you test.";
const FILE: &str =
    "Only those who pass this file to their installer are bound by it; it is not published.";
const SOURCES: &str = "[tool.uv.sources] is not published, so users get the index's release.";

pub(super) fn read(folder: &Path) -> Result<Vec<PackageClaim>, InputError> {
    let mut claims = Vec::new();
    for in_one_file in declared::read(folder)?.chunk_by(|a, b| a.path == b.path) {
        let source = InputText::read(&in_one_file[0].path)?;
        claims.extend(in_one_file.iter().map(|declared| claim(&source, declared)));
    }
    if let Some(source) = InputText::read_if_present(&folder.join("pyproject.toml"))? {
        let project = source.toml()?;
        claims.extend(poetry::claims(&source, &project)?);
        for (name, entry, line) in rows(&source, &project, &["tool", "uv", "sources"])? {
            let is_fixed = ["url", "rev", "tag"].iter().any(|key| entry.get(key).is_some());
            if is_fixed || entry.get("git").is_some() {
                let reach = if is_fixed { Reach::Project } else { Reach::Nobody };
                claims.push(PackageClaim::new(&source, line, name, None).reaching(reach, SOURCES));
            }
        }
    }
    let grammar = |name: &str, versions: &str| {
        let text = format!("{name} {}", if versions == "*" { "" } else { versions });
        Requirement::parse(&text)?
            .range()
            .ok_or_else(|| format!("expected versions, found `{text}`"))
    };
    claims.extend(pixi::claims(folder, PackageSource::Pypi, grammar)?);
    Ok(claims)
}

fn claim(source: &InputText, Declared { requirement, place, line, .. }: &Declared) -> PackageClaim {
    let claim = PackageClaim::new(source, *line, &requirement.name, requirement.range());
    match place {
        Declaration::Dependencies if requirement.url.is_some() => {
            claim.reaching(Reach::SomeUsers, URL)
        }
        Declaration::Dependencies if !requirement.marker.is_empty() => {
            let marker = Some(requirement.marker.clone());
            PackageClaim { marker, ..claim.reaching(Reach::SomeUsers, MARKER) }
        }
        Declaration::Dependencies => claim,
        Declaration::Extra => claim.reaching(Reach::SomeUsers, EXTRA),
        Declaration::Group => claim.reaching(Reach::Project, GROUP).for_development(),
        Declaration::Constraint => claim.reaching(Reach::Project, CONSTRAINT),
        Declaration::Override => PackageClaim {
            overrides: true,
            is_meant_to_hold: true,
            ..claim.reaching(Reach::Project, OVERRIDE)
        },
        Declaration::File => PackageClaim {
            is_development: is_development_name(source.file_name()),
            ..claim.reaching(Reach::Project, FILE)
        },
    }
}
