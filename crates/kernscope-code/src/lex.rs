//! The one tokenizer. It knows words, strings and punctuation, and no grammar.

use std::ops::Range;

use crate::Language;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// A name, opcode or number, with its sigil (`%r1`, `@"f"`, `!7`).
    Word,
    Quoted,
    Space,
    Punctuation,
}

#[derive(Debug, Clone, Copy)]
pub struct Lexeme<'a> {
    pub kind: TokenKind,
    pub start: usize,
    pub text: &'a str,
}

impl Lexeme<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut at) = ([true; 256], 0u8);
        while at.is_ascii() {
            table[at as usize] = at.is_ascii_alphanumeric() || matches!(at, b'_' | b'$' | b'.');
            at += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// Every token of `text`, so that together they spell it.
pub fn tokens(text: &str, language: Language) -> impl Iterator<Item = Lexeme<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text.as_bytes().get(at..).filter(|rest| !rest.is_empty())?;
        let (kind, length) = first_token(rest, language);
        let token = Lexeme { kind, start: at, text: &text[at..at + length] };
        at += length;
        Some(token)
    })
}

/// The kind and the length of the token that `text`, which is not empty, opens with.
#[inline(always)]
fn first_token(text: &[u8], language: Language) -> (TokenKind, usize) {
    fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
        1 + text[1..].iter().take_while(|&&byte| belongs(byte)).count()
    }
    let is_ir = matches!(language, Language::Llvm | Language::Typed);
    let has_sigil = || text[0] == b'%' || is_ir && matches!(text[0], b'@' | b'!' | b'#');
    match text {
        _ if is_word_byte(text[0]) => (TokenKind::Word, run(text, is_word_byte)),
        [b' ' | b'\t', ..] => (TokenKind::Space, run(text, |byte| matches!(byte, b' ' | b'\t'))),
        [b'"', ..] => (TokenKind::Quoted, quoted_length(text)),
        [_, b'"', ..] if has_sigil() => (TokenKind::Word, 1 + quoted_length(&text[1..])),
        [_, next, ..] if has_sigil() && is_word_byte(*next) => match language {
            Language::Llvm => (TokenKind::Word, run(text, |b| is_word_byte(b) || b == b'-')),
            _ => (TokenKind::Word, run(text, is_word_byte)),
        },
        _ => (TokenKind::Punctuation, 1),
    }
}

pub fn words(text: &str, language: Language) -> impl Iterator<Item = Lexeme<'_>> {
    tokens(text, language).filter(|token| token.kind == TokenKind::Word)
}

/// The length of the string that `text` opens with. One that is never closed takes the rest.
pub fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    at.min(text.len())
}

/// The first place outside strings where the rest of `text` is `wanted`.
pub fn find_unquoted(text: &str, wanted: impl Fn(&[u8]) -> bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        if wanted(&bytes[at..]) {
            return Some(at);
        }
        at += if bytes[at] == b'"' { quoted_length(&bytes[at..]) } else { 1 };
    }
    None
}

/// `text` as code and comment, both trimmed. The comment keeps its marker.
pub fn split_comment(text: &str, opens_comment: impl Fn(&[u8]) -> bool) -> (&str, &str) {
    let (code, comment) = text.split_at(find_unquoted(text, opens_comment).unwrap_or(text.len()));
    (code.trim_ascii(), comment.trim_ascii())
}

/// `text` trimmed, with one space for each run of white space outside strings.
pub fn collapse(text: &str) -> String {
    let mut rest = text.trim_ascii();
    let mut collapsed = String::with_capacity(rest.len());
    let is_excess = |rest: &[u8]| {
        rest[0].is_ascii_whitespace()
            && (rest[0] != b' ' || rest.get(1).is_some_and(u8::is_ascii_whitespace))
    };
    while let Some(at) = find_unquoted(rest, is_excess) {
        collapsed.push_str(&rest[..at]);
        collapsed.push(' ');
        rest = rest[at..].trim_ascii_start();
    }
    collapsed + rest
}

/// The first word of `text`, and what follows it.
pub fn split_word(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| matches!(byte, b' ' | b'\t'));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// The contents of each string in `text`, with escapes as they stand.
pub fn strings(text: &str) -> impl Iterator<Item = &str> {
    tokens(text, Language::Host)
        .filter(|token| token.kind == TokenKind::Quoted)
        .map(|token| unquote(token.text))
}

pub fn unquote(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

/// A decimal or `0x` number.
pub fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => hex(digits),
        None => text.parse().ok(),
    }
}

pub fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// The word that follows the first `key` in `text`.
pub fn word_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let rest = text.split_once(key)?.1.trim_ascii_start();
    Some(&rest[..rest.bytes().take_while(|&byte| is_word_byte(byte)).count()])
}

pub fn number_after(text: &str, key: &str) -> Option<u64> {
    number(word_after(text, key)?)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// The items of a list, split at the commas that no bracket or string encloses. An unmatched
/// closing bracket ends the list.
pub fn list_items(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut end) = (Vec::new(), 0, 0, text.len());
    for token in tokens(text, Language::Llvm) {
        match token.text {
            "(" | "[" | "{" | "<" => depth += 1,
            ")" | "]" | "}" | ">" if depth == 0 => {
                end = token.start;
                break;
            }
            ")" | "]" | "}" | ">" => depth -= 1,
            "," if depth == 0 => {
                items.push(text[start..token.start].trim_ascii());
                start = token.start + 1;
            }
            _ => {}
        }
    }
    items.extend(Some(text[start..end].trim_ascii()).filter(|last| !last.is_empty()));
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_comments_spaces_and_commas() {
        let line = "\t.ascii \t\"a;  \\\" b\",  1 ; why";
        let (code, comment) = split_comment(line, |rest| rest[0] == b';');
        assert_eq!((collapse(code).as_str(), comment), (".ascii \"a;  \\\" b\", 1", "; why"));
        assert_eq!(list_items("{ i8, i8 } %a, \"x,y\") #0, z"), ["{ i8, i8 } %a", "\"x,y\""]);
    }

    #[test]
    fn sigils_belong_to_their_words() {
        let found: Vec<_> = words("%a-b = call @\"f g\"(), !dbg !7 \"\\é", Language::Llvm)
            .map(|w| w.text)
            .collect();
        assert_eq!(found, ["%a-b", "call", "@\"f g\"", "!dbg", "!7"]);
    }
}
