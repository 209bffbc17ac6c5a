//! The library that kernscope loads into a program: one module per runtime's hook.
//!
//! It has no Rust interface. The command's build script links it into `libkernscope.so`, which
//! exports the hooks and nothing else. Loading it does next to nothing, since under
//! `kernscope run` it is in every process of a script; the recording starts with the first hook or
//! sample.

mod arch;
mod attach;
mod caliper;
mod children;
mod control;
mod forward;
mod gpu;
#[cfg(test)]
mod header_check;
mod instrumented;
mod interpose;
mod kokkos;
mod languages;
mod library;
mod mpi;
mod names;
mod nvtx;
mod nvtx_tables;
mod opencl;
mod openmp;
mod raja;
mod ranges;
mod references;
mod signals;
mod threads;
mod unload;

use std::ffi::{CStr, c_char};

#[global_allocator]
static ALLOCATOR: kernscope_record::Allocator = kernscope_record::Allocator;

/// A runtime's string, which may be null.
///
/// # Safety
/// `text` is null, or NUL-terminated and unchanged while the result is used.
#[inline(always)]
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return b"(null)";
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_bytes()
}

/// Each library's start-up code calls this name, if anything defines it, once it is relocated.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    let (loads, _) = kernscope_record::loaded::poll();
    interpose::hook_deeply_bound(loads);
    threads::look_for_languages(loads);
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        // The program's standard error is not ours; the report tells of a panic.
        #[cfg(not(test))]
        std::panic::set_hook(Box::new(|_| {}));
        kernscope_record::settings::remember();
        children::configure();
        languages::look_for_all();
        threads::look_for_languages(kernscope_record::loaded::poll().0);
        kernscope_record::hooks::shielded(forward::configure);
        kernscope_record::hooks::shielded(kokkos::variables::hide_deprecated);
    }
    on_load
};
