//! Keeps the code objects that HIP loads.

use std::ffi::{c_char, c_int};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::slice;

use kernscope_record::code::{self, CodeHash};

use super::uri;
use crate::bytes;

/// `rocprofiler_callback_tracing_code_object_load_data_t`.
#[repr(C)]
pub struct CodeObjectLoad {
    size: u64,
    pub id: u64,
    agents: [u64; 2],
    uri: *const c_char,
    placement: [u64; 3],
    storage: c_int,
    memory: *const u8,
    memory_size: usize,
}

impl CodeObjectLoad {
    /// # Safety
    /// It is the SDK's, during the callback that tells of the load.
    pub unsafe fn keep(&self) -> Option<CodeHash> {
        const IN_MEMORY: c_int = 2;
        if !code::is_wanted() || self.size < size_of::<CodeObjectLoad>() as u64 {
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

fn read_uri(uri: &str) -> Option<Vec<u8>> {
    let (path, offset, size) = uri::parse(uri)?;
    let file = File::open(path).ok()?;
    let left = file.metadata().ok()?.len().checked_sub(offset)?;
    let mut contents = vec![0; size.unwrap_or(left).min(left) as usize];
    file.read_exact_at(&mut contents, offset).ok().map(|()| contents)
}
