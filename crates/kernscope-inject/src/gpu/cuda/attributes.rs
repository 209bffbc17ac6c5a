//! Asks the driver for the attributes from which a GPU's peak follows.

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::hooks as record;

use crate::gpu::calls;
use crate::interpose::exported_function;
use crate::library::{Library, loaded_path};

/// The values of `CUdevice_attribute`, in the order in which a recording has them.
const ATTRIBUTES: [(&str, c_int); 6] = [
    ("COMPUTE_CAPABILITY_MAJOR", 75),
    ("COMPUTE_CAPABILITY_MINOR", 76),
    ("MULTIPROCESSOR_COUNT", 16),
    ("CLOCK_RATE", 13),
    ("MEMORY_CLOCK_RATE", 36),
    ("GLOBAL_MEMORY_BUS_WIDTH", 37),
];

/// Describes each device that has done work, once the program has declared any. The driver must
/// not be called from CUPTI's callback for a buffer, so this follows a flush.
pub fn describe_used_devices() {
    static DESCRIBED: AtomicU64 = AtomicU64::new(0);
    if record::has_declared_work() {
        let used = calls::used_devices();
        let new = used & !DESCRIBED.fetch_or(used, Relaxed);
        for device in (0..64).filter(|device| new >> device & 1 == 1) {
            calls::unrecorded(|| describe(device));
        }
    }
}

/// What the driver does not tell is 0, or empty.
fn describe(device: c_int) {
    type GetAttribute = unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int;
    type GetName = unsafe extern "C" fn(*mut u8, c_int, c_int) -> c_int;
    let mut name = [0; 256];
    // SAFETY: cuda.h gives the functions these types. Each writes no more than it has room for, or
    // fails and writes nothing.
    let attributes = unsafe {
        driver_function::<GetName>(c"cuDeviceGetName")
            .map(|get| get(name.as_mut_ptr(), name.len() as c_int - 1, device));
        let get = driver_function::<GetAttribute>(c"cuDeviceGetAttribute");
        ATTRIBUTES.map(|(_, attribute)| {
            let mut value = 0;
            get.map(|get| get(&mut value, attribute, device));
            value.try_into().unwrap_or(0)
        })
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    record::describe_device("CUDA", name.to_bytes(), &attributes);
}

/// # Safety
/// `Function` is the function's type.
unsafe fn driver_function<Function: Copy>(name: &CStr) -> Option<Function> {
    // CUDA's runtime opens the driver for itself alone.
    let driver = loaded_path("libcuda.so").and_then(Library::open);
    // SAFETY: the caller's promise.
    unsafe { driver.and_then(|it| it.function(name)).or_else(|| exported_function(name)) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::header_check::{assert_in_c, python_packages};

    #[test]
    fn the_attributes_are_those_of_the_header() {
        let facts =
            ATTRIBUTES.map(|(name, it)| (format!("CU_DEVICE_ATTRIBUTE_{name}"), it as usize));
        for toolkit in ["cu13", "cuda_runtime"] {
            let headers = python_packages().join("nvidia").join(toolkit).join("include");
            assert_in_c(&[headers], "#include <cuda.h>", &facts);
        }
    }
}
