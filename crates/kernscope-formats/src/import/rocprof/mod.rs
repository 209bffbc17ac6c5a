//! AMD's profilers: the CSV of rocprof and rocprofv3, rocprofv3's JSON, the rocpd database, and
//! rocprof-compute's top kernels. The JSON of rocprof itself is a Chrome trace.

pub mod compute;
pub mod csv;
pub mod json;
pub mod rocpd;

use kernscope_profile::{Identity, Kind, Shape};

use crate::reading::names;

const HIP: Option<&str> = Some("HIP");

/// AMD's grids count threads, where a shape's count blocks.
pub fn shape(
    threads: [u64; 3],
    block: [u32; 3],
    registers: Option<u32>,
    shared_bytes: Option<u64>,
) -> Shape {
    let blocks = |axis: usize| match block[axis] {
        0 => 0,
        size => threads[axis].div_ceil(size.into()),
    };
    Shape {
        global: None,
        local_bytes: None,
        grid: [0, 1, 2].map(blocks),
        block,
        registers,
        shared_bytes,
    }
}

/// The device that a copy of this name is work of, given its source and destination.
fn copying_device(name: &str, [source, destination]: [Option<u32>; 2]) -> Option<u32> {
    if name.contains("HOST_TO_DEVICE") {
        destination
    } else {
        source.filter(|_| name.contains("DEVICE_TO"))
    }
}

/// What a host record of this domain is: a ROCTx range or mark, or a call.
fn host_record(domain: &str, name: &str, ns: u64) -> Identity {
    match domain.split('_').next() {
        Some("MARKER") if ns == 0 => names::labelled(Kind::Mark, name, Some("ROCTx")),
        Some("MARKER") => names::range(name, Some("ROCTx")),
        runtime => names::api(name, runtime.filter(|runtime| !runtime.is_empty())),
    }
}
