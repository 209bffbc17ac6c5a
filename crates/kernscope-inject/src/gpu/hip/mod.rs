//! HIP and ROCTx, as a tool of rocprofiler-sdk, with the layouts of its versions 0.5 and 1.0.
//!
//! Every pointer that the SDK passes is valid for the call, as its headers say, and each of its
//! functions is called as they say: the rule of the `unsafe` blocks here.

mod loading;
mod memory;
mod records;
mod roctx;

use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{process, ptr, slice};

use kernscope_record::hooks::{self as record, Category, shielded};

use super::calls::Calls;
use super::functions::{ApiFunction, Functions, Purpose, calls_of};
use crate::interpose::exported_function;
use crate::{bytes, control};
use records::{COPIES, DISPATCHES, RecordHeader};

static API: Category = calls_of("HIP");
static CALLS: Calls = Calls::new(&API, device_now, flush);
static FUNCTIONS: Functions = Functions::new();

const REFUSED: &str = "HIP kernels were not recorded, as rocprofiler-sdk would not start";
const SUCCESS: c_int = 0;
const ENTER: c_int = 1;

// rocprofiler_callback_tracing_kind_t
const ON_HIP_CALL: c_int = 5;
const ON_MARKER: c_int = 7;
const ON_CONTROL: c_int = 8;
const ON_CODE_OBJECT: c_int = 10;
const ON_DISPATCH: c_int = 12;
const ON_COPY: c_int = 13;
// rocprofiler_kernel_dispatch_operation_t
const ENQUEUE: c_int = 1;

/// `rocprofiler_callback_tracing_record_t`. The correlation id gained a third word in 1.0.
#[repr(C)]
struct HipCallback<const WORDS: usize> {
    context_and_thread: [u64; 2],
    correlation: [u64; WORDS],
    kind: c_int,
    operation: c_int,
    phase: c_int,
    payload: *const u8,
}

#[repr(C)]
struct RocprofilerTool {
    size: usize,
    initialise: unsafe extern "C" fn(usize, usize) -> c_int,
    finalise: extern "C" fn(usize),
    /// The SDK's version.
    data: usize,
}

struct Sdk {
    /// A forked child lacks the threads that a flush waits for.
    process: u32,
    buffer: u64,
    flush: unsafe extern "C" fn(u64) -> c_int,
    timestamp: unsafe extern "C" fn(*mut u64) -> c_int,
    name_of: unsafe extern "C" fn(c_int, c_int, *mut *const c_char, *mut u64) -> c_int,
}

static SDK: OnceLock<Sdk> = OnceLock::new();
/// The SDK prints an error for a flush after its end.
static IS_OVER: AtomicBool = AtomicBool::new(false);

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_configure(
    version: u32,
    _text: usize,
    _priority: u32,
    _client: usize,
) -> *mut RocprofilerTool {
    extern "C" fn finalise(_: usize) {
        CALLS.timer.stop();
        flush();
        IS_OVER.store(true, Relaxed);
    }
    Box::leak(Box::new(RocprofilerTool {
        size: size_of::<RocprofilerTool>(),
        initialise,
        finalise,
        data: version as usize,
    }))
}

unsafe extern "C" fn initialise(_finalise_early: usize, version: usize) -> c_int {
    // SAFETY: the SDK is calling, so it is loaded.
    match shielded(|| unsafe { start(version) }).flatten() {
        Some(()) => record::devices_are_timed(),
        None => record::lose_device_work(REFUSED, 1),
    }
    SUCCESS
}

unsafe fn start(version: usize) -> Option<()> {
    type OnBuffer = unsafe extern "C" fn(u64, u64, *const *const RecordHeader, usize, usize, u64);
    type NewContext = unsafe extern "C" fn(*mut u64) -> c_int;
    type NewBuffer =
        unsafe extern "C" fn(u64, usize, usize, c_int, OnBuffer, usize, *mut u64) -> c_int;
    type Watch = unsafe extern "C" fn(u64, c_int, *const c_int, usize, *const (), usize) -> c_int;
    type Collect = unsafe extern "C" fn(u64, u32, usize, usize, u64) -> c_int;
    type Start = unsafe extern "C" fn(u64) -> c_int;
    const LOSSLESS: c_int = 2;
    const SIZE: usize = 1 << 20;
    let check = |status| (status == SUCCESS).then_some(());
    let callback =
        if version >= 10_000 { on_event::<3> as *const () } else { on_event::<2> as *const () };
    let (mut context, mut buffer) = (0, 0);
    // SAFETY: see the module's rule.
    unsafe {
        let new_context: NewContext = exported_function(c"rocprofiler_create_context")?;
        let new_buffer: NewBuffer = exported_function(c"rocprofiler_create_buffer")?;
        let watch: Watch = exported_function(c"rocprofiler_configure_callback_tracing_service")?;
        let collect: Collect = exported_function(c"rocprofiler_configure_buffer_tracing_service")?;
        check(new_context(&mut context))?;
        check(new_buffer(context, SIZE, SIZE / 2, LOSSLESS, on_buffer, 0, &mut buffer))?;
        let sdk = Sdk {
            process: process::id(),
            buffer,
            flush: exported_function(c"rocprofiler_flush_buffer")?,
            timestamp: exported_function(c"rocprofiler_get_timestamp")?,
            name_of: exported_function(c"rocprofiler_query_callback_tracing_kind_operation_name")?,
        };
        // No operations stand for all.
        let watched: [(c_int, &[c_int]); 6] = [
            (ON_HIP_CALL, &sdk.calls_worth_watching()),
            (ON_DISPATCH, &[ENQUEUE]),
            (ON_COPY, &[]),
            (ON_CODE_OBJECT, &[]),
            (ON_MARKER, &[]),
            (ON_CONTROL, &[]),
        ];
        for (kind, only) in watched {
            check(watch(context, kind, only.as_ptr(), only.len(), callback, kind as usize))?;
        }
        for kind in [DISPATCHES, COPIES] {
            check(collect(context, kind, 0, 0, buffer))?;
        }
        let _ = SDK.set(sdk);
        check(exported_function::<Start>(c"rocprofiler_start_context")?(context))
    }
}

impl Sdk {
    fn symbol(&self, operation: c_int) -> &'static [u8] {
        let mut name = ptr::null();
        // SAFETY: see the module's rule. The name is a constant.
        unsafe {
            (self.name_of)(ON_HIP_CALL, operation, &mut name, ptr::null_mut());
            bytes(name)
        }
    }

    /// The SDK does not even wrap the others. None, if it cannot be told to leave any out.
    fn calls_worth_watching(&self) -> Vec<c_int> {
        type Visit = extern "C" fn(c_int, c_int, &mut Vec<c_int>) -> c_int;
        type Iterate = unsafe extern "C" fn(c_int, Visit, &mut Vec<c_int>) -> c_int;
        /// Some versions have more functions than their filter has bits.
        const FILTER_BITS: c_int = 512;
        extern "C" fn note(_kind: c_int, operation: c_int, all: &mut Vec<c_int>) -> c_int {
            all.push(operation);
            0
        }
        let mut all = Vec::new();
        // SAFETY: see the module's rule.
        unsafe {
            exported_function::<Iterate>(c"rocprofiler_iterate_callback_tracing_kind_operations")
                .map(|iterate| iterate(ON_HIP_CALL, note, &mut all));
        }
        if all.iter().any(|&id| id >= FILTER_BITS) {
            return Vec::new();
        }
        all.retain(|&id| ApiFunction::named(self.symbol(id)).purpose != Purpose::Trivial);
        all
    }
}

pub fn flush() {
    if let Some(sdk) = SDK.get().filter(|it| it.process == process::id() && !IS_OVER.load(Relaxed))
    {
        // SAFETY: see the module's rule.
        unsafe { (sdk.flush)(sdk.buffer) };
    }
}

fn device_now() -> u64 {
    let mut now = 0;
    // SAFETY: see the module's rule.
    SDK.get().inspect(|sdk| _ = unsafe { (sdk.timestamp)(&mut now) });
    now
}

unsafe extern "C" fn on_event<const WORDS: usize>(
    event: HipCallback<WORDS>,
    _per_call: usize,
    kind: usize,
) {
    const RESUME: c_int = 1;
    // Under a layout that has changed again, the kind would not be where it is expected.
    let Some(sdk) = SDK.get().filter(|_| event.kind as usize == kind) else { return };
    let (operation, correlation) = (event.operation, event.correlation[0] as u32);
    // SAFETY: see the module's rule; the kind and the operation say what the payload is.
    shielded(|| unsafe {
        match (event.kind, event.phase == ENTER) {
            (ON_HIP_CALL, is_entry) => {
                on_call(sdk, operation, correlation, is_entry, event.payload)
            }
            // These come on the launching thread, for OpenMP's work too, which bypasses HIP.
            (ON_DISPATCH, true) if operation == ENQUEUE => CALLS.submitted(correlation, true),
            (ON_COPY, true) => CALLS.submitted(correlation, false),
            (ON_MARKER, is_entry) => roctx::on_marker(operation, &*event.payload.cast(), is_entry),
            (ON_CONTROL, true) => control::switch(operation == RESUME),
            (ON_CODE_OBJECT, true) => records::on_code_object(operation, event.payload),
            _ => {}
        }
    });
}

unsafe fn on_call(
    sdk: &Sdk,
    operation: c_int,
    correlation: u32,
    is_entry: bool,
    payload: *const u8,
) {
    let function = FUNCTIONS.get(operation as u32, || sdk.symbol(operation));
    match function.purpose {
        Purpose::Trivial => {}
        // SAFETY: see the module's rule.
        Purpose::Memory | Purpose::Teardown => unsafe {
            match is_entry {
                true => memory::on_entry(&CALLS, function, correlation, payload),
                false => _ = memory::on_exit(&CALLS, function, payload),
            }
        },
        // What is awaited is each dispatch, so a call's status does not matter.
        _ if is_entry => CALLS.enter(function, correlation, false),
        _ => CALLS.exit(|| true),
    }
}

unsafe extern "C" fn on_buffer(
    _context: u64,
    _buffer: u64,
    headers: *const *const RecordHeader,
    count: usize,
    _: usize,
    dropped_so_far: u64,
) {
    static DROPPED: AtomicU64 = AtomicU64::new(0);
    // SAFETY: see the module's rule.
    shielded(|| unsafe {
        let headers = if count == 0 { &[] } else { slice::from_raw_parts(headers, count) };
        for header in headers.iter().filter_map(|header| header.as_ref()) {
            records::read(header, |work| CALLS.finished(work));
        }
        CALLS.dropped(dropped_so_far.saturating_sub(DROPPED.fetch_max(dropped_so_far, Relaxed)));
    });
}
