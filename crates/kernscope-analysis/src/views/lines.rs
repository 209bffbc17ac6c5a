//! Source lines and functions, by their sampled time.

use std::cmp::Reverse;

use kernscope_profile::SampledTime;
use kernscope_profile::named::{Named, NamedSample};
use kernscope_site::{Activity, Site};
use rustc_hash::FxHashMap;

/// All threads' samples at one line, through one library function.
#[derive(Debug, Clone)]
pub struct SampledLine<'a> {
    /// The innermost line that is the user's.
    pub site: &'a Site,
    /// Whether a kernel was open.
    pub in_kernel: bool,
    /// Its time. Only the lead thread's time asleep is sampled.
    pub time: SampledTime,
}

/// Where the threads' processor time went.
#[derive(Debug, Clone, Default)]
pub struct SampledLines<'a> {
    /// Most processor time first.
    pub rows: Vec<SampledLine<'a>>,
    /// The sum of the rows.
    pub total: SampledTime,
    /// What threads spent spinning in a runtime, which is in no row.
    pub spinning_ns: u64,
}

/// Empty if the profile has no samples.
pub fn lines<'a>(named: &'a Named) -> SampledLines<'a> {
    let (mut rows, mut spinning_ns) = (FxHashMap::<_, SampledTime>::default(), 0u64);
    for sample in named.samples() {
        let mut time = sample.time;
        if sample.place.activity == Some(Activity::Waiting) {
            spinning_ns = spinning_ns.saturating_add(time.cpu_ns);
            // A thread may both spin and sleep at one place, and the sleep is still its line's.
            let SampledTime { blocked_samples, blocked_ns, .. } = time;
            time = SampledTime { blocked_samples, blocked_ns, ..SampledTime::default() };
            if !sample.is_host_code || blocked_ns == 0 {
                continue;
            }
        }
        rows.entry((sample.site, sample.in_kernel)).or_default().add(time);
    }
    let row = |((site, in_kernel), time)| SampledLine { site, in_kernel, time };
    let mut rows: Vec<SampledLine> = rows.into_iter().map(row).collect();
    rows.sort_by_key(|it| (Reverse((it.time.cpu_ns, it.time.blocked_ns)), it.site, it.in_kernel));
    SampledLines { total: rows.iter().map(|row| row.time).sum(), rows, spinning_ns }
}

/// The lead thread's time in one function's own lines and the libraries that they call, outside
/// every kernel and call.
#[derive(Debug, Clone)]
pub struct HostFunction<'a> {
    /// Its line with the most time.
    pub site: &'a Site,
    /// Running and asleep.
    pub time: SampledTime,
    /// Indices of the profile's samples.
    pub samples: Vec<usize>,
    /// If not, it is the processor time of all other threads.
    pub is_leads: bool,
}

impl HostFunction<'_> {
    /// The function's name, or else what little is known of it.
    pub fn name(&self) -> String {
        let site = self.site;
        let known = site.function.clone().or_else(|| site.address()).or_else(|| site.via.clone());
        let name = known.unwrap_or_else(|| "code with no name".into());
        if self.is_leads { name } else { format!("{name} on other threads") }
    }
}

/// Largest first.
pub fn host_functions<'a>(named: &'a Named) -> Vec<HostFunction<'a>> {
    functions_of(named.samples().filter(|it| it.is_host_code))
}

/// The same for the user's functions on all other threads, whose time is no part of the run's.
pub fn other_threads_functions<'a>(named: &'a Named) -> Vec<HostFunction<'a>> {
    functions_of(named.samples().filter(|it| is_other_threads_work(it) && it.site.file.is_some()))
}

/// Whether it is of another thread than the lead, at work outside every kernel and call.
pub(crate) fn is_other_threads_work(sample: &NamedSample) -> bool {
    !sample.place.is_lead && !sample.in_launch && sample.place.activity != Some(Activity::Waiting)
}

fn functions_of<'a>(samples: impl Iterator<Item = NamedSample<'a>>) -> Vec<HostFunction<'a>> {
    let (mut functions, mut by_line) = (FxHashMap::default(), FxHashMap::<&Site, u64>::default());
    for sample in samples.filter(|it| it.time.count() > 0) {
        let (time, samples) = Default::default();
        let alone =
            HostFunction { site: sample.site, time, samples, is_leads: sample.place.is_lead };
        let function = functions.entry((&sample.site.file, alone.name())).or_insert(alone);
        function.time.add(sample.time);
        function.samples.push(sample.index);
        *by_line.entry(sample.site).or_default() += sample.time.elapsed_ns();
        if by_line[sample.site] > by_line[function.site] {
            function.site = sample.site;
        }
    }
    let mut functions: Vec<HostFunction> = functions.into_values().collect();
    functions.sort_by_key(|it| (Reverse(it.time.elapsed_ns()), it.site));
    functions
}
