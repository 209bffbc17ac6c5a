//! The search between two lock files: first for the packages, then within each.

use std::rc::Rc;

use super::ledger::Halt;
use super::line::Line;
use super::minimise::minimise;
use super::search::{Finding, Search};
use super::trial::Candidate;
use super::{Confirmation, Culprit, Error, Step, Verdict, boundary, suspects};
use crate::install::Lock;
use crate::{Diff, Ecosystem, Environment, LockFile, Package};

impl Search<'_> {
    /// Searches between two lock files, and again for as long as the rest is still bad.
    pub fn between(&mut self, good: &Rc<Lock>, bad: &Rc<Lock>) -> Result<Vec<Finding>, Halt> {
        let locks = Locks { good, bad, suspects: suspects::between(good, bad) };
        let mut rest = locks.suspects.clone();
        self.announce(Step::Packages { count: rest.len() }, 2 * boundary::halvings(rest.len()) + 4);
        boundary::find(&mut self.ledger, &[locks.mixed(&[]), locks.mixed(&rest)])?;
        let mut findings = Vec::new();
        for cause in 1.. {
            self.ledger.reserve = 4;
            let set = minimise(rest.clone(), |subset, left| {
                self.ledger.judge(&locks.mixed(subset), left)
            })?;
            let mut found = self.within(&locks, &set)?;
            rest.retain(|name| !set.contains(name));
            self.announce(Step::Confirm, 0);
            let reverted = self.ledger.judge(&locks.mixed(&rest), 0)?;
            for Finding { culprit, .. } in &mut found {
                culprit.cause = cause;
                if culprit.confirmation == Confirmation::Unsure && culprit.confidence.is_none() {
                    let is_needed = |name: &String| {
                        self.ledger.known(&locks.mixed(&all_but(&set, name))) == Some(Verdict::Good)
                    };
                    culprit.confirmation = if set.iter().all(is_needed) {
                        Confirmation::Confirmed
                    } else {
                        Confirmation::Tied
                    };
                }
            }
            findings.extend(found);
            if reverted != Verdict::Bad || rest.is_empty() {
                break;
            }
            self.announce(Step::Packages { count: rest.len() }, 4);
        }
        Ok(findings)
    }

    /// Searches the versions of each package of a smallest bad set.
    fn within(&mut self, locks: &Locks, set: &[String]) -> Result<Vec<Finding>, Halt> {
        let mut needed = set.to_vec();
        let mut findings: Vec<(&String, Finding)> = Vec::new();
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
    ) -> Result<Option<Line>, Halt> {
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
        let mut line = Line::of_releases(old.clone(), base, releases, [&good, &bad]);
        // The ends have been tried already, as mixtures.
        let without = locks.mixed(&all_but(set, name));
        let is_tried = self.ledger.known(&without) == Some(Verdict::Good);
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

struct Locks<'a> {
    good: &'a Rc<Lock>,
    bad: &'a Rc<Lock>,
    suspects: Vec<String>,
}

impl Locks<'_> {
    /// The good lock file with `names` as the bad one has them.
    fn mixed(&self, names: &[String]) -> Candidate {
        let plain = |label: &str, lock: &Rc<Lock>| Candidate {
            label: label.to_owned(),
            lock: Some(lock.clone()),
            ..Candidate::default()
        };
        let others: Vec<&str> =
            self.suspects.iter().filter(|name| !names.contains(name)).map(String::as_str).collect();
        let label = match (names.len(), others.len()) {
            (0, _) => return plain("the good lock", self.good),
            (_, 0) => return plain("the bad lock", self.bad),
            (..=3, _) => format!("only {} changed", names.join(", ")),
            (_, ..=3) => format!("all but {} changed", others.join(", ")),
            (count, _) => {
                format!("{count} packages changed, from {} to {}", names[0], names[count - 1])
            }
        };
        Candidate { graft: Some((self.bad.clone(), names.to_vec())), ..plain(&label, self.good) }
    }

    fn release_before(&self, name: &str) -> Option<&Package> {
        suspects::only_in(self.good, self.bad, name)
            .pop()
            .filter(|old| old.version.is_some() && !old.origin.is_unpublished())
    }

    /// The finding for a change that has no versions inside it.
    fn whole_change(&self, name: &str) -> Finding {
        let side = |lock: &Lock, ecosystem: Ecosystem| Environment {
            packages: lock.copies(name).into_iter().cloned().collect(),
            locks: vec![LockFile { ecosystem, file: String::new() }],
            ..Environment::default()
        };
        let any = self.good.packages.first().or(self.bad.packages.first());
        let change = any.and_then(|&Package { ecosystem, .. }| {
            Diff::between(&side(self.good, ecosystem), &side(self.bad, ecosystem)).packages.pop()
        });
        let (last_good, first_bad) =
            change.map(|change| (change.before, change.after)).unwrap_or_default();
        let culprit =
            Culprit { package: Some(name.to_owned()), last_good, first_bad, ..Culprit::default() };
        // A pin on the version cannot tell two builds of that version apart.
        let package =
            self.release_before(name).filter(|old| !self.bad.has_release(name, &old.label()));
        Finding { culprit, package: package.cloned(), is_backwards: false, installed: None }
    }
}
