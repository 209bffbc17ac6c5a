use std::arch::asm;

use super::Registers;

pub(crate) const STACK_POINTER: gimli::Register = gimli::AArch64::SP;
pub(crate) const FRAME_POINTER: gimli::Register = gimli::AArch64::X29;
pub(crate) const RETURN_ADDRESS: gimli::Register = gimli::AArch64::X30;

/// The registers of the function that this is inlined into.
#[inline(always)]
pub(crate) fn registers() -> Registers {
    let (pc, sp, fp);
    // SAFETY: it only copies registers. Claiming `x30` makes the function save it on the stack,
    // where the unwinder looks for it.
    unsafe {
        asm!(
            "adr {pc}, .", "mov {sp}, sp", "mov {fp}, x29",
            pc = out(reg) pc, sp = out(reg) sp, fp = out(reg) fp, out("x30") _,
            options(nomem, nostack, preserves_flags),
        );
    }
    Registers { pc, sp, fp }
}

/// A return address as it lies on the stack, without its authentication code.
pub(crate) fn code_address(saved: usize) -> usize {
    saved & ((1 << 48) - 1)
}

#[inline(always)]
pub(crate) fn cycles() -> u64 {
    let count;
    // SAFETY: Linux lets every process read the virtual counter.
    unsafe { asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack, preserves_flags)) };
    count
}

/// The architecture requires the counter to tick at one rate on every core.
pub(crate) fn cycles_are_steady() -> bool {
    true
}
