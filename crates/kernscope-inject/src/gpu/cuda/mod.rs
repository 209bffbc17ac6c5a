//! CUDA, through CUPTI. The driver loads `CUDA_INJECTION64_PATH` when it starts.
//!
//! Every pointer that CUPTI passes is valid for the call, as cupti.h says, and each of its
//! functions is called as that says: the rule of the `unsafe` blocks here.

mod cupti;
mod records;

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks::{self as record, Category, ForkSafe, Kind, shielded};

use super::calls::{self, Calls, DROPPED};
use super::recent::Recent;
use crate::library::Library;
use crate::{bytes, control};
use cupti::*;

const MISSING: &str = "CUDA kernels were not recorded, as CUPTI was not found. Install it (`pip install \
    nvidia-cuda-cupti`, or the toolkit's) and set KERNSCOPE_CUPTI to the path of libcupti.so";
const HELD: &str = "CUDA kernels were not recorded, as another profiler holds CUPTI";
const REFUSED: &str = "CUDA kernels were not recorded, as CUPTI would not start; it may not suit this \
    driver or GPU. Set KERNSCOPE_CUPTI to the libcupti.so of the program's toolkit";
const BUFFER_SIZE: usize = 1 << 20;

static API: Category = Category::new("CUDA", "call", Kind::Api);
static CALLS: Calls = Calls::new(&API);
static CUPTI: OnceLock<Cupti> = OnceLock::new();
/// The process that subscribed. A forked child cannot use CUDA.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// The stack at which each graph node was made.
static NODES: ForkSafe<Recent<u32, { 1 << 20 }>> = ForkSafe::new();

#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    if OWNER.swap(std::process::id(), Relaxed) == 0
        && let Some(Err(reason)) = shielded(start)
    {
        record::warn(reason);
    }
    1
}

fn start() -> Result<(), &'static str> {
    let (cupti, subscriber) = subscribe()?;
    let cupti = CUPTI.get_or_init(|| cupti);
    // SAFETY: see the module's rule.
    unsafe {
        let has_buffers =
            (cupti.cuptiActivityRegisterCallbacks)(lend_buffer, read_buffer) == SUCCESS;
        let enabled =
            records::KINDS.map(|kind| has_buffers && (cupti.cuptiActivityEnable)(kind) == SUCCESS);
        for domain in [DOMAIN_DRIVER, DOMAIN_RUNTIME] {
            (cupti.cuptiEnableDomain)(1, subscriber, domain);
        }
        for id in [MODULE_LOADED, NODE_CREATED, NODE_CLONED] {
            (cupti.cuptiEnableCallback)(1, subscriber, DOMAIN_RESOURCE, id);
        }
        // Registered after the driver's own handlers, it runs before them.
        libc::atexit(at_exit);
        let [has_kernels, ..] = enabled;
        has_kernels.then(record::devices_are_timed).ok_or(REFUSED)
    }
}

fn subscribe() -> Result<(Cupti, usize), &'static str> {
    let mut failure = MISSING;
    for cupti in candidates().into_iter().filter_map(Library::open).filter_map(Cupti::of) {
        let mut subscriber = 0;
        // SAFETY: see the module's rule.
        match unsafe { (cupti.cuptiSubscribe)(&mut subscriber, on_event, ptr::null_mut()) } {
            SUCCESS => return Ok((cupti, subscriber)),
            MULTIPLE_SUBSCRIBERS => return Err(HELD),
            _ => failure = REFUSED,
        }
    }
    Err(failure)
}

fn flush_with(flags: u32) {
    if let Some(cupti) = CUPTI.get().filter(|_| OWNER.load(Relaxed) == std::process::id()) {
        // SAFETY: see the module's rule.
        unsafe { (cupti.cuptiActivityFlushAll)(flags) };
    }
}

pub fn flush() {
    flush_with(0);
}

extern "C" fn at_exit() {
    flush_with(FLUSH_FORCED);
}

unsafe extern "C" fn on_event(_: *mut c_void, domain: c_int, id: u32, data: *const c_void) {
    let Some(cupti) = CUPTI.get() else { return };
    // SAFETY: see the module's rule; the domain says what the data is.
    shielded(|| unsafe {
        match domain {
            DOMAIN_DRIVER | DOMAIN_RUNTIME => on_call(cupti, &*data.cast()),
            DOMAIN_RESOURCE => {
                let descriptor = (*data.cast::<ResourceData>()).descriptor;
                match id {
                    _ if descriptor.is_null() => {}
                    MODULE_LOADED => on_module(&*descriptor.cast()),
                    _ => on_graph_node(cupti, id, &*descriptor.cast()),
                }
            }
            _ => {}
        }
    });
}

unsafe fn on_call(cupti: &Cupti, call: &CallbackData) {
    // SAFETY: see the module's rule.
    let name = calls::plain_name(unsafe { bytes(call.function_name) });
    if call.site != API_ENTER {
        if CALLS.exit(name) {
            flush();
        }
        return;
    }
    match name {
        b"cudaProfilerStart" | b"cuProfilerStart" => control::switch(true),
        b"cudaProfilerStop" | b"cuProfilerStop" => control::switch(false),
        // It takes the context's records with it.
        b"cudaDeviceReset" => flush(),
        _ => {}
    }
    CALLS.enter(name, call.correlation.into(), || {
        let mut now = 0;
        // SAFETY: see the module's rule.
        (unsafe { (cupti.cuptiGetTimestamp)(&mut now) } == SUCCESS).then_some(now)
    });
}

/// A kernel's record does not name its module, so each is kept, and `run` finds the kernel in them.
unsafe fn on_module(module: &ModuleData) {
    if !module.cubin.is_null() {
        // SAFETY: see the module's rule.
        kernscope_record::code::keep(unsafe {
            std::slice::from_raw_parts(module.cubin, module.size)
        });
    }
}

/// A replay has only the stack of the graph's launch, so each node keeps that of its capture.
unsafe fn on_graph_node(cupti: &Cupti, event: u32, graph: &GraphData) {
    let id_of = |node| {
        let mut id = 0;
        // SAFETY: see the module's rule.
        (unsafe { (cupti.cuptiGetGraphNodeId)(node, &mut id) } == SUCCESS).then_some(id)
    };
    let stack = match event {
        NODE_CREATED if !calls::is_instantiating() => record::stack(),
        NODE_CLONED => id_of(graph.original_node).and_then(|original| NODES.lock().get(original)),
        _ => None,
    };
    if let Some((stack, id)) = stack.zip(id_of(graph.node)) {
        NODES.lock().insert(id, stack);
    }
}

unsafe extern "C" fn lend_buffer(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    // SAFETY: see the module's rule. With no buffer, CUPTI counts the records as dropped.
    unsafe {
        *buffer = libc::malloc(BUFFER_SIZE).cast();
        (*size, *most_records) = (if (*buffer).is_null() { 0 } else { BUFFER_SIZE }, 0);
    }
}

unsafe extern "C" fn read_buffer(
    context: usize,
    stream: u32,
    buffer: *mut u8,
    _size: usize,
    used: usize,
) {
    let Some(cupti) = CUPTI.get() else { return };
    // SAFETY: see the module's rule. The buffer is ours again.
    shielded(|| unsafe {
        let (mut next, mut dropped) = (ptr::null(), 0);
        while used > 0 && (cupti.cuptiActivityGetNextRecord)(buffer, used, &mut next) == SUCCESS {
            if let Some((mut work, graph_node)) = records::read(next) {
                work.captured_at =
                    (graph_node != 0).then(|| NODES.lock().get(graph_node)).flatten();
                CALLS.finished(work);
            }
        }
        if (cupti.cuptiActivityGetNumDroppedRecords)(context, stream, &mut dropped) == SUCCESS
            && dropped > 0
        {
            record::warn_times(DROPPED, dropped as u64);
        }
        libc::free(buffer.cast());
    });
}
