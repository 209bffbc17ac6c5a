//! HIP's calls that get and free memory.

use std::cell::Cell;
use std::ffi::c_int;

use crate::gpu::calls::Calls;
use crate::gpu::functions::ApiFunction;
use crate::gpu::memory::{self, GpuSpaces, ReturnedCall};
use crate::gpu::memory_calls::MemoryCall;

const SPACES: GpuSpaces =
    GpuSpaces { device: "HIP device", managed: "HIP managed", pinned: "HIP pinned" };
/// The size of `rocprofiler_hip_api_retval_t`, which ends the payload. Before it are the payload's
/// own size and a union of all functions' parameters, which may grow.
const RESULT_SIZE: usize = 24;
const LEAST_PAYLOAD_SIZE: usize = 8 + 32 + RESULT_SIZE;

thread_local! {
    static DEVICE: Cell<u32> = const { Cell::new(0) };
}

/// # Safety
/// `payload` is null, or the SDK's `rocprofiler_callback_tracing_hip_api_data_t` for `function`.
#[inline(never)]
pub unsafe fn on_entry(calls: &'static Calls, function: ApiFunction, id: u32, payload: *const u8) {
    // SAFETY: the caller's promise.
    unsafe {
        let parameters = if payload.is_null() { payload } else { payload.add(8) };
        memory::on_entry(function.name, parameters.cast(), || calls.enter(function, id, false));
    }
}

/// # Safety
/// As for [`on_entry`].
#[inline(never)]
pub unsafe fn on_exit(calls: &Calls, function: ApiFunction, payload: *const u8) -> Option<()> {
    let span = memory::time_exit(|| calls.exit(|| true));
    let effect = MemoryCall::of(function.name).filter(|_| span.is_some())?;
    // SAFETY: the caller's promise.
    unsafe {
        let size = *payload.cast::<usize>().as_ref().filter(|&&it| it >= LEAST_PAYLOAD_SIZE)?;
        let status = payload.add(size - RESULT_SIZE).cast::<c_int>().read();
        let parameters = payload.cast::<u64>().add(1);
        if effect == MemoryCall::SelectDevice {
            return (status == 0).then(|| DEVICE.set(parameters.cast::<u32>().read()));
        }
        let (name, device, owner) = (function.name, Some(DEVICE.get()), DEVICE.get().into());
        ReturnedCall { name, spaces: &SPACES, parameters, status, span, device, owner }
            .enter_in_book(effect);
    }
    Some(())
}
