//! Finds the commit that is bad while all its parents are good.
//!
//! The search halves the line of first parents. If it ends on a merge whose other parent is bad too,
//! it goes on along that branch. So the unfinished commits of innocent branches are never tried.

use super::boundary;
use super::ledger::{CONFIDENCE, Halt, TrialLedger};
use super::range::{self, CommitRange, Walk};
use super::trial::Candidate;
use super::{Confirmation, Culprit, Error, SearchEvent, SearchStep, TrialVerdict};
use crate::git::{self, Repository};
use crate::scratch::Revision;

/// The commits of the project, or of one of its submodules.
pub(super) struct CommitSearch<'a> {
    repository: &'a Repository,
    /// For a submodule: the project's commit, and the submodule's path.
    within: Option<(&'a str, &'a str)>,
}

/// Two commits with no good or bad one between them.
struct Narrowed {
    good: String,
    bad: String,
    confidence: Option<f64>,
}

impl<'a> CommitSearch<'a> {
    pub fn of(range: &'a CommitRange) -> Self {
        CommitSearch { repository: &range.repository, within: None }
    }

    fn candidate(&self, hash: &str) -> Candidate {
        let (label, revision) = match self.within {
            None => (git::short(hash).into(), Revision { commit: hash.into(), submodule: None }),
            Some((commit, path)) => (
                format!("{path} at {}", git::short(hash)),
                Revision { commit: commit.into(), submodule: Some((path.into(), hash.into())) },
            ),
        };
        Candidate { label, revision: Some(revision), ..Candidate::default() }
    }

    pub fn find(&self, ledger: &mut TrialLedger, good: &str, bad: &str) -> Result<Culprit, Halt> {
        let mut goods = vec![good.to_owned()];
        let count = range::between(self.repository, &goods, bad, Walk::AllParents).len();
        let submodule = self.within.map(|(_, path)| path);
        ledger.reserve = 2;
        (ledger.observer)(SearchEvent::Step(SearchStep::Commits { submodule, count }));
        let mut place = self.along(ledger, &mut goods, bad, None)?;
        while let Some(earlier) = self.in_a_parent(ledger, &mut goods, &mut place)? {
            place = earlier;
        }

        (ledger.observer)(SearchEvent::Step(SearchStep::Confirm));
        ledger.reserve = 0;
        for (left, hash) in [(1, &place.good), (0, &place.bad)] {
            if !ledger.is_flaky {
                ledger.try_once(&self.candidate(hash), left)?;
            }
        }
        let mut skipped = range::between(self.repository, &goods, &place.bad, Walk::AllParents);
        skipped.pop();
        let is_sure = place.confidence.is_none_or(|confidence| confidence >= CONFIDENCE);
        let subject = self.repository.subjects(&[&place.bad]).remove(&place.bad);
        Ok(Culprit {
            submodule: submodule.map(String::from),
            subject: Some(subject.unwrap_or_default()),
            is_merge: range::parents(self.repository, &place.bad).len() > 1,
            last_good: Some(place.good),
            first_bad: Some(place.bad),
            skipped,
            confidence: place.confidence,
            confirmation: if is_sure { Confirmation::Confirmed } else { Confirmation::Unsure },
            ..Culprit::default()
        })
    }

    /// Halves the line from the latest of `goods` to `tip`, and on to the `merge` of that.
    fn along(
        &self,
        ledger: &mut TrialLedger,
        goods: &mut Vec<String>,
        tip: &str,
        merge: Option<&str>,
    ) -> Result<Narrowed, Halt> {
        let mut hashes = Vec::from_iter(goods.last().cloned());
        hashes.extend(range::between(self.repository, goods, tip, Walk::FirstParents));
        hashes.extend(merge.map(String::from));
        let line: Vec<Candidate> = hashes.iter().map(|hash| self.candidate(hash)).collect();
        let found = boundary::find(ledger, &line)?;
        let (good, bad) = (hashes[found.good].clone(), hashes[found.bad].clone());
        goods.push(good.clone());
        Ok(Narrowed { good, bad, confidence: found.confidence })
    }

    /// An earlier place, if a parent of the bad commit leads to one.
    fn in_a_parent(
        &self,
        ledger: &mut TrialLedger,
        goods: &mut Vec<String>,
        place: &mut Narrowed,
    ) -> Result<Option<Narrowed>, Halt> {
        for (at, parent) in range::parents(self.repository, &place.bad).iter().enumerate() {
            let is_in_goods =
                range::between(self.repository, goods, parent, Walk::FirstParents).is_empty();
            // The first parent was on the line, unless the branch forks from before its good end.
            if *parent == place.good || at == 0 && !is_in_goods {
                continue;
            }
            match ledger.judge(&self.candidate(parent), 0)? {
                TrialVerdict::Good => {
                    goods.push(parent.clone());
                    if at == 0 {
                        place.good = parent.clone();
                    }
                }
                TrialVerdict::Bad if is_in_goods => return Err(fixed_later(parent, place).into()),
                TrialVerdict::Bad => return self.along(ledger, goods, parent, None).map(Some),
                TrialVerdict::Skip if is_in_goods => {}
                TrialVerdict::Skip => {
                    let found = self.along(ledger, goods, parent, Some(&place.bad))?;
                    if found.bad != place.bad {
                        return Ok(Some(found));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Goes on into a submodule, if the culprit is bad only by moving that on.
    pub fn in_submodules(
        &self,
        ledger: &mut TrialLedger,
        [good, bad]: [&str; 2],
    ) -> Result<Option<Culprit>, Halt> {
        let before = self.repository.submodules(good);
        for (path, new) in self.repository.submodules(bad) {
            let old = before.iter().find(|it| it.0 == path && it.1 != new).map(|it| &it.1);
            let Some((old, repository)) = old.zip(self.repository.submodule(bad, &path)) else {
                continue;
            };
            let inner = CommitSearch { repository: &repository, within: Some((bad, &path)) };
            let goods = std::slice::from_ref(old);
            let is_forward = !range::between(&repository, goods, &new, Walk::AllParents).is_empty();
            if is_forward && ledger.judge(&inner.candidate(old), 0)? == TrialVerdict::Good {
                return inner.find(ledger, old, &new).map(Some);
            }
        }
        Ok(None)
    }
}

fn fixed_later(fork: &str, place: &Narrowed) -> Error {
    let (fork, good) = (git::short(fork), git::short(&place.good));
    Error::Setup(format!(
        "{fork} is bad, though {good} comes after it and is good. So the fault is older than both, \
         and the branch of {} lacks its fix; start from a good commit before {fork}",
        git::short(&place.bad)
    ))
}
