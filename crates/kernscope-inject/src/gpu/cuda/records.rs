//! CUPTI's activity records. Each version adds fields at the end, so these prefixes serve all.

use std::ffi::c_char;
use std::ops::Range;

use kernscope_record::code::CodeHash;
use kernscope_record::hooks::{Category, Kind, Lane, Launch, LaunchShape, Role};

use crate::gpu::calls::DeviceWork;

static KERNEL: Category = Category::kernel("CUDA", "kernel", Role::CarriesOut);
static GRAPH: Category = Category::kernel("CUDA", "graph", Role::CarriesOut);
static COPY: Category = Category::new("CUDA", "copy", Kind::Copy);
static PAGEABLE_COPY: Category = Category::new("CUDA", "pageable copy", Kind::Copy);

const PAGEABLE: u8 = 1;
const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
pub const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
pub const GRAPH_TRACE: u32 = 51;
const DEVICE_GRAPH_TRACE: u32 = 53;
pub const TRANSFERS: [u32; 3] = [MEMCPY, MEMSET, PEER_MEMCPY];

/// The part of a graph that some work is, by CUPTI's id for it.
#[derive(Clone, Copy)]
pub enum GraphPart {
    Node(u64),
    Executable(u32),
}

fn node(id: u64) -> Option<GraphPart> {
    (id != 0).then_some(GraphPart::Node(id))
}

#[repr(C)]
struct Kernel {
    kind: u32,
    caches: u16,
    registers: u16,
    partitions: [u32; 2],
    start: u64,
    end: u64,
    completed: u64,
    device: u32,
    context: u32,
    stream: u32,
    grid: [u32; 3],
    block: [u32; 3],
    static_shared: u32,
    dynamic_shared: u32,
    local: u32,
    local_total: u32,
    correlation: u32,
    grid_id: u64,
    name: *const c_char,
    unused: [u64; 4],
    graph_node: u64,
}

/// A copy or a set. One between peers has four more words before its correlation id.
#[repr(C)]
struct CudaTransfer<const BEFORE: usize, const AFTER: usize> {
    kind: u32,
    direction: u8,
    /// The kinds of memory that a copy reads and writes.
    memories: [u8; 2],
    flags: u8,
    bytes: u64,
    start: u64,
    end: u64,
    device: u32,
    context: u32,
    stream: u32,
    peers: [u32; BEFORE],
    correlation: u32,
    reserved: [u64; AFTER],
    graph_node: u64,
}

type Plain = CudaTransfer<0, 2>;
type BetweenPeers = CudaTransfer<4, 1>;

/// A whole graph that the host launched.
#[repr(C)]
struct HostGraph {
    kind: u32,
    correlation: u32,
    start: u64,
    end: u64,
    device: u32,
    graph: u32,
    context: u32,
    stream: u32,
}

/// A whole graph that a kernel launched.
#[repr(C)]
struct DeviceGraph {
    kind: u32,
    device: u32,
    start: u64,
    end: u64,
    graph: u32,
    unused: [u32; 3],
    stream: u64,
}

/// The work in a record, and where in a graph it is from.
///
/// # Safety
/// `record` is one that `cuptiActivityGetNextRecord` gave.
pub unsafe fn read<'a>(record: *const u8) -> Option<(DeviceWork<'a>, Option<GraphPart>)> {
    // SAFETY: the caller's promise; the kind says which it is.
    unsafe {
        match record.cast::<u32>().read() {
            CONCURRENT_KERNEL => Some(kernel(&*record.cast())),
            MEMCPY | MEMSET => Some((*record.cast::<Plain>()).work()),
            PEER_MEMCPY => Some((*record.cast::<BetweenPeers>()).work()),
            GRAPH_TRACE => {
                let HostGraph { correlation, start, end, device, stream, .. } = *record.cast();
                Some((graph("graph", correlation, start..end, lane(device, stream)), None))
            }
            DEVICE_GRAPH_TRACE => {
                let DeviceGraph { start, end, device, stream, graph: id, .. } = *record.cast();
                let lane = lane(device, stream as u32);
                // No call has the correlation id 0.
                let work = graph("graph launched from the device", 0, start..end, lane);
                Some((work, Some(GraphPart::Executable(id))))
            }
            _ => None,
        }
    }
}

fn graph(
    name: &'static str,
    correlation: u32,
    span: Range<u64>,
    lane: Lane,
) -> DeviceWork<'static> {
    DeviceWork {
        correlation,
        is_awaited: true,
        launch: Launch::new(&GRAPH, name.as_bytes()),
        start_ns: span.start,
        end_ns: span.end,
        shape: LaunchShape::default(),
        lane,
        captured_at: None,
        module: None,
    }
}

fn lane(device: u32, stream: u32) -> Lane {
    Lane { device: device.wrapping_add(1), queue: stream.wrapping_add(1) }
}

unsafe fn kernel<'a>(record: &Kernel) -> (DeviceWork<'a>, Option<GraphPart>) {
    let work = DeviceWork {
        correlation: record.correlation,
        is_awaited: true,
        // SAFETY: CUPTI keeps the name for as long as the record.
        launch: Launch::new(&KERNEL, unsafe { crate::bytes(record.name) }),
        start_ns: record.start,
        end_ns: record.end,
        shape: LaunchShape {
            grid: record.grid.map(u64::from),
            block: record.block,
            registers: record.registers.into(),
            shared_bytes: record.static_shared.saturating_add(record.dynamic_shared),
            local_bytes: record.local,
        },
        lane: lane(record.device, record.stream),
        captured_at: None,
        module: Some(CodeHash::ANY),
    };
    (work, node(record.graph_node))
}

impl<const BEFORE: usize, const AFTER: usize> CudaTransfer<BEFORE, AFTER> {
    fn work(&self) -> (DeviceWork<'static>, Option<GraphPart>) {
        // Arrays are on the device.
        let name = match (self.kind, self.direction) {
            (MEMSET, _) => "set memory",
            (_, 1 | 3) => "copy host to device",
            (_, 2 | 4) => "copy device to host",
            (_, 5..=8) => "copy device to device",
            (_, 9) => "copy host to host",
            (_, 10) => "copy peer to peer",
            _ => "copy",
        };
        let is_pageable = self.kind == MEMCPY && self.memories.contains(&PAGEABLE);
        let category = if is_pageable { &PAGEABLE_COPY } else { &COPY };
        let work = DeviceWork {
            correlation: self.correlation,
            is_awaited: true,
            launch: Launch { bytes: self.bytes, ..Launch::new(category, name.as_bytes()) },
            start_ns: self.start,
            end_ns: self.end,
            shape: LaunchShape::default(),
            lane: lane(self.device, self.stream),
            captured_at: None,
            module: None,
        };
        (work, node(self.graph_node))
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use super::super::cupti::*;
    use super::*;
    use crate::header_check::assert_in_c;

    macro_rules! offsets {
        ($facts:ident, $theirs:expr, $ours:ty: $($field:ident = $name:ident),*) => {
            $($facts.push((format!("offsetof({}, {})", $theirs, stringify!($name)), offset_of!($ours, $field)));)*
        };
    }

    #[test]
    fn layouts_and_constants_agree_with_cuda_12_and_13() {
        let packages = crate::header_check::python_packages().join("nvidia");
        let versions = [
            (
                ["cuda_cupti", "cuda_runtime", "cuda_nvcc"]
                    .map(|it| packages.join(it).join("include"))
                    .to_vec(),
                [9, 6, 4, 4],
            ),
            (vec![packages.join("cu13/include")], [13, 7, 5, 5]),
        ];
        for (folders, [kernel, copy, set, peer]) in versions {
            let mut facts = Vec::new();
            offsets!(facts, format!("CUpti_ActivityKernel{kernel}"), Kernel: registers = registersPerThread, start = start, end = end,
                device = deviceId, stream = streamId, grid = gridX, block = blockX, static_shared = staticSharedMemory,
                dynamic_shared = dynamicSharedMemory, local = localMemoryPerThread, correlation = correlationId, name = name,
                graph_node = graphNodeId);
            for theirs in
                [format!("CUpti_ActivityMemcpy{copy}"), format!("CUpti_ActivityMemset{set}")]
            {
                offsets!(facts, theirs, Plain: bytes = bytes, start = start, end = end, device = deviceId, stream = streamId,
                    correlation = correlationId, graph_node = graphNodeId);
            }
            offsets!(facts, format!("CUpti_ActivityMemcpy{copy}"), Plain: direction = copyKind, memories = srcKind);
            offsets!(facts, format!("CUpti_ActivityMemcpyPtoP{peer}"), BetweenPeers: direction = copyKind, bytes = bytes, start = start,
                end = end, device = deviceId, stream = streamId, correlation = correlationId, graph_node = graphNodeId);
            offsets!(facts, "CUpti_CallbackData", CallbackData: site = callbackSite, function_name = functionName, correlation = correlationId,
                parameters = functionParams, result = functionReturnValue);
            offsets!(facts, "CUpti_ActivityGraphTrace2", HostGraph: correlation = correlationId, start = start, end = end,
                device = deviceId, stream = streamId);
            offsets!(facts, "CUpti_ActivityDeviceGraphTrace", DeviceGraph: device = deviceId, start = start, end = end,
                graph = graphId, stream = streamId);
            offsets!(facts, "cuGraphInstantiateWithFlags_params", Instantiation: executable = phGraphExec, options = flags);
            offsets!(facts, "cuGraphInstantiateWithParams_params", Instantiation: executable = phGraphExec, options = instantiateParams);
            facts.extend([
                ("offsetof(CUDA_GRAPH_INSTANTIATE_PARAMS, flags)".into(), 0),
                ("CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH".into(), FOR_DEVICE_LAUNCH as usize),
                (
                    "offsetof(CUpti_StateData, notification.result)".into(),
                    offset_of!(StateData, result),
                ),
                (
                    "offsetof(CUpti_StateData, notification.message)".into(),
                    offset_of!(StateData, message),
                ),
            ]);
            offsets!(facts, "CUpti_ResourceData", ResourceData: descriptor = resourceDescriptor);
            offsets!(facts, "CUpti_ModuleResourceData", ModuleData: size = cubinSize, cubin = pCubin);
            offsets!(facts, "CUpti_GraphData", GraphData: node = node, original_node = originalNode);
            let directions =
                "HTOD DTOH HTOA ATOH ATOA ATOD DTOA DTOD HTOH PTOP".split(' ').zip(1..);
            facts.extend(
                directions
                    .map(|(name, value)| (format!("CUPTI_ACTIVITY_MEMCPY_KIND_{name}"), value)),
            );
            let constants = [
                ("ACTIVITY_KIND_MEMCPY", MEMCPY),
                ("ACTIVITY_MEMORY_KIND_PAGEABLE", PAGEABLE.into()),
                ("ACTIVITY_KIND_MEMSET", MEMSET),
                ("ACTIVITY_KIND_CONCURRENT_KERNEL", CONCURRENT_KERNEL),
                ("ACTIVITY_KIND_MEMCPY2", PEER_MEMCPY),
                ("ACTIVITY_KIND_GRAPH_TRACE", GRAPH_TRACE),
                ("ACTIVITY_KIND_DEVICE_GRAPH_TRACE", DEVICE_GRAPH_TRACE),
                ("CB_DOMAIN_STATE", DOMAIN_STATE as u32),
                ("CBID_STATE_FATAL_ERROR", FATAL_ERROR),
                ("CBID_STATE_ERROR", ERROR),
                ("SUCCESS", SUCCESS as u32),
                ("ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED", MULTIPLE_SUBSCRIBERS as u32),
                ("CB_DOMAIN_DRIVER_API", DOMAIN_DRIVER as u32),
                ("CB_DOMAIN_RUNTIME_API", DOMAIN_RUNTIME as u32),
                ("CB_DOMAIN_RESOURCE", DOMAIN_RESOURCE as u32),
                ("CBID_RESOURCE_GRAPHNODE_CREATED", NODE_CREATED),
                ("CBID_RESOURCE_GRAPHNODE_CLONED", NODE_CLONED),
                ("CBID_RESOURCE_MODULE_LOADED", MODULE_LOADED),
                ("API_ENTER", API_ENTER as u32),
                ("ACTIVITY_FLAG_FLUSH_FORCED", FLUSH_FORCED),
            ];
            facts.extend(constants.map(|(name, value)| (format!("CUPTI_{name}"), value as usize)));
            assert_in_c(&folders, "#include <cupti.h>", &facts);
        }
    }
}
