//! A scaling study as JSON. Keys may be added here, but never changed or removed.

use std::io::{self, Write};

use kernscope_analysis::scaling::{Pace, ScaledRow, Scaling, ScalingPoint, TimeSplit};
use serde::Serialize;

use super::ScaledList;
use crate::render::compare::json::{ComparedSubject, subject};
use crate::render::compare::wording;

#[derive(Serialize)]
struct JsonScaling<'a> {
    by: &'a str,
    weak: bool,
    points: Vec<JsonRunPoint>,
    kernels: Vec<JsonScaledRow<'a>>,
    functions: Vec<JsonScaledRow<'a>>,
    regions: Vec<JsonScaledRow<'a>>,
}

#[derive(Serialize)]
struct JsonPoint {
    size: f64,
    ranks: usize,
    threads: Option<u32>,
    wall_ns: Option<i64>,
    speedup: Option<f64>,
    efficiency: Option<f64>,
    lost_ns: Option<i64>,
}

#[derive(Serialize)]
struct JsonRunPoint {
    #[serde(flatten)]
    point: JsonPoint,
    loss: Option<JsonLoss>,
    profiles: Vec<String>,
}

#[derive(Serialize)]
struct JsonLoss {
    imbalance_ns: Option<i64>,
    communication_ns: i64,
    serial_ns: i64,
    threaded_ns: i64,
    kernels_ns: i64,
    startup_ns: i64,
}

#[derive(Serialize)]
struct JsonScaledRow<'a> {
    #[serde(flatten)]
    subject: ComparedSubject<'a>,
    kind: &'static str,
    clock: &'static str,
    lost_ns: Option<i64>,
    points: Vec<JsonPoint>,
}

/// Writes every row.
pub fn write(out: impl Write, scaling: &Scaling, warnings: &[String]) -> io::Result<()> {
    let rows = |list: ScaledList| list.rows(scaling).map(|it| row(scaling, it)).collect();
    let of_run = |it: &ScalingPoint| JsonRunPoint {
        point: point(it, &it.pace),
        loss: it.loss.as_ref().map(loss),
        profiles: it.runs.iter().map(|run| run.title()).collect(),
    };
    let document = JsonScaling {
        by: scaling.by.name(),
        weak: scaling.is_weak,
        points: scaling.points.iter().map(of_run).collect(),
        kernels: rows(ScaledList::Kernels),
        functions: rows(ScaledList::Functions),
        regions: rows(ScaledList::Regions),
    };
    crate::render::json::write(out, warnings, &document)
}

fn whole(ns: f64) -> i64 {
    ns.round() as i64
}

fn point(point: &ScalingPoint, pace: &Pace) -> JsonPoint {
    JsonPoint {
        size: point.size,
        ranks: point.runs[0].ranks(),
        threads: point.runs[0].threads,
        wall_ns: pace.ns.map(whole),
        speedup: pace.speedup,
        efficiency: pace.efficiency,
        lost_ns: pace.lost_ns.map(whole),
    }
}

fn loss(split: &TimeSplit) -> JsonLoss {
    JsonLoss {
        imbalance_ns: split.imbalance_ns.map(whole),
        communication_ns: whole(split.communication_ns),
        serial_ns: whole(split.serial_ns),
        threaded_ns: whole(split.threaded_ns),
        kernels_ns: whole(split.kernels_ns),
        startup_ns: whole(split.startup_ns),
    }
}

fn row<'a>(scaling: &Scaling, ScaledRow { measure, paces }: &'a ScaledRow) -> JsonScaledRow<'a> {
    JsonScaledRow {
        subject: subject(measure),
        kind: wording::kind(measure),
        clock: measure.clock.name(),
        lost_ns: paces.last().and_then(|it| it.lost_ns).map(whole),
        points: scaling.points.iter().zip(paces).map(|(it, pace)| point(it, pace)).collect(),
    }
}
