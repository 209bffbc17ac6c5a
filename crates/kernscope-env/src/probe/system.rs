//! The operating system, the CPU and the memory. The host's name is left out.

use std::thread;

use super::ProbeContext;
use crate::{Environment, Section};

/// Vector extensions, which change the code that `-march=native` gives.
const EXTENSIONS: [&str; 8] = ["sse4_2", "avx", "avx2", "fma", "avx512f", "asimd", "sve", "sve2"];

pub(super) fn describe(context: &ProbeContext) -> Environment {
    let read = |path| context.read(path).unwrap_or_default();
    let (release, cpus) = (read("etc/os-release"), read("proc/cpuinfo"));
    let cpu = |name| field(&cpus, name, ':');
    let flags = cpu("flags").or_else(|| cpu("Features")).unwrap_or_default();
    let extensions =
        EXTENSIONS.into_iter().filter(|name| flags.split(' ').any(|flag| flag == *name));
    let (model, threads) = processors(&cpus);
    let meminfo = read("proc/meminfo");
    let reserved =
        field(&meminfo, "HugePages_Total", ':').zip(field(&meminfo, "Hugepagesize", ':'));
    let reserved =
        reserved.filter(|it| it.0 != "0").map(|(count, size)| format!("{count} of {size}"));
    // The kernel lists all the choices, with the present one in brackets.
    let chosen = |path| Some(context.read(path)?.split_once('[')?.1.split_once(']')?.0.to_owned());
    let memory = memory_bytes(&meminfo, "MemTotal")
        .map(|bytes| format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30)));

    let mut environment = Environment::default();
    for (name, value) in [
        ("OS", field(&release, "PRETTY_NAME", '=').map(|name| name.trim_matches('"').to_owned())),
        ("Kernel", context.read("proc/sys/kernel/osrelease")),
        ("glibc", glibc()),
        ("Architecture", Some(std::env::consts::ARCH.to_owned())),
        ("CPU", model),
        ("CPU extensions", Some(extensions.collect::<Vec<_>>().join(" "))),
        ("CPU threads", (threads > 0).then(|| threads.to_string())),
        ("CPU threads allowed", thread::available_parallelism().ok().map(|n| n.to_string())),
        ("CPU governor", context.read("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")),
        ("Memory", memory),
        ("Transparent huge pages", chosen("sys/kernel/mm/transparent_hugepage/enabled")),
        ("Huge page defrag", chosen("sys/kernel/mm/transparent_hugepage/defrag")),
        ("Reserved huge pages", reserved),
    ] {
        environment.add(Section::System, name, &value.unwrap_or_default());
    }
    environment
}

/// The processors' model and how many threads they have, from the text of `/proc/cpuinfo`.
pub(crate) fn processors(cpus: &str) -> (Option<String>, usize) {
    let cpu = |name| field(cpus, name, ':');
    let arm_part = cpu("CPU implementer").zip(cpu("CPU part"));
    let model = (cpu("model name").or_else(|| cpu("cpu")).map(str::to_owned))
        .or_else(|| arm_part.map(|(maker, part)| format!("implementer {maker}, part {part}")));
    (model, cpus.lines().filter(|line| line.starts_with("processor")).count())
}

/// A figure in the text of `/proc/meminfo`.
pub(crate) fn memory_bytes(memory: &str, name: &str) -> Option<u64> {
    field(memory, name, ':')?.trim_end_matches(" kB").parse::<u64>().ok()?.checked_mul(1024)
}

fn field<'a>(text: &'a str, name: &str, separator: char) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(separator));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

#[cfg(target_env = "gnu")]
fn glibc() -> Option<String> {
    // SAFETY: glibc returns a static string that ends in a zero byte.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    Some(version.to_string_lossy().into_owned())
}

#[cfg(not(target_env = "gnu"))]
fn glibc() -> Option<String> {
    None
}
