//! The environment through which each runtime finds the library.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use kernscope_record::settings::{self, Start};
use kernscope_site::Patterns;

use super::recording_options::RecordingOptions;
use crate::library;

/// Lists that hold several libraries. Ours goes last, as a sanitizer's runtime must be first.
const LISTS: [&str; 2] = ["LD_PRELOAD", "OPENCL_LAYERS"];
/// ROCm finds the preloaded library by itself. This variable would make it abort, for want of its
/// profiling SDK, a program that is started without the preloaded library that prevents that.
const ROCM: &str = "ROCP_TOOL_LIBRARIES";
const KOKKOS: [&str; 2] = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
/// Variables of which a runtime loads one library, and what is lost if another tool has it.
const SINGLE: [(&str, &str); 2] =
    [("CUDA_INJECTION64_PATH", "CUDA kernels"), ("RAJA_PLUGINS", "RAJA's kernel names")];
const OPENMP: &str = "OMP_TOOL_LIBRARIES";
const NVTX: &str = "NVTX_INJECTION64_PATH";

/// Tells the library what to record, and where.
pub fn set_recording(
    command: &mut Command,
    folder: &Path,
    (options, start): (&RecordingOptions, Option<&Start>),
    patterns: &Patterns,
) {
    command
        .env(settings::RECORDING, folder)
        .env(settings::SUPERVISOR, std::process::id().to_string())
        .env(settings::SAMPLING, if options.no_sampling { "0" } else { "1" })
        .env(settings::TRACE, if options.trace { "1" } else { "0" });
    let mut forward = options.forward.clone();
    let nvtx_tool = others_in(NVTX, b"");
    if !nvtx_tool.is_empty() {
        command.env(settings::NVTX_TOOL, nvtx_tool);
        forward.push("nvtx".into());
    }
    let values = [
        (settings::START, start.map(Start::encode)),
        (settings::SKIP, (!forward.is_empty()).then(|| patterns.skip.join(","))),
        (settings::FORWARD, (!forward.is_empty()).then(|| forward.join("\n"))),
    ];
    for (name, value) in values {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Tells the library whether to keep the modules that the program hands to its devices.
pub fn set_code(command: &mut Command, is_kept: bool) {
    command.env(settings::CODE, if is_kept { "1" } else { "" });
}

/// Has every runtime load the library, and returns warnings about other tools that are in the way.
pub fn set_hooks(command: &mut Command, library: &Path) -> Vec<String> {
    let library = library.as_os_str();
    for name in LISTS {
        command.env(
            name,
            joined(
                [&others_in(name, if name == "LD_PRELOAD" { b": " } else { b":" }), library],
                ":",
            ),
        );
    }
    if env::var_os(ROCM).is_some() {
        command.env(ROCM, others_in(ROCM, b":"));
    }
    // AddressSanitizer refuses to start after a preloaded library, though ours is no allocator.
    let sanitizer = env::var_os("ASAN_OPTIONS").unwrap_or_default();
    command.env("ASAN_OPTIONS", joined([OsStr::new("verify_asan_link_order=0"), &sanitizer], ":"));

    // Kokkos loads the first of its list, and each tool the next.
    let kokkos_tools = KOKKOS
        .iter()
        .map(|name| others_in(name, b";"))
        .find(|list| !list.is_empty())
        .unwrap_or_default();
    command.envs(KOKKOS.map(|name| (name, joined([library, &kokkos_tools], ";"))));
    command.env(NVTX, library).env(OPENMP, library);

    let mut warnings = Vec::new();
    let openmp_tool = others_in(OPENMP, b":");
    if !openmp_tool.is_empty() {
        warnings.push(format!(
            "kernscope took the place of the tool in {OPENMP} ({}).",
            openmp_tool.display()
        ));
    }
    for (name, lost) in SINGLE {
        match others_in(name, b"") {
            theirs if theirs.is_empty() => _ = command.env(name, library),
            theirs => warnings
                .push(format!("{lost} are left to the tool in {name} ({}).", theirs.display())),
        }
    }
    warnings
}

/// A list without any kernscope's library, which an outer `run` or the user may have put there.
fn others_in(name: &str, separators: &[u8]) -> OsString {
    let list = env::var_os(name).unwrap_or_default();
    let entries = list.as_bytes().split(|byte| separators.contains(byte)).map(OsStr::from_bytes);
    let separator = separators.first().map_or(':', |&byte| byte.into());
    joined(
        entries.filter(|entry| !Path::new(entry).ends_with(library::FILE_NAME)),
        &separator.to_string(),
    )
}

fn joined<'a>(entries: impl IntoIterator<Item = &'a OsStr>, separator: &str) -> OsString {
    entries
        .into_iter()
        .filter(|entry| !entry.is_empty())
        .collect::<Vec<_>>()
        .join(OsStr::new(separator))
}
