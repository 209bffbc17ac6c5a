//! The host waits for the device after nearly every launch, so the queue is always empty.

use std::collections::BTreeMap;

use kernscope_profile::devices::{IdleCause, IdlePiece};
use kernscope_profile::named::Row;
use kernscope_profile::{CallRole, Kind};

use super::evidence::{RunEvidence, is_overhead};
use super::finding::{Finding, FindingPart};

const LEAST_WAITS: u64 = 16;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let calls = evidence.named.rows(&[Kind::Api]);
    let mut by_function: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
    for row in &calls {
        let identity = evidence.identity(row);
        // A program may ask any number of times whether the device is done.
        if CallRole::of(identity) == Some(CallRole::Wait) && !identity.name.contains("Query") {
            by_function.entry(function(row)).or_default().push(row);
        }
    }
    by_function.values().filter_map(|waits| of_function(evidence, waits)).collect()
}

fn function<'a>(row: &Row<'a>) -> (&'a Option<String>, &'a Option<String>) {
    (&row.site.file, &row.site.function)
}

fn of_function(evidence: &RunEvidence, waits: &[&Row]) -> Option<Finding> {
    let most = waits.iter().max_by_key(|row| row.measured.calls)?;
    let is_beside = |row: &&Row| !most.site.is_unknown() && function(row) == function(most);
    let mut kernels: Vec<&Row> = evidence.kernels.iter().filter(is_beside).collect();
    // A function that only waits, as a check for errors does, may follow any launch.
    if kernels.is_empty() {
        kernels = evidence.kernels.iter().collect();
    }
    let (wait_count, launches) = (evidence.calls(waits), evidence.calls(&kernels));
    if wait_count.min(launches) < LEAST_WAITS || wait_count < launches - launches / 3 {
        return None;
    }
    let is_price = |it: &IdlePiece| is_overhead(it) || it.blame.cause == IdleCause::Synchronisation;
    let is_host_code = |it: &IdlePiece| !is_price(it) && it.blame.cause == IdleCause::HostCode;
    let price_ns = evidence.idle_before(&kernels, is_price);
    // Without the waits, the host's code would run while the kernels do.
    let hidden_ns = evidence.idle_before(&kernels, is_host_code).min(evidence.time_ns(&kernels));
    evidence.is_worth_saying(price_ns).then(|| Finding {
        rule: "sync_after_each_launch",
        gain_ns: price_ns.saturating_add(hidden_ns),
        site: most.site.clone(),
        sentence: "The host waits {} times for {} launches, in {}{}.",
        details: vec![
            FindingPart::Count(wait_count),
            FindingPart::Count(launches),
            evidence.name(most),
            FindingPart::AtSite,
        ],
        advice: "A queue keeps its order, so wait only where the host needs a result.",
    })
}
