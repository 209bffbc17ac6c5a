//! `history --fail-over`: whether the newest runs are surely slower than the levels before them.

use super::{LevelChange, NewestRun, SetupHistory};

/// What the gate found. Each change comes with the index of its history.
#[derive(Debug, Default)]
pub struct HistoryGate<'a> {
    /// What is surely slower, and measured over the limit.
    pub failures: Vec<(usize, &'a LevelChange)>,
    /// What measured over the limit, but may be noise.
    pub doubts: Vec<(usize, &'a LevelChange)>,
    /// Sentences on what keeps it from passing.
    pub unseen: Vec<String>,
    /// Sentences on the runs that had nothing to be held against, where others had.
    pub unjudged: Vec<String>,
}

impl<'a> HistoryGate<'a> {
    /// `newest` has the last run of each of `histories` that is current.
    pub fn judge(
        histories: &[SetupHistory],
        newest: &'a [Option<NewestRun>],
        percent: f64,
    ) -> Self {
        let (mut gate, mut is_any_judged) = (HistoryGate::default(), false);
        for (at, run) in newest.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            gate.failures.extend(run.over(percent, true).map(|change| (at, change)));
            gate.doubts.extend(run.over(percent, false).map(|change| (at, change)));
            gate.unseen.extend_from_slice(&run.unseen);
            is_any_judged |= !run.rows.is_empty();
            let title = histories[at].last.title();
            let over = run.rows.iter().filter(|it| 100.0 * it.change.growth() > percent);
            gate.unseen.extend(over.into_iter().any(|it| it.may_be_spike).then(|| {
                format!(
                    "One run cannot tell a slowdown in {title} from the spikes that many earlier \
                     runs have; record it with `--repeat 3`."
                )
            }));
            gate.unjudged.extend((run.rows.is_empty() && run.unseen.is_empty()).then(|| {
                match run.earlier {
                    0 => format!("No run before {title} has its command, machine, size and tags."),
                    _ => format!("{title} and the runs before it did not time the same work."),
                }
            }));
        }
        // A change that adds a benchmark can pass by the others.
        if !is_any_judged {
            gate.unseen.append(&mut gate.unjudged);
            gate.unseen.extend(
                gate.unseen
                    .is_empty()
                    .then(|| "The newest run has nothing that was chosen.".into()),
            );
        }
        gate
    }
}
