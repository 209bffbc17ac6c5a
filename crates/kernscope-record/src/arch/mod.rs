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

/// A call instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    /// To the function at this distance from the return address.
    Direct(isize),
    /// Through a pointer.
    Indirect,
}
