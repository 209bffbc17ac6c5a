//! The instants that PyTorch writes with `profile_memory=True`: one for each tensor's storage.

use super::event::TraceEvent;
use crate::reading::timeline::{HostThread, MemoryChange, MemoryEvent};

pub const CHANGE: &[u8] = b"[memory]";
pub const REFUSAL: &[u8] = b"[OutOfMemory]";

#[derive(serde::Deserialize)]
struct MemoryArguments {
    #[serde(rename = "Device Type")]
    device_type: i64,
    #[serde(rename = "Device Id")]
    device: Option<i64>,
    #[serde(rename = "Addr")]
    address: Option<i128>,
    /// Below zero for a free.
    #[serde(rename = "Bytes")]
    bytes: i64,
    #[serde(rename = "Total Allocated")]
    held: Option<i128>,
    #[serde(rename = "Total Reserved")]
    reserved: Option<i128>,
}

/// `None` if it lacks what is needed, as in versions that gave no addresses.
pub fn read(event: &TraceEvent, thread: HostThread, at_ns: i64) -> Option<MemoryEvent> {
    let arguments: MemoryArguments = serde_json::from_slice(event.arguments).ok()?;
    let (change, address) = match (event.name, arguments.bytes) {
        (REFUSAL, _) => (MemoryChange::Refused, 0),
        (_, ..0) => (MemoryChange::Freed, arguments.address?),
        _ => (MemoryChange::Allocated, arguments.address?),
    };
    let known = |total: Option<i128>| u64::try_from(i64::try_from(total?).ok()?).ok();
    Some(MemoryEvent {
        change,
        thread,
        at_ns,
        in_call_ns: at_ns,
        call_ns: 0,
        // By `c10::DeviceType`. A build for ROCm calls its devices CUDA's, or HIP's.
        space: match arguments.device_type {
            0 => "PyTorch CPU",
            1 | 6 => "PyTorch GPU",
            _ => "PyTorch device",
        },
        device: arguments.device.and_then(|it| it.try_into().ok()),
        address: address as u64,
        bytes: arguments.bytes.unsigned_abs(),
        name: None,
        held_bytes: known(arguments.held),
        pool_bytes: known(arguments.reserved).filter(|&bytes| bytes > 0),
    })
}
