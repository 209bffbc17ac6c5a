//! The words for a history's rows, runs and changes, which every form of the report shares.

use std::collections::HashMap;

use kernscope_analysis::followed::{Followed, FollowedRow, RunSummary};
use kernscope_analysis::history::{HistoryGate, HistoryTurn, LevelChange, RunSetup, SetupHistory};
use kernscope_env::git;

use super::ToldTurn;
use crate::render::compare::{GateWords, wording};
use crate::render::site::Paths;
use crate::render::{prose, text, units};

/// Short paths for the sites of a history.
pub fn paths<'a>(history: &'a SetupHistory) -> Paths<'a> {
    Paths::short(history.rows.iter().filter_map(|row| Some(&row.measure()?.site)))
}

/// A row's name, or what it sums.
pub fn name(row: &FollowedRow) -> String {
    match &row.subject {
        Followed::Total(whole) => wording::whole_name(*whole).into(),
        Followed::Measure(measure) => wording::name(measure, false),
    }
}

/// Its site and name together.
pub fn title(row: &FollowedRow, paths: &Paths) -> String {
    match row.measure().map(|it| paths.text(&it.site)) {
        None => format!("the {}", name(row).to_lowercase()),
        Some(site) if site.is_empty() => name(row),
        Some(site) => format!("{site} ({})", name(row)),
    }
}

/// The command, and whatever else tells this history from the others.
pub fn setup(history: &SetupHistory, all: &[SetupHistory]) -> String {
    let parts = |setup: &RunSetup| {
        let tags: Vec<String> =
            setup.tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
        [
            setup
                .source
                .as_ref()
                .filter(|_| !setup.command.is_empty())
                .map(|tool| format!("from {tool}")),
            (setup.ranks > 1).then(|| format!("on {} ranks", setup.ranks)),
            setup
                .threads
                .map(|it| format!("with {}", units::counted(it.into(), "thread", "threads"))),
            setup.hardware.cpu.as_ref().map(|cpu| format!("on {cpu}")),
            setup
                .hardware
                .gpus
                .as_ref()
                .filter(|it| !it.is_empty())
                .map(|gpus| format!("with {gpus}")),
            (!tags.is_empty()).then(|| format!("tagged {}", tags.join(", "))),
        ]
    };
    let (own, others) =
        (parts(&history.setup), Vec::from_iter(all.iter().map(|it| parts(&it.setup))));
    let telling = (0..own.len()).filter(|&at| others.iter().any(|other| other[at] != own[at]));
    let command = match &history.setup.command[..] {
        [] => history.setup.source.clone().unwrap_or("A program".into()),
        words => format!("`{}`", text::crop(&text::printable(&words.join(" ")), 120)),
    };
    [command]
        .into_iter()
        .chain(telling.filter_map(|at| own[at].clone()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A run by its commit, or else by its file.
pub fn run(run: &RunSummary) -> String {
    match (&run.origin.commit, run.origin.is_dirty) {
        (Some(commit), Some(true)) => format!("{} with uncommitted changes", git::short(commit)),
        (Some(commit), _) => git::short(commit).into(),
        (None, _) => run.title(),
    }
}

/// Where a turn is.
pub fn place(
    history: &SetupHistory,
    told: &ToldTurn,
    subjects: &HashMap<String, String>,
) -> String {
    let lead = told.turn.lead();
    let [before, after] = lead.runs.map(|at| history.runs[at]);
    let is_one_commit = before.origin.commit == after.origin.commit;
    let [old, new] = match is_one_commit {
        true => [before, after].map(RunSummary::title),
        false => [before, after].map(run),
    };
    let subject =
        after.origin.commit.as_ref().and_then(|it| subjects.get(it)).filter(|_| !is_one_commit);
    let subject =
        subject.map(|it| format!(": {}", text::crop(&text::printable(it), 72))).unwrap_or_default();
    match told.turn.commits {
        _ if told.is_unconfirmed => format!("The newest run stands out, {new}{subject}"),
        _ if lead.is_creep => {
            format!("Creep over {} runs, from {old} to {new}", lead.runs[1] - lead.runs[0])
        }
        Some(1) => format!("At {new}{subject}"),
        Some(count @ 2..) => format!("In the {count} commits after {old}, up to {new}"),
        _ => format!("After {old}, at {new}"),
    }
}

/// What to know before blaming a commit.
pub fn doubt(history: &SetupHistory, told: &ToldTurn) -> Option<String> {
    let LevelChange { runs, surely_within, .. } = *told.turn.lead();
    let [before, after] = runs.map(|at| &history.runs[at].origin);
    let mut sentences = Vec::new();
    if told.is_unconfirmed {
        sentences.push(
            "It is held against the level before it. No later run has borne it out yet.".into(),
        );
    }
    if let Some(commit) = after.commit.as_ref().filter(|_| before.commit == after.commit) {
        let is_dirty = [before, after].iter().any(|it| it.is_dirty != Some(false));
        let cause =
            if is_dirty { "uncommitted changes" } else { "the machine, the build or the input" };
        sentences.push(format!("Both runs are of {}, so look at {cause}.", git::short(commit)));
    }
    if surely_within != runs {
        let [from, to] = surely_within.map(|at| run(history.runs[at]));
        sentences.extend(
            (from != to).then(|| format!("Noise leaves it open: it is after {from}, and by {to}.")),
        );
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// The tags that differ between a turn's runs, and the metadata that had been steady until then.
pub fn tags(history: &SetupHistory, turn: &HistoryTurn) -> Option<String> {
    let [before, after] = turn.lead().runs.map(|at| history.runs[at]);
    let earlier = &history.runs[turn.lead().runs[0].saturating_sub(1)].facts().metadata;
    let steady = before.facts().metadata.iter().filter(|&(key, old)| earlier.get(key) == Some(old));
    let changed = |(key, old): (&String, &String)| {
        let new = after.origin.tags.get(key).or(after.facts().metadata.get(key))?;
        (new != old).then(|| format!("{key} {} → {}", text::crop(old, 60), text::crop(new, 60)))
    };
    let changed: Vec<String> =
        before.origin.tags.iter().chain(steady).filter_map(changed).collect();
    (!changed.is_empty()).then(|| format!("Also changed: {}.", prose::series(&changed, 6)))
}

/// What the gate found, in the form that `compare` gives it.
pub fn gate_words(gate: &HistoryGate, histories: &[SetupHistory], percent: f64) -> GateWords {
    let told = |&(at, change): &(usize, &LevelChange)| {
        let (history, growth) = (&histories[at], wording::growth(change.growth()));
        let of = (histories.len() > 1).then(|| format!(" of {}", setup(history, histories)));
        let title = title(&history.rows[change.row], &paths(history));
        format!("{title}{} at {growth}", of.unwrap_or_default())
    };
    GateWords {
        percent,
        failures: gate.failures.iter().map(told).collect(),
        doubts: gate.doubts.iter().map(told).collect(),
        more_runs: None,
        unseen: gate.unseen.clone(),
        has_passed: gate.failures.is_empty() && gate.unseen.is_empty(),
    }
}

/// How the gate went.
pub fn gate(gate: &GateWords) -> String {
    match &gate.failures[..] {
        [] if gate.has_passed => gate.sentence(),
        [] => format!("{} {}", gate.sentence(), gate.unseen.join(" ")),
        failures => format!(
            "Failed: the newest run is over {}% slower than the level before it: {}.",
            gate.percent,
            prose::series(failures, 5)
        ),
    }
}

/// For the runs that were left out, or count only in part. Those with one reason share a sentence.
pub fn warnings(history: &SetupHistory) -> Vec<String> {
    let mut warnings = Vec::new();
    for (fate, runs) in
        [("Left out", &history.left_out), ("Counted only in part", &history.partial_runs())]
    {
        let mut runs: Vec<_> = runs.iter().collect();
        runs.sort_by_key(|it| &it.1);
        warnings.extend(runs.chunk_by(|a, b| a.1 == b.1).map(|alike| {
            let titles: Vec<String> = alike.iter().map(|it| it.0.title()).collect();
            format!("{fate}: {}. {}", prose::series(&titles, 3), alike[0].1)
        }));
    }
    warnings
}
