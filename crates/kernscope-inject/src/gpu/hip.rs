//! HIP and ROCTx, as a tool of rocprofiler-sdk, with the layouts of its versions 0.5 and 1.0.
//!
//! Every pointer that the SDK passes is valid for the call, as its headers say, and each of its
//! functions is called as they say: the rule of the `unsafe` blocks here.

use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::{ptr, slice};

use kernscope_record::code::ModuleId;
use kernscope_record::hooks::{
    self as record, Category, ForkSafe, Kind, Lane, Launch, Role, Shape, shielded,
};

use super::calls::{self, Calls, DROPPED, Work};
use super::code_object::Loaded;
use crate::interpose::exported_function;
use crate::ranges::Ranges;
use crate::{bytes, control, forward};

static API: Category = Category::new("HIP", "call", Kind::Api);
static KERNEL: Category = Category::kernel("HIP", "kernel", Role::CarriesOut);
static COPY: Category = Category::new("HIP", "copy", Kind::Copy);
static REGION: Category = Category::new("ROCTx", "push", Kind::Region);
static SECTION: Category = Category::new("ROCTx", "range", Kind::Section);
static MARK: Category = Category::new("ROCTx", "mark", Kind::Mark);
static CALLS: Calls = Calls::new(&API);
static RANGES: Ranges = Ranges::new(&SECTION);

const REFUSED: &str = "HIP kernels were not recorded, as rocprofiler-sdk would not start";
const SUCCESS: c_int = 0;
const ENTER: c_int = 1;

// rocprofiler_callback_tracing_kind_t
const ON_HIP_CALL: c_int = 5;
const ON_MARKER: c_int = 7;
const ON_CONTROL: c_int = 8;
const ON_CODE_OBJECT: c_int = 10;
// rocprofiler_buffer_tracing_kind_t
const COPIES: u32 = 10;
const DISPATCHES: u32 = 11;

/// `rocprofiler_callback_tracing_record_t`. The correlation id gained a third word in 1.0.
#[repr(C)]
struct Event<const WORDS: usize> {
    context_and_thread: [u64; 2],
    correlation: [u64; WORDS],
    kind: c_int,
    operation: c_int,
    phase: c_int,
    payload: *const u8,
}

#[repr(C)]
struct Marker {
    size: u64,
    /// A message, or the id of a range.
    arguments: [usize; 2],
    result: u64,
}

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
struct Header {
    category: u32,
    kind: u32,
    payload: *const u8,
}

/// What dispatches and copies both begin with.
#[repr(C)]
struct Record<Rest> {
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
struct Dispatch {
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
struct Transfer {
    agents: [u64; 2],
    bytes: u64,
}

#[repr(C)]
struct Tool {
    size: usize,
    initialise: unsafe extern "C" fn(usize, usize) -> c_int,
    finalise: extern "C" fn(usize),
    /// The SDK's version.
    data: usize,
}

struct Sdk {
    buffer: u64,
    flush: unsafe extern "C" fn(u64) -> c_int,
    timestamp: unsafe extern "C" fn(*mut u64) -> c_int,
    name_of: unsafe extern "C" fn(c_int, c_int, *mut *const c_char, *mut u64) -> c_int,
}

#[derive(Default)]
struct Known {
    /// Each kernel's name, registers and code object.
    kernels: HashMap<u64, (Vec<u8>, u32, Option<ModuleId>)>,
    code_objects: HashMap<u64, ModuleId>,
    /// Devices and queues have opaque handles, and are numbered as they are first seen.
    agents: Vec<u64>,
    queues: Vec<u64>,
}

static SDK: OnceLock<Sdk> = OnceLock::new();
static KNOWN: ForkSafe<Known> = ForkSafe::new();

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_configure(
    version: u32,
    _text: usize,
    _priority: u32,
    _client: usize,
) -> *mut Tool {
    extern "C" fn finalise(_: usize) {
        flush();
    }
    Box::leak(Box::new(Tool {
        size: size_of::<Tool>(),
        initialise,
        finalise,
        data: version as usize,
    }))
}

unsafe extern "C" fn initialise(_finalise_early: usize, version: usize) -> c_int {
    // SAFETY: the SDK is calling, so it is loaded.
    match shielded(|| unsafe { start(version) }).flatten() {
        Some(()) => record::devices_are_timed(),
        None => record::warn(REFUSED),
    }
    SUCCESS
}

unsafe fn start(version: usize) -> Option<()> {
    type OnBuffer = unsafe extern "C" fn(u64, u64, *const *const Header, usize, usize, u64);
    type Create =
        unsafe extern "C" fn(u64, usize, usize, c_int, OnBuffer, usize, *mut u64) -> c_int;
    type Watch = unsafe extern "C" fn(u64, c_int, usize, usize, *const (), usize) -> c_int;
    type Buffer = unsafe extern "C" fn(u64, u32, usize, usize, u64) -> c_int;
    const LOSSLESS: c_int = 2;
    const SIZE: usize = 1 << 20;
    let check = |status| (status == SUCCESS).then_some(());
    let callback =
        if version >= 10_000 { on_event::<3> as *const () } else { on_event::<2> as *const () };
    let (mut context, mut buffer) = (0, 0);
    // SAFETY: see the module's rule.
    unsafe {
        check(exported_function::<unsafe extern "C" fn(*mut u64) -> c_int>(
            c"rocprofiler_create_context",
        )?(&mut context))?;
        check(exported_function::<Create>(c"rocprofiler_create_buffer")?(
            context,
            SIZE,
            SIZE / 2,
            LOSSLESS,
            on_buffer,
            0,
            &mut buffer,
        ))?;
        let watch: Watch = exported_function(c"rocprofiler_configure_callback_tracing_service")?;
        for kind in [ON_CODE_OBJECT, ON_HIP_CALL, ON_MARKER, ON_CONTROL] {
            check(watch(context, kind, 0, 0, callback, kind as usize))?;
        }
        for kind in [DISPATCHES, COPIES] {
            check(exported_function::<Buffer>(c"rocprofiler_configure_buffer_tracing_service")?(
                context, kind, 0, 0, buffer,
            ))?;
        }
        let _ = SDK.set(Sdk {
            buffer,
            flush: exported_function(c"rocprofiler_flush_buffer")?,
            timestamp: exported_function(c"rocprofiler_get_timestamp")?,
            name_of: exported_function(c"rocprofiler_query_callback_tracing_kind_operation_name")?,
        });
        check(exported_function::<unsafe extern "C" fn(u64) -> c_int>(
            c"rocprofiler_start_context",
        )?(context))
    }
}

pub fn flush() {
    // SAFETY: see the module's rule.
    SDK.get().inspect(|sdk| _ = unsafe { (sdk.flush)(sdk.buffer) });
}

unsafe extern "C" fn on_event<const WORDS: usize>(
    event: Event<WORDS>,
    _per_call: usize,
    kind: usize,
) {
    const LOAD: c_int = 1;
    const KERNEL_SYMBOL: c_int = 2;
    const RESUME: c_int = 1;
    // Under a layout that has changed again, the kind would not be where it is expected.
    let Some(sdk) = SDK.get().filter(|_| event.kind as usize == kind) else { return };
    // SAFETY: see the module's rule; the kind and the operation say what the payload is.
    shielded(|| unsafe {
        match (event.kind, event.phase == ENTER) {
            (ON_HIP_CALL, is_entry) => {
                on_call(sdk, event.operation, event.correlation[0], is_entry)
            }
            (ON_MARKER, is_entry) if !forward::is_forwarding() => {
                on_marker(event.operation, &*event.payload.cast(), is_entry)
            }
            (ON_CONTROL, true) => control::switch(event.operation == RESUME),
            (ON_CODE_OBJECT, true) if event.operation == KERNEL_SYMBOL => {
                let symbol = &*event.payload.cast::<KernelSymbol>();
                let name = bytes(symbol.name);
                let name = name.strip_suffix(b".kd").unwrap_or(name).to_vec();
                let mut known = KNOWN.lock();
                let module = known.code_objects.get(&symbol.code_object).copied();
                known.kernels.insert(symbol.kernel, (name, symbol.vector_registers, module));
            }
            (ON_CODE_OBJECT, true) if event.operation == LOAD => {
                let loaded = &*event.payload.cast::<Loaded>();
                let kept = loaded.keep().map(|module| (loaded.id, module));
                KNOWN.lock().code_objects.extend(kept);
            }
            _ => {}
        }
    });
}

unsafe fn on_call(sdk: &Sdk, operation: c_int, correlation: u64, is_entry: bool) {
    let (mut name, mut now) = (ptr::null(), 0);
    // SAFETY: see the module's rule.
    unsafe {
        (sdk.name_of)(ON_HIP_CALL, operation, &mut name, ptr::null_mut());
        let name = calls::plain_name(bytes(name));
        if is_entry {
            CALLS
                .enter(name, correlation, || ((sdk.timestamp)(&mut now) == SUCCESS).then_some(now));
        } else if CALLS.exit(name) {
            flush();
        }
    }
}

unsafe fn on_marker(operation: c_int, marker: &Marker, is_entry: bool) {
    // SAFETY: see the module's rule; it is called only for the operations that have a message.
    let message = || unsafe { bytes(marker.arguments[0] as *const c_char) };
    // rocprofiler_marker_core_api_id_t
    match (operation, is_entry) {
        (0, true) => record::mark(Launch::new(&MARK, message())),
        (1, false) => _ = record::begin(Launch::new(&REGION, message())),
        (2, true) => record::end_innermost(&REGION),
        (3, false) => RANGES.start(marker.result, message().to_vec()),
        (4, true) => RANGES.end(marker.arguments[0] as u64),
        _ => {}
    }
}

unsafe extern "C" fn on_buffer(
    _context: u64,
    _buffer: u64,
    headers: *const *const Header,
    count: usize,
    _: usize,
    dropped: u64,
) {
    const TRACING: u32 = 1;
    // SAFETY: see the module's rule; the header says what the payload is.
    shielded(|| unsafe {
        let headers = if count == 0 { &[] } else { slice::from_raw_parts(headers, count) };
        for header in headers.iter().filter_map(|header| header.as_ref()) {
            match (header.category, header.kind) {
                (TRACING, DISPATCHES) => on_dispatch(&*header.payload.cast()),
                (TRACING, COPIES) => on_copy(&*header.payload.cast()),
                _ => {}
            }
        }
        if dropped > 0 {
            record::warn_times(DROPPED, dropped);
        }
    });
}

impl<Rest> Record<Rest> {
    fn finished(&self, launch: Launch, shape: Shape, lane: Lane, module: Option<ModuleId>) {
        CALLS.finished(Work {
            correlation: self.correlation[0],
            launch,
            start_ns: self.start,
            end_ns: self.end,
            shape,
            lane,
            captured_at: None,
            module,
        });
    }
}

fn on_dispatch(record: &Record<Dispatch>) {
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
    let shape = Shape {
        grid: std::array::from_fn(|axis| {
            dispatch.grid[axis].div_ceil(dispatch.workgroup[axis].max(1)).into()
        }),
        block: dispatch.workgroup,
        registers,
        shared_bytes: dispatch.group_bytes,
        local_bytes: dispatch.private_bytes,
    };
    record.finished(Launch::new(&KERNEL, &name), shape, lane, module);
}

/// From 1.
fn number(seen: &mut Vec<u64>, handle: u64) -> u32 {
    if !seen.contains(&handle) {
        seen.push(handle);
    }
    seen.iter().take_while(|&&other| other != handle).count() as u32 + 1
}

fn on_copy(record: &Record<Transfer>) {
    // rocprofiler_memory_copy_operation_t
    let name = match record.operation {
        1 => "copy host to host",
        2 => "copy host to device",
        3 => "copy device to host",
        4 => "copy device to device",
        _ => "copy",
    };
    let launch = Launch { bytes: record.rest.bytes, ..Launch::new(&COPY, name.as_bytes()) };
    record.finished(launch, Shape::default(), Lane::default(), None);
}
