//! The recording that this process writes: its file, its header and its ids.

use std::ffi::CString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::{env, fs};

use crate::buckets::Rate;
use crate::clock::{Fix, Instant};
use crate::file::{self, FileName, RecordingTarget};
use crate::format::{self, Header};
use crate::guest::{KeptErrno, Unnoticed, lock};
use crate::memory;
use crate::recent_samples::{self, RecentSamples};
use crate::settings::{self, Start, variable};
use crate::storage::{Room, Storage};

pub(crate) struct LiveRecording {
    header: NonNull<Header>,
    /// `None` if the file could not be made. No other lock is taken under this one.
    storage: Mutex<Option<Storage>>,
    is_short: AtomicBool,
    /// `None` if there is no file.
    pub recent: Option<&'static RecentSamples>,
    /// `None` for a writer of samples, which has no use for ticks.
    start: Option<Fix>,
    /// The length of a tick, as it was known when the recording began.
    pub rate: Rate,
    pub is_traced: bool,
}

// SAFETY: once it is created, the header is written only through atomics.
unsafe impl Sync for LiveRecording {}
// SAFETY: likewise.
unsafe impl Send for LiveRecording {}

/// A field of the header, as an atomic.
macro_rules! field {
    ($header:expr, $name:ident: $atomic:ty) => {
        // SAFETY: the header is valid for ever, and this field is only accessed atomically.
        unsafe { <$atomic>::from_ptr(&raw mut (*$header.as_ptr()).$name) }
    };
}

impl LiveRecording {
    /// For the hooks of this process.
    pub fn create() -> LiveRecording {
        let Some(file) = own_file() else {
            let (header, start) = (Room::off_the_record(size_of::<Header>()).start(), Fix::now());
            field!(header.cast::<Header>(), tick_length: AtomicU64)
                .store(start.tick_length(), Relaxed);
            return LiveRecording { start: Some(start), ..LiveRecording::of(header.cast(), None) };
        };
        let recording = LiveRecording::join(file.name, file.header);
        recording.raise(format::HOOKED);
        let is_traced = recording.has(format::TRACED);
        LiveRecording { start: Some(file.start), is_traced, ..recording }
    }

    /// For one more writer of a file whose `header` is mapped for good.
    pub fn join(name: FileName, header: NonNull<Header>) -> LiveRecording {
        LiveRecording::of(header, Some(Storage::new(name, field!(header, length: AtomicU64))))
    }

    fn of(header: NonNull<Header>, storage: Option<Storage>) -> LiveRecording {
        LiveRecording {
            header,
            is_short: AtomicBool::new(storage.is_none()),
            // SAFETY: a file's header begins a block that is mapped for good, and any bits are atomics.
            recent: storage
                .is_some()
                .then(|| unsafe { header.byte_add(recent_samples::OFFSET).cast().as_ref() }),
            storage: Mutex::new(storage),
            start: None,
            rate: Rate::new(field!(header, tick_length: AtomicU64).load(Relaxed)),
            is_traced: false,
        }
    }

    pub fn new_id(&self) -> u32 {
        field!(self.header, last_id: AtomicU32).fetch_add(1, Relaxed) + 1
    }

    /// Room for records, unless the file cannot grow.
    pub fn blocks(&self, size: usize) -> Option<Room> {
        let _errno = KeptErrno::new();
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
        field!(self.header, lost_calls: AtomicU64).fetch_add(1, Relaxed);
    }

    fn flags(&self) -> &AtomicU32 {
        field!(self.header, flags: AtomicU32)
    }

    /// Whether the process is paused at `now_ns`, as its header tells; `None` before its first hook.
    pub fn is_paused(&self, start: Option<&Start>, now_ns: u64) -> Option<bool> {
        let since_ns = field!(self.header, paused_since_ns: AtomicU64).load(Relaxed);
        // The end of a warm-up is noted only at the next hook.
        let is_over = matches!(start, Some(Start::At(ns)) if (since_ns..now_ns).contains(ns));
        self.has(format::HOOKED).then_some(since_ns != 0 && !is_over)
    }

    /// Notes that the process was alive at this instant of `CLOCK_MONOTONIC`.
    pub fn note_life(&self, ns: u64) {
        field!(self.header, last_seen_ns: AtomicU64).store(ns, Relaxed);
    }

    /// Notes how much of the lead thread's processor time has been counted.
    pub fn note_lead_cpu(&self, ns: u64) {
        field!(self.header, lead_cpu_ns: AtomicU64).store(ns, Relaxed);
    }

    /// Notes that this much memory has been resident at once.
    pub fn note_resident(&self, bytes: u64) {
        field!(self.header, peak_resident_bytes: AtomicU64).fetch_max(bytes, Relaxed);
    }

    /// Keeps the account of pauses. Calls that change nothing are ignored.
    pub fn note_pause(&self, is_paused: bool, at_ns: u64) {
        let total = field!(self.header, paused_ns: AtomicU64);
        let since = field!(self.header, paused_since_ns: AtomicU64);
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
        self.calibrate();
        let length = field!(self.header, tick_length: AtomicU64).load(Relaxed);
        ((u128::from(ns) << 32) / u128::from(length.max(1))) as u64
    }

    pub fn ticks_since_start(&self, instant: Instant) -> u64 {
        instant.0.saturating_sub(field!(self.header, start_tick: AtomicU64).load(Relaxed))
    }

    pub fn note_exit(&self) {
        field!(self.header, exit_tick: AtomicU64).store(Instant::now().0, Relaxed);
    }

    /// Measures the length of a tick again, over all the time since the start.
    pub fn calibrate(&self) {
        self.start.inspect(|&start| self.calibrate_from(start));
    }

    pub fn calibrate_from(&self, start: Fix) {
        field!(self.header, tick_length: AtomicU64).store(start.tick_length(), Relaxed);
    }
}

/// Where `kernscope run` collects recordings, if it has started this process.
pub(crate) fn supervised_destination() -> Option<RecordingTarget> {
    Some(destination(variable(settings::RECORDING)?.into(), format::SUPERVISED))
}

fn destination(folder: PathBuf, flags: u32) -> RecordingTarget {
    let folder = std::path::absolute(&folder).unwrap_or(folder).into_os_string().into_vec();
    let is_traced = variable(settings::TRACE).is_some_and(|value| settings::is_on(&value));
    RecordingTarget {
        folder: Box::leak(CString::new(folder).unwrap_or_default().into_boxed_c_str()),
        flags: flags | if is_traced { format::TRACED } else { 0 },
    }
}

/// The one case in which the recorder prints: with no file, nothing else can say what happened.
fn own_file() -> Option<file::RecordingFile> {
    let mut made = Ok(());
    let destination = supervised_destination().unwrap_or_else(|| {
        let folder = standalone_folder();
        made = fs::create_dir_all(&folder);
        destination(folder, 0)
    });
    let create = |()| loop {
        match file::own(destination) {
            Some(result) => return result,
            // Another thread's sample is making it.
            None => std::thread::yield_now(),
        }
    };
    match made.and_then(create) {
        Ok(file) => return Some(file),
        // The run is over, and this process has outlived it.
        Err(error)
            if destination.flags & format::SUPERVISED != 0
                && error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => {
            let folder = destination.folder.to_string_lossy();
            let message =
                format!("kernscope: cannot record in {folder}: {error}; the program goes on\n");
            let _ = io::stderr().write_all(message.as_bytes());
        }
    }
    None
}

fn standalone_folder() -> PathBuf {
    variable(settings::OUTPUT).map(PathBuf::from).unwrap_or_else(|| {
        let program = env::current_exe().unwrap_or_default();
        let name = program.file_name().unwrap_or_default().display();
        format!("kernscope-{name}-{}", std::process::id()).into()
    })
}
