//! Buffers, images, pipes and shared virtual memory.
//!
//! An object counts until the program's last reference to it, or to a view of it, is released. The
//! runtime may keep it a little longer, for commands that have not finished.

use std::slice;

use kernscope_record::allocations::{self, CallSpan, MemoryLayer, MemoryRequest};
use kernscope_record::hooks::{ForkSafe, Hint, Instant, shielded};

use super::calls::{Call, MemoryEffect, index};
use super::lower::{below, query, succeeded};
use crate::references::References;

const OBJECTS: &[u8] = b"OpenCL";
const SHARED: &[u8] = b"OpenCL SVM";
const MEM_SIZE: usize = 0x1102;
const MEM_ASSOCIATED_MEMOBJECT: usize = 0x1107;
const MEM_OBJECT_ALLOCATION_FAILURE: i32 = -4;
const OUT_OF_RESOURCES: i32 = -5;
const OUT_OF_HOST_MEMORY: i32 = -6;
/// Also for a size above the device's limit.
const INVALID_BUFFER_SIZE: i32 = -61;

static REFERENCES: ForkSafe<References> = ForkSafe::new();

fn request(call: &Call, space: &'static [u8], bytes: usize) -> MemoryRequest<'static> {
    MemoryRequest { space, label: call.name.as_bytes(), bytes: bytes as u64, ..Default::default() }
}

/// Makes the call.
///
/// # Safety
/// `arguments` are the program's own for `call`.
pub unsafe fn intercept(call: &Call, effect: MemoryEffect, arguments: &mut [usize]) -> usize {
    let first = arguments[0] as u64;
    // SAFETY: the caller's promise.
    unsafe {
        match effect {
            MemoryEffect::Creates { size_at } => create(call, size_at, arguments),
            MemoryEffect::Retains => {
                shielded(|| REFERENCES.lock().retain(first));
                below(call.index, arguments)
            }
            MemoryEffect::Releases => {
                // First, since another thread may be given the same handle at once.
                let Some(Some(block)) = shielded(|| REFERENCES.lock().release(first)) else {
                    return below(call.index, arguments);
                };
                free_around(block, || below(call.index, arguments))
            }
            MemoryEffect::AllocatesShared => {
                let (address, span) = timed(|| below(call.index, arguments));
                let request = request(call, SHARED, arguments[2]);
                if address != 0 {
                    allocations::allocated(request, address as u64, Hint::default(), span);
                } else if request.bytes > 0 {
                    allocations::refused(request, Hint::default());
                }
                address
            }
            MemoryEffect::FreesShared => {
                free_around(arguments[1] as u64, || below(call.index, arguments))
            }
            MemoryEffect::QueuesFrees => {
                let result = below(call.index, arguments);
                // With a function of its own, the program frees them itself.
                if let [_, count, list @ (1..), 0, ..] = *arguments
                    && succeeded(result)
                {
                    let addresses =
                        slice::from_raw_parts(list as *const u64, count as u32 as usize);
                    addresses.iter().for_each(|&it| allocations::freed(MemoryLayer::Driver, it));
                }
                result
            }
        }
    }
}

fn timed(call: impl FnOnce() -> usize) -> (usize, CallSpan) {
    let start = Instant::now();
    let result = call();
    (result, Some([start, Instant::now()]))
}

fn free_around(address: u64, call: impl FnOnce() -> usize) -> usize {
    allocations::freed(MemoryLayer::Driver, address);
    let (result, span) = timed(call);
    allocations::spent_freeing(address, span);
    result
}

/// # Safety
/// As for [`intercept`]. The last argument is where the status goes.
unsafe fn create(call: &Call, size_at: Option<usize>, arguments: &mut [usize]) -> usize {
    let (mut own_status, last) = (0i32, arguments.len() - 1);
    if arguments[last] == 0 {
        arguments[last] = &raw mut own_status as usize;
    }
    // SAFETY: the caller's promise, and the status is valid to write and then to read.
    let ((object, span), status) =
        unsafe { (timed(|| below(call.index, arguments)), *(arguments[last] as *const i32)) };
    if object == 0 {
        let bytes = size_at.map_or(0, |at| arguments[at]);
        if matches!(status, MEM_OBJECT_ALLOCATION_FAILURE | OUT_OF_RESOURCES | OUT_OF_HOST_MEMORY)
            || status == INVALID_BUFFER_SIZE && bytes > 0
        {
            allocations::refused(request(call, OBJECTS, bytes), Hint::default());
        }
        return object;
    }
    // SAFETY: the object has just been made.
    let ask = |name| unsafe { query::<usize>(index::clGetMemObjectInfo, object, name) };
    let whole = ask(MEM_ASSOCIATED_MEMOBJECT).filter(|&it| it != 0).map(|it| it as u64);
    shielded(|| REFERENCES.lock().add(object as u64, whole));
    if let Some(bytes) = ask(MEM_SIZE).filter(|_| whole.is_none()) {
        allocations::allocated(request(call, OBJECTS, bytes), object as u64, Hint::default(), span);
    }
    object
}

/// Some runtimes find room for a buffer only when a command first uses it.
pub fn note_failed_command(call: &Call, status: usize) {
    if status as i32 == MEM_OBJECT_ALLOCATION_FAILURE {
        allocations::refused(request(call, OBJECTS, 0), Hint::default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_constants_are_those_of_the_khronos_headers() {
        let facts = [
            ("CL_MEM_SIZE", MEM_SIZE),
            ("CL_MEM_ASSOCIATED_MEMOBJECT", MEM_ASSOCIATED_MEMOBJECT),
            ("-CL_MEM_OBJECT_ALLOCATION_FAILURE", -MEM_OBJECT_ALLOCATION_FAILURE as usize),
            ("-CL_OUT_OF_RESOURCES", -OUT_OF_RESOURCES as usize),
            ("-CL_OUT_OF_HOST_MEMORY", -OUT_OF_HOST_MEMORY as usize),
            ("-CL_INVALID_BUFFER_SIZE", -INVALID_BUFFER_SIZE as usize),
        ];
        let facts = facts.map(|(name, value)| (name.into(), value));
        crate::header_check::assert_in_c(&[], "#include <CL/cl.h>", &facts);
    }
}
