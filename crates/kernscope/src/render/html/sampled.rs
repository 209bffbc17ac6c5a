//! What samples say: the time of each source line, and of the parts of parallel regions.

use kernscope_analysis::views::{self, SampledLine, TeamPart};
use kernscope_profile::named::Named;
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report::teams;

#[derive(Serialize)]
pub struct PageLines {
    cpu_ns: u64,
    samples: u64,
    spinning_ns: u64,
    rows: Vec<PageLine>,
}

#[derive(Serialize)]
struct PageLine {
    subject: u32,
    in_kernel: bool,
    cpu_ns: u64,
    blocked_ns: u64,
    samples: u64,
}

#[derive(Serialize)]
pub struct PageTeamPart {
    subject: u32,
    /// The subject of its parallel region.
    region: u32,
    calls: Option<u64>,
    total_ns: u64,
    region_ns: u64,
    is_estimate: bool,
}

/// `None` if the profile has no samples.
pub fn lines<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Option<PageLines> {
    let lines = views::lines(named);
    let row = |&SampledLine { site, in_kernel, time }: &SampledLine<'a>| {
        let name = site.via.as_deref().or(site.function.as_deref());
        let unnamed = if site.is_unknown() { "no stack" } else { "code with no name" };
        PageLine {
            subject: subjects.other("line", name.unwrap_or(unnamed), site),
            in_kernel,
            cpu_ns: time.cpu_ns,
            blocked_ns: time.blocked_ns,
            samples: time.count(),
        }
    };
    (!lines.rows.is_empty()).then_some(PageLines {
        cpu_ns: lines.total.cpu_ns,
        samples: lines.total.samples,
        spinning_ns: lines.spinning_ns,
        rows: lines.rows.iter().map(row).collect(),
    })
}

pub fn team_parts<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> Vec<PageTeamPart> {
    let part = |part: TeamPart| PageTeamPart {
        subject: match part.node {
            Some(node) => subjects.node(named, node),
            None => subjects.other(part.kind.name(), teams::name(&part, named), part.site),
        },
        region: subjects.node(named, part.region),
        calls: part.calls,
        total_ns: part.total_ns,
        region_ns: part.region_ns.max(part.total_ns),
        is_estimate: part.samples.is_some(),
    };
    views::team_parts(named).into_iter().map(part).collect()
}
