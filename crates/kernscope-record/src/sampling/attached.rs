//! Samples a process that has loaded the library by itself, as a Python interpreter does.
//!
//! Nothing there tells of a new thread, and no `kernscope run` looks at a sleeping one. A helper
//! thread does both while a profile is being taken. Timers go on after that, and a pause drops
//! their samples.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};

use super::process::SETTINGS;
use super::thread::{FoundThread, own_python_thread};
use super::{Watcher, reclaim_signal};
use crate::beacon::BEACON;
use crate::fork::ForkSafe;
use crate::system;

/// By the kernel's id. `None` for a thread that could not be sampled.
static FOUND: ForkSafe<HashMap<u32, Option<FoundThread>>> = ForkSafe::new();

/// The helper thread.
pub struct SamplingHelper {
    alive: Sender<()>,
    thread: JoinHandle<()>,
}

impl SamplingHelper {
    /// `None` unless the sampler has been started.
    pub fn start() -> Option<SamplingHelper> {
        let folder = Path::new(OsStr::from_bytes(SETTINGS.get()?.destination.folder.to_bytes()));
        if BEACON.lead_thread.load(Relaxed) == u64::from(system::thread_id()) {
            // It may fall asleep before its first sample.
            BEACON.lead_python_thread.store(own_python_thread() as u64, Relaxed);
        }
        find_threads(None);
        let (alive, told) = mpsc::channel();
        let help = move || {
            let mut watcher = Watcher::new(folder, std::process::id(), None);
            while told.recv_timeout(watcher.look()) == Err(RecvTimeoutError::Timeout) {
                find_threads(Some(system::thread_id()));
            }
        };
        let thread = Builder::new().name(HELPER_NAME.into()).spawn(help);
        reclaim_signal();
        Some(SamplingHelper { alive, thread: thread.ok()? })
    }

    /// Waits for it to end.
    pub fn stop(self) {
        drop(self.alive);
        let _ = self.thread.join();
    }
}

const HELPER_NAME: &str = "kernscope";

/// A thread that the `helper` finds has begun during the profile, so all of its time counts.
fn find_threads(helper: Option<u32>) {
    let Ok(entries) = fs::read_dir("/proc/self/task") else { return };
    let mut ids: HashSet<u32> =
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    ids.retain(|&id| Some(id) != helper && u64::from(id) != BEACON.lead_thread.load(Relaxed));
    let mut found = FOUND.lock();
    // A listing can miss a thread while others are ending.
    let has_ended =
        |id: &u32| !ids.contains(id) && !Path::new(&format!("/proc/self/task/{id}")).exists();
    found.extract_if(|id, _| has_ended(id)).filter_map(|it| it.1).for_each(FoundThread::release);
    for &id in &ids {
        found.entry(id).or_insert_with(|| FoundThread::start(id, helper.is_some()));
    }
}
