//! Finds OpenMP's worksharing loops in a source file. gcc leaves no trace of one that has a static
//! schedule, so only its lines tell which samples are its.

use std::ops::RangeInclusive;

use super::c_family::without_comments;
use super::fortran::constructs::directives;
use super::fortran::{StatementRole, Statements};

/// From each `#pragma omp for` or `parallel for` to the end of its loop.
pub(super) fn in_c_family(text: &str) -> Vec<RangeInclusive<u32>> {
    let (mut code, mut pragmas, mut is_directive) = (String::new(), Vec::new(), false);
    for (line, number) in without_comments(text).lines().zip(1..) {
        let directive = line.trim_start().strip_prefix('#');
        let words = directive.unwrap_or_default().split(|c: char| !c.is_ascii_alphanumeric());
        if words
            .filter(|&word| !word.is_empty() && word != "parallel")
            .take(3)
            .eq(["pragma", "omp", "for"])
        {
            pragmas.push((number, code.len()));
        }
        is_directive |= directive.is_some();
        code += if is_directive { "" } else { line };
        code.push('\n');
        is_directive &= line.trim_end().ends_with('\\');
    }
    let lines = |(number, start): (u32, usize)| {
        let end = code.len() - after_statement(&code[start..])?.len();
        Some(number..=number + code[start..end].matches('\n').count() as u32)
    };
    pragmas.into_iter().filter_map(lines).collect()
}

/// What follows the statement at the start of `code`.
fn after_statement(code: &str) -> Option<&str> {
    fn after_word<'a>(code: &'a str, word: &str) -> Option<&'a str> {
        let rest = code.trim_start().strip_prefix(word)?;
        (!rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')).then_some(rest)
    }
    let (mut rest, mut open_ifs) = (code, 0);
    loop {
        let head = ["for", "while", "switch", "if"]
            .into_iter()
            .find_map(|it| Some((it, after_word(rest, it)?)));
        if let Some((word, after)) = head {
            open_ifs += usize::from(word == "if");
            rest = after_closing(after, ')')?;
            continue;
        }
        rest = after_closing(rest, if rest.trim_start().starts_with('{') { '}' } else { ';' })?;
        match after_word(rest, "else").filter(|_| open_ifs > 0) {
            Some(after) => (rest, open_ifs) = (after, open_ifs - 1),
            None => return Some(rest),
        }
    }
}

/// What follows the first `closing` that leaves no bracket open.
fn after_closing(code: &str, closing: char) -> Option<&str> {
    let mut depth = 0;
    let at = code.find(|c| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == closing && depth <= 0
    })?;
    Some(&code[at + 1..])
}

/// From each `!$omp do` or `parallel do` to the end of its loop.
pub(super) fn in_fortran(text: &str, statements: &Statements) -> Vec<RangeInclusive<u32>> {
    let mut all = directives(text);
    all.iter_mut().for_each(|(_, words)| *words = words.replacen("paralleldo", "do", 1));
    all.retain(|(_, words)| ["do", "enddo", "parallel"].iter().any(|it| words.starts_with(it)));
    let by_blocks = |start: u32| {
        let mut depth = 0;
        let after = statements.all.iter().skip_while(|it| *it.lines.start() <= start);
        let mut known =
            after.take_while(|it| !statements.procedures[it.procedure].has_unknown_order);
        let last = known.find(|statement| {
            depth += match statement.role {
                StatementRole::Loop | StatementRole::Choice => 1,
                StatementRole::EndOfBlock => -1,
                _ => 0,
            };
            statement.role == StatementRole::EndOfBlock && depth <= 0
        })?;
        Some(*last.lines.end())
    };
    let lines = |at: usize| {
        let start = Some(*all[at].0.start()).filter(|_| all[at].1.starts_with("do"))?;
        let closing = all.get(at + 1).filter(|(_, words)| words.starts_with("enddo"));
        Some(start..=closing.map(|(lines, _)| *lines.end()).or_else(|| by_blocks(start))?)
    };
    (0..all.len()).filter_map(lines).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_in_c_ends_with_its_statement() {
        let text = "#pragma omp parallel for\nfor (;;) a();\n\
            # pragma omp for \\\n  nowait\nfor (i = 0; i < n; i++)\n  if (x) b(\"}\"); /* ; */\n  else {\n c();\n }\nd();\n\
            #pragma omp for\nfor (;;) {\n#if A\n  e();\n#endif\n}\nforget();\n";
        assert_eq!(in_c_family(text), [1..=2, 3..=9, 11..=16]);
    }

    #[test]
    fn a_loop_in_fortran_needs_no_closing_directive() {
        let text = "subroutine s\n!$omp do\ndo i = 1, n\n if (x) then\n  a = 1\n end if\nend do\nb = 2\n\
            !$OMP DO &\n!$OMP& private(j)\ndo i = 1, n\nend do\n!$omp end do nowait\nend subroutine\n";
        assert_eq!(in_fortran(text, &Statements::parse(text, false)), [2..=7, 9..=13]);
    }
}
