//! The result of `--fail-over`, in words.

use kernscope_analysis::conclusions::Conclusions;
use kernscope_analysis::gate::Watched;

use super::wording;
use crate::render::prose;

/// What `--fail-over` found.
#[derive(Debug, serde::Serialize)]
pub struct GateWords {
    /// The limit.
    pub percent: f64,
    /// What is surely slower by that much.
    pub failures: Vec<String>,
    /// What measured that much slower, but not surely.
    pub doubts: Vec<String>,
    /// About how many more runs a side would settle those.
    pub more_runs: Option<usize>,
    /// What the sides lack, if that keeps it from passing.
    pub unseen: Vec<String>,
    /// Whether it passed.
    #[serde(skip)]
    pub has_passed: bool,
}

impl GateWords {
    /// `None` if no gate was asked for.
    pub fn of(conclusions: &Conclusions) -> Option<GateWords> {
        let (gate, paths) = (conclusions.gate.as_ref()?, wording::paths(conclusions.comparison));
        let with_growth = |watched: &Watched| {
            let growth = wording::growth(watched.change().growth().unwrap_or_default());
            format!("{} at {growth}", wording::watched(watched, &paths))
        };
        let unseen =
            gate.is_blind.then(|| wording::unseen(conclusions.comparison, &conclusions.sides));
        let moved = gate.has_moved_work.then(|| wording::CHOSEN_WORK_MOVED.into());
        Some(GateWords {
            percent: gate.percent,
            failures: gate.failures.iter().map(with_growth).collect(),
            doubts: gate.doubts.iter().map(with_growth).collect(),
            more_runs: gate.more_runs,
            unseen: unseen.into_iter().flatten().chain(moved).collect(),
            has_passed: gate.has_passed(),
        })
    }

    /// How it went.
    pub fn sentence(&self) -> String {
        let percent = self.percent;
        match (&self.failures[..], &self.doubts[..]) {
            ([], _) if !self.has_passed => {
                "Not passed: the gate could not see all that it must judge.".into()
            }
            ([], []) => format!("Passed: nothing that matters is slower by {percent}%."),
            ([], doubts) => format!(
                "Passed: nothing is surely slower by {percent}%. {} would settle {}.",
                self.more_runs.map_or("More runs".into(), |runs| format!(
                    "On each side, {}",
                    wording::more_runs(runs)
                )),
                prose::series(doubts, 3)
            ),
            (failures, _) => format!(
                "Failed: surely slower by {percent}% or more: {}.",
                prose::series(failures, 5)
            ),
        }
    }
}
