//! The patterns of `--kernel`, which may be a name as a report shortened it.

/// Whether `pattern` occurs in `text`. `*` and `…` stand for any text.
pub fn occurs_in(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split(['*', '…']);
    parts.try_fold(text, |rest, part| Some(&rest[rest.find(part)? + part.len()..])).is_some()
}
