//! One side's measures by themselves, and the matching of two such lists. With these, many runs are
//! measured and followed as a comparison would, without all being open at once.

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{Kind, Profile};
use rustc_hash::FxHashSet;

use super::matching::Matcher;
use super::{Coverage, Measure, Sample, elapsed, estimate, host_code, measure};

const KINDS: [Kind; 6] =
    [Kind::Kernel, Kind::Copy, Kind::Fence, Kind::Api, Kind::Region, Kind::Section];

/// What some runs of one command measured. Each time is that of the slowest rank or worker.
pub(crate) struct SideMeasures {
    pub rows: Vec<Measure>,
    /// All kernels on the device's clock, and on the host's.
    pub kernels: [Option<Measure>; 2],
    /// The host's time in the outermost nodes, where the source does not say how long the run took.
    pub outermost_ns: Option<f64>,
}

impl SideMeasures {
    pub fn of(runs: &[Named]) -> Self {
        let mut rows = measure::flat(runs, &KINDS);
        let is_span = |it: &&mut Measure| matches!(it.kind, Kind::Region | Kind::Section);
        rows.iter_mut().filter(is_span).for_each(|row| count_recursion_once(row, runs));
        let mut kernels = [Clock::Device, Clock::Host].map(|it| measure::all_kernels(runs, it));
        let has_walls = runs.iter().all(|run| run.profile.wall_ns.is_some());
        let mut roots = if has_walls { Vec::new() } else { measure::tree(runs) };
        roots.retain(|root| root.is_outermost && root.clock == Clock::Host);
        let mut outermost = Measure::union(roots);
        let all = rows.iter_mut().chain(kernels.iter_mut().flatten()).chain(&mut outermost);
        elapsed::of_slowest(runs, all.collect(), &Coverage::of([runs, runs]));
        rows.extend(host_code::of_one_side(runs));
        SideMeasures { rows, kernels, outermost_ns: outermost.as_ref().map(Measure::median_ns) }
    }
}

/// A region's time already has that of the calls to itself.
fn count_recursion_once(region: &mut Measure, runs: &[Named]) {
    let nodes: FxHashSet<(usize, usize)> = region.nodes.iter().copied().collect();
    for &(run, node) in nodes.iter().filter(|_| region.clock == Clock::Host) {
        let Profile { nodes: all, .. } = runs[run].profile;
        let parent = |&at: &usize| all[at].identity.parent.map(|parent| parent as usize);
        if std::iter::successors(parent(&node), parent).any(|above| nodes.contains(&(run, above))) {
            let host_ns = &mut region.samples[run].host_ns;
            *host_ns = host_ns.saturating_sub(Clock::of(&all[node]).1.total_ns);
            region.figures.retain(|figure| (figure.0, figure.1) != (run, node));
        }
    }
}

impl Measure {
    /// Its time in the middle one of its runs.
    pub(crate) fn median_ns(&self) -> f64 {
        estimate::median(self.times(self.clock)).unwrap_or(0.0)
    }

    /// How much of that its one longest call took beyond the others' mean, if that may be the time
    /// for which the system ran something else.
    pub(crate) fn stall_ns(&self) -> f64 {
        const FEWEST_CALLS: u64 = 10;
        const LONGEST_STALL_NS: f64 = 50e6;
        let stall = |sample: &Sample| {
            let calls =
                sample.calls.filter(|&it| it >= FEWEST_CALLS && self.clock == Clock::Host)?;
            let longest = sample.each.max_ns?.min(sample.host_ns) as f64;
            let excess = longest - (sample.host_ns as f64 - longest) / (calls - 1) as f64;
            (0.0..LONGEST_STALL_NS).contains(&excess).then_some(excess)
        };
        estimate::median(self.samples.iter().map(|it| stall(it).unwrap_or(0.0)).collect())
            .unwrap_or(0.0)
    }

    /// Only what says which kernel it is, and one sample.
    pub(crate) fn into_identity(mut self) -> Measure {
        self.samples.truncate(1);
        self.samples.shrink_to_fit();
        let (shapes, nodes, figures) = Default::default();
        Measure { shapes, nodes, figures, ..self }
    }
}

/// The indices of the measures of two runs of one program that are the same thing.
pub(crate) fn same_things(mut sides: [Vec<Measure>; 2]) -> Vec<[Vec<usize>; 2]> {
    for (at, measure) in sides.iter_mut().flat_map(|side| side.iter_mut().enumerate()) {
        measure.nodes = vec![(0, at)];
        // The matcher knows only the kinds of nodes. A function's own code goes by its name, as a
        // mark does, and no marks are among these.
        if measure.kind == Kind::HostCode {
            measure.kind = Kind::Mark;
        }
    }
    let indices = |measure: Measure| measure.nodes.into_iter().map(|node| node.1).collect();
    // These may be only the rows that changed, so their names do not show a change of vendor.
    let pairs = Matcher::for_kernels(&Default::default()).pairs(sides);
    pairs.filter_map(|[before, after]| Some([before?, after?].map(indices))).collect()
}
