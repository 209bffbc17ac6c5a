//! The most bytes and floating-point operations a second that a processor or a device can do.
//!
//! A GPU's follows from the attributes that it states. Those of the host and of OpenCL devices are
//! measured on request, and remembered for the machine.

pub mod host;
#[cfg_attr(target_arch = "x86_64", path = "loops_x86_64.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "loops_elsewhere.rs")]
mod loops;
pub mod opencl;
pub mod remembered;
pub mod stated;

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// The peak of one processor or device. What is not known is `None`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peak {
    /// `CUDA`, `HIP`, `OpenCL`, or [`Peak::HOST`].
    pub runtime: String,
    /// The product's name, which may be empty.
    pub name: String,
    /// The threads, compute units or multiprocessors that it is the peak of.
    pub units: Option<u32>,
    /// The bandwidth of its memory, reading and writing together.
    pub bytes_per_s: Option<f64>,
    /// In double precision. Neither this nor the next counts tensor or matrix units.
    pub fp64_per_s: Option<f64>,
    /// In single precision.
    pub fp32_per_s: Option<f64>,
}

impl Peak {
    /// The runtime of the host's processors.
    pub const HOST: &str = "host";
    /// That of OpenCL's devices.
    pub const OPENCL: &str = "OpenCL";

    /// One of which no figure is known.
    pub fn unknown(runtime: &str, name: &str, units: Option<u32>) -> Peak {
        Peak { runtime: runtime.into(), name: name.trim().into(), units, ..Peak::default() }
    }

    /// Whether it is the host's.
    pub fn is_host(&self) -> bool {
        self.runtime == Peak::HOST
    }

    /// Whether it is of a sort that is measured, and not stated.
    pub fn is_measured(&self) -> bool {
        self.is_host() || self.runtime == Peak::OPENCL
    }

    /// Whether any of its figures is known.
    pub fn is_known(&self) -> bool {
        self.bytes_per_s.or(self.fp64_per_s).or(self.fp32_per_s).is_some()
    }

    /// Whether both are of the same product, with as many units.
    pub fn is_like(&self, other: &Peak) -> bool {
        (&self.runtime, &self.name, self.units) == (&other.runtime, &other.name, other.units)
    }
}

/// The highest rate that `pass` gives in about `time`. Whatever else runs can only lower one.
fn best_of(time: Duration, mut pass: impl FnMut() -> Option<f64>) -> Option<f64> {
    let start = Instant::now();
    let mut best = pass()?.max(pass()?);
    while start.elapsed() < time {
        best = best.max(pass()?);
    }
    Some(best)
}
