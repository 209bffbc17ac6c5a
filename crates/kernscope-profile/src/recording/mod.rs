//! Turns the recordings of a program's processes into one profile, naming their stacks.
//!
//! The recordings are read one at a time, so memory follows the sites and not the processes.

mod devices;
mod finished;
mod labels;
mod latest;
mod lead_times;
mod lives;
mod naming;
mod peaks;
mod process;
mod ranks;
mod samples;
mod side_by_side;
mod tally;
mod teams;
mod typed_code;
mod untimed;
mod work;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use kernscope_record::format::MAGIC;
use kernscope_record::monotonic_ns;
use kernscope_record::read::{Recording, RecordingError, Stored};
use kernscope_record::settings::EXTENSION;
use kernscope_site::debuginfo::{MappedFiles, Symbolizer};

use crate::Lack;
use crate::model::Profile;
use crate::unreadable::{Fault, Unreadable};
use finished::Finished;
pub use finished::Sweeper;
pub use labels::text as label_text;
pub(crate) use latest::catch_up;
pub use latest::caught_up;
pub use naming::{NamedStacks, Namer};
pub use ranks::ONE_NODE;
use ranks::Tallies;

/// What `kernscope run` knows of the program that it started. Instants are on `CLOCK_MONOTONIC`.
#[derive(Debug, Clone, Copy)]
pub struct Supervised {
    /// Its process id.
    pub pid: u32,
    /// When it was started.
    pub start_ns: u64,
    /// When it ended, or the present.
    pub end_ns: u64,
    /// The end of the time that `--start-after` leaves out.
    pub warm_until_ns: Option<u64>,
}

/// A profile of the recordings in a folder, and what its supervisor needs to know of them.
#[derive(Debug, Default)]
pub struct Collected {
    /// The profile.
    pub profile: Profile,
    /// The ids of the processes that recorded and were not seen to exit.
    pub unfinished: Vec<u32>,
}

/// The profile of a supervised run. A recording that cannot be read costs a warning, not the rest.
pub fn collect(
    folder: &Path,
    run: Supervised,
    keeps_trace: bool,
    namer: &mut Namer,
) -> io::Result<Collected> {
    let _held = finished::hold(folder);
    let mut reading = FolderReader::start(folder, list(folder)?, keeps_trace);
    let unfinished = reading.processes.iter().filter(|it| it.is_hooked && !it.has_exited);
    let unfinished = unfinished.map(|it| it.pid).collect();
    reading.add_processes(Some(run), namer);
    Ok(Collected { profile: reading.finish(Some(run)), unfinished })
}

/// The profile of one recording, or of the latest run in a folder of them.
pub fn open(path: &Path, keeps_trace: bool) -> Result<Profile, Unreadable> {
    let _held = finished::hold(path);
    let paths = if path.is_dir() { list(path) } else { Ok(vec![path.to_owned()]) };
    let mut reading =
        FolderReader::start(path, paths.map_err(|error| Unreadable::at(path, error))?, keeps_trace);
    let earlier = reading.processes.drain(..start_of_latest_run(&reading.processes)).count();
    let (files, names) = (MappedFiles::default(), NamedStacks::default());
    reading.add_processes(None, &mut Namer::new(&names, Some(Symbolizer::new(&files))));
    if reading.tallies.is_empty() {
        return Err(reading
            .failures
            .pop()
            .unwrap_or_else(|| Unreadable::at(path, Fault::NoRecording)));
    }
    let mut profile = reading.finish(None);
    if earlier > 0 {
        profile.warnings.push(format!(
            "Recordings of earlier runs in {} were left out ({earlier} of them); name a .{EXTENSION} file to open it.",
            path.display()
        ));
    }
    Ok(profile)
}

/// Whether a file of this name makes its folder a recording.
pub fn is_part_of_one(path: &Path) -> bool {
    path.extension().is_some_and(|found| found == EXTENSION) || path.ends_with(finished::NAME)
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == EXTENSION) && path.is_file());
    Ok(paths)
}

/// A process, as the header of its recording describes it.
struct Listed {
    path: PathBuf,
    pid: u32,
    parent_pid: u32,
    start_ns: u64,
    start_unix_ns: u64,
    lifetime_ns: u64,
    has_exited: bool,
    is_supervised: bool,
    is_hooked: bool,
    /// Whether it is certain to be running still.
    is_alive: bool,
}

impl Listed {
    fn read(path: &Path) -> Result<Listed, RecordingError> {
        let mut stored = Stored::open(path)?;
        let Recording { has_exited, is_supervised, is_hooked, .. } = stored.parse()?;
        // Only its records say how long it lived, by which runs with no supervisor are told apart.
        if !has_exited && !is_supervised {
            stored = stored.with_records()?;
        }
        let Recording { pid, parent_pid, start_ns, end_ns, start_unix_ns, .. } = stored.parse()?;
        let (path, lifetime_ns) = (path.to_owned(), end_ns.saturating_sub(start_ns));
        Ok(Listed {
            path,
            pid,
            parent_pid,
            start_ns,
            start_unix_ns,
            lifetime_ns,
            has_exited,
            is_supervised,
            is_hooked,
            is_alive: !has_exited && stored.is_open(),
        })
    }

    /// Process ids come round again, but not within one nanosecond.
    fn id(&self) -> (u32, u64) {
        (self.pid, self.start_ns)
    }
}

/// The reading of one folder.
struct FolderReader {
    folder: PathBuf,
    tallies: Tallies,
    /// Those that are not in the tallies yet, in order of their start.
    processes: Vec<Listed>,
    failures: Vec<Unreadable>,
    keeps_trace: bool,
}

impl FolderReader {
    fn start(folder: &Path, paths: Vec<PathBuf>, keeps_trace: bool) -> FolderReader {
        let mut failures = Vec::new();
        let Finished { tallies, last_taken } =
            Finished::load(folder, keeps_trace).unwrap_or_else(|error| {
                failures.push(Unreadable::at(&folder.join(finished::NAME), error));
                Finished::default()
            });
        let mut processes = Vec::new();
        for path in paths {
            match Listed::read(&path) {
                Ok(process) if last_taken.contains(&process.id()) => {}
                Ok(process) => processes.push(process),
                Err(RecordingError::Unstarted) => {}
                Err(error) => failures.push(Unreadable::at(&path, error)),
            }
        }
        processes.sort_by_key(|process| process.start_unix_ns);
        FolderReader { folder: folder.to_owned(), tallies, processes, failures, keeps_trace }
    }

    fn add_processes(&mut self, run: Option<Supervised>, namer: &mut Namer) {
        // Only the supervisor saw when its program was killed.
        let program =
            self.processes.iter().rposition(|it| run.is_some_and(|run| run.pid == it.pid));
        for (at, process) in self.processes.iter().enumerate() {
            let killed_ns =
                run.filter(|_| Some(at) == program && !process.has_exited).map(|run| run.end_ns);
            let killed_ns = killed_ns.or(process.is_alive.then(monotonic_ns));
            let adding = Adding {
                run_start_ns: run.map(|run| run.start_ns),
                killed_ns,
                keeps_trace: self.keeps_trace,
            };
            if let Err(error) = self.tallies.add(&process.path, adding, namer) {
                self.failures.push(Unreadable::at(&process.path, error));
            }
        }
    }

    fn finish(self, run: Option<Supervised>) -> Profile {
        const MOST_NAMED: usize = 5;
        let mut profile = self.tallies.finish(run);
        typed_code::name_frames(&self.folder, &mut profile);
        for failure in self.failures.iter().take(MOST_NAMED) {
            profile.leave_out(
                Lack::Launches,
                format!("The launches of one process are missing: {failure}."),
            );
        }
        if let more @ 1.. = self.failures.len().saturating_sub(MOST_NAMED) {
            profile.warnings.push(format!("The launches of {more} more are missing too."));
        }
        profile
    }
}

/// How a process is added to the tallies.
#[derive(Clone, Copy)]
struct Adding {
    /// When the supervisor started its program.
    run_start_ns: Option<u64>,
    /// When this process was last known to run, if the supervisor knows better than its recording.
    killed_ns: Option<u64>,
    keeps_trace: bool,
}

/// With no supervisor, a folder collects run after run. A process is of the same run as an
/// earlier one if it is its child or its `exec`, or started while that one was going.
fn start_of_latest_run(processes: &[Listed]) -> usize {
    let (mut start, mut end_unix_ns) = (0, 0);
    let (mut pids, mut unexited) = (HashSet::new(), HashSet::new());
    for (at, next) in processes.iter().enumerate() {
        let is_related = pids.contains(&next.parent_pid)
            || unexited.contains(&next.pid)
            || next.start_unix_ns <= end_unix_ns;
        if !next.is_supervised && !is_related {
            (start, pids, unexited) = (at, HashSet::new(), HashSet::new());
        }
        pids.insert(next.pid);
        unexited.extend((!next.has_exited).then_some(next.pid));
        end_unix_ns = end_unix_ns.max(next.start_unix_ns.saturating_add(next.lifetime_ns));
    }
    start
}
