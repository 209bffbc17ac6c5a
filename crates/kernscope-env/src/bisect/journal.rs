//! The record of a search's trials, from which it resumes.
//!
//! `journal.jsonl` has one line for each finished trial, and `locks/` has what each installed. The
//! search is a function of its verdicts, so to resume is to run it again with the recorded ones.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::trial::{TrialOutcome, digest};
use super::{Error, TrialVerdict};

const JOURNAL: &str = "journal.jsonl";
const FINISHED: &str = "finished";

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    key: String,
    candidate: String,
    verdict: TrialVerdict,
    note: Option<String>,
    lock: Option<String>,
    log: Option<PathBuf>,
    duration_ns: u64,
}

/// The default one records nothing.
#[derive(Default)]
pub(super) struct Journal {
    open: Option<(PathBuf, File)>,
    recorded: HashMap<String, VecDeque<JournalEntry>>,
    /// Held for as long as the search runs.
    _guard: Option<File>,
}

impl Journal {
    /// Takes the folder for this search. Unless an unfinished one is to go on, it is emptied.
    pub fn open(folder: &Path, may_resume: bool) -> Result<Self, Error> {
        fs::create_dir_all(folder)?;
        let guard = File::create(folder.with_extension("lock"))?;
        // Some cluster file systems have no locks, and there the search goes unguarded.
        if let Err(fs::TryLockError::WouldBlock) = guard.try_lock() {
            return Err(Error::Setup(format!(
                "the same search is running already, in {}",
                folder.display()
            )));
        }
        let text = fs::read(folder.join(JOURNAL)).unwrap_or_default();
        // A line that a crash cut short is a trial that did not finish.
        let whole = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let lines = text[..whole].split(|&byte| byte == b'\n');
        let mut entries: Vec<JournalEntry> =
            lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        if !may_resume || entries.is_empty() || folder.join(FINISHED).exists() {
            entries.clear();
            fs::remove_dir_all(folder)?;
        }
        fs::create_dir_all(folder.join("locks"))?;
        let file = OpenOptions::new().create(true).append(true).open(folder.join(JOURNAL))?;
        file.set_len(if entries.is_empty() { 0 } else { whole as u64 })?;
        let mut recorded: HashMap<String, VecDeque<JournalEntry>> = HashMap::new();
        for entry in entries {
            recorded.entry(entry.key.clone()).or_default().push_back(entry);
        }
        Ok(Journal { open: Some((folder.to_owned(), file)), recorded, _guard: Some(guard) })
    }

    /// How many recorded trials are still to be replayed.
    pub fn waiting(&self) -> usize {
        self.recorded.values().map(VecDeque::len).sum()
    }

    /// The next recorded outcome of a candidate.
    pub fn replay(&mut self, key: &str) -> Option<TrialOutcome> {
        let JournalEntry { verdict, note, lock, log, .. } =
            self.recorded.get_mut(key)?.pop_front()?;
        let folder = &self.open.as_ref()?.0;
        let lock = match lock {
            Some(name) => Some(Rc::new(
                serde_json::from_slice(&fs::read(folder.join("locks").join(name)).ok()?).ok()?,
            )),
            None => None,
        };
        Some(TrialOutcome { verdict, note, lock, log })
    }

    pub fn record(
        &mut self,
        key: &str,
        label: &str,
        outcome: &TrialOutcome,
        duration_ns: u64,
    ) -> io::Result<()> {
        let Some((folder, file)) = &mut self.open else { return Ok(()) };
        let lock = outcome.lock.as_ref().map(|lock| format!("{}.json", digest(lock)));
        if let Some((name, lock)) = lock.as_ref().zip(outcome.lock.as_deref()) {
            fs::write(folder.join("locks").join(name), serde_json::to_vec(lock)?)?;
        }
        let TrialOutcome { verdict, note, log, .. } = outcome.clone();
        let entry = JournalEntry {
            key: key.to_owned(),
            candidate: label.to_owned(),
            verdict,
            note,
            lock,
            log,
            duration_ns,
        };
        file.write_all((serde_json::to_string(&entry)? + "\n").as_bytes())?;
        file.sync_data()
    }

    /// Marks the search as over, so that the same command starts a new one.
    pub fn finish(&self) -> io::Result<()> {
        self.open.iter().try_for_each(|(folder, _)| fs::write(folder.join(FINISHED), ""))
    }

    /// Whether no trial has been recorded, in this run or an earlier one.
    pub fn is_empty(&self) -> bool {
        self.open.iter().all(|(_, file)| file.metadata().is_ok_and(|file| file.len() == 0))
    }
}
