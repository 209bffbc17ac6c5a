//! How a kernel's page faults differ.

use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, Profile, SampledTime};

use super::Difference;
use crate::compare::Measure;
use crate::views::NodeSamples;

/// Shares that are this far apart, and rest on enough samples, differ by more than chance.
const LEAST_DIFFERENCE: f64 = 0.1;
const STANDARD_ERRORS: f64 = 3.0;

/// The share of its processor time that went to faults. Each side comes with its runs.
pub fn difference(sides: [(&Measure, &[&Profile]); 2]) -> Option<Difference> {
    let [before, after] = sides.map(|(measure, runs)| samples_of(measure, runs));
    if before.samples.min(after.samples) == 0
        || before.samples.max(after.samples) < FEWEST_SAMPLES_TO_JUDGE
    {
        return None;
    }
    let share = |time: SampledTime| time.fault_ns as f64 / time.cpu_ns.max(1) as f64;
    let pooled = share([before, after].into_iter().sum());
    let variance =
        pooled * (1.0 - pooled) * (1.0 / before.samples as f64 + 1.0 / after.samples as f64);
    let least = LEAST_DIFFERENCE.max(STANDARD_ERRORS * variance.sqrt());
    let shown = [before, after].map(|time| Some(format!("{:.0}%", 100.0 * share(time))));
    Difference::of("time in page faults", shown)
        .filter(|_| (share(before) - share(after)).abs() > least)
}

fn samples_of(measure: &Measure, runs: &[&Profile]) -> SampledTime {
    let of_run = |(run, profile): (usize, &&Profile)| {
        let mut nodes: Vec<usize> =
            measure.nodes.iter().filter(|it| it.0 == run).map(|it| it.1).collect();
        nodes.sort_unstable();
        NodeSamples::of(profile).in_any(&nodes)
    };
    runs.iter().enumerate().filter_map(of_run).sum()
}
