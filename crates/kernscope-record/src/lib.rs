//! Scopes for Rust programs, and kernscope's in-process recorder.
//!
//! ```
//! use kernscope_record::{Parent, kernel, region, scope};
//!
//! fn step(cells: &mut [f64]) {
//!     scope!(); // labelled file::line::function
//!     let parent = Parent::current();
//!     std::thread::scope(|threads| {
//!         for half in cells.chunks_mut(512) {
//!             threads.spawn(move || {
//!                 let _under = parent.enter();
//!                 let _kernel = kernel!("halve");
//!                 half.iter_mut().for_each(|cell| *cell /= 2.0);
//!             });
//!         }
//!     });
//! }
//!
//! region!("solve");
//! step(&mut [1.0; 1024]);
//! ```
//!
//! Scopes are recorded under `kernscope run`, or on their own when `KERNSCOPE_OUTPUT` names a
//! folder. Otherwise each costs a load and a branch, and with the feature `off` nothing.
//!
//! The recorder is a guest in someone else's job: no call here panics, blocks on the program, or
//! fails. Each thread adds its launches to its own call tree, in place and without locks. The trees
//! lie in a file mapping, so what was counted outlives the process; [`read`] gets it back.

pub mod allocations;
mod arch;
mod awaited;
pub mod beacon;
pub mod buckets;
mod category;
mod clock;
pub mod code;
mod device;
pub mod device_timeline;
mod device_times;
mod file;
mod fork;
pub mod format;
mod guest;
pub mod holdings;
pub mod hooks;
pub mod host_calls;
pub mod interface;
pub mod labels;
pub mod launchers;
mod ledger;
mod lifecycle;
pub mod loaded;
mod memory;
mod modules;
mod nodes;
mod pause;
pub mod peek;
mod process;
pub mod python;
pub mod read;
mod recent_samples;
mod recording;
pub mod sampling;
mod scopes;
pub mod settings;
mod shield;
#[cfg(feature = "site-name")]
mod site_name;
mod stack;
mod storage;
mod system;
mod thread;
mod writer;

pub use category::Kind;
pub use clock::monotonic_ns;
#[cfg(feature = "attribute")]
pub use kernscope_macros::instrument;
pub use memory::Allocator;
pub use scopes::{DeviceTime, MacroSite, Parent, Scope, pause, pop, repetitions, resume};
pub use scopes::{kernel_work, region_work};
#[cfg(feature = "site-name")]
pub use site_name::site_name;

/// Tells the compiler that a branch is rare, but not to optimise what it calls for size.
#[cold]
#[inline(always)]
fn rarely() {}
