//! One line of a `.cali` file: `key=value=value,key=value`, with `\` before a literal `,` or `=`.

use std::borrow::Cow;

use crate::import::names;

/// The values of the keys that matter, each still joined by `=` and escaped.
#[derive(Default)]
pub struct Record<'a> {
    pub sort: &'a [u8],
    pub id: Option<&'a [u8]>,
    pub parent: Option<&'a [u8]>,
    pub references: Option<&'a [u8]>,
    pub attributes: Option<&'a [u8]>,
    pub data: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn parse(line: &'a [u8]) -> Self {
        let mut record = Record::default();
        for field in split(Some(line), b',') {
            match field {
                [b'_', b'_', b'r', b'e', b'c', b'=', sort @ ..] => record.sort = sort,
                [b'r', b'e', b'f', b'=', values @ ..] => record.references = Some(values),
                [b'a', b't', b't', b'r', b'=', values @ ..] => record.attributes = Some(values),
                [b'd', b'a', b't', b'a', b'=', values @ ..] => record.data = Some(values),
                [b'i', b'd', b'=', id @ ..] => record.id = Some(id),
                _ => record.parent = field.strip_prefix(b"parent=").or(record.parent),
            }
        }
        record
    }
}

/// The parts of `text` between the separators that are not escaped.
#[inline]
pub fn split(mut text: Option<&[u8]>, separator: u8) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (rest, mut at) = (text?, 0);
        while at < rest.len() && rest[at] != separator {
            at += 1 + usize::from(rest[at] == b'\\');
        }
        text = rest.get(at + 1..);
        Some(&rest[..at.min(rest.len())])
    })
}

pub fn unescape(value: &[u8]) -> Cow<'_, str> {
    if !value.contains(&b'\\') {
        return names::text(value);
    }
    let (mut plain, mut bytes) = (Vec::new(), value.iter().copied());
    while let Some(byte) = bytes.next() {
        let escaped = (byte == b'\\').then(|| bytes.next()).flatten();
        plain.push(escaped.map_or(byte, |it| if it == b'n' { b'\n' } else { it }));
    }
    names::text(&plain).into_owned().into()
}
