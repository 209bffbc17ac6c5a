//! One side's figures for each kernel or place in the tree, run by run.

use kernscope_profile::code::CodeList;
use kernscope_profile::named::{Branch, Clock, Named};
use kernscope_profile::stats::{either, sum};
use kernscope_profile::{Kind, Profile, Runtime, Shape, Stats};
use kernscope_site::Site;
use rustc_hash::{FxHashMap, FxHashSet};

/// It takes this many launches to tell a stall.
const FEWEST_LAUNCHES: u64 = 3;
/// How many of a kernel's shapes are kept, and how many builds of it.
const MOST_VARIANTS: usize = 64;

/// A kernel, call or region in all the runs of one side.
#[derive(Debug, Clone)]
pub struct Measure {
    /// What it is.
    pub kind: Kind,
    /// As short as is unique on its side.
    pub name: String,
    /// In full.
    pub full_name: String,
    /// The other kernels that are counted in it, because the other side does not tell them apart.
    pub others: Vec<String>,
    /// The runtime's word for it, such as `parallel_for`.
    pub operation: Option<String>,
    /// Where it is launched or opened.
    pub site: Site,
    /// The clock that it is judged by.
    pub clock: Clock,
    /// One for each run.
    pub samples: Vec<Sample>,
    /// Some of the ways in which it was launched.
    pub shapes: Vec<Shape>,
    /// Its code, where the profile keeps that.
    pub code: CodeList,
    /// Its nodes, each as the index of a run and of a node in that. A place in the tree has only its first.
    pub nodes: Vec<(usize, usize)>,
    /// Whether it is all the kernels of a function.
    pub is_function_sum: bool,
    /// Whether its runtime gives all its kernels the same name.
    pub(super) is_anonymous: bool,
    /// Whether its time is in no other measure of its table.
    pub(super) is_outermost: bool,
    pub(super) children: Vec<Measure>,
    /// How many of its side's rows it is the sum of.
    pub(super) parts: usize,
    /// For the runs that may be sums over ranks or workers: each run, node and figure that goes into it.
    pub(super) figures: Vec<(usize, usize, ComparedFigure)>,
}

/// A figure of a node that goes into a measure.
#[derive(Debug, Clone, Copy)]
pub(super) enum ComparedFigure {
    Calls,
    HostTime,
    DeviceTime,
}

/// What one run measured.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sample {
    /// How often it ran.
    pub calls: Option<u64>,
    /// Its time on the host.
    pub host_ns: u64,
    /// Its time on a device.
    pub device_ns: u64,
    /// Its calls' times, on the clock that it is judged by.
    pub each: Stats,
    /// The bytes that it moved.
    pub bytes: Option<u64>,
    /// In a job, `each` is of all ranks and `calls` of one, which has this part of them.
    pub(super) part_of_calls: f64,
}

impl Sample {
    const NONE: Sample = Sample {
        calls: Some(0),
        host_ns: 0,
        device_ns: 0,
        each: Stats::EMPTY,
        bytes: None,
        part_of_calls: 1.0,
    };

    fn add(&mut self, other: Sample) {
        self.calls = sum(self.calls, other.calls);
        self.host_ns = self.host_ns.saturating_add(other.host_ns);
        self.device_ns = self.device_ns.saturating_add(other.device_ns);
        self.each = self.each.merged(other.each);
        self.bytes = either(self.bytes, other.bytes, u64::saturating_add);
    }

    fn ns(&self, clock: Clock) -> f64 {
        (if clock == Clock::Host { self.host_ns } else { self.device_ns }) as f64
    }
}

impl Measure {
    fn new(runs: &[Named], (run, node): (usize, usize), site: Site, clock: Clock) -> Self {
        let identity = &runs[run].profile.nodes[node].identity;
        Measure {
            name: runs[run].short_name(node).to_owned(),
            operation: identity.operation.clone(),
            is_anonymous: Runtime::of(identity).has_outlined_kernels,
            ..Measure::empty(identity.kind, identity.name.clone(), site, clock, runs.len())
        }
    }

    /// A function's own code, which samples cannot count the calls of.
    pub(super) fn of_host_code(name: String, site: &Site, runs: usize) -> Self {
        let measure = Measure::empty(Kind::HostCode, name, site.clone(), Clock::Host, runs);
        Measure { samples: vec![Sample { calls: None, ..Sample::NONE }; runs], ..measure }
    }

    fn empty(kind: Kind, name: String, site: Site, clock: Clock, runs: usize) -> Self {
        Measure {
            kind,
            name: name.clone(),
            full_name: name,
            others: Vec::new(),
            operation: None,
            site,
            clock,
            samples: vec![Sample::NONE; runs],
            shapes: Vec::new(),
            code: CodeList::default(),
            nodes: Vec::with_capacity(runs),
            is_anonymous: false,
            is_function_sum: false,
            is_outermost: true,
            children: Vec::new(),
            parts: 1,
            figures: Vec::new(),
        }
    }

    /// As the sum of the function that `site` is in.
    pub(super) fn into_sum(self, name: String, site: &Site) -> Self {
        let site =
            Site { file: site.file.clone(), function: site.function.clone(), ..Site::default() };
        Measure {
            full_name: name.clone(),
            name,
            site,
            others: Vec::new(),
            is_function_sum: true,
            ..self
        }
    }

    fn count_in(
        &mut self,
        runs: &[Named],
        run: usize,
        nodes: &[usize],
        figures: &[ComparedFigure],
    ) {
        // Another tool may state a rank's most without saying how many ranks there were.
        let profile = runs[run].profile;
        for &node in nodes.iter().filter(|_| has_parts(profile) || profile.source.is_some()) {
            self.figures.extend(figures.iter().map(|&figure| (run, node, figure)));
        }
    }

    /// `name`, and that it is a sum if it is one of several kernels.
    pub fn with_others(&self, name: &str) -> String {
        match self.others.len() {
            0 => name.to_owned(),
            others => format!("{name} and {others} more"),
        }
    }

    /// The kernels of one side, largest first.
    pub fn kernels(runs: &[Named]) -> Vec<Measure> {
        let mut kernels = flat(runs, &[Kind::Kernel]);
        kernels.sort_by(|a, b| b.total_ns().total_cmp(&a.total_ns()));
        kernels
    }

    /// How often it ran in a run, on average.
    pub fn calls(&self) -> Option<u64> {
        self.mean(|sample| sample.calls)
    }

    /// The bytes that it moved in a run, on average.
    pub fn bytes(&self) -> Option<u64> {
        self.mean(|sample| sample.bytes)
    }

    fn mean(&self, figure: fn(&Sample) -> Option<u64>) -> Option<u64> {
        let all = self.samples.iter().map(figure).fold(Some(0), sum)?;
        Some((all as f64 / self.samples.len() as f64).round() as u64)
    }

    pub(super) fn call_range(&self) -> Option<(u64, u64)> {
        let calls: Vec<u64> = self.samples.iter().map(|it| it.calls).collect::<Option<_>>()?;
        calls.iter().copied().min().zip(calls.iter().copied().max())
    }

    /// Its time in each run.
    pub fn times(&self, clock: Clock) -> Vec<f64> {
        self.samples.iter().map(|sample| sample.ns(clock)).collect()
    }

    pub(super) fn total_ns(&self) -> f64 {
        self.mean_ns(self.clock)
    }

    pub(super) fn mean_ns(&self, clock: Clock) -> f64 {
        self.samples.iter().map(|it| it.ns(clock)).sum::<f64>() / self.samples.len() as f64
    }

    pub(super) fn times_per_launch(&self) -> Vec<f64> {
        let each = |it: &Sample| it.ns(self.clock) / it.calls.unwrap_or(1).max(1) as f64;
        self.samples.iter().map(each).collect()
    }

    /// The least and the most that the ratio of `after` to this can be put at, if stalls in the
    /// first run of either are to count for nothing.
    pub(super) fn ratio_without_stalls(&self, after: &Measure) -> Option<(f64, f64)> {
        const STANDARD_ERRORS: f64 = 3.0;
        let [old, new] =
            [self, after].map(|it| it.samples.first().map_or(Stats::EMPTY, |it| it.each));
        let counts = old.count.zip(new.count).filter(|&(a, b)| a.min(b) >= FEWEST_LAUNCHES)?;
        let [old_part, new_part] = [self, after].map(|it| it.samples[0].part_of_calls);
        let more = (counts.1 as f64 * new_part) / (counts.0 as f64 * old_part);
        if let Some((a, b)) = old.min_ns.zip(new.min_ns).filter(|&(a, _)| a > 0) {
            let ratio = more * b as f64 / a as f64;
            let [old, new] = [self, after].map(|it| (it.samples[0].ns(it.clock), it.steady_ns()));
            let least = new.1.map_or(ratio, |steady_ns| ratio.max(steady_ns / old.0));
            let most = old.1.map_or(ratio, |steady_ns| ratio.min(new.0 / steady_ns));
            return Some((least, most));
        }
        let range = |stats: Stats| {
            let reach = STANDARD_ERRORS * stats.sd_ns()? / (stats.count? as f64).sqrt();
            Some(((stats.mean_ns()? - reach).max(0.0), stats.mean_ns()? + reach))
        };
        let (old, new) = (range(old)?, range(new)?);
        Some((more * new.0 / old.1, more * new.1 / old.0))
    }

    /// The slowest of several devices' time in the first run, had the longest launch been like its
    /// others. The shortest launch says nothing of that device, as it may be another's.
    fn steady_ns(&self) -> Option<f64> {
        let sample = self.samples.first().filter(|it| it.part_of_calls < 1.0)?;
        let calls = sample.calls.filter(|&calls| calls >= FEWEST_LAUNCHES)? as f64;
        let rest_ns = sample.device_ns.saturating_sub(sample.each.max_ns?) as f64;
        (self.clock == Clock::Device && rest_ns > 0.0).then(|| rest_ns * calls / (calls - 1.0))
    }

    /// All of `parts` as one, under the name and site of the busiest.
    pub(super) fn union(mut parts: Vec<Measure>) -> Option<Measure> {
        if parts.len() < 2 {
            return parts.pop();
        }
        parts.sort_by(|a, b| b.total_ns().total_cmp(&a.total_ns()));
        let mut known = FxHashSet::default();
        known.extend(parts.first().map(|it| (it.full_name.clone(), it.site.body.clone())));
        parts.into_iter().reduce(|mut whole, mut part| {
            if known.insert((part.full_name, part.site.body.clone())) {
                let body = part.site.body_text();
                whole
                    .others
                    .push(body.map_or(part.name.clone(), |it| format!("{} in {it}", part.name)));
            }
            // The sum of several sites' launches is at none of their lines.
            if part.site != whole.site {
                (whole.site.body, part.site.body) = (None, None);
            }
            if part.site != whole.site {
                whole.site = Site::default();
            }
            whole.parts += part.parts;
            whole.figures.append(&mut part.figures);
            whole.samples.iter_mut().zip(part.samples).for_each(|(ours, theirs)| ours.add(theirs));
            add_shapes(&mut whole.shapes, &part.shapes);
            whole.code.merge(&part.code, MOST_VARIANTS);
            whole.nodes.append(&mut part.nodes);
            whole.children.append(&mut part.children);
            whole
        })
    }
}

fn has_parts(profile: &Profile) -> bool {
    profile.rank_count() > 1 || !profile.workers.shares.is_empty()
}

fn add_shapes(shapes: &mut Vec<Shape>, more: &[Shape]) {
    for shape in more {
        if shapes.len() < MOST_VARIANTS && !shapes.contains(shape) {
            shapes.push(*shape);
        }
    }
}

/// One measure for each row of the flat view.
pub(super) fn flat(runs: &[Named], kinds: &[Kind]) -> Vec<Measure> {
    let (mut measures, mut indices) = (Vec::new(), FxHashMap::default());
    for (run, named) in runs.iter().enumerate() {
        let nodes = named.profile.nodes.iter().enumerate();
        for (index, node) in nodes.filter(|(_, node)| kinds.contains(&node.identity.kind)) {
            let ((clock, time), site) = (Clock::of(node), named.site(index));
            let key = (node.identity.kind, &node.identity.name, site, clock);
            let at = *indices.entry(key).or_insert_with(|| {
                measures.push(Measure::new(runs, (run, index), site.clone(), clock));
                measures.len() - 1
            });
            let on = |wanted| if clock == wanted { time.total_ns } else { 0 };
            let measure = &mut measures[at];
            measure.samples[run].add(Sample {
                calls: node.measured.calls,
                host_ns: on(Clock::Host),
                device_ns: on(Clock::Device),
                each: time,
                bytes: node.measured.bytes,
                ..Sample::NONE
            });
            measure.count_in(runs, run, &[index], &[ComparedFigure::Calls, time_on(clock)]);
            add_shapes(&mut measure.shapes, &node.measured.shapes);
            measure.code.merge(&node.code, MOST_VARIANTS);
            measure.nodes.push((run, index));
        }
    }
    measures
}

fn time_on(clock: Clock) -> ComparedFigure {
    if clock == Clock::Host { ComparedFigure::HostTime } else { ComparedFigure::DeviceTime }
}

/// The times of all kernels on one clock, as one measure.
pub(super) fn all_kernels(runs: &[Named], clock: Clock) -> Option<Measure> {
    let mut all = None;
    for (run, named) in runs.iter().enumerate() {
        let nodes = named.outermost(&[Kind::Kernel], clock);
        let Some(&first) = nodes.first() else { continue };
        let all =
            all.get_or_insert_with(|| Measure::new(runs, (run, first), Site::default(), clock));
        let sample = &mut all.samples[run];
        let ns = if clock == Clock::Host { &mut sample.host_ns } else { &mut sample.device_ns };
        *ns = named.total_ns(&[Kind::Kernel], clock);
        all.count_in(runs, run, &nodes, &[time_on(clock)]);
    }
    all
}

/// The roots of the tree, with their children.
pub(super) fn tree(runs: &[Named]) -> Vec<Measure> {
    let trees: Vec<Vec<Branch>> = runs.iter().map(Named::tree).collect();
    let roots =
        trees.iter().enumerate().flat_map(|(run, roots)| roots.iter().map(move |it| (run, it)));
    level(runs, roots.collect(), true)
}

fn level(runs: &[Named], siblings: Vec<(usize, &Branch)>, is_top: bool) -> Vec<Measure> {
    let (mut groups, mut indices) = (Vec::<Vec<(usize, &Branch)>>::new(), FxHashMap::default());
    for (run, branch) in siblings {
        let name = &runs[run].profile.nodes[branch.node].identity.name;
        let at = *indices.entry((branch.kind, name, branch.site)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push((run, branch));
    }
    let measure = |group: Vec<(usize, &Branch)>| {
        let (run, first) = group[0];
        let is_on_device = runs[run].profile.nodes[first.node].measured.device.is_some()
            || first.total_ns.unwrap_or(0) == 0 && first.device_ns > Some(0);
        let clock = if is_on_device { Clock::Device } else { Clock::Host };
        let site = first.site.cloned().unwrap_or_default();
        let mut measure = Measure::new(runs, (run, first.node), site, clock);
        measure.is_outermost = is_top && first.kind != Kind::Section;
        for &(run, branch) in &group {
            let node = &runs[run].profile.nodes[branch.node];
            measure.samples[run].add(Sample {
                calls: branch.calls,
                host_ns: branch.total_ns.unwrap_or(0),
                device_ns: branch.device_ns.unwrap_or(0),
                each: if node.measured.calls == branch.calls {
                    Clock::of(node).1
                } else {
                    Stats::EMPTY
                },
                ..Sample::NONE
            });
            measure.count_in(
                runs,
                run,
                &branch.nodes,
                &[ComparedFigure::Calls, ComparedFigure::HostTime],
            );
            if has_parts(runs[run].profile) {
                measure.count_in(
                    runs,
                    run,
                    &crate::views::Figure::of_branch(branch, Clock::Device).nodes,
                    &[ComparedFigure::DeviceTime],
                );
            }
            add_shapes(&mut measure.shapes, &node.measured.shapes);
            measure.code.merge(&node.code, MOST_VARIANTS);
            measure.nodes.push((run, branch.node));
        }
        let children =
            group.iter().flat_map(|&(run, it)| it.children.iter().map(move |child| (run, child)));
        measure.children = level(runs, children.collect(), false);
        measure
    };
    groups.into_iter().map(measure).collect()
}
