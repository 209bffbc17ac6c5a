//! Turns what the user asks into what the search works on, refusing what cannot be searched.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::bench::Bench;
use super::line::VersionLine;
use super::range::CommitRange;
use super::search::Quest;
use super::trial::Trial;
use super::{BisectOptions, Error, suspects};
use crate::install::{Installer, Lock, PackageTool, Setup};
use crate::manager::Manager;
use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, InputText, Package, fact, managers};

/// What to search.
#[derive(Debug, Clone, Hash)]
pub enum SearchQuestion {
    /// The published versions of one package, direct or indirect.
    Package {
        /// Its name.
        name: String,
        /// A version that passes.
        good: String,
        /// A version that fails.
        bad: String,
    },
    /// The packages in which two lock files differ, then the versions of those that matter.
    Locks {
        /// A lock file that passes.
        good: PathBuf,
        /// A lock file that fails.
        bad: PathBuf,
    },
    /// The commits that the bad one has and the good one lacks, each by any name that git knows.
    Commits {
        /// A commit that passes.
        good: String,
        /// A commit that fails.
        bad: String,
    },
    /// Any list.
    Versions {
        /// The list, oldest first.
        list: Vec<String>,
        /// The package to install at each version. Without one, the test installs for itself.
        package: Option<String>,
        /// The entry that passes, if not the first.
        good: Option<String>,
        /// The entry that fails, if not the last. Those after it are searched for a fix.
        bad: Option<String>,
    },
}

fn refuse<T>(message: impl Into<String>) -> Result<T, Error> {
    Err(Error::Setup(message.into()))
}

/// The lock file may be of no use to the test, as when it is for building the docs.
fn not_installed(reason: &str) -> String {
    format!(
        "The lock file differs between the ends, but the search did not install its packages: {reason}."
    )
}

/// A question with its manager chosen and its files read.
pub(super) struct Resolved<'a> {
    pub question: &'a SearchQuestion,
    pub manager: Option<&'static dyn Manager>,
    pub commits: Option<Rc<CommitRange>>,
    /// The good lock file and the bad one.
    locks: Vec<Rc<Lock>>,
    julia_versions: Vec<String>,
}

impl<'a> Resolved<'a> {
    pub fn new(
        question: &'a SearchQuestion,
        project: &Path,
        tool: Option<PackageTool>,
    ) -> Result<Self, Error> {
        if !project.is_dir() {
            return refuse(format!("the project {} is not a folder", project.display()));
        }
        let mut resolved = Resolved {
            question,
            manager: None,
            commits: None,
            locks: Vec::new(),
            julia_versions: Vec::new(),
        };
        match question {
            SearchQuestion::Versions { package: None, .. } => {}
            SearchQuestion::Commits { good, bad } => {
                let range = CommitRange::new(project, [good, bad], tool)?;
                resolved.manager = range.lock_file.as_ref().map(|(manager, _)| *manager);
                resolved
                    .locks
                    .extend(range.changed_locks(&range.good, &range.bad).into_iter().flatten());
                resolved.commits = Some(Rc::new(range));
                return Ok(resolved);
            }
            SearchQuestion::Package { name, .. }
            | SearchQuestion::Versions { package: Some(name), .. } => {
                let chosen = tool.map(|tool| Ok(managers::of(tool.ecosystem())));
                resolved.manager = Some(chosen.unwrap_or_else(|| manager_for(project, name))?);
            }
            SearchQuestion::Locks { good, bad } => {
                [good, bad].into_iter().try_for_each(|path| resolved.read_lock(path))?
            }
        }
        if let Some(manager) = resolved.manager {
            if matches!(manager.ecosystem(), Ecosystem::Julia | Ecosystem::Cargo)
                && !manager.is_project(project)
            {
                return refuse(format!(
                    "{} holds no {} project; name one with `--project`",
                    project.display(),
                    manager.ecosystem()
                ));
            }
            // Read where they stand, so that an error names the user's file and not its copy.
            let own_lock = manager.project_lock(project).filter(|_| resolved.locks.is_empty());
            own_lock.map(|path| manager.read_lock(&InputText::read(&path)?)).transpose()?;
            manager.claims(project, &[])?;
        }
        Ok(resolved)
    }

    fn read_lock(&mut self, path: &Path) -> Result<(), Error> {
        let source = InputText::read(path)?;
        let Some(manager) = managers::recognise(&source) else {
            let message = "expected a Manifest.toml, Cargo.lock, uv.lock, the output of pip \
                freeze, or a conda list";
            return Err(source.error(None, message).into());
        };
        if let Some(other) =
            self.manager.replace(manager).filter(|other| other.ecosystem() != manager.ecosystem())
        {
            return refuse(format!(
                "the good lock file is {}'s, and the bad one {}'s",
                other.ecosystem(),
                manager.ecosystem()
            ));
        }
        let read = manager.read_lock(&source)?;
        self.julia_versions.extend(read.fact(fact::JULIA).map(str::to_owned));
        self.locks.push(Rc::new(Lock {
            path: std::path::absolute(path)?,
            text: source.text,
            packages: read.packages,
        }));
        Ok(())
    }

    pub fn locks(&self) -> Vec<&Lock> {
        self.locks.iter().map(|lock| &**lock).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        match &self.julia_versions[..] {
            [good, bad] if good != bad => {
                vec![format!(
                    "The Manifests are from Julia {good} and {bad}, but all trials use the \
                     `julia` on PATH."
                )]
            }
            _ => Vec::new(),
        }
    }

    pub fn installer(
        &self,
        scratch: &Scratch,
        options: &BisectOptions,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Box<dyn Installer>>, Error> {
        let is_list = matches!(self.question, SearchQuestion::Versions { .. });
        let manager =
            self.manager.filter(|manager| !is_list || manager.ecosystem() != Ecosystem::Spack);
        let setup =
            Setup { scratch, tool: options.tool, extras: &options.extras, locks: &self.locks() };
        match manager.map(|manager| manager.installer(&setup)).transpose() {
            Err(Failure::Refused(reason) | Failure::Trouble(reason)) if self.commits.is_some() => {
                warnings.push(not_installed(&reason));
                Ok(None)
            }
            installer => Ok(installer?),
        }
    }

    /// Also tells `bench` which packages the search will move.
    pub fn quest(&self, bench: &mut Bench, warnings: &mut Vec<String>) -> Result<Quest, Error> {
        match self.question {
            SearchQuestion::Commits { .. } => {
                let range = self.commits.clone().expect("the commits are resolved");
                warnings.extend(range.uncommitted());
                warnings.extend(bench.try_installer(&range)?.as_deref().map(not_installed));
                Ok(Quest::Commits { range, installs: bench.installer.is_some() })
            }
            SearchQuestion::Locks { .. } => {
                let (good, bad) = (self.locks[0].clone(), self.locks[1].clone());
                bench.freed = suspects::between(&good, &bad);
                if bench.freed.is_empty() {
                    return refuse(
                        "no package has another version in one lock file than in the other; \
                         `kernscope env diff` shows what does differ",
                    );
                }
                Ok(Quest::Locks { good, bad })
            }
            SearchQuestion::Package { name, good, bad } => {
                let (package, lock) = self.package(name, bench)?;
                let ends = [good, bad].map(|end| end.strip_prefix('v').unwrap_or(end));
                let compare = |a: &str, b: &str| package.ecosystem.compare(a, b);
                if compare(ends[0], ends[1]).is_eq() {
                    return refuse(format!("the good and the bad version are both {good}"));
                }
                let oldest = std::cmp::min_by(ends[0], ends[1], |a, b| compare(a, b));
                let releases = bench.releases(lock.as_deref(), &package.key(), oldest)?;
                if releases.is_empty() {
                    return Err(Error::NoReleases {
                        package: package.name,
                        reason: "no registry has it".to_owned(),
                    });
                }
                let [good, bad] = ends.map(|end| release_meant(end, &releases, package.ecosystem));
                for end in [&good, &bad].into_iter().filter(|end| !releases.contains(end)) {
                    warnings.push(format!(
                        "{} {end} is not among the releases on offer; it may have been yanked.",
                        package.name
                    ));
                }
                Ok(Quest::Versions(
                    VersionLine::of_releases(package, lock, releases, [&good, &bad]).into(),
                ))
            }
            SearchQuestion::Versions { list, package, good, bad } => {
                let (package, lock) =
                    package.as_ref().map(|name| self.package(name, bench)).transpose()?.unzip();
                let (good, bad) = ends_of(list, good.as_deref(), bad.as_deref())?;
                let line =
                    VersionLine::new(package, lock.flatten(), list[good..].to_vec(), bad - good);
                Ok(Quest::Versions(line.into()))
            }
        }
    }

    /// The package that the user means, and the project's own lock file.
    fn package(
        &self,
        typed: &str,
        bench: &mut Bench,
    ) -> Result<(Package, Option<Rc<Lock>>), Error> {
        let Some(manager) = self.manager else { return refuse("no package manager was chosen") };
        let ecosystem = manager.ecosystem();
        let path =
            bench.installer.as_ref().and_then(|installer| installer.own_lock(&bench.scratch));
        let lock = path.map(|path| manager.load_lock(&path)).transpose()?;
        let locked = lock
            .iter()
            .flat_map(|lock| &lock.packages)
            .find(|package| ecosystem.is_meant(typed, &package.name));
        let name =
            if ecosystem == Ecosystem::Julia { typed.trim_end_matches(".jl") } else { typed };
        let package = locked.cloned().unwrap_or_else(|| Package::new(ecosystem, name, None));
        bench.freed = vec![package.key()];
        Ok((package, lock.map(Rc::new)))
    }
}

/// The registry's spelling of a version. `1.2.3` means the last build where there is `1.2.3+1`.
fn release_meant(typed: &str, releases: &[String], ecosystem: Ecosystem) -> String {
    let same = releases.iter().find(|release| ecosystem.compare(release, typed).is_eq());
    let builds = releases
        .iter()
        .filter(|release| release.split_once('+').is_some_and(|(base, _)| base == typed));
    same.or_else(|| builds.max_by(|a, b| ecosystem.compare(a, b)))
        .map_or(typed, String::as_str)
        .to_owned()
}

fn ends_of(
    list: &[String],
    good: Option<&str>,
    bad: Option<&str>,
) -> Result<(usize, usize), Error> {
    if let Some(at) =
        (0..list.len()).find(|&at| list[at].is_empty() || list[..at].contains(&list[at]))
    {
        return refuse(format!(
            "entry {} of the versions is {}",
            at + 1,
            if list[at].is_empty() { "empty" } else { "a repeat" }
        ));
    }
    let place = |end: Option<&str>, otherwise| match end {
        Some(end) => list
            .iter()
            .position(|version| version == end)
            .map_or_else(|| refuse(format!("`{end}` is not in the list of versions")), Ok),
        None => Ok(otherwise),
    };
    match (place(good, 0)?, place(bad, list.len().saturating_sub(1))?) {
        (good, bad) if good < bad => Ok((good, bad)),
        _ => refuse("the list needs a good version and, after it, a bad one"),
    }
}

/// The manager of the project in `folder`; of several, the one that knows the package.
fn manager_for(folder: &Path, package: &str) -> Result<&'static dyn Manager, Error> {
    let mut present: Vec<&dyn Manager> =
        managers::ALL.into_iter().filter(|manager| manager.is_project(folder)).collect();
    let knows = |manager: &&dyn Manager| {
        let lock = manager
            .project_lock(folder)
            .and_then(|path| manager.read_lock(&InputText::read(&path).ok()?).ok());
        let locked = lock.into_iter().flat_map(|lock| lock.packages).map(|package| package.name);
        let claimed = manager.claims(folder, &[]).into_iter().flatten().map(|claim| claim.package);
        locked.chain(claimed).any(|name| manager.ecosystem().is_meant(package, &name))
    };
    if present.len() > 1 && present.iter().any(knows) {
        present.retain(knows);
    }
    match present[..] {
        [only] => Ok(only),
        [] => refuse(format!(
            "{} holds no project; name one with `--project`, or a package manager with `--manager`",
            folder.display()
        )),
        _ => {
            let names: Vec<String> =
                present.iter().map(|manager| manager.ecosystem().to_string()).collect();
            refuse(format!(
                "{} holds projects of {}; choose one with `--manager`",
                folder.display(),
                names.join(" and ")
            ))
        }
    }
}
