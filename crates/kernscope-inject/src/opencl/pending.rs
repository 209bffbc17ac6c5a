//! Commands that the device has yet to time.
//!
//! A completion callback records each time as it comes. A wait may return before the callback has
//! run, so waits collect too: a program killed right after one has lost nothing. No driver
//! function is called under the lock, since a callback may hold the driver's own.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use kernscope_record::device_timeline::{DeviceRun, WorkSort};
use kernscope_record::hooks::{DeviceSlot, ForkSafe, shielded};

use super::calls::index;
use super::lower::{below, query, succeeded};
use super::queues;

const EXECUTION_STATUS: usize = 0x11d3;
const COMPLETE: i32 = 0;
const QUEUED: i32 = 3;
const TIME_QUEUED: usize = 0x1280;
const TIME_START: usize = 0x1282;
const TIME_END: usize = 0x1283;

/// How long an exit waits for the next command to finish, while the device has one.
const PATIENCE: Duration = Duration::from_secs(10);
/// And while all are held back, as by a user event that will never be set.
const PATIENCE_WHEN_BLOCKED: Duration = Duration::from_millis(250);

/// The queue, and the command's serial number.
type CommandKey = (usize, u64);
type Waiting = (Arc<QueuedCommand>, Option<DeviceSlot>);

static PENDING: ForkSafe<BTreeMap<CommandKey, Waiting>> = ForkSafe::new();
/// The process that has enqueued. A forked child has no driver threads to wait for.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Holds a reference to the event.
struct QueuedCommand {
    key: CommandKey,
    event: usize,
}

impl Drop for QueuedCommand {
    fn drop(&mut self) {
        // SAFETY: it gives back the reference that it holds.
        unsafe { below(index::clReleaseEvent, &[self.event]) };
    }
}

impl QueuedCommand {
    /// Negative if it failed.
    fn status(&self) -> i32 {
        // SAFETY: the event is live.
        unsafe { query(index::clGetEventInfo, self.event, EXECUTION_STATUS) }.unwrap_or(-1)
    }

    /// Records the time of a command that is over, unless another thread has.
    fn settle(&self) {
        // SAFETY: the event is live.
        let time = |name| unsafe { query::<u64>(index::clGetEventProfilingInfo, self.event, name) };
        let (lane, multiprocessors) = queues::place(self.key.0);
        let run = time(TIME_START).and_then(|start_ns| {
            Some(DeviceRun {
                runtime: "OpenCL",
                launched_ns: time(TIME_QUEUED)?,
                start_ns,
                ns: time(TIME_END)?.checked_sub(start_ns)?,
                // It has no collectives, so nothing needs to tell its kernels from its copies.
                sort: WorkSort::Compute,
                multiprocessors,
            })
        });
        let mut pending = PENDING.lock();
        // The caller's own `Arc` keeps this from releasing the event under the lock.
        if let (Some((_, Some(mut slot))), Some(run)) = (pending.remove(&self.key), run) {
            slot.lane = lane;
            slot.finish_run(run);
        }
    }
}

/// Sees to it that the time of `event` goes to `slot`.
///
/// # Safety
/// The caller gives up a reference to `event`.
pub unsafe fn watch(queue: usize, event: usize, slot: Option<DeviceSlot>) {
    unsafe extern "C" fn on_complete(_event: usize, _status: i32, command: *mut c_void) {
        // SAFETY: it is the `Arc` given up below, and the callback runs once.
        let command = unsafe { Arc::from_raw(command.cast::<QueuedCommand>()) };
        shielded(|| command.settle());
    }
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    wait_at_exit();
    let command = Arc::new(QueuedCommand { key: (queue, SERIAL.fetch_add(1, Relaxed)), event });
    PENDING.lock().insert(command.key, (command.clone(), slot));
    let command = Arc::into_raw(command);
    let arguments = [event, COMPLETE as usize, on_complete as *const () as usize, command as usize];
    // SAFETY: the event is live. If the callback is refused, its `Arc` is ours again.
    unsafe {
        if !succeeded(below(index::clSetEventCallback, &arguments)) {
            drop(Arc::from_raw(command));
        }
    }
}

/// The oldest command of the first queue from `queue` on.
fn oldest_from(queue: usize) -> Option<Arc<QueuedCommand>> {
    PENDING.lock().range((queue, 0)..).next().map(|(_, (command, _))| command.clone())
}

/// Settles each queue's commands, from its oldest up to the first that is not over.
pub fn collect_finished() {
    let mut queue = 0;
    while let Some(command) = oldest_from(queue) {
        if command.status() <= COMPLETE {
            command.settle();
        } else {
            queue = command.key.0 + 1;
        }
    }
}

fn queue_heads() -> impl Iterator<Item = Arc<QueuedCommand>> {
    std::iter::successors(oldest_from(0), |head| oldest_from(head.key.0 + 1))
}

/// Waits for what the program left running, for as long as the device makes progress.
pub fn wait_for_all() {
    if OWNER.load(Relaxed) != std::process::id() {
        return;
    }
    for head in queue_heads().filter(|head| head.status() > COMPLETE) {
        // SAFETY: a queue lives as long as it has a command that is not over.
        unsafe { below(index::clFlush, &[head.key.0]) };
    }
    let (mut fewest, mut progressed) = (usize::MAX, Instant::now());
    loop {
        collect_finished();
        let left = PENDING.lock().len();
        if left < fewest {
            (fewest, progressed) = (left, Instant::now());
        }
        let is_blocked = queue_heads().all(|head| head.status() == QUEUED);
        if left == 0
            || progressed.elapsed() > if is_blocked { PATIENCE_WHEN_BLOCKED } else { PATIENCE }
        {
            break;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    // Having given up once, it does not wait again.
    if !PENDING.lock().is_empty() {
        OWNER.store(0, Relaxed);
    }
}

/// `exit` runs its thread's destructors before any handler, and so before those of the driver's
/// compiler, which a first launch may still need. The handler is for an exit on another thread.
fn wait_at_exit() {
    struct MainThread(bool);
    impl Drop for MainThread {
        fn drop(&mut self) {
            if self.0 {
                at_exit();
            }
        }
    }
    extern "C" fn at_exit() {
        shielded(wait_for_all);
    }
    fn first_on_thread() -> MainThread {
        let process = std::process::id();
        if OWNER.swap(process, Relaxed) != process {
            // SAFETY: the library is never unloaded, so the handler stays callable.
            unsafe { libc::atexit(at_exit) };
        }
        // SAFETY: the call takes nothing and cannot fail.
        MainThread(unsafe { libc::syscall(libc::SYS_gettid) } == process.into())
    }
    thread_local!(static GUARD: MainThread = first_on_thread());
    let _ = GUARD.try_with(|_| {});
}
