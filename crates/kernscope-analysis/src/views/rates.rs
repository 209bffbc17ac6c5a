//! Bytes and floating-point operations a second, and how near those are to the machine's peak.
//!
//! A rate is the work of some calls over the time of those calls. Where calls ran side by side, on
//! several threads, ranks or devices, it is therefore the rate of one of them.

use std::cmp::Reverse;

use kernscope_profile::named::{Clock, Named, Row};
use kernscope_profile::peaks::Peak;
use kernscope_profile::{DoneOn, Kind, KnownWork, Node, Profile};
use rustc_hash::FxHashSet;

/// Work that beats a precision's peak by more than a processor's boost is not of that precision.
const MOST_SHARE_OF_FLOPS: f64 = 1.1;

/// A kernel, region or copy whose work is known.
pub struct RateRow<'a> {
    /// All its calls.
    pub row: Row<'a>,
    /// Those of them whose work is known.
    pub work: KnownWork,
    /// Their rates.
    pub rates: Rates,
}

/// What follows from some work and its time. None of it is 0.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Rates {
    /// Of all the calls together.
    pub bytes_per_s: Option<f64>,
    /// Likewise.
    pub flops_per_s: Option<f64>,
    /// Of the fastest call.
    pub best_bytes_per_s: Option<f64>,
    /// Likewise.
    pub best_flops_per_s: Option<f64>,
    /// Its arithmetic intensity.
    pub flops_per_byte: Option<f64>,
    /// Of the peak bandwidth, where 1 is all of it.
    pub bandwidth_share: Option<f64>,
    /// Of the peak in double precision. Nothing says which precision the work was in.
    pub fp64_share: Option<f64>,
    /// Of that in single precision.
    pub fp32_share: Option<f64>,
}

/// The peak that one rank's rates are held against.
#[derive(Debug, Clone)]
pub struct Roof {
    /// Whose it is.
    pub on: DoneOn,
    /// One rank's part of it.
    pub peak: Peak,
    /// How many ranks share it.
    pub ranks: u32,
}

/// The host's and the devices', as far as they are known.
pub fn roofs(profile: &Profile) -> Vec<Roof> {
    let roof = |on| {
        let mut peak = profile.peaks.of(on)?.clone();
        let ranks = if on == DoneOn::Host { profile.ranks_on_a_node() } else { 1 };
        let figures = [&mut peak.bytes_per_s, &mut peak.fp64_per_s, &mut peak.fp32_per_s];
        figures.into_iter().flatten().for_each(|figure| *figure /= f64::from(ranks));
        Some(Roof { on, peak, ranks })
    };
    [DoneOn::Device, DoneOn::Host].into_iter().filter_map(roof).collect()
}

impl Rates {
    fn of(work: KnownWork, peak: Option<&Peak>) -> Rates {
        let ratio = |a: Option<f64>, b: Option<f64>| Some(a? / b?).filter(|it| it.is_normal());
        let seconds = Some(work.ns as f64 / 1e9);
        let (bytes_per_s, flops_per_s) = (ratio(work.bytes, seconds), ratio(work.flops, seconds));
        let best = |at: usize, mean: Option<f64>| Some(f64::from(work.best?[at]).max(mean?));
        let of_flops = |peak| ratio(flops_per_s, peak).filter(|&it| it <= MOST_SHARE_OF_FLOPS);
        Rates {
            bytes_per_s,
            flops_per_s,
            best_bytes_per_s: best(0, bytes_per_s),
            best_flops_per_s: best(1, flops_per_s),
            flops_per_byte: ratio(work.flops, work.bytes),
            bandwidth_share: ratio(bytes_per_s, peak.and_then(|it| it.bytes_per_s)),
            fp64_share: of_flops(peak.and_then(|it| it.fp64_per_s)),
            fp32_share: of_flops(peak.and_then(|it| it.fp32_per_s)),
        }
    }
}

/// The kernels and regions that have a rate, longest first, and then the copies.
pub fn rates<'a>(named: &'a Named) -> Vec<RateRow<'a>> {
    let (nodes, roofs) = (&named.profile.nodes, roofs(named.profile));
    let kinds = [Kind::Kernel, Kind::Nested, Kind::Region, Kind::Subkernel];
    let has_work = nodes.iter().any(|node| node.measured.work.is_some());
    let mut found = Vec::new();
    for row in named.rows(if has_work { &kinds } else { &[] }) {
        // One operator's calls on the host and on a device have nothing in common.
        for on in [DoneOn::Device, DoneOn::Host, DoneOn::Unknown] {
            let parts = row.nodes.iter().filter_map(|&node| nodes[node].measured.work);
            let Some(work) = parts.filter(|it| it.on == on).reduce(KnownWork::merged) else {
                continue;
            };
            let rates = Rates::of(work, roofs.iter().find(|it| it.on == on).map(|it| &it.peak));
            found.push(RateRow { row: row.clone(), work, rates });
        }
    }
    found.sort_by_key(|it| Reverse(it.work.ns));
    let copies = CopyRates::new(named.profile);
    // A copy crosses a link, of which a memory's peak says nothing.
    found.extend(named.rows(&[Kind::Copy]).into_iter().filter_map(|row| {
        let work = copies.work(&row)?;
        Some(RateRow { row, work, rates: Rates::of(work, None) })
    }));
    found.retain(|it| it.rates.bytes_per_s.or(it.rates.flops_per_s).is_some());
    found
}

/// Gives the rates of rows of copies.
pub struct CopyRates<'a> {
    nodes: &'a [Node],
    /// The nodes with a device's work directly in them. A framework's copy may return before the
    /// device has done it, and it is the device's own copy that has the rate.
    handed_on: FxHashSet<usize>,
}

impl<'a> CopyRates<'a> {
    /// For the rows of this profile.
    pub fn new(profile: &'a Profile) -> Self {
        let on_devices = profile.nodes.iter().filter(|node| node.measured.device.is_some());
        let handed_on =
            on_devices.filter_map(|node| Some(node.identity.parent? as usize)).collect();
        CopyRates { nodes: &profile.nodes, handed_on }
    }

    /// `None` for a row of anything else.
    pub fn bytes_per_s(&self, row: &Row) -> Option<f64> {
        Rates::of(self.work(row)?, None).bytes_per_s
    }

    fn work(&self, row: &Row) -> Option<KnownWork> {
        let (bytes, calls) =
            (row.measured.bytes.filter(|_| row.kind == Kind::Copy)?, row.measured.calls?);
        let is_usable = |node: &usize| {
            self.nodes[*node].measured.bytes.is_some() && !self.handed_on.contains(node)
        };
        let is_whole =
            row.time.count.is_none_or(|timed| timed >= calls) && row.nodes.iter().all(is_usable);
        let on = if row.clock == Clock::Device { DoneOn::Device } else { DoneOn::Unknown };
        KnownWork::new(calls, row.time.total_ns, [Some(bytes as f64), None], on)
            .filter(|_| is_whole)
    }
}
