//! One thing that a project's files say about a package's version.

use std::path::PathBuf;

use crate::InputText;

/// Whom a line binds, by its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The project, and all who depend on it.
    Users,
    /// The project, and those of its users who choose a feature or an extra.
    SomeUsers,
    /// The project alone.
    Project,
    /// Nobody, once the project is updated.
    Nobody,
    /// The package manager refuses the project.
    Refused,
}

/// What a requirement does to later versions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum RequirementShape {
    /// One version, as `=1.2.3`.
    Exact,
    /// An upper limit or a gap, written out, as `<1.3`.
    Capped,
    /// One release series, which reads like a pin: conda's `=1.2`, or `~1.2.3`.
    Series,
    /// A lower limit, or the default of allowing all that is compatible.
    Floor,
    /// A union that was meant as an intersection, with the text that would be one.
    Union { meant: Option<String> },
}

/// A version requirement in some manager's grammar.
pub(crate) struct Range {
    pub text: String,
    pub shape: RequirementShape,
    /// The version that it names, if it names just one.
    pub version: Option<String>,
    pub allows: Box<dyn Fn(&str) -> bool>,
}

/// One line's say about one package.
pub(crate) struct PackageClaim {
    pub package: String,
    pub path: PathBuf,
    pub line: Option<usize>,
    /// The line as it is written.
    pub text: String,
    pub reach: Reach,
    /// Why it reaches no further, as a sentence.
    pub why: &'static str,
    /// Python's environment marker, where that alone keeps it from some users.
    pub marker: Option<String>,
    /// Nothing where it names other code, such as a branch or a patch, and not versions.
    pub range: Option<Range>,
    /// Whether it wins over the project's other claims.
    pub overrides: bool,
    /// Whether something besides its shape shows that it is meant to hold a version.
    pub is_meant_to_hold: bool,
    /// Whether it is for working on the project, as a test tool is, and so not meant for users.
    pub is_development: bool,
}

impl PackageClaim {
    pub fn new(
        source: &InputText,
        line: Option<usize>,
        package: &str,
        range: Option<Range>,
    ) -> Self {
        let at = |line: usize| source.text.lines().nth(line.checked_sub(1)?).map(str::trim);
        let text = line.and_then(at).unwrap_or_default();
        let above = line.and_then(|line| at(line - 1)).filter(|above| above.starts_with('#'));
        let beside = text.split_once('#').map(|(_, comment)| comment);
        PackageClaim {
            package: package.to_owned(),
            path: source.path.clone(),
            line,
            text: text.to_owned(),
            reach: Reach::Users,
            why: "",
            marker: None,
            is_development: false,
            overrides: range.is_none(),
            range,
            is_meant_to_hold: above.into_iter().chain(beside).any(speaks_of_holding),
        }
    }

    pub fn reaching(self, reach: Reach, why: &'static str) -> Self {
        PackageClaim { reach, why, ..self }
    }

    pub fn for_development(self) -> Self {
        PackageClaim { is_development: true, ..self }
    }

    pub fn shape(&self) -> Option<&RequirementShape> {
        self.range.as_ref().map(|range| &range.shape)
    }

    pub fn allows(&self, version: &str) -> bool {
        self.range.as_ref().is_some_and(|range| (range.allows)(version))
    }
}

/// Whether a file, a folder or a feature is named for work on the project: `requirements-dev`.
pub(crate) fn is_development_name(name: &str) -> bool {
    const WORDS: &str = "dev devel develop development test tests testing doc docs lint linting \
        format fmt style typing mypy ci bench benchmark benchmarks build release coverage";
    let is_known = |word: &str| WORDS.split_whitespace().any(|it| it.eq_ignore_ascii_case(word));
    name.split(|c: char| !c.is_alphabetic()).any(is_known)
}

fn speaks_of_holding(comment: &str) -> bool {
    const WORDS: [&str; 8] =
        ["pin", "pins", "pinned", "pinning", "hold", "held", "freeze", "frozen"];
    let comment = comment.to_lowercase();
    let has =
        |words: &[&str]| comment.split(|c: char| !c.is_alphabetic()).any(|w| words.contains(&w));
    has(&WORDS) && !has(&["not", "no", "don", "never"]) || comment.contains("not upgrade")
}
