//! The devices, their idle time and the findings, in a report's JSON.

use kernscope_analysis::findings::{self, Finding};
use kernscope_analysis::views::{self, IdleRow, NamedGap};
use kernscope_profile::devices::{DeviceActivity, IdleCause};
use kernscope_profile::named::Named;
use kernscope_site::Site;
use serde::Serialize;

use super::findings::sentence;
use crate::render::site::Paths;

#[derive(Serialize)]
pub struct JsonDeviceKeys {
    devices: Vec<JsonDevice>,
    idle: Vec<JsonIdle>,
    longest_gaps: Vec<JsonGap>,
    before_first_work: Option<JsonGap>,
    findings: Vec<JsonFinding>,
}

#[derive(Serialize)]
struct JsonDevice {
    rank: Option<u32>,
    device: Option<u32>,
    span_ns: u64,
    busy_ns: u64,
    exposed_communication_ns: Option<u64>,
}

#[derive(Serialize)]
struct JsonIdle {
    cause: IdleCause,
    name: String,
    #[serde(flatten)]
    site: JsonBareSite,
    gaps: u64,
    total_ns: u64,
}

#[derive(Serialize)]
struct JsonGap {
    rank: Option<u32>,
    device: Option<u32>,
    start_ns: u64,
    total_ns: u64,
    parts: Vec<JsonIdle>,
}

#[derive(Serialize)]
struct JsonFinding {
    rule: &'static str,
    text: String,
    advice: &'static str,
    #[serde(flatten)]
    site: JsonBareSite,
    gain_ns: u64,
}

/// A site that is no node's.
#[derive(Serialize)]
struct JsonBareSite {
    approximate: bool,
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
    via: Option<String>,
}

pub fn keys(named: &Named) -> JsonDeviceKeys {
    let (devices, ranks) = (&named.profile.devices, named.profile.rank_numbers());
    let rank = |device: &DeviceActivity| ranks.get(device.rank as usize).copied();
    let device = |it: &DeviceActivity| JsonDevice {
        rank: rank(it),
        device: it.device,
        span_ns: it.span_ns,
        busy_ns: it.busy_ns,
        exposed_communication_ns: it.exposed_ns,
    };
    let gap = |NamedGap { device, start_ns, ns, parts }| JsonGap {
        rank: rank(&devices[device]),
        device: devices[device].device,
        start_ns,
        total_ns: ns,
        parts: parts.into_iter().map(idle).collect(),
    };
    let rows = views::idle_rows(named);
    JsonDeviceKeys {
        devices: devices.iter().map(device).collect(),
        findings: findings::findings(named, &rows).into_iter().map(finding).collect(),
        idle: rows.into_iter().map(idle).collect(),
        before_first_work: views::lead_in(named).map(gap),
        longest_gaps: views::longest_gaps(named).into_iter().map(gap).collect(),
    }
}

fn idle(IdleRow { cause, name, site, gaps, total_ns, .. }: IdleRow) -> JsonIdle {
    JsonIdle { cause, name, site: bare(site), gaps, total_ns }
}

fn finding(found: Finding) -> JsonFinding {
    let text = sentence(&found, &Paths::short(found.sites()), usize::MAX);
    let Finding { rule, advice, gain_ns, site, .. } = found;
    JsonFinding { rule, text, advice, site: bare(site), gain_ns }
}

fn bare(site: Site) -> JsonBareSite {
    let approximate = site.is_approximate();
    let Site { file, line, function, via, .. } = site;
    JsonBareSite { approximate, file, line, function, via }
}
