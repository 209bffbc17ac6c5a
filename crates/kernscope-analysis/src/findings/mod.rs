//! What to look at first. Each rule is a module that says what it sees, where, and what to try.

mod allocation_in_loop;
mod evidence;
mod exposed_communication;
mod few_blocks;
mod finding;
mod host_code;
mod page_faults;
mod pageable_copies;
mod rank_imbalance;
mod serial_stretch;
mod small_copies;
mod spills;
mod sync_after_launch;
mod thread_imbalance;
mod tiny_kernels;

use kernscope_profile::named::Named;

use crate::views::IdleRow;
use evidence::RunEvidence;
pub use finding::{Finding, FindingPart};

const MOST_FINDINGS: usize = 5;
/// So that one fault at many sites does not hide the others.
const MOST_OF_ONE_RULE: usize = 2;

const RULES: [fn(&RunEvidence) -> Vec<Finding>; 13] = [
    host_code::find,
    sync_after_launch::find,
    tiny_kernels::find,
    small_copies::find,
    pageable_copies::find,
    allocation_in_loop::find,
    page_faults::find,
    serial_stretch::find,
    thread_imbalance::find,
    rank_imbalance::find,
    exposed_communication::find,
    few_blocks::find,
    spills::find,
];

/// Those that could save most, largest first. `idle` is from [`crate::views::idle_rows`].
pub fn findings(named: &Named, idle: &[IdleRow]) -> Vec<Finding> {
    let evidence = RunEvidence::new(named, idle);
    let largest = |mut found: Vec<Finding>, most: usize| {
        found.retain(|finding| evidence.is_worth_saying(finding.gain_ns));
        found.sort_by_key(|finding| std::cmp::Reverse(finding.gain_ns));
        found.truncate(most);
        found
    };
    let found = RULES.iter().flat_map(|rule| largest(rule(&evidence), MOST_OF_ONE_RULE));
    let mut found = largest(found.collect(), MOST_FINDINGS);
    found.iter_mut().for_each(|finding| finding.gain_ns = finding.gain_ns.min(evidence.run_ns));
    found
}
