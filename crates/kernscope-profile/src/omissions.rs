//! What a profile's reader or recorder left out. Every verdict takes this as an input.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a profile lacks, which decides the figures that can still be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    /// Part of the run, as after a crash, or some of its ranks. No figure is whole.
    PartOfRun,
    /// Some launches or calls, of any row. Only the run's own time is whole.
    Launches,
    /// Some of a device's work, of any row. What the host timed is whole.
    DeviceWork,
    /// Some rows of a table. Those that are there are whole, and their sum is not.
    Rows,
    /// Some samples. What was timed is whole.
    Samples,
    /// A run of a series, which failed. The runs that are there are whole.
    Runs,
    /// Which process or device did what, where the other side has another number of them at once.
    /// Its sums are whole, but are not elapsed times.
    ElapsedTime,
}

/// Each thing that a profile lacks, with a sentence on the first cause of that.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Omissions(BTreeMap<Lack, String>);

impl Omissions {
    /// Whether nothing is lacking.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is lacking.
    pub fn has(&self, lack: Lack) -> bool {
        self.0.contains_key(&lack)
    }

    /// The gravest first.
    pub fn iter(&self) -> impl Iterator<Item = (Lack, &str)> {
        self.0.iter().map(|(&lack, reason)| (lack, reason.as_str()))
    }

    /// Notes a lack. `Profile::leave_out` warns of it too.
    pub fn add(&mut self, lack: Lack, reason: impl Into<String>) {
        self.0.entry(lack).or_insert_with(|| reason.into());
    }

    /// Adds those of another run or process.
    pub fn absorb(&mut self, other: Omissions) {
        other.0.into_iter().for_each(|(lack, reason)| self.add(lack, reason));
    }

    /// For a table whose rows are added to others: a row that it lacks is then part of a sum.
    pub fn in_a_sum(mut self) -> Omissions {
        if let Some(reason) = self.0.remove(&Lack::Rows) {
            self.add(Lack::Launches, reason);
        }
        self
    }
}
