//! The order of Python's versions, which PEP 440 gives.

use std::cmp::Ordering;

use super::semantic;

pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    match (a.parse::<pep440_rs::Version>(), b.parse()) {
        (Ok(a), Ok(b)) => a.cmp(&b),
        _ => semantic::compare(a, b),
    }
}
