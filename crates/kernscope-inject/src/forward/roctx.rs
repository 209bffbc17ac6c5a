//! Ranges for rocprof.

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use kernscope_record::hooks as record;

use crate::library::Library;

const MISSING: &str = "Nothing was forwarded to ROCTx, as neither librocprofiler-sdk-roctx nor \
    libroctx64 was found; add ROCm's lib folder to LD_LIBRARY_PATH";
const NAMES: [&str; 4] = [
    "librocprofiler-sdk-roctx.so",
    "libroctx64.so",
    "/opt/rocm/lib/librocprofiler-sdk-roctx.so",
    "/opt/rocm/lib/libroctx64.so",
];

type PushAndPop = (unsafe extern "C" fn(*const c_char) -> c_int, unsafe extern "C" fn() -> c_int);

fn functions() -> Option<PushAndPop> {
    static FUNCTIONS: OnceLock<Option<PushAndPop>> = OnceLock::new();
    super::ASKED.get().filter(|asked| asked.roctx)?;
    *FUNCTIONS.get_or_init(|| {
        // SAFETY: roctx.h gives the functions these types.
        let find = |library: Library| unsafe {
            library.function(c"roctxRangePushA").zip(library.function(c"roctxRangePop"))
        };
        NAMES.into_iter().filter_map(Library::open).find_map(find).or_else(|| {
            record::warn(MISSING);
            None
        })
    })
}

pub fn push(label: &CStr) {
    // SAFETY: it takes a string.
    functions().inspect(|(push, _)| _ = unsafe { push(label.as_ptr()) });
}

pub fn pop() {
    // SAFETY: it takes nothing.
    functions().inspect(|(_, pop)| _ = unsafe { pop() });
}
