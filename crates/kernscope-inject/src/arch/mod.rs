//! The entry points that must be written in assembly. Each file here offers the same macros.
//!
//! - `jump_after!(NAME, note)` exports `NAME`, which passes its arguments to `note` and then jumps
//!   to the address that this returns. So variadic arguments and the return address stay as they
//!   are. Every argument must be an integer or a pointer.
//!   - With `caller`, the first argument of `note` is the return address instead.
//!   - With `saved_first`, its fourth is a `&mut` to the first argument that the real function gets.
//! - `jump_with_caller!(NAME, inner)` exports `NAME`, which jumps to `inner` with the return address
//!   as the second argument.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod native;

pub(crate) use native::{jump_after, jump_with_caller};
