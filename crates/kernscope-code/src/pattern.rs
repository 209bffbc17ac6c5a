//! Picks kernels by name.

use kernscope_site::wildcard;

use crate::{Error, Function, names};

/// How many names an error lists.
const LISTED: usize = 12;

/// A kernel's name or symbol, or a part of one, in which `*` stands for any text.
#[derive(Debug, Clone)]
pub struct Pattern(String);

impl Pattern {
    /// The pattern that `text` spells.
    pub fn new(text: impl Into<String>) -> Self {
        Pattern(text.into())
    }

    /// Whether the pattern occurs in `text`.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        wildcard::occurs_in(&self.0, text)
    }

    /// Whether the pattern could select a function called `name`, in full or by its short name.
    pub(crate) fn could_name(&self, name: &str) -> bool {
        self.0.split(|c: char| !c.is_ascii_alphanumeric()).all(|word| name.contains(word))
    }

    /// The `candidates` that the pattern names in full; failing that, those that it occurs in.
    pub fn select<'a, Candidate>(
        &self,
        candidates: Vec<Candidate>,
        functions: impl Fn(&Candidate) -> Vec<Function<'a>>,
    ) -> Result<Vec<Candidate>, Error> {
        let spellings =
            |function: Function<'a>| [function.symbol(), function.name(), function.short_name()];
        let is_named = |function: Function<'a>| {
            spellings(function).contains(&self.0.as_str()) || names::base(function.name()) == self.0
        };
        let occurs =
            |function: Function<'a>| spellings(function).iter().any(|text| self.occurs_in(text));
        let tests: [&dyn Fn(Function<'a>) -> bool; 2] = [&is_named, &occurs];
        for test in tests {
            let passes = |candidate: &Candidate| functions(candidate).into_iter().any(test);
            if candidates.iter().any(passes) {
                return Ok(candidates.into_iter().filter(passes).collect());
            }
        }
        let mut names: Vec<String> = candidates
            .iter()
            .flat_map(functions)
            .map(|function| names::base(function.name()))
            .collect();
        names.sort_unstable();
        names.dedup();
        let mut available = names[..names.len().min(LISTED)].join(", ");
        if names.len() > LISTED {
            available += &format!(" and {} more", names.len() - LISTED);
        }
        Err(Error::NoSuchKernel { pattern: self.0.clone(), available })
    }
}
