//! The devices' busy and idle time, and how a trace gives it.

mod every_gap;
mod host;
mod measure;

pub use kernscope_record::device_timeline::is_collective;

pub use crate::activity::{Blame, DeviceActivity, IdleCause, IdlePiece, LongGap, RunSelection};
pub use host::{HostSample, HostSpan, HostTrack};
pub(crate) use measure::has_user_events;
pub use measure::{DeviceSpan, LaunchCall, MOST_LONG_GAPS, TracedRank};
