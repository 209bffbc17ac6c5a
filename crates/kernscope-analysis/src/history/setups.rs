//! Keeps apart the runs whose times cannot be held against each other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use kernscope_profile::Filter;
use kernscope_site::base_name;

use crate::followed::{Hardware, RunSummary};

/// Where a program is, which tells two builds apart as a tag would.
const FOLDER: &str = "";

/// What the runs of one history have in common.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RunSetup {
    /// The program by its name, and its arguments.
    pub command: Vec<String>,
    /// The tool that measured them, if not kernscope.
    pub source: Option<String>,
    /// How many ranks each had.
    pub ranks: usize,
    /// How many threads were asked for. What the program made of that is its own affair.
    pub threads: Option<u32>,
    /// What they ran on.
    pub hardware: Hardware,
    /// The tags that say what was run.
    pub tags: BTreeMap<String, String>,
    filter: String,
}

/// The indices of the runs of each setup.
pub(super) fn group(runs: &[RunSummary]) -> Vec<(RunSetup, Vec<usize>)> {
    let mut groups = Vec::new();
    for (common, members) in by_setup((0..runs.len()).map(|at| (without_tags(&runs[at]), at))) {
        let tags: Vec<_> = members.iter().map(|&at| tags(&runs[at])).collect();
        // A build's number has another value for most runs, and says nothing of what was run.
        let is_label = |key: &String| {
            let values: Vec<&String> = tags.iter().filter_map(|it| it.get(key)).collect();
            let distinct = BTreeSet::from_iter(&values).len();
            // Metadata has dates and versions too. Unlike a variant's name, those never come back.
            let is_only_declared =
                members.iter().all(|&at| !runs[at].origin.tags.contains_key(key));
            let is_passing = values.chunk_by(|a, b| a == b).count() == distinct;
            values.len() > 1 && 2 * distinct > values.len()
                || key != FOLDER && is_only_declared && is_passing
        };
        let keys: BTreeSet<&String> = tags.iter().flat_map(BTreeMap::keys).collect();
        let labels: BTreeSet<&String> = keys.into_iter().filter(|key| is_label(key)).collect();
        // A short run may end before its machine has answered.
        let known = |part: fn(&Hardware) -> &Option<String>| {
            members.iter().find_map(|&at| part(&runs[at].hardware).clone())
        };
        let mut hardware = Hardware { cpu: known(|it| &it.cpu), gpus: known(|it| &it.gpus) };
        let setup = |(&at, tags): (&usize, &BTreeMap<String, String>)| {
            let Hardware { cpu, gpus } = runs[at].hardware.clone();
            hardware =
                Hardware { cpu: cpu.or(hardware.cpu.take()), gpus: gpus.or(hardware.gpus.take()) };
            let mut setup =
                RunSetup { hardware: hardware.clone(), tags: tags.clone(), ..common.clone() };
            setup.tags.retain(|key, _| !labels.contains(key));
            if let Some(program) = setup.tags.remove(FOLDER) {
                setup.command[0] = program;
            }
            (setup, at)
        };
        groups.extend(by_setup(members.iter().zip(&tags).map(setup)));
    }
    groups
}

fn by_setup(runs: impl Iterator<Item = (RunSetup, usize)>) -> Vec<(RunSetup, Vec<usize>)> {
    let mut groups: HashMap<RunSetup, Vec<usize>> = HashMap::new();
    runs.for_each(|(setup, at)| groups.entry(setup).or_default().push(at));
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|group| group.1[0]);
    groups
}

fn without_tags(run: &RunSummary) -> RunSetup {
    let facts = run.facts();
    let mut command: Vec<String> = facts.command.iter().map(|it| without_commit(it, run)).collect();
    command.iter_mut().take(1).for_each(|program| *program = base_name(program).to_owned());
    let is_filtered = facts.filter != Filter::default();
    RunSetup {
        command,
        source: facts.source.clone(),
        ranks: run.ranks(),
        threads: run.origin.threads,
        hardware: Hardware::default(),
        tags: BTreeMap::new(),
        filter: if is_filtered { format!("{:?}", facts.filter) } else { String::new() },
    }
}

fn tags(run: &RunSummary) -> BTreeMap<String, String> {
    let declared = run.facts().metadata.iter().filter(|_| run.facts().source.is_some());
    let mut tags: BTreeMap<_, _> =
        declared.map(|(key, value)| (key.clone(), value.clone())).collect();
    tags.extend(run.origin.tags.clone());
    tags.extend(run.facts().command.first().map(|it| (FOLDER.into(), without_commit(it, run))));
    tags
}

/// CI names its folders and outputs after the commit.
fn without_commit(word: &str, run: &RunSummary) -> String {
    let Some(commit) = &run.origin.commit else { return word.to_owned() };
    let hashes = word.split(|c: char| !c.is_ascii_hexdigit());
    let hashes = hashes.filter(|it| it.len() >= 7 && commit.starts_with(it));
    hashes.fold(word.to_owned(), |word, hash| word.replacen(hash, "COMMIT", 1))
}
