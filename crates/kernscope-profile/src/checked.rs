//! Bytes that a file stores with their length and checksum: `u32 length | u32 CRC-32 | bytes`,
//! little-endian.

use std::io::{self, Read, Write};

use flate2::{Compression, Crc};

/// The lowest level that fits its codes to the data. Level 1 has fixed codes.
pub const QUICK_COMPRESSION: Compression = Compression::new(2);

pub fn write(mut output: impl Write, bytes: &[u8]) -> io::Result<()> {
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    output.write_all([length.to_le_bytes(), checksum(bytes).to_le_bytes()].as_flattened())?;
    output.write_all(bytes)
}

pub fn read(mut input: impl Read) -> io::Result<Vec<u8>> {
    let mut word = || {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes))
    };
    let (length, expected) = (word()?, word()?);
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    input.take(length.into()).read_to_end(&mut bytes)?;
    if bytes.len() < length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    if checksum(&bytes) != expected {
        return Err(io::Error::other("a checksum is wrong"));
    }
    Ok(bytes)
}

fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(bytes);
    crc.sum()
}
