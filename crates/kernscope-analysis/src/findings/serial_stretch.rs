//! A program with a team of threads runs some of its own code on one of them.

use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, LeadState, SampledTime};
use kernscope_site::Site;

use super::evidence::RunEvidence;
use super::finding::{Finding, FindingPart};
use crate::views::{self, HostFunction};

pub fn find(evidence: &RunEvidence) -> Vec<Finding> {
    let (named, profile) = (evidence.named, evidence.named.profile);
    let teams = profile.nodes.iter().filter_map(|it| it.measured.thread_ns.zip(it.measured.host));
    let (thread_ns, region_ns) = teams
        .fold((0.0, 0.0), |sums, (ns, host)| (sums.0 + ns as f64, sums.1 + host.total_ns as f64));
    // With a GPU, host code matters as far as that waits for it, which is another rule's business.
    if thread_ns == 0.0 || !evidence.kernels.is_empty() {
        return Vec::new();
    }
    let threads = (thread_ns / region_ns).round().max(2.0) as u64;
    let helped: Vec<&Site> =
        named.samples().filter(|it| !it.place.is_lead && !it.in_kernel).map(|it| it.site).collect();
    let host_code = named.host_code_time();
    let per_rank = |ns| evidence.per_rank(LeadState::InHostCode, ns, host_code.cpu_ns);
    let finding = |function: &HostFunction| {
        // Sleep, a compiler and an import gain nothing from threads, and a library may have used its own.
        let samples =
            function.samples.iter().map(|&at| (&profile.samples[at], named.sample_site(at)));
        let alone = samples.filter(|(it, site)| {
            let is_work = it.place.activity.is_none() && site.via.as_deref() != Some("import");
            is_work && !helped.contains(site)
        });
        let time: SampledTime = alone.map(|(sample, _)| sample.time).sum();
        let cpu_ns = per_rank(time.cpu_ns);
        (time.samples >= FEWEST_SAMPLES_TO_JUDGE).then(|| Finding {
            rule: "serial_stretch",
            gain_ns: cpu_ns - cpu_ns / threads,
            site: Site { via: None, ..function.site.clone() },
            sentence: "{} runs on one of {} threads for about {}, most of all{}.",
            details: vec![
                FindingPart::Name(function.name()),
                FindingPart::Count(threads),
                FindingPart::Time(cpu_ns),
                FindingPart::AtSite,
            ],
            advice: "Make its loops parallel, or shorten it.",
        })
    };
    let functions = views::host_functions(named);
    let is_large = |it: &&HostFunction| evidence.is_worth_saying(per_rank(it.time.cpu_ns));
    functions.iter().filter(is_large).filter_map(finding).collect()
}
