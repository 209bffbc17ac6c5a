//! The instants that PyTorch writes with `profile_memory=True`: one for each tensor's storage.

use serde_json::Value;

use super::event::TraceEvent;
use crate::reading::timeline::{HostThread, MemoryChange, MemoryEvent};

pub const CHANGE: &[u8] = b"[memory]";
pub const REFUSAL: &[u8] = b"[OutOfMemory]";

/// `None` if it lacks what is needed, as in versions that gave no addresses.
pub fn read(event: &TraceEvent, thread: HostThread, at_ns: i64) -> Option<MemoryEvent> {
    let arguments: Value = serde_json::from_slice(event.arguments).ok()?;
    let number = |key: &str| whole_number(&arguments[key]);
    let bytes = i64::try_from(number("Bytes")?).ok()?;
    let (change, address) = match (event.name, bytes) {
        (REFUSAL, _) => (MemoryChange::Refused, 0),
        (_, ..0) => (MemoryChange::Freed, number("Addr")?),
        _ => (MemoryChange::Allocated, number("Addr")?),
    };
    // One that is not known is -1, with or without a sign.
    let total = |key| u64::try_from(i64::try_from(number(key)?).ok()?).ok();
    Some(MemoryEvent {
        change,
        thread,
        at_ns,
        in_call_ns: at_ns,
        call_ns: 0,
        // By `c10::DeviceType`. A build for ROCm calls its devices CUDA's, or HIP's.
        space: match number("Device Type")? {
            0 => "PyTorch CPU",
            1 | 6 => "PyTorch GPU",
            _ => "PyTorch device",
        },
        device: number("Device Id").and_then(|it| it.try_into().ok()),
        address: address as u64,
        bytes: bytes.unsigned_abs(),
        name: None,
        held_bytes: total("Total Allocated"),
        pool_bytes: total("Total Reserved").filter(|&bytes| bytes > 0),
    })
}

/// A script that has rewritten the trace may have made it a float or a string.
fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Number(number) => number.as_i128().or_else(|| Some(number.as_f64()? as i128)),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    }
}
