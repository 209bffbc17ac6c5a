//! What the runs of a scaling study differ in, and which of them are of one size.

use std::collections::BTreeSet;

use crate::followed::RunSummary;

/// What a run's size is counted in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScaleBy {
    /// Its ranks.
    Ranks,
    /// The threads of a rank.
    Threads,
    /// The threads of all ranks.
    Cores,
    /// The number under this tag, or this key of another tool's metadata.
    Tag(String),
}

/// Why runs make no scaling study.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages explain them")]
pub enum NoScaling {
    #[error(
        "scaling needs whole runs of two sizes, and all these have the same {0}; if they differ in \
         something else, record that with `run --tag KEY=NUMBER` and give `--by KEY`"
    )]
    OneSize(String),
    #[error("{run} has no tag `{tag}`; record it with `run --tag {tag}=NUMBER`")]
    NoTag { run: String, tag: String },
    #[error("the tag `{tag}` of {run} is `{value}`, and a size must be a number above 0")]
    NoNumber { run: String, tag: String, value: String },
    #[error(
        "{0} does not say how many threads it had; record that with `run --tag cores=NUMBER` and \
         give `--by cores`"
    )]
    NoThreads(String),
    #[error(
        "{0} and {1} have the same size but {2}, so they are no repeats; leave one out, or give their sizes with `run --tag` and `--by`"
    )]
    Unlike(String, String, String),
    #[error("{0} does not say how long it took, and timed nothing")]
    Untimed(String),
}

impl ScaleBy {
    /// Whichever of ranks and threads differs among `runs`.
    pub(super) fn of(runs: &[&RunSummary]) -> ScaleBy {
        let ranks: BTreeSet<usize> = runs.iter().map(|run| run.ranks()).collect();
        let threads: BTreeSet<u32> = runs.iter().filter_map(|run| run.threads).collect();
        match (ranks.len() > 1, threads.len() > 1) {
            (true, true) => ScaleBy::Cores,
            (true, false) => ScaleBy::Ranks,
            (false, _) => ScaleBy::Threads,
        }
    }

    /// Its name in reports and JSON.
    pub fn name(&self) -> &str {
        match self {
            ScaleBy::Ranks => "ranks",
            ScaleBy::Threads => "threads",
            ScaleBy::Cores => "ranks × threads",
            ScaleBy::Tag(tag) => tag,
        }
    }

    pub(super) fn size(&self, run: &RunSummary) -> Result<f64, NoScaling> {
        let threads =
            || run.threads.map(f64::from).ok_or_else(|| NoScaling::NoThreads(run.title()));
        match self {
            ScaleBy::Ranks => Ok(run.ranks() as f64),
            ScaleBy::Threads => threads(),
            ScaleBy::Cores => Ok(run.ranks() as f64 * threads()?),
            ScaleBy::Tag(tag) => {
                let value = run.origin.tags.get(tag).or(run.facts().metadata.get(tag));
                let (run, tag) = (run.title(), tag.clone());
                let Some(value) = value else { return Err(NoScaling::NoTag { run, tag }) };
                let size = value.parse().ok().filter(|&it: &f64| it > 0.0 && it.is_finite());
                size.ok_or_else(|| NoScaling::NoNumber { run, tag, value: value.clone() })
            }
        }
    }
}

/// How two runs differ other than in size, as a phrase.
pub(super) fn difference(a: &RunSummary, b: &RunSummary) -> Option<&'static str> {
    let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
    match () {
        () if a.facts().source != b.facts().source => Some("are from different tools"),
        () if differ(&a.hardware.cpu, &b.hardware.cpu) => Some("ran on different processors"),
        () if differ(&a.origin.commit, &b.origin.commit) => Some("are of different commits"),
        () if a.facts().command != b.facts().command => Some(OTHER_COMMAND),
        () => None,
    }
}

/// How two runs' tags differ, as a phrase. `is_size` gets a key and its two values, and says
/// whether that is only the size.
pub(super) fn tag_difference(
    runs: [&RunSummary; 2],
    is_size: impl Fn(&str, [&str; 2]) -> bool,
) -> Option<String> {
    runs.iter().flat_map(|run| run.origin.tags.keys()).find_map(|key| {
        let [a, b] = runs.map(|run| run.origin.tags.get(key).map_or("none", String::as_str));
        (a != b && !is_size(key, [a, b]))
            .then(|| format!("differ in the tag `{key}` ({a} and {b})"))
    })
}

pub(super) const OTHER_COMMAND: &str = "ran different commands";
