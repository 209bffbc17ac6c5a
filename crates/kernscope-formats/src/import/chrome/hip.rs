//! The sizes of launches in PyTorch's traces on AMD's GPUs.
//!
//! Kineto copies a kernel's `grid` from the arguments of the call that launched it, if it gives one
//! at all. Two of HIP's calls take the number of threads there, and the others that of blocks.

use rustc_hash::FxHashMap;

use super::event::TraceEvent;
use crate::import::rocprof;
use crate::reading::timeline::Work;

const COUNTING_THREADS: [&[u8]; 2] = [b"hipExtModuleLaunchKernel", b"hipHccModuleLaunchKernel"];

struct HipLaunchCall {
    grid: [u64; 3],
    block: [u32; 3],
    counts_threads: bool,
}

/// By correlation id.
#[derive(Default)]
pub struct HipLaunches(FxHashMap<u64, HipLaunchCall>);

impl HipLaunches {
    #[inline]
    pub fn note(&mut self, correlation: u64, call: &TraceEvent) {
        if correlation != 0 && call.name.starts_with(b"hip") && call.name.ends_with(b"Kernel") {
            let (shape, counts_threads) = (call.shape(), COUNTING_THREADS.contains(&call.name));
            self.0.insert(
                correlation,
                HipLaunchCall { grid: shape.grid, block: shape.block, counts_threads },
            );
        }
    }

    /// Gives `kernel` its grid in blocks.
    pub fn correct(&self, kernel: &mut Work) {
        let Some(call) = self.0.get(&kernel.correlation) else { return };
        let shape = &mut kernel.shape;
        if shape.grid == [0; 3] {
            (shape.grid, shape.block) = (call.grid, call.block);
        }
        // A grid that is not the call's has been converted already.
        if call.counts_threads && (shape.grid == call.grid || call.grid == [0; 3]) {
            *shape = rocprof::shape(shape.grid, shape.block, shape.registers, shape.shared_bytes);
        }
    }
}
