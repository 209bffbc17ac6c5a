//! What a report's JSON says of the whole run's time: its breakdown, its lines and its teams' parts.

use kernscope_analysis::views::{self, SampledLine, TeamPart};
use kernscope_profile::SampledTime;
use kernscope_profile::named::Named;
use serde::Serialize;

use super::json_subject::{JsonSite, site};
use super::teams;

#[derive(Serialize)]
pub struct JsonTimes<'a> {
    threads: Option<u32>,
    breakdown: Option<Vec<JsonCategory>>,
    lines: Vec<JsonLine<'a>>,
    spinning_ns: Option<u64>,
    peak_resident_bytes: Option<u64>,
    parts: Vec<JsonPart<'a>>,
}

#[derive(Serialize)]
struct JsonCategory {
    category: &'static str,
    total_ns: u64,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    #[serde(flatten)]
    site: JsonSite<'a>,
    cpu_ns: u64,
    samples: u64,
    in_kernel: bool,
    blocked_ns: u64,
    system_ns: u64,
    page_fault_ns: u64,
    page_faults: u64,
}

/// What the samples in a kernel or region say. All are null if none was taken there.
#[derive(Serialize)]
pub struct JsonSystem {
    cpu_ns: Option<u64>,
    system_ns: Option<u64>,
    page_fault_ns: Option<u64>,
    page_faults: Option<u64>,
}

impl From<Option<SampledTime>> for JsonSystem {
    fn from(time: Option<SampledTime>) -> Self {
        JsonSystem {
            cpu_ns: time.map(|it| it.cpu_ns),
            system_ns: time.map(|it| it.system_ns),
            page_fault_ns: time.map(|it| it.fault_ns),
            page_faults: time.map(|it| it.faults),
        }
    }
}

#[derive(Serialize)]
struct JsonPart<'a> {
    name: &'a str,
    kind: &'static str,
    #[serde(flatten)]
    site: JsonSite<'a>,
    region: JsonSite<'a>,
    calls: Option<u64>,
    total_ns: u64,
    samples: Option<u64>,
}

pub fn times<'a>(named: &'a Named) -> JsonTimes<'a> {
    let category =
        |(it, total_ns): (views::TimeCategory, u64)| JsonCategory { category: it.name(), total_ns };
    let line = |row: &SampledLine<'a>| JsonLine {
        site: site(Some(row.site)),
        cpu_ns: row.time.cpu_ns,
        samples: row.time.samples,
        in_kernel: row.in_kernel,
        blocked_ns: row.time.blocked_ns,
        system_ns: row.time.system_ns,
        page_fault_ns: row.time.fault_ns,
        page_faults: row.time.faults,
    };
    let part = |part: &TeamPart<'a>| JsonPart {
        name: teams::name(part, named),
        kind: part.kind.name(),
        site: site(Some(part.site)),
        region: site(Some(named.site(part.region))),
        calls: part.calls,
        total_ns: part.total_ns,
        samples: part.samples,
    };
    let (lines, threads) = (views::lines(named), named.profile.workers.threads);
    JsonTimes {
        threads: (threads > 0).then_some(threads),
        breakdown: views::breakdown(named).map(|it| it.parts.into_iter().map(category).collect()),
        lines: lines.rows.iter().map(line).collect(),
        spinning_ns: (!named.profile.samples.is_empty()).then_some(lines.spinning_ns),
        peak_resident_bytes: views::peak_resident(named.profile).map(|it| it.0),
        parts: views::team_parts(named).iter().map(part).collect(),
    }
}
