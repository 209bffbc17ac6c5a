//! The device memory behind target maps and `omp_target_alloc`, as libomptarget reports it.

use std::cell::Cell;
use std::ffi::c_int;

use kernscope_record::allocations::{self, CallSpan, MemoryLayer, MemoryRequest};
use kernscope_record::hooks::{Hint, Instant};

use super::ompt_types::{BEGIN, Pointer};

thread_local! {
    static BEGAN_AT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// At an operation's end, its span. At its beginning, nothing.
fn span_at(endpoint: c_int) -> Option<CallSpan> {
    let now = Instant::now();
    let start = BEGAN_AT.replace((endpoint == BEGIN).then_some(now));
    (endpoint != BEGIN).then(|| start.map(|start| [start, now]))
}

/// `pragma` is that of the construct that is open, if one is.
pub fn on_allocate(
    endpoint: c_int,
    address: Pointer,
    device: c_int,
    bytes: usize,
    pragma: Option<Hint>,
) {
    let Some(span) = span_at(endpoint).filter(|_| bytes > 0) else { return };
    let request = MemoryRequest {
        layer: MemoryLayer::Offload,
        space: b"OpenMP device",
        device: device.try_into().ok(),
        label: if pragma.is_some() { b"omp target map" } else { b"omp_target_alloc" },
        bytes: bytes as u64,
        owner: 0,
    };
    match address.addr() as u64 {
        0 => allocations::refused(request, pragma.unwrap_or_default()),
        address => allocations::allocated(request, address, pragma.unwrap_or_default(), span),
    }
}

pub fn on_delete(endpoint: c_int, address: Pointer) {
    match span_at(endpoint) {
        Some(span @ Some(_)) => allocations::spent_freeing(address.addr() as u64, span),
        _ => allocations::freed(MemoryLayer::Offload, address.addr() as u64),
    }
}
