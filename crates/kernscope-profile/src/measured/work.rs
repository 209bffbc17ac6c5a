//! The bytes and floating-point operations of the calls whose work is known, with their time.

use serde::{Deserialize, Serialize};

use super::rules::{Rule, divided};
use crate::stats::either;

/// What did some work, and so whose peak its rates are held against.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DoneOn {
    /// The host's processors.
    Host,
    /// A GPU, or another device.
    Device,
    /// The source does not say, or it was both.
    #[default]
    Unknown,
}

/// The calls of a node whose work is known. It has a time of its own, since there may be others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownWork {
    /// How many calls it is of.
    pub calls: u64,
    /// Their time.
    pub ns: u64,
    /// What they read and wrote. The sums of a large job do not fit a whole number.
    pub bytes: Option<f64>,
    /// Their floating-point operations.
    pub flops: Option<f64>,
    /// The most bytes a second of any call, and the most operations, if each call's are known.
    pub best: Option<[f32; 2]>,
    /// What did it.
    pub on: DoneOn,
}

/// None of its figures is ever NaN.
impl Eq for KnownWork {}

impl KnownWork {
    /// Of `calls` that did these amounts in all. `None` if they took no time.
    pub fn new(calls: u64, ns: u64, amounts: [Option<f64>; 2], on: DoneOn) -> Option<KnownWork> {
        let [bytes, flops] = amounts.map(|amount| amount.filter(|it| (0.0..1e30).contains(it)));
        let work = KnownWork { calls, ns, bytes, flops, best: None, on };
        let work = work.with_fastest((calls == 1).then_some(ns));
        (calls > 0 && ns > 0 && bytes.or(flops).is_some()).then_some(work)
    }

    /// For calls that each did the same, of which the fastest took `ns`.
    pub fn with_fastest(self, ns: Option<u64>) -> KnownWork {
        let best = ns.filter(|&ns| ns > 0).map(|ns| {
            let rate = |all: f64| (all / self.calls as f64 / ns as f64 * 1e9) as f32;
            [self.bytes, self.flops].map(|amount| amount.map_or(0.0, rate))
        });
        KnownWork { best: best.or(self.best), ..self }
    }

    /// Of the calls of both. An amount that one lacks is unknown.
    pub fn merged(self, other: KnownWork) -> KnownWork {
        let sum = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        KnownWork {
            calls: self.calls.saturating_add(other.calls),
            ns: self.ns.saturating_add(other.ns),
            bytes: sum(self.bytes, other.bytes),
            flops: sum(self.flops, other.flops),
            best: self.best.zip(other.best).map(|(a, b)| [a[0].max(b[0]), a[1].max(b[1])]),
            on: if self.on == other.on { self.on } else { DoneOn::Unknown },
        }
    }
}

/// The rule of a node's work, which stays with its time.
pub struct Rated;

impl Rule<Option<KnownWork>> for Rated {
    fn merge(ours: &mut Option<KnownWork>, theirs: &Option<KnownWork>) {
        *ours = either(*ours, *theirs, KnownWork::merged);
    }

    fn divide(value: &mut Option<KnownWork>, runs: u64) {
        let Some(work) = value else { return };
        (work.calls, work.ns) = (divided(work.calls, runs).max(1), divided(work.ns, runs));
        [&mut work.bytes, &mut work.flops].into_iter().flatten().for_each(|it| *it /= runs as f64);
    }
}
