//! What a Caliper attribute measures, going by its name.
//!
//! A name is the operations that were applied, outermost first, then the quantity:
//! `avg#inclusive#sum#time.duration`. Split JSON may have only its alias, such as `Avg time/rank`.

use crate::import::text::number::Unit;

/// A figure that a record can hold. Those of several records for one place add up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Metric {
    Exclusive,
    Inclusive,
    /// The least inclusive time of a rank.
    Least,
    Most,
    Calls,
    Device,
    DeviceCalls,
    /// The instant of a traced event.
    Offset,
}

pub const METRIC_COUNT: usize = 8;

/// How to read an attribute's values.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub metric: Metric,
    /// `None` for a count, and for a time whose unit nothing states.
    pub unit: Option<Unit>,
    /// Whether it is a mean over ranks, and so second to a sum.
    pub is_mean: bool,
}

impl Metric {
    pub fn is_time(self) -> bool {
        !matches!(self, Metric::Calls | Metric::DeviceCalls)
    }
}

impl Reading {
    pub fn of(name: &str, alias: Option<&str>, unit: Option<&str>) -> Option<Reading> {
        let reading =
            Self::of_name(name).or_else(|| Self::of_name(full_name(alias.unwrap_or(name))?))?;
        Some(Reading { unit: unit.and_then(Unit::named).or(reading.unit), ..reading })
    }

    fn of_name(name: &str) -> Option<Reading> {
        let (operations, quantity) = name.rsplit_once('#').unwrap_or(("", name));
        let has = |operation| operations.split('#').any(|it| it == operation);
        let is_inclusive = has("inclusive") || has("iscale") || quantity.contains("inclusive");
        let metric = match quantity.trim_end_matches(".ns") {
            "time.duration"
            | "time.inclusive.duration"
            | "cupti.host.duration"
            | "rocm.host.duration" => {
                if is_inclusive {
                    Metric::Inclusive
                } else {
                    Metric::Exclusive
                }
            }
            _ if is_inclusive => return None,
            "cupti.activity.duration" | "rocm.activity.duration" => Metric::Device,
            "cupti.activity.count" | "rocm.activity.count" => Metric::DeviceCalls,
            "rc.count" | "region.count" => Metric::Calls,
            "time.offset" => Metric::Offset,
            _ => return None,
        };
        let outermost = operations.split('#').next().unwrap_or_default();
        let metric = match (outermost, metric) {
            ("" | "sum" | "avg" | "scale" | "iscale" | "inclusive", metric) => metric,
            ("min", Metric::Inclusive) => Metric::Least,
            ("max", Metric::Inclusive) => Metric::Most,
            _ => return None,
        };
        let unit = if has("scale") || has("iscale") {
            Some(Unit::SECOND)
        } else {
            (quantity.ends_with(".ns") || !quantity.starts_with("time."))
                .then_some(Unit::NANOSECOND)
        };
        Some(Reading {
            metric,
            unit: unit.filter(|_| metric.is_time()),
            is_mean: outermost == "avg",
        })
    }
}

fn full_name(alias: &str) -> Option<&'static str> {
    Some(match alias.to_lowercase().as_str() {
        "time" | "time (exc)" | "total time (exc)" | "host time" => "time.duration",
        "time (inc)" | "total time" => "inclusive#time.duration",
        "avg time/rank" => "avg#inclusive#time.duration",
        "min time/rank" => "min#inclusive#time.duration",
        "max time/rank" => "max#inclusive#time.duration",
        "time (gpu)" | "gpu time" => "scale#cupti.activity.duration",
        "calls" | "calls (total)" => "rc.count",
        _ => return None,
    })
}
