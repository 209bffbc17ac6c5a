//! The OpenMP constructs of a Fortran file for which the compiler makes a function.

use std::ops::RangeInclusive;

pub struct Construct {
    /// The lines of its directive.
    pub directive: RangeInclusive<u32>,
    /// The line of its `end` directive, which a loop need not have.
    pub end: Option<u32>,
}

/// In order of their lines.
pub(in crate::debuginfo) fn constructs(text: &str) -> Vec<Construct> {
    let (mut found, mut open) = (Vec::<Construct>::new(), Vec::<(usize, String)>::new());
    for (lines, words) in directives(text) {
        if ["parallel", "teams", "target"].iter().any(|name| words.starts_with(name)) {
            let is_loop = words.starts_with("paralleldo") || words.starts_with("parallelloop");
            open.extend((!is_loop).then_some((found.len(), words)));
            found.push(Construct { directive: lines, end: None });
        } else if let Some(name) = words.strip_prefix("end").filter(|name| !name.is_empty())
            && let Some(at) = open.iter().rposition(|(_, words)| words.starts_with(name))
        {
            found[open[at].0].end = Some(*lines.start());
            open.truncate(at);
        }
    }
    found
}

/// Each with its continuations, in lower case and without white space.
pub(in crate::debuginfo) fn directives(text: &str) -> Vec<(RangeInclusive<u32>, String)> {
    let mut all: Vec<(RangeInclusive<u32>, String)> = Vec::new();
    for (line, number) in text.to_ascii_lowercase().lines().zip(1..) {
        let marked = line.strip_prefix(['c', '*']).or(line.trim_start().strip_prefix('!'));
        let Some(rest) = marked.and_then(|it| it.strip_prefix("$omp")) else { continue };
        let words: String = rest.split('!').next().unwrap_or(rest).split_whitespace().collect();
        // In fixed form, a mark in the sixth column continues a line.
        let has_mark = !rest.starts_with([' ', '\t', '0']);
        match all.last_mut().filter(|(_, so_far)| has_mark || so_far.ends_with('&')) {
            Some((lines, so_far)) => {
                *lines = *lines.start()..=number;
                *so_far =
                    format!("{}{}", so_far.trim_end_matches('&'), words.trim_start_matches('&'));
            }
            None => all.push((number..=number, words)),
        }
    }
    all
}
