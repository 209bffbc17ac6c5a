//! rocprofv3's JSON: under `rocprofiler-sdk-tool`, one object for each process.
//!
//! Records name nothing themselves. A dispatch refers to `kernel_symbols`, and a call to the lists
//! of operations in `strings`, either of which may come after it.

use std::collections::HashMap;
use std::io::Read;

use kernscope_profile::peaks::{AmdGpu, Peak};
use kernscope_profile::{Kind, Profile, Shape, merge};
use serde::Deserialize;

use super::{HIP, copying_device, host_record, shape};
use crate::reading::input::Input;
use crate::reading::json::Stream;
use crate::reading::timeline::{HostThread, Slice, StackRole, Timeline, Work};
use crate::reading::{Cause, Options, names};

pub const KEY: &str = "rocprofiler-sdk-tool";

#[derive(Default)]
struct ProfiledProcess {
    metadata: ProcessMetadata,
    agents: Vec<AgentEntry>,
    domains: Vec<Domain>,
    messages: HashMap<u64, String>,
    symbols: HashMap<u64, SymbolEntry>,
    dispatches: Vec<RocprofRecord>,
    copies: Vec<RocprofRecord>,
    calls: Vec<RocprofRecord>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProcessMetadata {
    pid: Option<u32>,
    init_time: Option<u64>,
    fini_time: Option<u64>,
    command: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AgentEntry {
    /// A processor has none.
    simd_count: u64,
    cu_count: u64,
    product_name: Option<String>,
    gfx_target_version: u32,
    max_engine_clk_fcompute: u32,
    mem_banks: Vec<MemoryBank>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MemoryBank {
    width: u32,
    mem_clk_max: u32,
}

impl AgentEntry {
    fn peak(&self) -> Peak {
        let gpu = AmdGpu {
            target_version: self.gfx_target_version,
            compute_units: self.cu_count.try_into().unwrap_or(0),
            clock_mhz: self.max_engine_clk_fcompute,
            memory_mhz: self.mem_banks.first().map_or(0, |bank| bank.mem_clk_max),
            bus_bits: self.mem_banks.first().map_or(0, |bank| bank.width),
        };
        gpu.peak(self.product_name.as_deref().unwrap_or_default())
    }
}

#[derive(Deserialize)]
struct Domain {
    kind: String,
    operations: Vec<String>,
}

#[derive(Deserialize)]
struct MarkerMessage {
    key: u64,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SymbolEntry {
    kernel_id: u64,
    kernel_name: String,
    demangled_kernel_name: String,
    arch_vgpr_count: Option<u32>,
}

#[derive(Deserialize)]
struct RocprofRecord {
    kind: usize,
    #[serde(default)]
    operation: usize,
    thread_id: Option<u64>,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
    bytes: Option<u64>,
    src_agent_id: Option<ObjectHandle>,
    dst_agent_id: Option<ObjectHandle>,
    dispatch_info: Option<Box<DispatchEntry>>,
}

#[derive(Deserialize)]
struct Correlation {
    internal: u64,
}

#[derive(Deserialize)]
struct DispatchEntry {
    kernel_id: u64,
    agent_id: ObjectHandle,
    queue_id: ObjectHandle,
    group_segment_size: Option<u64>,
    private_segment_size: Option<u64>,
    workgroup_size: Dimensions<u32>,
    grid_size: Dimensions<u64>,
}

#[derive(Deserialize)]
struct ObjectHandle {
    handle: u64,
}

#[derive(Deserialize)]
struct Dimensions<Size> {
    x: Size,
    y: Size,
    z: Size,
}

pub fn read(input: Input, options: Options) -> Result<Profile, Cause> {
    let mut profiles = Vec::new();
    Stream::new(input).object(|stream, key| match key {
        KEY => stream.array(|stream| {
            let mut process = ProfiledProcess::default();
            stream.object(|stream, key| process.read_member(stream, key))?;
            profiles.push(process.into_profile(options)?);
            Ok(())
        }),
        _ => stream.skip(),
    })?;
    if profiles.iter().all(|profile| profile.nodes.is_empty()) {
        let advice = "it is rocprofv3's JSON with no traced records; record with `--kernel-trace`";
        return Err(Cause::Unusable(advice.into()));
    }
    Ok(merge::sum(profiles))
}

impl ProfiledProcess {
    fn read_member(&mut self, stream: &mut Stream<impl Read>, key: &str) -> Result<(), Cause> {
        match key {
            "metadata" => stream.decode().map(|metadata| self.metadata = metadata),
            "agents" => stream.each(|agent| self.agents.push(agent)),
            "kernel_symbols" => {
                stream.each(|it: SymbolEntry| drop(self.symbols.insert(it.kernel_id, it)))
            }
            "strings" => stream.object(|stream, key| match key {
                "buffer_records" => stream.each(|domain| self.domains.push(domain)),
                "marker_api" => {
                    stream.each(|it: MarkerMessage| drop(self.messages.insert(it.key, it.value)))
                }
                _ => stream.skip(),
            }),
            "buffer_records" => stream.object(|stream, key| match key {
                "kernel_dispatch" => stream.each(|record| self.dispatches.push(record)),
                "memory_copy" => stream.each(|record| self.copies.push(record)),
                _ if key.ends_with("_api") => stream.each(|record| self.calls.push(record)),
                _ => stream.skip(),
            }),
            _ => stream.skip(),
        }
    }

    fn into_profile(self, options: Options) -> Result<Profile, Cause> {
        let mut timeline = Timeline::default();
        let devices = self.agents.iter().filter(|agent| agent.simd_count > 0);
        timeline.multiprocessors.extend(devices.clone().map(|agent| agent.cu_count));
        devices.for_each(|agent| timeline.peaks.add(agent.peak()));
        let mut labels = HashMap::new();
        for record in &self.dispatches {
            let dispatch = record.dispatch_info.as_ref();
            let found = dispatch.and_then(|it| Some((it, self.symbols.get(&it.kernel_id)?)));
            let (dispatch, symbol) =
                found.ok_or_else(|| record.fault("its kernel is not in `kernel_symbols`"))?;
            // The formatted name may be truncated, and then stands for several kernels.
            let name = [&symbol.kernel_name, &symbol.demangled_kernel_name]
                [usize::from(!symbol.demangled_kernel_name.is_empty())];
            let label = *labels
                .entry(symbol.kernel_id)
                .or_insert_with(|| timeline.label(names::kernel(name, HIP)));
            let (DispatchEntry { grid_size: grid, workgroup_size: block, .. }, (start_ns, ns)) =
                (&**dispatch, record.span()?);
            timeline.add_work(Work {
                correlation: record.correlation_id.internal,
                device: dispatch.agent_id.handle.try_into().ok(),
                queue: dispatch.queue_id.handle.try_into().ok(),
                shape: Shape {
                    local_bytes: dispatch.private_segment_size,
                    ..shape(
                        [grid.x, grid.y, grid.z],
                        [block.x, block.y, block.z],
                        symbol.arch_vgpr_count,
                        dispatch.group_segment_size,
                    )
                },
                ..Work::new(label, start_ns, ns)
            });
        }
        for record in &self.copies {
            let name = self.operation(record)?.1;
            let label = timeline.label(names::labelled(Kind::Copy, name, HIP));
            let ends = [&record.src_agent_id, &record.dst_agent_id];
            let ends = ends.map(|agent| agent.as_ref()?.handle.try_into().ok());
            let ((start_ns, ns), correlation) = (record.span()?, record.correlation_id.internal);
            timeline.add_work(Work {
                correlation,
                device: copying_device(name, ends),
                bytes: record.bytes,
                ..Work::new(label, start_ns, ns)
            });
        }
        for record in &self.calls {
            let ((domain, name), (start_ns, ns)) = (self.operation(record)?, record.span()?);
            let tag = record.correlation_id.internal;
            let name = self.messages.get(&tag).map_or(name, String::as_str);
            let role = StackRole::Node(timeline.label(host_record(domain, name, ns)));
            let thread = HostThread { process: self.metadata.pid, id: record.thread_id };
            timeline.add_slice(thread, Slice { start_ns, ns, tag, role });
        }
        let ProcessMetadata { init_time, fini_time, command, .. } = self.metadata;
        timeline.wall_ns = fini_time.zip(init_time).and_then(|(end, start)| end.checked_sub(start));
        Ok(Profile { command, source: Some("rocprofv3 JSON".into()), ..timeline.finish(options)? })
    }

    /// The names of a record's domain and operation.
    fn operation(&self, record: &RocprofRecord) -> Result<(&str, &str), Cause> {
        let domain = self.domains.get(record.kind);
        let names =
            domain.and_then(|it| Some((&*it.kind, &**it.operations.get(record.operation)?)));
        names.ok_or_else(|| record.fault("its operation is not in `strings`"))
    }
}

impl RocprofRecord {
    fn span(&self) -> Result<(i64, u64), Cause> {
        let ns = self.end_timestamp.checked_sub(self.start_timestamp);
        Ok((self.start_timestamp as i64, ns.ok_or_else(|| self.fault("it ends before it starts"))?))
    }

    fn fault(&self, what: &str) -> Cause {
        Cause::at(
            format_args!("the record with correlation id {}", self.correlation_id.internal),
            what,
        )
    }
}
