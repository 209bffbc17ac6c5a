//! PoCL's program binaries: a header, then the files of its cache folder, each as
//!
//! `u32 n | n bytes of path | u32 size | size bytes`
//!
//! The header grows from version to version, so the one file that matters is found by its path.
//! That is `program.bc`, the LLVM IR from which every work-group size's machine code is made.

use super::{ContainerPiece, Fields};
use crate::Error;

const IR_FILE: &[u8] = b"\x0b\0\0\0/program.bc";

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(b"poclbin\0")
}

pub fn members(bytes: &[u8]) -> Result<Vec<ContainerPiece<'_>>, Error> {
    let fields = Fields { format: "PoCL binary", bytes };
    let path = memchr::memmem::find(bytes, IR_FILE)
        .ok_or_else(|| Error::malformed(fields.format, "it holds no LLVM IR"))?;
    let file = fields.after((path + IR_FILE.len()) as u64);
    Ok(vec![ContainerPiece::plain(file.slice(4, file.number(0, 4)?)?)])
}
