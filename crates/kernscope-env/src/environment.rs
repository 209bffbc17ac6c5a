//! What is known of a machine and a project. Every input is read into this one shape.
//!
//! Inputs say different things, so silence is not absence: a fact is absent only if it is in
//! `absent`, and a package only if its ecosystem has an entry in `locks`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Ecosystem, Gpu, InputError, Package, Source, managers, paste};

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
    /// Reads a snapshot, a lock file or a paste, or the lock files of a folder.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        if !path.is_dir() {
            return Environment::parse(&Source::read(path)?);
        }
        let environment = Environment::of_project(path)?;
        if environment.locks.is_empty() {
            return Err(InputError::new(path, "this folder has no lock file"));
        }
        Ok(environment)
    }

    /// Reads the lock files in a folder. There may be none.
    pub(crate) fn of_project(folder: &Path) -> Result<Self, InputError> {
        fs::read_dir(folder).map_err(|error| InputError::new(folder, error))?;
        let mut environment = Environment::default();
        for manager in managers::ALL {
            if let Some(path) = manager.lock_file(folder) {
                environment.absorb(managers::read_lock(manager, &Source::read(&path)?)?);
            }
        }
        Ok(environment)
    }

    /// Reads a snapshot, a lock file or a paste, recognised by its content.
    pub fn parse(source: &Source) -> Result<Self, InputError> {
        if source.text.trim().is_empty() {
            return Err(source.error(None, "the file is empty"));
        }
        let source = paste::tidy(source);
        let mut found = paste::read(&source)?;
        let is_paste = found.is_some();
        // A bug report holds its lock files in code blocks, among others that only look like one.
        let blocks = paste::code_blocks(&source);
        let whole = (blocks.is_empty() && !is_paste).then_some(&source);
        for text in blocks.iter().chain(whole) {
            match Environment::parse_exact(text) {
                Some(Ok(part)) => found.get_or_insert_default().absorb(part),
                Some(Err(error)) if found.is_none() => return Err(error),
                _ => {}
            }
        }
        found.ok_or_else(|| {
            source.error(
                None,
                "expected the output of `kernscope env`, nvidia-smi, rocminfo, rocm-smi or \
                 CUDA.versioninfo(), a profile, or a lock file (Manifest.toml, Cargo.lock, \
                 uv.lock, pip freeze, a conda list, spack.lock)",
            )
        })
    }

    /// Reads the formats that allow no stray text, if `source` is in one of them.
    fn parse_exact(source: &Source) -> Option<Result<Self, InputError>> {
        if source.text.trim_start().starts_with('{') && source.text.contains("\"gpu_count\"") {
            return Some(Environment::from_snapshot(source));
        }
        managers::recognise(source).map(|manager| managers::read_lock(manager, source))
    }

    fn from_snapshot(source: &Source) -> Result<Self, InputError> {
        match source.json::<serde_json::Value>()?["schema"].as_u64() {
            None | Some(1) => source.json(),
            Some(schema) => Err(source.error(
                source.line_with("\"schema\"", 1),
                format!("this snapshot has schema {schema}, and this kernscope reads schema 1"),
            )),
        }
    }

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

    /// What could not be learnt, then the known mismatches between toolkit, driver and GPU.
    pub fn warnings(&self) -> Vec<String> {
        self.gaps.iter().cloned().chain(crate::mismatch::find(self)).collect()
    }
}

/// A tool's value with its spacing tidied, or nothing where the tool says that it has none.
pub(crate) fn stated(value: &str) -> Option<String> {
    let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
    let bare = value.trim_matches(['[', ']']).to_lowercase();
    let is_blank = matches!(&*bare, "" | "n/a" | "err!" | "unknown" | "unknown error" | "missing");
    let is_refusal = ["not supported", "not found", "insufficient", "requested functionality"]
        .iter()
        .any(|start| bare.starts_with(start));
    (!is_blank && !is_refusal).then_some(value)
}
