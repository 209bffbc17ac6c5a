//! The ways to look at a profile. They return figures; the command lays them out.

mod accounting;
mod breakdown;
mod callers;
mod doubts;
mod every_gap;
mod functions;
mod idle;
mod idle_callers;
mod inclusive;
mod late;
mod lead;
mod lines;
mod ranks;
mod rates;
mod selector;
mod side_by_side;
mod spread;
mod system_time;
mod tables;
mod teams;
mod variants;

pub use accounting::{Accounting, accounting};
pub use breakdown::{Breakdown, TimeCategory, breakdown};
pub use callers::{CallStep, Caller, CallerLabel, callers};
pub use doubts::doubts;
pub use every_gap::{TracedGaps, traced_gaps};
pub use functions::{FunctionEntry, FunctionTimes, functions};
pub use idle::{DeviceUse, IdleRow, NamedGap, device_use, idle_rows, lead_in, longest_gaps};
pub use idle_callers::callers_with_idle_host;
pub use late::late_partner_ns;
pub(crate) use lead::hold_up_teams;
pub(crate) use lines::is_other_threads_work;
pub use lines::{
    HostFunction, SampledLine, SampledLines, host_functions, lines, other_threads_functions,
};
pub(crate) use ranks::MeanTimes;
pub use ranks::{Balance, Basis, Excess, ExcessIn, Load, balance};
pub use rates::{CopyRates, RateRow, Rates, Roof, rates, roofs};
pub use selector::{NoSuchKernel, Selector};
pub(crate) use side_by_side::{elapsed_in_crowd_ns, elapsed_ns, most_elapsed_ns};
pub use spread::{Figure, Spread, has_ranks, spreads, times_by_rank};
pub use system_time::{NodeSamples, peak_resident, system_rows};
pub use tables::{TableKind, TimeTable, time_tables};
pub use teams::{TeamPart, team_parts};
pub use variants::{Uneven, uneven};
