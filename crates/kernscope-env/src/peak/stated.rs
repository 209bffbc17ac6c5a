//! The peaks of GPUs, from the attributes that they state.
//!
//! A device states its clocks and sizes, but not how much a unit does in a cycle. That comes from
//! the makers' documents on each architecture, and is unknown for one that is not listed.

use std::fs;
use std::path::{Path, PathBuf};

use super::Peak;
use crate::probe::amd::{NODES, property};

/// What an NVIDIA GPU says of itself. A figure of 0 is not known.
#[derive(Debug, Clone, Copy, Default)]
pub struct NvidiaGpu {
    /// Its compute capability: the major number and the minor.
    pub capability: (u32, u32),
    /// How many it has.
    pub multiprocessors: u32,
    /// Their highest clock.
    pub clock_hz: f64,
    /// Of its memory.
    pub bytes_per_s: f64,
}

impl NvidiaGpu {
    /// From CUDA's attributes, in their units: the two numbers of the capability, the
    /// multiprocessors, their clock and the memory's in kHz, and the bus's width in bits.
    pub fn of_attributes(attributes: [u32; 6]) -> NvidiaGpu {
        let [major, minor, multiprocessors, clock_khz, memory_khz, bus_bits] = attributes;
        NvidiaGpu {
            capability: (major, minor),
            multiprocessors,
            clock_hz: 1e3 * f64::from(clock_khz),
            // CUDA gives the clock of any memory as if it made two transfers in a cycle.
            bytes_per_s: 2e3 * f64::from(memory_khz) * f64::from(bus_bits) / 8.0,
        }
    }

    /// Its peak.
    pub fn peak(&self, name: &str) -> Peak {
        // Multiply-adds that a multiprocessor does in a cycle, in double and in single precision.
        let (double, single) = match self.capability {
            (5, _) | (6, 1 | 2) => (4, 128),
            (6, 0) | (7, 0) | (8, 0) => (32, 64),
            (7, 5) => (2, 64),
            (8, 6 | 7 | 9) | (10, 3) | (12, 0 | 1) => (2, 128),
            (9, 0) | (10, 0) => (64, 128),
            _ => (0, 0),
        };
        let cycles_per_s = f64::from(self.multiprocessors) * self.clock_hz;
        let figures = [self.bytes_per_s, flops(double, cycles_per_s), flops(single, cycles_per_s)];
        peak("CUDA", name, self.multiprocessors, figures)
    }
}

/// What AMD's driver says of a GPU. A figure of 0 is not known.
#[derive(Debug, Clone, Copy, Default)]
pub struct AmdGpu {
    /// Such as 90402 for `gfx942`.
    pub target_version: u32,
    /// How many it has.
    pub compute_units: u32,
    /// Their highest clock.
    pub clock_mhz: u32,
    /// The memory's.
    pub memory_mhz: u32,
    /// The width of the memory's bus.
    pub bus_bits: u32,
}

impl AmdGpu {
    /// Its peak.
    pub fn peak(&self, name: &str) -> Peak {
        // The memory's transfers in a cycle of its stated clock, and a compute unit's multiply-adds
        // in double and in single precision, packed where it can.
        let (transfers, double, single) = match self.target_version {
            90006 | 90008 => (2, 32, 64),
            90010 => (2, 64, 128),
            90400..=90402 | 90500 => (4, 64, 128),
            _ => (0, 0, 0),
        };
        let [transfers, memory_mhz, bus_bits] =
            [transfers, self.memory_mhz, self.bus_bits].map(f64::from);
        let cycles_per_s = f64::from(self.compute_units) * f64::from(self.clock_mhz) * 1e6;
        let bytes_per_s = transfers * memory_mhz * 1e6 * bus_bits / 8.0;
        let figures = [bytes_per_s, flops(double, cycles_per_s), flops(single, cycles_per_s)];
        peak("HIP", name, self.compute_units, figures)
    }
}

/// The peaks of the AMD GPUs that this process may use, from the driver's files under `root`.
pub fn of_amd_gpus(root: &Path) -> Vec<Peak> {
    let read = |path: PathBuf| fs::read_to_string(path).unwrap_or_default();
    let of_node = |node: fs::DirEntry| {
        let [own, memory] =
            ["properties", "mem_banks/0/properties"].map(|file| read(node.path().join(file)));
        let number = |text: &str, name| property(text, name).unwrap_or(0) as u32;
        let minor = number(&own, "drm_render_minor");
        let name = read(root.join(format!("sys/class/drm/renderD{minor}/device/product_name")));
        let gpu = AmdGpu {
            target_version: number(&own, "gfx_target_version"),
            compute_units: number(&own, "simd_count").checked_div(number(&own, "simd_per_cu"))?,
            clock_mhz: number(&own, "max_engine_clk_fcompute"),
            memory_mhz: number(&memory, "mem_clk_max"),
            bus_bits: number(&memory, "width"),
        };
        (gpu.compute_units > 0).then(|| gpu.peak(&name))
    };
    fs::read_dir(root.join(NODES)).into_iter().flatten().flatten().filter_map(of_node).collect()
}

fn flops(multiply_adds: u32, cycles_per_s: f64) -> f64 {
    2.0 * f64::from(multiply_adds) * cycles_per_s
}

fn peak(runtime: &str, name: &str, units: u32, figures: [f64; 3]) -> Peak {
    let [bytes_per_s, fp64_per_s, fp32_per_s] = figures.map(|it| (it > 0.0).then_some(it));
    let product = Peak::unknown(runtime, name, (units > 0).then_some(units));
    Peak { bytes_per_s, fp64_per_s, fp32_per_s, ..product }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In GB/s and TFLOP/s, as a data sheet has them.
    fn on_paper(peak: &Peak) -> String {
        let [double, single] = [peak.fp64_per_s, peak.fp32_per_s].map(|it| it.unwrap() / 1e12);
        format!("{:.0} {double:.1} {single:.1}", peak.bytes_per_s.unwrap() / 1e9)
    }

    #[test]
    fn attributes_give_the_data_sheets_figures() {
        let nvidia = |attributes| on_paper(&NvidiaGpu::of_attributes(attributes).peak(""));
        assert_eq!(nvidia([7, 0, 80, 1_530_000, 877_000, 4096]), "898 7.8 15.7", "V100");
        assert_eq!(nvidia([8, 0, 108, 1_410_000, 1_215_000, 5120]), "1555 9.7 19.5", "A100");
        assert_eq!(nvidia([9, 0, 132, 1_980_000, 2_619_000, 5120]), "3352 33.5 66.9", "H100");
        assert_eq!(nvidia([8, 9, 128, 2_520_000, 10_501_000, 384]), "1008 1.3 82.6", "RTX 4090");
        let amd = |[target_version, compute_units, clock_mhz, memory_mhz, bus_bits]: [u32; 5]| {
            AmdGpu { target_version, compute_units, clock_mhz, memory_mhz, bus_bits }.peak("")
        };
        assert_eq!(on_paper(&amd([90008, 120, 1502, 1200, 4096])), "1229 11.5 23.1", "MI100");
        assert_eq!(on_paper(&amd([90402, 304, 2100, 1300, 8192])), "5325 81.7 163.4", "MI300X");
        assert!(!amd([110000, 96, 2500, 1249, 384]).is_known());
        let future = NvidiaGpu::of_attributes([99, 0, 1, 1, 1000, 8]).peak("");
        assert_eq!((future.bytes_per_s, future.fp32_per_s), (Some(2e6), None));
    }

    #[test]
    fn amds_attributes_are_in_its_drivers_files() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = root.path().join("sys/class").join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.replace(',', "\n")).unwrap();
        };
        write("kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64,simd_count 0");
        write(
            "kfd/kfd/topology/nodes/1/properties",
            "simd_count 416,simd_per_cu 4,gfx_target_version 90010,drm_render_minor 128,max_engine_clk_fcompute 1700",
        );
        write("kfd/kfd/topology/nodes/1/mem_banks/0/properties", "width 4096,mem_clk_max 1600");
        write("drm/renderD128/device/product_name", "MI210,");
        let [peak] = &of_amd_gpus(root.path())[..] else { panic!() };
        assert_eq!((&*peak.name, &*on_paper(peak)), ("MI210", "1638 22.6 45.3"));
    }
}
