//! Tells a tool's values from its ways of saying that it has none.

/// A tool's value with its spacing tidied, or nothing where the tool says that it has none.
pub(crate) fn stated(value: &str) -> Option<String> {
    let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
    let bare = value.trim_matches(['[', ']']).to_lowercase();
    let is_blank = matches!(&*bare, "" | "n/a" | "err!" | "unknown" | "unknown error" | "missing");
    let is_refusal = ["not supported", "not found", "insufficient", "requested functionality"]
        .iter()
        .any(|start| bare.starts_with(start));
    (!is_blank && !is_refusal).then_some(value)
}
