//! Picks a program's functions by name.

use rustc_hash::FxHashSet;

use crate::{Error, Function, Pattern, Program, names};

/// How many names an error lists.
const LISTED: usize = 12;

impl Program {
    /// The functions that `pattern` names, or all kernels. A kernel that is there as machine code
    /// is not given at other levels too.
    pub fn select(&self, pattern: Option<&Pattern>) -> Result<Vec<Function<'_>>, Error> {
        self.select_among(pattern, |_| true)
    }

    /// Like [`Program::select`], but passes over code that is only raw bytes.
    pub fn select_readable(&self, pattern: Option<&Pattern>) -> Result<Vec<Function<'_>>, Error> {
        self.select_among(pattern, |function| !function.is_raw())
    }

    fn select_among(
        &self,
        pattern: Option<&Pattern>,
        is_eligible: fn(&Function) -> bool,
    ) -> Result<Vec<Function<'_>>, Error> {
        let mut functions = match pattern {
            Some(pattern) => (pattern.select(self.kernels(), |&kernel| vec![kernel]))
                .or_else(|_| pattern.select(self.functions(), |&function| vec![function]))?,
            None => self.kernels(),
        };
        functions.retain(is_eligible);
        let is_compiled = |function: &Function| function.language().is_gpu_machine_code();
        let compiled: FxHashSet<&str> =
            functions.iter().copied().filter(is_compiled).map(Function::name).collect();
        functions.retain(|function| is_compiled(function) || !compiled.contains(function.name()));
        Ok(functions)
    }
}

impl Pattern {
    /// The `candidates` that the pattern names in full; failing that, those that it occurs in.
    pub fn select<'a, Candidate>(
        &self,
        candidates: Vec<Candidate>,
        functions: impl Fn(&Candidate) -> Vec<Function<'a>>,
    ) -> Result<Vec<Candidate>, Error> {
        let spellings =
            |function: Function<'a>| [function.symbol(), function.name(), function.short_name()];
        let is_named = |function: Function<'a>| {
            spellings(function).contains(&self.as_str())
                || names::base(function.name()) == self.as_str()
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
        Err(Error::NoSuchKernel { pattern: self.as_str().to_owned(), available })
    }
}
