//! One line of a `.cali` file: `key=value=value,key=value`, with `\` before a literal `,` or `=`.

use std::borrow::Cow;

use crate::reading::names;
use crate::reading::text::find_either;

/// The values of the keys that matter, each still joined by `=` and escaped.
#[derive(Default)]
pub struct CaliRecord<'a> {
    pub sort: Option<&'a [u8]>,
    pub id: Option<&'a [u8]>,
    pub parent: Option<&'a [u8]>,
    pub references: Option<&'a [u8]>,
    pub attributes: Option<&'a [u8]>,
    pub data: Option<&'a [u8]>,
}

impl<'a> CaliRecord<'a> {
    #[inline]
    pub fn parse(line: &'a [u8]) -> Self {
        let mut record = CaliRecord::default();
        let mut rest = Some(line);
        while let Some(text) = rest {
            let (key, values) = match text {
                [b'_', b'_', b'r', b'e', b'c', b'=', values @ ..] => (&mut record.sort, values),
                [b'r', b'e', b'f', b'=', values @ ..] => (&mut record.references, values),
                [b'a', b't', b't', b'r', b'=', values @ ..] => (&mut record.attributes, values),
                [b'd', b'a', b't', b'a', b'=', values @ ..] => (&mut record.data, values),
                [b'i', b'd', b'=', values @ ..] => (&mut record.id, values),
                [b'p', b'a', b'r', b'e', b'n', b't', b'=', values @ ..] => {
                    (&mut record.parent, values)
                }
                _ => (&mut None, text),
            };
            let mut end = 0;
            while let Some(found) = find_either(values.get(end..).unwrap_or_default(), b',', b'\\')
            {
                end += found;
                if values[end] == b',' {
                    break;
                }
                end += 2;
            }
            rest = values.get(end..).and_then(|after| after.strip_prefix(b","));
            *key = Some(if rest.is_some() { &values[..end] } else { values });
        }
        record
    }
}

/// A measurement that has nothing but whole numbers, as nearly all lines of a trace do.
#[derive(Default)]
pub struct WholeNumbers {
    pub references: Vec<u64>,
    pub attributes: Vec<u64>,
    pub data: Vec<u64>,
}

impl WholeNumbers {
    /// Takes those of `line` in one pass, or else gives `None`.
    #[inline]
    pub fn read(&mut self, line: &[u8]) -> Option<()> {
        let rest = read_list(line.strip_prefix(b"__rec=ctx,ref")?, &mut self.references)?;
        let rest = read_list(rest.strip_prefix(b",attr")?, &mut self.attributes)?;
        let rest = read_list(rest.strip_prefix(b",data")?, &mut self.data)?;
        (rest.trim_ascii_end().is_empty() && self.attributes.len() == self.data.len()).then_some(())
    }
}

/// Reads `=1=22`, and returns what follows.
#[inline]
fn read_list<'a>(mut text: &'a [u8], into: &mut Vec<u64>) -> Option<&'a [u8]> {
    into.clear();
    while let [b'=', digits @ ..] = text {
        let mut number = 0u64;
        text = digits;
        while let [digit @ b'0'..=b'9', rest @ ..] = text {
            (number, text) = (number.wrapping_mul(10).wrapping_add((digit - b'0').into()), rest);
        }
        // Up to 19 digits always fit.
        (1..=19).contains(&(digits.len() - text.len())).then(|| into.push(number))?;
    }
    Some(text)
}

/// The parts of `text` between the signs `=` that are not escaped.
#[inline]
pub fn values(mut text: Option<&[u8]>) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (rest, mut at) = (text?, 0);
        while at < rest.len() && rest[at] != b'=' {
            at += 1 + usize::from(rest[at] == b'\\');
        }
        text = rest.get(at + 1..);
        Some(&rest[..at.min(rest.len())])
    })
}

pub fn unescape(value: &[u8]) -> Cow<'_, str> {
    if !value.contains(&b'\\') {
        return names::label_text(value);
    }
    let (mut plain, mut bytes) = (Vec::new(), value.iter().copied());
    while let Some(byte) = bytes.next() {
        let escaped = (byte == b'\\').then(|| bytes.next()).flatten();
        plain.push(escaped.map_or(byte, |it| if it == b'n' { b'\n' } else { it }));
    }
    names::label_text(&plain).into_owned().into()
}
