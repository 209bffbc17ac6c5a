//! What GCC mangles in its own way, rewritten as something that the parser knows.

/// GCC names the group of a class's constructors `C5`, and that of its destructors `D5`.
pub fn comdat_group(symbol: &str, demangle: impl Fn(&str) -> Option<String>) -> Option<String> {
    let forms = [("C5E", "C1E"), ("C5I", "C1I"), ("D5E", "D1E")];
    (forms.iter().filter(|(group, _)| symbol.contains(group)))
        .find_map(|(group, member)| demangle(&symbol.replacen(group, member, 1)))
}

/// GCC writes `is_same<A, B>::value`, as in most uses of `enable_if`, as `sr`, a whole type and a
/// name. A cast has the same parts, and numbers its back-references alike.
pub fn scoped_members(symbol: &str, demangle: impl Fn(&str) -> Option<String>) -> Option<String> {
    const CAST: &str = "dynamic_cast<";
    let opens_type = |next: char| "SNTD".contains(next) || next.is_ascii_digit();
    let mut as_casts = symbol.to_owned();
    for (at, _) in symbol.match_indices("sr") {
        if symbol[at + 2..].starts_with(opens_type) && !is_in_identifier(symbol, at) {
            as_casts.replace_range(at..at + 2, "dc");
        }
    }
    let mut name = demangle(Some(&as_casts).filter(|it| *it != symbol)?)?;
    while let Some(start) = name.rfind(CAST) {
        let (scope, rest) = split_at_closing(&name[start + CAST.len()..], '>')?;
        let (member, rest) = split_at_closing(rest.strip_prefix('(')?, ')')?;
        name = format!("{}{}::{member}{rest}", &name[..start], scope.trim_end());
    }
    // A rewritten identifier would make a wrong name.
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.all(|word| !word.contains("dc") || symbol.contains(word)).then_some(name)
}

/// Whether the nearest length before `at` reaches it, as in `7csr2csc`.
fn is_in_identifier(symbol: &str, at: usize) -> bool {
    let before = symbol[..at].trim_end_matches(|c: char| !c.is_ascii_digit());
    let stem = before.trim_end_matches(|c: char| c.is_ascii_digit());
    // The numbers of back-references and literals are no lengths.
    let is_length = !symbol[before.len()..].starts_with(['_', 'E']);
    is_length && before[stem.len()..].parse().is_ok_and(|length: usize| at - before.len() < length)
}

/// What stands before and after the bracket that closes an open one.
fn split_at_closing(text: &str, closing: char) -> Option<(&str, &str)> {
    let (mut angles, mut parentheses) = (0, 0);
    for (at, character) in text.char_indices() {
        match character {
            _ if character == closing && (angles, parentheses) == (0, 0) => {
                return Some((&text[..at], &text[at + 1..]));
            }
            '(' => parentheses += 1,
            ')' => parentheses -= 1,
            // Inside parentheses these may be operators.
            '<' if parentheses == 0 => angles += 1,
            '>' if parentheses == 0 => angles -= 1,
            _ => {}
        }
    }
    None
}
