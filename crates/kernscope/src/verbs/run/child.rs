//! The running program: its start, the signals meant for it, and its end.
//!
//! Signals are blocked and taken with `sigtimedwait`, so the program inherits the handlers that
//! it would have had. Any other thread of this process must start after [`Inherited::take`].

use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{io, ptr};

use kernscope_profile::Ending;
use kernscope_profile::recording::Supervised;
use kernscope_record::monotonic_ns;
use libc::c_int;

use super::witness::Witness;

const PASSED_ON: [c_int; 11] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGABRT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
    libc::SIGTERM,
    libc::SIGURG,
    libc::SIGXCPU,
    libc::SIGCONT,
];

/// Rust's runtime ignores `SIGPIPE` before `main`, so what was inherited is noted before that.
static IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        IGNORED_SIGPIPE.store(is_ignored(libc::SIGPIPE), Relaxed);
    }
    note_sigpipe
};

/// The signal settings that this process was started with, and so the program's.
#[derive(Clone, Copy)]
pub struct Inherited {
    mask: libc::sigset_t,
    on_child: libc::sighandler_t,
    on_large_file: libc::sighandler_t,
}

impl Inherited {
    /// Takes over the signals for this process. Those that come early wait for the program.
    pub fn take() -> Self {
        let mut mask = signal_set([]);
        // SAFETY: the sets are valid, and neither disposition is a handler.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &awaited(), &mut mask);
            // Ignoring the one would lose the exit status; the other would end us at a size limit.
            let on_child = libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            Inherited { mask, on_child, on_large_file: libc::signal(libc::SIGXFSZ, libc::SIG_IGN) }
        }
    }

    /// Lets signals end this process again, once the profile is safe.
    pub fn release(self) {
        while next_signal(Duration::ZERO).is_some() {}
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut()) };
    }

    /// Sleeps, and says whether a signal has asked this process to end.
    pub fn is_told_to_stop_within(&self, time: Duration) -> bool {
        next_signal(time).is_some_and(asks_to_stop)
    }

    fn restore(&self) {
        let on_pipe = if IGNORED_SIGPIPE.load(Relaxed) { libc::SIG_IGN } else { libc::SIG_DFL };
        // SAFETY: these are the settings that the process began with.
        unsafe {
            libc::signal(libc::SIGPIPE, on_pipe);
            libc::signal(libc::SIGCHLD, self.on_child);
            libc::signal(libc::SIGXFSZ, self.on_large_file);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.mask, ptr::null_mut());
        }
    }
}

pub enum ChildEvent {
    Ended(Ending),
    /// It has been sent `SIGTERM`, with which a scheduler warns that `SIGKILL` is near.
    Terminating,
    Nothing,
}

pub struct Child {
    process: std::process::Child,
    witness: Witness,
    start_ns: u64,
    end_ns: Option<u64>,
    /// The end of the time that `--start-after` leaves out.
    pub warm_until_ns: Option<u64>,
    /// Whether someone has asked the program to end, whatever it made of that.
    pub was_told_to_stop: bool,
}

impl Child {
    pub fn spawn(mut command: Command, inherited: Inherited) -> io::Result<Child> {
        // SAFETY: `restore` makes only calls that are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                inherited.restore();
                Ok(())
            })
        };
        let witness = Witness::start();
        let start_ns = monotonic_ns();
        Ok(Child {
            process: command.spawn()?,
            witness,
            start_ns,
            end_ns: None,
            warm_until_ns: None,
            was_told_to_stop: false,
        })
    }

    pub fn supervised(&self) -> Supervised {
        Supervised {
            pid: self.process.id(),
            start_ns: self.start_ns,
            end_ns: self.end_ns.unwrap_or_else(monotonic_ns),
            warm_until_ns: self.warm_until_ns,
        }
    }

    pub fn wait(&mut self) -> Ending {
        loop {
            if let ChildEvent::Ended(ending) = self.next_event(Duration::from_secs(3600)) {
                return ending;
            }
        }
    }

    /// Passes signals on until something happens, or `patience` is up.
    pub fn next_event(&mut self, patience: Duration) -> ChildEvent {
        let deadline = Instant::now() + patience;
        loop {
            if let Ok(Some(status)) = self.process.try_wait() {
                self.end_ns = Some(monotonic_ns());
                return ChildEvent::Ended(match status.signal() {
                    Some(signal) => Ending::Signalled(signal as u8),
                    None => Ending::Exited(status.code().unwrap_or_default() as u8),
                });
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else {
                return ChildEvent::Nothing;
            };
            let Some(signal) = next_signal(left).filter(|&signal| signal != libc::SIGCHLD) else {
                continue;
            };
            self.pass_on(signal);
            self.was_told_to_stop |= asks_to_stop(signal);
            if signal == libc::SIGTERM {
                return ChildEvent::Terminating;
            }
        }
    }

    fn pass_on(&mut self, signal: c_int) {
        let pid = self.process.id() as libc::pid_t;
        // SAFETY: these take plain numbers. The program is not reaped yet, so the id is its own.
        unsafe {
            let has_it_already =
                self.witness.also_got(signal) && libc::getpgid(pid) == libc::getpgrp();
            if !has_it_already {
                libc::kill(pid, signal);
            }
        }
    }
}

/// Whether a process exists and is more than a zombie.
pub fn is_running(pid: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    status.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with(['Z', 'X']))
}

/// Takes the signals that have come, up to one that asks this process to end, and says if one did.
pub fn is_told_to_stop() -> bool {
    // Under `nohup`, a closed terminal is no reason to leave.
    let is_heeded =
        |signal| asks_to_stop(signal) && !(signal == libc::SIGHUP && is_ignored(signal));
    std::iter::from_fn(|| next_signal(Duration::ZERO)).any(is_heeded)
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: it only reads the disposition, into a value for which zeros are valid.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

fn asks_to_stop(signal: c_int) -> bool {
    matches!(signal, libc::SIGHUP | libc::SIGINT | libc::SIGQUIT | libc::SIGTERM)
}

fn awaited() -> libc::sigset_t {
    signal_set(
        PASSED_ON.into_iter().chain([libc::SIGCHLD]).chain(libc::SIGRTMIN()..=libc::SIGRTMAX()),
    )
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: the first call initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn next_signal(patience: Duration) -> Option<c_int> {
    let patience =
        libc::timespec { tv_sec: patience.as_secs() as _, tv_nsec: patience.subsec_nanos().into() };
    // SAFETY: the set and the time are valid, and no details are asked for.
    Some(unsafe { libc::sigtimedwait(&awaited(), ptr::null_mut(), &patience) })
        .filter(|&signal| signal > 0)
}
