//! The peaks that were measured, with a file for each machine, since a cluster's nodes share a home.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::Peak;
use crate::probe::system;

#[derive(Serialize, Deserialize)]
struct MachineFile {
    /// A name may pass to another machine, as in a cloud.
    hardware: MeasuredOn,
    peaks: Vec<Peak>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct MeasuredOn {
    processor: Option<String>,
    threads: usize,
    memory_gib: Option<u64>,
}

impl MeasuredOn {
    fn here() -> MeasuredOn {
        let read = |path| fs::read_to_string(path).unwrap_or_default();
        let (processor, threads) = system::processors(&read("/proc/cpuinfo"));
        let memory = system::memory_bytes(&read("/proc/meminfo"), "MemTotal");
        MeasuredOn { processor, threads, memory_gib: memory.map(|bytes| bytes >> 30) }
    }
}

/// The name of this machine.
pub fn this_machine() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

fn file_of(machine: &str) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(cache.join("kernscope/peaks").join(format!("{}.json", machine.replace('/', "_"))))
}

/// What was last measured on the machine of this name.
pub fn recall(machine: &str) -> Vec<Peak> {
    let file = file_of(machine).and_then(|path| fs::read(path).ok());
    let file = file.and_then(|bytes| serde_json::from_slice::<MachineFile>(&bytes).ok());
    let is_valid =
        |it: &MachineFile| machine != this_machine() || it.hardware == MeasuredOn::here();
    file.filter(is_valid).map(|file| file.peaks).unwrap_or_default()
}

/// Keeps these peaks for this machine, in place of any earlier ones of their runtimes, and says where.
pub fn remember(new: &[Peak]) -> io::Result<PathBuf> {
    let machine = this_machine();
    let path =
        file_of(&machine).ok_or(io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))?;
    let mut peaks = recall(&machine);
    peaks.retain(|old| new.iter().all(|it| it.runtime != old.runtime));
    peaks.extend(new.iter().filter(|it| it.is_known()).cloned());
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    serde_json::to_writer_pretty(&mut draft, &MachineFile { hardware: MeasuredOn::here(), peaks })?;
    writeln!(draft)?;
    draft.persist(&path)?;
    Ok(path)
}

/// Waits until none of the user's other commands is measuring this machine, and keeps them waiting
/// while the result lives. Where files cannot be locked, it does not wait.
pub fn take_turn() -> Option<fs::File> {
    let path = file_of(&this_machine())?.with_extension("lock");
    fs::create_dir_all(path.parent()?).ok()?;
    fs::File::create(path).ok().filter(|file| file.lock().is_ok())
}
