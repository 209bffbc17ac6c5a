//! `kernscope report` on other tools' files.

mod as_saved;
mod bad_input;
mod caliper;
mod corpus;
mod kokkos;
mod ranks;
pub mod support;
mod tables;
mod traces;
