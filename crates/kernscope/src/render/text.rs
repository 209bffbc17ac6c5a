//! Makes other people's text safe and measurable on a terminal.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `text` on one line, with everything that could steer a terminal written as an escape.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(steers_terminal) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if steers_terminal(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}

/// Like [`printable`], but line breaks stay.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

fn steers_terminal(character: char) -> bool {
    let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_direction_mark = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}');
    character.is_control() || reorders || is_direction_mark
}

/// The columns that printable `text` takes.
pub fn width(text: &str) -> usize {
    text.width()
}

/// `text` in at most `room` columns. The middle goes, since names tend to differ at their ends.
pub fn crop(text: &str, room: usize) -> Cow<'_, str> {
    if width(text) <= room {
        return Cow::Borrowed(text);
    }
    let kept = room.saturating_sub(1);
    let head: String = fitting(text.chars(), kept - kept / 3).collect();
    let tail_bytes: usize = fitting(text.chars().rev(), kept / 3).map(char::len_utf8).sum();
    Cow::Owned(format!("{head}…{}", &text[text.len() - tail_bytes..]))
}

fn fitting(characters: impl Iterator<Item = char>, room: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    characters.take_while(move |character| {
        used += character.width().unwrap_or(0);
        used <= room
    })
}

/// Breaks `text` at spaces into lines of at most `room` columns. A longer word stays whole.
pub fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= room => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// The lines before a name in a tree. `trail` says, for each level, whether more siblings follow.
pub fn tree_indent(trail: &[bool]) -> String {
    // Deeper levels are marked by number, so that they leave room for the name.
    const MAX_INDENT: usize = 16;
    let Some((&has_more, above)) = trail[1..].split_last() else { return String::new() };
    let lines: String =
        above.iter().take(MAX_INDENT).map(|&more| if more { "│ " } else { "  " }).collect();
    let level =
        if above.len() > MAX_INDENT { format!("({}) ", trail.len()) } else { String::new() };
    format!("{lines}{}{level}", if has_more { "├ " } else { "└ " })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_what_steers_a_terminal() {
        assert_eq!(printable("two\nlines \x1b[2J Δt\u{202e}"), r"two\nlines \u{1b}[2J Δt\u{202e}");
    }

    #[test]
    fn crops_the_middle_by_columns() {
        assert_eq!(crop("abcdefghijklmnop", 10), "abcdef…nop");
        assert_eq!(crop("流体流体流体流体", 8), "流体…体");
        assert_eq!(crop("short", 10), "short");
    }

    #[test]
    fn wraps_at_spaces() {
        assert_eq!(wrap("one two three unbreakable", 7), ["one two", "three", "unbreakable"]);
    }
}
