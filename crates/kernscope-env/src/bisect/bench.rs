//! Real trials: install in a fresh copy, read back what was installed, then test.

use std::rc::Rc;

use super::range::CommitRange;
use super::test::{Stage, Test};
use super::trial::{Candidate, Trial, TrialOutcome};
use super::{Error, TrialVerdict, suspects};
use crate::Package;
use crate::install::{InstallVariables, Installer, Lock, Request};
use crate::scratch::{Failure, Revision, Scratch};

pub(super) struct Bench<'a> {
    pub scratch: Scratch,
    /// Nothing where the test installs for itself.
    pub installer: Option<Box<dyn Installer>>,
    pub test: &'a mut dyn Test,
    pub freed: Vec<String>,
    pub fills_placeholder: bool,
    pub commits: Option<Rc<CommitRange>>,
    /// The commit of a candidate that names none.
    pub home: Option<Revision>,
    pub build: Option<String>,
}

impl Bench<'_> {
    /// Gives the installer up, and says why, if it cannot install the good commit's packages.
    pub fn try_installer(&mut self, range: &CommitRange) -> Result<Option<String>, Error> {
        let Some(lock) = self.installer.as_ref().and(range.lock_at(&range.good)) else {
            return Ok(None);
        };
        self.scratch.revision = Some(Revision { commit: range.good.clone(), submodule: None });
        let request = Request { lock: Some(&lock), ..Request::default() };
        match self.install(&request).and_then(|_| self.read_back(&request)) {
            Err(Failure::Refused(reason) | Failure::Trouble(reason)) => {
                self.installer = None;
                Ok(Some(reason))
            }
            installed => Ok(installed.map(|_| None)?),
        }
    }

    /// Installs a candidate in a fresh copy, and gives the test's variables.
    fn install(&self, request: &Request) -> Result<InstallVariables, Failure> {
        self.scratch.refresh()?;
        let Some(installer) = &self.installer else { return Ok(Vec::new()) };
        // A release that is locked already installs even if it has been yanked since.
        let is_locked = |&(name, version): &(&str, &str)| {
            request.lock.is_some_and(|lock| lock.has_release(name, version))
        };
        let version = request.version.filter(|asked| !is_locked(asked));
        installer.install(&self.scratch, &Request { version, ..*request })
    }

    /// What is installed, if it is what was asked for.
    fn read_back(&self, request: &Request) -> Result<Option<Rc<Lock>>, Failure> {
        let Some(installer) = &self.installer else { return Ok(None) };
        let installed = installer.read_back(&self.scratch)?;
        match discrepancy(request, &installed) {
            Some(reason) => Err(Failure::Refused(reason)),
            None => Ok(Some(Rc::new(installed))),
        }
    }

    fn attempt(&mut self, candidate: &Candidate) -> Result<TrialOutcome, Error> {
        let skip = |note| TrialOutcome {
            verdict: TrialVerdict::Skip,
            note: Some(note),
            lock: None,
            log: None,
        };
        self.scratch.revision = candidate.revision.clone().or(self.home.clone());
        let of_commit = candidate.revision.as_ref().zip(self.commits.as_ref());
        let of_commit = of_commit.and_then(|(revision, range)| range.lock_at(&revision.commit));
        let request = Request {
            lock: candidate.lock.as_deref().or(of_commit.as_deref()),
            graft: candidate.graft.as_ref().map(|(donor, names)| (&**donor, &names[..])),
            version: candidate.package.as_deref().zip(candidate.version.as_deref()),
            alone: candidate.alone,
            freed: if candidate.revision.is_some() { &[] } else { &self.freed },
        };
        let installed = self.install(&request).and_then(|set| Ok((set, self.read_back(&request)?)));
        let (mut variables, lock) = match installed {
            Err(Failure::Refused(reason)) => return Ok(skip(reason)),
            installed => installed?,
        };
        let described =
            [("KERNSCOPE_PACKAGE", &candidate.package), ("KERNSCOPE_VERSION", &candidate.version)];
        for (name, value) in described {
            variables.extend(value.as_ref().map(|value| (name.into(), value.into())));
        }
        let placeholder = candidate.version.as_deref().filter(|_| self.fills_placeholder);
        let commit = candidate.revision.as_ref().map(Revision::hash);
        let stage = Stage { scratch: &self.scratch, variables, placeholder, commit };
        if let Some(line) = &self.build {
            let mut build = stage.command("sh".as_ref(), &["-c".into(), line.into()]);
            if !stage.run(&mut build, None)?.is_some_and(|status| status.success()) {
                return Ok(skip("it does not build".into()));
            }
        }
        let (verdict, note) = self.test.judge(&stage)?;
        // A test that updates or reinstalls has tested something else.
        Ok(match self.read_back(&request) {
            Err(Failure::Refused(reason)) => skip(format!("after the test, {reason}")),
            _ => TrialOutcome { verdict, note, lock, log: None },
        })
    }
}

/// How `installed` is not what was asked for. Package managers may succeed and do something else.
fn discrepancy(request: &Request, installed: &Lock) -> Option<String> {
    let found = |name: &str| {
        installed.copies(name).into_iter().map(Package::label).collect::<Vec<_>>().join(" and ")
    };
    let wanted = Lock { packages: request.wanted(), ..Lock::default() };
    let mut moved = suspects::replaced(&wanted, installed);
    match request.version {
        Some((name, _)) if installed.copies(name).is_empty() => {
            return Some(format!("the project does not install {name}"));
        }
        Some((name, version)) if !installed.has_release(name, version) => {
            return Some(format!("{name} {} is installed in place of {version}", found(name)));
        }
        Some((name, _)) => moved.retain(|other| request.alone && other != name),
        None => {
            let mixed = request
                .lock
                .zip(request.graft)
                .map(|(base, graft)| suspects::between(base, graft.0));
            moved.retain(|name| mixed.as_deref().unwrap_or(request.freed).contains(name));
        }
    }
    // A list of requirements may leave a version open.
    let name = moved.iter().find(|name| {
        wanted
            .copies(name)
            .iter()
            .any(|copy| copy.version.is_some() || copy.origin.is_unpublished())
    })?;
    Some(format!("{name} had to move to {}", found(name)))
}

impl Trial for Bench<'_> {
    fn run(&mut self, candidate: &Candidate, number: usize) -> Result<TrialOutcome, Error> {
        self.scratch.log = self.scratch.work.join(format!("trial-{number}.log"));
        std::fs::write(&self.scratch.log, "")?;
        let outcome = self.attempt(candidate)?;
        Ok(TrialOutcome { log: Some(self.scratch.log.clone()), ..outcome })
    }

    fn stay_at(&mut self, commit: &str, freed: Vec<String>) {
        (self.home, self.freed) =
            (Some(Revision { commit: commit.into(), submodule: None }), freed);
    }

    fn releases(
        &mut self,
        lock: Option<&Lock>,
        package: &str,
        oldest: &str,
    ) -> Result<Vec<String>, Error> {
        let Some(installer) = &self.installer else { return Ok(Vec::new()) };
        self.scratch.log = self.scratch.work.join("releases.log");
        self.scratch.revision = self.home.clone();
        self.scratch.refresh()?;
        let request = Request {
            lock,
            version: Some((package, oldest)),
            freed: &self.freed,
            ..Request::default()
        };
        installer.releases(&self.scratch, &request).map_err(|failure| match failure {
            Failure::Refused(reason) => Error::NoReleases { package: package.to_owned(), reason },
            failure => failure.into(),
        })
    }
}
