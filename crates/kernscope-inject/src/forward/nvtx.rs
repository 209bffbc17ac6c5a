//! Ranges for Nsight, or any NVTX tool, to which this library is a client like any program.

use std::env;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::{hooks as record, settings};

use super::c_string;
use crate::interpose::function_at;
use crate::library::Library;
use crate::nvtx_tables::{CALLBACKS_TABLE, CORE, CORE2, Callbacks, Slots};

const MISSING: &str = "Nothing was forwarded to NVTX, as no tool was listening; start the run under \
    one, as in `nsys profile kernscope run --forward nvtx -- ./app`";

const MARK: usize = 2;
const START: usize = 5;
const END: usize = 7;
const PUSH: usize = 9;
const POP: usize = 11;
/// Of the functions of `CORE`, and of `CORE2`. Id 0 is none.
const COUNT: usize = 16;

static FUNCTIONS: [[AtomicUsize; COUNT]; 2] = [const { [const { AtomicUsize::new(0) }; COUNT] }; 2];

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: extern "C" fn(u32),
}

extern "C" fn table_of(id: u32) -> *const Callbacks {
    const VERSION_TABLE: u32 = 3;
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), slots_of };
    static VERSION: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: 3,
        reserved: 0,
        set_tool_version: ignore,
    };
    match id {
        CALLBACKS_TABLE => &raw const CALLBACKS,
        VERSION_TABLE => (&raw const VERSION).cast(),
        _ => std::ptr::null(),
    }
}

/// Tools also ask for the tables that name CUDA's objects, and may insist on getting them.
unsafe extern "C" fn slots_of(module: c_int, slots: *mut Slots, count: *mut c_uint) -> c_int {
    let functions: &[AtomicUsize] = match module {
        CORE => &FUNCTIONS[0],
        CORE2 => &FUNCTIONS[1],
        _ => Vec::from_iter(std::iter::repeat_with(AtomicUsize::default).take(COUNT)).leak(),
    };
    let table: Vec<*mut usize> =
        functions.iter().map(AtomicUsize::as_ptr).chain([std::ptr::null_mut()]).collect();
    // SAFETY: each is null or valid to write.
    unsafe {
        slots.as_mut().into_iter().for_each(|slots| *slots = table.clone().leak().as_ptr());
        count.as_mut().into_iter().for_each(|count| *count = COUNT as c_uint);
    }
    1
}

/// The tool is in the variable if it was started inside `kernscope run`, and was moved if outside.
fn attach() -> Option<()> {
    let libraries = ["NVTX_INJECTION64_PATH", settings::NVTX_TOOL]
        .into_iter()
        .filter_map(|name| Library::open(env::var_os(name)?));
    let tool = libraries.into_iter().find(|library| !library.is_kernscope())?;
    type Initialise = unsafe extern "C" fn(extern "C" fn(u32) -> *const Callbacks) -> c_int;
    // SAFETY: NVTX gives the function this type.
    (unsafe { tool.function::<Initialise>(c"InitializeInjectionNvtx2")?(table_of) } != 0)
        .then_some(())
}

/// # Safety
/// `Function` is the type that NVTX gives the function of this id.
unsafe fn function<Function: Copy>(id: usize) -> Option<Function> {
    static IS_ATTACHED: OnceLock<Option<()>> = OnceLock::new();
    super::ASKED.get().filter(|asked| asked.nvtx)?;
    (*IS_ATTACHED.get_or_init(|| {
        attach().or_else(|| {
            record::warn(MISSING);
            None
        })
    }))?;
    // SAFETY: the caller's promise.
    unsafe { function_at(FUNCTIONS[0][id].load(Relaxed)) }
}

pub fn push(label: &CStr) {
    // SAFETY: it is `nvtxRangePushA`.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char) -> c_int>(PUSH)
            .map(|push| push(label.as_ptr()))
    };
}

pub fn pop() {
    // SAFETY: it is `nvtxRangePop`.
    unsafe { function::<unsafe extern "C" fn() -> c_int>(POP).map(|pop| pop()) };
}

pub fn mark(label: &[u8]) {
    // SAFETY: it is `nvtxMarkA`.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char)>(MARK)
            .inspect(|mark| mark(c_string(label).as_ptr()))
    };
}

/// The tool's id for the range, if there is a tool.
pub fn start(label: &[u8]) -> Option<u64> {
    // SAFETY: it is `nvtxRangeStartA`.
    unsafe {
        function::<unsafe extern "C" fn(*const c_char) -> u64>(START)
            .map(|start| start(c_string(label).as_ptr()))
    }
}

pub fn end(id: u64) {
    // SAFETY: it is `nvtxRangeEnd`.
    unsafe { function::<unsafe extern "C" fn(u64)>(END).inspect(|end| end(id)) };
}
