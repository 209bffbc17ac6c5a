//! What a search reports, as it goes and at its end.

use std::path::PathBuf;

use serde::Serialize;

use super::TrialVerdict;
use crate::pin::{PinLine, Stretch};

/// Progress.
#[derive(Debug)]
pub enum SearchEvent<'a> {
    /// The search has its folder, which holds `recorded` trials of an earlier run.
    Opened {
        /// Where the journal and the logs are.
        folder: &'a std::path::Path,
        /// How many trials will be replayed.
        recorded: usize,
    },
    /// A new step begins.
    Step(SearchStep<'a>),
    /// A trial begins.
    Started {
        /// Its number, from 1.
        number: usize,
        /// What it tries.
        candidate: &'a str,
        /// About how many trials will follow it.
        left: usize,
    },
    /// A trial has ended, or was replayed from the journal.
    Finished {
        /// The trial.
        trial: &'a TrialRecord,
        /// About how many trials will follow it.
        left: usize,
    },
}

/// A step of the search.
#[derive(Debug)]
pub enum SearchStep<'a> {
    /// Finding the packages that matter.
    Packages {
        /// How many differ.
        count: usize,
    },
    /// Finding the version.
    Versions {
        /// Whose versions they are.
        package: Option<&'a str>,
        /// How many there are, with both ends.
        count: usize,
    },
    /// Finding the commit.
    Commits {
        /// Whose they are, if not the project's.
        submodule: Option<&'a str>,
        /// How many may be at fault.
        count: usize,
    },
    /// Reverting the culprit alone.
    Confirm,
    /// Looking for a later release with the fix.
    Later,
    /// Starting over with repeated trials, since two disagreed.
    Flaky,
}

/// One trial.
#[derive(Debug, Clone, Serialize)]
pub struct TrialRecord {
    /// Its number, from 1.
    pub number: usize,
    /// What it tried.
    pub candidate: String,
    /// What it showed.
    pub verdict: TrialVerdict,
    /// The exit code, or why it was skipped.
    pub note: Option<String>,
    /// What the package manager and the test printed.
    pub log: Option<PathBuf>,
    /// How long it took; nothing if it was replayed.
    pub duration_ns: Option<u64>,
}

/// What reverting a culprit alone showed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confirmation {
    /// The test passes again.
    Confirmed,
    /// It will not install alone, so what moves with it may be at fault.
    Tied,
    /// The test still fails, so what moves with it is at fault too.
    NotAlone,
    /// The test is too flaky to tell.
    #[default]
    Unsure,
}

/// A change that makes the test fail.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Culprit {
    /// The package; nothing for a commit, or a plain list of versions.
    pub package: Option<String>,
    /// For a commit, and only for one: the first line of its message.
    pub subject: Option<String>,
    /// The path of the submodule that the commit is in.
    pub submodule: Option<String>,
    /// Whether the commit is a merge.
    pub is_merge: bool,
    /// The last good version; nothing if the package was absent.
    pub last_good: Option<String>,
    /// The first version that was seen to be bad; nothing if it is the package's absence.
    pub first_bad: Option<String>,
    /// Versions between the two that could not be tested. Any of them may be the first bad one.
    pub skipped: Vec<String>,
    /// Culprits of one cause break the test only together; each cause breaks it by itself.
    pub cause: usize,
    /// With a flaky test, the probability that this is the place.
    pub confidence: Option<f64>,
    /// What reverting it alone showed.
    pub confirmation: Confirmation,
    /// The other packages that change between the two versions.
    pub moved_with_it: Vec<String>,
    /// The later releases in which the test passes again.
    pub fixed_in: Vec<String>,
    /// The releases after the last good one, up to the newest that was tested.
    pub later: Vec<Stretch>,
    /// The lines that keep the project's users from the bad releases.
    pub pin: Vec<PinLine>,
}

/// The result of a search.
#[derive(Debug, Clone, Serialize)]
pub struct SearchReport {
    /// How many trials there were.
    pub trials: usize,
    /// How many of them it took to name and confirm the culprits. The rest looked for fixes.
    pub trials_to_culprit: usize,
    /// Whether trials were repeated, on request or because two disagreed.
    pub flaky: bool,
    /// The culprits.
    pub culprits: Vec<Culprit>,
    /// Every trial.
    pub history: Vec<TrialRecord>,
    /// Where the journal and the logs are.
    pub folder: PathBuf,
    /// What else the user should know.
    #[serde(skip)]
    pub warnings: Vec<String>,
}
