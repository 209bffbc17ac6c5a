//! Names a lambda after the function around it, where the debug info or the language does not.
//!
//! That function may be on the stack, but so may others of its file, which only call the lambda.
//! The indentation of the source tells them apart.

use super::source::{SourceText, SourceTexts};
use crate::frame::Frame;

/// Names the frames that have a file and no function. The innermost frame comes first.
pub(super) fn name(frames: &mut [Frame], sources: &SourceTexts) {
    for at in (0..frames.len()).rev() {
        let (lambda, callers) = (&frames[at], &frames[at + 1..]);
        if let (None, Some(file)) = (&lambda.function, &lambda.file) {
            let source = sources.get(file);
            frames[at].function = match source.as_deref().zip(lambda.line) {
                Some((source, line)) => by_source(file, &lines_around(source, line), callers),
                None => by_stack(lambda, callers),
            };
        }
    }
}

/// `line`, and the lines that open the blocks around it, innermost first.
fn lines_around(source: &SourceText, line: u32) -> Vec<&str> {
    let (mut around, mut least) = (Vec::new(), usize::MAX);
    for (text, _) in source.lines_up_from(line) {
        let code = text.trim_start();
        // A lone `{` or the `)` of a long header stands level with the line that matters.
        let is_filler = code.is_empty() || code.starts_with(['#', '{', ')', '/', '*']);
        if text.len() - code.len() < least && !is_filler {
            least = text.len() - code.len();
            around.push(code);
        }
        if least == 0 {
            break;
        }
    }
    around
}

fn by_source(file: &str, around: &[&str], callers: &[Frame]) -> Option<String> {
    let defined = |keywords: &[&str]| around.iter().find_map(|line| name_after(line, keywords));
    if file.ends_with(".py") {
        return Some(defined(&["def", "class"]).unwrap_or("<module>").to_owned());
    }
    if file.ends_with(".jl") {
        let name = defined(&["function"]).or_else(|| short_definition(around.last()?));
        return Some(name.unwrap_or("top-level scope").to_owned());
    }
    let hosts = callers.iter().filter(|caller| caller.file.as_deref() == Some(file));
    let names: Vec<&str> = hosts.filter_map(|caller| caller.function.as_deref()).collect();
    // Its own line and the statements around it have calls, so the outermost line goes first.
    around.iter().rev().find_map(|line| {
        let head = line.split_once('(')?.0.trim_end();
        let declared = head.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let on_stack = names.iter().find(|name| name.rsplit("::").next() == Some(declared));
        let is_header = head.contains([' ', ':']) && !head.contains('=') && !declared.is_empty();
        on_stack.copied().or(is_header.then_some(declared)).map(String::from)
    })
}

/// The name in `def name(` or `@inline function Base.name(`.
fn name_after<'a>(line: &'a str, keywords: &[&str]) -> Option<&'a str> {
    let mut words = line.split_whitespace().skip_while(|it| it.starts_with('@') || *it == "async");
    words.next().filter(|word| keywords.contains(word))?;
    words.next()?.split(['(', ':', '{', '[']).next()?.rsplit('.').next().filter(|it| !it.is_empty())
}

/// The name in Julia's `name(arguments) = ...`.
fn short_definition(line: &str) -> Option<&str> {
    let (head, rest) = line.split_once('(')?;
    let mut depth = 1;
    let close = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    let after = rest[close + 1..].trim_start();
    let is_definition = after.starts_with("= ") || after == "=" || after.starts_with("where");
    head.rsplit([' ', '.']).next().filter(|name| is_definition && !name.is_empty())
}

/// With no source, only a caller on the lambda's own line, or one that hands it to a wrapper, is sure.
fn by_stack(lambda: &Frame, callers: &[Frame]) -> Option<String> {
    let in_file = |caller: &&Frame| caller.file == lambda.file && !caller.wrapper;
    let on_its_line = callers.iter().filter(in_file).find(|caller| caller.line == lambda.line);
    let past_wrappers = callers.iter().skip_while(|caller| caller.wrapper).take(1);
    let hands_over = past_wrappers.filter(in_file).find(|_| callers[0].wrapper);
    on_its_line.or(hands_over)?.function.clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_around_a_lambda_name_its_function() {
        let cases: [(&str, &[&str], &str); 7] = [
            ("a.py", &["timed(lambda: k(a))"], "<module>"),
            ("a.py", &["f(lambda: 1)", "if x:", "async def step(a):", "class A:"], "step"),
            ("a.jl", &["launch()", "timed() do", "@inline function M.step!(x)"], "step!"),
            ("a.jl", &["@noinline step(x = f(1)) = map(_ -> launch(), x)"], "step"),
            ("a.jl", &["launch()", "timed(n = 1) do"], "top-level scope"),
            ("a.cpp", &["launch();", "timed([&] {", "void Mesh::step(int n) {"], "step"),
            ("a.cpp", &["launch();", "timed([&] {", "void step()", "struct Mesh {"], "step"),
        ];
        for (file, around, expected) in cases {
            assert_eq!(by_source(file, around, &[]).unwrap(), expected);
        }
    }
}
