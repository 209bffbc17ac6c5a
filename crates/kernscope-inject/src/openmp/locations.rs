//! Reads the source location that clang's code passes to libomp and libomptarget.
//!
//! The tool interface gives only a return address, which has line 0 for a target region and
//! belongs to the caller for a region in tail position. These entry points note the location and
//! then jump to the real ones, so that variadic arguments and the return address stay as they are.

use std::ffi::c_char;

use kernscope_record::hooks::Hint;

use super::{ANNOUNCED, Announced};
use crate::interpose::{Real, real};

/// libomp's `ident_t`.
#[repr(C)]
struct Ident {
    reserved: [i32; 4],
    text: *const c_char,
}

/// Announces the construct, and returns the real entry point.
///
/// # Safety
/// `location` is null or valid, as libomp requires.
unsafe fn announce(real: &Real, location: *const Ident, body: usize) -> usize {
    // SAFETY: the caller's promise. The text is a constant of the same module.
    let pragma =
        unsafe { location.as_ref().map(|location| Hint::outlined(body).at(location.text)) };
    // libomp calls some of these itself, on its way to the event that has been announced.
    let is_internal = body == 0
        && match ANNOUNCED.get() {
            Announced::Pragma(earlier) => Some(earlier.without_body()) == pragma,
            Announced::Ignore => true,
            Announced::Nothing => false,
        };
    if !is_internal {
        // libomp starts its own team of helper threads with no location.
        let unlocated = if body == 0 { Announced::Nothing } else { Announced::Ignore };
        ANNOUNCED.set(pragma.map_or(unlocated, Announced::Pragma));
    }
    real.for_caller(if body == 0 { location.addr() } else { body })
}

macro_rules! entry_points {
    ($has_body:literal: $($name:ident),+) => {$(
        const _: () = {
            unsafe extern "C" fn note(location: *const Ident, _: usize, third: usize) -> usize {
                // SAFETY: these are the entry point's own first arguments.
                unsafe { announce(real!($name), location, if $has_body { third } else { 0 }) }
            }

            crate::arch::jump_after!($name, note);
        };
    )+};
}

entry_points! { true: __kmpc_fork_call, __kmpc_fork_call_if, __kmpc_fork_teams }
entry_points! {
    false:
    __kmpc_serialized_parallel,
    __tgt_target_kernel,
    __tgt_target_data_begin_mapper,
    __tgt_target_data_end_mapper,
    __tgt_target_data_update_mapper,
    __tgt_target_data_begin_nowait_mapper,
    __tgt_target_data_end_nowait_mapper,
    __tgt_target_data_update_nowait_mapper
}
