//! Tells ranks apart among the recordings of one folder, as when a script has started the launcher.

use std::collections::BTreeMap;
use std::path::Path;

use kernscope_record::read::{Recording, RecordingError, Stored};
use kernscope_record::settings::RANK_KEY;
use serde::{Deserialize, Serialize};

use super::tally::ProcessSum;
use super::{Adding, Namer, Supervised};
use crate::merge;
use crate::model::Profile;

/// The warning of a profile whose ranks were all under one `run`.
pub const ONE_NODE: &str = "The ranks had no `kernscope run` of their own, so any on other nodes are \
    missing. Put `kernscope run -o JOB --` directly before or after the launcher.";

fn rank(recording: &Recording) -> Option<u32> {
    let (_, value) = recording.metadata.iter().find(|(key, _)| *key == RANK_KEY)?;
    str::from_utf8(value).ok()?.parse().ok()
}

/// The instant from which a trace counts, on `CLOCK_MONOTONIC` and as the time of day.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct TraceStart {
    ns: u64,
    unix_ns: u64,
}

/// The processes of a run so far.
#[derive(Default)]
pub struct Tallies {
    pub origin: Option<TraceStart>,
    pub by_rank: BTreeMap<Option<u32>, ProcessSum>,
}

impl Tallies {
    pub fn is_empty(&self) -> bool {
        self.by_rank.is_empty()
    }

    /// Adds the recording at `path`. If it cannot be read, nothing changes.
    pub fn add(
        &mut self,
        path: &Path,
        adding: Adding,
        namer: &mut Namer,
    ) -> Result<(), RecordingError> {
        let stored = Stored::open(path)?.with_records()?;
        let recording = stored.parse()?;
        let origin = *self.origin.get_or_insert_with(|| {
            let ns = adding.run_start_ns.unwrap_or(recording.start_ns);
            let unix_ns =
                recording.start_unix_ns.saturating_sub(recording.start_ns.saturating_sub(ns));
            TraceStart { ns, unix_ns }
        });
        let rank = rank(&recording);
        let delay_ns = match rank {
            _ if recording.started_paused => 0,
            // Ranks may be on several nodes, which share only the time of day.
            Some(_) => recording.start_unix_ns.saturating_sub(origin.unix_ns),
            None => recording.start_ns.saturating_sub(origin.ns),
        };
        self.by_rank.entry(rank).or_default().add(&stored, &recording, delay_ns, adding, namer);
        Ok(())
    }

    pub fn finish(mut self, run: Option<Supervised>) -> Profile {
        let start_unix_ns = self.origin.unwrap_or_default().unix_ns;
        // A script's other programs go with the first rank.
        if self.by_rank.len() > 1
            && let Some(mut others) = self.by_rank.remove(&None)
            && let Some(first) = self.by_rank.values_mut().next()
        {
            others.absorb(std::mem::take(first));
            *first = others;
        }
        if self.by_rank.len() <= 1 {
            let (rank, tally) = self.by_rank.pop_first().unwrap_or_default();
            let mut profile = tally.finish(run, start_unix_ns);
            profile.warnings.extend((rank.is_some() && run.is_some()).then(|| ONE_NODE.into()));
            return profile;
        }
        let mut profile = merge::sum(self.by_rank.into_iter().map(|(rank, tally)| {
            let mut profile = tally.finish(None, start_unix_ns);
            merge::count_from(&mut profile, start_unix_ns);
            merge::number_rank(&mut profile, rank);
            profile
        }));
        if let Some(run) = run {
            let wall_ns = run.end_ns.saturating_sub(run.start_ns);
            profile.wall_ns = Some(wall_ns.saturating_sub(profile.paused_ns.unwrap_or(0)));
            profile.warnings.push(ONE_NODE.into());
        }
        profile
    }
}
