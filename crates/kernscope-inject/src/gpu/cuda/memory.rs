//! CUDA's calls that get and free memory.

use std::cell::Cell;

use super::cupti::{API_ENTER, CallbackData, SUCCESS};
use super::session::{self, CALLS};
use crate::gpu::functions::ApiFunction;
use crate::gpu::memory::{self, GpuSpaces, ReturnedCall};
use crate::gpu::memory_calls::MemoryCall;

const SPACES: GpuSpaces =
    GpuSpaces { device: "CUDA device", managed: "CUDA managed", pinned: "CUDA pinned" };
const LOCATED_ON_DEVICE: u32 = 1;

thread_local! {
    /// After a reset the call has no context any more.
    static CONTEXT_TO_RESET: Cell<usize> = const { Cell::new(0) };
}

/// # Safety
/// `call` is CUPTI's, of `function`.
#[inline(never)]
pub unsafe fn on_call(function: ApiFunction, call: &CallbackData) -> Option<()> {
    let effect = MemoryCall::of(function.name);
    let is_reset = effect == Some(MemoryCall::ResetDevice);
    let parameters = call.parameters.cast::<u64>();
    if call.site == API_ENTER {
        let enter = || CALLS.enter(function, call.correlation, false);
        // SAFETY: the caller's promise.
        unsafe { memory::on_entry(function.name, parameters, enter) };
        return is_reset.then(|| CONTEXT_TO_RESET.set(call.context));
    }
    let span = memory::time_exit(|| CALLS.exit(|| true));
    let effect = effect.filter(|_| span.is_some() && (is_reset || !parameters.is_null()))?;
    // SAFETY: the caller's promise. All these functions have a status.
    unsafe {
        let device = match effect {
            MemoryCall::Create => {
                let [_, _, location, id] = *(*parameters.add(2) as *const [u32; 4]).as_ref()?;
                (location == LOCATED_ON_DEVICE).then_some(id)
            }
            MemoryCall::Allocate(_) | MemoryCall::AllocateRows | MemoryCall::AllocateBox => {
                Some(device_of(call.context).unwrap_or(0))
            }
            _ => None,
        };
        let owner = if is_reset { CONTEXT_TO_RESET.get() } else { call.context } as u64;
        let (name, status) = (function.name, *call.result.as_ref()?);
        ReturnedCall { name, spaces: &SPACES, parameters, status, span, device, owner }
            .enter_in_book(effect);
    }
    Some(())
}

fn device_of(context: usize) -> Option<u32> {
    let ask = session::cupti()?.cuptiGetDeviceId.filter(|_| context != 0 && !session::is_over())?;
    let mut device = 0;
    // SAFETY: it checks the context, and writes the number.
    (unsafe { ask(context, &mut device) } == SUCCESS).then_some(device)
}
