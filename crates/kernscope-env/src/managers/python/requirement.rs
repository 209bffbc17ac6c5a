//! One requirement, such as `torch[opt]>=2.1,<3; sys_platform == "linux"`, and files of them.

use std::path::{Path, PathBuf};

use pep440_rs::{Operator, Version, VersionSpecifiers};

use crate::claim::{Range, RequirementShape};
use crate::source::without_comment;
use crate::{Ecosystem, InputError, InputText};

#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    pub name: String,
    /// The extras, with their brackets.
    pub extras: String,
    pub specifiers: VersionSpecifiers,
    pub url: Option<String>,
    /// The marker, with its semicolon.
    pub marker: String,
    /// All of it as it is written, without hashes.
    pub text: String,
}

impl Requirement {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let name_end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
        let (name, rest) = text.split_at(name_end.unwrap_or(text.len()));
        let rest = rest.trim_start();
        let (extras, rest) =
            rest.split_at(rest.find(']').filter(|_| rest.starts_with('[')).map_or(0, |at| at + 1));
        // A URL may hold semicolons, so a marker after one is set apart by a space.
        let starts_marker = |&at: &usize| {
            !rest.trim_start().starts_with('@')
                || rest[..at].ends_with(char::is_whitespace)
                || rest[at + 1..].starts_with(char::is_whitespace)
        };
        let marker_at = rest.match_indices(';').map(|(at, _)| at).find(starts_marker);
        let (rest, marker) = rest.split_at(marker_at.unwrap_or(rest.len()));
        let url = rest.trim().strip_prefix('@').map(|url| url.trim().to_owned());
        let specifiers = if url.is_some() {
            ""
        } else {
            rest.trim().trim_matches(['(', ')']).trim_end_matches(',')
        };
        let specifiers = specifiers
            .parse()
            .ok()
            .filter(|_| name.starts_with(|c: char| c.is_ascii_alphanumeric()));
        let specifiers = specifiers.ok_or_else(|| {
            format!(
                "expected a requirement such as `name==1.2.3`, found `{}`",
                crate::redact::credentials(text)
            )
        })?;
        let [name, extras, marker, text] = [name, extras, marker, text].map(str::to_owned);
        Ok(Requirement { name, extras, specifiers, url, marker, text })
    }

    pub fn key(&self) -> String {
        Ecosystem::Python.key(&self.name)
    }

    /// The one version that it allows, if it is that strict.
    pub fn exact_version(&self) -> Option<String> {
        let is_exact = |operator| matches!(operator, &Operator::Equal | &Operator::ExactEqual);
        self.specifiers
            .iter()
            .find(|each| is_exact(each.operator()))
            .map(|each| each.version().to_string())
    }

    /// The same requirement for any version.
    pub fn loosened(&self) -> String {
        format!("{}{}{}", self.name, self.extras, self.marker)
    }

    /// Nothing for a URL.
    pub fn range(&self) -> Option<Range> {
        use Operator::{EqualStar, LessThan, LessThanEqual, NotEqual, NotEqualStar, TildeEqual};
        let has = |operators: &[Operator]| {
            self.specifiers.iter().any(|each| operators.contains(each.operator()))
        };
        let shape = match self.exact_version() {
            Some(_) => RequirementShape::Exact,
            None if has(&[LessThan, LessThanEqual, NotEqual, NotEqualStar]) => {
                RequirementShape::Capped
            }
            None if has(&[EqualStar, TildeEqual]) => RequirementShape::Series,
            None => RequirementShape::Floor,
        };
        let version = match &self.specifiers[..] {
            [only] if shape != RequirementShape::Capped => Some(only.version().to_string()),
            _ => self.exact_version(),
        };
        let specifiers = self.specifiers.clone();
        let text = specifiers.to_string().replace(' ', "");
        let allows = move |version: &str| {
            version.parse::<Version>().is_ok_and(|version| specifiers.contains(&version))
        };
        self.url.is_none().then(|| Range { text, shape, version, allows: Box::new(allows) })
    }
}

/// One line of a requirements file.
#[derive(Debug, Clone)]
pub(super) enum Directive {
    Named {
        requirement: Requirement,
        hashes: Vec<String>,
        is_constraint: bool,
    },
    /// A folder or URL, which may be editable, with its name if the line gives one.
    Located {
        text: String,
        name: Option<String>,
    },
    /// An option such as `--index-url`.
    Option(String),
}

pub(super) struct RequirementLine {
    pub entry: Directive,
    pub path: PathBuf,
    pub number: usize,
}

/// The lines of a requirements file, with those of the files that it includes.
pub(super) fn read_file(source: &InputText) -> Result<Vec<RequirementLine>, InputError> {
    let mut lines = Vec::new();
    read_into(source, false, 0, &mut lines)?;
    Ok(lines)
}

fn read_into(
    source: &InputText,
    is_constraint: bool,
    depth: usize,
    lines: &mut Vec<RequirementLine>,
) -> Result<(), InputError> {
    let mut physical = source.lines().map(|(number, line)| (number, without_comment(line)));
    while let Some((number, first)) = physical.next() {
        let mut text = first.to_owned();
        while text.ends_with('\\') {
            text.pop();
            text.extend([" ", physical.next().map_or("", |next| next.1)]);
        }
        let included = ["-r", "--requirement", "-c", "--constraint"].iter().find_map(|option| {
            let name = text
                .strip_prefix(option)
                .filter(|rest| option.len() == 2 || rest.starts_with([' ', '=']))?;
            Some((name.trim_start_matches([' ', '=']), option.contains('c')))
        });
        match included.filter(|(name, _)| !name.contains("://")) {
            Some(_) if depth > 16 => {
                return Err(source.error(number, "these requirements files include each other"));
            }
            Some((name, constrains)) => {
                let path = source.path.parent().unwrap_or(Path::new("")).join(name);
                // A device or a pipe may never end.
                if path.exists() && !path.is_file() {
                    return Err(source.error(number, format!("{name} is not a regular file")));
                }
                let inner = InputText::read(&path).map_err(|error| source.error(number, error))?;
                read_into(&inner, is_constraint || constrains, depth + 1, lines)?;
            }
            None if text.is_empty() || is_chatter(&text) => {}
            None => {
                let entry = parse_entry(&text, is_constraint)
                    .map_err(|message| source.error(number, message))?;
                lines.push(RequirementLine { entry, path: source.path.clone(), number });
            }
        }
    }
    Ok(())
}

/// What a terminal shows around the output of `pip freeze`.
pub(super) fn is_chatter(line: &str) -> bool {
    ["$ ", "WARNING:", "DEPRECATION:", "[notice]", "Using Python "]
        .iter()
        .any(|start| line.starts_with(start))
        || line.ends_with("pip freeze")
        || line.ends_with("pip list")
}

fn parse_entry(text: &str, is_constraint: bool) -> Result<Directive, String> {
    let first_word = text.split([' ', '@', ';']).next().unwrap_or(text);
    let is_location =
        first_word.contains('/') || first_word.starts_with('.') || first_word.ends_with(".whl");
    if text.starts_with("-e")
        || text.starts_with("--editable")
        || is_location && !text.starts_with('-')
    {
        let egg = text.split_once("egg=").and_then(|(_, rest)| rest.split(['&', '[', ' ']).next());
        return Ok(Directive::Located { text: text.to_owned(), name: egg.map(str::to_owned) });
    }
    if text.starts_with('-') {
        return Ok(Directive::Option(text.to_owned()));
    }
    let (text, options) = text.split_at(text.find(" --").unwrap_or(text.len()));
    let hashes = options
        .split([' ', '='])
        .filter(|word| word.starts_with("sha"))
        .map(str::to_owned)
        .collect();
    Ok(Directive::Named { requirement: Requirement::parse(text)?, hashes, is_constraint })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_not_included() {
        let error = read_file(&InputText::new("requirements.txt", "-r /dev/null\n")).err().unwrap();
        assert_eq!(error.to_string(), "requirements.txt:1: /dev/null is not a regular file");
    }
}
