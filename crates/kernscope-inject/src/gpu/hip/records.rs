//! The SDK's records of code objects, dispatches and copies.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};

use kernscope_record::code::CodeHash;
use kernscope_record::hooks::{Category, ForkSafe, Kind, Lane, Launch, LaunchShape, Role};

use crate::bytes;
use crate::gpu::calls::DeviceWork;
use crate::gpu::code_object::CodeObjectLoad;

static KERNEL: Category = Category::kernel("HIP", "kernel", Role::CarriesOut);
static COPY: Category = Category::new("HIP", "copy", Kind::Copy);
static KNOWN: ForkSafe<KnownObjects> = ForkSafe::new();

// rocprofiler_buffer_tracing_kind_t
pub const COPIES: u32 = 10;
pub const DISPATCHES: u32 = 11;

#[repr(C)]
struct KernelSymbol {
    size: u64,
    kernel: u64,
    code_object: u64,
    name: *const c_char,
    unused: [u32; 7],
    vector_registers: u32,
}

#[repr(C)]
pub struct RecordHeader {
    category: u32,
    kind: u32,
    payload: *const u8,
}

/// What dispatches and copies both begin with.
#[repr(C)]
struct HipRecord<Rest> {
    size: u64,
    kind: u32,
    operation: c_int,
    correlation: [u64; 2],
    thread: u64,
    start: u64,
    end: u64,
    rest: Rest,
}

#[repr(C)]
struct DispatchRecord {
    size: u64,
    agent: u64,
    queue: u64,
    kernel: u64,
    id: u64,
    private_bytes: u32,
    group_bytes: u32,
    workgroup: [u32; 3],
    /// In work-items.
    grid: [u32; 3],
}

#[repr(C)]
struct HipTransfer {
    agents: [u64; 2],
    bytes: u64,
}

#[derive(Default)]
struct KnownObjects {
    /// Each kernel's name, registers and code object.
    kernels: HashMap<u64, (Vec<u8>, u32, Option<CodeHash>)>,
    code_objects: HashMap<u64, CodeHash>,
    /// Devices and queues have opaque handles, and are numbered as they are first seen.
    agents: Vec<u64>,
    queues: Vec<u64>,
}

/// # Safety
/// `payload` is the SDK's, during its callback for this operation on a code object.
pub unsafe fn on_code_object(operation: c_int, payload: *const u8) {
    const LOAD: c_int = 1;
    const KERNEL_SYMBOL: c_int = 2;
    // SAFETY: the caller's promise.
    unsafe {
        if operation == LOAD {
            let loaded = &*payload.cast::<CodeObjectLoad>();
            let kept = loaded.keep().map(|module| (loaded.id, module));
            KNOWN.lock().code_objects.extend(kept);
        } else if operation == KERNEL_SYMBOL {
            let symbol = &*payload.cast::<KernelSymbol>();
            let name = bytes(symbol.name);
            let name = name.strip_suffix(b".kd").unwrap_or(name).to_vec();
            let mut known = KNOWN.lock();
            let module = known.code_objects.get(&symbol.code_object).copied();
            known.kernels.insert(symbol.kernel, (name, symbol.vector_registers, module));
        }
    }
}

/// Hands the work in a record to `finished`.
///
/// # Safety
/// `header` is the SDK's, during its callback for a buffer.
pub unsafe fn read(header: &RecordHeader, finished: impl FnOnce(DeviceWork)) {
    const TRACING: u32 = 1;
    // SAFETY: the caller's promise; the header says what the payload is.
    unsafe {
        match (header.category, header.kind) {
            (TRACING, DISPATCHES) => on_dispatch(&*header.payload.cast(), finished),
            (TRACING, COPIES) => finished(copy(&*header.payload.cast())),
            _ => {}
        }
    }
}

impl<Rest> HipRecord<Rest> {
    fn work<'a>(&self, launch: Launch<'a>) -> DeviceWork<'a> {
        DeviceWork {
            correlation: self.correlation[0] as u32,
            is_awaited: launch.category.kind == Kind::Kernel,
            launch,
            start_ns: self.start,
            end_ns: self.end,
            shape: LaunchShape::default(),
            lane: Lane::default(),
            captured_at: None,
            module: None,
        }
    }
}

fn on_dispatch(record: &HipRecord<DispatchRecord>, finished: impl FnOnce(DeviceWork)) {
    let dispatch = &record.rest;
    let mut known = KNOWN.lock();
    let (name, registers, module) = known.kernels.get(&dispatch.kernel).cloned().unwrap_or((
        b"(unnamed kernel)".to_vec(),
        0,
        None,
    ));
    let lane = Lane {
        device: number(&mut known.agents, dispatch.agent),
        queue: number(&mut known.queues, dispatch.queue),
    };
    drop(known);
    let shape = LaunchShape {
        grid: std::array::from_fn(|axis| {
            dispatch.grid[axis].div_ceil(dispatch.workgroup[axis].max(1)).into()
        }),
        block: dispatch.workgroup,
        registers,
        shared_bytes: dispatch.group_bytes,
        local_bytes: dispatch.private_bytes,
    };
    finished(DeviceWork { shape, lane, module, ..record.work(Launch::new(&KERNEL, &name)) });
}

/// From 1.
fn number(seen: &mut Vec<u64>, handle: u64) -> u32 {
    if !seen.contains(&handle) {
        seen.push(handle);
    }
    seen.iter().take_while(|&&other| other != handle).count() as u32 + 1
}

fn copy(record: &HipRecord<HipTransfer>) -> DeviceWork<'static> {
    // rocprofiler_memory_copy_operation_t
    let name = match record.operation {
        1 => "copy host to host",
        2 => "copy host to device",
        3 => "copy device to host",
        4 => "copy device to device",
        _ => "copy",
    };
    record.work(Launch { bytes: record.rest.bytes, ..Launch::new(&COPY, name.as_bytes()) })
}
