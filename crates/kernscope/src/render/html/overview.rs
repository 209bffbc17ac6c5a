//! What a page opens on: where the run's time went, and what to look at first.

use kernscope_analysis::findings::{self, Finding, FindingPart};
use kernscope_analysis::views::{self, IdleRow, TimeCategory};
use kernscope_profile::named::Named;
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report::breakdown;
use crate::render::report::findings::{LONGEST_NAME, sentence};
use crate::render::site::Paths;

#[derive(Serialize)]
pub struct PageOverview {
    /// They add up to the run.
    parts: Vec<RunPart>,
    findings: Vec<PageFinding>,
}

#[derive(Serialize)]
struct RunPart {
    category: &'static str,
    title: &'static str,
    ns: u64,
    is_estimate: bool,
}

#[derive(Serialize)]
struct PageFinding {
    rule: &'static str,
    gain_ns: u64,
    text: String,
    advice: &'static str,
    /// Its site and the first thing that it names, by which the page finds the evidence.
    subject: u32,
}

pub fn overview(named: &Named, idle: &[IdleRow], subjects: &mut Subjects) -> PageOverview {
    use TimeCategory::{Blocked, Compiling, CoreWait, GarbageCollection, HostCode};
    let part = |(category, ns): (TimeCategory, u64)| RunPart {
        category: category.name(),
        title: breakdown::title(category, named),
        ns,
        is_estimate: !named.profile.samples.is_empty()
            && matches!(category, HostCode | Blocked | CoreWait | Compiling | GarbageCollection),
    };
    let found = findings::findings(named, idle);
    let paths = Paths::short(named.sites().iter().chain(found.iter().flat_map(Finding::sites)));
    let finding = |finding: &Finding| {
        let name = finding.details.iter().find_map(|detail| match detail {
            FindingPart::Name(name) => Some(name.clone()),
            _ => None,
        });
        PageFinding {
            rule: finding.rule,
            gain_ns: finding.gain_ns,
            text: sentence(finding, &paths, LONGEST_NAME),
            advice: finding.advice,
            subject: subjects.other("finding", name.unwrap_or_default(), &finding.site),
        }
    };
    PageOverview {
        parts: views::breakdown(named).into_iter().flat_map(|it| it.parts).map(part).collect(),
        findings: found.iter().map(finding).collect(),
    }
}
