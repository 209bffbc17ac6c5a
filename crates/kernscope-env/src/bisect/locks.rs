//! A good lock file and a bad one, and the states between them.

use std::rc::Rc;

use super::finding::FoundCulprit;
use super::trial::Candidate;
use super::{Culprit, suspects};
use crate::install::Lock;
use crate::{Diff, Ecosystem, Environment, LockFile, Package};

pub(super) struct Locks<'a> {
    pub good: &'a Rc<Lock>,
    pub bad: &'a Rc<Lock>,
    pub suspects: Vec<String>,
}

impl Locks<'_> {
    /// The good lock file with `names` as the bad one has them.
    pub fn mixed(&self, names: &[String]) -> Candidate {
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

    pub fn release_before(&self, name: &str) -> Option<&Package> {
        suspects::only_in(self.good, self.bad, name)
            .pop()
            .filter(|old| old.version.is_some() && !old.origin.is_unpublished())
    }

    /// The finding for a change that has no versions inside it.
    pub fn whole_change(&self, name: &str) -> FoundCulprit {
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
        FoundCulprit { culprit, package: package.cloned(), is_backwards: false, installed: None }
    }
}
