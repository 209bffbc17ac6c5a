//! The allocations and frees of `nsys profile --cuda-memory-usage=true`.

use std::collections::HashMap;

use crate::reading::Cause;
use crate::reading::database::{Database, DatabaseRow};
use crate::reading::timeline::{HostThread, MemoryChange, MemoryEvent, Timeline};

const COLUMNS: [&str; 10] = [
    "start",
    "globalPid",
    "deviceId",
    "address",
    "bytes",
    "memKind",
    "memoryOperationType",
    "name",
    "correlationId",
    "localMemoryPoolSize",
];

/// `thread` reads a column that has a global id.
pub fn read(
    database: &Database,
    thread: fn(&DatabaseRow, &str) -> HostThread,
    timeline: &mut Timeline,
) -> Result<(), Cause> {
    let mut by_call: HashMap<(Option<u32>, u64), Vec<usize>> = HashMap::new();
    let events = &mut timeline.memory;
    database.scan("CUDA_GPU_MEMORY_USAGE_EVENTS", &COLUMNS, |record| {
        let needed = |column| {
            let fault = || record.fault(&format!("expected an integer in the column `{column}`"));
            record.integer::<i64>(column).ok_or_else(fault)
        };
        // By `ENUM_CUDA_MEM_KIND`. Arrays and a module's variables are on the device too.
        let (space, device) = match needed("memKind")? {
            0 | 1 => ("CUDA pinned", None),
            4 | 6 => ("CUDA managed", None),
            _ => ("CUDA device", record.integer("deviceId")),
        };
        let process = thread(&record, "globalPid").process;
        if let Some(correlation @ 1..) = record.integer("correlationId") {
            by_call.entry((process, correlation)).or_default().push(events.len());
        }
        let is_free = needed("memoryOperationType")? == 1;
        events.push(MemoryEvent {
            change: if is_free { MemoryChange::Freed } else { MemoryChange::Allocated },
            thread: HostThread { process, id: None },
            at_ns: needed("start")?,
            in_call_ns: 0,
            call_ns: 0,
            space,
            device,
            address: needed("address")? as u64,
            bytes: needed("bytes")?.unsigned_abs(),
            name: record.text("name").filter(|name| !name.is_empty()),
            held_bytes: None,
            pool_bytes: record.integer("localMemoryPoolSize").filter(|&bytes| bytes > 0),
        });
        Ok(())
    })?;
    if by_call.is_empty() {
        return Ok(());
    }
    let columns = ["start", "end", "globalTid", "correlationId"];
    database.scan("CUPTI_ACTIVITY_KIND_RUNTIME", &columns, |record| {
        let thread = thread(&record, "globalTid");
        let key = (thread.process, record.integer("correlationId").unwrap_or(0));
        let (start_ns, mut ns) = record.span()?;
        let middle_ns = start_ns.saturating_add_unsigned(ns / 2);
        for at in by_call.remove(&key).unwrap_or_default() {
            let event = &mut events[at];
            (event.thread, event.in_call_ns, event.call_ns) =
                (thread, middle_ns, std::mem::take(&mut ns));
        }
        Ok(())
    })
}
