//! The tables that are known. A new one is one line here.

use super::{cuda_jl, ncu, nsys, nvprof, rocprof};
use crate::reading::table::Dialect;

/// The first that matches a header has it.
pub static ALL: &[Dialect] = &[
    ncu::csv::METRICS,
    rocprof::csv::KERNELS,
    rocprof::csv::CALLS,
    rocprof::csv::COPIES,
    rocprof::csv::STATS,
    rocprof::compute::TOP_KERNELS,
    nsys::stats::TRACE,
    nvprof::TRACE,
    cuda_jl::TRACE,
    cuda_jl::SUMMARY,
    nvprof::SUMMARY,
    nsys::stats::SUMMARY,
];
