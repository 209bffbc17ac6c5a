//! The tables through which an NVTX client and a tool meet. This library is both.

use std::ffi::{c_int, c_uint};

pub const CALLBACKS_TABLE: u32 = 1;
pub const CORE: c_int = 1;
pub const CORE2: c_int = 5;

/// Pointers to the slots of a client's functions, by callback id.
pub type Slots = *const *mut usize;

#[repr(C)]
pub struct Callbacks {
    pub size: usize,
    pub slots_of:
        unsafe extern "C" fn(module: c_int, slots: *mut Slots, count: *mut c_uint) -> c_int,
}
