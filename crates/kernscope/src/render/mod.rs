//! Turns results into text and JSON.

pub mod bisect;
pub mod code;
pub mod compare;
pub mod env;
pub mod env_diff;
pub(crate) mod history;
pub mod html;
pub mod json;
mod markdown;
mod origin;
pub mod peaks;
pub mod pins;
pub mod progress;
pub(crate) mod prose;
pub mod report;
pub(crate) mod scaling;
pub mod sheets;
pub mod site;
pub mod table;
pub mod terminal;
pub mod text;
pub mod units;
