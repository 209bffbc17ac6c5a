//! How each ecosystem orders its versions.

pub(crate) mod conda;
pub(crate) mod python;
pub(crate) mod semantic;
pub(crate) mod spack;
