//! The sum of the processes that have ended, which takes the place of their recordings.
//!
//! It is a file beside the recordings, so a run can be read at any moment, even if its supervisor
//! is killed. The file names the recordings that it took last, since they are removed only after it
//! is in place. Readers hold a lock on the folder, under which neither of the two happens.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use kernscope_record::read::Stored;
use serde::{Deserialize, Serialize};

use super::ranks::{Tallies, TraceStart};
use super::tally::{ProcessFacts, ProcessSum};
use super::{Adding, Listed, Namer, Supervised, list};
use crate::builder::Builder;
use crate::checked;
use crate::file::{self, ReadError};

pub const NAME: &str = "finished.kss";

/// Naming takes a core from the program, so a run of a few processes is left alone until its end.
const LEAST_PROCESSES: usize = 32;
const LEAST_BYTES_OF_FEW: u64 = 256 << 20;
/// The sum is written whole each time. Waiting for this many times its size keeps that linear.
const GROWTH: u64 = 100;
/// The time between sweeps while processes end, and what it grows to while none does.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Finished {
    pub tallies: Tallies,
    pub last_taken: HashSet<(u32, u64)>,
}

/// The start of the file. A profile for each of `facts` follows.
#[derive(Serialize, Deserialize)]
struct FileIndex {
    origin: Option<TraceStart>,
    last_taken: HashSet<(u32, u64)>,
    facts: Vec<(Option<u32>, ProcessFacts)>,
}

/// Keeps the folder as it is while the result lives. Where files cannot be locked, none is removed.
pub fn hold(folder: &Path) -> Option<File> {
    let folder = folder.is_dir().then(|| File::open(folder).ok()).flatten();
    folder.filter(|folder| folder.lock_shared().is_ok())
}

impl Finished {
    /// Empty if there is no such file.
    pub fn load(folder: &Path, keeps_trace: bool) -> Result<Finished, ReadError> {
        let mut input = match File::open(folder.join(NAME)) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Finished::default());
            }
            file => BufReader::new(file?),
        };
        let FileIndex { origin, last_taken, facts } =
            serde_json::from_slice(&checked::read(&mut input)?)
                .map_err(|error| ReadError::Damaged(error.to_string()))?;
        let mut tallies = Tallies { origin, ..Tallies::default() };
        for (rank, facts) in facts {
            let (profile, fault) = file::read_part(&mut input, file::MAGIC, keeps_trace)?;
            fault.map_or_else(|| profile.check().map_err(ReadError::Damaged), Err)?;
            tallies.by_rank.insert(rank, ProcessSum { builder: Builder::resume(profile), facts });
        }
        Ok(Finished { tallies, last_taken })
    }

    fn write(self, output: &File) -> io::Result<()> {
        let Finished { tallies: Tallies { origin, by_rank }, last_taken } = self;
        let part = |(rank, tally): (_, ProcessSum)| ((rank, tally.facts), tally.builder.finish());
        let (facts, profiles): (Vec<_>, Vec<_>) = by_rank.into_iter().map(part).unzip();
        checked::write(output, &serde_json::to_vec(&FileIndex { origin, last_taken, facts })?)?;
        profiles.iter().try_for_each(|profile| file::write(output, profile))
    }
}

/// Folds the recordings of a running program's finished processes into their sum.
pub struct Sweeper {
    folder: PathBuf,
    run: Supervised,
    keeps_trace: bool,
    /// The end of the run will say what is wrong with these.
    unreadable: HashSet<PathBuf>,
    /// How many had ended and were not folded, at the last sweep.
    ended: usize,
    /// How long to wait for the next sweep.
    pub pause: Duration,
}

impl Sweeper {
    /// For the folder in which `run` records.
    pub fn new(folder: PathBuf, run: Supervised, keeps_trace: bool) -> Sweeper {
        Sweeper {
            folder,
            run,
            keeps_trace,
            unreadable: HashSet::new(),
            ended: 0,
            pause: SHORTEST_PAUSE,
        }
    }

    /// Folds them if there are enough by now. If that fails, the recordings stay.
    pub fn sweep(&mut self, namer: &mut Namer) -> io::Result<()> {
        let size = |path: &Path| path.metadata().map_or(0, |it| it.len());
        let mut paths = list(&self.folder)?;
        paths.retain(|path| !self.unreadable.contains(path) && self.has_ended(path));
        let is_quiet = std::mem::replace(&mut self.ended, paths.len()) == paths.len();
        self.pause = if is_quiet { LONGEST_PAUSE.min(2 * self.pause) } else { SHORTEST_PAUSE };
        let bytes: u64 = paths.iter().map(|path| size(path)).sum();
        let is_worth_it = (paths.len() >= LEAST_PROCESSES || bytes >= LEAST_BYTES_OF_FEW)
            && bytes / GROWTH >= size(&self.folder.join(NAME));
        if is_worth_it {
            self.fold(&paths, namer)?;
            self.ended = 0;
        }
        Ok(())
    }

    /// Whether the process in the file's name is gone. In a container it has another id than here,
    /// so the file's lock has the last word.
    fn has_ended(&self, path: &Path) -> bool {
        let pid = path.file_stem().and_then(|stem| stem.to_str()?.split('-').next()?.parse().ok());
        pid.is_some_and(|pid: u32| {
            pid != self.run.pid && !Path::new(&format!("/proc/{pid}")).exists()
        })
    }

    fn fold(&mut self, paths: &[PathBuf], namer: &mut Namer) -> io::Result<()> {
        let is_closed = |path: &&PathBuf| Stored::open(path).is_ok_and(|stored| stored.is_closed());
        let mut closed: Vec<Listed> =
            paths.iter().filter(is_closed).flat_map(|path| Listed::read(path)).collect();
        if closed.is_empty() {
            return Ok(());
        }
        closed.sort_by_key(|process| process.start_unix_ns);
        let mut finished =
            Finished::load(&self.folder, self.keeps_trace).map_err(io::Error::other)?;
        let adding = Adding {
            run_start_ns: Some(self.run.start_ns),
            killed_ns: None,
            keeps_trace: self.keeps_trace,
        };
        closed.retain(|process| {
            let is_taken = finished.last_taken.contains(&process.id())
                || finished.tallies.add(&process.path, adding, namer).is_ok();
            self.unreadable.extend((!is_taken).then(|| process.path.clone()));
            is_taken
        });
        finished.last_taken = closed.iter().map(Listed::id).collect();
        let draft = tempfile::Builder::new().prefix(".").tempfile_in(&self.folder)?;
        finished.write(draft.as_file())?;
        let folder = File::open(&self.folder)?;
        folder.try_lock()?;
        draft.persist(self.folder.join(NAME))?;
        closed.iter().for_each(|process| _ = fs::remove_file(&process.path));
        Ok(())
    }
}
