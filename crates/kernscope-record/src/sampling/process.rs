//! What the sampled threads of one process share.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{OnceLock, RwLock};

use super::code_map::CodeMap;
use crate::file::{self, RecordingTarget};
use crate::format::{self, SampledFrame};
use crate::recording::LiveRecording;
use crate::settings::Start;
use crate::system;

pub(super) struct Settings {
    pub destination: RecordingTarget,
    pub start: Option<Start>,
}

/// Set if this process is sampled.
pub(super) static SETTINGS: OnceLock<Settings> = OnceLock::new();

/// Its locks are taken only in the handler, where every signal is blocked.
pub(super) struct SampledProcess {
    pub recording: LiveRecording,
    pub code: RwLock<&'static mut CodeMap>,
    /// How many frames all its trees have.
    pub frames: AtomicUsize,
    /// The lead thread's latest sample, and when that was taken.
    pub lead_frame: AtomicPtr<SampledFrame>,
    pub lead_sampled_ns: AtomicU64,
}

static OWN: AtomicPtr<SampledProcess> = AtomicPtr::new(ptr::null_mut());
/// It stays set if the start fails, so that no later sample tries again.
static IS_STARTING: AtomicBool = AtomicBool::new(false);
static LACKS_THREADS: AtomicBool = AtomicBool::new(false);

impl SampledProcess {
    pub fn new(recording: LiveRecording) -> Option<SampledProcess> {
        let (frames, lead_frame, lead_sampled_ns) = Default::default();
        let code = RwLock::new(system::zeroed()?);
        Some(SampledProcess { recording, code, frames, lead_frame, lead_sampled_ns })
    }

    /// This process's, unless another thread is just starting it, or it cannot record.
    pub fn own() -> Option<&'static SampledProcess> {
        // SAFETY: every pointer stored there is leaked.
        if let Some(process) = unsafe { OWN.load(Acquire).as_ref() } {
            if LACKS_THREADS.load(Relaxed) {
                process.recording.raise(format::THREADS_UNSAMPLED);
            }
            return Some(process);
        }
        if IS_STARTING.swap(true, Acquire) {
            return None;
        }
        let Some(made) = file::own(SETTINGS.get()?.destination) else {
            IS_STARTING.store(false, Release);
            return None;
        };
        let recording = made.ok().map(|file| LiveRecording::join(file.name, file.header))?;
        recording.raise(format::SAMPLED);
        let process = system::leak(SampledProcess::new(recording)?)?;
        OWN.store(process, Release);
        Some(process)
    }
}

pub(super) fn note_unsampled_thread() {
    LACKS_THREADS.store(true, Relaxed);
}

/// The child of a `fork` has a recording of its own.
pub(super) fn forget() {
    OWN.store(ptr::null_mut(), Relaxed);
    IS_STARTING.store(false, Relaxed);
}
