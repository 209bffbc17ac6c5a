//! All that depends on the processor. Each file here offers the same names.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

pub(crate) use native::*;

/// The registers that an unwind starts from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Registers {
    pub pc: usize,
    pub sp: usize,
    pub fp: usize,
}

/// Why a thread was in the kernel when it was given a signal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KernelEntry {
    /// Only for the timer, so it had been running the program's code.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "it looks like a fault there"))]
    Interrupt,
    #[cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "it leaves no trace there"))]
    Fault,
    SystemCall,
    InterruptOrFault,
}

/// A call instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    /// To the function at this distance from the return address.
    Direct(isize),
    /// Through a pointer.
    Indirect,
}
