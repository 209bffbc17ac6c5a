//! A device is idle while the host runs the program's own code.

use std::cmp::Reverse;

use kernscope_profile::SampledTime;
use kernscope_profile::devices::IdleCause;
use kernscope_profile::named::NamedSample;
use kernscope_site::Site;
use rustc_hash::FxHashMap;

use super::evidence::{RunEvidence, is_overhead};
use super::finding::{Finding, FindingPart};
use crate::views::IdleRow;

const RULE: &str = "idle_behind_host_code";
/// A place with less than one part in so many of this idle time is only one of many.
const LEAST_PART: u64 = 4;
/// Larger launches, or a graph of them, help only with so many launches, and with shorter gaps.
const LEAST_LAUNCHES: u64 = 16;
const SHORT_GAP_NS: u64 = 1_000_000;
const SHORTEN: &str = "Shorten that code, move it to the GPU, or queue work before it starts.";
const OVERLAP: &str = "Wait on another thread, as by reading ahead, or queue work before the wait.";

/// The idle time at one line.
struct IdlePlace<'a> {
    ns: u64,
    /// The largest of its rows.
    row: &'a IdleRow,
    /// That row's part.
    row_ns: u64,
}

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let culprits = culprits(evidence);
    let all_ns = culprits.iter().map(|it| it.ns).fold(0, u64::saturating_add);
    let stands_out =
        |it: &IdlePlace| it.ns >= all_ns / LEAST_PART && evidence.is_worth_saying(it.ns);
    let standing_out = culprits.partition_point(stands_out);
    let is_one_left = standing_out + 1 == culprits.len();
    let (large, small) = culprits.split_at(standing_out + usize::from(is_one_left));
    let of_many = small.first().map(|most| {
        let gain_ns = small.iter().map(|it| it.ns).fold(0, u64::saturating_add);
        let other = if large.is_empty() { "" } else { " other" };
        let (places, most_ns) =
            (FindingPart::Name(format!("{}{other}", small.len())), FindingPart::Time(most.ns));
        let (sentence, details) = match most.row.site.is_unknown() {
            true => (
                "The GPU is idle behind host code in {} places, most of all in {} ({}).",
                vec![places, name(most), most_ns],
            ),
            false => (
                "The GPU is idle behind host code in {} places, most of all{} ({}).",
                vec![places, FindingPart::AtSite, most_ns],
            ),
        };
        let launches = evidence.calls(&Vec::from_iter(&evidence.kernels));
        let gap_ns = most.row.total_ns / most.row.gaps.max(1);
        let advice = match launches >= LEAST_LAUNCHES && gap_ns < SHORT_GAP_NS {
            true => "Give each launch more work, or capture the launches in a graph.",
            false => SHORTEN,
        };
        Finding { rule: RULE, gain_ns, site: site(most), sentence, details, advice }
    });
    large.iter().map(|it| of_one(evidence, it)).chain(of_many).collect()
}

/// Whether samples found the host mostly asleep at that line.
fn sleeps_at(evidence: &RunEvidence, site: &Site) -> bool {
    let is_there = |it: &NamedSample| (&it.site.file, it.site.line) == (&site.file, site.line);
    let samples = evidence.named.samples().filter(|it| it.is_host_code).filter(is_there);
    let time: SampledTime = samples.map(|it| it.time).sum();
    site.line.is_some() && time.blocked_ns > time.cpu_ns
}

fn of_one(evidence: &RunEvidence, culprit: &IdlePlace) -> Finding {
    let is_seen = culprit.row.pieces.iter().any(|it| it.blame.node.or(it.blame.stack).is_some());
    let IdleRow { name: called, site: Site { function, .. }, .. } = culprit.row;
    let is_the_sites_own = function.as_ref().is_some_and(|function| called.ends_with(function));
    let is_asleep = is_seen && sleeps_at(evidence, &culprit.row.site);
    let (sentence, details) = if is_asleep {
        ("The GPU is idle while the host is blocked{}.", vec![FindingPart::AtSite])
    } else if !is_seen {
        (
            "The GPU is idle while the host runs the code {}{}.",
            vec![name(culprit), FindingPart::AtSite],
        )
    } else if culprit.row.site.is_unknown() || culprit.row_ns > culprit.ns / 2 && !is_the_sites_own
    {
        ("The GPU is idle while the host runs {}{}.", vec![name(culprit), FindingPart::AtSite])
    } else {
        ("The GPU is idle while the host runs the code{}.", vec![FindingPart::AtSite])
    };
    Finding {
        rule: RULE,
        gain_ns: culprit.ns,
        site: site(culprit),
        sentence,
        details,
        advice: if is_asleep { OVERLAP } else { SHORTEN },
    }
}

fn site(culprit: &IdlePlace) -> Site {
    Site { via: None, ..culprit.row.site.clone() }
}

fn name(culprit: &IdlePlace) -> FindingPart {
    FindingPart::Name(culprit.row.name.clone())
}

/// Largest first. Rows that have no site are told apart by name.
fn culprits<'a>(evidence: &RunEvidence<'a>) -> Vec<IdlePlace<'a>> {
    let (mut culprits, mut indices) = (Vec::<IdlePlace>::new(), FxHashMap::default());
    for row in evidence.idle.iter().filter(|row| row.cause == IdleCause::HostCode) {
        let pieces = row.pieces.iter().filter(|piece| !is_overhead(piece));
        let ns = evidence.per_device(pieces.map(|piece| piece.total_ns));
        let Site { file, line, function, .. } = &row.site;
        let place = (file, line, function, row.site.is_unknown().then_some(&row.name));
        if ns > 0 {
            let at = *indices.entry(place).or_insert(culprits.len());
            match culprits.get_mut(at) {
                Some(known) => known.ns = known.ns.saturating_add(ns),
                None => culprits.push(IdlePlace { ns, row, row_ns: ns }),
            }
        }
    }
    culprits.sort_by_key(|culprit| Reverse(culprit.ns));
    culprits
}
