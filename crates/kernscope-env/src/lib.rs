//! Machines, lock files, pins, and the search for the version that broke something.
//!
//! - [`Environment`] is what a snapshot, a lock file or a pasted report says; [`probe`] describes
//!   this machine, and [`Diff`] compares two environments.
//! - [`peak`] is how fast a processor or a device can move and compute.
//! - [`pins`] says whether a project's holds survive an update and reach its users.
//! - [`bisect`] searches versions and lock files with any [`bisect::Test`].
//!
//! All that is particular to a package manager is in its folder under `managers`, but for the
//! order of its versions, which is in `versions`.

mod banner;
pub mod bisect;
mod claim;
mod cuda;
mod diff;
mod dotted;
mod environment;
pub mod git;
mod gpu;
mod gpu_stack;
mod input;
mod install;
mod lines;
mod manager;
mod managers;
mod mismatch;
mod opencl_loader;
mod package;
mod paste;
pub mod peak;
mod pin;
pub mod pins;
pub mod probe;
mod process;
mod redact;
mod scratch;
pub mod secrets;
mod source;
mod stated;
mod unread;
mod versions;
mod yaml;

pub use diff::{ChangeKind, Diff, EnvChange, EnvVerdict};
pub use environment::{Environment, Fact, LockFile, PartialList, Section, fact};
pub use gpu::{Gpu, numbered_runs};
pub use package::{Ecosystem, Package, PackageOrigin};
pub use paste::heading;
pub use source::{InputError, InputText};
pub use unread::InputLine;
