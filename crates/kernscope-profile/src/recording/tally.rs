//! The sum of any number of processes, to which more can be added.

use std::collections::BTreeMap;

use kernscope_record::labels::{FOLDED, MAX_LABELS, MAX_NODES};
use kernscope_record::read::{Recording, Stored};
use serde::{Deserialize, Serialize};

use super::lives::Lives;
use super::untimed::Untimed;
use super::{Adding, Namer, Supervised, labels, process};
use crate::Lack;
use crate::builder::Builder;
use crate::model::Profile;

#[derive(Default)]
pub struct ProcessSum {
    pub builder: Builder,
    pub facts: ProcessFacts,
}

/// What is kept of the processes beside their nodes, until the run's end is known.
#[derive(Default, Serialize, Deserialize)]
pub struct ProcessFacts {
    first: Option<First>,
    /// The end of the last process, likewise.
    last: (bool, u64),
    pauses: Vec<Pauses>,
    /// Each warning of the recorder, and how often it came.
    notices: BTreeMap<String, u64>,
    untimed: Untimed,
    #[serde(default)]
    lives: Lives,
    lost_calls: u64,
    has_too_many_labels: bool,
    #[serde(flatten)]
    oddities: process::Oddities,
}

/// The process that started first, of those with hooks if there are any.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct First {
    has_no_hooks: bool,
    start_unix_ns: u64,
    start_ns: u64,
    /// If it started paused: the time of day that its trace counts from.
    resumed_unix_ns: Option<u64>,
    command: Vec<String>,
}

/// Of one process that had any.
#[derive(Serialize, Deserialize)]
struct Pauses {
    /// The length of those that were over.
    over_ns: u64,
    /// When the one began in which it ended.
    since_ns: Option<u64>,
    /// Its start, if it started paused.
    from_start_ns: Option<u64>,
}

impl Pauses {
    fn never_resumed(&self) -> bool {
        self.from_start_ns.is_some() && self.over_ns == 0
    }
}

impl ProcessFacts {
    fn of(recording: &Recording) -> ProcessFacts {
        let Recording {
            start_unix_ns, start_ns, paused_ns, paused_since_ns, started_paused, ..
        } = *recording;
        let command =
            recording.arguments.iter().map(|bytes| labels::text(bytes).into_owned()).collect();
        let resumed_unix_ns = started_paused.then(|| start_unix_ns.saturating_add(paused_ns));
        let pauses =
            (paused_ns > 0 || paused_since_ns.is_some() || started_paused).then(|| Pauses {
                over_ns: paused_ns,
                since_ns: paused_since_ns,
                from_start_ns: started_paused.then_some(start_ns),
            });
        let mut facts = ProcessFacts {
            first: Some(First {
                has_no_hooks: !recording.is_hooked,
                start_unix_ns,
                start_ns,
                resumed_unix_ns,
                command,
            }),
            pauses: Vec::from_iter(pauses),
            untimed: Untimed::of(recording),
            lost_calls: recording.lost_calls,
            has_too_many_labels: recording.has_too_many_labels,
            ..ProcessFacts::default()
        };
        for &(text, count) in &recording.notices {
            facts.add_notice(labels::text(text).into_owned(), count);
        }
        facts
    }

    fn add_notice(&mut self, text: String, count: u64) {
        let total = self.notices.entry(text).or_default();
        *total = total.saturating_add(count);
    }

    fn absorb(&mut self, other: ProcessFacts) {
        self.first = self.first.take().into_iter().chain(other.first).min();
        self.last = self.last.max(other.last);
        self.pauses.extend(other.pauses);
        other.notices.into_iter().for_each(|(text, count)| self.add_notice(text, count));
        self.untimed.absorb(other.untimed);
        self.lives.absorb(other.lives);
        self.lost_calls = self.lost_calls.saturating_add(other.lost_calls);
        self.has_too_many_labels |= other.has_too_many_labels;
        self.oddities.folded_calls =
            self.oddities.folded_calls.saturating_add(other.oddities.folded_calls);
        self.oddities.left_open += other.oddities.left_open;
    }

    fn tell(&self, builder: &mut Builder) {
        let (lost_calls, folded_calls) = (self.lost_calls, self.oddities.folded_calls);
        let notice = |(text, &count): (&String, &u64)| match count {
            ..=1 => format!("{text}."),
            _ => format!("{text} ({count} times)."),
        };
        let mut warnings: Vec<String> = self.notices.iter().map(notice).collect();
        if self.pauses.iter().any(Pauses::never_resumed) {
            warnings.insert(0, "Recording started paused and was never resumed: the program did not get as far as `--start-after` asked, or did not call resume.".into());
        }
        warnings.into_iter().for_each(|warning| builder.warn(warning));
        self.untimed.tell(&mut builder.profile);
        if folded_calls > 0 {
            let cause = match self.has_too_many_labels {
                true => format!(
                    "The program went past the limit of {MAX_LABELS} labels, or of {MAX_NODES} nodes in a thread's tree"
                ),
                false => "There was no room for more labels".into(),
            };
            builder.warn(format!(
                "{cause}. The {folded_calls} calls with later labels are folded into one row for \
                 each site, `{FOLDED}`; the totals are exact. To get a row for each sort of work, \
                 leave counters out of labels."
            ));
        }
        if lost_calls > 0 {
            builder.profile.leave_out(
                Lack::Launches,
                format!(
                    "There was no room for {lost_calls} calls from new sites, which are missing."
                ),
            );
        }
    }
}

impl ProcessSum {
    /// Adds a process that started `delay_ns` after the instant from which the trace counts.
    pub fn add(
        &mut self,
        stored: &Stored,
        recording: &Recording,
        delay_ns: u64,
        adding: Adding,
        namer: &mut Namer,
    ) {
        let killed_ns = adding
            .killed_ns
            .map(|ns| recording.paused_since_ns.unwrap_or(ns).saturating_sub(recording.paused_ns));
        let end_ns = killed_ns.unwrap_or(recording.end_ns);
        let mut process =
            process::add(recording, end_ns, &mut self.builder, &mut self.facts.oddities, namer);
        if adding.keeps_trace && recording.is_traced {
            process.add_trace(stored, delay_ns);
        }
        let (shares, threads) = (process.shares.into_iter().collect(), process.threads);
        self.facts.lives.add(recording, end_ns, shares, threads, process.lead_times);
        self.facts.absorb(ProcessFacts {
            last: (recording.is_hooked, end_ns),
            ..ProcessFacts::of(recording)
        });
    }

    pub fn absorb(&mut self, other: ProcessSum) {
        let mut part = other.builder.finish();
        let nodes = self.builder.add_tree(&mut part);
        if let Some(mut trace) = part.trace {
            trace.renumber(&nodes);
            self.builder.profile.trace.get_or_insert_default().append(trace);
        }
        self.builder.profile.devices.append(&mut part.devices);
        part.memory.into_iter().for_each(|(space, memory)| self.builder.add_memory(space, memory));
        self.builder.profile.holdings.absorb(part.holdings, 0);
        self.builder.profile.metadata.append(&mut part.metadata);
        part.warnings.into_iter().for_each(|warning| self.builder.warn(warning));
        self.builder.profile.omissions.absorb(part.omissions);
        self.builder.profile.peaks.absorb(part.peaks);
        self.facts.absorb(other.facts);
    }

    /// `origin_unix_ns` is the time of day from which the trace counts, unless it started paused.
    pub fn finish(self, run: Option<Supervised>, origin_unix_ns: u64) -> Profile {
        let ProcessSum { mut builder, facts } = self;
        facts.tell(&mut builder);
        let mut profile = builder.finish();
        let first_ns = facts.first.as_ref().map_or(0, |first| first.start_ns);
        let (start_ns, end_ns) =
            run.map_or((first_ns, facts.last.1), |run| (run.start_ns, run.end_ns));
        let warm_until_ns = run.and_then(|run| run.warm_until_ns).map(|ns| ns.min(end_ns));
        let left_out = |pauses: &Pauses| {
            // One that ended during a timed warm-up says nothing of what came after that.
            let until_ns = warm_until_ns.filter(|_| pauses.never_resumed()).unwrap_or(end_ns);
            let last =
                pauses.since_ns.zip(run).map_or(0, |(since, _)| until_ns.saturating_sub(since));
            let before = pauses.from_start_ns.map_or(0, |ns| ns.saturating_sub(start_ns));
            pauses.over_ns.saturating_add(last).saturating_add(before)
        };
        // A process whose first hook comes after the warm-up does not know that there was one.
        let is_unknown = facts.pauses.iter().all(|it| it.from_start_ns.is_none());
        let warm_up_ns = warm_until_ns.filter(|_| is_unknown).map(|ns| ns.saturating_sub(start_ns));
        let paused_ns = facts.pauses.iter().map(left_out).chain(warm_up_ns).max().unwrap_or(0);
        // A recording's own end leaves its pauses out already.
        let wall_ns = end_ns.saturating_sub(start_ns).saturating_sub(run.map_or(0, |_| paused_ns));
        (profile.wall_ns, profile.paused_ns) =
            (Some(wall_ns), (paused_ns > 0).then_some(paused_ns));
        profile.workers = facts.lives.workers(wall_ns);
        if let Some(First { resumed_unix_ns, command, .. }) = facts.first {
            profile.command = command;
            profile.trace_start_unix_ns =
                profile.trace.as_ref().map(|_| resumed_unix_ns.unwrap_or(origin_unix_ns));
        }
        profile
    }
}
