//! Keeps the code objects that HIP loads.

use std::ffi::{OsStr, c_char, c_int};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::slice;

use kernscope_record::code::{self, ModuleId};

use crate::bytes;

/// `rocprofiler_callback_tracing_code_object_load_data_t`.
#[repr(C)]
pub struct Loaded {
    size: u64,
    pub id: u64,
    agents: [u64; 2],
    uri: *const c_char,
    placement: [u64; 3],
    storage: c_int,
    memory: *const u8,
    memory_size: usize,
}

impl Loaded {
    /// # Safety
    /// It is the SDK's, during the callback that tells of the load.
    pub unsafe fn keep(&self) -> Option<ModuleId> {
        const IN_MEMORY: c_int = 2;
        if !code::is_wanted() || self.size < size_of::<Loaded>() as u64 {
            return None;
        }
        // SAFETY: the caller's promise.
        unsafe {
            match self.storage == IN_MEMORY && !self.memory.is_null() {
                true => code::keep(slice::from_raw_parts(self.memory, self.memory_size)),
                false => code::keep(&read_uri(str::from_utf8(bytes(self.uri)).ok()?)?),
            }
        }
    }
}

/// Reads `file://PATH`, with or without `#offset=N&size=N`.
fn read_uri(uri: &str) -> Option<Vec<u8>> {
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
    let file = File::open(OsStr::from_bytes(&path)).ok()?;
    let offset = number("offset=").unwrap_or(0);
    let left = file.metadata().ok()?.len().checked_sub(offset)?;
    let mut contents = vec![0; number("size=").unwrap_or(left).min(left) as usize];
    file.read_exact_at(&mut contents, offset).ok().map(|()| contents)
}
