//! The rates of kernels, regions and copies, and the roofs that they are drawn under.

use kernscope_analysis::views::{self, RateRow, Rates, Roof};
use kernscope_profile::DoneOn;
use kernscope_profile::named::Named;
use serde::Serialize;

use super::subjects::Subjects;
use crate::render::report::rates;

#[derive(Serialize)]
pub struct PageRates {
    rows: Vec<PageRate>,
    roofs: Vec<PageRoof>,
    /// The terminal's.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct PageRate {
    subject: u32,
    on: DoneOn,
    calls: u64,
    all_calls: Option<u64>,
    total_ns: u64,
    #[serde(flatten)]
    rates: Rates,
}

#[derive(Serialize)]
struct PageRoof {
    on: DoneOn,
    bytes_per_s: Option<f64>,
    fp64_per_s: Option<f64>,
    fp32_per_s: Option<f64>,
}

pub fn page_rates<'a>(named: &'a Named, subjects: &mut Subjects<'a>) -> PageRates {
    let found = views::rates(named);
    let row = |RateRow { row, work, rates }: &RateRow| PageRate {
        subject: subjects.node(named, row.node),
        on: work.on,
        calls: work.calls,
        all_calls: row.measured.calls,
        total_ns: work.ns,
        rates: *rates,
    };
    let roof = |Roof { on, peak, .. }| PageRoof {
        on,
        bytes_per_s: peak.bytes_per_s,
        fp64_per_s: peak.fp64_per_s,
        fp32_per_s: peak.fp32_per_s,
    };
    PageRates {
        rows: found.iter().map(row).collect(),
        roofs: views::roofs(named.profile).into_iter().map(roof).collect(),
        notes: rates::peak_notes(named.profile, &found),
    }
}
