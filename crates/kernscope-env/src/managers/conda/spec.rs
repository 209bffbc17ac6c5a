//! A match specification: `numpy=1.26` is a series, `numpy==1.26` and `numpy 1.26` are exact, and
//! `numpy=1.26.4=py312_0` is one build.

use crate::claim::{Range, RequirementShape};
use crate::versions::conda::{compare, starts_with};

#[derive(Debug, Clone)]
pub(super) struct Spec {
    pub name: String,
    /// The versions, spelt so that they mean the same in an environment and in a recipe.
    pub versions: String,
    pub build: Option<String>,
}

const OPERATORS: [&str; 8] = ["==", "!=", "<=", ">=", "~=", "<", ">", "="];

fn split_operator(term: &str) -> (&'static str, &str) {
    OPERATORS
        .into_iter()
        .find_map(|operator| Some((operator, term.strip_prefix(operator)?)))
        .unwrap_or(("", term))
}

impl Spec {
    /// In a recipe, conda-build reads a bare version as a series.
    pub fn parse(text: &str, is_in_recipe: bool) -> Result<Self, String> {
        let refusal = || {
            format!("expected a package and its versions, such as `numpy==1.26.4`, found `{text}`")
        };
        let (plain, bracketed) = text.trim().split_once('[').unwrap_or((text.trim(), ""));
        let plain = plain.rsplit("::").next().unwrap_or(plain);
        let (name, rest) = plain.split_at(
            plain.find(|c: char| c.is_whitespace() || "=<>!~".contains(c)).unwrap_or(plain.len()),
        );
        let in_brackets = bracketed
            .split_once("version=")
            .and_then(|(_, rest)| rest.split(['\'', '"', ']']).find(|text| !text.is_empty()));
        // Spaces count only where they stand between a version and a build.
        let mut rest = in_brackets.unwrap_or(rest).split_whitespace().collect::<Vec<_>>().join(" ");
        for mark in ["=", "<", ">", ",", "|"] {
            rest = rest.replace(&format!("{mark} "), mark);
        }
        let rest = rest.replace(" ,", ",").replace(" |", "|");
        let ends_version = |&(at, _): &(usize, &str)| {
            rest[..at].ends_with(|c: char| c.is_alphanumeric() || c == '*')
        };
        let (versions, build) = match rest.match_indices([' ', '=']).find(ends_version) {
            Some((at, _)) => (&rest[..at], Some(rest[at + 1..].trim_start_matches('=').to_owned())),
            None => (&*rest, None),
        };
        let is_word = |text: &str, marks: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let is_term = |term: &str| is_word(split_operator(term).1, "._*+!-");
        if !is_word(name, "._-") || !versions.is_empty() && !versions.split([',', '|']).all(is_term)
        {
            return Err(refusal());
        }
        let is_one_term = !versions.contains([',', '|', '*']);
        let versions = match split_operator(versions) {
            ("=", version) if is_one_term && build.is_some() => format!("=={version}"),
            ("=", version) if is_one_term => format!("{version}.*"),
            ("", version)
                if is_one_term && !version.is_empty() && is_in_recipe && build.is_none() =>
            {
                format!("{version}.*")
            }
            ("", version) if is_one_term && !version.is_empty() => format!("=={version}"),
            ("=", version) => version.to_owned(),
            _ => versions.to_owned(),
        };
        Ok(Spec { name: name.to_lowercase(), versions, build })
    }

    pub fn exact_version(&self) -> Option<&str> {
        self.versions.strip_prefix("==").filter(|version| !version.contains([',', '|', '*']))
    }

    pub fn range(&self) -> Range {
        let text = self.versions.clone();
        let has = |operators: &[&str]| {
            text.split([',', '|']).any(|term| operators.contains(&split_operator(term).0))
        };
        let series =
            text.strip_suffix('*').map(|prefix| split_operator(prefix).1.trim_end_matches('.'));
        let series = series.filter(|prefix| !prefix.is_empty() && !prefix.contains([',', '|']));
        let shape = match self.exact_version() {
            Some(_) => RequirementShape::Exact,
            None if has(&["<", "<=", "!="]) => RequirementShape::Capped,
            None if has(&[">", ">="]) || text.trim_matches('*').is_empty() => {
                RequirementShape::Floor
            }
            None => RequirementShape::Series,
        };
        let version = self
            .exact_version()
            .or(series.filter(|_| shape == RequirementShape::Series))
            .map(str::to_owned);
        let versions = text.clone();
        let allows = move |version: &str| {
            versions.split('|').any(|all| all.split(',').all(|term| term_allows(term, version)))
        };
        Range { text, shape, version, allows: Box::new(allows) }
    }
}

fn term_allows(term: &str, version: &str) -> bool {
    let (operator, operand) = split_operator(term);
    let bare = operand.trim_end_matches('*').trim_end_matches('.');
    let order = compare(version, bare);
    let is_match = if operand.ends_with('*') || operator == "=" {
        starts_with(version, bare)
    } else {
        order.is_eq()
    };
    match operator {
        _ if bare.is_empty() => true,
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "~=" => {
            order.is_ge()
                && starts_with(version, bare.rsplit_once('.').map_or(bare, |(series, _)| series))
        }
        "!=" => !is_match,
        _ => is_match,
    }
}
