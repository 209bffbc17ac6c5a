//! What ncu's counters say of a launch's bytes and operations, and of its GPU's peak.
//!
//! Bytes are those to and from the device's memory. Operations are counted as in ncu's own
//! rooflines: a multiply-add is two, and an instruction on halves works on a pair.

use std::collections::BTreeMap;

use kernscope_profile::peaks::{NvidiaGpu, Peak};
use kernscope_profile::{DoneOn, KnownWork, Stats};

use crate::reading::text::number::WrittenUnit;

const BYTE_RATE: &str = "dram__bytes.sum.per_second";
const SHARE_OF_BANDWIDTH: &str = "dram__throughput.avg.pct_of_peak_sustained_elapsed";
const CLOCK: &str = "sm__cycles_elapsed.avg.per_second";
const TENSOR_OPERATIONS: &str = "sm__ops_path_tensor_src_";

/// The counters of one launch, in bytes, seconds and cycles.
#[derive(Default)]
pub struct Counters {
    values: BTreeMap<String, f64>,
    pub device_name: String,
}

/// The counter that a line of the details page shows, or else `name` if it is one that matters.
pub fn counter_named<'a>(name: &'a str, unit: &str) -> Option<&'a str> {
    const PARTS: [&str; 5] =
        ["dram__", "_pred_on", "tensor", "__cycles_elapsed", "device__attribute_"];
    match name {
        "Memory Throughput" if unit.contains('/') => Some(BYTE_RATE),
        "DRAM Throughput" | "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed" => {
            Some(SHARE_OF_BANDWIDTH)
        }
        "SM Frequency" => Some(CLOCK),
        _ => PARTS.iter().any(|part| name.contains(part)).then_some(name),
    }
}

/// What a value in a unit such as `Mbyte`, `Gbyte/s` or `cycle/nsecond` is to be multiplied by.
fn scale(unit: &str) -> Option<f64> {
    let (above, below) = unit.trim().split_once('/').unwrap_or((unit.trim(), "cycle"));
    let is_plain = |it: &str| ["", "%", "byte", "B", "hz", "Hz", "inst", "cycle"].contains(&it);
    let prefix =
        |(letter, power)| is_plain(above.strip_prefix(letter)?).then(|| 1000f64.powi(power));
    let factor = is_plain(above).then_some(1.0).or("KMGTP".chars().zip(1..).find_map(prefix))?;
    match below {
        "cycle" => Some(factor),
        _ => Some(factor * 1e9 / WrittenUnit::named(below)?.nanoseconds()),
    }
}

impl Counters {
    /// Notes a value, unless its unit is not understood.
    pub fn set(&mut self, counter: &str, unit: &str, value: f64) {
        // Both count the same threads' instructions and cycles.
        let counter = counter.replacen("smsp__", "sm__", 1);
        if let Some(scale) = scale(unit) {
            self.values.entry(counter).or_insert(value * scale);
        }
    }

    fn get(&self, counter: &str) -> Option<f64> {
        self.values.get(counter).copied()
    }

    /// The sum of a counter, which may have to be made of its rate in so many `seconds`.
    fn total(&self, counter: &str, seconds: Option<f64>) -> Option<f64> {
        let get = |suffix| self.get(&format!("{counter}.sum{suffix}"));
        let per_second =
            || get(".per_second").or_else(|| Some(get(".per_cycle_elapsed")? * self.get(CLOCK)?));
        get("").or_else(|| Some(per_second()? * seconds?))
    }

    /// The work of the launches that took `time`, whose mean the counters are.
    pub fn work(&self, time: Stats) -> Option<KnownWork> {
        let calls = time.count?;
        // The mean of several rates says nothing of their sum, unless the launches took equally long.
        let seconds = time.min_ns.filter(|_| time.min_ns == time.max_ns).map(|ns| ns as f64 / 1e9);
        let total = |counter| self.total(counter, seconds);
        let both_ways = || Some(total("dram__bytes_read")? + total("dram__bytes_write")?);
        let bytes = self.get("dram__bytes.sum").or_else(both_ways).or_else(|| total("dram__bytes"));
        let amounts = [bytes, self.flops(seconds)].map(|mean| Some(mean? * calls as f64));
        KnownWork::new(calls, time.total_ns, amounts, DoneOn::Device)
    }

    /// Of the precisions that were collected. It is unknown if one of them lacks an instruction, or
    /// if the tensor cores were at work and their operations were not counted.
    fn flops(&self, seconds: Option<f64>) -> Option<f64> {
        let count = |operation: String| {
            self.total(&format!("sm__sass_thread_inst_executed_op_{operation}_pred_on"), seconds)
        };
        let mut sum = None;
        for (precision, lanes) in [('d', 1.0), ('f', 1.0), ('h', 2.0)] {
            let of =
                |suffix| ["add", "mul", "fma"].map(|it| count(format!("{precision}{it}{suffix}")));
            // Blackwell has instructions on pairs of singles.
            for (counts, lanes) in [(of(""), lanes), (of("2"), 2.0)] {
                match counts {
                    [None, None, None] => {}
                    [add, mul, fma] => {
                        *sum.get_or_insert(0.0) += lanes * (add? + mul? + 2.0 * fma?)
                    }
                }
            }
        }
        let is_at_work = |(name, &value): (&String, &f64)| {
            name.contains("tensor") && !name.contains(".peak_sustained") && value > 0.0
        };
        match self.tensor_flops(seconds) {
            0.0 => sum.filter(|_| !self.values.iter().any(is_at_work)),
            tensor => Some(sum.unwrap_or(0.0) + tensor),
        }
    }

    /// A counter includes those whose names go on from its own.
    fn tensor_flops(&self, seconds: Option<f64>) -> f64 {
        let names = self.values.keys().filter(|it| it.starts_with(TENSOR_OPERATIONS));
        let (mut sum, mut counted) = (0.0, None::<&str>);
        for name in names.filter_map(|it| it.split('.').next()).filter(|it| !it.contains("_int")) {
            if let Some(total) = self.total(name, seconds)
                && !counted.is_some_and(|wider| name.starts_with(wider))
            {
                (sum, counted) = (sum + total, Some(name));
            }
        }
        sum
    }

    /// How well the launch tells the bandwidth of its GPU, whose share of it is rounded.
    pub fn share_of_bandwidth(&self) -> f64 {
        self.get(SHARE_OF_BANDWIDTH).unwrap_or(0.0)
    }

    /// From the device's attributes, which the raw page has; or else from what ncu holds it to be.
    pub fn peak(&self, work: Option<KnownWork>) -> Peak {
        const ATTRIBUTES: [&str; 6] = [
            "compute_capability_major",
            "compute_capability_minor",
            "multiprocessor_count",
            "clock_rate",
            "memory_clock_rate",
            "global_memory_bus_width",
        ];
        let attribute = |name| self.get(&format!("device__attribute_{name}")).unwrap_or(0.0) as u32;
        let stated = NvidiaGpu::of_attributes(ATTRIBUTES.map(attribute)).peak(&self.device_name);
        let sustained = |counter: &str, clock| {
            Some(self.get(&format!("{counter}.sum.peak_sustained"))? * self.get(clock)?)
        };
        let flops = |precision| {
            let counter = format!("sm__sass_thread_inst_executed_op_{precision}fma_pred_on");
            Some(2.0 * sustained(&counter, CLOCK)?)
        };
        let by_share = || {
            let work = work.filter(|it| it.calls == 1 && self.share_of_bandwidth() >= 1.0)?;
            let rate = self.get(BYTE_RATE).or(work.bytes.map(|it| it / work.ns as f64 * 1e9))?;
            Some(100.0 * rate / self.share_of_bandwidth())
        };
        let bandwidth = sustained("dram__bytes", "dram__cycles_elapsed.avg.per_second");
        Peak {
            bytes_per_s: stated.bytes_per_s.or(bandwidth).or_else(by_share),
            fp64_per_s: stated.fp64_per_s.or_else(|| flops('d')),
            fp32_per_s: stated.fp32_per_s.or_else(|| flops('f')),
            ..stated
        }
    }
}
