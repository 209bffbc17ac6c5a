//! The figures of one site and name, with the distribution of its times.

use kernscope_profile::named::Row;
use kernscope_profile::{Histogram, Shape, Stats};
use serde::Serialize;

#[derive(Serialize)]
pub struct PageFigures {
    calls: Option<u64>,
    total_ns: Option<u64>,
    /// Of a call.
    mean_ns: Option<u64>,
    sd_ns: Option<u64>,
    /// Of what was timed, which may be several device kernels for each call.
    spread: PageDistribution,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shapes: Vec<Shape>,
}

#[derive(Serialize)]
pub struct PageDistribution {
    count: Option<u64>,
    mean_ns: Option<u64>,
    sd_ns: Option<u64>,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    histogram: Option<Histogram>,
}

fn whole(ns: Option<f64>) -> Option<u64> {
    ns.map(|ns| ns.round() as u64)
}

impl PageDistribution {
    pub fn of(times: Stats, histogram: Option<Histogram>) -> PageDistribution {
        PageDistribution {
            count: times.count,
            mean_ns: whole(times.mean_ns()),
            sd_ns: whole(times.sd_ns()),
            min_ns: times.min_ns,
            max_ns: times.max_ns,
            histogram: histogram.filter(|it| !it.is_empty()),
        }
    }
}

impl PageFigures {
    pub fn of(row: &Row) -> PageFigures {
        let call = row.per_call();
        PageFigures {
            calls: row.measured.calls,
            total_ns: row.total_ns(),
            mean_ns: whole(call.mean_ns()),
            sd_ns: whole(call.sd_ns()),
            spread: PageDistribution::of(row.time, row.histogram().cloned()),
            bytes: row.measured.bytes,
            shapes: row.measured.shapes.clone(),
        }
    }
}
