//! Unpacks compressed members within a budget, so that a small file cannot fill the memory.

use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;

const BASE_BYTES: u64 = 64 << 20;
const MAX_RATIO: u64 = 256;

/// The bytes that all of a file's members may unpack to.
pub struct Budget {
    limit: u64,
    claimed: AtomicU64,
}

impl Budget {
    pub fn for_file(size: usize) -> Self {
        Budget {
            limit: BASE_BYTES.saturating_add(MAX_RATIO.saturating_mul(size as u64)),
            claimed: AtomicU64::new(0),
        }
    }

    fn claim(&self, size: u64) -> Result<usize, Error> {
        let claimed =
            self.claimed.fetch_add(size.min(self.limit), Ordering::Relaxed).saturating_add(size);
        usize::try_from(size)
            .ok()
            .filter(|_| claimed <= self.limit)
            .ok_or(Error::TooLarge { claimed, limit: self.limit })
    }
}

#[derive(Clone, Copy)]
pub enum Method {
    /// One raw block.
    Lz4,
    Zstd,
    Zlib,
}

#[derive(Clone, Copy)]
pub struct Compressed {
    pub method: Method,
    /// What the container says it unpacks to.
    pub size: u64,
}

impl Compressed {
    pub fn unpack(self, bytes: &[u8], budget: &Budget) -> Result<Vec<u8>, Error> {
        let size = budget.claim(self.size)?;
        let read = |decoder: &mut dyn Read| {
            let mut unpacked = Vec::new();
            decoder
                .take(self.size + 1)
                .read_to_end(&mut unpacked)
                .map(|_| unpacked)
                .map_err(|error| error.to_string())
        };
        let (format, unpacked) = match self.method {
            Method::Lz4 => (
                "LZ4 data",
                lz4_flex::block::decompress(bytes, size).map_err(|error| error.to_string()),
            ),
            Method::Zlib => ("zlib data", read(&mut flate2::read::ZlibDecoder::new(bytes))),
            Method::Zstd => {
                let decoder = ruzstd::decoding::StreamingDecoder::new_with_max_window_size(
                    bytes,
                    self.size.max(1 << 27),
                );
                (
                    "zstd data",
                    decoder
                        .map_err(|error| error.to_string())
                        .and_then(|mut decoder| read(&mut decoder)),
                )
            }
        };
        match unpacked {
            Ok(unpacked) if unpacked.len() == size => Ok(unpacked),
            Ok(_) => Err(Error::malformed(
                format,
                format!("it does not unpack to the {size} bytes that its header states"),
            )),
            Err(problem) => Err(Error::malformed(format, problem)),
        }
    }
}
