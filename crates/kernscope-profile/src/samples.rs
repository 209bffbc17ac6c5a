//! Samples of the threads' stacks. Their times are estimates, unlike a node's.

use kernscope_site::Activity;
use serde::{Deserialize, Serialize};

use crate::measured::divided;
use crate::shares::Packed;

/// With fewer samples than this, a time is known to no better than a fifth either way.
pub const FEWEST_SAMPLES_TO_JUDGE: u64 = 25;

/// All the samples of one stack in one node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackSamples {
    /// Where they were taken.
    #[serde(flatten)]
    pub place: SampledPlace,
    /// What they stand for.
    #[serde(flatten)]
    pub time: SampledTime,
}

/// What tells samples apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SampledPlace {
    /// The innermost node that was open, as an index of [`Profile::nodes`](crate::Profile::nodes).
    pub node: Option<u32>,
    /// An index of [`Profile::stacks`](crate::Profile::stacks).
    pub stack: Option<u32>,
    /// Whether the thread was the lead thread.
    pub is_lead: bool,
    /// What it was doing, if not the program's work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<Activity>,
}

/// The time that some samples stand for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SampledTime {
    /// How many were taken of a thread that ran.
    pub samples: u64,
    /// Its processor time.
    pub cpu_ns: u64,
    /// How many were taken of the lead thread while it slept.
    pub blocked_samples: u64,
    /// Its time asleep.
    pub blocked_ns: u64,
    /// The part of the processor time that was spent in the operating system.
    pub system_ns: u64,
    /// The part of that which went to page faults.
    pub fault_ns: u64,
    /// How many page faults there were.
    pub faults: u64,
    /// The time for which the thread was ready to run, and had no core.
    pub queued_ns: u64,
}

/// One rank's part of each of [`Profile::samples`](crate::Profile::samples) that it has, by index.
pub type SampleShares = Packed<(u32, SampledTime)>;

impl SampledTime {
    /// Adds more samples.
    pub fn add(&mut self, other: SampledTime) {
        self.samples = self.samples.saturating_add(other.samples);
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
        self.blocked_samples = self.blocked_samples.saturating_add(other.blocked_samples);
        self.blocked_ns = self.blocked_ns.saturating_add(other.blocked_ns);
        self.system_ns = self.system_ns.saturating_add(other.system_ns);
        self.fault_ns = self.fault_ns.saturating_add(other.fault_ns);
        self.faults = self.faults.saturating_add(other.faults);
        self.queued_ns = self.queued_ns.saturating_add(other.queued_ns);
    }

    /// From the sum of several runs to the mean of one. All samples stay, as all bear on the mean.
    pub(crate) fn divided(self, runs: u64) -> SampledTime {
        SampledTime {
            cpu_ns: divided(self.cpu_ns, runs),
            blocked_ns: divided(self.blocked_ns, runs),
            system_ns: divided(self.system_ns, runs),
            fault_ns: divided(self.fault_ns, runs),
            faults: divided(self.faults, runs),
            queued_ns: divided(self.queued_ns, runs),
            ..self
        }
    }

    /// How many of the samples a part of the processor time rests on.
    pub fn samples_in(self, part_ns: u64) -> u64 {
        (self.samples as f64 * part_ns as f64 / self.cpu_ns.max(1) as f64).round() as u64
    }

    /// Running and asleep together.
    pub fn elapsed_ns(self) -> u64 {
        self.cpu_ns.saturating_add(self.blocked_ns)
    }

    /// Likewise.
    pub fn count(self) -> u64 {
        self.samples.saturating_add(self.blocked_samples)
    }
}

impl std::iter::Sum for SampledTime {
    fn sum<I: Iterator<Item = SampledTime>>(times: I) -> SampledTime {
        let mut all = SampledTime::default();
        times.for_each(|time| all.add(time));
        all
    }
}

/// All of `samples`, as one rank's.
pub(crate) fn as_one_ranks(samples: &[StackSamples]) -> SampleShares {
    (0..).zip(samples.iter().map(|it| it.time)).collect()
}
