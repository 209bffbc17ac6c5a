//! Theoretical occupancy: how many whole blocks fit on a multiprocessor, and what runs out first.

use std::fmt;

use serde::Serialize;

use super::Resources;
use crate::listing::nv_info;

/// The block size for a kernel that states none.
const USUAL_BLOCK_SIZE: u64 = 256;
const KIB: u64 = 1024;

/// What only the launch decides.
#[derive(Debug, Clone, Copy, Default)]
pub struct LaunchChoices {
    /// Threads per block. The default is the kernel's launch bound, or else 256.
    pub block_size: Option<u64>,
    /// Dynamic shared memory per block.
    pub dynamic_shared_bytes: u64,
}

/// What keeps one more block from fitting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The multiprocessor's slots for warps.
    Warps,
    /// Its (vector) registers.
    Registers,
    /// AMD's scalar registers.
    ScalarRegisters,
    /// Its shared memory.
    SharedMemory,
    /// Its slots for blocks.
    Blocks,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Warps => "warp slots",
            Limit::Registers => "registers",
            Limit::ScalarRegisters => "scalar registers",
            Limit::SharedMemory => "shared memory",
            Limit::Blocks => "block slots",
        })
    }
}

/// For one SM, one compute unit or, on RDNA, one workgroup processor.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Occupancy {
    /// `warps` over `max_warps`.
    pub fraction: f64,
    /// The threads per block that this holds for.
    pub block_size: u64,
    /// Resident blocks.
    pub blocks: u64,
    /// Resident warps or waves.
    pub warps: u64,
    /// The most that the hardware holds.
    pub max_warps: u64,
    /// What runs out first.
    pub limit: Limit,
}

impl Occupancy {
    /// Nothing for an unknown `arch`, or where registers or shared memory are not known.
    pub fn of(arch: &str, resources: &Resources, launch: LaunchChoices) -> Option<Self> {
        let block_size =
            launch.block_size.or(resources.block_size).unwrap_or(USUAL_BLOCK_SIZE).max(1);
        // Past these, nothing fits anyway.
        let shared =
            resources.shared_bytes?.saturating_add(launch.dynamic_shared_bytes).min(1 << 30);
        let registers = resources.registers?.clamp(1, 1 << 16);
        let (warp_size, max_warps, limits) = match nv_info::sm(arch) {
            Some(sm) => nvidia(sm, block_size, registers, shared)?,
            None => amd(arch, block_size, registers, shared, resources)?,
        };
        let per_block = block_size.div_ceil(warp_size);
        let slots = (Limit::Warps, if block_size > 1024 { 0 } else { max_warps / per_block });
        let (limit, blocks) =
            [slots].into_iter().chain(limits).min_by_key(|&(_, blocks)| blocks)?;
        let warps = blocks * per_block;
        Some(Occupancy {
            fraction: warps as f64 / max_warps as f64,
            block_size,
            blocks,
            warps,
            max_warps,
            limit,
        })
    }

    /// The fraction in whole percent.
    pub fn percent(&self) -> u64 {
        (100.0 * self.fraction).round() as u64
    }
}

/// The size of a warp, the slots for warps, and how many blocks each other resource allows.
type MultiprocessorLimits = (u64, u64, Vec<(Limit, u64)>);

/// Follows the toolkit's `cuda_occupancy.h`, with all of the L1 that can be shared memory.
fn nvidia(sm: u64, block_size: u64, registers: u64, shared: u64) -> Option<MultiprocessorLimits> {
    let (max_warps, max_blocks, shared_kib) = match sm {
        50 | 53 | 60 | 62 => (64, 32, 64),
        52 | 61 | 70 | 72 => (64, 32, 96),
        75 => (32, 16, 64),
        80 => (64, 32, 164),
        86 => (48, 16, 100),
        87 => (48, 16, 164),
        89 | 120 | 121 => (48, 24, 100),
        90 | 100 | 103 => (64, 32, 228),
        101 | 110 => (48, 24, 228),
        _ => return None,
    };
    let partitions = if sm == 60 { 2 } else { 4 };
    let warps_by_registers =
        64 * KIB / partitions / (32 * registers).next_multiple_of(256) * partitions;
    let shared =
        if sm >= 80 { (shared + KIB).next_multiple_of(128) } else { shared.next_multiple_of(256) };
    let limits = vec![
        (Limit::Registers, warps_by_registers / block_size.div_ceil(32)),
        (Limit::SharedMemory, (shared_kib * KIB).checked_div(shared).unwrap_or(u64::MAX)),
        (Limit::Blocks, max_blocks),
    ];
    Some((32, max_warps, limits))
}

/// Follows LLVM's AMDGPU back end. Registers are per SIMD, of which a unit has four.
fn amd(
    arch: &str,
    block_size: u64,
    registers: u64,
    shared: u64,
    resources: &Resources,
) -> Option<MultiprocessorLimits> {
    let version = u64::from_str_radix(arch.strip_prefix("gfx")?, 16).ok()?;
    let wave_size = resources.wavefront_size.filter(|size| matches!(size, 32 | 64))?;
    let per_lane = |registers: u64| registers * 32 / wave_size;
    let (simd_waves, file, granule, shared_kib) = match version {
        0x90a | 0x940..=0x942 => (8, 512, 8, 64),
        0x950 => (8, 512, 8, 160),
        0x800..=0x90c => (10, 256, 4, 64),
        0x1010..=0x1013 => (20, per_lane(1024), per_lane(8), 128),
        0x1100 | 0x1101 | 0x1151 | 0x1200 | 0x1201 => (16, per_lane(1536), per_lane(24), 128),
        0x1030..=0x1153 => (16, per_lane(1024), per_lane(16), 128),
        _ => return None,
    };
    let is_rdna = version >= 0x1000;
    let waves_by_scalars = match resources.scalar_registers? {
        _ if is_rdna => simd_waves,
        ..=80 => 10,
        81..=88 => 9,
        89..=100 => 8,
        _ => 7,
    };
    let per_block = block_size.div_ceil(wave_size);
    let barriers = if is_rdna { 32 } else { 16 };
    let limits = vec![
        (Limit::Registers, file / registers.next_multiple_of(granule) * 4 / per_block),
        (Limit::ScalarRegisters, waves_by_scalars * 4 / per_block),
        (Limit::SharedMemory, (shared_kib * KIB).checked_div(shared).unwrap_or(u64::MAX)),
        // A block of one wave needs no barrier.
        (Limit::Blocks, if per_block > 1 { barriers } else { u64::MAX }),
    ];
    Some((wave_size, 4 * simd_waves, limits))
}
