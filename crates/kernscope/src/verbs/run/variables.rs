//! The environment through which each runtime finds the library.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use kernscope_record::settings;

use crate::library;

/// Lists that hold several libraries. Ours goes last, as a sanitizer's runtime must be first.
const LISTS: [&str; 2] = ["LD_PRELOAD", "OPENCL_LAYERS"];
/// Variables of which a runtime loads one library.
const SINGLE: [&str; 3] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY", "OMP_TOOL_LIBRARIES"];

/// Sets the program's environment, and returns warnings about what that replaced.
pub fn set(
    command: &mut Command,
    library: &Path,
    recording: &Path,
    is_traced: bool,
) -> Vec<String> {
    command
        .env(settings::RECORDING, recording)
        .env(settings::TRACE, if is_traced { "1" } else { "0" });
    for name in LISTS {
        command.env(name, joined([others_in(name).as_os_str(), library.as_os_str()]));
    }
    // AddressSanitizer refuses to start after a preloaded library, though ours is no allocator.
    let sanitizer = env::var_os("ASAN_OPTIONS").unwrap_or_default();
    command.env("ASAN_OPTIONS", joined([OsStr::new("verify_asan_link_order=0"), &sanitizer]));

    let mut warnings = Vec::new();
    for name in SINGLE {
        let theirs = others_in(name);
        if !theirs.is_empty() {
            warnings.push(format!(
                "kernscope took the place of the tool in {name} ({}).",
                theirs.display()
            ));
        }
        command.env(name, library);
    }
    warnings
}

/// A list without any kernscope's library, which an outer `run` or the user may have put there.
fn others_in(name: &str) -> OsString {
    let list = env::var_os(name).unwrap_or_default();
    let separates = |&byte: &u8| byte == b':' || byte == b' ' && name == "LD_PRELOAD";
    let entries = list.as_bytes().split(separates).map(OsStr::from_bytes);
    joined(entries.filter(|entry| !Path::new(entry).ends_with(library::FILE_NAME)))
}

fn joined<'a>(entries: impl IntoIterator<Item = &'a OsStr>) -> OsString {
    entries.into_iter().filter(|entry| !entry.is_empty()).collect::<Vec<_>>().join(OsStr::new(":"))
}
