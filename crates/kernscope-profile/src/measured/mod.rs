//! What a node measured. The table below is the one list of metrics.
//!
//! A row gives a metric's name, its type, and the rule by which it is merged and divided. With
//! `shared as NAME`, each rank of a job also keeps its own total of it, and with `kept as NAME` its
//! own whole value. The profile's JSON, a
//! rank's digest, the mean of several runs and the rows of a report all follow from the table.

mod rules;
mod shape;
mod table;
mod work;

use crate::histogram::Histogram;
use crate::stats::Stats;
pub(crate) use rules::divided;
use rules::{Count, Distinct, Distribution, Least, Most, Times, Total};
pub use shape::{MAX_SHAPES, Shape};
use work::Rated;
pub use work::{DoneOn, KnownWork};

table::metrics! {
    /// How often it ran.
    calls: Option<u64> = Count, shared as calls;
    /// Its time on the host, children included.
    host: Option<Stats> = Times, shared as host_ns;
    /// The part of its host time that was not the lead thread's; see [`crate::Workers::threads`].
    #[serde(skip_serializing_if = "Option::is_none")]
    other_threads_ns: Option<u64> = Total, shared as other_threads_ns;
    /// For a parallel region: its time, times the threads of its team.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_ns: Option<u64> = Total, shared as thread_ns;
    /// The part of that in which they waited for each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_ns: Option<u64> = Total, shared as waiting_ns;
    /// For a parallel region: how many processes ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    processes: Option<u64> = Total;
    /// If its time is an estimate: how many samples that rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<u64> = Total;
    /// Its own time on a device, children excluded. Empty if the device never reported.
    device: Option<Stats> = Times, shared as device_ns;
    /// The distribution of its device times, or else of its host times.
    #[serde(skip_serializing_if = "Histogram::is_empty")]
    histogram: Histogram = Distribution;
    /// The bytes that it moved.
    bytes: Option<u64> = Total, shared as bytes;
    /// For a kernel or a region: its calls whose bytes or operations are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<KnownWork> = Rated, kept as work;
    /// For a region: how often it repeats its work in all, if the program says.
    #[serde(skip_serializing_if = "Option::is_none")]
    repetitions: Option<u64> = Total;
    /// For a region: the part of its host time in which only other tasks' regions were open in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    covered_ns: Option<u64> = Total;
    /// The device time of nodes below it that a filter has taken out.
    #[serde(skip_serializing_if = "Option::is_none")]
    filtered_device_ns: Option<u64> = Total;
    /// The different ways in which it was launched, up to [`MAX_SHAPES`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shapes: Vec<Shape> = Distinct;
    /// The least host time of a rank, from a source that lacks each rank's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    rank_min_ns: Option<u64> = Least;
    /// The most, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    rank_max_ns: Option<u64> = Most;
    /// The most that a rank spent in it outside its children, where only that is stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    rank_max_self_ns: Option<u64> = Most;
}

impl Measured {
    /// Adds what another thread, rank or run measured of the same thing.
    pub fn merge(&mut self, other: &Measured) {
        // A histogram is of one clock, and the device's goes before the host's.
        let of_device = match (self.device, other.device) {
            (None, Some(_)) => Some(other.histogram.clone()),
            (Some(_), None) => Some(self.histogram.clone()),
            _ => None,
        };
        self.merge_each(other);
        if let Some(histogram) = of_device {
            self.histogram = histogram;
        }
    }

    /// Turns the sum of several runs into the mean of one. A whole histogram keeps all their calls.
    pub fn divide(&mut self, runs: u64) {
        if !self.has_whole_histogram() {
            self.histogram = Histogram::default();
        }
        self.divide_each(runs);
    }

    /// Whether its histogram counts all its times. One that was read while it ran can be a few off.
    pub fn has_whole_histogram(&self) -> bool {
        let timed = self.device.or(self.host).map_or(Some(0), |stats| stats.count);
        timed.is_some_and(|timed| self.histogram.count().abs_diff(timed) <= timed / 1000)
    }

    /// Notes that it was launched in this shape.
    pub fn add_shape(&mut self, shape: Shape) {
        rules::add_shape(&mut self.shapes, shape);
    }
}
