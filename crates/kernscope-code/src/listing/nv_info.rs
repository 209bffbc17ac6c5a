//! The records of a cubin's `.nv.info` sections, whether read from the file or from a listing.

use crate::resources::Resources;

pub const MAX_THREADS: u8 = 0x05;
pub const REQUIRED_THREADS: u8 = 0x10;
pub const FRAME_SIZE: u8 = 0x11;
pub const PARAMETER_SIZE: u8 = 0x19;
pub const REGISTER_COUNT: u8 = 0x2f;
pub const CUDA_VERSION: u8 = 0x37;
pub const BARRIER_COUNT: u8 = 0x4c;
/// Pairs of a kind and a code offset. Kind 1 is a spill or a refill.
pub const ANNOTATIONS: u8 = 0x55;

/// Records that hold indices of symbols (parameter bank, externs), or name the toolchain and its
/// options (register cap, workarounds, versions, language).
pub const INCIDENTAL: [u8; 8] = [0x0a, 0x0f, 0x1b, 0x35, 0x36, CUDA_VERSION, 0x5f, 0x66];

/// The oldest CUDA that is known to annotate its spills, as [`CUDA_VERSION`] writes it.
pub const ANNOTATES_SPILLS: u64 = 126;

/// Takes in one record. `values` leaves out the symbol, where the record has one.
pub fn apply(attribute: u8, values: &[u64], resources: &mut Resources) {
    let first = values.first().copied();
    match attribute {
        MAX_THREADS | REQUIRED_THREADS => {
            resources.block_size = values.iter().copied().reduce(u64::saturating_mul);
        }
        FRAME_SIZE => resources.stack_bytes = first,
        PARAMETER_SIZE => resources.parameter_bytes = first,
        REGISTER_COUNT => resources.registers = first,
        BARRIER_COUNT => resources.named_barriers = first,
        _ => {}
    }
}

/// The number of `sm_90a`.
pub fn sm(arch: &str) -> Option<u64> {
    arch.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
}

/// A kernel's own shared memory. From sm_90 on, linking adds the kilobyte that the driver reserves.
pub fn static_shared_bytes(section_bytes: u64, arch: Option<&str>, is_linked: bool) -> u64 {
    let has_reserve = is_linked && arch.and_then(sm).is_some_and(|sm| sm >= 90);
    section_bytes.checked_sub(1024).filter(|_| has_reserve).unwrap_or(section_bytes)
}
