//! Samples a lead thread while it sleeps, from outside. A signal would cut its system call short.
//!
//! The kernel tells a parent where a sleeping thread stands, and lets it read that thread's memory.
//! Where the system forbids this, blocked time has a total and no lines.

use std::collections::HashSet;
use std::ffi::{CStr, CString, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::asleep::ThreadState;
use super::process::SampledProcess;
use super::taker::{Subject, Taker};
use crate::beacon::{Beacon, ThreadPlace};
use crate::clock::monotonic_ns;
use crate::file::FileName;
use crate::format::{self, BLOCK, Header, SampleCounts};
use crate::pause::leaves_out_sample;
use crate::peek::{Copying, PageCopies, Peek};
use crate::recording::LiveRecording;
use crate::settings::{EXTENSION, Start};
use crate::system::thread_cpu_ns;

const MS: u64 = 1_000_000;
/// The time between looks while some thread sleeps, and after many looks at which none did.
const BETWEEN_LOOKS_NS: [u64; 2] = [5 * MS, 40 * MS];
const LOOKS_BEFORE_SLOWING: u32 = 10;
/// A long run gets enough samples from fewer looks: the steps grow with its age, up to fourfold.
const AGE_OF_FIRST_SLOWING_NS: u64 = 2000 * MS;
const MOST_SLOWING: u64 = 4;
const BETWEEN_LISTINGS_NS: u64 = 100 * MS;
/// What is mapped for a process stays mapped, so a script's many short ones are left alone.
const LEAST_LIFE_NS: u64 = 100 * MS;
const MOST_PROCESSES: usize = 256;

/// Looks at the processes that record in one folder.
pub struct Watcher {
    folder: PathBuf,
    folder_text: &'static CStr,
    /// The process that `kernscope run` started.
    program: u32,
    start: Option<Start>,
    start_ns: u64,
    listed_ns: u64,
    known: HashSet<OsString>,
    watched: Vec<WatchedProcess>,
    joined: usize,
    looks_in_vain: u32,
    copies: Box<PageCopies>,
}

struct WatchedProcess {
    name: FileName,
    header: Header,
    memory: File,
    /// With the lead thread's id.
    state: (u64, Option<ThreadState>),
    looked_ns: u64,
    /// From its first sample on.
    sampler: Option<(Box<SampledProcess>, &'static mut Taker)>,
}

impl Watcher {
    /// For the run of the process `program`, with `start` as its setting.
    pub fn new(folder: &Path, program: u32, start: Option<Start>) -> Watcher {
        let text = CString::new(folder.as_os_str().as_bytes()).unwrap_or_default();
        Watcher {
            folder: folder.to_owned(),
            folder_text: Box::leak(text.into_boxed_c_str()),
            program,
            start,
            start_ns: monotonic_ns(),
            listed_ns: 0,
            known: HashSet::new(),
            watched: Vec::new(),
            joined: 0,
            looks_in_vain: 0,
            copies: Box::new([[0; _]; _]),
        }
    }

    /// Takes a sample of each lead thread that sleeps, and returns how long to wait for the next look.
    pub fn look(&mut self) -> Duration {
        let (now_ns, cpu_ns) = (monotonic_ns(), thread_cpu_ns());
        let age_ns = now_ns - self.start_ns;
        let slowing = (age_ns / AGE_OF_FIRST_SLOWING_NS + 1).min(MOST_SLOWING);
        let between_listings_ns = slowing * BETWEEN_LISTINGS_NS;
        if age_ns < between_listings_ns || now_ns - self.listed_ns >= between_listings_ns {
            self.listed_ns = now_ns;
            self.watched.retain_mut(|it| it.follow_lead().is_some());
            self.add_new_processes(now_ns);
        }
        let start = self.start.as_ref();
        let sleepers = self
            .watched
            .iter_mut()
            .filter_map(|it| it.look(start, now_ns, &mut self.copies))
            .count();
        self.looks_in_vain = if sleepers > 0 { 0 } else { self.looks_in_vain.saturating_add(1) };
        let is_awake = self.looks_in_vain > LOOKS_BEFORE_SLOWING;
        let usual_ns = slowing * BETWEEN_LOOKS_NS[usize::from(is_awake)];
        // With many processes, looking still takes only a little of the cores that sleepers leave.
        let mean_ns = usual_ns.max(10 * (thread_cpu_ns() - cpu_ns)).min(between_listings_ns);
        // Even steps could keep time with a program's loop.
        Duration::from_nanos(mean_ns / 2 + now_ns.wrapping_mul(0x9e37_79b9) % mean_ns)
    }

    fn add_new_processes(&mut self, now_ns: u64) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let files: HashSet<OsString> = files.map(|entry| entry.file_name()).collect();
        self.known.retain(|name| files.contains(name));
        for file in files {
            let header = || self.header_of(&file).filter(|_| self.joined < MOST_PROCESSES);
            let Some((name, header)) = (!self.known.contains(&file)).then(header).flatten() else {
                continue;
            };
            if name.pid == self.program || now_ns > header.start_monotonic_ns + LEAST_LIFE_NS {
                let watched = WatchedProcess::new(name, header, now_ns);
                self.joined += usize::from(watched.is_some());
                self.watched.extend(watched);
                self.known.insert(file);
            }
        }
    }

    fn header_of(&self, file: &OsString) -> Option<(FileName, Header)> {
        let stem = file.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?;
        let (pid, serial) = stem.split_once('-')?;
        let (pid, serial) = (pid.parse().ok()?, serial.parse().ok()?);
        let name = FileName { folder: self.folder_text, pid, serial };
        let header = name.read_header()?;
        (header.magic == format::MAGIC && header.version == format::VERSION)
            .then_some((name, header))
    }
}

impl WatchedProcess {
    fn new(name: FileName, header: Header, now_ns: u64) -> Option<WatchedProcess> {
        let memory = File::open(format!("/proc/{}/mem", name.pid)).ok()?;
        let state = (0, None);
        // A program that has only just started may have slept all along.
        let looked_ns = header.start_monotonic_ns.max(now_ns.saturating_sub(BETWEEN_LOOKS_NS[0]));
        let mut watched = WatchedProcess { name, header, memory, state, looked_ns, sampler: None };
        watched.follow_lead().map(|()| watched)
    }

    /// `None` once the process has ended, or has become another program.
    fn beacon(&self) -> Option<Beacon> {
        let mut beacon = Beacon::default();
        self.memory.read_exact_at(bytemuck::bytes_of_mut(&mut beacon), self.header.beacon).ok()?;
        (beacon.start_ns == self.header.start_monotonic_ns && beacon.lead_thread != 0)
            .then_some(beacon)
    }

    fn follow_lead(&mut self) -> Option<()> {
        let (pid, thread) = (self.name.pid, self.beacon()?.lead_thread);
        if thread != self.state.0 {
            self.state = (thread, Some(ThreadState::open(pid, thread)?));
        }
        Some(())
    }

    /// `None` unless the thread sleeps.
    fn look(&mut self, start: Option<&Start>, now_ns: u64, copies: &mut PageCopies) -> Option<()> {
        let since_ns = now_ns - std::mem::replace(&mut self.looked_ns, now_ns).min(now_ns);
        let state = self.state.1.as_ref()?;
        let (position, beacon) = (state.position()?, self.beacon()?);
        let memory = Copying::new(Some(self.name.pid), copies);
        let place: ThreadPlace = memory.field(beacon.lead_place as usize, 0)?;
        memory.field::<usize>(position.sp, 0)?;
        // What has been read by now is of one moment, unless the thread has moved on.
        (state.position()? == position).then_some(())?;
        if self.sampler.is_none() {
            let header = self.name.open(0).and_then(|file| file.map(0, BLOCK)).ok()?.cast();
            let process = SampledProcess::new(LiveRecording::join(self.name, header))?;
            self.sampler = Some((Box::new(process), Taker::new()?));
        }
        let (process, taker) = self.sampler.as_mut()?;
        process.recording.note_life(now_ns);
        if leaves_out_sample(start, process.recording.is_paused(start, now_ns), now_ns) {
            return Some(());
        }
        let frame = taker
            .take(&Subject::sleeping_lead(process, &memory, beacon, place, now_ns), position)?;
        // The unwind has read further pages, which a thread that woke may have overwritten.
        (state.position()? == position).then_some(())?;
        frame.add(SampleCounts { samples: 1, blocked_ns: since_ns, ..SampleCounts::default() });
        process.recording.recent?.asleep.push(now_ns, frame.id(), since_ns);
        Some(())
    }
}
