//! Nsight Compute's CSV and text.

mod counters;
pub mod csv;
pub mod text;

use std::collections::BTreeMap;

use kernscope_profile::{Histogram, KnownWork, Lack, Node, Shape, Stats};

use crate::reading::table::{TableRun, summary};
use crate::reading::text::{TextLine, after};
use crate::reading::{Cause, names};
use counters::Counters;

const SOURCE: &str = "Nsight Compute";
const DURATIONS: [&str; 2] = ["Duration", "gpu__time_duration.sum"];
const REGISTERS: [&str; 2] = ["Registers Per Thread", "launch__registers_per_thread"];

/// The options that choose some launches, and what a profile lacks with each.
const CHOOSING: [(&str, Lack); 10] = [
    ("-c", Lack::Launches),
    ("--launch-count", Lack::Launches),
    ("-s", Lack::Launches),
    ("--launch-skip", Lack::Launches),
    ("--launch-skip-before-match", Lack::Launches),
    ("--kernel-id", Lack::Launches),
    ("--nvtx-include", Lack::Launches),
    ("--nvtx-exclude", Lack::Launches),
    ("-k", Lack::Rows),
    ("--kernel-name", Lack::Rows),
];

/// What is said of one launch, or in one line of the summary.
#[derive(Default)]
struct LaunchReport {
    name: String,
    time: Option<Stats>,
    shape: Shape,
    counters: Counters,
}

impl LaunchReport {
    fn work(&self) -> Option<KnownWork> {
        self.counters.work(self.time?)
    }
}

/// Adds `entries` to `run`. `log` has whatever else ncu and the shell printed.
fn add(entries: Vec<LaunchReport>, log: &[TextLine], run: &mut TableRun) -> Result<(), Cause> {
    let untimed = entries.iter().filter(|entry| entry.time.is_none()).count();
    if untimed == entries.len() {
        let advice = "it is ncu's output with no durations; add `--metrics gpu__time_duration.sum`";
        return Err(Cause::Unusable(advice.into()));
    }
    if untimed > 0 {
        run.notes.profile.leave_out(Lack::DeviceWork, format!("{untimed} of the launches have no duration. They count as calls, but add nothing to the totals."));
    }
    note_peaks(&entries, run);
    let nodes: Vec<Node> = entries.into_iter().map(node).collect();
    let listed = nodes.iter().filter_map(|node| node.measured.calls).fold(0, u64::saturating_add);
    note_choice(log, listed, run);
    run.notes.warn("Nsight Compute replays each kernel alone at a locked clock, so its times differ from those of a whole run.");
    run.add_rows(nodes, false, None);
    Ok(())
}

/// For each GPU, the peak that its busiest launch gives.
fn note_peaks(entries: &[LaunchReport], run: &mut TableRun) {
    let mut busiest: BTreeMap<&str, &LaunchReport> = BTreeMap::new();
    for entry in entries {
        let known = busiest.entry(&entry.counters.device_name).or_insert(entry);
        if entry.counters.share_of_bandwidth() > known.counters.share_of_bandwidth() {
            *known = entry;
        }
    }
    let peaks = busiest.values().map(|entry| entry.counters.peak(entry.work()));
    peaks.filter(|peak| peak.is_known()).for_each(|peak| run.notes.profile.peaks.add(peak));
}

/// Notes the signs that the `listed` launches are not all of the run's.
fn note_choice(log: &[TextLine], listed: u64, run: &mut TableRun) {
    let profile = &mut run.notes.profile;
    let announced = || log.iter().filter_map(|line| after(line.text, "==PROF== Profiling \""));
    let count = announced().count() as u64;
    if count > listed {
        let warning = format!("ncu profiled {count} launches, and the file lists {listed}.");
        profile.leave_out(Lack::Launches, warning);
    }
    // `"blur" - 0 (1/5): 0%....` counts towards a limit.
    let has_limit = |rest: &str| rest.rsplit('"').next().is_some_and(|it| it.contains("): "));
    if announced().any(has_limit) {
        let warning = "ncu was given a launch count, so it profiled only some of the launches.";
        profile.leave_out(Lack::Launches, warning);
    }
    for line in log {
        if let Some(error) = after(line.text, "==ERROR== ") {
            profile.leave_out(Lack::PartOfRun, format!("ncu reported an error: {error}"));
        }
        let is_ncu =
            |word: &str| matches!(word.rsplit('/').next(), Some("ncu" | "nv-nsight-cu-cli"));
        let mut words = line.text.split_whitespace();
        if words.by_ref().take(4).any(is_ncu) {
            // The program's own options follow its path.
            for word in words.take_while(|word| !word.starts_with("./") && *word != "python") {
                let option = word.split('=').next().unwrap_or(word);
                if let Some(&(_, lack)) = CHOOSING.iter().find(|(it, _)| *it == option) {
                    let warning = format!(
                        "ncu ran with `{option}`, so it profiled only some of the launches."
                    );
                    profile.leave_out(lack, warning);
                }
            }
        }
    }
}

fn node(entry: LaunchReport) -> Node {
    let identity = names::kernel(&entry.name, Some("CUDA"));
    let mut node = summary::node(identity, entry.time.unwrap_or(Stats::EMPTY));
    node.measured.calls = entry.time.map_or(Some(1), |time| time.count);
    if let Some(Stats { count: Some(1), total_ns, .. }) = entry.time {
        node.measured.histogram = Histogram::of(total_ns);
    }
    node.measured.work = entry.work();
    node.measured.add_shape(entry.shape);
    node
}
