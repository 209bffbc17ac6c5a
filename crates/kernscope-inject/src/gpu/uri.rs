//! Where ROCm says that a code object lies.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// The path, offset and size in `file://PATH`, with or without `#offset=N&size=N`.
pub fn parse(uri: &str) -> Option<(OsString, u64, Option<u64>)> {
    let rest = uri.strip_prefix("file://")?;
    let (path, range) = rest.split_once(['#', '?']).unwrap_or((rest, ""));
    let mut parts = path.split('%');
    let mut path = parts.next()?.as_bytes().to_vec();
    for part in parts {
        path.push(u8::from_str_radix(part.get(..2)?, 16).ok()?);
        path.extend(&part.as_bytes()[2..]);
    }
    let number = |key| {
        let text = range.split('&').find_map(|field| field.strip_prefix(key))?;
        text.strip_prefix("0x")
            .map_or_else(|| text.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
    };
    Some((OsString::from_vec(path), number("offset=").unwrap_or(0), number("size=")))
}
