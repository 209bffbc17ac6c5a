//! Nsight Systems: its SQLite export, and the tables of `nsys stats`.

mod call_chains;
mod memory;
mod peaks;
mod samples;
pub mod sqlite;
pub mod stats;

/// What an `.nsys-rep` or `.qdrep` file begins with.
pub const REPORT_MAGIC: &[u8] = b"NVIDIA Tegra Profiler Report";

const CUDA: Option<&str> = Some("CUDA");
const NVTX: Option<&str> = Some("NVTX");
