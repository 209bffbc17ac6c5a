//! The sampler's signal, and its timers.
//!
//! The signal is one that glibc keeps for itself, to change the user id of all threads. No program
//! can handle, block or wait for it, so the sampler takes none of theirs and loses no thread to a
//! mask. glibc's own use is passed on, and its handler ignores a timer's signal.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::process::SETTINGS;
use super::{PERIOD_NS, period_after};
use crate::clock::monotonic_ns;
use crate::guest::KeptErrno;
use crate::shield::shielded;
use crate::{arch, system};

const SIGNAL: usize = 33;
const SA_RESTORER: c_int = 0x0400_0000;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

static GLIBCS_HANDLER: AtomicUsize = AtomicUsize::new(0);

/// What a timer's signal leads to.
#[repr(C)]
pub(super) struct Receiver {
    /// If it took a sample, it returns the thread's processor time from just before that.
    pub on_signal: unsafe fn(*mut Receiver, &libc::ucontext_t) -> Option<u64>,
    /// How many it has taken since its timer was started.
    pub samples: u32,
}

/// Puts the sampler's handler in place. glibc puts its own there when it starts its first thread.
pub fn reclaim_signal() {
    if SETTINGS.get().is_none() {
        return;
    }
    let flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART | SA_RESTORER;
    // With all signals blocked, no handler of the program's can jump out of ours.
    let ours = [
        on_signal as Handler as usize,
        flags as usize,
        arch::return_from_signal as unsafe extern "C" fn() as usize,
        usize::MAX,
    ];
    let mut present = [0usize; 4];
    // SAFETY: both are the kernel's `struct sigaction`, and the library is never unloaded.
    unsafe {
        let _ = system::call(
            libc::SYS_rt_sigaction,
            [SIGNAL, 0, present.as_mut_ptr().expose_provenance(), 8],
        );
        if present[0] != ours[0] {
            GLIBCS_HANDLER.store(present[0], Relaxed);
            let _ = system::call(
                libc::SYS_rt_sigaction,
                [SIGNAL, ours.as_ptr().expose_provenance(), 0, 8],
            );
        }
    }
}

unsafe extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let _errno = KeptErrno::new();
    // SAFETY: the kernel passes both. Only a `CpuTimer` sends this signal with this code, and its
    // receiver outlives it.
    unsafe {
        if (*info).si_code == libc::SI_TIMER {
            let receiver = (*info).si_value().sival_ptr.cast::<Receiver>();
            // A timer's id lies where another signal has its sender's.
            let timer = CpuTimer((*info).si_pid() as usize);
            shielded(|| {
                let start_ns = monotonic_ns();
                if let Some(cpu_ns) = ((*receiver).on_signal)(receiver, &*context.cast()) {
                    (*receiver).samples = (*receiver).samples.saturating_add(1);
                    timer.pace((*receiver).samples, start_ns, cpu_ns);
                }
            });
        } else if let handler @ 2.. = GLIBCS_HANDLER.load(Relaxed) {
            std::mem::transmute::<usize, Handler>(handler)(signal, info, context);
        }
    }
}

/// A timer on the processor time of one thread. A `fork` or an `exec` ends it.
pub(super) struct CpuTimer(usize);

impl CpuTimer {
    /// # Safety
    /// `receiver` stays valid until the timer is stopped.
    pub unsafe fn start(receiver: *mut Receiver, thread: u32, first_ns: u64) -> Option<CpuTimer> {
        let (mask, mut id) = (1usize << (SIGNAL - 1), 0 as c_int);
        // SAFETY: each pointer is to a local of the type that the call takes, and the caller
        // vouches for the receiver.
        unsafe {
            (*receiver).samples = 0;
            let mut event: libc::sigevent = std::mem::zeroed();
            event.sigev_value.sival_ptr = receiver.cast();
            (event.sigev_signo, event.sigev_notify) = (SIGNAL as c_int, libc::SIGEV_THREAD_ID);
            event.sigev_notify_thread_id = thread as c_int;
            let unblock = [libc::SIG_UNBLOCK as usize, (&raw const mask).expose_provenance(), 0, 8];
            system::call(libc::SYS_rt_sigprocmask, unblock).ok()?;
            let create = [
                clock_of(thread, clock()).cast_unsigned(),
                (&raw const event).expose_provenance(),
                (&raw mut id).expose_provenance(),
            ];
            system::call(libc::SYS_timer_create, create).ok()?;
        }
        let timer = CpuTimer(id as usize);
        timer.set(first_ns.clamp(1, PERIOD_NS), PERIOD_NS).map(|()| timer)
    }

    /// Puts off the next sample, after one that began at these two times and was the last of its period,
    /// or was so slow that the program might never get its turn.
    fn pace(&self, samples: u32, start_ns: u64, start_cpu_ns: u64) {
        const SLOW_NS: u64 = PERIOD_NS / 2;
        let period_ns = period_after(samples);
        let may_be_slow = monotonic_ns() - start_ns > SLOW_NS;
        let cost_ns =
            if may_be_slow { system::thread_cpu_ns().saturating_sub(start_cpu_ns) } else { 0 };
        if cost_ns > SLOW_NS || period_ns != period_after(samples - 1) {
            self.set(period_ns.max(4 * cost_ns), period_ns);
        }
    }

    fn set(&self, first_ns: u64, period_ns: u64) -> Option<()> {
        let times = [0, period_ns, first_ns / 1_000_000_000, first_ns % 1_000_000_000];
        let arguments = [self.0, 0, times.as_ptr().expose_provenance()];
        // SAFETY: the pointer is to an `itimerspec`.
        unsafe { system::call(libc::SYS_timer_settime, arguments) }.ok().map(drop)
    }

    /// A signal that was on its way has come by the time that this returns.
    pub fn stop(self) {
        // SAFETY: it takes a plain number.
        let _ = unsafe { system::call(libc::SYS_timer_delete, [self.0]) };
    }
}

/// The sorts of a thread's clock, in the low bits of a clock's id.
pub(super) const WHOLE_TIME: usize = 6;
const USER_TIME: usize = 5;

/// The id of such a clock of any thread of the process.
pub(super) fn clock_of(thread: u32, sort: usize) -> isize {
    (!(thread as usize) << 3 | sort).cast_signed()
}

/// An older kernel raises the signal at the tick itself, perhaps in a system call that is about to
/// sleep. There the timer counts only time outside the kernel, so that this cannot happen.
fn clock() -> usize {
    static CLOCK: AtomicUsize = AtomicUsize::new(0);
    if CLOCK.load(Relaxed) == 0 {
        let is_quiet = kernel_version().is_some_and(|it| it >= arch::KERNEL_WITH_QUIET_TIMERS);
        let chosen = if is_quiet { WHOLE_TIME } else { USER_TIME };
        CLOCK.store(chosen, Relaxed);
    }
    CLOCK.load(Relaxed)
}

fn kernel_version() -> Option<(u32, u32)> {
    // SAFETY: zeros are a `utsname`, and the kernel ends each of its fields with NUL.
    let release = unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        names.release.map(bytemuck::cast::<libc::c_char, u8>)
    };
    let release = CStr::from_bytes_until_nul(&release).ok()?.to_str().ok()?;
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
