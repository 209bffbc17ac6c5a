//! Real trials: install in a fresh copy, read back what was installed, then test.

use std::path::PathBuf;
use std::rc::Rc;

use super::install::{Installer, Request};
use super::test::{Stage, Test};
use super::trial::{Candidate, Outcome, Trial};
use super::{Error, Lock, Verdict, suspects};
use crate::Package;
use crate::diff::is_same_code;
use crate::scratch::{Failure, Scratch};

pub(super) struct Bench<'a> {
    pub scratch: Scratch,
    /// Nothing where the test installs for itself.
    pub installer: Option<Box<dyn Installer>>,
    pub test: &'a mut dyn Test,
    pub freed: Vec<String>,
    pub fills_placeholder: bool,
    pub logs: PathBuf,
}

impl Bench<'_> {
    fn attempt(&mut self, candidate: &Candidate) -> Result<Result<Outcome, Failure>, Error> {
        let request = request_for(candidate, &self.freed);
        let asked = candidate.package.as_deref().zip(candidate.version.as_deref());
        let check = |installer: &dyn Installer| {
            let lock = installer.read_back(&self.scratch)?;
            verify(&Request { version: asked, ..request }, &lock).map(|()| lock)
        };
        let install = || {
            self.scratch.refresh()?;
            let Some(installer) = self.installer.as_deref() else { return Ok((Vec::new(), None)) };
            Ok((installer.install(&self.scratch, &request)?, Some(check(installer)?)))
        };
        let (mut variables, lock) = match install() {
            Ok(installed) => installed,
            Err(failure) => return Ok(Err(failure)),
        };
        for (name, value) in
            [("KERNSCOPE_PACKAGE", &candidate.package), ("KERNSCOPE_VERSION", &candidate.version)]
        {
            variables.extend(value.as_ref().map(|value| (name.into(), value.into())));
        }
        let placeholder = candidate.version.as_deref().filter(|_| self.fills_placeholder);
        let (verdict, note) =
            self.test.judge(&Stage { scratch: &self.scratch, variables, placeholder })?;
        // A test that updates or reinstalls has tested something else.
        if let Some(Err(Failure::Refused(reason))) = self.installer.as_deref().map(check) {
            return Ok(Err(Failure::Refused(format!("after the test, {reason}"))));
        }
        Ok(Ok(Outcome { verdict, note, lock: lock.map(Rc::new), log: None }))
    }
}

fn request_for<'a>(candidate: &'a Candidate, freed: &'a [String]) -> Request<'a> {
    let lock = candidate.lock.as_deref();
    // A release that is locked already installs even if it has been yanked since.
    let is_locked =
        |&(name, version): &(&str, &str)| lock.is_some_and(|lock| lock.has_release(name, version));
    Request {
        lock,
        graft: candidate.graft.as_ref().map(|(donor, names)| (&**donor, &names[..])),
        version: candidate
            .package
            .as_deref()
            .zip(candidate.version.as_deref())
            .filter(|asked| !is_locked(asked)),
        alone: candidate.alone,
        freed,
    }
}

/// Package managers may succeed and install something else.
fn verify(request: &Request, installed: &Lock) -> Result<(), Failure> {
    let labels = |name: &str| {
        installed.copies(name).into_iter().map(Package::label).collect::<Vec<_>>().join(" and ")
    };
    let mut moved = match request.version {
        Some((name, _)) if installed.copies(name).is_empty() => {
            return Err(Failure::Refused(format!("the project does not install {name}")));
        }
        Some((name, version)) if !installed.has_release(name, version) => {
            return Err(Failure::Refused(format!(
                "{name} {} is installed in place of {version}",
                labels(name)
            )));
        }
        Some(_) if !request.alone => Vec::new(),
        _ => suspects::replaced(&Lock { packages: request.wanted(), ..Lock::default() }, installed),
    };
    match request.version {
        Some((name, _)) => moved.retain(|moved| moved != name),
        None => moved.retain(|moved| request.freed.contains(moved)),
    }
    let is_as_wanted = |name: &String| {
        let wanted = request.wanted();
        let mut copies = wanted.iter().filter(|package| package.key() == *name);
        copies.all(|copy| {
            installed
                .copies(name)
                .iter()
                .any(|found| is_same_code(copy, found) || copy.version.is_none())
        })
    };
    match moved.iter().find(|name| !is_as_wanted(name)) {
        Some(name) => Err(Failure::Refused(format!("{name} had to move to {}", labels(name)))),
        None => Ok(()),
    }
}

impl Trial for Bench<'_> {
    fn run(&mut self, candidate: &Candidate, number: usize) -> Result<Outcome, Error> {
        self.scratch.log = self.logs.join(format!("trial-{number}.log"));
        std::fs::write(&self.scratch.log, "")?;
        let outcome = match self.attempt(candidate)? {
            Ok(outcome) => outcome,
            Err(Failure::Refused(reason)) => {
                Outcome { verdict: Verdict::Skip, note: Some(reason), lock: None, log: None }
            }
            Err(failure) => return Err(failure.into()),
        };
        Ok(Outcome { log: Some(self.scratch.log.clone()), ..outcome })
    }

    fn releases(
        &mut self,
        lock: Option<&Lock>,
        package: &str,
        oldest: &str,
    ) -> Result<Vec<String>, Error> {
        let Some(installer) = &self.installer else { return Ok(Vec::new()) };
        self.scratch.log = self.logs.join("releases.log");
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
