//! NVIDIA's fatbins: containers back to back, one for each translation unit.
//!
//! ```text
//! container: u32 magic | u16 version | u16 header size | u64 size of the entries
//! entry:     0 u16 kind | 4 u32 header size | 8 u64 padded size | 16 u32 compressed size
//!            | 28 u32 SM | 40 u64 flags | 56 u64 unpacked size
//! ```

use super::compression::{Compressed, Method};
use super::{ContainerPiece, Fields};
use crate::{Error, Language};

const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// As in `sm_90a` and `sm_100f`.
const ONE_ARCHITECTURE: u64 = 0x10_0000;
const ONE_FAMILY: u64 = 0x20_0000;

pub fn is_fatbin(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC)
}

pub fn members(bytes: &[u8]) -> Result<Vec<ContainerPiece<'_>>, Error> {
    let mut members = Vec::new();
    let mut rest = Fields { format: "fatbin", bytes };
    while !rest.bytes.is_empty() {
        let (header, size) = (rest.number(6, 2)?, rest.number(8, 8)?);
        if !is_fatbin(rest.bytes) || header < 16 {
            return Err(Error::malformed(
                "fatbin",
                format!("no container starts at offset {}", bytes.len() - rest.bytes.len()),
            ));
        }
        let mut entries = Fields { bytes: rest.slice(header, size)?, ..rest };
        while !entries.bytes.is_empty() {
            let (member, length) = entry(entries)?;
            members.push(member);
            entries = entries.after(length);
        }
        rest = rest.after(header + size).after_padding();
    }
    Ok(members)
}

/// The entry at the start of `fields`, and its length.
fn entry(fields: Fields<'_>) -> Result<(ContainerPiece<'_>, u64), Error> {
    let (header, padded, flags) =
        (fields.number(4, 4)?, fields.number(8, 8)?, fields.number(40, 8)?);
    if header < 48 {
        return Err(Error::malformed(
            "fatbin",
            format!("an entry's header has only {header} bytes"),
        ));
    }
    let mut bytes = fields.slice(header, padded)?;
    let mut compressed = None;
    if flags & (LZ4 | ZSTD) != 0 {
        let method = if flags & ZSTD != 0 { Method::Zstd } else { Method::Lz4 };
        bytes = Fields { bytes, ..fields }.slice(0, fields.number(16, 4)?)?;
        compressed = Some(Compressed { method, size: fields.number(56, 8)? });
    }
    let language = match fields.number(0, 2)? {
        1 => Language::Ptx,
        2 => Language::Sass,
        _ => Language::Llvm,
    };
    let variant =
        [(ONE_ARCHITECTURE, "a"), (ONE_FAMILY, "f")].iter().find(|(flag, _)| flags & flag != 0);
    let arch = format!("sm_{}{}", fields.number(28, 4)?, variant.map_or("", |(_, letter)| letter));
    Ok((ContainerPiece { target: Some((language, arch)), bytes, compressed }, header + padded))
}
