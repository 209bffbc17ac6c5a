//! Finds where a line of candidates turns from good to bad.

use super::ledger::{CONFIDENCE, Halt, TrialLedger};
use super::odds::{Posterior, Score};
use super::trial::Candidate;
use super::{End, Error, TrialVerdict};

/// How sure the search has to be that the two ends behave alike, to give up.
const GIVE_UP: f64 = 0.9;

/// Two places on a line. Whatever lies between them was skipped.
#[derive(Debug, Clone, Copy)]
pub(super) struct Boundary {
    pub good: usize,
    pub bad: usize,
    /// With a flaky test, the probability that this is the place.
    pub confidence: Option<f64>,
}

/// The trials that halving takes to close a gap.
pub(super) fn halvings(gap: usize) -> usize {
    gap.next_power_of_two().ilog2() as usize
}

/// Checks both ends of a line, then searches between them.
pub(super) fn find(ledger: &mut TrialLedger, line: &[Candidate]) -> Result<Boundary, Halt> {
    if ledger.is_flaky {
        return find_by_odds(ledger, line);
    }
    let last = line.len() - 1;
    for (at, end, expected) in
        [(0, End::Good, TrialVerdict::Good), (last, End::Bad, TrialVerdict::Bad)]
    {
        let verdict = ledger.judge(&line[at], halvings(last) + usize::from(at == 0))?;
        if verdict != expected {
            // The user has seen otherwise, so the test may be flaky.
            for left in (0..2).rev().filter(|_| verdict != TrialVerdict::Skip) {
                ledger.try_once(&line[at], left)?;
            }
            return Err(wrong_end(ledger, &line[at], end, verdict));
        }
    }
    let (good, bad) = halve(ledger, line, 0, last)?;
    Ok(Boundary { good, bad, confidence: None })
}

fn wrong_end(ledger: &TrialLedger, candidate: &Candidate, end: End, verdict: TrialVerdict) -> Halt {
    let (note, log) =
        ledger.tally(candidate).last.map(|last| (last.note, last.log)).unwrap_or_default();
    Error::WrongEnd { end, candidate: candidate.label.clone(), verdict, note, log }.into()
}

/// Narrows two places with different verdicts until only skips lie between them.
pub(super) fn halve(
    ledger: &mut TrialLedger,
    line: &[Candidate],
    mut low: usize,
    mut high: usize,
) -> Result<(usize, usize), Halt> {
    let low_verdict = ledger.judge(&line[low], 0)?;
    let mut skipped: Vec<usize> = Vec::new();
    loop {
        // Skips come in runs, so the next try is as far from them as can be.
        let marks: Vec<usize> =
            (low..=high).filter(|at| [low, high].contains(at) || skipped.contains(at)).collect();
        let widest =
            marks.windows(2).max_by_key(|gap| gap[1] - gap[0]).filter(|gap| gap[1] - gap[0] > 1);
        let Some(middle) = widest.map(|gap| gap[0].midpoint(gap[1])) else {
            return Ok((low, high));
        };
        match ledger.judge(&line[middle], halvings(high - low) - 1)? {
            TrialVerdict::Skip => skipped.push(middle),
            verdict if verdict == low_verdict => low = middle,
            _ => high = middle,
        }
    }
}

/// Tries whichever candidate is expected to tell most, until one place is all but certain.
fn find_by_odds(ledger: &mut TrialLedger, line: &[Candidate]) -> Result<Boundary, Halt> {
    let last = line.len() - 1;
    let mut budget = 60 + 20 * halvings(last);
    let mut tallies: Vec<_> = line.iter().map(|candidate| ledger.tally(candidate)).collect();
    loop {
        let ends = [(0, End::Good), (last, End::Bad)];
        if let Some((at, end)) = ends.into_iter().find(|&(at, _)| tallies[at].is_skipped()) {
            return Err(wrong_end(ledger, &line[at], end, TrialVerdict::Skip));
        }
        let scores: Vec<Score> = tallies.iter().map(|tally| tally.score).collect();
        let posterior = Posterior::new(&scores);
        if posterior.ends_alike() >= GIVE_UP || budget == 0 && posterior.ends_alike() > 0.5 {
            let shown = |at: usize| {
                let Score { passes, failures } = scores[at];
                format!("{} failed {failures} of {} trials", line[at].label, passes + failures)
            };
            return Err(Error::EndsAlike { good: shown(0), bad: shown(last) }.into());
        }
        let open: Vec<usize> = (0..=last).filter(|&at| !tallies[at].is_skipped()).collect();
        let places =
            open.windows(2).map(|pair| (posterior.between(pair[0], pair[1]), pair[0], pair[1]));
        let (chance, good, bad) =
            places.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, 0, last));
        if chance >= CONFIDENCE || budget == 0 {
            ledger.rates = posterior.rates();
            if chance >= CONFIDENCE {
                ledger.settle(&line[good], TrialVerdict::Good);
                ledger.settle(&line[bad], TrialVerdict::Bad);
            }
            return Ok(Boundary { good, bad, confidence: Some(chance) });
        }
        let information = posterior.information();
        let best = open
            .iter()
            .copied()
            .max_by(|&a, &b| information[a].total_cmp(&information[b]))
            .unwrap_or(0);
        let next = match (scores[0].passes, scores[last].failures) {
            (0, _) if scores[0].failures <= scores[last].failures + scores[last].passes => 0,
            (_, 0) => last,
            _ => best,
        };
        // A trial gives about a third of a bit, and the odds have to rise to 99 to 1.
        let bits = (CONFIDENCE / (1.0 - CONFIDENCE) * (1.0 - chance) / chance).log2();
        budget -= 1;
        ledger.try_once(&line[next], ((2.5 * bits) as usize).min(budget))?;
        tallies[next] = ledger.tally(&line[next]);
    }
}
