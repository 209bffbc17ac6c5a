//! What instrumented code looks up by name.

use std::ptr;

use kernscope_record::interface::{INTERFACE, Interface};
use kernscope_record::{hooks, settings};

/// Null unless a recording is asked for, so that loading the library does not start one.
#[unsafe(no_mangle)]
extern "C" fn kernscope_get_interface() -> *const Interface {
    if settings::is_recording_asked_for() { &raw const INTERFACE } else { ptr::null() }
}

/// It needs no recording.
#[unsafe(no_mangle)]
unsafe extern "C" fn kernscope_get_site_name(
    skip: *const std::ffi::c_char,
) -> *const std::ffi::c_char {
    // SAFETY: it is null or a string.
    unsafe { (INTERFACE.site_name)(skip) }
}

/// Brings in the device times and the names that are still to come, for a report on a running program.
#[unsafe(no_mangle)]
extern "C" fn kernscope_flush() {
    hooks::shielded(crate::opencl::wait_for_all);
    hooks::shielded(crate::gpu::flush);
    hooks::shielded(crate::languages::julia::name_sampled_code);
}
