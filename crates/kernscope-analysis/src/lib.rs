//! What is concluded from profiles. It gives values, and the command words and draws them.

pub mod compare;
pub mod conclusions;
pub mod findings;
pub mod gate;
pub mod kept_code;
pub mod reshape;
pub mod side;
pub mod views;
pub mod why;
