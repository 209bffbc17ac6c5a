//! The registers and memory that a compiler states for a kernel.

use serde::Serialize;

/// The size of a variable whose type is not understood. It makes any total unknown.
pub const UNMEASURABLE: u64 = u64::MAX;

/// What the compiler set aside for a kernel. Registers, spills and stack are per thread.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Resources {
    /// On AMD, the vector registers.
    pub registers: Option<u64>,
    /// AMD's SGPRs.
    pub scalar_registers: Option<u64>,
    /// AMD's AGPRs.
    pub accumulator_registers: Option<u64>,
    /// Bytes that spill instructions store, each counted once.
    pub spill_store_bytes: Option<u64>,
    /// Bytes that they load back.
    pub spill_load_bytes: Option<u64>,
    /// How many VGPRs AMD's compiler spilled.
    pub vector_spills: Option<u64>,
    /// How many SGPRs it spilled.
    pub scalar_spills: Option<u64>,
    /// The stack frame, which AMD calls scratch.
    pub stack_bytes: Option<u64>,
    /// Whether the stack can grow past that.
    pub dynamic_stack: Option<bool>,
    /// Static shared memory per block, which AMD calls LDS.
    pub shared_bytes: Option<u64>,
    /// Whether it uses shared memory that is sized at launch.
    pub dynamic_shared: Option<bool>,
    /// Constant memory, not counting parameters.
    pub constant_bytes: Option<u64>,
    /// The kernel's parameters.
    pub parameter_bytes: Option<u64>,
    /// How many barrier ids it uses.
    pub named_barriers: Option<u64>,
    /// Its machine code.
    pub code_bytes: Option<u64>,
    /// The threads per block that it requires or is bounded by.
    pub block_size: Option<u64>,
    /// Threads in an AMD wave.
    pub wavefront_size: Option<u64>,
}

impl Resources {
    /// The figures that belong to one kernel alone, and that its code need not show.
    pub(crate) fn figures(&self) -> [(&'static str, Option<u64>); 11] {
        [
            ("registers", self.registers),
            ("scalar registers", self.scalar_registers),
            ("accumulator registers", self.accumulator_registers),
            ("spill store bytes", self.spill_store_bytes),
            ("spill load bytes", self.spill_load_bytes),
            ("vector spills", self.vector_spills),
            ("scalar spills", self.scalar_spills),
            ("stack bytes", self.stack_bytes),
            ("shared bytes", self.shared_bytes),
            ("parameter bytes", self.parameter_bytes),
            ("block size", self.block_size),
        ]
    }
}
