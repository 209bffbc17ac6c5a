use std::arch::asm;
use std::arch::x86_64::{__cpuid, _rdtsc};

use super::Registers;

pub(crate) const STACK_POINTER: gimli::Register = gimli::X86_64::RSP;
pub(crate) const FRAME_POINTER: gimli::Register = gimli::X86_64::RBP;
pub(crate) const RETURN_ADDRESS: gimli::Register = gimli::X86_64::RA;

/// The registers of the function that this is inlined into.
#[inline(always)]
pub(crate) fn registers() -> Registers {
    let (pc, sp, fp);
    // SAFETY: it only copies registers. The outputs are named so that none of them is `rbp`.
    unsafe {
        asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
            out("rax") pc, out("rcx") sp, out("rdx") fp,
            options(nomem, nostack, preserves_flags),
        );
    }
    Registers { pc, sp, fp }
}

/// A return address as it lies on the stack, as an address of code.
pub(crate) fn code_address(saved: usize) -> usize {
    saved
}

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { _rdtsc() }
}

/// Whether the counter ticks at one rate, and alike on every core.
pub(crate) fn cycles_are_steady() -> bool {
    const POWER_LEAF: u32 = 0x8000_0007;
    let is_invariant =
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & 1 << 8 != 0;
    // The kernel drops it from this list when it finds that cores disagree.
    let sources = std::fs::read_to_string(
        "/sys/devices/system/clocksource/clocksource0/available_clocksource",
    );
    is_invariant
        && sources.map_or(true, |sources| sources.split_whitespace().any(|name| name == "tsc"))
}
