//! The loops that measure an x86-64 processor. They are in assembly, so that the result does not
//! depend on how kernscope was built.

use std::arch::asm;

use super::host::{CacheLine, MemoryLoop, Precision};

const CHAINS: u64 = 12;
const ROUNDS: u64 = 1 << 20;

pub(super) fn memory_loops() -> Vec<MemoryLoop> {
    if is_x86_feature_detected!("avx") { vec![triad, update] } else { Vec::new() }
}

/// Runs instructions for each line of three arrays, at `{a}+{at}`, `{b}+{at}` and `{c}+{at}`.
macro_rules! for_each_line {
    ($arrays:expr, $($instruction:literal),*) => {{
        let [a, b, c] = $arrays;
        assert!(!a.is_empty() && a.len() == b.len() && a.len() == c.len());
        // SAFETY: the processor has AVX. The instructions stay within one aligned line of each
        // array, and change only the registers that are named.
        unsafe {
            asm!(
                "2:", $($instruction,)* "add {at}, 64", "cmp {at}, {end}", "jb 2b",
                "sfence", "vzeroupper",
                a = in(reg) a.as_mut_ptr(), b = in(reg) b.as_mut_ptr(), c = in(reg) c.as_mut_ptr(),
                end = in(reg) size_of_val(a), at = inout(reg) 0usize => _,
                out("xmm0") _, out("xmm1") _,
            );
        }
        size_of_val(a)
    }};
}

/// Reads two arrays, and writes the third past the caches.
fn triad(arrays: [&mut [CacheLine]; 3]) -> usize {
    3 * for_each_line!(
        arrays,
        "vmovaps ymm0, [{b}+{at}]",
        "vmovaps ymm1, [{b}+{at}+32]",
        "vorps ymm0, ymm0, [{c}+{at}]",
        "vorps ymm1, ymm1, [{c}+{at}+32]",
        "vmovntps [{a}+{at}], ymm0",
        "vmovntps [{a}+{at}+32], ymm1"
    )
}

/// Reads each line and writes it back changed, which moves all of it both ways.
fn update(arrays: [&mut [CacheLine]; 3]) -> usize {
    6 * for_each_line!(
        arrays,
        "inc qword ptr [{a}+{at}]",
        "inc qword ptr [{b}+{at}]",
        "inc qword ptr [{c}+{at}]"
    )
}

/// Applies an instruction to each of [`CHAINS`] registers, none of which waits for another.
macro_rules! chains {
    ($instruction:literal, $register:literal) => {
        // SAFETY: the caller has seen that the processor has the instruction. It changes only
        // registers that a call may.
        unsafe {
            asm!(
                "vzeroall",
                // The numbers are normal and stay so: 1.0 as a single, and near 0.008 as a double.
                "vmovd xmm12, esi", concat!("vpbroadcastd ", $register, "12, xmm12"),
                "2:",
                ".irp chain,0,1,2,3,4,5,6,7,8,9,10,11",
                concat!($instruction, " ", $register, "\\chain, ", $register, "12, ", $register, "12"),
                ".endr",
                "dec rdi", "jnz 2b", "vzeroupper",
                inout("rdi") ROUNDS => _, in("esi") 1f32.to_bits(), clobber_abi("C"),
            )
        }
    };
}

/// Does multiply-adds for a few milliseconds on the widest vectors, and returns how many operations.
pub(super) fn multiply_add(precision: Precision) -> Option<f64> {
    if !is_x86_feature_detected!("fma") || !is_x86_feature_detected!("avx2") {
        return None;
    }
    let is_wide = is_x86_feature_detected!("avx512f");
    match (precision, is_wide) {
        (Precision::Double, true) => chains!("vfmadd231pd", "zmm"),
        (Precision::Double, false) => chains!("vfmadd231pd", "ymm"),
        (Precision::Single, true) => chains!("vfmadd231ps", "zmm"),
        (Precision::Single, false) => chains!("vfmadd231ps", "ymm"),
    }
    let lanes = if is_wide { 64 } else { 32 } / precision as u64;
    Some((2 * lanes * CHAINS * ROUNDS) as f64)
}
