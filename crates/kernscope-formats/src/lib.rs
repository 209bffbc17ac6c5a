//! Other tools' files, in and out. [`open_all`] opens those and kernscope's own alike.
//!
//! Data flows one way: `reading` has the parts that `import` builds each tool's importer from, and
//! `open` chooses among the importers and sums what they give.

pub mod export;
mod import;
mod open;
mod reading;

pub use open::series::{open_one, open_runs};
pub use open::store::{StoredRun, list_runs};
pub use open::{is_own, open, open_all, open_bytes};
pub use reading::{Cause, Host, OpenError, Options, STANDARD_INPUT};
