//! What a package manager has to do for a trial.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::scratch::{Failure, Scratch};
use crate::{Ecosystem, Package};

/// A package manager, by the name that users know it by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum PackageTool {
    /// Julia's Pkg.
    Julia,
    /// Cargo.
    Cargo,
    /// pip.
    Pip,
    /// uv.
    Uv,
    /// micromamba, mamba or conda.
    Conda,
    /// Spack, which the test has to call itself.
    Spack,
}

impl PackageTool {
    pub(crate) fn ecosystem(self) -> Ecosystem {
        match self {
            PackageTool::Julia => Ecosystem::Julia,
            PackageTool::Cargo => Ecosystem::Cargo,
            PackageTool::Pip | PackageTool::Uv => Ecosystem::Python,
            PackageTool::Conda => Ecosystem::Conda,
            PackageTool::Spack => Ecosystem::Spack,
        }
    }
}

/// A lock file, or what a trial was found to have installed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Lock {
    pub path: PathBuf,
    pub text: String,
    pub packages: Vec<Package>,
}

impl Lock {
    /// The copies of the package whose key is `name`.
    pub fn copies(&self, name: &str) -> Vec<&Package> {
        self.packages.iter().filter(|package| package.key() == name).collect()
    }

    /// Whether it has the published release `version` of a package.
    pub fn has_release(&self, name: &str, version: &str) -> bool {
        self.copies(name)
            .iter()
            .any(|copy| copy.has_version(version) && !copy.origin.is_unpublished())
    }
}

/// What to install. Packages are named by their keys.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    /// The lock file to start from; without one, the project is resolved afresh.
    pub lock: Option<&'a Lock>,
    /// Another lock file, and the packages to take from it.
    pub graft: Option<(&'a Lock, &'a [String])>,
    /// A package, and the release to give it.
    pub version: Option<(&'a str, &'a str)>,
    /// Whether all other packages have to stay as they are.
    pub alone: bool,
    /// The packages on which the project's own requirements are lifted.
    pub freed: &'a [String],
}

impl Request<'_> {
    /// The packages that are asked for, as far as they are known before resolving.
    pub fn wanted(&self) -> Vec<Package> {
        let mut packages = self.lock.map(|lock| lock.packages.clone()).unwrap_or_default();
        if let Some((donor, names)) = self.graft {
            packages.retain(|package| !names.contains(&package.key()));
            packages.extend(names.iter().flat_map(|name| donor.copies(name)).cloned());
        }
        packages
    }
}

pub(crate) type InstallVariables = Vec<(OsString, OsString)>;

/// What an installer is made from.
pub(crate) struct Setup<'a> {
    pub scratch: &'a Scratch,
    pub tool: Option<PackageTool>,
    /// The optional dependencies of a Python project that are to be installed.
    pub extras: &'a [String],
    /// The lock files that the user gave.
    pub locks: &'a [&'a Lock],
}

/// Installs packages in a scratch copy, and nowhere else.
pub(crate) trait Installer {
    /// The lock file that the manager would read in the copy.
    fn own_lock(&self, scratch: &Scratch) -> Option<PathBuf>;

    /// The releases of the package in `request.version`, at least from that version on.
    fn releases(&self, scratch: &Scratch, request: &Request) -> Result<Vec<String>, Failure>;

    /// Installs into a fresh copy, and gives the variables that make a test use the result.
    fn install(&self, scratch: &Scratch, request: &Request) -> Result<InstallVariables, Failure>;

    /// What is really installed.
    fn read_back(&self, scratch: &Scratch) -> Result<Lock, Failure>;

    /// What the manager's own update would lock.
    fn update(&self, _: &Scratch) -> Result<Lock, Failure> {
        Err(Failure::Refused("only Pkg, Cargo and uv can update a lock file".to_owned()))
    }
}

/// For managers that cannot prefer a version: first with all other packages fixed, and if they
/// leave no room for the version asked for, with them free.
pub(crate) fn strictly_then_loosely(
    request: &Request,
    install: impl Fn(bool) -> Result<(), Failure>,
) -> Result<(), Failure> {
    match install(false) {
        Err(Failure::Refused(_)) if request.version.is_some() && !request.alone => install(true),
        result => result,
    }
}

/// Lists releases by asking a resolver for the newest one below a limit, down to `oldest`.
pub(crate) fn walk_down(
    ecosystem: Ecosystem,
    oldest: &str,
    newest_below: impl Fn(Option<&str>) -> Result<Option<String>, Failure>,
) -> Result<Vec<String>, Failure> {
    let mut releases: Vec<String> = newest_below(None)?.into_iter().collect();
    while let Some(last) = releases.last().filter(|last| ecosystem.compare(last, oldest).is_gt()) {
        match newest_below(Some(last)) {
            Ok(Some(older)) if ecosystem.compare(&older, last).is_lt() => releases.push(older),
            Ok(None) | Err(Failure::Refused(_)) => break,
            Ok(Some(other)) => {
                return Err(Failure::Refused(format!(
                    "asked for a release before {last}, the resolver gave {other}"
                )));
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(releases)
}

/// `PATH` with `folder` in front.
pub(crate) fn path_starting_with(folder: &Path) -> (OsString, OsString) {
    let mut path = folder.as_os_str().to_owned();
    path.extend([":".into(), std::env::var_os("PATH").unwrap_or_default()]);
    ("PATH".into(), path)
}
