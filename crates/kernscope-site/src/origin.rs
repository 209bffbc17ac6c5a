//! Whose code a frame is, before the user has had a say.

use crate::frame::Frame;
use crate::paths::base_name;

/// Whose code a frame is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A runtime, a toolchain header or a wrapper: never a site.
    Plumbing,
    /// An installed package: the site only where the user's own code gives no line.
    Installed,
    /// The user's.
    User,
}

/// Library names, up to the first `.` or `-` (a wheel renames `libgomp.so` to `libgomp-1a2b.so`).
const RUNTIME_LIBRARIES: [&str; 18] = [
    "ld",
    "libc",
    "libpthread",
    "libdl",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libgfortran",
    "libffi",
    "libgomp",
    "libomp",
    "libiomp5",
    "libomptarget",
    "libOpenCL",
    "libpocl",
    "libkernscope",
    "libkokkoscore",
    "libtrilinos_kokkoscore",
];

const RUNTIME_FUNCTIONS: [&str; 8] =
    ["std::", "__gnu_cxx::", "Kokkos::", "RAJA::", "cl::", "GOMP_", "__kmp", "__libc_"];

/// Parts of the path of a toolchain's or a framework's sources, wherever they are kept.
const RUNTIME_SOURCES: [&str; 10] = [
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/rustc/",
    "/Kokkos_",
    "/KokkosExp_",
    "/include/RAJA/",
    "/CL/cl.hpp",
    "/CL/cl2.hpp",
    "/CL/opencl.hpp",
];

const INSTALL_PREFIXES: [&str; 9] = [
    "/lib/",
    "/lib64/",
    "/usr/lib",
    "/usr/include/",
    "/usr/local/lib",
    "/usr/local/include/",
    "/usr/local/cuda",
    "/opt/rocm",
    "/nix/store/",
];

const INSTALL_FOLDERS: [&str; 5] =
    ["/site-packages/", "/dist-packages/", "/opt/spack/", "/.cargo/registry/", "/.julia/"];

impl Origin {
    pub fn of(frame: &Frame) -> Self {
        let library = frame.module.as_deref().filter(|_| !frame.in_program);
        let is_anonymous =
            frame.module.is_none() && frame.file.is_none() && frame.function.is_none();
        if frame.wrapper
            || is_anonymous
            || library.is_some_and(is_runtime_library)
            || frame.file.as_deref().is_some_and(is_runtime_source)
            || frame.function.as_deref().is_some_and(is_runtime_function)
        {
            Origin::Plumbing
        } else if library.is_some_and(is_installed)
            || frame.file.as_deref().is_some_and(is_installed)
        {
            Origin::Installed
        } else {
            Origin::User
        }
    }
}

pub(crate) fn is_runtime_library(path: &str) -> bool {
    let stem = base_name(path).split(['.', '-']).next().unwrap_or_default();
    RUNTIME_LIBRARIES.contains(&stem)
}

pub(crate) fn is_runtime_source(path: &str) -> bool {
    let is_generated = base_name(path).starts_with('<');
    is_generated || RUNTIME_SOURCES.iter().any(|part| path.contains(part))
}

fn is_runtime_function(name: &str) -> bool {
    name == "_start" || RUNTIME_FUNCTIONS.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn is_installed(path: &str) -> bool {
    INSTALL_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || INSTALL_FOLDERS.iter().any(|folder| path.contains(folder))
}
