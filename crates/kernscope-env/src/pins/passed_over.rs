//! Finds the files that may hold versions, and that no manager read, or read only in part.

use std::fs;
use std::path::{Path, PathBuf};

use super::project::{ManagedProject, relative};
use super::report::PassedOver;
use crate::InputText;

/// How many folders down other projects are looked for.
const DEPTH: usize = 2;

/// Files that make their folder a project which `pins` can be run on.
const PROJECTS: &str = "Project.toml JuliaProject.toml Cargo.toml pyproject.toml setup.py \
    requirements.txt environment.yml environment.yaml pixi.toml spack.yaml";

/// Other files that list dependencies. Lock files and the variants of those above go by rule.
const LISTS: &str = "Pipfile conanfile.txt conanfile.py vcpkg.json fpm.toml package.json flake.nix \
    hatch.toml conda_build_config.yaml meta.yaml recipe.yaml packages.yaml .gitmodules";

/// Build files, and words that show that one fetches a dependency.
const FETCHERS: [(&str, &[&str]); 2] = [
    ("CMakeLists.txt", &["GIT_TAG", "FetchContent_Declare", "CPMAddPackage"]),
    ("Dockerfile", &["pip install", "conda install", "spack install"]),
];

/// Folders of what was built, installed or copied in.
const FOREIGN: &str = "target build dist node_modules vendor third_party external site-packages";

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| known == name)
}

pub(super) fn find(folder: &Path, projects: &[ManagedProject]) -> Vec<PassedOver> {
    let is_read = |path: &Path| {
        projects.iter().any(|project| {
            let lock = project.lock.iter().map(|lock| &lock.path);
            let claimed = project.claims.iter().map(|claim| &claim.path);
            project.files.iter().chain(lock).chain(claimed).any(|read| read == path)
        })
    };
    let has_claims =
        |path: &Path| projects.iter().flat_map(|it| &it.claims).any(|it| it.path == path);
    let mut found = Vec::new();
    for path in files_under(folder, DEPTH) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let reason = if is_read(&path) {
            unread_part(&path, has_claims(&path))
        } else if path.parent() == Some(folder) {
            lists_dependencies(&path, &name).then(|| "not read".to_owned())
        } else {
            is_among(PROJECTS, &name)
                .then(|| "in another folder, on which `pins` can be run".to_owned())
        };
        found.extend(reason.map(|reason| PassedOver { file: relative(folder, &path), reason }));
    }
    found.sort_by(|a, b| a.reason.cmp(&b.reason));
    found
}

fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    let (folders, mut files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
    for inner in folders.iter().filter(|_| depth > 0) {
        let name = inner.file_name().unwrap_or_default().to_string_lossy();
        let is_environment = ["pyvenv.cfg", "conda-meta"].iter().any(|it| inner.join(it).exists());
        if !name.starts_with('.') && !is_among(FOREIGN, &name) && !is_environment {
            files.extend(files_under(inner, depth - 1));
        }
    }
    files
}

fn lists_dependencies(path: &Path, name: &str) -> bool {
    let lower = name.to_lowercase();
    let (stem, extension) = lower.rsplit_once('.').unwrap_or((&lower, ""));
    let has = |words: &[&str]| stem.split(['-', '_', '.']).any(|word| words.contains(&word));
    let is_variant = match extension {
        "lock" => true,
        "yml" | "yaml" => {
            has(&["environment", "env", "conda", "lock", "spack"]) && !name.starts_with('.')
        }
        "txt" | "in" => has(&["requirements", "constraints", "reqs"]),
        "toml" => has(&["manifest", "juliamanifest", "pylock"]),
        _ => false,
    };
    let fetches = |&(file, marks): &(&str, &[&str])| {
        name == file
            && InputText::read(path)
                .is_ok_and(|it| marks.iter().any(|&mark| it.text.contains(mark)))
    };
    is_variant || is_among(PROJECTS, name) || is_among(LISTS, name) || FETCHERS.iter().any(fetches)
}

/// What was left out of a file that was read.
fn unread_part(path: &Path, has_claims: bool) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    let source = || InputText::read(path).ok();
    match name {
        "setup.py" => {
            let source = source()?;
            let is_computed = !has_claims && !source.text.contains("requirements.txt");
            let keys = [("install_requires", is_computed), ("extras_require", true)];
            let unread =
                keys.into_iter().filter(|&(key, is_unread)| is_unread && source.text.contains(key));
            let unread: Vec<&str> = unread.map(|(key, _)| key).collect();
            (!unread.is_empty())
                .then(|| format!("it is not run, so `{}` is unknown", unread.join("` or `")))
        }
        "setup.cfg" => source()?
            .text
            .contains("extras_require")
            .then(|| "`extras_require` is not read".to_owned()),
        "meta.yaml" | "recipe.yaml" => {
            let is_computed = |line: &str| {
                let item = line.trim().strip_prefix("- ").unwrap_or_default();
                item.split_once(' ').is_some_and(|(name, rest)| {
                    !name.contains(['{', ':'])
                        && rest.trim_start_matches(['=', '<', '>', '$']).starts_with("{{")
                })
            };
            source()?
                .text
                .lines()
                .any(is_computed)
                .then(|| "it is not rendered, so versions in `{{ }}` are unknown".to_owned())
        }
        "pyproject.toml" => {
            let source = source()?;
            let project = source.toml().ok()?;
            let tools = project.get("tool")?.as_table_like()?.iter();
            let others = tools.filter(|(tool, _)| !is_among("uv poetry pixi setuptools", tool));
            let unread: Vec<String> = others
                .filter(|it| has_dependencies(it.1))
                .map(|(tool, _)| format!("[tool.{tool}]"))
                .collect();
            (!unread.is_empty())
                .then(|| format!("the dependencies under {} are not read", unread.join(" and ")))
        }
        _ => None,
    }
}

fn has_dependencies(item: &toml_edit::Item) -> bool {
    let mut rows = item.as_table_like().into_iter().flat_map(|table| table.iter());
    rows.any(|(key, inner)| {
        key.ends_with("dependencies") || key == "deps" || has_dependencies(inner)
    })
}
