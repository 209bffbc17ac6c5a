//! What names and paths alone say of whose code a frame is.
//!
//! The rule rests on evidence (see `origin`). These lists add the runtimes and frameworks that
//! kernscope hooks, which a project may build from source, and the folders of package managers.

use crate::paths::{base_name, folder_of};

/// Library names, up to the first `.` or `-` (a wheel renames `libgomp.so` to `libgomp-1a2b.so`).
const RUNTIME_LIBRARIES: &[&str] = &[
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
    "libcuda",
    "libcudart",
    "libcupti",
    "libamdhip64",
    "libhsa",
    "librocprofiler",
    "libroctx64",
    "libnvToolsExt",
    "libcaliper",
    "libRAJA",
    "libjulia",
    "sys",
    "libkokkoscore",
    "libtrilinos_kokkoscore",
    "libmpi",
    "libmpi_cxx",
    "libmpi_mpifh",
    "libmpi_usempi_ignore_tkr",
    "libmpi_usempif08",
    "libmpich",
    "libmpichcxx",
    "libmpichfort",
    "libmpicxx",
    "libmpifort",
];

const RUNTIME_SCOPES: &[&str] = &[
    "std::",
    "Kokkos::",
    "RAJA::",
    "cl::",
    "MPI::",
    "cali::",
    "kernscope_record::",
    "kernscope_inject::",
];

/// How the functions begin that a runtime's headers or static library put into a program.
const RUNTIME_PREFIXES: &[&str] = &[
    "GOMP_",
    "cali_",
    "nvtx",
    "libcudart_static_",
    "cudaLaunch",
    "cudaMalloc",
    "cudaMem",
    "cudaGraph",
];

/// Template libraries. Without debug info, only the name tells their code from the program's.
const LIBRARY_SCOPES: &[&str] =
    &["at::", "c10::", "cub::", "thrust::", "rocprim::", "cutlass::", "sycl::"];

/// Parts of the path of a toolchain's or a framework's sources, wherever they are kept.
const RUNTIME_SOURCES: &[&str] = &[
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/rustc/",
    "/Kokkos_",
    "/KokkosExp_",
    "/include/RAJA/",
    "/CL/cl.hpp",
    "/nvtx3/",
    "/triton/language/",
    "/cuda_runtime.h",
    ".cudafe1.",
    "/kernscope.h",
    "/kernscope-record/src/",
    "/kernscope.f90",
    "/kernscope/_",
    "/CL/cl2.hpp",
    "/CL/opencl.hpp",
];

/// What Python calls code that the user typed. Other names in angle brackets are generated.
const TYPED_SOURCES: &[&str] = &["<stdin", "<string>", "<python-input-", "<ipython-input-"];

const INSTALL_PREFIXES: &[&str] = &[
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

const INSTALL_FOLDERS: &[&str] = &[
    "/site-packages/",
    "/dist-packages/",
    "/opt/spack/",
    "/.cargo/registry/",
    "/.cargo/git/",
    "/.julia/artifacts/",
    "/share/julia/",
    "/lib/python3",
];

/// The program itself is the user's, unless it is an interpreter.
pub(crate) fn is_runtime_module(path: &str, is_program: bool) -> bool {
    let stem = base_name(path).split(['.', '-']).next().unwrap_or_default();
    // Julia's images of packages are named through Julia.
    let is_library = RUNTIME_LIBRARIES.contains(&stem)
        || path.contains("/compiled/v1.")
        || path.contains("/lib-dynload/");
    matches!(stem, "python" | "python3" | "libpython3" | "julia") || is_library && !is_program
}

pub(crate) fn is_runtime_source(path: &str) -> bool {
    is_generated(path) || RUNTIME_SOURCES.iter().any(|part| path.contains(part))
}

/// Code that has no file, or that a compiler's cache has named after a hash of its content.
pub(crate) fn is_generated(path: &str) -> bool {
    const SHORTEST_HASH: usize = 32;
    let name = base_name(path);
    let is_hash = |word: &str| {
        let has = |test: fn(&u8) -> bool| word.bytes().any(|byte| test(&byte));
        word.len() >= SHORTEST_HASH && has(u8::is_ascii_digit) && !has(u8::is_ascii_uppercase)
    };
    name.starts_with('<') && !TYPED_SOURCES.iter().any(|prefix| path.starts_with(prefix))
        || name.split(|c: char| !c.is_ascii_alphanumeric()).any(is_hash)
}

pub(crate) fn is_runtime_scope(name: &str) -> bool {
    RUNTIME_SCOPES.iter().any(|scope| name.starts_with(scope))
}

pub(crate) fn is_library_scope(name: &str) -> bool {
    LIBRARY_SCOPES.iter().any(|scope| name.starts_with(scope))
}

pub(crate) fn has_runtime_prefix(name: &str) -> bool {
    RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether C and C++ keep a part of this name for the compiler and its runtimes.
pub(crate) fn is_reserved(name: &str) -> bool {
    let is_reserved_part = |part: &str| match part.as_bytes() {
        // A name that could not be demangled.
        [b'_', b'Z' | b'R', ..] => false,
        [b'_', second, ..] => *second == b'_' || second.is_ascii_uppercase(),
        _ => false,
    };
    name == "_start" || name.split("::").any(is_reserved_part)
}

pub(crate) fn is_installed(path: &str) -> bool {
    INSTALL_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || INSTALL_FOLDERS.iter().any(|folder| path.contains(folder))
        || is_in_julia_depot(path)
        || is_in_cuda_toolkit(path)
}

/// A toolkit may be anywhere, but keeps its headers in `targets/PROCESSOR-linux/include`.
fn is_in_cuda_toolkit(path: &str) -> bool {
    path.split_once("-linux/include/")
        .is_some_and(|(above, _)| base_name(folder_of(above)) == "targets")
}

/// A depot may be anywhere, but keeps each package in `packages/NAME/SLUG`.
fn is_in_julia_depot(path: &str) -> bool {
    let slug = path.split_once("/packages/").and_then(|(_, rest)| rest.split('/').nth(1));
    path.ends_with(".jl")
        && slug.is_some_and(|slug| {
            slug.len() == 5 && slug.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
}
