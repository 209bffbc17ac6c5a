//! The files of the kernel, the GPU drivers and an installed environment.
#![no_main]

use std::env;

const NAMES: &str = "etc/os-release proc/cpuinfo proc/meminfo proc/driver/nvidia/version \
    proc/driver/nvidia/gpus/0/information sys/class/kfd/kfd/topology/nodes/1/properties \
    sys/class/kfd/kfd/topology/nodes/1/mem_banks/0/properties conda-meta/a-1-0.json \
    lib/python3/site-packages/a-1.dist-info/direct_url.json";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let root = kernscope_fuzz::unpacked(bytes, NAMES);
    // SAFETY: no other thread reads the environment.
    unsafe { env::set_var("CONDA_PREFIX", &root) };
    kernscope_env::probe::read_files(&root).warnings();
});
