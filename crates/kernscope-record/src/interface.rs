//! The table through which instrumented code reaches a recorder: `kernscope_interface` in C.
//!
//! Instrumented code looks it up by name when it first runs, so it links against nothing. Entries
//! may be added at the end, and never changed.

use std::ffi::c_char;
use std::slice;

use crate::category::{Category, Kind, Role};
use crate::clock::Instant;
use crate::device::DeviceSlot;
use crate::hooks;
use crate::stack::{Hint, WrittenSite};
use crate::thread::{Amounts, Launch, Token, local};
pub use crate::thread::{OTHER_TASKS, OWN_TASK, RunningTask};

/// The sorts of scope that [`Interface::begin`] takes.
pub const REGION: u32 = 0;
#[expect(missing_docs)]
pub const KERNEL: u32 = 1;
#[expect(missing_docs)]
pub const SUBKERNEL: u32 = 2;
/// A region that [`Interface::pop`] ends.
pub const PUSHED: u32 = 3;

static CATEGORIES: [Category; 4] = [
    Category::new("kernscope", "region", Kind::Region),
    Category::kernel("kernscope", "kernel", Role::Delegates),
    Category::new("kernscope", "subkernel", Kind::Subkernel),
    Category::new("kernscope", "region", Kind::Region),
];

/// The recorder's functions.
#[repr(C)]
pub struct Interface {
    /// Of this table, in bytes.
    pub size: usize,
    /// Begins a scope and returns its token. With no source, the stack gives the site.
    pub begin: unsafe extern "C" fn(
        source: *const WrittenSite,
        sort: u32,
        label: *const u8,
        length: usize,
    ) -> u64,
    /// Ends a scope on the thread that began it.
    pub end: extern "C" fn(token: u64),
    /// Ends the innermost [`PUSHED`] region.
    pub pop: extern "C" fn(),
    /// Adds to the innermost region's loop count.
    pub repeat: extern "C" fn(count: u64),
    /// Stops counting, in every thread.
    pub pause: extern "C" fn(),
    /// Starts counting again.
    pub resume: extern "C" fn(),
    /// The calling thread's place in the tree.
    pub context: extern "C" fn() -> u64,
    /// Puts this thread's work at that place, until `end` is called with the result.
    pub enter: extern "C" fn(context: u64) -> u64,
    /// Returns a handle for the device time of an open scope, or 0.
    pub expect_device_time: extern "C" fn(token: u64) -> u64,
    /// Uses up such a handle, on any thread. `u64::MAX` stands for no time.
    pub give_device_time: unsafe extern "C" fn(handle: u64, ns: u64),
    /// The name of the user's site, or null.
    pub site_name: unsafe extern "C" fn(skip: *const c_char) -> *const c_char,
    /// Begins a region of the running task, which may give way to others and change its thread.
    /// `inherited` is the region in which the task was made, or 0. A task that `leads` adopts the
    /// launches of tasks that have no region. Other tools are not told of it.
    pub begin_in_task: unsafe extern "C" fn(
        running: RunningTask,
        inherited: u64,
        leads: bool,
        label: *const u8,
        length: usize,
    ) -> u64,
    /// Ends such a region, on any thread.
    pub end_in_task: extern "C" fn(token: u64),
    /// Says what the next kernel that this thread launches will do. With `running`, only a kernel of
    /// the running task counts. A negative amount counts as 0.
    pub kernel_work: extern "C" fn(bytes: i64, flops: i64, running: Option<RunningTask>),
    /// Adds to the work of this call of the innermost region.
    pub region_work: extern "C" fn(bytes: i64, flops: i64),
}

/// This copy of the recorder.
pub static INTERFACE: Interface = Interface {
    size: size_of::<Interface>(),
    begin,
    end,
    pop,
    repeat,
    pause,
    resume,
    context,
    enter,
    expect_device_time,
    give_device_time,
    site_name,
    begin_in_task,
    end_in_task,
    kernel_work,
    region_work,
};

/// # Safety
/// The source is null or a constant, and the label is null or has that length.
unsafe extern "C" fn begin(
    source: *const WrittenSite,
    sort: u32,
    label: *const u8,
    length: usize,
) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        // The commonest scope gets a path of its own, with no stack in it.
        if sort == REGION && !source.is_null() && !label.is_null() {
            begin_as(|| &CATEGORIES[REGION as usize], source, label, length)
        } else {
            begin_any(source, sort, label, length)
        }
    }
}

#[inline(never)]
unsafe extern "C" fn begin_any(
    source: *const WrittenSite,
    sort: u32,
    label: *const u8,
    length: usize,
) -> u64 {
    let Some(category) = CATEGORIES.get(sort as usize) else { return 0 };
    // SAFETY: the caller's promise.
    unsafe { begin_as(|| category, source, label, length) }
}

#[inline(always)]
unsafe fn begin_as(
    category: impl Fn() -> &'static Category + Copy,
    source: *const WrittenSite,
    label: *const u8,
    length: usize,
) -> u64 {
    // SAFETY: the caller's promise.
    let (hint, label) = unsafe {
        (
            Hint::declared(source),
            if label.is_null() { b"(null)" } else { slice::from_raw_parts(label, length) },
        )
    };
    hooks::begin_hot(move || Launch { hint, ..Launch::new(category(), label) }).token.0
}

extern "C" fn end(token: u64) {
    hooks::end(Token(token));
}

/// # Safety
/// The label has that length.
unsafe extern "C" fn begin_in_task(
    running: RunningTask,
    inherited: u64,
    leads: bool,
    label: *const u8,
    length: usize,
) -> u64 {
    // SAFETY: the caller's promise.
    let label = unsafe { slice::from_raw_parts(label, length) };
    let launch = Launch::new(&CATEGORIES[REGION as usize], label);
    let token =
        local::with(|thread| thread.begin_in_task(launch, running, Token(inherited), leads));
    token.unwrap_or_default().0
}

extern "C" fn end_in_task(token: u64) {
    let now = Instant::now();
    local::with(|thread| thread.end_in_task(Token(token), now));
}

extern "C" fn kernel_work(bytes: i64, flops: i64, running: Option<RunningTask>) {
    local::with(|thread| thread.declare_kernel_work(amounts(bytes, flops), running));
}

extern "C" fn region_work(bytes: i64, flops: i64) {
    local::with(|thread| thread.declare_region_work(amounts(bytes, flops)));
}

fn amounts(bytes: i64, flops: i64) -> Amounts {
    Amounts { bytes: bytes.try_into().unwrap_or(0), flops: flops.try_into().unwrap_or(0) }
}

extern "C" fn pop() {
    hooks::end_innermost(&CATEGORIES[PUSHED as usize]);
}

extern "C" fn repeat(count: u64) {
    hooks::repeat(count);
}

extern "C" fn pause() {
    hooks::pause();
}

extern "C" fn resume() {
    hooks::resume();
}

extern "C" fn context() -> u64 {
    hooks::context().into()
}

extern "C" fn enter(context: u64) -> u64 {
    hooks::enter(context.into()).0
}

extern "C" fn expect_device_time(token: u64) -> u64 {
    hooks::expect_device_time(Token(token)).map_or(0, |slot| Box::into_raw(Box::new(slot)) as u64)
}

unsafe extern "C" fn give_device_time(handle: u64, ns: u64) {
    // SAFETY: it is 0, or a box from `expect_device_time` that is given back once.
    let slot = (handle != 0).then(|| unsafe { Box::from_raw(handle as *mut DeviceSlot) });
    if let Some(slot) = slot.filter(|_| ns != u64::MAX) {
        slot.finish(0, ns);
    }
}

#[cfg(feature = "site-name")]
unsafe extern "C" fn site_name(skip: *const c_char) -> *const c_char {
    // SAFETY: it is null or a string.
    let skip = if skip.is_null() { c"" } else { unsafe { std::ffi::CStr::from_ptr(skip) } };
    crate::site_name(&skip.to_string_lossy()).map_or(std::ptr::null(), std::ffi::CStr::as_ptr)
}

#[cfg(not(feature = "site-name"))]
unsafe extern "C" fn site_name(_: *const c_char) -> *const c_char {
    std::ptr::null()
}
