//! What the threads of this process share.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::device_times::DeviceTimes;
use crate::holdings::MemoryBook;
use crate::labels::Labels;
use crate::ledger::Ledger;
use crate::modules::Modules;
use crate::recording::LiveRecording;

static PROCESS: AtomicPtr<Process> = AtomicPtr::new(ptr::null_mut());
static IS_STARTING: AtomicBool = AtomicBool::new(false);

/// Lock order: `modules`, `ledger`, `device_times` or `memory`, the recording's storage. None is
/// taken under `labels`.
pub(crate) struct Process {
    pub recording: LiveRecording,
    pub modules: Mutex<Modules>,
    pub ledger: Mutex<Ledger>,
    pub labels: Mutex<Labels>,
    pub memory: Mutex<MemoryBook>,
    /// Held to update device times, which arrive on any thread.
    pub device_times: Mutex<DeviceTimes>,
    /// The thread whose open region adopts the work of idle threads, and that region.
    pub lead_thread: AtomicU32,
    pub lead_region: AtomicU32,
    /// The open region of the lead task, which gets the samples of threads that are in no other.
    pub lead_task_region: AtomicU32,
    /// Whether a device has timed the work of a kernel that delegates.
    pub has_delegated: AtomicBool,
}

impl Process {
    pub fn new(recording: LiveRecording) -> Process {
        Process {
            recording,
            modules: Mutex::default(),
            ledger: Mutex::default(),
            labels: Mutex::default(),
            memory: Mutex::default(),
            device_times: Mutex::default(),
            lead_thread: AtomicU32::new(std::process::id()),
            lead_region: AtomicU32::new(0),
            lead_task_region: AtomicU32::new(0),
            has_delegated: AtomicBool::new(false),
        }
    }

    /// The first caller runs `start`, and others wait for it. Each has seen to it that the child of
    /// a `fork` calls [`Process::forget`].
    pub fn get_or_start(start: fn() -> Process) -> &'static Process {
        loop {
            if let Some(process) = Process::started() {
                return process;
            }
            if IS_STARTING.swap(true, Acquire) {
                std::thread::yield_now();
            } else {
                PROCESS.store(Box::leak(Box::new(start())), Release);
            }
        }
    }

    pub fn started() -> Option<&'static Process> {
        // SAFETY: every pointer stored there is leaked.
        unsafe { PROCESS.load(Acquire).as_ref() }
    }

    /// After a `fork` the mappings are still the parent's, so the child begins its own.
    pub fn forget() {
        PROCESS.store(ptr::null_mut(), Relaxed);
        IS_STARTING.store(false, Relaxed);
    }
}
