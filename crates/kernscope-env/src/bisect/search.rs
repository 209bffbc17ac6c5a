//! The procedure: check the ends, find the packages, find the versions, confirm, look for a fix.

use std::rc::Rc;

use super::boundary::{self, Boundary};
use super::commits::CommitSearch;
use super::finding::FoundCulprit;
use super::later::Later;
use super::ledger::{CONFIDENCE, Halt, TrialLedger};
use super::line::VersionLine;
use super::locks::Locks;
use super::minimise::minimise;
use super::range::CommitRange;
use super::trial::Candidate;
use super::{Confirmation, Culprit, Error, SearchEvent, SearchStep, TrialVerdict, suspects};
use crate::install::Lock;
use crate::pin::Stretch;
use crate::{Package, dotted};

/// What is asked.
pub(super) enum Quest {
    Versions(Box<VersionLine>),
    Locks { good: Rc<Lock>, bad: Rc<Lock> },
    Commits { range: Rc<CommitRange>, installs: bool },
}

pub(super) struct Search<'a> {
    pub ledger: TrialLedger<'a>,
    pub warnings: Vec<String>,
    /// How many trials it had taken when the last culprit was named and confirmed.
    pub trials_to_culprit: usize,
    /// The trials spent on looking for fixes.
    surveying: usize,
}

impl<'a> Search<'a> {
    pub fn new(ledger: TrialLedger<'a>) -> Self {
        Search { ledger, warnings: Vec::new(), trials_to_culprit: 0, surveying: 0 }
    }

    pub fn run(&mut self, quest: &Quest) -> Result<Vec<FoundCulprit>, Error> {
        loop {
            self.warnings.clear();
            let found = match quest {
                Quest::Versions(line) => self.along(line, true),
                Quest::Locks { good, bad } => self.between(good, bad),
                Quest::Commits { range, installs } => self.among_commits(range, *installs),
            };
            self.trials_to_culprit = self.ledger.records.len() - self.surveying;
            match found {
                Ok(findings) => return Ok(findings),
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Disagreed) => self.announce(SearchStep::Flaky, 0),
            }
        }
    }

    fn announce(&mut self, step: SearchStep, reserve: usize) {
        self.ledger.reserve = reserve;
        (self.ledger.observer)(SearchEvent::Step(step));
    }

    fn installed(&self, candidate: &Candidate) -> Option<Rc<Lock>> {
        self.ledger.tally(candidate).last?.lock
    }

    /// Searches one line. With `may_widen`, a culprit that only dragged the real one along gives
    /// way to a search among all that moved.
    fn along(&mut self, line: &VersionLine, may_widen: bool) -> Result<Vec<FoundCulprit>, Halt> {
        let name = line.package.as_ref().map(|package| package.name.as_str());
        self.announce(SearchStep::Versions { package: name, count: line.bad_end + 1 }, 2);
        let mut place = boundary::find(&mut self.ledger, &line.candidates[..=line.bad_end])?;
        let named_at = self.ledger.records.len();
        place = self.before_backport(line, place)?;
        let has_spare_trial = self.ledger.records.len() == named_at;

        self.announce(SearchStep::Confirm, 0);
        let (good, bad) = (&line.candidates[place.good], &line.candidates[place.bad]);
        let locks = self.installed(good).zip(self.installed(bad));
        let mut moved =
            locks.as_ref().map(|(good, bad)| suspects::replaced(good, bad)).unwrap_or_default();
        moved.retain(|key| line.package.as_ref().is_none_or(|package| package.key() != *key));
        let reverted = self.revert(line, place, &moved)?;
        if let (TrialVerdict::Bad, true, Some((good, bad))) = (reverted, may_widen, &locks) {
            let (name, version) = (name.unwrap_or_default(), &line.versions[place.bad]);
            self.warnings.push(format!(
                "{name} {version} is not at fault by itself: it brings other versions of {}.",
                moved.join(", ")
            ));
            return self.between(good, bad);
        }
        if has_spare_trial && !self.ledger.is_flaky {
            self.ledger.try_once(bad, 0)?;
        }
        let is_sure = place.confidence.is_none_or(|confidence| confidence >= CONFIDENCE);
        let confirmation = match reverted {
            _ if !is_sure => Confirmation::Unsure,
            TrialVerdict::Good => Confirmation::Confirmed,
            TrialVerdict::Skip => Confirmation::Tied,
            TrialVerdict::Bad => Confirmation::NotAlone,
        };
        let skipped = line.versions[place.good + 1..place.bad].to_vec();
        let mut later = if is_sure { self.survey(line, place.bad)? } else { Vec::new() };
        later
            .first_mut()
            .into_iter()
            .for_each(|bad| drop(bad.versions.splice(..0, skipped.clone())));
        let culprit = Culprit {
            package: name.map(str::to_owned),
            last_good: Some(line.versions[place.good].clone()),
            first_bad: Some(line.versions[place.bad].clone()),
            skipped,
            confidence: place.confidence,
            confirmation,
            moved_with_it: moved,
            fixed_in: later
                .iter()
                .filter(|stretch| stretch.good)
                .map(|stretch| stretch.first().to_owned())
                .collect(),
            later,
            ..Culprit::default()
        };
        let installed = locks.map(|(_, bad)| bad);
        // Without a lock file, only an install tells a Julia package's UUID.
        let package = line.package.clone().map(|package| {
            let id =
                installed.as_ref().and_then(|lock| lock.copies(&package.key()).first()?.id.clone());
            Package { id, ..package }
        });
        Ok(vec![FoundCulprit { culprit, package, is_backwards: line.is_backwards, installed }])
    }

    /// The last release of a series may be good only because the fix was backported to it.
    fn before_backport(&mut self, line: &VersionLine, place: Boundary) -> Result<Boundary, Halt> {
        let series = |at: usize| dotted::series(&line.versions[at]);
        let ends_series = place.good > 1
            && series(place.good) != series(place.bad)
            && series(place.good) == series(place.good - 1);
        if ends_series
            && self.ledger.judge(&line.candidates[place.good - 1], 0)? == TrialVerdict::Bad
        {
            let earlier = boundary::find(&mut self.ledger, &line.candidates[..place.good])?;
            return self.before_backport(line, earlier);
        }
        Ok(place)
    }

    /// The verdict on the first bad state with only the culprit taken back.
    fn revert(
        &mut self,
        line: &VersionLine,
        place: Boundary,
        moved: &[String],
    ) -> Result<TrialVerdict, Halt> {
        let good = &line.candidates[place.good];
        if let Some(package) = line.package.as_ref().filter(|_| !moved.is_empty()) {
            let version = &line.versions[place.good];
            let alone = Candidate {
                label: format!(
                    "{} {version}, with the rest as under {}",
                    package.name, line.versions[place.bad]
                ),
                lock: self.installed(&line.candidates[place.bad]),
                graft: None,
                package: Some(package.key()),
                version: Some(version.clone()),
                alone: true,
                revision: None,
            };
            return self.ledger.judge(&alone, 1);
        }
        // Nothing else moved, so that state is the last good one. A flaky search has repeated it.
        if !self.ledger.is_flaky {
            self.ledger.try_once(good, 1)?;
        }
        Ok(TrialVerdict::Good)
    }

    fn survey(&mut self, line: &VersionLine, first_bad: usize) -> Result<Vec<Stretch>, Halt> {
        if line.is_backwards {
            return Ok(Vec::new());
        }
        self.announce(SearchStep::Later, 0);
        let before = self.ledger.records.len();
        let later = Later {
            versions: &line.versions[first_bad..],
            line: &line.candidates[first_bad..],
            bad_end: line.bad_end - first_bad,
        };
        self.ledger.settle(&line.candidates[line.bad_end], TrialVerdict::Bad);
        let stretches = later.survey(&mut self.ledger);
        self.surveying += self.ledger.records.len() - before;
        stretches
    }

    /// Finds the commit, and goes on into the submodule or the packages that it changed.
    fn among_commits(
        &mut self,
        range: &CommitRange,
        installs: bool,
    ) -> Result<Vec<FoundCulprit>, Halt> {
        let search = CommitSearch::of(range);
        let commit = search.find(&mut self.ledger, &range.good, &range.bad)?;
        let is_exact = commit.skipped.is_empty() && commit.confirmation == Confirmation::Confirmed;
        let ends = commit.last_good.clone().zip(commit.first_bad.clone()).filter(|_| is_exact);
        let mut found = vec![FoundCulprit::from(commit)];
        let Some((good, bad)) = ends else { return Ok(found) };
        if let Some(inner) = search.in_submodules(&mut self.ledger, [&good, &bad])? {
            found.push(inner.into());
        } else if let Some([old, new]) = range.changed_locks(&good, &bad).filter(|_| installs) {
            self.ledger.trial.stay_at(&bad, suspects::between(&old, &new));
            match self.between(&old, &new) {
                Err(Halt::Failed(error @ (Error::WrongEnd { .. } | Error::EndsAlike { .. }))) => {
                    self.warnings.push(format!(
                        "The commit changes the lock file too, but no package was found to be at \
                         fault. With the commit's source, {error}."
                    ));
                }
                packages => found.extend(packages?),
            }
        }
        Ok(found)
    }

    /// Searches between two lock files, and again for as long as the rest is still bad.
    fn between(&mut self, good: &Rc<Lock>, bad: &Rc<Lock>) -> Result<Vec<FoundCulprit>, Halt> {
        let locks = Locks { good, bad, suspects: suspects::between(good, bad) };
        let mut rest = locks.suspects.clone();
        self.announce(
            SearchStep::Packages { count: rest.len() },
            2 * boundary::halvings(rest.len()) + 4,
        );
        boundary::find(&mut self.ledger, &[locks.mixed(&[]), locks.mixed(&rest)])?;
        let mut findings = Vec::new();
        for cause in 1.. {
            self.ledger.reserve = 4;
            let set = minimise(rest.clone(), |subset, left| {
                self.ledger.judge(&locks.mixed(subset), left)
            })?;
            let mut found = self.within(&locks, &set)?;
            rest.retain(|name| !set.contains(name));
            self.announce(SearchStep::Confirm, 0);
            let reverted = self.ledger.judge(&locks.mixed(&rest), 0)?;
            for FoundCulprit { culprit, .. } in &mut found {
                culprit.cause = cause;
                if culprit.confirmation == Confirmation::Unsure && culprit.confidence.is_none() {
                    let is_needed = |name: &String| {
                        self.ledger.known(&locks.mixed(&all_but(&set, name)))
                            == Some(TrialVerdict::Good)
                    };
                    culprit.confirmation = if set.iter().all(is_needed) {
                        Confirmation::Confirmed
                    } else {
                        Confirmation::Tied
                    };
                }
            }
            findings.extend(found);
            if reverted != TrialVerdict::Bad || rest.is_empty() {
                break;
            }
            self.announce(SearchStep::Packages { count: rest.len() }, 4);
        }
        Ok(findings)
    }

    /// Searches the versions of each package of a smallest bad set.
    fn within(&mut self, locks: &Locks, set: &[String]) -> Result<Vec<FoundCulprit>, Halt> {
        let mut needed = set.to_vec();
        let mut findings: Vec<(&String, FoundCulprit)> = Vec::new();
        for name in set {
            if !needed.contains(name) {
                continue;
            }
            let line = self.line_within(locks, set, name)?;
            let found = match line.map(|line| self.along(&line, false)).transpose() {
                Err(Halt::Failed(Error::WrongEnd { .. } | Error::EndsAlike { .. })) => None,
                found => found?.and_then(|mut findings| findings.pop()),
            };
            let finding = found.unwrap_or_else(|| locks.whole_change(name));
            // One that is still at its good version when the fault appears only came along.
            let is_changed = |other: &String| {
                finding.installed.as_ref().is_none_or(|installed| {
                    suspects::between(locks.good, installed).contains(other)
                })
            };
            needed.retain(|other| other == name || is_changed(other));
            findings.push((name, finding));
        }
        findings.retain(|(name, _)| needed.contains(name));
        Ok(findings.into_iter().map(|(_, finding)| finding).collect())
    }

    /// Nothing unless the package goes from one release to another.
    fn line_within(
        &mut self,
        locks: &Locks,
        set: &[String],
        name: &str,
    ) -> Result<Option<VersionLine>, Halt> {
        let (Some(old), Some(new)) =
            (locks.release_before(name), suspects::only_in(locks.bad, locks.good, name).pop())
        else {
            return Ok(None);
        };
        let (good, bad) = (old.label(), new.label());
        if new.origin.is_unpublished() || new.version.is_none() || old.has_version(&bad) {
            return Ok(None);
        }
        let base = self.installed(&locks.mixed(set));
        let oldest = std::cmp::min_by(&good, &bad, |a, b| old.ecosystem.compare(a, b));
        let releases = match self.ledger.trial.releases(base.as_deref(), name, oldest) {
            Err(error @ Error::NoReleases { .. }) => {
                self.warnings
                    .push(format!("Releases between {good} and {bad} were not tried: {error}."));
                Vec::new()
            }
            releases => releases?,
        };
        let mut line = VersionLine::of_releases(old.clone(), base, releases, [&good, &bad]);
        // The ends have been tried already, as mixtures.
        let without = locks.mixed(&all_but(set, name));
        let is_tried = self.ledger.known(&without) == Some(TrialVerdict::Good);
        for (at, mixture) in
            [(line.bad_end, locks.mixed(set))].into_iter().chain(is_tried.then_some((0, without)))
        {
            line.candidates[at] = Candidate { label: line.candidates[at].label.clone(), ..mixture };
        }
        Ok(Some(line))
    }
}

fn all_but(set: &[String], name: &str) -> Vec<String> {
    set.iter().filter(|other| *other != name).cloned().collect()
}
