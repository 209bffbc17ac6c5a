//! Clang's containers, any number in a row: offload bundles, plain or compressed, and the offload
//! binaries of its newer driver.
//!
//! ```text
//! bundle:     magic | u64 count | for each: u64 offset, u64 size, u64 length, target
//! compressed: "CCOB" | u16 version | u16 method | total size | unpacked size | u64 hash | data
//!             (the sizes are u64 in version 3 and u32 before; version 1 has no total)
//! binary:     magic | u32 version | u64 size | u64 entry offset
//!             entry: 24 u64 image offset | 32 u64 image size
//! ```

use super::compression::{Compressed, Method};
use super::{ContainerPiece, Fields};
use crate::listing::gcn;
use crate::{Error, Language};

pub const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const BINARY: &[u8] = b"\x10\xff\x10\xad";

pub fn is_bundle(bytes: &[u8]) -> bool {
    [BUNDLE.as_bytes(), COMPRESSED, BINARY].iter().any(|magic| bytes.starts_with(magic))
}

pub fn members(bytes: &[u8]) -> Result<Vec<ContainerPiece<'_>>, Error> {
    let mut members = Vec::new();
    let mut rest = Fields { format: "offload bundle", bytes };
    while !rest.bytes.is_empty() {
        let length = match rest.bytes {
            next if next.starts_with(BUNDLE.as_bytes()) => plain(rest, &mut members)?,
            next if next.starts_with(COMPRESSED) => compressed(rest, &mut members)?,
            next if next.starts_with(BINARY) => binary(rest, &mut members)?,
            next => {
                return Err(Error::malformed(
                    rest.format,
                    format!("no bundle starts at offset {}", bytes.len() - next.len()),
                ));
            }
        };
        rest = rest.after(length).after_padding();
    }
    // Members that overlap would let a small file stand for any amount of work.
    if members.iter().map(|member| member.bytes.len()).sum::<usize>() > bytes.len() {
        return Err(Error::malformed(rest.format, "its members overlap"));
    }
    Ok(members)
}

fn plain<'a>(fields: Fields<'a>, members: &mut Vec<ContainerPiece<'a>>) -> Result<u64, Error> {
    let (mut at, mut end) = (BUNDLE.len() as u64 + 8, 0);
    for _ in 0..fields.number(at - 8, 8)? {
        let (offset, size, length) =
            (fields.number(at, 8)?, fields.number(at + 8, 8)?, fields.number(at + 16, 8)?);
        let (target, bytes) =
            (String::from_utf8_lossy(fields.slice(at + 24, length)?), fields.slice(offset, size)?);
        (at, end) = (at + 24 + length, end.max(offset + size));
        if !target.starts_with("host-") && size > 0 {
            let arch = gcn::arch(&target).filter(|_| super::amd::is_code_object(bytes));
            members.push(ContainerPiece {
                target: arch.map(|arch| (Language::Gcn, arch)),
                ..ContainerPiece::plain(bytes)
            });
        }
    }
    Ok(end.max(at))
}

fn compressed<'a>(fields: Fields<'a>, members: &mut Vec<ContainerPiece<'a>>) -> Result<u64, Error> {
    let unknown = |what, number| {
        Error::malformed(
            fields.format,
            format!("its compression {what} is {number}, which is not known"),
        )
    };
    let (total, size, header) = match fields.number(4, 2)? {
        1 => (fields.bytes.len() as u64, fields.number(8, 4)?, 20),
        2 => (fields.number(8, 4)?, fields.number(12, 4)?, 24),
        3 => (fields.number(8, 8)?, fields.number(16, 8)?, 32),
        version => return Err(unknown("version", version)),
    };
    let method = match fields.number(6, 2)? {
        0 => Method::Zlib,
        1 => Method::Zstd,
        method => return Err(unknown("method", method)),
    };
    let bytes = fields.slice(header, total.saturating_sub(header))?;
    members.push(ContainerPiece {
        compressed: Some(Compressed { method, size }),
        ..ContainerPiece::plain(bytes)
    });
    Ok(total.max(header))
}

fn binary<'a>(fields: Fields<'a>, members: &mut Vec<ContainerPiece<'a>>) -> Result<u64, Error> {
    let (version, size) = (fields.number(4, 4)?, fields.number(8, 8)?);
    if version != 1 {
        return Err(Error::malformed(
            "offload binary",
            format!("its version is {version}, and only 1 is known"),
        ));
    }
    let whole = Fields { format: "offload binary", bytes: fields.slice(0, size)? };
    let entry = whole.after(whole.number(16, 8)?);
    members.push(ContainerPiece::plain(whole.slice(entry.number(24, 8)?, entry.number(32, 8)?)?));
    Ok(size)
}
