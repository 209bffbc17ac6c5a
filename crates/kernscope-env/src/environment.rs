//! What is known of a machine and a project. Every input is read into this one shape.
//!
//! Inputs say different things, so silence is not absence: a fact is absent only if it is in
//! `absent`, and a package only if its ecosystem has an entry in `locks`. What a reader left out is
//! in `lines` and `is_cut`, and a comparison takes both into account.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::stated::stated;
use crate::{Ecosystem, Gpu, InputLine, Package, dotted};

/// The names of the facts that more than one reader or check uses.
pub mod fact {
    /// The version of NVIDIA's kernel driver.
    pub const NVIDIA_DRIVER: &str = "NVIDIA driver";
    /// The newest CUDA that the driver supports, which nvidia-smi calls "CUDA Version".
    pub const DRIVER_CUDA: &str = "CUDA of the driver";
    /// The driver library that CUDA.jl loaded, which may be newer than the system's.
    pub const LOADED_CUDA: &str = "CUDA driver in CUDA.jl";
    /// The runtime that CUDA.jl uses.
    pub const CUDA_RUNTIME: &str = "CUDA runtime";
    /// The compiler that CUDA.jl uses.
    pub const CUDA_COMPILER: &str = "CUDA compiler";
    /// The toolkit that is installed on the system.
    pub const CUDA_TOOLKIT: &str = "CUDA toolkit";
    /// The version of AMD's kernel driver.
    pub const AMD_DRIVER: &str = "AMD driver";
    /// The version of Julia.
    pub const JULIA: &str = "Julia";
    /// The LLVM that Julia was built with.
    pub const JULIA_LLVM: &str = "Julia's LLVM";
    /// The HIP library that a framework loaded.
    pub const HIP: &str = "HIP";
    /// What follows a tool's name in the fact that tells two builds of one version apart.
    pub const BUILD: &str = " build";
}

/// The part of a description that a fact belongs to, in the order shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    /// Drivers, toolkits, their libraries, and OpenCL.
    GpuStack,
    /// Compilers, languages and MPI.
    Toolchain,
    /// The operating system and the CPU.
    System,
}

/// One thing that is known, such as the driver's version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    /// Where it is shown.
    pub section: Section,
    /// Its name, the same whichever input gave it.
    pub name: String,
    /// Its value.
    pub value: String,
}

/// A lock file that was read in full.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockFile {
    /// Whose it is.
    pub ecosystem: Ecosystem,
    /// Its name, without the folder.
    pub file: String,
}

/// A list that names only some of an ecosystem's packages, such as that of `pkg> status`.
/// What it lacks says something only beside another list of the same kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartialList {
    /// What printed it.
    pub kind: &'static str,
    /// Whose packages it names.
    pub ecosystem: Ecosystem,
    /// Their keys, in the list's order.
    pub keys: Vec<String>,
    /// Whether nothing shows that the list ends where its text does.
    pub may_go_on: bool,
}

/// A machine, a project's packages, or both.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Environment {
    /// How many GPUs there are. A paste that was cut short describes fewer.
    pub gpu_count: Option<usize>,
    /// The GPUs, in the order of their tool.
    pub gpus: Vec<Gpu>,
    /// Drivers, toolkits, compilers and the system.
    pub machine: Vec<Fact>,
    /// Facts that were looked for and are not there.
    pub absent: Vec<String>,
    /// The variables of the allow-list that are set, if the input covers them.
    pub variables: Option<BTreeMap<String, String>>,
    /// The lock files behind `packages`.
    pub locks: Vec<LockFile>,
    /// The packages.
    pub packages: Vec<Package>,
    /// What could not be learnt, and why.
    pub gaps: Vec<String>,
    /// The lists behind those `packages` that no lock file gave.
    #[serde(skip)]
    pub listings: Vec<PartialList>,
    /// The packages that a lock file has for its other platforms and environments, by their name.
    #[serde(skip)]
    pub other_targets: BTreeMap<String, Vec<Package>>,
    /// The input's lines, each marked as understood or not. Prose and titles are left out.
    #[serde(skip)]
    pub lines: Vec<InputLine>,
    /// Whether a tool's output stops before its end. `gaps` says which.
    #[serde(skip)]
    pub is_cut: bool,
    /// A paste's last line if no line feed ends it, since its last value may then be cut.
    #[serde(skip)]
    pub open_end: Option<String>,
}

impl Environment {
    /// The value of the fact called `name`.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.machine.iter().find(|fact| fact.name == name).map(|fact| fact.value.as_str())
    }

    /// Adds a fact, unless it is known already or the tool did not know it either. A report that
    /// gives one name several values keeps them all, as `gcc` and `gcc (2)`.
    pub(crate) fn add(&mut self, section: Section, name: &str, value: &str) {
        let Some(value) = stated(value) else { return };
        let (mut free_name, mut count) = (name.to_owned(), 1);
        for known in &self.machine {
            if known.name == free_name {
                if is_same_fact(name, &known.value, &value) {
                    return;
                }
                count += 1;
                free_name = format!("{name} ({count})");
            }
        }
        self.machine.push(Fact { section, name: free_name, value });
    }

    /// Notes that a tool's output stops early. `gap` says so to the user.
    pub(crate) fn cut_short(&mut self, gap: impl Into<String>) {
        self.gaps.push(gap.into());
        self.is_cut = true;
    }

    /// Adds a list of some packages. It may be empty.
    pub(crate) fn add_listing(
        &mut self,
        (kind, ecosystem): (&'static str, Ecosystem),
        packages: Vec<Package>,
        may_go_on: bool,
    ) {
        let keys = packages.iter().map(Package::key).collect();
        self.listings.push(PartialList { kind, ecosystem, keys, may_go_on });
        self.add_packages(packages);
    }

    /// One report may name a package twice. The later mention, which tends to say more, stays.
    fn add_packages(&mut self, packages: Vec<Package>) {
        let identity = |package: &Package| (package.ecosystem, package.key(), package.label());
        let new: BTreeSet<_> = packages.iter().map(identity).collect();
        self.packages.retain(|known| !new.contains(&identity(known)));
        self.packages.extend(packages);
    }

    /// Whether lines that no reader understood hold versions.
    pub(crate) fn has_unread_versions(&self) -> bool {
        self.lines.iter().any(|line| !line.is_understood && line.has_versions())
    }

    /// Whether any of the input was understood.
    pub fn says_anything(&self) -> bool {
        let has_packages = !self.packages.is_empty() || !self.locks.is_empty();
        has_packages
            || !self.machine.is_empty()
            || !self.gpus.is_empty()
            || self.gpu_count.is_some()
    }

    /// Whether a package that is not listed is known to be absent.
    pub fn lists_all_of(&self, ecosystem: Ecosystem) -> bool {
        self.locks.iter().any(|lock| lock.ecosystem == ecosystem)
    }

    /// Adds what `other` says of the same machine. What is known already stays.
    pub(crate) fn absorb(&mut self, other: Environment) {
        self.gpu_count = self.gpu_count.or(other.gpu_count);
        for gpu in other.gpus.into_iter().enumerate() {
            match self.gpus.get_mut(gpu.0) {
                Some(known) => known.absorb(gpu.1),
                None if self.gpu_count.is_none_or(|count| gpu.0 < count) => self.gpus.push(gpu.1),
                None => {}
            }
        }
        for fact in other.machine {
            self.add(fact.section, &fact.name, &fact.value);
        }
        self.absent.extend(other.absent);
        self.absent.retain(|name| self.machine.iter().all(|fact| fact.name != *name));
        self.variables = self.variables.take().or(other.variables);
        let listed = |package: &Package| self.lists_all_of(package.ecosystem);
        let packages: Vec<_> = other.packages.into_iter().filter(|new| !listed(new)).collect();
        self.add_packages(packages);
        let locks: Vec<_> =
            other.locks.into_iter().filter(|new| !self.lists_all_of(new.ecosystem)).collect();
        self.locks.extend(locks);
        self.gaps.extend(other.gaps);
        self.listings.extend(other.listings);
        self.other_targets.extend(other.other_targets);
        self.is_cut |= other.is_cut;
    }
}

/// CUDA.jl writes driver 535.54.03 as 535.54.3, and 460.56 as 460.56.0.
pub(crate) fn is_same_fact(name: &str, a: &str, b: &str) -> bool {
    let is_version = name == fact::NVIDIA_DRIVER || name.starts_with("CUDA");
    if is_version && dotted::is_plain(a) && dotted::is_plain(b) {
        return dotted::compare(&dotted::numbers(a), &dotted::numbers(b)).is_eq();
    }
    a == b
}
