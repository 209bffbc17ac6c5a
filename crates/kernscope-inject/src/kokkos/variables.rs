//! Keeps Kokkos 4 from printing that `KOKKOS_PROFILE_LIBRARY` is deprecated.
//!
//! Kokkos before 3.7 reads only that variable, so `kernscope run` sets it beside
//! `KOKKOS_TOOLS_LIBS`. A Kokkos that knows the new name has it among its strings.

use std::env;

use kernscope_record::loaded::{self, Object};
use kernscope_record::settings;
use memchr::memmem;

const OLD: &str = "KOKKOS_PROFILE_LIBRARY";
const NEW: &str = "KOKKOS_TOOLS_LIBS";
/// Strings come early in a segment; what follows may be gigabytes of device code.
const MAX_SEARCH: usize = 64 << 20;

pub fn hide_deprecated() {
    let are_ours =
        env::var_os(settings::RECORDING).is_some() && env::var_os(OLD) == env::var_os(NEW);
    let has_part =
        |module: &Object, part: &[u8]| memmem::find(module.name().to_bytes(), part).is_some();
    let is_cpp = |module: &Object| has_part(module, b"c++.so").then_some(());
    if !are_ours || loaded::find(is_cpp).is_none() {
        return;
    }
    let may_be_kokkos =
        |module: &Object| module.name().is_empty() || has_part(module, b"kokkoscore");
    if loaded::find(|module| (may_be_kokkos(module) && mentions_new_name(module)).then_some(()))
        .is_some()
    {
        // SAFETY: this library has no thread yet, but another's constructor may have started one.
        // glibc's `unsetenv` takes the lock that `setenv` does, and frees nothing that is read.
        unsafe { env::remove_var(OLD) };
    }
}

fn mentions_new_name(module: &Object) -> bool {
    let constant =
        || module.segments(libc::PT_LOAD).filter(|(_, header)| header.p_flags & libc::PF_W == 0);
    // Older linkers put strings in one segment with the code.
    let has_data_apart = constant().skip(1).any(|(_, header)| header.p_flags & libc::PF_X == 0);
    constant().filter(|(_, header)| !has_data_apart || header.p_flags & libc::PF_X == 0).any(
        |(range, _)| {
            let bytes = module.bytes_from(range.start).unwrap_or_default();
            memmem::find(&bytes[..bytes.len().min(MAX_SEARCH)], NEW.as_bytes()).is_some()
        },
    )
}
