//! The Kokkos tool interface, for Kokkos 3 and 4.
//!
//! Kokkos finds these hooks by name. Every string that it passes is NUL-terminated and valid for
//! the call, and every `id` is valid to write: that is the rule of each `unsafe` block here.

mod fencing;
mod memory;
mod sections;
pub mod variables;

use std::ffi::{c_char, c_int, c_void};

use kernscope_record::hooks::{self as record, Category, Kind, Launch, Role, Token};

use crate::bytes;
use crate::forward::kokkos_tools::{self, pass_on};
use crate::names::KOKKOS;

static FOR: Category = Category::kernel(KOKKOS, "parallel_for", Role::Delegates);
static REDUCE: Category = Category::kernel(KOKKOS, "parallel_reduce", Role::Delegates);
static SCAN: Category = Category::kernel(KOKKOS, "parallel_scan", Role::Delegates);
static REGION: Category = Category::new(KOKKOS, "region", Kind::Region);
static COPY: Category = Category::new(KOKKOS, "deep_copy", Kind::Copy);
static FENCE: Category = Category::new(KOKKOS, "fence", Kind::Fence);
static EVENT: Category = Category::new(KOKKOS, "event", Kind::Mark);

/// A memory space, passed by value.
#[derive(Clone, Copy)]
#[repr(C)]
struct Space([u8; 64]);

impl Space {
    fn name(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_init_library(
    position: c_int,
    version: u64,
    _devices: u32,
    _info: *mut c_void,
) {
    fencing::note_interface(version);
    record::lead();
    record::shielded(memory::watch_for_failures);
    record::shielded(|| kokkos_tools::initialise_for_kokkos(position, version));
    record::declare(b"Kokkos tool interface", version.to_string().as_bytes());
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_finalize_library() {
    sections::destroy_all();
    kokkos_tools::finalise();
}

macro_rules! kernel_hooks {
    ($($category:ident: $begin:ident, $end:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(name: *const c_char, device: u32, id: *mut u64) {
            // SAFETY: see the module's rule.
            unsafe { begin_kernel(|| &$category, name, device, id) }
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(id: u64) {
            end_kernel(Token(id));
        }
    )*};
}

kernel_hooks! {
    FOR: kokkosp_begin_parallel_for, kokkosp_end_parallel_for;
    REDUCE: kokkosp_begin_parallel_reduce, kokkosp_end_parallel_reduce;
    SCAN: kokkosp_begin_parallel_scan, kokkosp_end_parallel_scan;
}

#[inline(always)]
unsafe fn begin_kernel(
    category: impl Fn() -> &'static Category + Copy,
    name: *const c_char,
    device: u32,
    id: *mut u64,
) {
    kokkos_tools::note_device(device);
    let is_fenced = fencing::before_kernel(device);
    // SAFETY: see the module's rule.
    let name = unsafe { bytes(name) };
    let token = record::begin_hot(move || Launch::new(category(), name)).token;
    if is_fenced {
        fencing::remember(token);
    }
    // SAFETY: see the module's rule.
    unsafe { hand_back(id, token.0) };
}

#[inline(always)]
fn end_kernel(token: Token) {
    fencing::after_kernel(token);
    record::end(token);
}

#[inline(always)]
unsafe fn hand_back<T>(id: *mut T, value: T) {
    // SAFETY: see the module's rule.
    if let Some(id) = unsafe { id.as_mut() } {
        *id = value;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_push_profile_region(name: *const c_char) {
    // SAFETY: see the module's rule.
    let name = unsafe { bytes(name) };
    record::begin_hot(move || Launch::new(&REGION, name));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    record::end_innermost(&REGION);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_begin_fence(name: *const c_char, device: u32, id: *mut u64) {
    // SAFETY: see the module's rule.
    let name = unsafe { bytes(name) };
    kokkos_tools::note_device(device);
    let token = match fencing::is_for_a_tool(name) {
        true => Token::default(),
        false => record::begin(Launch::new(&FENCE, name)).token,
    };
    // SAFETY: see the module's rule.
    unsafe { hand_back(id, token.0) };
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_fence(id: u64) {
    record::end(Token(id));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_begin_deep_copy(
    to_space: Space,
    to: *const c_char,
    to_address: *const c_void,
    from_space: Space,
    from: *const c_char,
    from_address: *const c_void,
    size: u64,
) {
    pass_on!(kokkosp_begin_deep_copy(
        to_space,
        to,
        to_address,
        from_space,
        from,
        from_address,
        size
    ));
    // SAFETY: see the module's rule.
    let (to, from) = unsafe { (bytes(to), bytes(from)) };
    let label =
        [from, b" (", from_space.name(), ") → ".as_bytes(), to, b" (", to_space.name(), b")"]
            .concat();
    record::begin(Launch { bytes: size, ..Launch::new(&COPY, &label) });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_deep_copy() {
    record::end_innermost(&COPY);
    pass_on!(kokkosp_end_deep_copy());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_allocate_data(
    space: Space,
    label: *const c_char,
    address: *const c_void,
    size: u64,
) {
    pass_on!(kokkosp_allocate_data(space, label, address, size));
    // SAFETY: see the module's rule.
    memory::allocated(space.name(), unsafe { bytes(label) }, address, size);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_deallocate_data(
    space: Space,
    label: *const c_char,
    address: *const c_void,
    size: u64,
) {
    pass_on!(kokkosp_deallocate_data(space, label, address, size));
    // SAFETY: see the module's rule.
    memory::freed(unsafe { bytes(label) }, address, size);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_declare_metadata(key: *const c_char, value: *const c_char) {
    pass_on!(kokkosp_declare_metadata(key, value));
    // SAFETY: see the module's rule.
    unsafe { record::declare(bytes(key), bytes(value)) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_profile_event(name: *const c_char) {
    pass_on!(kokkosp_profile_event(name));
    // SAFETY: see the module's rule.
    record::mark(Launch::new(&EVENT, unsafe { bytes(name) }));
}

// These are only for the tools after this one.

#[unsafe(no_mangle)]
extern "C" fn kokkosp_parse_args(count: c_int, arguments: *mut *mut c_char) {
    pass_on!(kokkosp_parse_args(count, arguments));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_dual_view_sync(
    label: *const c_char,
    address: *const c_void,
    on_device: bool,
) {
    pass_on!(kokkosp_dual_view_sync(label, address, on_device));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_dual_view_modify(
    label: *const c_char,
    address: *const c_void,
    on_device: bool,
) {
    pass_on!(kokkosp_dual_view_modify(label, address, on_device));
}
