//! Says how many launches have no device time, and why.

use crate::{Lack, Profile};
use std::collections::BTreeMap;

use kernscope_record::hooks::Loss;
use kernscope_record::read::Recording;
use serde::{Deserialize, Serialize};

/// Over any number of processes.
#[derive(Default, Serialize, Deserialize)]
pub struct Untimed {
    /// By runtime: launches of which only the call is known, so that they have no row among the kernels.
    never_reported: BTreeMap<String, LaunchCount>,
    /// Launches that have their row.
    reported_without_time: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct LaunchCount {
    launched: u64,
    missing: u64,
    reasons: Vec<String>,
}

impl Untimed {
    pub fn of(recording: &Recording) -> Untimed {
        let mut untimed = Untimed::default();
        for (runtime, awaited) in &recording.awaited {
            let missing = awaited.launched.saturating_sub(awaited.reported);
            let reasons = reasons(awaited.losses, recording.has_exited).into_iter();
            let reasons = reasons.filter(|_| missing > 0).map(str::to_owned).collect();
            untimed.add(
                runtime.to_string(),
                LaunchCount { launched: awaited.launched, missing, reasons },
            );
        }
        let devices = recording.nodes.iter().flat_map(|node| &node.device);
        let without_time = devices.map(|(launched, timed)| launched.saturating_sub(timed.count));
        Untimed { reported_without_time: without_time.fold(0, u64::saturating_add), ..untimed }
    }

    pub fn absorb(&mut self, other: Untimed) {
        other.never_reported.into_iter().for_each(|(runtime, count)| self.add(runtime, count));
        self.reported_without_time =
            self.reported_without_time.saturating_add(other.reported_without_time);
    }

    fn add(&mut self, runtime: String, mut more: LaunchCount) {
        let count = self.never_reported.entry(runtime).or_default();
        count.launched = count.launched.saturating_add(more.launched);
        count.missing = count.missing.saturating_add(more.missing);
        more.reasons.retain(|reason| !count.reasons.contains(reason));
        count.reasons.extend(more.reasons);
    }

    pub fn tell(&self, profile: &mut Profile) {
        for (runtime, LaunchCount { launched, missing, reasons }) in &self.never_reported {
            if *missing > 0 {
                profile.leave_out(Lack::DeviceWork, format!(
                    "No time is known for {missing} of the {launched} {runtime} launches, as {}. \
                     They are missing from the kernels and their totals.",
                    reasons.join(", or ")
                ));
            }
        }
        if let untimed @ 1.. = self.reported_without_time {
            profile.leave_out(Lack::DeviceWork, format!(
                "The device gave no time for {untimed} of the launches, which had failed or not finished \
                 when the program ended. They count as calls, but add nothing to the totals."
            ));
        }
    }
}

fn reasons(losses: u64, has_exited: bool) -> Vec<&'static str> {
    let happened = |loss: Loss| losses & loss as u64 != 0;
    let mut reasons = Vec::new();
    if happened(Loss::Dropped) {
        reasons.push("their records were dropped");
    }
    if happened(Loss::TakenOver) {
        reasons.push("another profiler took their records");
    } else if happened(Loss::Failed) {
        reasons.push("tracing stopped at an error");
    } else if !has_exited {
        reasons.push("the program was cut off before the device reported them");
    }
    if reasons.is_empty() {
        reasons.push(
            "the device had not reported them when the program ended: they had not finished, or \
             another profiler in the program took their records",
        );
    }
    reasons
}
