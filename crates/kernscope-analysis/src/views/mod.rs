//! The ways to look at a profile. They return figures; the command lays them out.

mod accounting;
mod callers;
mod doubts;
mod functions;
mod ranks;
mod selector;
mod spread;
mod tables;
mod variants;

pub use accounting::{Accounting, accounting};
pub use callers::{CallStep, Caller, callers};
pub use doubts::doubts;
pub use functions::{FunctionEntry, FunctionTimes, functions};
pub(crate) use ranks::MeanTimes;
pub use ranks::{Balance, Basis, Excess, Load, balance};
pub use selector::{NoSuchKernel, Selector};
pub use spread::{Figure, Spread, has_ranks, spreads, times_by_rank};
pub use tables::{TableKind, TimeTable, time_tables};
pub use variants::{Uneven, uneven};
