//! What is known of a machine and a project. Every input is read into this one shape.
//!
//! Inputs say different things, so silence is not absence: a fact is absent only if it is in
//! `absent`, and a package only if its ecosystem has an entry in `locks`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::stated::stated;
use crate::{Ecosystem, Gpu, Package};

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
}

impl Environment {
    /// The value of the fact called `name`.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.machine.iter().find(|fact| fact.name == name).map(|fact| fact.value.as_str())
    }

    /// Adds a fact, unless it is known already or the tool did not know it either.
    pub(crate) fn add(&mut self, section: Section, name: &str, value: &str) {
        if let (Some(value), None) = (stated(value), self.fact(name)) {
            self.machine.push(Fact { section, name: name.to_owned(), value });
        }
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
        self.packages.extend(packages);
        let locks: Vec<_> =
            other.locks.into_iter().filter(|new| !self.lists_all_of(new.ecosystem)).collect();
        self.locks.extend(locks);
        self.gaps.extend(other.gaps);
    }
}
