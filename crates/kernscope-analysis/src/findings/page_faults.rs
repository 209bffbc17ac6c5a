//! Memory goes back to the system and is fetched again, so each page faults anew when it is touched.

use std::collections::HashMap;

use kernscope_profile::named::{Named, NamedSample};
use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, LeadState, SampledTime, Workers};
use kernscope_site::Site;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};

/// No page is smaller.
const PAGE_BYTES: u64 = 4096;

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let (named, profile) = (evidence.named, evidence.named.profile);
    let all: SampledTime = named.samples().map(|it| it.time).sum();
    if all.samples_in(all.fault_ns) < FEWEST_SAMPLES_TO_JUDGE {
        return Vec::new();
    }
    let releases: Vec<NamedSample> =
        named.samples().filter(|it| gives_memory_back(named, it)).collect();
    let released: SampledTime = releases.iter().map(|it| it.time).sum();
    // Every program touches its memory once, which raises its peak. Huge pages make too few faults
    // to tell by their number.
    let Workers { summed_resident_bytes: held_bytes, fault_ns, refetch_ns, .. } = profile.workers;
    let is_repeated = refetch_ns > fault_ns / 2
        || held_bytes > 0 && all.faults.saturating_mul(PAGE_BYTES) > held_bytes.saturating_mul(2);
    let touched_at = busiest_line(named.samples(), |time| time.fault_ns);
    let Some(site) = touched_at.filter(|_| is_repeated) else { return Vec::new() };

    let lost_ns = |sample: &NamedSample| match gives_memory_back(named, sample) {
        true => sample.time.system_ns,
        false => sample.time.fault_ns,
    };
    let on_lead_ns: u64 =
        named.samples().filter(|it| it.place.is_lead).map(|it| lost_ns(&it)).sum();
    let on_each_ns =
        (all.fault_ns + released.system_ns) / u64::from(profile.workers.threads.max(1));
    let ranks = profile.rank_count() as u64;
    let mut details = vec![
        FindingPart::Count(two_digits(all.faults / ranks)),
        FindingPart::Time(all.fault_ns / ranks),
        FindingPart::AtSite,
    ];
    let freed_at = busiest_line(releases.into_iter(), |time| time.system_ns);
    let (sentence, advice) = match freed_at.filter(|site| site.file.is_some()) {
        Some(freed_at) => {
            details.push(FindingPart::AtOtherSite(freed_at));
            (
                "Some {} page faults take {}, most of all{}: memory is freed{} and allocated again.",
                "Allocate once and reuse it, or set MALLOC_MMAP_MAX_=0 and a large MALLOC_TRIM_THRESHOLD_.",
            )
        }
        None => (
            "Some {} page faults take {}, most of all{}, and most are not a first touch.",
            "If arrays are made anew at each step, reuse them. If not, look for swapping or NUMA balancing.",
        ),
    };
    let running = named.lead_time();
    let gain_ns = evidence.per_rank(LeadState::Running, on_lead_ns.max(on_each_ns), running.cpu_ns);
    vec![Finding { rule: "page_faults", gain_ns, site, sentence, details, advice }]
}

/// An estimate must not look like a count.
fn two_digits(count: u64) -> u64 {
    let unit = 10u64.pow(count.max(10).ilog10() - 1);
    count.saturating_add(unit / 2) / unit * unit
}

fn gives_memory_back(named: &Named, sample: &NamedSample) -> bool {
    let is_release = |name: &str| {
        let name = name.trim_start_matches('_').trim_start_matches("GI_").trim_start_matches('_');
        matches!(name, "munmap" | "madvise" | "brk" | "sbrk" | "brk_call")
    };
    let innermost = || Some(*named.profile.stacks[sample.place.stack? as usize].first()? as usize);
    let function = || named.profile.frames[innermost()?].function.as_deref();
    sample.time.system_ns > sample.time.fault_ns && function().is_some_and(is_release)
}

fn busiest_line<'a>(
    samples: impl Iterator<Item = NamedSample<'a>>,
    figure: fn(SampledTime) -> u64,
) -> Option<Site> {
    let mut by_line = HashMap::<Site, u64>::new();
    for sample in samples.filter(|it| figure(it.time) > 0) {
        *by_line.entry(Site { via: None, ..sample.site.clone() }).or_default() +=
            figure(sample.time);
    }
    by_line.into_iter().map(|(site, ns)| (ns, site)).max().map(|it| it.1)
}
