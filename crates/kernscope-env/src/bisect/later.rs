//! Looks among the releases after the culprit for the fix.
//!
//! Verdicts are not monotone in version order: a fix is backported to the old series while the
//! next series still starts out bad.

use super::ledger::{Halt, TrialLedger};
use super::trial::Candidate;
use super::{TrialVerdict, boundary};
use crate::dotted;
use crate::pin::Stretch;

/// With no more than this many releases after the bad end, a fix that was lost again is found too.
const FEW: usize = 4;

/// The releases from the first bad one on.
pub(super) struct Later<'a> {
    pub versions: &'a [String],
    pub line: &'a [Candidate],
    /// Where the user's bad end is.
    pub bad_end: usize,
}

impl Later<'_> {
    /// The releases in stretches. One that was not tried is good only between two that are.
    pub fn survey(&self, ledger: &mut TrialLedger) -> Result<Vec<Stretch>, Halt> {
        ledger.settle(&self.line[0], TrialVerdict::Bad);
        ledger.judge(&self.line[self.series_end(0)], 2)?;
        self.try_newest(ledger)?;
        let beyond = self.bad_end + 1..self.line.len();
        for at in beyond.clone().rev() {
            if beyond.len() <= FEW && self.tried(ledger).iter().all(|&(_, is_good)| !is_good) {
                ledger.judge(&self.line[at], 1)?;
            }
        }
        loop {
            let tried = self.tried(ledger);
            for pair in tried.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
                let (low, high) = boundary::halve(ledger, self.line, pair[0].0, pair[1].0)?;
                let next_series = self.line.get(self.series_end(high) + 1);
                let may_be_backport = pair[1].1 && self.series_end(low) >= high;
                if let Some(first) = next_series.filter(|_| may_be_backport) {
                    ledger.judge(first, 1)?;
                }
            }
            if self.tried(ledger) == tried {
                return Ok(self.stretches(&tried));
            }
        }
    }

    /// The last release of the series that the one at `at` belongs to.
    fn series_end(&self, at: usize) -> usize {
        let series = dotted::series(&self.versions[at]);
        at + self.versions[at + 1..]
            .iter()
            .take_while(|version| dotted::series(version) == series)
            .count()
    }

    /// Tries the newest release that installs. Those that need a newer project come last.
    fn try_newest(&self, ledger: &mut TrialLedger) -> Result<(), Halt> {
        let (mut works, mut fails) =
            (self.tried(ledger).last().map_or(0, |last| last.0), self.line.len());
        let mut next = fails - 1;
        while works + 1 < fails {
            match ledger.judge(&self.line[next], boundary::halvings(fails - works))? {
                TrialVerdict::Skip => fails = next,
                _ => works = next,
            }
            next = works.midpoint(fails);
        }
        Ok(())
    }

    /// The places that have a verdict, and whether it is good.
    fn tried(&self, ledger: &TrialLedger) -> Vec<(usize, bool)> {
        let verdicts = self
            .line
            .iter()
            .enumerate()
            .filter_map(|(at, candidate)| Some((at, ledger.known(candidate)?)));
        verdicts
            .filter(|&(_, verdict)| verdict != TrialVerdict::Skip)
            .map(|(at, verdict)| (at, verdict == TrialVerdict::Good))
            .collect()
    }

    fn stretches(&self, tried: &[(usize, bool)]) -> Vec<Stretch> {
        let mut stretches: Vec<Stretch> = Vec::new();
        for at in 0..=tried.last().map_or(0, |last| last.0) {
            let around = [
                tried.iter().rfind(|known| known.0 <= at),
                tried.iter().find(|known| known.0 >= at),
            ];
            let good = around.iter().all(|known| known.is_some_and(|known| known.1));
            match stretches.last_mut() {
                Some(stretch) if stretch.good == good => {
                    stretch.versions.push(self.versions[at].clone())
                }
                _ => stretches.push(Stretch { good, versions: vec![self.versions[at].clone()] }),
            }
        }
        stretches
    }
}
