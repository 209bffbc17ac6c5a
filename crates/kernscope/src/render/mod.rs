//! Turns results into text and JSON.

pub mod bisect;
pub mod code;
pub mod env;
pub mod env_diff;
pub mod json;
pub mod pins;
pub mod progress;
mod prose;
pub mod report;
pub mod table;
pub mod terminal;
pub mod text;
pub mod units;
