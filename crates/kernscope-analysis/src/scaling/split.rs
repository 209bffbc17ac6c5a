//! Divides a run's time into parts that add up to it.

use kernscope_profile::named::Named;

use crate::views::{self, MeanTimes, TimeCategory};

/// Other threads that work for less than one part in so many of that time leave it serial.
const LEAST_PART_ON_THREADS: f64 = 10.0;

/// A run's time, or its loss against ideal scaling. The parts add up to the whole.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct TimeSplit {
    /// By how much the slowest rank works longer than the mean. Unknown where a job has only sums,
    /// and then it is part of communication.
    pub imbalance_ns: Option<f64>,
    /// The rest of a rank's waiting: in MPI, and in NCCL's kernels.
    pub communication_ns: f64,
    /// A rank's work outside all kernels.
    pub serial_ns: f64,
    /// The same where other threads worked there too. No timer says how much of that is serial.
    pub threaded_ns: f64,
    /// A rank's time in kernels, with any waiting of their threads for each other.
    pub kernels_ns: f64,
    /// In `MPI_Init`.
    pub startup_ns: f64,
}

impl TimeSplit {
    /// Halfway between it and `other`.
    pub(super) fn midpoint(&self, other: &TimeSplit) -> TimeSplit {
        TimeSplit {
            imbalance_ns: self.imbalance_ns.zip(other.imbalance_ns).map(|(a, b)| a.midpoint(b)),
            communication_ns: self.communication_ns.midpoint(other.communication_ns),
            serial_ns: self.serial_ns.midpoint(other.serial_ns),
            threaded_ns: self.threaded_ns.midpoint(other.threaded_ns),
            kernels_ns: self.kernels_ns.midpoint(other.kernels_ns),
            startup_ns: self.startup_ns.midpoint(other.startup_ns),
        }
    }

    /// For a run that took `whole_ns`.
    pub(super) fn of(run: &Named, whole_ns: f64) -> TimeSplit {
        let (profile, means) = (run.profile, MeanTimes::of(run));
        let ranks = profile.rank_count() as f64;
        let mean_wall_ns = profile.summed_wall_ns().map_or(whole_ns, |ns| ns as f64 / ranks);
        let mut left_ns = whole_ns;
        let mut take = |ns: f64| {
            let taken = ns.clamp(0.0, left_ns);
            left_ns -= taken;
            taken
        };
        let startup_ns = take(means.startup_ns);
        // A rank that ends early has waited for the job's end too.
        let waiting_ns = take(means.waiting_ns + whole_ns - mean_wall_ns);
        let kernels_ns = take(means.kernels_ns);
        let excess = |it: views::Balance| it.slowest.working_ns as f64 - it.working.mean_ns;
        let excess_ns = views::balance(run).map(excess).or((ranks == 1.0).then_some(0.0));
        let imbalance_ns = excess_ns.map(|ns| ns.clamp(0.0, waiting_ns));
        let communication_ns = waiting_ns - imbalance_ns.unwrap_or(0.0);
        let others_ns = other_threads_work_ns(run);
        let threaded_ns = if others_ns > left_ns / LEAST_PART_ON_THREADS { left_ns } else { 0.0 };
        let serial_ns = left_ns - threaded_ns;
        TimeSplit { imbalance_ns, communication_ns, serial_ns, threaded_ns, kernels_ns, startup_ns }
    }

    /// Each part, less `factor` times that of `base`.
    pub(super) fn beyond(&self, base: &TimeSplit, factor: f64) -> TimeSplit {
        let waiting = |it: &TimeSplit| it.communication_ns + it.imbalance_ns.unwrap_or(0.0);
        let imbalance_ns = self.imbalance_ns.zip(base.imbalance_ns).map(|(a, b)| a - factor * b);
        let outside = |it: &TimeSplit| it.serial_ns + it.threaded_ns;
        let outside_ns = outside(self) - factor * outside(base);
        let threaded_ns = if self.threaded_ns + base.threaded_ns > 0.0 { outside_ns } else { 0.0 };
        TimeSplit {
            imbalance_ns,
            communication_ns: waiting(self) - factor * waiting(base) - imbalance_ns.unwrap_or(0.0),
            serial_ns: outside_ns - threaded_ns,
            threaded_ns,
            kernels_ns: self.kernels_ns - factor * base.kernels_ns,
            startup_ns: self.startup_ns - factor * base.startup_ns,
        }
    }
}

/// A rank's work outside kernels on other threads than its lead. Code with no source may be a
/// runtime's, which only polls, so it counts for no longer than the lead slept.
fn other_threads_work_ns(run: &Named) -> f64 {
    let (mut users_ns, mut other_ns) = (0.0, 0.0f64);
    for sample in run.samples().filter(views::is_other_threads_work) {
        let sum = if sample.site.file.is_some() { &mut users_ns } else { &mut other_ns };
        *sum += sample.time.cpu_ns as f64 / run.profile.rank_count() as f64;
    }
    let parts = views::breakdown(run).into_iter().flat_map(|it| it.parts);
    let asleep = parts.filter(|it| it.0 == TimeCategory::Blocked).map(|it| it.1 as f64);
    users_ns + other_ns.min(asleep.sum())
}
