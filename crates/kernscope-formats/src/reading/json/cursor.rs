//! Reads JSON values from a slice without copying them.
//!
//! It takes what profilers write beyond the standard: raw control characters in strings, bare words
//! such as `NaN`, and a comma before a closing bracket.

use std::borrow::Cow;

use kernscope_profile::limits::MAX_JSON_DEPTH;

use crate::reading::text::find_either;

/// Why reading stopped at the cursor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The slice ends within the value.
    Incomplete,
    /// Something else stands where this should.
    Expected(&'static str),
    TooDeep,
}

pub struct Cursor<'a> {
    bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Cursor { bytes, at: 0 }
    }

    /// The next byte that is not white space, which stays unread.
    #[inline]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        loop {
            match *self.bytes.get(self.at).ok_or(Stop::Incomplete)? {
                byte @ b'!'.. => return Ok(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Reads `byte` if it is next.
    #[inline]
    pub fn take(&mut self, byte: u8) -> Result<bool, Stop> {
        let is_next = self.peek()? == byte;
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    #[inline]
    pub fn expect(&mut self, byte: u8, name: &'static str) -> Result<(), Stop> {
        if self.take(byte)? { Ok(()) } else { Err(Stop::Expected(name)) }
    }

    /// What stands between a string's quotes, with its escapes as they are.
    #[inline(always)]
    pub fn string(&mut self) -> Result<&'a [u8], Stop> {
        self.expect(b'"', "a string")?;
        let start = self.at;
        loop {
            let rest = self.bytes.get(self.at..).ok_or(Stop::Incomplete)?;
            let found = find_either(rest, b'"', b'\\').ok_or(Stop::Incomplete)?;
            self.at += found + 1;
            if rest[found] == b'"' {
                return Ok(&self.bytes[start..self.at - 1]);
            }
            self.at += 1;
        }
    }

    /// A string that its writer did not escape, and that ends at the quote that opens `ending`.
    pub fn string_before(&mut self, ending: &[u8]) -> Result<&'a [u8], Stop> {
        self.expect(b'"', "a string")?;
        let rest = &self.bytes[self.at..];
        let length = memchr::memmem::find(rest, ending).ok_or(Stop::Incomplete)?;
        self.at += length + 1;
        Ok(&rest[..length])
    }

    /// Like [`Cursor::scalar`], for a member whose writer did not escape the quotes in it. The string
    /// ends at the first quote that the object's end follows, or a name that passes `is_key`.
    pub fn unescaped_scalar(&mut self, is_key: fn(&[u8]) -> bool) -> Result<&'a [u8], Stop> {
        if !self.take(b'"')? {
            return self.scalar();
        }
        let start = self.at;
        for quote in memchr::memchr_iter(b'"', &self.bytes[start..]).map(|at| start + at) {
            // That is the next event, so this one is beyond repair.
            if self.bytes[quote..].starts_with(b"\"ph\"") {
                return Err(Stop::Expected("the end of a string"));
            }
            let mut after = Cursor { bytes: self.bytes, at: quote + 1 };
            let is_end = if after.take(b',')? {
                match after.key() {
                    Err(Stop::Incomplete) => return Err(Stop::Incomplete),
                    key => key.is_ok_and(is_key),
                }
            } else {
                after.take(b'}')? && matches!(after.peek()?, b',' | b'}' | b']')
            };
            if is_end {
                self.at = quote + 1;
                return Ok(&self.bytes[start..quote]);
            }
        }
        Err(Stop::Incomplete)
    }

    /// What was read since the offset `start`.
    #[inline]
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.bytes[start..self.at]
    }

    /// The text of a string, a number or a word. An array or object is skipped, and gives none.
    #[inline(always)]
    pub fn scalar(&mut self) -> Result<&'a [u8], Stop> {
        match self.peek()? {
            b'"' => self.string(),
            b'[' | b'{' => self.skip_nested().map(|()| &[][..]),
            _ => {
                let rest = &self.bytes[self.at..];
                match word_length(rest).ok_or(Stop::Incomplete)? {
                    0 => Err(Stop::Expected("a value")),
                    length => {
                        self.at += length;
                        Ok(&rest[..length])
                    }
                }
            }
        }
    }

    /// The whole text of the next value.
    pub fn value(&mut self) -> Result<&'a [u8], Stop> {
        self.peek()?;
        let start = self.at;
        self.scalar()?;
        Ok(&self.bytes[start..self.at])
    }

    fn skip_nested(&mut self) -> Result<(), Stop> {
        let mut depth = 0;
        loop {
            match *self.bytes.get(self.at).ok_or(Stop::Incomplete)? {
                b'"' => {
                    self.string()?;
                    continue;
                }
                b'[' | b'{' if depth == MAX_JSON_DEPTH => return Err(Stop::TooDeep),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            self.at += 1;
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Whether another item comes before `closer`. `is_first` says that none came yet.
    #[inline]
    pub fn has_item(&mut self, closer: u8, is_first: bool) -> Result<bool, Stop> {
        // Most often a comma, a space and a name follow.
        if let Some(b", \"") = self.bytes.get(self.at..self.at + 3) {
            self.at += 2;
            return Ok(true);
        }
        let is_separated = self.take(b',')? || is_first;
        match (self.take(closer)?, is_separated) {
            (true, _) => Ok(false),
            (false, true) => Ok(true),
            (false, false) => Err(Stop::Expected("a comma or a closing bracket")),
        }
    }

    /// A member's name and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<&'a [u8], Stop> {
        let key = self.string()?;
        if let Some(b": ") = self.bytes.get(self.at..self.at + 2) {
            self.at += 2;
            return Ok(key);
        }
        self.expect(b':', "a colon").map(|()| key)
    }

    /// Calls `member` with each name of an object, to read its value.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.expect(b'{', "an object")?;
        let mut is_first = true;
        while self.has_item(b'}', std::mem::take(&mut is_first))? {
            let key = self.key()?;
            member(self, key)?;
        }
        Ok(())
    }
}

/// How long the number or bare word at the start of `bytes` is, if it ends in them.
#[inline(always)]
fn word_length(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut at = 0;
    // Eight bytes at a time, past those from `-` to `?`, which hold all of a plain number.
    while let Some(word) = bytes[at..].first_chunk().map(|&word| u64::from_le_bytes(word)) {
        let is_below = word.wrapping_sub(ONES * u64::from(b'-'));
        let others = (is_below | word | word << 1) & (ONES << 7);
        at += others.trailing_zeros() as usize / 8;
        if others != 0 {
            break;
        }
    }
    let is_end = |&byte: &u8| byte <= b' ' || matches!(byte, b',' | b'}' | b']');
    bytes[at..].iter().position(is_end).map(|length| at + length)
}

/// The text that a string's bytes stand for. An escape that JSON lacks stays as it is.
pub fn unescape(bytes: &[u8]) -> Cow<'_, str> {
    let text = kernscope_profile::recording::label_text(bytes);
    if !bytes.contains(&b'\\') {
        return text;
    }
    let mut units: Vec<u16> = Vec::new();
    let mut rest = &*text;
    while let Some((before, after)) = rest.split_once('\\') {
        let hexadecimal = || u16::from_str_radix(after.get(1..5)?, 16).ok();
        let (unit, length) = match after.bytes().next() {
            Some(byte @ (b'"' | b'\\' | b'/')) => (byte.into(), 1),
            Some(b'b') => (8, 1),
            Some(b't') => (9, 1),
            Some(b'n') => (10, 1),
            Some(b'f') => (12, 1),
            Some(b'r') => (13, 1),
            Some(b'u') => hexadecimal().map_or((b'\\'.into(), 0), |unit| (unit, 5)),
            _ => (b'\\'.into(), 0),
        };
        units.extend(before.encode_utf16().chain([unit]));
        rest = &after[length..];
    }
    Cow::Owned(String::from_utf16_lossy(&units) + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_of_every_length_agree_with_serde() {
        for length in 0..40 {
            let text = format!("{}\"\\\n🚀é{}", "a".repeat(length), "b".repeat(length));
            let json = serde_json::to_string(&text).unwrap();
            assert_eq!(unescape(Cursor::new(json.as_bytes()).string().unwrap()), text);
        }
        assert_eq!(unescape(br"\ud83d\ude80 C:\work"), r"🚀 C:\work");
    }

    #[test]
    fn a_word_of_any_length_ends_at_any_ending() {
        for word in (1..=24).map(|length| &"-1234567.8901234e+56NaN7"[..length]) {
            for ending in [",", "}", "]", " ", "\n"] {
                let text = format!("{word}{ending}12345678");
                assert_eq!(Cursor::new(text.as_bytes()).scalar(), Ok(word.as_bytes()));
            }
            assert_eq!(Cursor::new(word.as_bytes()).scalar(), Err(Stop::Incomplete));
        }
    }

    #[test]
    fn every_cut_of_a_value_is_incomplete() {
        let json = br#"{"a": [1, {"b": "]\"}"}], "c": -1.5e3}"#;
        for length in 0..json.len() {
            let result = Cursor::new(&json[..length]).object(|cursor, _| cursor.scalar().map(drop));
            assert_eq!(result, Err(Stop::Incomplete), "{length}");
        }
    }
}
