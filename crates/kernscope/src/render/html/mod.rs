//! Self-contained pages. Each is its figures as JSON, and the scripts that draw them.
//!
//! Other people's text reaches a page only in that JSON, and the scripts put it only in text nodes
//! and on canvases. The page's own policy forbids every other way.

mod about;
mod bundle;
pub mod code;
pub mod compare;
mod document;
pub(crate) mod history;
mod idle;
mod memory;
mod overview;
mod ranks;
pub mod report;
mod roofline;
mod rows;
mod sampled;
pub(crate) mod scaling;
mod sources;
mod stack_spans;
mod subjects;
mod summary;
mod timeline;

pub use sources::Quoting;

/// The two sides of a comparison, by as much of their paths as tells them apart.
fn short_names(paths: [&std::path::Path; 2]) -> [String; 2] {
    let paths = paths.map(|path| path.to_string_lossy());
    let paths = [0, 1].map(|side| paths[side].trim_end_matches('/'));
    let short = kernscope_site::short_paths(paths);
    paths.map(|path| short[path].to_owned())
}
