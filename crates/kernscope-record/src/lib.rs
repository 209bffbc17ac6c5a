//! kernscope's in-process recorder.
//!
//! It is a guest in someone else's job: no call here panics, blocks on the program, or fails.
//! Each thread adds its launches to its own call tree, in place and without locks. The trees lie
//! in a file mapping, so what was counted outlives the process; [`read`] gets it back.

mod arch;
mod category;
mod clock;
mod device;
pub mod format;
mod guest;
mod hooks;
mod ledger;
pub mod loaded;
mod nodes;
mod process;
pub mod read;
pub mod settings;
mod stack;
mod storage;
mod thread;

pub use category::{Category, Kind, Role};
pub use clock::{Instant, monotonic_ns};
pub use device::DeviceSlot;
pub use guest::{ForkSafe, shielded};
pub use hooks::*;
pub use stack::Pragma;
pub use thread::{Context, Launch, Opened, Token};
