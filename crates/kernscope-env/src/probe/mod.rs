//! Describes this machine.
//!
//! Every question runs on a thread of its own, and the caller says how long to wait. A vendor's
//! tool or a driver's file that hangs costs only its own answer.

pub(crate) mod amd;
mod nvidia;
pub mod opencl;
mod packages;
pub(crate) mod system;
mod toolchain;
mod variables;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use self::variables::is_gpu_variable;
use crate::process::{self, Captured, Ended, Limits};
use crate::redact::PersonalFacts;
use crate::{Environment, Gpu, Section};

/// What to describe besides the machine.
#[derive(Debug, Clone, Default)]
pub struct ProbeOptions {
    /// The folder whose lock files are read.
    pub project: Option<PathBuf>,
    /// A command that prints the lines of [`opencl::devices`]. It runs apart from this process,
    /// which a broken driver could otherwise take down.
    pub opencl_command: Vec<OsString>,
    /// How hard to try.
    pub effort: Effort,
}

/// How much of the machine a description may take up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Effort {
    /// As much as it needs.
    #[default]
    Full,
    /// Tools run at the lowest priority, beside a program that is being measured.
    Background,
}

/// What a question may use.
#[derive(Clone)]
struct ProbeContext {
    options: ProbeOptions,
    limits: Limits,
    /// Where `/proc`, `/sys`, `/etc` and `/opt` are.
    root: PathBuf,
}

type Ask = Box<dyn FnOnce(&ProbeContext) -> Environment + Send>;

/// A description in the making. Dropping it stops the tools that are still running.
pub struct Probe {
    subjects: Vec<&'static str>,
    answers: Vec<Option<Environment>>,
    incoming: Receiver<(usize, Environment)>,
    limits: Limits,
}

/// Of two answers on one point the earlier counts, so vendors' tools come before files.
fn questions() -> Vec<(&'static str, Ask)> {
    let mut questions: Vec<(&str, Ask)> = vec![
        (nvidia::TOOL, Box::new(nvidia::ask_tool)),
        (nvidia::FILES, Box::new(nvidia::read_driver_files)),
        (amd::FILES, Box::new(amd::read_driver_files)),
        ("nvcc", Box::new(nvidia::toolkit)),
        ("ROCm", Box::new(amd::toolkit)),
        ("OpenCL", Box::new(opencl::ask)),
        ("the system", Box::new(system::describe)),
        ("the variables", Box::new(variables::read)),
    ];
    for tool in toolchain::TOOLS {
        questions.push((tool.0, Box::new(move |context| toolchain::version(context, tool))));
    }
    questions.push(("the lock files", Box::new(packages::read)));
    questions
}

/// What files alone say of a machine whose `/` is at `root`, and of the active environment.
pub fn read_files(root: &Path) -> Environment {
    let context = ProbeContext {
        options: ProbeOptions::default(),
        limits: Limits::default(),
        root: root.into(),
    };
    let mut environment =
        side_by_side(nvidia::read_driver_files(&context), amd::read_driver_files(&context));
    environment.absorb(system::describe(&context));
    environment.absorb(packages::read(&context));
    environment
}

impl Probe {
    /// Starts asking, and returns at once.
    pub fn start(options: ProbeOptions) -> Self {
        let context = ProbeContext { options, limits: Limits::default(), root: "/".into() };
        let (outgoing, incoming) = mpsc::channel();
        let mut subjects = Vec::new();
        for (index, (subject, ask)) in questions().into_iter().enumerate() {
            subjects.push(subject);
            let (context, outgoing) = (context.clone(), outgoing.clone());
            // A thread that cannot start is a question without an answer.
            let _ =
                thread::Builder::new().spawn(move || drop(outgoing.send((index, ask(&context)))));
        }
        Probe { answers: vec![None; subjects.len()], subjects, incoming, limits: context.limits }
    }

    /// All that is known once every question is answered, or at `deadline`.
    pub fn wait_until(&mut self, deadline: Instant) -> Environment {
        self.receive_until(deadline);
        let mut environment = Environment::default();
        let (mut nvidia, mut amd, mut silent) = (Environment::default(), None, Vec::new());
        for (&subject, answer) in self.subjects.iter().zip(self.answers.clone()) {
            match (subject, answer) {
                (_, None) => silent.push(subject),
                (nvidia::TOOL | nvidia::FILES, Some(answer)) => nvidia.absorb(answer),
                (amd::FILES, Some(answer)) => amd = Some(answer),
                (_, Some(answer)) => environment.absorb(answer),
            }
        }
        // Where the tool is silent, finding no files says nothing: WSL has none.
        if silent.contains(&nvidia::TOOL) && nvidia.gpus.is_empty() {
            nvidia = Environment::default();
        }
        let mut gpus = side_by_side(nvidia, amd.unwrap_or_default());
        gpus.absorb(environment);
        if !silent.is_empty() {
            gpus.gaps.push(format!("No answer in time from {}.", silent.join(", ")));
        }
        gpus.machine.sort_by_key(|fact| fact.section);
        gpus
    }

    fn receive_until(&mut self, deadline: Instant) {
        let left = || deadline.saturating_duration_since(Instant::now());
        while let Ok((index, answer)) = self.incoming.recv_timeout(left()) {
            self.answers[index] = Some(answer);
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.limits.stop.store(true, Ordering::Relaxed);
        // The threads see the flag within one pause of theirs, and kill their tools.
        self.receive_until(Instant::now() + Duration::from_millis(30));
    }
}

/// The GPUs of two vendors as one machine's.
fn side_by_side(mut first: Environment, mut second: Environment) -> Environment {
    let count = first.gpu_count.zip(second.gpu_count).map(|(a, b)| a + b);
    first.gpus.append(&mut second.gpus);
    first.gpus.iter_mut().for_each(Gpu::infer_capability);
    first.absorb(second);
    Environment { gpu_count: count, ..first }
}

fn gap(message: String) -> Environment {
    Environment { gaps: vec![message], ..Environment::default() }
}

/// An answer of one fact, which is absent if it has no value.
fn answer(section: Section, name: &str, value: Option<&str>) -> Environment {
    let mut environment = Environment::default();
    match value {
        Some(value) => environment.add(section, name, value),
        None => environment.absent.push(name.to_owned()),
    }
    environment
}

impl ProbeContext {
    fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        std::fs::read_to_string(self.root.join(path)).ok()
    }

    /// What a tool prints, or the gap that its failure leaves.
    fn run(
        &self,
        program: &Path,
        arguments: &[impl AsRef<std::ffi::OsStr>],
    ) -> Result<Captured, String> {
        let mut command = Command::new(program);
        // rustup would otherwise download a toolchain that the project names.
        command.args(arguments).env("LC_ALL", "C").env("RUSTUP_AUTO_INSTALL", "0");
        let name = program.file_name().unwrap_or_default().display();
        match self.options.effort {
            Effort::Full => {}
            // SAFETY: `nice` touches no memory. On Linux it lowers this thread and what it starts.
            Effort::Background => _ = unsafe { libc::nice(19) },
        }
        match process::capture(&mut command, &self.limits) {
            Ok(captured) if captured.succeeded() => Ok(captured),
            Ok(Captured { ended: Ended::Exited(status), stdout, stderr }) => {
                let said =
                    stdout.lines().chain(stderr.lines()).find(|line| !line.trim().is_empty());
                let said =
                    said.map_or(status.to_string(), |line| PersonalFacts::current().hide(line));
                Err(format!("{name} failed: {said}"))
            }
            Ok(_) => Err(format!("{name} was stopped.")),
            Err(error) => Err(format!("{name} could not be started: {error}.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::fact;

    #[test]
    fn reads_both_vendors_from_their_drivers_files() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            (
                "proc/driver/nvidia/version",
                "NVRM version: NVIDIA UNIX x86_64 Kernel Module  465.27  Thu Apr 22\n",
            ),
            (
                "proc/driver/nvidia/gpus/0000:03:00.0/information",
                "Model: \t\t Quadro P6000\nGPU UUID: GPU-1234\n",
            ),
            ("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\n"),
            (
                "sys/class/kfd/kfd/topology/nodes/1/properties",
                "simd_count 440\nsimd_per_cu 4\ngfx_target_version 90010\ndevice_id 29704\n",
            ),
            (
                "sys/class/kfd/kfd/topology/nodes/1/mem_banks/0/properties",
                "size_in_bytes 68702699520\n",
            ),
            ("sys/module/amdgpu/version", "6.3.6\n"),
        ] {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let context = ProbeContext {
            options: ProbeOptions::default(),
            limits: Limits::default(),
            root: root.path().into(),
        };
        let found =
            side_by_side(nvidia::read_driver_files(&context), amd::read_driver_files(&context));
        assert_eq!(found.gpu_count, Some(2));
        assert_eq!(found.fact(fact::NVIDIA_DRIVER), Some("465.27"));
        assert_eq!(found.fact(fact::AMD_DRIVER), Some("6.3.6"));
        assert_eq!(found.gpus[0].compute_capability.as_deref(), Some("6.1"));
        assert_eq!(found.gpus[1].target.as_deref(), Some("gfx90a"));
        assert_eq!(found.gpus[1].memory_mib, Some(65520));
        assert_eq!(found.gpus[1].settings["compute units"], "110");
    }
}
