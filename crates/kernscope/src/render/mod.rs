//! Turns results into text and JSON.

pub mod json;
pub mod report;
pub mod table;
pub mod terminal;
pub mod text;
pub mod units;
