//! Finds the calls in C, C++, CUDA and HIP by their look, without parsing the language.

use super::{Conditions, LAUNCH, WrittenCall};

const KEYWORDS: [&str; 8] =
    ["if", "for", "while", "switch", "return", "sizeof", "constexpr", "catch"];
/// Calls that agree for this long count as alike.
const LONGEST_TEXT: usize = 400;

pub(super) fn calls(text: &str) -> Vec<WrittenCall> {
    let code = without_comments(text);
    let (mut calls, mut conditions) = (Vec::new(), Conditions::default());
    let (mut start, mut is_in_directive) = (0, false);
    for (line, number) in code.split_inclusive('\n').zip(1..) {
        is_in_directive = is_in_directive || conditions.read(line, number);
        for (open, _) in line.match_indices('(').filter(|_| !is_in_directive) {
            let Some((at, name)) = name_before(&line[..open]) else { continue };
            calls.push(WrittenCall {
                is_statement: starts_statement(&code[..start + at]),
                name: name.to_owned(),
                lines: number..=number,
                text: up_to_closing(&code[start + at..], open - at),
                conditions: conditions.0.clone(),
            });
        }
        is_in_directive &= line.trim_end().ends_with('\\');
        start += line.len();
    }
    calls
}

/// Where the call begins whose arguments follow `text`, and its name.
fn name_before(text: &str) -> Option<(usize, &str)> {
    let text = text.trim_end();
    let is_launch = text.ends_with(">>>");
    let mut depth = 0;
    let end = text.rfind(|c| {
        let is_outside = depth == 0 && c != '>' && c != ' ';
        depth += i32::from(c == '>') - i32::from(c == '<');
        is_outside
    });
    let named = &text[..end.map_or(0, |end| end + 1)];
    let start = named.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').len();
    let name = if is_launch { LAUNCH } else { &named[start..] };
    (!name.is_empty() && !KEYWORDS.contains(&name)).then_some((start, name))
}

/// Whether a statement can begin after `code`.
fn starts_statement(code: &str) -> bool {
    let before = code.trim_end();
    before.ends_with([';', '{', '}', ')'])
        || before.ends_with("else")
        || before.ends_with(':') && !before.ends_with("::")
}

/// `code` up to the bracket that closes the one at `open`.
fn up_to_closing(code: &str, open: usize) -> String {
    let mut depth = 0;
    let arguments = code[open..].chars().take(LONGEST_TEXT).take_while(|&c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth > 0
    });
    code[..open].chars().chain(arguments).filter(|c| !c.is_whitespace()).collect()
}

/// ASCII with the same lines, in which comments are gone and strings hold no punctuation.
pub(super) fn without_comments(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let is_digit_separator = code.ends_with(|c: char| c.is_ascii_digit());
        let end_of = |closing: &str| rest[2..].find(closing).map_or(rest.len(), |at| at + 2);
        let taken = if rest.starts_with("//") {
            end_of("\n")
        } else if rest.starts_with("/*") {
            let end = (end_of("*/") + 2).min(rest.len());
            code.extend(rest[..end].matches('\n'));
            end
        } else if first == '"' || first == '\'' && !is_digit_separator {
            let end = end_of_literal(rest, first);
            code.extend(
                rest[..end].chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '"' }),
            );
            end
        } else {
            code.push(if first.is_ascii() { first } else { '_' });
            first.len_utf8()
        };
        rest = &rest[taken..];
    }
    code
}

/// One that is left open ends with its line.
fn end_of_literal(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return at,
            _ if c == quote && !is_escaped => return at + 1,
            _ => is_escaped = c == '\\' && !is_escaped,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_calls_and_launches_outside_comments_strings_and_macros() {
        let text = "#define M(x) \\\n  hidden(x)\nif (a) go<T, 2> (b, \"no(\", // not(this)\n  g(1'000));\n\
            /* nor(\nthis) */\n#if A\nfill<3><<<1, 2>>>(y);\n#endif\n";
        let found = calls(text);
        let brief =
            found.iter().map(|it| (it.name.as_str(), *it.lines.start(), it.conditions.len()));
        assert_eq!(brief.collect::<Vec<_>>(), [("go", 3, 0), ("g", 4, 0), (LAUNCH, 8, 1)]);
        assert_eq!(found[0].text, r#"go<T,2>(b,"no"",g(1'000)"#);
        assert_eq!(found[2].text, "fill<3><<<1,2>>>(y");
    }
}
