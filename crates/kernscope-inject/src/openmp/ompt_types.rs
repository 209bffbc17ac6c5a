//! What all callbacks of the OpenMP tool interface have in common.

use std::ffi::{c_int, c_void};

/// `ompt_data_t *`.
pub type ToolData = *mut u64;
pub type Pointer = *const c_void;

pub const BEGIN: c_int = 1;
pub const END: c_int = 2;
