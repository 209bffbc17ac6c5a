//! For processors that have no loops of their own here. The C library's are all that is measured.

use super::host::{MemoryLoop, Precision};

pub(super) fn memory_loops() -> Vec<MemoryLoop> {
    Vec::new()
}

pub(super) fn multiply_add(_: Precision) -> Option<f64> {
    None
}
