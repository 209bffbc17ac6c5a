//! Reads `rocminfo`, which lists CPUs and GPUs alike as agents.

use super::{CUT_SHORT, Paste, pair, word_after};
use crate::environment::fact;
use crate::{Environment, Gpu, Section, dotted, gpu};

type AgentFields<'a> = Vec<(&'a str, &'a str)>;

pub(super) fn read(paste: &Paste) -> Option<Environment> {
    let text = paste.text;
    let is_agent =
        |line: &str| line.strip_prefix("Agent ").is_some_and(|n| dotted::is_plain(n.trim()));
    let lines = paste.whole_lines().map(|whole| (whole, whole.text.trim_end_matches('\\')));
    let has_agents =
        text.contains("Marketing Name:") && lines.clone().any(|(_, line)| is_agent(line));
    if !has_agents && !text.contains("HSA System Attributes") {
        return None;
    }
    let mut environment = Environment::default();
    let mut agents: Vec<AgentFields> = Vec::new();
    for (whole, line) in lines {
        if is_agent(line) {
            agents.push(Vec::new());
        } else if let Some(version) = word_after(line, "ROCk module version") {
            environment.add(Section::GpuStack, fact::AMD_DRIVER, version);
            whole.accept();
        } else if let Some(field) = pair(line) {
            match (agents.last_mut(), field) {
                (Some(fields), _) => fields.push(field),
                (None, ("Runtime Version", version)) => {
                    environment.add(Section::GpuStack, "HSA runtime", version);
                    whole.accept();
                }
                (None, _) => {}
            }
        }
    }
    for fields in &agents {
        let name = field(fields, "Name");
        if field(fields, "Device Type") == "GPU" || name.starts_with("gfx") {
            environment.gpus.push(read_gpu(fields));
        } else if field(fields, "Device Type") == "CPU" {
            environment.add(Section::System, "CPU", name);
        }
    }
    if text.contains("*** Done ***") {
        environment.gpu_count = Some(environment.gpus.len());
    } else {
        environment.cut_short(format!("The output of rocminfo {CUT_SHORT}"));
    }
    Some(environment)
}

fn field<'a>(fields: &AgentFields<'a>, name: &str) -> &'a str {
    fields.iter().find(|field| field.0 == name).map_or("", |field| field.1)
}

fn read_gpu(fields: &AgentFields) -> Gpu {
    // Numbers are written as `29857(0x74a1)`.
    let number = |name| field(fields, name).split('(').next().and_then(|n| n.parse::<u64>().ok());
    let mut gpu = Gpu { memory_mib: number("Size").map(|kib| kib / 1024), ..Gpu::default() };
    gpu.set(gpu::NAME, field(fields, "Marketing Name"));
    gpu.set(gpu::TARGET, field(fields, "Name"));
    gpu.set("compute units", field(fields, "Compute Unit"));
    if let Some(id) = number("Chip ID") {
        gpu.set("device id", &format!("{id:#06x}"));
    }
    if let Some(clock) = number("Max Clock Freq. (MHz)") {
        gpu.set("top clock", &format!("{clock} MHz"));
    }
    let isa = fields.iter().find(|(name, value)| *name == "Name" && value.starts_with("amdgcn"));
    gpu.set("features", isa.and_then(|(_, isa)| isa.split_once(':')).map_or("", |split| split.1));
    gpu
}
