//! Reads generated GPU and host code, and cleans, measures and compares it.
//!
//! ```text
//! bytes ─► container ─► text ─► listing ─► Module ─► view, stats, diff
//! ```
//!
//! A language's parser says what each line is, and which of its words are names. All that
//! follows is the same for every language. A line that no parser knows is kept and compared as
//! text, so what is not understood can make two kernels differ, but never agree.
//!
//! ```
//! use kernscope_code::diff::{self, CodeVerdict};
//! use kernscope_code::{Program, Selection};
//!
//! let read = |value: &str| {
//!     let ir = format!("define i32 @f(i32 %x) {{\n {value} = add i32 %x, 1\n ret i32 {value}\n}}");
//!     Program::read(ir.as_bytes(), &Selection::default())
//! };
//! let (before, after) = (read("%sum")?, read("%next")?);
//! assert_eq!(diff::compare(&before, &after, None)?.kernels[0].verdict, CodeVerdict::Same);
//! # Ok::<(), kernscope_code::Error>(())
//! ```

mod call_graph;
mod callees;
mod closure;
mod container;
pub mod diff;
mod digest;
mod error;
pub mod excerpt;
mod instruction;
mod language;
mod lex;
mod linkage;
mod listing;
mod lookup;
mod model;
mod module;
mod names;
mod pattern;
mod program;
mod resources;
mod selection;
mod source;
pub mod stats;
mod tool;
pub mod view;

pub use container::SizeLimit;
pub use error::Error;
pub use language::Language;
pub use pattern::Pattern;
pub use program::{Function, Program};
pub use selection::Selection;
pub use source::Location;
pub use tool::Disassembler;
