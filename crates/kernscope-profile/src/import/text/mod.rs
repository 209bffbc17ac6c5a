//! Text as people save it. Every importer of lines and tables reads through here.

pub mod encoding;
pub mod number;
mod prefix;

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use super::Cause;
use super::limits::{MAX_RECORD_BYTES, MAX_WHOLE_FILE_BYTES};

/// One line, without its ending.
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// From 1, as an editor counts.
    pub number: u64,
    pub text: &'a str,
}

/// A whole text, in UTF-8 with plain line feeds and no terminal colours.
pub struct Text(String);

impl Text {
    pub fn read(input: impl Read) -> Result<Self, Cause> {
        let mut text = String::new();
        for_each_line(input, |_, bytes, has_ending| {
            let line = encoding::decode(bytes);
            let line = without_colours(line.trim_start_matches('\u{feff}'));
            // Classic Mac OS ends lines with a bare return, and so do progress bars.
            text.push_str(&if line.contains('\r') {
                line.replace('\r', "\n").into()
            } else {
                line
            });
            text.extend(has_ending.then_some('\n'));
            if text.len() > MAX_WHOLE_FILE_BYTES {
                let limit_bytes = MAX_WHOLE_FILE_BYTES;
                return Err(Cause::TooLarge { what: "its text".into(), limit_bytes });
            }
            Ok(())
        })?;
        Ok(Text(text))
    }

    /// The lines, without the prefix that a launcher or a log put on each.
    pub fn lines(&self) -> Vec<Line<'_>> {
        let numbered = self.0.lines().zip(1..).map(|(text, number)| Line { number, text });
        prefix::strip(numbered.collect())
    }
}

/// Gives `visit` each line's number, its bytes, and whether it had an ending.
pub fn for_each_line(
    input: impl Read,
    mut visit: impl FnMut(u64, &[u8], bool) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut input = BufReader::with_capacity(256 << 10, input);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        if input.by_ref().take(MAX_RECORD_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() > MAX_RECORD_BYTES {
            let what = format!("line {number}");
            return Err(Cause::TooLarge { what, limit_bytes: MAX_RECORD_BYTES });
        }
        let has_ending = line.pop_if(|last| *last == b'\n').is_some();
        while line.pop_if(|last| *last == b'\r').is_some() {}
        visit(number, &line, has_ending)?;
    }
    Ok(())
}

fn without_colours(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return Cow::Borrowed(line);
    }
    let mut pieces = line.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let after_codes = pieces.map(|piece| {
        piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or(piece, |(_, after)| after)
    });
    Cow::Owned([first].into_iter().chain(after_codes).collect())
}

/// What follows `marker` in `text`, in any letter case.
pub fn after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    let mut windows = text.as_bytes().windows(marker.len());
    let start = windows.position(|window| window.eq_ignore_ascii_case(marker.as_bytes()))?;
    text.get(start + marker.len()..)
}

/// The first word of `text`, and what follows it.
pub fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}
