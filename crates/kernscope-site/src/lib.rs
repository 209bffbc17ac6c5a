//! What a site is, and how a stack or a label becomes one.
//!
//! [`debuginfo`] turns addresses into [`Frame`]s, which hold all that naming needs, so that
//! [`Rules`] can pick a stack's [`Site`] long after the binary is gone.

mod activity;
mod choice;
pub mod debuginfo;
pub mod demangle;
mod frame;
mod frame_origins;
mod function;
mod functor;
mod kernel_name;
mod known_code;
mod label;
pub mod ordinals;
mod origin;
mod paths;
mod rules;
pub mod short;
mod site;
pub mod wildcard;

pub use activity::Activity;
pub use frame::{Doubt, Frame};
pub use frame_origins::FrameOrigins;
pub use functor::kokkos_functor;
pub use paths::{base_name, short_paths};
pub use rules::{PatternError, Patterns, Rules};
pub use site::Site;
