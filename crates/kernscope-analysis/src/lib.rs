//! What is concluded from profiles. It gives values, and the command words and draws them.

pub mod compare;
pub mod conclusions;
pub mod findings;
pub mod followed;
pub mod gate;
pub mod history;
pub mod kept_code;
pub mod memory;
pub mod reshape;
pub mod scaling;
pub mod side;
pub mod views;
pub mod why;
