//! Names that a runtime's hooks record under, and by which forwarding knows their launches.

/// The runtime of Kokkos's categories.
pub const KOKKOS: &str = "Kokkos";
/// The label of a RAJA kernel that has none of its own.
pub const UNNAMED_RAJA_KERNEL: &[u8] = b"RAJA kernel";
