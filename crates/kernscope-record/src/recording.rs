//! The recording that this process writes: its file, its header and its ids.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::{env, fs};

use crate::buckets::Rate;
use crate::clock::{Fix, Instant, system_ns};
use crate::format::{self, Header};
use crate::guest::{Unnoticed, lock};
use crate::memory;
use crate::settings::{self, variable};
use crate::storage::{Room, Storage};

pub(crate) struct LiveRecording {
    header: NonNull<Header>,
    /// `None` if the file could not be made. No other lock is taken under this one.
    storage: Mutex<Option<Storage>>,
    is_short: AtomicBool,
    start: Fix,
    /// The length of a tick, as it was known when the recording began.
    pub rate: Rate,
    last_id: AtomicU32,
    pub is_traced: bool,
}

// SAFETY: once it is created, the header is written only through atomics.
unsafe impl Sync for LiveRecording {}

impl LiveRecording {
    pub fn create() -> LiveRecording {
        let start = Fix::now();
        let start_unix_ns = system_ns(libc::CLOCK_REALTIME);
        let supervised = variable(settings::RECORDING);
        let is_traced = variable(settings::TRACE).is_some_and(|value| settings::is_on(&value));
        let flags = if supervised.is_some() { format::SUPERVISED } else { 0 }
            | if is_traced { format::TRACED } else { 0 };
        let (storage, room) = match create_file(supervised) {
            Some((storage, room)) => (Some(storage), room),
            None => (None, Room::off_the_record(size_of::<Header>())),
        };
        let is_locked = storage.as_ref().is_some_and(|storage| storage.is_locked);
        let flags = flags | if is_locked { format::LOCKED } else { 0 };
        let header = room.start().cast::<Header>();
        let (pid, tick_length) = (std::process::id(), start.tick_length());
        // SAFETY: the room is aligned, large enough and not yet shared.
        unsafe {
            header.write(Header {
                magic: Default::default(),
                version: format::VERSION,
                flags,
                pid,
                parent_pid: std::os::unix::process::parent_id(),
                start_tick: start.instant().0,
                start_monotonic_ns: start.ns,
                start_unix_ns,
                tick_length,
                exit_tick: 0,
                paused_ns: 0,
                paused_since_ns: 0,
                lost_calls: 0,
            });
            // Last, so that a kill before this leaves what reads as no recording, not as a wrong one.
            std::sync::atomic::fence(Release);
            (&raw mut (*header.as_ptr()).magic).write_volatile(format::MAGIC);
        }
        LiveRecording {
            header,
            is_traced: is_traced && storage.is_some(),
            is_short: AtomicBool::new(storage.is_none()),
            storage: Mutex::new(storage),
            start,
            rate: Rate::new(tick_length),
            last_id: AtomicU32::new(0),
        }
    }

    pub fn new_id(&self) -> u32 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// Room for records, unless the file cannot grow.
    pub fn blocks(&self, size: usize) -> Option<Room> {
        let _unnoticed = Unnoticed::begin();
        self.calibrate();
        let mut storage = lock(&self.storage);
        let room = storage.as_mut().and_then(|storage| storage.blocks(size));
        self.is_short.store(storage.as_ref().is_none_or(Storage::is_short), Relaxed);
        if self.is_short() {
            self.raise(format::COULD_NOT_GROW);
        }
        room
    }

    /// Whether the room that is left should go to the sums of new sites, and to nothing else.
    pub fn is_short(&self) -> bool {
        self.is_short.load(Relaxed)
    }

    pub fn raise(&self, flag: u32) {
        if !self.has(flag) {
            self.flags().fetch_or(flag, Relaxed);
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags().load(Relaxed) & flag != 0
    }

    /// Whether there is memory for a step that allocates a little. If not, the report says so.
    pub fn has_memory(&self) -> bool {
        let _unnoticed = Unnoticed::begin();
        let has_room = memory::has_room();
        if !has_room {
            self.raise(format::OUT_OF_MEMORY);
        }
        has_room
    }

    pub fn count_lost_call(&self) {
        // SAFETY: as in `flags`.
        let lost = unsafe { AtomicU64::from_ptr(&raw mut (*self.header.as_ptr()).lost_calls) };
        lost.fetch_add(1, Relaxed);
    }

    fn flags(&self) -> &AtomicU32 {
        // SAFETY: the header is valid for ever, and this field is only accessed atomically.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.header.as_ptr()).flags) }
    }

    /// Keeps the account of pauses. Calls that change nothing are ignored.
    pub fn note_pause(&self, is_paused: bool, at_ns: u64) {
        let header = self.header.as_ptr();
        // SAFETY: as in `flags`.
        let (total, since) = unsafe {
            (
                AtomicU64::from_ptr(&raw mut (*header).paused_ns),
                AtomicU64::from_ptr(&raw mut (*header).paused_since_ns),
            )
        };
        match (since.load(Relaxed), is_paused) {
            (0, true) => since.store(at_ns, Relaxed),
            (1.., false) => {
                _ = total.fetch_add(at_ns.saturating_sub(since.swap(0, Relaxed)), Relaxed)
            }
            _ => {}
        }
    }

    /// How many ticks make `ns`.
    pub fn ticks_in(&self, ns: u64) -> u64 {
        ((u128::from(ns) << 32) / u128::from(self.start.tick_length().max(1))) as u64
    }

    pub fn note_exit(&self) {
        // SAFETY: as in `flags`.
        let exit = unsafe { AtomicU64::from_ptr(&raw mut (*self.header.as_ptr()).exit_tick) };
        exit.store(Instant::now().0, Relaxed);
    }

    /// Measures the length of a tick again, over all the time since the start.
    pub fn calibrate(&self) {
        // SAFETY: as in `flags`.
        let length = unsafe { AtomicU64::from_ptr(&raw mut (*self.header.as_ptr()).tick_length) };
        length.store(self.start.tick_length(), Relaxed);
    }
}

/// The one case in which the recorder prints: with no file, nothing else can say what happened.
fn create_file(supervised: Option<OsString>) -> Option<(Storage, Room)> {
    let folder = supervised.as_ref().map_or_else(standalone_folder, PathBuf::from);
    let made = if supervised.is_some() { Ok(()) } else { fs::create_dir_all(&folder) };
    match made.and_then(|()| create_in(&folder)) {
        Ok(created) => return Some(created),
        // The run is over, and this process has outlived it.
        Err(error) if supervised.is_some() && error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => {
            let folder = folder.display();
            let message =
                format!("kernscope: cannot record in {folder}: {error}; the program goes on\n");
            let _ = io::stderr().write_all(message.as_bytes());
        }
    }
    None
}

fn standalone_folder() -> PathBuf {
    let folder = variable(settings::OUTPUT).map(PathBuf::from).unwrap_or_else(|| {
        let program = env::current_exe().unwrap_or_default();
        let name = program.file_name().unwrap_or_default().display();
        format!("kernscope-{name}-{}", std::process::id()).into()
    });
    // The file is opened again to grow, perhaps after a `chdir`.
    std::path::absolute(&folder).unwrap_or(folder)
}

/// One process id has several recordings after an `exec`.
fn create_in(folder: &Path) -> io::Result<(Storage, Room)> {
    let mut serial = 0;
    loop {
        let name = format!("{}-{serial}.{}", std::process::id(), settings::EXTENSION);
        match Storage::create(folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => serial += 1,
            result => return result,
        }
    }
}
