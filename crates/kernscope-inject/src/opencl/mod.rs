//! OpenCL, as a layer of the ICD loader.
//!
//! Every OpenCL argument and result is an integer or a pointer, so a call is handled as a list of
//! words, and [`calls`] says what each one does.

mod calls;
mod dispatch;
mod enqueue;
mod lower;
mod memory;
mod pending;
mod pocl;
mod programs;
mod queues;

use std::ffi::c_void;
use std::{ptr, slice};

use dispatch::Dispatch;
pub use pending::wait_for_all;

const SUCCESS: i32 = 0;
const INVALID_VALUE: i32 = -30;

/// Answers a query in OpenCL's way.
///
/// # Safety
/// `value` is null or valid for `capacity` bytes, and `size` is null or valid.
unsafe fn answer<T>(with: &[T], capacity: usize, value: *mut c_void, size: *mut usize) -> i32 {
    let bytes = size_of_val(with);
    if !value.is_null() && capacity < bytes {
        return INVALID_VALUE;
    }
    // SAFETY: the caller's promise, and the check above.
    unsafe {
        if !value.is_null() {
            ptr::copy_nonoverlapping(with.as_ptr().cast::<u8>(), value.cast(), bytes);
        }
        if !size.is_null() {
            size.write(bytes);
        }
    }
    SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> i32 {
    const API_VERSION: u32 = 0x4240;
    const NAME: u32 = 0x4241;
    // SAFETY: the loader's arguments are those of any query.
    unsafe {
        match name {
            API_VERSION => answer(&[100u32], capacity, value, size),
            NAME => answer(b"kernscope\0", capacity, value, size),
            _ => INVALID_VALUE,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    count: u32,
    below: *const usize,
    our_count: *mut u32,
    ours: *mut *const usize,
) -> i32 {
    if below.is_null() || our_count.is_null() || ours.is_null() {
        return INVALID_VALUE;
    }
    // SAFETY: the loader's table has `count` entries.
    let mut table = unsafe { slice::from_raw_parts(below, count as usize) }.to_vec();
    let is_first_loader = lower::adopt(&table);
    // Platforms belong to one loader; every later call dispatches on its object, through any.
    for &(call, wrapper) in calls::wrapped::<Dispatch>()
        .iter()
        .filter(|(call, _)| is_first_loader || call.index > calls::index::clCreateContextFromType)
    {
        if let Some(entry) = table.get_mut(call.index).filter(|_| lower::has(call.index)) {
            *entry = wrapper as usize;
        }
    }
    // SAFETY: both are valid to write.
    unsafe { (*our_count, *ours) = (count, table.leak().as_ptr()) };
    SUCCESS
}

/// ocl-icd 2.3.5 drops a layer that lacks this.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    count: u32,
    below: *const usize,
    our_count: *mut u32,
    ours: *mut *const usize,
    _properties: *const u64,
) -> i32 {
    // SAFETY: the same arguments, with the same meaning.
    unsafe { clInitLayer(count, below, our_count, ours) }
}

#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    pending::wait_for_all();
    SUCCESS
}
