//! Cuts PTX into statements. A statement can span lines, and a line can hold several.

use crate::lex;

/// The directives that end with their line, having no semicolon.
const LINE_DIRECTIVES: [&str; 6] =
    [".version", ".target", ".address_size", ".file", ".loc", ".section"];

#[derive(Debug, Default, PartialEq)]
pub struct PtxStatement {
    /// Empty for a comment that stands alone. A brace is a statement of its own.
    pub code: String,
    pub comment: String,
    pub shares_line: bool,
}

#[derive(Default)]
struct Cutter {
    done: Vec<PtxStatement>,
    pending: String,
    /// How many statements were done when the line began.
    line_start: usize,
    in_block_comment: bool,
    in_debug_section: bool,
}

/// The statements, and whatever is left unfinished at the end.
pub fn cut(text: &str) -> (Vec<PtxStatement>, String) {
    let mut cutter = Cutter::default();
    text.lines().for_each(|line| cutter.line(line));
    (cutter.done, cutter.pending)
}

impl Cutter {
    fn line(&mut self, mut rest: &str) {
        self.line_start = self.done.len();
        loop {
            if self.in_block_comment {
                let Some((_, after)) = rest.split_once("*/") else { return };
                (rest, self.in_block_comment) = (after, false);
            }
            let (code, comment) =
                lex::split_comment(rest, |rest| matches!(rest, [b'/', b'/' | b'*', ..]));
            self.code(code);
            match comment.strip_prefix("/*") {
                Some(inside) => (rest, self.in_block_comment) = (inside, true),
                None => return self.comment(comment),
            }
        }
    }

    fn comment(&mut self, comment: &str) {
        match self.done[self.line_start..].last_mut() {
            _ if comment.is_empty() => {}
            Some(last) => last.comment = comment.to_owned(),
            None => self
                .done
                .push(PtxStatement { comment: comment.to_owned(), ..PtxStatement::default() }),
        }
    }

    fn code(&mut self, mut rest: &str) {
        while !rest.is_empty() {
            let is_fresh = self.pending.is_empty();
            let word = lex::split_word(rest).0;
            let (length, is_whole) = if self.in_debug_section {
                self.in_debug_section = !rest.contains('}');
                (rest.len(), true)
            } else if is_fresh && (LINE_DIRECTIVES.contains(&word) || word.starts_with("@@DWARF")) {
                self.in_debug_section = word == ".section" && !rest.contains('}');
                (rest.len(), true)
            } else if is_fresh && rest.starts_with(['{', '}']) {
                (1, true)
            } else if is_fresh && let Some(length) = label_length(rest) {
                (length, true)
            } else {
                self.statement_length(rest)
            };
            self.append(&rest[..length]);
            if is_whole {
                let shares_line = self.done.len() > self.line_start;
                let code = std::mem::take(&mut self.pending);
                self.done.push(PtxStatement { code, comment: String::new(), shares_line });
            }
            rest = rest[length..].trim_ascii_start();
        }
    }

    /// How much of `rest` belongs to the pending statement, and whether that finishes it.
    fn statement_length(&self, rest: &str) -> (usize, bool) {
        let is_header = is_header(if self.pending.is_empty() { rest } else { &self.pending });
        match lex::find_unquoted(rest, |rest| rest[0] == b';' || is_header && rest[0] == b'{') {
            Some(at) if rest.as_bytes()[at] == b'{' => (at, true),
            // A pragma within a header ends only itself.
            Some(at) => (at + 1, !(is_header && rest[..at].contains(".pragma"))),
            None => (rest.len(), false),
        }
    }

    /// Adds `text` with one spelling for all white space.
    fn append(&mut self, text: &str) {
        self.pending.reserve(text.len());
        let mut rest = text.trim_ascii_start();
        while let Some(first) = rest.bytes().next() {
            let length = match lex::find_unquoted(rest, |it| matches!(it[0], b' ' | b'\t' | b',')) {
                Some(at) => at + usize::from(rest.as_bytes()[at] == b','),
                None => rest.len(),
            };
            let hugs = matches!(first, b',' | b';' | b')' | b'}' | b']' | b':')
                || matches!(self.pending.as_bytes(), [] | [.., b'(' | b'{' | b'[']);
            if !hugs {
                self.pending.push(' ');
            }
            self.pending.push_str(&rest[..length]);
            rest = rest[length..].trim_ascii_start();
        }
    }
}

fn label_length(text: &str) -> Option<usize> {
    let name = text.bytes().take_while(|&byte| lex::is_word_byte(byte) || byte == b'%').count();
    let rest = text[name..].trim_ascii_start();
    (name > 0 && rest.starts_with(':') && !rest.starts_with("::"))
        .then(|| text.len() - rest.len() + 1)
}

/// Whether the statement declares or opens a function.
pub fn is_header(code: &str) -> bool {
    let mut directives = code.split([' ', '\t', '(']).filter(|word| !word.is_empty()).take(2);
    code.starts_with('.') && directives.any(|word| matches!(word, ".entry" | ".func"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_at_statements_and_not_at_lines() {
        let text = ".entry f(\n.param .u32 a\n) { /* x;\n*/ L: mov.b64 {a,b},\tc; // why\n\
                    call.uni \ng, \n(\n);ret; }";
        let (statements, unfinished) = cut(text);
        let codes: Vec<&str> = statements.iter().map(|statement| statement.code.as_str()).collect();
        let expected = [
            ".entry f(.param .u32 a)",
            "{",
            "L:",
            "mov.b64 {a, b}, c;",
            "call.uni g, ();",
            "ret;",
            "}",
        ];
        assert_eq!((codes.as_slice(), unfinished.as_str()), (expected.as_slice(), ""));
        assert_eq!(statements[3].comment, "// why");
    }
}
