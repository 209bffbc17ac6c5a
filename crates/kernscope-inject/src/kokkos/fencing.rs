//! Turns off the fences that Kokkos adds for tools, and adds back only those that a time needs.
//!
//! A host backend's kernel is over when its end hook runs. A device backend's has only been
//! queued, so unless the device times it, the hook waits for the device on both sides.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use kernscope_record::hooks::{self as record, Token};

use crate::forward::kokkos_tools::{self, pass_on};

const FENCED: &str = "No device timing was to be had for Kokkos kernels on a device, so they were \
    fenced and timed on the host, which keeps them from overlapping";

type Fence = unsafe extern "C" fn(device: u32);

/// What Kokkos lets a tool do, passed by value.
#[derive(Clone, Copy)]
#[repr(C)]
struct ToolInterface {
    fence: Option<Fence>,
    reserved: [usize; 31],
}

static FENCE: AtomicUsize = AtomicUsize::new(0);
static HAS_FENCED: AtomicBool = AtomicBool::new(false);
/// Up to Kokkos 3.5, backend 8 means "unknown".
static EIGHT_IS_OPENACC: AtomicBool = AtomicBool::new(false);

thread_local! {
    static FENCED_KERNEL: Cell<Token> = const { Cell::new(Token(0)) };
    static IS_FENCING: Cell<bool> = const { Cell::new(false) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_request_tool_settings(count: u32, requires_global_fencing: *mut bool) {
    if count > 0 {
        // SAFETY: the settings are valid to write, and this is their first field.
        unsafe { super::hand_back(requires_global_fencing, kokkos_tools::any_needs_fences()) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_provide_tool_programming_interface(count: u32, interface: ToolInterface) {
    pass_on!(kokkosp_provide_tool_programming_interface(count, interface));
    FENCE.store(interface.fence.filter(|_| count > 0).map_or(0, |fence| fence as usize), Relaxed);
}

pub fn note_interface(version: u64) {
    EIGHT_IS_OPENACC.store(version >= 20211015, Relaxed);
}

/// Whether it fenced, in which case the kernel's token is to be [`remember`]ed.
#[inline(always)]
pub fn before_kernel(device: u32) -> bool {
    const SERIAL_OR_OPENMP: u32 = 1;
    device >> 24 > SERIAL_OR_OPENMP && is_device(device >> 24) && fence(device)
}

fn is_device(backend: u32) -> bool {
    const CUDA: u32 = 2;
    const HIP: u32 = 3;
    const OPENMP_TARGET: u32 = 4;
    const SYCL: u32 = 7;
    const OPENACC: u32 = 8;
    matches!(backend, CUDA | HIP | OPENMP_TARGET | SYCL)
        || backend == OPENACC && EIGHT_IS_OPENACC.load(Relaxed)
}

#[cold]
pub fn remember(token: Token) {
    HAS_FENCED.store(true, Relaxed);
    FENCED_KERNEL.set(token);
}

#[inline(always)]
pub fn after_kernel(token: Token) {
    #[cold]
    #[inline(never)]
    fn fence_again(token: Token) {
        if FENCED_KERNEL.get() == token && fence(0) {
            record::warn(FENCED);
        }
    }
    if HAS_FENCED.load(Relaxed) {
        fence_again(token);
    }
}

/// Whether a fence is one that Kokkos or this module makes for a tool's sake.
pub fn is_for_a_tool(name: &[u8]) -> bool {
    IS_FENCING.get() || name.ends_with(b"Kokkos Profile Tool Fence")
}

#[cold]
fn fence(device: u32) -> bool {
    // SAFETY: it is 0 or the function that Kokkos provided.
    let fence = unsafe { std::mem::transmute::<usize, Option<Fence>>(FENCE.load(Relaxed)) };
    let Some(fence) = fence.filter(|_| !record::device_times_delegated_work()) else {
        return false;
    };
    IS_FENCING.set(true);
    // SAFETY: Kokkos lets a tool call it from a hook.
    unsafe { fence(device) };
    IS_FENCING.set(false);
    true
}
