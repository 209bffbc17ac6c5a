//! Corrects calls that the loader has bound past this library, or to it by mistake.

use std::ffi::CStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use kernscope_record::hooks::shielded;
use kernscope_record::loaded;
use memchr::memmem;

use super::dynamic::Dynamic;

/// Whether libraries here look among their own dependencies first.
pub(super) static BINDS_DEEPLY: AtomicBool = AtomicBool::new(false);

/// Julia opens libraries with `RTLD_DEEPBIND`, so they find libgomp before a preloaded library.
pub fn hook_deeply_bound(loads: u64) {
    static SEEN_LOADS: AtomicU64 = AtomicU64::new(0);
    let is_julia =
        |module: &loaded::Object| memmem::find(module.name().to_bytes(), b"/libjulia-internal");
    if SEEN_LOADS.swap(loads, Relaxed) != loads && loaded::find(is_julia).is_some() {
        BINDS_DEEPLY.store(true, Relaxed);
        shielded(|| hook_all(|name| is_of_openmp(name) || name == c"pthread_create"));
    }
}

/// For the libraries that were bound before this one was loaded.
pub fn hook_loaded_openmp_calls() {
    hook_all(is_of_openmp);
}

fn is_of_openmp(name: &CStr) -> bool {
    [&b"GOMP_"[..], b"__kmpc_", b"__tgt_"].iter().any(|it| name.to_bytes().starts_with(it))
}

fn hook_all(is_entry: impl Fn(&CStr) -> bool) {
    let hook = |name: &CStr| {
        loaded::at((&raw const BINDS_DEEPLY).addr(), |ours| Dynamic::of(ours)?.function(name))?
    };
    loaded::find(|module| {
        let dynamic = Dynamic::of(module)?;
        // A runtime's calls to itself stay as they are.
        dynamic.redirect(|name| {
            (is_entry(name) && dynamic.function(name).is_none()).then(|| hook(name))?
        });
        None::<()>
    });
}

/// Has the Kokkos tool that holds `address` call its own hooks, which have the names of ours.
pub fn keep_own_hooks(address: usize) {
    loaded::at(address, |module| {
        let dynamic = Dynamic::of(module)?;
        dynamic.redirect(|name| {
            name.to_bytes().starts_with(b"kokkosp_").then(|| dynamic.function(name))?
        })
    });
}

/// Has the module that holds `address` call `hook` where it calls `name`.
pub fn hook_calls_in(address: usize, name: &CStr, hook: usize) {
    loaded::at(address, |module| Dynamic::of(module)?.redirect(|it| (it == name).then_some(hook)));
}
