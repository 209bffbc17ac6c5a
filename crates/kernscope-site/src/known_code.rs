//! The paths and names by which a runtime's code and an installed package's are known.

use crate::paths::base_name;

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

const RUNTIME_FUNCTIONS: &[&str] = &[
    "std::",
    "__gnu_cxx::",
    "Kokkos::",
    "RAJA::",
    "cl::",
    "GOMP_",
    "__kmp",
    "__libc_",
    "MPI::",
    "cali::",
    "cali_",
    "nvtx",
    "__device_stub_",
    "__wrapper__device_stub_",
    "__cudart",
    "libcudart_static_",
    "cudaLaunch",
    "cudaMem",
    "cudaGraph",
    "kernscope_record::",
    "__rust_try",
    "kernscope_inject::",
];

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
    "/cuda_runtime.h",
    ".cudafe1.",
    "/kernscope.h",
    "/kernscope-record/src/",
    "/kernscope.f90",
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
    "/lib/python3",
];

/// The program itself is the user's, unless it is an interpreter.
pub(crate) fn is_runtime_module(path: &str, is_program: bool) -> bool {
    let stem = base_name(path).split(['.', '-']).next().unwrap_or_default();
    // Julia's images of packages are named through Julia.
    let is_library = RUNTIME_LIBRARIES.contains(&stem)
        || path.contains("/compiled/v1.")
        || path.contains("/lib-dynload/");
    matches!(stem, "python" | "python3" | "libpython3") || is_library && !is_program
}

pub(crate) fn is_runtime_source(path: &str) -> bool {
    let is_typed = TYPED_SOURCES.iter().any(|prefix| path.starts_with(prefix));
    let is_generated = base_name(path).starts_with('<') && !is_typed;
    is_generated || RUNTIME_SOURCES.iter().any(|part| path.contains(part))
}

pub(crate) fn is_runtime_function(name: &str) -> bool {
    name == "_start" || RUNTIME_FUNCTIONS.iter().any(|prefix| name.starts_with(prefix))
}

pub(crate) fn is_installed(path: &str) -> bool {
    INSTALL_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
        || INSTALL_FOLDERS.iter().any(|folder| path.contains(folder))
        || is_in_julia_depot(path)
}

/// A depot may be anywhere, but keeps each package in `packages/NAME/SLUG`.
fn is_in_julia_depot(path: &str) -> bool {
    let slug = path.split_once("/packages/").and_then(|(_, rest)| rest.split('/').nth(1));
    path.ends_with(".jl")
        && slug.is_some_and(|slug| {
            slug.len() == 5 && slug.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
}
