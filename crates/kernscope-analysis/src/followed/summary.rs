//! What is kept of a profile: its origin, its totals, and a few bytes for each row.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use kernscope_profile::digest::fingerprint;
use kernscope_profile::named::{Clock, Named};
use kernscope_profile::origin::RunOrigin;
use kernscope_profile::{Ending, Identity, Kind, Measured, Node, Profile, Shares, Workers, runs};
use kernscope_site::Rules;
use rustc_hash::FxHashMap;

use crate::compare::{Coverage, Measure, SideMeasures, median};

/// The rows that any run has had, so that each is stored once.
#[derive(Default)]
pub struct KnownRows(Mutex<FxHashMap<u64, Arc<RowIdentity>>>);

/// All of a row that stays the same while its line moves.
#[derive(Debug)]
pub(super) struct RowIdentity {
    /// With no line and no address.
    pub measure: Measure,
    /// Stands for the whole of it.
    pub key: u64,
    /// Stands for its file and function.
    pub function: u64,
}

#[derive(Debug)]
pub(super) struct SummaryRow {
    pub identity: Arc<RowIdentity>,
    pub line: Option<u32>,
    offset: Option<u64>,
    calls: Option<u64>,
    pub ns: f64,
    pub stall_ns: f32,
}

/// What a run ran on, as far as its profile says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Hardware {
    /// The model and how many threads it has.
    pub cpu: Option<String>,
    /// The models; empty if there is none.
    pub gpus: Option<String>,
}

/// One profile. If it has several runs, each time is their median.
#[derive(Debug)]
pub struct RunSummary {
    /// The file or folder, and any more files of the same run.
    pub paths: Vec<PathBuf>,
    /// See [`Profile::known_origin`].
    pub origin: RunOrigin,
    /// What it ran on.
    pub hardware: Hardware,
    /// See [`Profile::thread_count`].
    pub threads: Option<u32>,
    /// From its start to its end.
    pub wall_ns: Option<f64>,
    /// In its outermost regions and kernels, where `wall_ns` is not known.
    pub outermost_ns: Option<f64>,
    /// On the device's clock, and on the host's.
    kernel_ns: [Option<f64>; 2],
    /// Each run, with no more than a [`Coverage`] and a command line need.
    outlines: Vec<Profile>,
    ranks: usize,
    /// By function, and within one by line.
    pub(super) rows: Vec<SummaryRow>,
}

impl RunSummary {
    /// There is one of `runs` at least.
    pub fn of(paths: Vec<PathBuf>, runs: &[Named], known: &KnownRows) -> RunSummary {
        let SideMeasures { rows, kernels, outermost_ns } = SideMeasures::of(runs);
        let mut rows: Vec<SummaryRow> = rows.into_iter().map(|row| known.row(row)).collect();
        rows.sort_by_key(|row| (row.identity.function, row.line, row.offset, row.identity.key));
        rows.shrink_to_fit();
        let first = runs[0].profile;
        let walls = runs.iter().map(|run| run.profile.wall_ns.map(|ns| ns as f64));
        RunSummary {
            paths,
            origin: first.known_origin(),
            hardware: hardware(first),
            threads: first.thread_count(),
            wall_ns: walls.collect::<Option<_>>().and_then(median),
            outermost_ns,
            kernel_ns: kernels.map(|all| all.as_ref().map(Measure::median_ns)),
            outlines: runs.iter().map(|run| outline(run.profile)).collect(),
            ranks: first.rank_count(),
            rows,
        }
    }

    /// What the user calls it.
    pub fn title(&self) -> String {
        self.paths.first().map(|path| path.display().to_string()).unwrap_or_default()
    }

    /// Its first run's command, source, metadata and the like. It has no tree.
    pub fn facts(&self) -> &Profile {
        &self.outlines[0]
    }

    /// How many ranks it had.
    pub fn ranks(&self) -> usize {
        self.ranks
    }

    /// How many runs the profile has.
    pub fn repeats(&self) -> usize {
        self.outlines.len()
    }

    /// The time of all kernels on one clock.
    pub fn kernel_ns(&self, clock: Clock) -> Option<f64> {
        self.kernel_ns[usize::from(clock == Clock::Host)]
    }

    /// What a comparison of it with `other` would find that each lacks.
    pub fn beside(&self, other: &RunSummary) -> Coverage {
        let rules = Rules::default();
        let [ours, theirs] = [self, other]
            .map(|it| it.outlines.iter().map(|run| Named::new(run, &rules)).collect::<Vec<_>>());
        Coverage::of([&ours, &theirs])
    }

    /// The least of these is the run that ended best.
    pub(super) fn trouble(&self) -> (bool, bool, u32) {
        let Profile { ending, workers, .. } = self.facts();
        let has_failed = ending.as_ref().is_some_and(|it| *it != Ending::Exited(0));
        (!self.facts().unseen().is_empty(), has_failed, workers.unfinished)
    }

    pub(super) fn measure(&self, row: usize) -> Measure {
        let SummaryRow { identity, line, offset, calls, ns, .. } = &self.rows[row];
        let mut measure = identity.measure.clone();
        (measure.site.line, measure.site.offset) = (*line, *offset);
        let sample = &mut measure.samples[0];
        (sample.calls, sample.host_ns, sample.device_ns) = (*calls, *ns as u64, *ns as u64);
        measure
    }
}

impl KnownRows {
    fn row(&self, mut measure: Measure) -> SummaryRow {
        let (calls, ns, stall_ns) =
            (measure.calls(), measure.median_ns(), measure.stall_ns() as f32);
        let (line, offset) = (measure.site.line.take(), measure.site.offset.take());
        let Measure { kind, name, full_name, site, clock, code, .. } = &measure;
        let code: Vec<_> = code.iter().map(|it| &it.fingerprint).collect();
        let key = fingerprint((kind, name, full_name, site, clock, code));
        let new = || {
            let site = &measure.site;
            let function = fingerprint((&site.file, &site.module, &site.function));
            Arc::new(RowIdentity { measure: measure.into_identity(), key, function })
        };
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        SummaryRow {
            identity: known.entry(key).or_insert_with(new).clone(),
            line,
            offset,
            calls,
            ns,
            stall_ns,
        }
    }
}

fn hardware(run: &Profile) -> Hardware {
    let Some(environment) = &run.environment else {
        return Hardware { cpu: run.metadata.get("cluster").cloned(), gpus: None };
    };
    let cpu = environment.fact("CPU").map(|model| match environment.fact("CPU threads") {
        Some(threads) => format!("{model} × {threads}"),
        None => model.to_owned(),
    });
    let names: Option<Vec<&str>> = environment.gpus.iter().map(|it| it.name.as_deref()).collect();
    let gpus = names.filter(|names| !names.is_empty() || environment.gpu_count == Some(0));
    let counted = |same: &[&str]| format!("{} × {}", same[0], same.len());
    let gpus =
        gpus.map(|it| it.chunk_by(|a, b| a == b).map(counted).collect::<Vec<_>>().join(", "));
    Hardware { cpu, gpus }
}

/// All its kernels become one node, and its ranks and workers lose their shares.
fn outline(run: &Profile) -> Profile {
    let identity = Identity { kind: Kind::Kernel, ..Identity::default() };
    let calls = runs::launches([run]).map(|(calls, _)| calls);
    let has_kernels = run.nodes.iter().any(|node| node.identity.kind == Kind::Kernel);
    let kernels = Node::new(identity, Measured { calls, ..Measured::default() });
    let shares = run.workers.shares.iter().take(1).map(|_| Shares::default()).collect();
    Profile {
        command: run.command.clone(),
        ending: run.ending.clone(),
        nodes: Vec::from_iter(has_kernels.then_some(kernels)),
        metadata: run.metadata.clone(),
        filter: run.filter.clone(),
        omissions: run.unseen(),
        source: run.source.clone(),
        // Two stand for any number.
        ranks: run.ranks.iter().take(2).map(|_| Default::default()).collect(),
        workers: Workers { shares, ..run.workers.clone() },
        tables: run.tables,
        ..Profile::default()
    }
}
