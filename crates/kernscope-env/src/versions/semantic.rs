//! The order of Cargo's and Julia's versions, in which the build number of a JLL counts too.

use std::cmp::Ordering;

use crate::dotted;

/// Semantic order with build metadata last. What is not semantic goes by its numbers.
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let parse = |text: &str| semver::Version::parse(text.strip_prefix('v').unwrap_or(text));
    match (parse(a), parse(b)) {
        (Ok(a), Ok(b)) => a.cmp(&b),
        _ if dotted::is_plain(a) && dotted::is_plain(b) => {
            dotted::compare(&dotted::numbers(a), &dotted::numbers(b))
        }
        _ => dotted::compare(&dotted::numbers(a), &dotted::numbers(b)).then_with(|| a.cmp(b)),
    }
}
