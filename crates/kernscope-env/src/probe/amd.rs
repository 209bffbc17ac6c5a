//! AMD's GPUs, driver and toolkit, from the files that rocminfo and rocm-smi also read.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{ProbeContext, answer};
use crate::environment::fact;
use crate::{Environment, Gpu, Section, gpu, process};

pub(super) const FILES: &str = "the AMD driver";
pub(crate) const NODES: &str = "sys/class/kfd/kfd/topology/nodes";

pub(super) fn read_driver_files(context: &ProbeContext) -> Environment {
    let nodes = fs::read_dir(context.root.join(NODES)).into_iter().flatten().flatten();
    let mut nodes: Vec<u32> =
        nodes.filter_map(|node| node.file_name().to_str()?.parse().ok()).collect();
    nodes.sort_unstable();
    let gpus: Vec<Gpu> = (nodes.iter())
        .filter_map(|node| read_node(context, &Path::new(NODES).join(node.to_string())))
        .collect();
    // The driver that ships with the kernel has no version of its own.
    let version = context.read("sys/module/amdgpu/version");
    let version = version.as_deref().or((!gpus.is_empty()).then_some("the kernel's own"));
    Environment {
        gpu_count: Some(gpus.len()),
        gpus,
        ..answer(Section::GpuStack, fact::AMD_DRIVER, version)
    }
}

pub(crate) fn property(properties: &str, name: &str) -> Option<u64> {
    properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// Nothing for a CPU, or for a GPU that this job may not use.
fn read_node(context: &ProbeContext, node: &Path) -> Option<Gpu> {
    let properties = context.read(node.join("properties"))?;
    let number = |name| property(&properties, name).filter(|&number| number > 0);
    let simds = number("simd_count")?;
    let memory = context.read(node.join("mem_banks/0/properties")).unwrap_or_default();
    let memory_mib = property(&memory, "size_in_bytes").map(|bytes| bytes >> 20);
    let mut gpu = Gpu { memory_mib, ..Gpu::default() };
    let product = number("drm_render_minor").and_then(|minor| {
        context.read(format!("sys/class/drm/renderD{minor}/device/product_name"))
    });
    let target = number("gfx_target_version").map(|version| {
        format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100)
    });
    for (attribute, value) in [
        (gpu::NAME, product),
        (gpu::TARGET, target),
        ("compute units", number("simd_per_cu").map(|each| (simds / each).to_string())),
        ("device id", number("device_id").map(|id| format!("{id:#06x}"))),
        ("top clock", number("max_engine_clk_fcompute").map(|clock| format!("{clock} MHz"))),
    ] {
        gpu.set(attribute, &value.unwrap_or_default());
    }
    Some(gpu)
}

pub(super) fn toolkit(context: &ProbeContext) -> Environment {
    let beside_compiler = process::find("hipcc")
        .and_then(|path| Some(path.canonicalize().ok()?.parent()?.parent()?.into()));
    let homes = env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain(beside_compiler);
    let version =
        homes.chain(["opt/rocm".into()]).find_map(|home| context.read(home.join(".info/version")));
    answer(Section::GpuStack, "ROCm", version.as_deref())
}
