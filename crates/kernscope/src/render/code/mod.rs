//! Generated code, its statistics and its diffs, as text and as JSON.

pub mod document;
pub mod highlight;
pub mod hunks;
pub mod kernels;
pub mod verdicts;
