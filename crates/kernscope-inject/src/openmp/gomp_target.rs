//! gcc's target constructs. libgomp does not say what it moves, so these have times but no sizes.
//!
//! Each has the signature that it has in libgomp, and passes its arguments on to that: the rule
//! of every `unsafe` block here.

use std::cell::Cell;
use std::ffi::{c_int, c_uint, c_void};
use std::mem::transmute;

use kernscope_record::hooks::{self as record, Hint, Launch};

use super::gomp::Body;
use super::{ENTER_DATA_NAME, EXIT_DATA_NAME, TARGET, TARGET_CALL, TARGET_NAME, UPDATE_NAME};
use crate::interpose::real;

const NOWAIT: c_uint = 1;
const EXIT_DATA: c_uint = 2;
const DEFERRED: &str = "libgomp does not tell when a `target nowait` region runs, so only the call \
    that queued it was timed";

type List = *mut c_void;

thread_local! {
    /// The end of a data region has no argument to tell its module by.
    static LAST_DATA_REGION: Cell<usize> = const { Cell::new(0) };
}

/// `$caller` is an address in the calling module, such as its constant list of map kinds.
macro_rules! timed {
    ($name:ident($($argument:ident: $type:ty),*) from $caller:expr => $launch:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) {
            let real = real!($name).for_caller($caller);
            let token = record::begin($launch).token;
            // SAFETY: see the module's rule.
            unsafe { transmute::<usize, unsafe extern "C-unwind" fn($($type),*)>(real)($($argument),*) };
            record::end(token);
        }
    };
}

timed! {
    GOMP_target_ext(
        device: c_int, body: Body, count: usize, addresses: List, sizes: List, kinds: List,
        flags: c_uint, depend: List, arguments: List
    ) from body as usize => target(body, flags)
}
timed! {
    GOMP_target_data_ext(device: c_int, count: usize, addresses: List, sizes: List, kinds: List)
    from { LAST_DATA_REGION.set(kinds.addr()); kinds.addr() } => data(ENTER_DATA_NAME)
}
timed! { GOMP_target_end_data() from LAST_DATA_REGION.get() => data(EXIT_DATA_NAME) }
timed! {
    GOMP_target_update_ext(
        device: c_int, count: usize, addresses: List, sizes: List, kinds: List, flags: c_uint,
        depend: List
    ) from kinds.addr() => data(UPDATE_NAME)
}
timed! {
    GOMP_target_enter_exit_data(
        device: c_int, count: usize, addresses: List, sizes: List, kinds: List, flags: c_uint,
        depend: List
    ) from kinds.addr() => data(if flags & EXIT_DATA == 0 { ENTER_DATA_NAME } else { EXIT_DATA_NAME })
}

fn target(body: Body, flags: c_uint) -> Launch<'static> {
    let launch = if flags & NOWAIT == 0 {
        Launch::new(&TARGET, TARGET_NAME)
    } else {
        record::warn(DEFERRED);
        Launch::new(&TARGET_CALL, b"omp target nowait")
    };
    Launch { hint: Hint::outlined(body as usize), ..launch }
}

fn data(name: &'static [u8]) -> Launch<'static> {
    Launch::new(&TARGET_CALL, name)
}
