//! What a site is, and how a stack or a label becomes one.

pub mod demangle;
pub mod short;
