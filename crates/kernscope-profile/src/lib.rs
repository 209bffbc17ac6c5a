//! The [`Profile`] that every source of measurements becomes, what it has [`Measured`], and
//! kernscope's own files: the profile's [`mod@file`], a [`job`]'s, and a program's [`recording`].

mod builder;
mod checked;
pub mod code;
pub mod digest;
pub mod file;
mod histogram;
pub mod job;
pub mod kept;
mod known_origin;
pub mod limits;
mod measured;
pub mod merge;
mod model;
pub mod named;
mod omissions;
pub mod origin;
pub mod recording;
pub mod reshape;
pub mod runs;
mod runtime;
pub mod saving;
mod secrets;
mod shares;
pub mod stats;
mod trace;
mod unreadable;
mod unseen;
mod workers;

pub use builder::Builder;
pub use histogram::Histogram;
pub use measured::{MAX_SHAPES, Measured, Shape, Share};
pub use model::*;
pub use omissions::{Lack, Omissions};
pub use runtime::{Runtime, Sizes};
pub use shares::Shares;
pub use stats::Stats;
pub use trace::{Launch, Span, Trace};
pub use unreadable::{Fault, Unreadable, left_out};
pub use unseen::missing_time;
pub use workers::Workers;
