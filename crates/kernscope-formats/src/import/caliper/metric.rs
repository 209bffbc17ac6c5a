//! What a Caliper attribute measures, going by its name.
//!
//! A name is the operations that were applied, outermost first, then the quantity:
//! `avg#inclusive#sum#time.duration`. Split JSON may have only its alias, such as `Avg time/rank`.

use crate::reading::text::number::WrittenUnit;

/// A figure that a record can hold. Those of several records for one place add up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaliperMetric {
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

const METRIC_COUNT: usize = 8;

/// How to read an attribute's values.
#[derive(Debug, Clone, Copy)]
pub struct ValueFormat {
    pub metric: CaliperMetric,
    /// `None` for a count, and for a time whose unit nothing states.
    pub unit: Option<WrittenUnit>,
    /// Whether it is a mean over ranks, and so second to a sum.
    pub is_mean: bool,
}

impl CaliperMetric {
    pub fn is_time(self) -> bool {
        !matches!(self, CaliperMetric::Calls | CaliperMetric::DeviceCalls)
    }
}

impl ValueFormat {
    pub fn of(name: &str, alias: Option<&str>, unit: Option<&str>) -> Option<ValueFormat> {
        let reading =
            Self::of_name(name).or_else(|| Self::of_name(full_name(alias.unwrap_or(name))?))?;
        Some(ValueFormat { unit: unit.and_then(WrittenUnit::named).or(reading.unit), ..reading })
    }

    fn of_name(name: &str) -> Option<ValueFormat> {
        let (operations, quantity) = name.rsplit_once('#').unwrap_or(("", name));
        let has = |operation| operations.split('#').any(|it| it == operation);
        let is_inclusive = has("inclusive") || has("iscale") || quantity.contains("inclusive");
        let metric = match quantity.trim_end_matches(".ns") {
            "time.duration"
            | "time.inclusive.duration"
            | "cupti.host.duration"
            | "rocm.host.duration" => {
                if is_inclusive {
                    CaliperMetric::Inclusive
                } else {
                    CaliperMetric::Exclusive
                }
            }
            _ if is_inclusive => return None,
            "cupti.activity.duration" | "rocm.activity.duration" => CaliperMetric::Device,
            "cupti.activity.count" | "rocm.activity.count" => CaliperMetric::DeviceCalls,
            "rc.count" | "region.count" => CaliperMetric::Calls,
            "time.offset" => CaliperMetric::Offset,
            _ => return None,
        };
        let outermost = operations.split('#').next().unwrap_or_default();
        let metric = match (outermost, metric) {
            ("" | "sum" | "avg" | "scale" | "iscale" | "inclusive", metric) => metric,
            ("min", CaliperMetric::Inclusive) => CaliperMetric::Least,
            ("max", CaliperMetric::Inclusive) => CaliperMetric::Most,
            _ => return None,
        };
        let unit = if has("scale") || has("iscale") {
            Some(WrittenUnit::SECOND)
        } else if quantity == "time.offset" {
            Some(WrittenUnit::MICROSECOND)
        } else {
            (quantity.ends_with(".ns") || !quantity.starts_with("time."))
                .then_some(WrittenUnit::NANOSECOND)
        };
        Some(ValueFormat {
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

/// The figures of a record or a place: first the sums, then the means over ranks.
#[derive(Debug, Clone, Default)]
pub struct Figures {
    values: [f64; 2 * METRIC_COUNT],
    /// A bit for each value that is known.
    known: u16,
}

impl Figures {
    /// Times become nanoseconds. Of two attributes that measure the same, the first counts.
    #[inline]
    pub fn set(&mut self, ValueFormat { metric, unit, is_mean }: ValueFormat, value: f64) {
        let at = metric as usize + METRIC_COUNT * usize::from(is_mean);
        if self.get(at).is_none() {
            let unit = if metric.is_time() {
                unit.unwrap_or(WrittenUnit::SECOND)
            } else {
                WrittenUnit::NANOSECOND
            };
            self.values[at] = value * unit.nanoseconds();
            self.known |= 1 << at;
        }
    }

    fn get(&self, at: usize) -> Option<f64> {
        (self.known >> at & 1 == 1).then(|| self.values[at])
    }

    pub fn sum(&self, metric: CaliperMetric) -> Option<f64> {
        self.get(metric as usize)
    }

    /// The sum over `ranks` ranks, which may have to be made of their mean.
    pub fn over(&self, metric: CaliperMetric, ranks: u64) -> Option<u64> {
        let of_mean = self.get(metric as usize + METRIC_COUNT).map(|mean| mean * ranks as f64);
        self.sum(metric).or(of_mean).map(|value| value.round() as u64)
    }

    /// Whether fewer than `ranks` ranks have these figures. Caliper takes the least, the most and the
    /// mean over those that ran a region, and prints seconds to six decimals.
    pub fn lacks_some_of(&self, ranks: u64) -> bool {
        const ROUNDING_NS: f64 = 1000.0;
        let Some(sum) = self.sum(CaliperMetric::Inclusive) else { return false };
        let mean = self.get(CaliperMetric::Inclusive as usize + METRIC_COUNT);
        let each = mean.or(self.sum(CaliperMetric::Least));
        each.is_some_and(|each| {
            (each - ROUNDING_NS).max(0.0) * (ranks as f64 - 0.5) > sum + ROUNDING_NS
        }) || self.sum(CaliperMetric::Least).is_some_and(|least| least * (ranks as f64 - 0.5) > sum)
    }

    pub fn has_device(&self) -> bool {
        self.known & (1 | 1 << METRIC_COUNT) << CaliperMetric::Device as u16 != 0
    }

    pub fn has_means(&self) -> bool {
        self.known >> METRIC_COUNT != 0
    }

    #[inline]
    pub fn add(&mut self, other: &Figures) {
        let mut left = other.known;
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            self.values[at] += other.values[at];
            left &= left - 1;
        }
        self.known |= other.known;
    }

    /// Multiplies the host's times.
    pub fn scale_host(&mut self, factor: f64) {
        for metric in [
            CaliperMetric::Exclusive,
            CaliperMetric::Inclusive,
            CaliperMetric::Least,
            CaliperMetric::Most,
        ] {
            self.values
                .iter_mut()
                .skip(metric as usize)
                .step_by(METRIC_COUNT)
                .for_each(|it| *it *= factor);
        }
    }

    /// Takes the device's figures out, and leaves the host's.
    pub fn take_device(&mut self) -> Figures {
        let sums = 1 << CaliperMetric::Device as u16 | 1 << CaliperMetric::DeviceCalls as u16;
        let known = self.known & (sums | sums << METRIC_COUNT);
        self.known ^= known;
        Figures { values: self.values, known }
    }
}
