//! Whether some environment markers, such as `os_name == "nt"` and `os_name != "nt"`, leave no user
//! out. They are tried on each value that they name, and on the values next to those.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Peekable;
use std::vec::IntoIter;

use pep440_rs::{Version, VersionSpecifier};

use crate::dotted;

const MAX_DEPTH: usize = 16;
const MAX_CASES: usize = 10_000;

enum Marker {
    Any(Vec<Marker>),
    All(Vec<Marker>),
    Test { variable: String, operator: String, value: String },
}

type Tokens<'a> = Peekable<IntoIter<&'a str>>;

/// False too for markers that are not understood.
pub(crate) fn cover_everyone(markers: &[&str]) -> bool {
    let parsed = markers.iter().filter_map(|text| {
        let mut tokens = tokens(text.trim_start_matches(';'))?;
        parse(&mut tokens, 0).filter(|_| tokens.peek().is_none())
    });
    let any = Marker::Any(parsed.collect());
    let mut values = BTreeMap::new();
    any.collect_values(&mut values);
    let cases = values.values().try_fold(1usize, |cases, values| cases.checked_mul(values.len()));
    let holds_in = |mut case: usize| {
        let chosen = values.iter().filter_map(|(&variable, values)| {
            let at = case % values.len();
            case /= values.len();
            Some((variable, values.iter().nth(at)?.as_str()))
        });
        any.holds(&chosen.collect())
    };
    cases.is_some_and(|cases| cases <= MAX_CASES && (0..cases).all(holds_in))
}

fn tokens(text: &str) -> Option<Tokens<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let run = |is_in: fn(char) -> bool| rest.find(|c| !is_in(c)).unwrap_or(rest.len());
        let length = match first {
            '"' | '\'' => rest[1..].find(first)? + 2,
            '(' | ')' => 1,
            '<' | '>' | '=' | '!' | '~' => run(|c| "<>=!~".contains(c)),
            'a'..='z' => run(|c| c.is_ascii_alphanumeric() || "_.".contains(c)),
            _ => return None,
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    Some(tokens.into_iter().peekable())
}

fn parse(tokens: &mut Tokens, depth: usize) -> Option<Marker> {
    let (mut any, mut all) = (Vec::new(), Vec::new());
    loop {
        all.push(match tokens.next_if(|&token| token == "(" && depth < MAX_DEPTH) {
            Some(_) => parse(tokens, depth + 1).filter(|_| tokens.next() == Some(")"))?,
            None => parse_test(tokens)?,
        });
        if tokens.next_if_eq(&"and").is_none() {
            any.push(Marker::All(std::mem::take(&mut all)));
            if tokens.next_if_eq(&"or").is_none() {
                return Some(Marker::Any(any));
            }
        }
    }
}

fn parse_test(tokens: &mut Tokens) -> Option<Marker> {
    let left = tokens.next()?;
    let is_negated = tokens.next_if_eq(&"not").is_some();
    let (operator, right) = (tokens.next()?, tokens.next()?);
    let quoted =
        |token: &str| Some(token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?.into());
    let (variable, operator, value) = match (operator, quoted(left), quoted(right)) {
        // All that is known of a search in text is that `not in` is its opposite.
        ("in", ..) => {
            let operator = if is_negated { "!=" } else { "==" };
            (format!("{left} in {right}").replace('\'', "\""), operator.into(), "found".into())
        }
        (_, None, Some(value)) => (left.into(), operator.into(), value),
        ("<" | "<=", Some(value), None) => (right.into(), operator.replace('<', ">"), value),
        (_, Some(value), None) => (right.into(), operator.replace('>', "<"), value),
        _ => return None,
    };
    Some(Marker::Test { variable, operator, value })
}

fn is_version(variable: &str) -> bool {
    matches!(variable, "python_version" | "python_full_version" | "implementation_version")
}

impl Marker {
    fn collect_values<'a>(&'a self, values: &mut BTreeMap<&'a str, BTreeSet<String>>) {
        match self {
            Marker::Any(parts) | Marker::All(parts) => {
                parts.iter().for_each(|part| part.collect_values(values));
            }
            Marker::Test { variable, value, .. } if is_version(variable) => {
                let mut numbers = dotted::numbers(value);
                numbers.resize(if variable == "python_version" { 2 } else { 3 }, 0);
                let known = values.entry(variable).or_default();
                known.extend([dotted::join(&numbers), "0.0".into()]);
                // The next minor version has patch 0.
                while let Some(last) = numbers.pop() {
                    let near = [last.saturating_sub(1), last.saturating_add(1)];
                    known.extend(near.map(|near| dotted::join(&[&numbers[..], &[near]].concat())));
                }
            }
            Marker::Test { variable, value, .. } => {
                values.entry(variable).or_default().extend([value.clone(), "\0other".into()]);
            }
        }
    }

    fn holds(&self, case: &BTreeMap<&str, &str>) -> bool {
        match self {
            Marker::Any(parts) => parts.iter().any(|part| part.holds(case)),
            Marker::All(parts) => parts.iter().all(|part| part.holds(case)),
            Marker::Test { variable, operator, value } if is_version(variable) => {
                let specifier = format!("{operator}{value}").parse::<VersionSpecifier>().ok();
                let version = case[variable.as_str()].parse::<Version>().ok();
                specifier.zip(version).is_some_and(|(specifier, it)| specifier.contains(&it))
            }
            Marker::Test { variable, operator, value } => match operator.as_str() {
                "==" => case[variable.as_str()] == value,
                "!=" => case[variable.as_str()] != value,
                _ => false,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::cover_everyone;

    #[test]
    fn only_markers_with_no_gap_cover_everyone() {
        for (covers, markers) in [
            (true, r#"os_name == "nt" | 'nt'!=os_name"#),
            (true, "python_version <= '3.8' | '3.9' <= python_version"),
            (true, "python_version < '3.9' | python_version == '3.9' | python_version > '3.9'"),
            (true, "'arm' in platform_machine | \"arm\" not in platform_machine"),
            (true, "os_name == 'nt' and extra == 'a' | (os_name != 'nt' or extra != 'a')"),
            (false, "os_name == 'nt' | os_name == 'posix'"),
            (false, "os_name == 'nt' | sys_platform != 'nt'"),
            (false, "python_version < '3.9' | python_version > '3.9'"),
            (false, "python_version <= '3.8' | python_version >= '3.10'"),
            (false, "python_full_version <= '3.8' | python_full_version >= '3.9'"),
            (false, "os_name == 'nt' and extra == 'a' | os_name != 'nt' and extra != 'a'"),
            (false, "os_name == 'nt' | os_name != 'nt' and ("),
            (false, ""),
        ] {
            assert_eq!(cover_everyone(&Vec::from_iter(markers.split('|'))), covers, "{markers}");
        }
    }
}
