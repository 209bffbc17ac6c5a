//! Each rank's time at work and in waiting, and why the slowest is the slowest.
//!
//! Ranks that exchange data end together, so the slowest is not the one that ran longest. It is
//! the one that worked longest, while the others waited.

use std::collections::HashMap;

use kernscope_profile::named::{Clock, Named};
use kernscope_profile::{FEWEST_SAMPLES_TO_JUDGE, Kind, Node, Profile, Rank, SampledTime};
use kernscope_site::Site;

use super::Spread;
use super::lead::hold_up_teams;
use super::lines::{HostFunction, host_functions};
use super::spread::RankTimes;

const MOST_CAUSES: usize = 5;

/// What counts as work. It is the first of these that the profile can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Host time outside MPI's calls.
    OutsideMpi,
    /// Device time in kernels. NCCL's and RCCL's kernels are waiting.
    DeviceKernels,
    /// Host time in kernels.
    HostKernels,
    /// Host time in the outermost regions.
    Regions,
}

/// One rank's time. What the profile cannot tell is `None`.
#[derive(Debug, Clone, Copy)]
pub struct Load {
    /// An index of the profile's ranks.
    pub index: usize,
    /// Its number.
    pub rank: u32,
    /// From its start to its end.
    pub wall_ns: Option<u64>,
    /// See [`Basis`].
    pub working_ns: u64,
    /// The part of that in which its lead thread was ready to run, and had no core.
    pub core_wait_ns: Option<u64>,
    /// In communication, transfers included.
    pub waiting_ns: Option<u64>,
    /// In MPI's file I/O.
    pub file_ns: Option<u64>,
    /// In `MPI_Init`.
    pub startup_ns: Option<u64>,
    /// In kernels that the host timed.
    pub kernel_ns: Option<u64>,
    /// In kernels that a device timed.
    pub device_ns: Option<u64>,
}

/// What a rank can spend too long in.
#[derive(Debug, Clone, Copy)]
pub enum ExcessIn {
    /// A kernel or region, by the index of the first of its nodes.
    Node(usize),
    /// A function's own code, by the index of a sample at its busiest line. Its time is an estimate.
    HostCode(usize),
}

/// A kernel, region or function in which the slowest rank spent more than the mean.
#[derive(Debug, Clone, Copy)]
pub struct Excess {
    /// What it is.
    pub subject: ExcessIn,
    /// Whose time it has.
    pub clock: Clock,
    /// The slowest rank's time: a kernel's without the MPI calls in it, a region's self time.
    pub ns: u64,
    /// The mean of that over all ranks.
    pub mean_ns: f64,
}

/// How the work is shared out.
#[derive(Debug, Clone)]
pub struct Balance {
    /// What counts as work.
    pub basis: Basis,
    /// In the profile's order.
    pub loads: Vec<Load>,
    /// The one that worked longest.
    pub slowest: Load,
    /// Of the time at work.
    pub working: Spread,
    /// Of the time in waiting.
    pub waiting: Option<Spread>,
    /// Largest excess first.
    pub causes: Vec<Excess>,
}

/// The nodes of each sort of time. On the host, none is inside another of its sort.
#[derive(Default)]
struct Sorts {
    roots: Vec<usize>,
    waiting: Vec<usize>,
    file: Vec<usize>,
    startup: Vec<usize>,
    host_kernels: Vec<usize>,
    device_kernels: Vec<usize>,
    device_waiting: Vec<usize>,
}

/// What may be a cause: the time of some nodes, less that of some inside them.
struct Suspect {
    subject: ExcessIn,
    clock: Clock,
    nodes: Vec<usize>,
    inside: Vec<usize>,
}

impl Suspect {
    fn time(&self, times: &RankTimes) -> u64 {
        times.sum(&self.nodes, self.clock).saturating_sub(times.sum(&self.inside, Clock::Host))
    }
}

/// A region of such a name is the program's own, and says nothing of its other calls.
fn is_mpi(node: &Node) -> bool {
    node.identity.name.starts_with("MPI_") && node.identity.kind == Kind::Api
}

fn is_collective_kernel(node: &Node) -> bool {
    kernscope_profile::devices::is_collective(node.identity.name.as_bytes())
}

/// `None` unless [`has_ranks`].
pub fn balance(named: &Named) -> Option<Balance> {
    let (ranks, sorts) = (&named.profile.ranks, sorts(named));
    let has_mpi = [&sorts.waiting, &sorts.file, &sorts.startup].iter().any(|it| !it.is_empty());
    let has_walls = ranks.iter().all(|rank| rank.wall_ns.is_some());
    let basis = match () {
        () if has_mpi && (has_walls || !named.profile.is_flat) => Basis::OutsideMpi,
        () if !sorts.device_kernels.is_empty() => Basis::DeviceKernels,
        () if !sorts.host_kernels.is_empty() => Basis::HostKernels,
        () => Basis::Regions,
    };
    let sums = super::spread::map_ranks(named, |times| {
        let of = |nodes: &[usize], clock| (!nodes.is_empty()).then(|| times.sum(nodes, clock));
        let Sorts { roots, waiting, file, startup, host_kernels, .. } = &sorts;
        let host = [roots, waiting, file, startup, host_kernels].map(|it| of(it, Clock::Host));
        (host, [&sorts.device_kernels, &sorts.device_waiting].map(|it| of(it, Clock::Device)))
    });
    let load = |(index, rank): (usize, u32)| {
        let (host, device) = sums[index];
        let [roots_ns, waiting_ns, file_ns, startup_ns, kernel_ns] = host;
        let ([device_ns, device_waiting_ns], wall_ns) = (device, ranks[index].wall_ns);
        let in_mpi = [waiting_ns, file_ns, startup_ns].into_iter().flatten();
        let (working_ns, waiting_ns) = match basis {
            Basis::OutsideMpi => {
                let span = if has_walls { wall_ns } else { roots_ns };
                (span.map(|span| in_mpi.fold(span, u64::saturating_sub)), waiting_ns)
            }
            Basis::DeviceKernels => (device_ns, device_waiting_ns),
            Basis::HostKernels => (kernel_ns, waiting_ns),
            Basis::Regions => (roots_ns, waiting_ns),
        };
        let working_ns = working_ns.unwrap_or(0);
        Load {
            index,
            rank,
            wall_ns,
            working_ns,
            core_wait_ns: (basis == Basis::OutsideMpi)
                .then(|| core_wait_ns(named.profile, &ranks[index]))
                .flatten()
                .map(|ns| ns.min(working_ns)),
            waiting_ns,
            file_ns,
            startup_ns,
            kernel_ns,
            device_ns,
        }
    };
    let numbers = named.profile.rank_numbers().into_iter().take(sums.len());
    let loads: Vec<Load> = numbers.enumerate().map(load).collect();
    let working = Spread::of(loads.iter().map(|it| (it.rank, it.working_ns)))?;
    let waiting = Spread::of(loads.iter().filter_map(|it| Some((it.rank, it.waiting_ns?))));
    let slowest = *loads.iter().find(|it| Some(it.rank) == working.max_rank)?;
    let causes = causes(named, slowest.index, basis, &sorts);
    Some(Balance { basis, loads, slowest, working, waiting, causes })
}

/// Outside MPI. `None` if the rank was not sampled.
fn core_wait_ns(profile: &Profile, rank: &Rank) -> Option<u64> {
    let queued_ns = |(at, time): (u32, SampledTime)| {
        let place = profile.samples[at as usize].place;
        let is_in_mpi = place.node.is_some_and(|node| is_mpi(&profile.nodes[node as usize]));
        if place.is_lead && !is_in_mpi { time.queued_ns } else { 0 }
    };
    rank.samples.iter().map(queued_ns).reduce(u64::saturating_add)
}

impl Balance {
    /// The slowest rank's wait for a core and the mean rank's, if without that the imbalance would
    /// be less than half as large.
    pub fn lack_of_cores(&self) -> Option<(u64, f64)> {
        let waits = self.loads.iter().filter_map(|load| Some((load.rank, load.core_wait_ns?)));
        let (own_ns, mean_ns) = (self.slowest.core_wait_ns?, Spread::of(waits)?.mean_ns);
        let running = (self.slowest.working_ns - own_ns) as f64 / (self.working.mean_ns - mean_ns);
        (2.0 * (running - 1.0) < self.working.imbalance()?).then_some((own_ns, mean_ns))
    }
}

/// The mean of a rank's times, which a lone process and a job with only sums have too.
pub(crate) struct MeanTimes {
    pub startup_ns: f64,
    pub waiting_ns: f64,
    /// On whichever clock has more of it.
    pub kernels_ns: f64,
}

impl MeanTimes {
    pub fn of(named: &Named) -> MeanTimes {
        let (profile, sorts) = (named.profile, sorts(named));
        let mean = |nodes: &[usize]| {
            let all = nodes.iter().map(|&at| Clock::of(&profile.nodes[at]).1.total_ns as f64);
            all.sum::<f64>() / profile.rank_count() as f64
        };
        MeanTimes {
            startup_ns: mean(&sorts.startup),
            waiting_ns: (mean(&sorts.waiting) + mean(&sorts.file)).max(mean(&sorts.device_waiting)),
            kernels_ns: mean(&sorts.host_kernels).max(mean(&sorts.device_kernels)),
        }
    }
}

fn sorts(named: &Named) -> Sorts {
    #[derive(Clone, Copy, Default)]
    struct Within {
        mpi: bool,
        kernel: bool,
        /// Its time runs beside the rank's own.
        side: bool,
    }
    let (mut sorts, mut withins) = (Sorts::default(), Vec::<Within>::new());
    let holds_up_team = hold_up_teams(named.profile);
    for (index, node) in named.profile.nodes.iter().enumerate() {
        let identity = &node.identity;
        let mut within = identity.parent.map_or(Within::default(), |it| withins[it as usize]);
        within.side |= identity.is_adopted || identity.kind == Kind::Section;
        sorts.roots.extend((identity.parent.is_none() && !within.side).then_some(index));
        if is_mpi(node) && !within.mpi && (!within.side || holds_up_team[index]) {
            within.mpi = true;
            match identity.name.as_str() {
                "MPI_Init" | "MPI_Init_thread" => sorts.startup.push(index),
                name if name.starts_with("MPI_File_") => sorts.file.push(index),
                _ => sorts.waiting.push(index),
            }
        } else if identity.kind == Kind::Kernel && node.measured.device.is_some() {
            match is_collective_kernel(node) {
                true => sorts.device_waiting.push(index),
                false => sorts.device_kernels.push(index),
            }
        } else if identity.kind == Kind::Kernel && !within.kernel {
            within.kernel = true;
            sorts.host_kernels.push(index);
        }
        withins.push(within);
    }
    sorts
}

fn causes(named: &Named, slowest: usize, basis: Basis, sorts: &Sorts) -> Vec<Excess> {
    let (nodes, ranks) = (&named.profile.nodes, &named.profile.ranks);
    let mut times = RankTimes::new(named.profile);
    let times = times.load(&ranks[slowest]);
    let total = |of: &[usize], clock| -> f64 {
        let ns = |&at: &usize| match nodes.get(at).map(|node| &node.measured) {
            Some(it) => {
                if clock == Clock::Host { it.host } else { it.device }.map(|it| it.total_ns)
            }
            None => Some(named.profile.samples[at - nodes.len()].time.elapsed_ns()),
        };
        of.iter().filter_map(ns).map(|ns| ns as f64).sum()
    };
    let cause = |suspect: &Suspect| {
        let all = total(&suspect.nodes, suspect.clock) - total(&suspect.inside, Clock::Host);
        let mean_ns = all.max(0.0) / ranks.len() as f64;
        Excess { subject: suspect.subject, clock: suspect.clock, ns: suspect.time(times), mean_ns }
    };
    let excess = |cause: &Excess| cause.ns as f64 - cause.mean_ns;
    let mut causes: Vec<Excess> =
        suspects(named, basis, sorts).iter().map(cause).filter(|it| excess(it) > 0.0).collect();
    causes.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    causes.truncate(MOST_CAUSES);
    causes
}

fn suspects(named: &Named, basis: Basis, sorts: &Sorts) -> Vec<Suspect> {
    let nodes = &named.profile.nodes;
    let parent = |at: &usize| nodes[*at].identity.parent.map(|parent| parent as usize);
    // A region's named time is work only where all the host's time is.
    let has_regions =
        basis == Basis::Regions || basis == Basis::OutsideMpi && !named.profile.is_flat;
    let kinds = [Kind::Kernel, Kind::Region];
    let mut rows = named.rows(&kinds[..1 + usize::from(has_regions)]);
    rows.retain(|row| !is_mpi(&nodes[row.node]) && !is_collective_kernel(&nodes[row.node]));
    let row_of: HashMap<usize, usize> = (rows.iter().enumerate())
        .flat_map(|(at, row)| row.nodes.iter().map(move |&node| (node, at)))
        .collect();
    let mut inside = vec![Vec::new(); rows.len()];
    let row_at = |node: usize, kind: Kind| {
        row_of
            .get(&node)
            .copied()
            .filter(|&at| (rows[at].kind, rows[at].clock) == (kind, Clock::Host))
    };
    for child in (0..nodes.len()).filter(|&child| !nodes[child].identity.is_adopted) {
        if let Some(at) = parent(&child).and_then(|region| row_at(region, Kind::Region)) {
            inside[at].push(child);
        }
    }
    for &call in sorts.waiting.iter().chain(&sorts.file) {
        let around = std::iter::successors(parent(&call), parent);
        around.filter_map(|it| row_at(it, Kind::Kernel)).for_each(|at| inside[at].push(call));
    }
    let suspect = |(row, inside): (kernscope_profile::named::Row, _)| Suspect {
        subject: ExcessIn::Node(row.node),
        clock: row.clock,
        nodes: row.nodes,
        inside,
    };
    let in_host_code = (basis == Basis::OutsideMpi).then(|| host_suspects(named));
    rows.into_iter().zip(inside).map(suspect).chain(in_host_code.into_iter().flatten()).collect()
}

fn host_suspects(named: &Named) -> Vec<Suspect> {
    let first_sample = named.profile.nodes.len();
    let suspect = |function: HostFunction| {
        let at_its_line =
            function.samples.iter().find(|&&at| named.sample_site(at) == function.site);
        Some(Suspect {
            subject: ExcessIn::HostCode(*at_its_line?),
            clock: Clock::Host,
            nodes: function.samples.iter().map(|at| first_sample + at).collect(),
            inside: Vec::new(),
        })
    };
    let functions = host_functions(named).into_iter();
    functions.filter(|it| it.time.count() >= FEWEST_SAMPLES_TO_JUDGE).filter_map(suspect).collect()
}

impl ExcessIn {
    /// Where it is.
    pub fn site<'a>(self, named: &'a Named) -> &'a Site {
        match self {
            ExcessIn::Node(node) => named.site(node),
            ExcessIn::HostCode(sample) => named.sample_site(sample),
        }
    }

    /// What it is.
    pub fn kind(self, named: &Named) -> Kind {
        match self {
            ExcessIn::Node(node) => named.profile.nodes[node].identity.kind,
            ExcessIn::HostCode(_) => Kind::HostCode,
        }
    }
}
