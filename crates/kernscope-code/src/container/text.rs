//! Listings as editors, shells and terminals save them.

use std::borrow::Cow;

use crate::{Error, Language, lex};

const NO_BREAK_SPACE: &str = "\u{a0}";

/// The text of a listing, without any byte order mark or terminal colours.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map(Cow::Owned).map_err(|_| Error::Unrecognised)
    };
    let mut text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        _ => {
            // Embedded PTX is padded with zeros.
            let bytes =
                &bytes[..bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
            if let Some(at) = memchr::memchr(0, bytes) {
                let is_text = memchr::memchr_iter(0, bytes).count() * 100 < bytes.len()
                    && str::from_utf8(bytes).is_ok();
                let line = 1 + memchr::memchr_iter(b'\n', &bytes[..at]).count();
                let damage =
                    || Error::malformed("listing", format!("line {line} holds a NUL byte"));
                return Err(if is_text { damage() } else { Error::Unrecognised });
            }
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            // As Latin-1, bytes that differ stay different.
            str::from_utf8(bytes)
                .map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Cow::Borrowed)
        }
    };
    let has = |text: &str, byte| memchr::memchr(byte, text.as_bytes()).is_some();
    if has(&text, b'\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if memchr::memmem::find(text.as_bytes(), NO_BREAK_SPACE.as_bytes()).is_some() {
        text = text.split_inclusive('\n').map(with_plain_spaces).collect();
    }
    Ok(if has(&text, 0x1b) { without_colours(&text).into() } else { text })
}

/// Text that was copied from a web page has no-break spaces. Those in strings are data, and stay.
fn with_plain_spaces(line: &str) -> String {
    let tokens = lex::tokens(line, Language::Host);
    tokens
        .map(|token| {
            if token.kind == lex::TokenKind::Quoted {
                token.text.to_owned()
            } else {
                token.text.replace(NO_BREAK_SPACE, " ")
            }
        })
        .collect()
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m') {
            Some(rest) => plain += rest,
            None => plain.extend(["\x1b[", part]),
        }
    }
    plain
}
