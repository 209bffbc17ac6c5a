//! A report's rates and peaks, as JSON and as a table for `export`.

use kernscope_analysis::views::{self, RateRow, Rates};
use kernscope_formats::export::{Columns, Sheet};
use kernscope_profile::DoneOn;
use kernscope_profile::named::Named;
use kernscope_profile::peaks::Peak;
use serde::Serialize;

use super::json_subject::{JsonSubject, subject};

#[derive(Serialize)]
pub struct JsonRateKeys<'a> {
    rates: Vec<JsonRate<'a>>,
    peaks: Vec<JsonPeak<'a>>,
}

#[derive(Serialize)]
struct JsonRate<'a> {
    #[serde(flatten)]
    subject: JsonSubject<'a>,
    on: Option<&'static str>,
    calls: u64,
    all_calls: Option<u64>,
    total_ns: u64,
    bytes: Option<f64>,
    flops: Option<f64>,
    #[serde(flatten)]
    rates: Rates,
}

#[derive(Serialize)]
pub struct JsonPeak<'a> {
    #[serde(flatten)]
    peak: &'a Peak,
    source: &'static str,
    ranks: u32,
}

impl<'a> JsonPeak<'a> {
    /// Of a peak that so many `ranks` share.
    pub fn of(peak: &'a Peak, ranks: u32) -> Self {
        JsonPeak { peak, source: if peak.is_measured() { "measured" } else { "stated" }, ranks }
    }
}

fn place(on: DoneOn) -> Option<&'static str> {
    match on {
        DoneOn::Host => Some("host"),
        DoneOn::Device => Some("device"),
        DoneOn::Unknown => None,
    }
}

pub fn keys<'a>(named: &'a Named) -> JsonRateKeys<'a> {
    let rate = |it: RateRow<'a>| JsonRate {
        subject: subject(named, it.row.node, Some(it.row.site)),
        on: place(it.work.on),
        calls: it.work.calls,
        all_calls: it.row.measured.calls,
        total_ns: it.work.ns,
        bytes: it.work.bytes,
        flops: it.work.flops,
        rates: it.rates,
    };
    let ranks = |peak: &Peak| if peak.is_host() { named.profile.ranks_on_a_node() } else { 1 };
    let known = named.profile.peaks.iter().filter(|peak| peak.is_known());
    JsonRateKeys {
        rates: views::rates(named).into_iter().map(rate).collect(),
        peaks: known.map(|peak| JsonPeak::of(peak, ranks(peak))).collect(),
    }
}

pub fn sheet<'a>(named: &'a Named) -> Sheet<'a> {
    Columns::of(named, &views::rates(named), |it| (it.row.node, Some(it.row.site)))
        .text("on", |it| place(it.work.on))
        .integer("calls", |it| Some(it.work.calls))
        .integer("all_calls", |it| it.row.measured.calls)
        .integer("total_ns", |it| Some(it.work.ns))
        .real("bytes", |it| it.work.bytes)
        .real("flops", |it| it.work.flops)
        .real("bytes_per_s", |it| it.rates.bytes_per_s)
        .real("flops_per_s", |it| it.rates.flops_per_s)
        .real("best_bytes_per_s", |it| it.rates.best_bytes_per_s)
        .real("best_flops_per_s", |it| it.rates.best_flops_per_s)
        .real("flops_per_byte", |it| it.rates.flops_per_byte)
        .real("bandwidth_share", |it| it.rates.bandwidth_share)
        .real("fp64_share", |it| it.rates.fp64_share)
        .real("fp32_share", |it| it.rates.fp32_share)
        .finish()
}
