//! One launch of a trace.

use serde::{Deserialize, Serialize};

/// One launch of a trace. Instants count from the program's start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    /// An index of the profile's nodes.
    pub node: u32,
    /// An index of the profile's ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// The process's id.
    pub process: Option<u32>,
    /// The thread's id.
    pub thread: Option<u64>,
    /// When the host began it, and how long that took.
    pub host: Option<Span>,
    /// When the device began it, and how long that took.
    pub device: Option<Span>,
    /// Which device, where the source says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_id: Option<u32>,
    /// As in [`Shape`](crate::Shape).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registers: Option<u32>,
    /// As in [`Shape`](crate::Shape).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_bytes: Option<u64>,
    /// As in [`Shape`](crate::Shape).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_bytes: Option<u64>,
    /// The device's queue or stream.
    pub queue: Option<u32>,
    /// A GPU's blocks, OpenCL's global size, or OpenMP's teams. Dimensions that it lacks are 0.
    pub grid: [u64; 3],
    /// The threads of a block, OpenCL's local size, or OpenMP's threads. Dimensions that it lacks are 0.
    pub block: [u32; 3],
    /// The bytes that it moved.
    pub bytes: Option<u64>,
}

/// A stretch of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    /// From the program's start.
    pub start_ns: u64,
    /// Its length.
    pub ns: u64,
}

impl Launch {
    /// When it was launched, or else when it ran.
    pub fn start_ns(&self) -> Option<u64> {
        self.host.or(self.device).map(|span| span.start_ns)
    }
}
