//! What the sampled threads of one process share.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{OnceLock, RwLock};

use super::PERIOD_NS;
use super::code_map::CodeMap;
use super::frame::FrameRef;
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
    /// The lead thread's latest sample, and for how long that holds.
    lead_frame: AtomicPtr<SampledFrame>,
    lead_known_until_ns: AtomicU64,
    /// When another thread last looked whether the lead sleeps.
    lead_looked_ns: AtomicU64,
}

static OWN: AtomicPtr<SampledProcess> = AtomicPtr::new(ptr::null_mut());
/// It stays set if the start fails, so that no later sample tries again.
static IS_STARTING: AtomicBool = AtomicBool::new(false);
static LACKS_THREADS: AtomicBool = AtomicBool::new(false);

impl SampledProcess {
    pub fn new(recording: LiveRecording) -> Option<SampledProcess> {
        let (frames, lead_frame, lead_known_until_ns, lead_looked_ns) = Default::default();
        let code = RwLock::new(system::zeroed()?);
        Some(SampledProcess {
            recording,
            code,
            frames,
            lead_frame,
            lead_known_until_ns,
            lead_looked_ns,
        })
    }

    /// The lead thread is taken to stay there for a few of its periods.
    pub fn note_lead_at(&self, frame: FrameRef, now_ns: u64, period_ns: u64) {
        self.lead_frame.store(frame.as_ptr(), Release);
        self.lead_known_until_ns.store(now_ns + 3 * period_ns, Relaxed);
    }

    /// Where the lead thread is, if that has been seen lately.
    pub fn lead_frame(&self, now_ns: u64) -> Option<FrameRef> {
        let is_recent = now_ns <= self.lead_known_until_ns.load(Relaxed);
        // SAFETY: only frames are stored there.
        unsafe { FrameRef::from_ptr(self.lead_frame.load(Acquire)) }.filter(|_| is_recent)
    }

    /// Whether the caller should look at the lead thread. One look serves all threads of a tick.
    pub fn takes_turn_to_look(&self, now_ns: u64) -> bool {
        let take = |looked_ns| (now_ns > looked_ns + PERIOD_NS / 2).then_some(now_ns);
        self.lead_looked_ns.fetch_update(Relaxed, Relaxed, take).is_ok()
            || self.lead_frame(now_ns).is_none()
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
