//! A pin to be written, and the lines that write it.

use serde::Serialize;

use crate::Package;

/// One line to put in a project's file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PinLine {
    /// The file's name.
    pub file: String,
    /// The heading or key that it goes under, as it is written in the file.
    pub under: String,
    /// The line.
    pub line: String,
}

impl PinLine {
    pub(crate) fn new(file: &str, under: &str, line: String) -> Self {
        PinLine { file: file.to_owned(), under: under.to_owned(), line }
    }
}

/// A package and the versions that it may have.
pub(crate) struct Pin<'a> {
    pub package: &'a Package,
    pub allowed: Allowed<'a>,
}

pub(crate) enum Allowed<'a> {
    /// A requirement that is in the manager's grammar already.
    Written(&'a str),
    /// One version, and whichever later releases are good.
    Good { version: &'a str, later: &'a [Stretch] },
}

/// Consecutive releases that are all good, or all bad or unknown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Stretch {
    /// Whether they are good.
    pub good: bool,
    /// The releases, oldest first. There is at least one.
    pub versions: Vec<String>,
}

impl Stretch {
    pub(crate) fn first(&self) -> &str {
        self.versions.first().map_or("", String::as_str)
    }

    pub(crate) fn last(&self) -> &str {
        self.versions.last().map_or("", String::as_str)
    }
}

impl Allowed<'_> {
    /// The requirement in the grammar that pip and conda share.
    pub fn with_exclusions(&self) -> String {
        let (version, later) = match *self {
            Allowed::Written(text) => return text.to_owned(),
            Allowed::Good { version, later } => (version, later),
        };
        let Some(last_good) = later.iter().rposition(|stretch| stretch.good) else {
            return format!("=={version}");
        };
        let excluded: Vec<&String> = later[..last_good]
            .iter()
            .filter(|stretch| !stretch.good)
            .flat_map(|s| &s.versions)
            .collect();
        let mut terms = if excluded.len() > 6 {
            vec![format!(">={}", later[last_good].first())]
        } else {
            let exclusions = excluded.iter().map(|bad| format!("!={bad}"));
            std::iter::once(format!(">={version}")).chain(exclusions).collect()
        };
        terms.extend(later.get(last_good + 1).map(|bad| format!("<{}", bad.first())));
        terms.join(",")
    }
}
