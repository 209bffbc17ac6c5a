//! All that the trials have shown so far. Every trial goes through here.

use std::collections::HashMap;
use std::time::Instant;

use super::journal::Journal;
use super::odds::{FailureRates, Score};
use super::trial::{Candidate, Trial, TrialOutcome};
use super::{Error, SearchEvent, TrialRecord, TrialVerdict};

/// How sure a search with a flaky test has to be.
pub(super) const CONFIDENCE: f64 = 0.99;
/// The most trials of one candidate that is judged by itself.
const MOST_REPEATS: u32 = 30;

/// Why a step of the search did not finish.
#[derive(Debug)]
pub(super) enum Halt {
    Failed(Error),
    /// Two trials of one candidate disagreed, so all that was taken from single trials is in doubt.
    Disagreed,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Halt::Failed(error)
    }
}

/// The trials of one candidate.
#[derive(Debug, Clone, Default)]
pub(super) struct Trials {
    pub score: Score,
    skips: u32,
    /// The last outcome, preferring one that was no skip.
    pub last: Option<TrialOutcome>,
    settled: Option<TrialVerdict>,
}

impl Trials {
    /// A candidate that has run before may have been skipped by chance, as when a node was down.
    pub fn is_skipped(&self) -> bool {
        self.skips > 3 * (self.score.passes + self.score.failures)
    }
}

pub(super) struct TrialLedger<'a> {
    pub trial: &'a mut dyn Trial,
    pub observer: &'a mut dyn FnMut(SearchEvent),
    pub is_flaky: bool,
    pub rates: FailureRates,
    pub records: Vec<TrialRecord>,
    /// The trials that are expected after the present step.
    pub reserve: usize,
    journal: &'a mut Journal,
    tallies: HashMap<String, Trials>,
}

impl<'a> TrialLedger<'a> {
    pub fn new(
        trial: &'a mut dyn Trial,
        journal: &'a mut Journal,
        observer: &'a mut dyn FnMut(SearchEvent),
        is_flaky: bool,
    ) -> Self {
        let (rates, records, tallies) = Default::default();
        TrialLedger { trial, observer, is_flaky, rates, records, reserve: 0, journal, tallies }
    }

    pub fn tally(&self, candidate: &Candidate) -> Trials {
        self.tallies.get(&candidate.key()).cloned().unwrap_or_default()
    }

    /// Runs one more trial, or replays it. About `left` more will follow in this step.
    pub fn try_once(&mut self, candidate: &Candidate, left: usize) -> Result<TrialVerdict, Halt> {
        let (key, number) = (candidate.key(), self.records.len() + 1);
        let (outcome, duration_ns) = match self.journal.replay(&key) {
            Some(outcome) => (outcome, None),
            None => {
                (self.observer)(SearchEvent::Started {
                    number,
                    candidate: &candidate.label,
                    left: left + self.reserve,
                });
                let started = Instant::now();
                let outcome = self.trial.run(candidate, number)?;
                let duration_ns = started.elapsed().as_nanos() as u64;
                self.journal
                    .record(&key, &candidate.label, &outcome, duration_ns)
                    .map_err(Error::from)?;
                (outcome, Some(duration_ns))
            }
        };
        let TrialOutcome { verdict, note, log, .. } = outcome.clone();
        let record = TrialRecord {
            number,
            candidate: candidate.label.clone(),
            verdict,
            note,
            log,
            duration_ns,
        };
        (self.observer)(SearchEvent::Finished { trial: &record, left: left + self.reserve });
        self.records.push(record);

        let tally = self.tallies.entry(key).or_default();
        match verdict {
            TrialVerdict::Good => tally.score.passes += 1,
            TrialVerdict::Bad => tally.score.failures += 1,
            TrialVerdict::Skip => tally.skips += 1,
        }
        if verdict != TrialVerdict::Skip || tally.last.is_none() {
            tally.last = Some(outcome);
        }
        if !self.is_flaky && tally.score.passes > 0 && tally.score.failures > 0 {
            self.is_flaky = true;
            self.tallies.values_mut().for_each(|tally| tally.settled = None);
            return Err(Halt::Disagreed);
        }
        Ok(verdict)
    }

    /// The verdict on a candidate: one trial's, or with a flaky test as many as it takes. One that
    /// stays in doubt counts as a skip.
    pub fn judge(&mut self, candidate: &Candidate, left: usize) -> Result<TrialVerdict, Halt> {
        loop {
            let tally = self.tally(candidate);
            if let Some(verdict) = tally.settled {
                return Ok(verdict);
            }
            match self.verdict_of(&tally) {
                Some(verdict) => {
                    self.rates.learn(tally.score);
                    self.settle(candidate, verdict);
                }
                None => {
                    _ = self.try_once(candidate, if self.is_flaky { 5 * left + 4 } else { left })?
                }
            }
        }
    }

    pub fn settle(&mut self, candidate: &Candidate, verdict: TrialVerdict) {
        self.tallies.entry(candidate.key()).or_default().settled = Some(verdict);
    }

    /// The verdict that the trials so far bear out, if they bear out one.
    pub fn known(&self, candidate: &Candidate) -> Option<TrialVerdict> {
        let tally = self.tally(candidate);
        tally.settled.or_else(|| self.verdict_of(&tally))
    }

    fn verdict_of(&self, tally: &Trials) -> Option<TrialVerdict> {
        let Score { passes, failures } = tally.score;
        let chance = match self.is_flaky {
            _ if passes + failures == 0 => 0.5,
            true => self.rates.chance_of_bad(tally.score),
            false => f64::from(failures.min(1)),
        };
        match chance {
            CONFIDENCE.. => Some(TrialVerdict::Bad),
            _ if chance <= 1.0 - CONFIDENCE => Some(TrialVerdict::Good),
            _ => (tally.is_skipped() || passes + failures >= MOST_REPEATS)
                .then_some(TrialVerdict::Skip),
        }
    }
}
