//! ROCTx's ranges, from either of its libraries.
//!
//! The SDK reports the calls of `librocprofiler-sdk-roctx`, but not those of the older `libroctx64`,
//! which PyTorch and many programs still link. So this library stands in front of the functions too.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks::{self as record, Category, Kind, Launch, shielded};
use kernscope_record::settings;

use crate::interpose::real;
use crate::ranges::Ranges;
use crate::{bytes, forward};

static REGION: Category = Category::new("ROCTx", "push", Kind::Region);
static SECTION: Category = Category::new("ROCTx", "range", Kind::Section);
static MARK: Category = Category::new("ROCTx", "mark", Kind::Mark);
static RANGES: Ranges = Ranges::new(&SECTION);

thread_local! {
    /// Whether a function here is calling the real one, which the SDK may report.
    static IS_PASSING_ON: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
enum RoctxEvent {
    Mark(*const c_char),
    Push(*const c_char),
    Pop,
    Start(*const c_char, u64),
    Stop(u64),
}

/// # Safety
/// The event's message is null or a string.
unsafe fn note(event: RoctxEvent) {
    if IS_PASSING_ON.get() || forward::is_forwarding() {
        return;
    }
    // SAFETY: the caller's promise.
    shielded(|| unsafe {
        match event {
            RoctxEvent::Mark(message) => record::mark(Launch::new(&MARK, bytes(message))),
            RoctxEvent::Push(message) => _ = record::begin(Launch::new(&REGION, bytes(message))),
            RoctxEvent::Pop => record::end_innermost(&REGION),
            RoctxEvent::Start(message, id) => RANGES.start(id, bytes(message).to_vec()),
            RoctxEvent::Stop(id) => RANGES.end(id),
        }
    });
}

/// `rocprofiler_callback_tracing_marker_api_data_t`.
#[repr(C)]
pub struct MarkerCall {
    size: u64,
    /// A message, or the id of a range.
    arguments: [usize; 2],
    result: u64,
}

/// # Safety
/// `marker` is the SDK's, during its callback for this operation.
pub unsafe fn on_marker(operation: c_int, marker: &MarkerCall, is_entry: bool) {
    let message = marker.arguments[0] as *const c_char;
    // rocprofiler_marker_core_api_id_t
    let event = match (operation, is_entry) {
        (0, true) => RoctxEvent::Mark(message),
        (1, false) => RoctxEvent::Push(message),
        (2, true) => RoctxEvent::Pop,
        (3, false) => RoctxEvent::Start(message, marker.result),
        (4, true) => RoctxEvent::Stop(marker.arguments[0] as u64),
        _ => return,
    };
    // SAFETY: the caller's promise.
    unsafe { note(event) };
}

/// Calls the real function, if the process has one.
macro_rules! pass_on {
    ($name:ident($($argument:ident: $type:ty)?) -> $result:ty) => {{
        let was_passing_on = IS_PASSING_ON.replace(true);
        let real = real!($name).optional::<unsafe extern "C" fn($($type)?) -> $result>();
        let result = real.map(|real| real($($argument)?));
        IS_PASSING_ON.set(was_passing_on);
        result
    }};
}

/// A program that links this library for its own scopes records only when it is asked to.
unsafe fn note_if_asked(event: RoctxEvent) {
    static IS_ASKED: OnceLock<bool> = OnceLock::new();
    if *IS_ASKED.get_or_init(settings::is_recording_asked_for) {
        // SAFETY: the caller's promise, as for `note`.
        unsafe { note(event) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxMarkA(message: *const c_char) {
    // SAFETY: roctx.h gives it this type, and the message is our caller's.
    unsafe {
        note_if_asked(RoctxEvent::Mark(message));
        pass_on!(roctxMarkA(message: *const c_char) -> ());
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePushA(message: *const c_char) -> c_int {
    // SAFETY: as in `roctxMarkA`.
    unsafe {
        let depth = pass_on!(roctxRangePushA(message: *const c_char) -> c_int);
        note_if_asked(RoctxEvent::Push(message));
        depth.unwrap_or(0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangePop() -> c_int {
    // SAFETY: as in `roctxMarkA`.
    unsafe {
        note_if_asked(RoctxEvent::Pop);
        pass_on!(roctxRangePop() -> c_int).unwrap_or(0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStartA(message: *const c_char) -> u64 {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    // SAFETY: as in `roctxMarkA`.
    unsafe {
        let id = pass_on!(roctxRangeStartA(message: *const c_char) -> u64);
        let id = id.unwrap_or_else(|| NEXT_ID.fetch_add(1, Relaxed));
        note_if_asked(RoctxEvent::Start(message, id));
        id
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn roctxRangeStop(id: u64) {
    // SAFETY: as in `roctxMarkA`.
    unsafe {
        note_if_asked(RoctxEvent::Stop(id));
        pass_on!(roctxRangeStop(id: u64) -> ());
    }
}
