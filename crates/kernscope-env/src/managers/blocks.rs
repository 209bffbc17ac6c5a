//! Moves whole entries from one TOML lock file to another, leaving their text as it is.

/// The text before the first entry, and the entries with their names.
fn split<'a>(
    text: &'a str,
    name_of: impl Fn(&'a str) -> Option<&'a str>,
) -> (&'a str, Vec<(&'a str, &'a str)>) {
    let starts = text.match_indices("[[").map(|(at, _)| at);
    let starts = starts.filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let named: Vec<(usize, &str)> =
        starts.filter_map(|at| Some((at, name_of(&text[at..])?))).collect();
    let ends = named.iter().skip(1).map(|&(at, _)| at).chain([text.len()]);
    let entries = named.iter().zip(ends).map(|(&(start, name), end)| (name, &text[start..end]));
    (&text[..named.first().map_or(text.len(), |first| first.0)], entries.collect())
}

/// `base` with the donor's entries for `names`, and for the packages that only the donor has, as
/// those may be needed now. `name_of` names the entry that its text starts with, if any.
pub(super) fn graft(
    base: &str,
    donor: &str,
    names: &[String],
    name_of: fn(&str) -> Option<&str>,
) -> String {
    let (head, own) = split(base, name_of);
    let is_taken = |name: &str| names.iter().any(|taken| taken == name);
    let is_new = |name: &str| own.iter().all(|entry| entry.0 != name);
    let kept = own.iter().copied().filter(|entry| !is_taken(entry.0));
    let given =
        split(donor, name_of).1.into_iter().filter(|entry| is_taken(entry.0) || is_new(entry.0));
    kept.chain(given).fold(head.to_owned(), |text, (_, entry)| text + entry + "\n")
}

/// The name of the `[[package]]` entry that `text` starts with.
pub(super) fn package_name(text: &str) -> Option<&str> {
    let mut lines = text.strip_prefix("[[package]]")?.lines();
    lines.find_map(|line| line.strip_prefix("name")?.split('"').nth(1))
}
