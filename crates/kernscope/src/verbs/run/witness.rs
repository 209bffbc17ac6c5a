//! Tells a signal sent to this process alone from one sent to its whole group.
//!
//! Ctrl-C, `kill -- -GROUP` and a scheduler reach the program by themselves. Passing those on
//! would make it two, and many programs take a second as "stop now". Nothing in a signal says how
//! it was addressed, so an idle `cat` in the group, with signals blocked, shows what it was sent.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

use libc::c_int;

/// How long a sender may take to go through the group.
const DELIVERY: Duration = Duration::from_millis(10);

pub struct Witness {
    /// The `cat`'s id, and the pipe whose closing ends it. Without one, every signal is passed on.
    cat: Option<(u32, ChildStdin)>,
    /// A bit for each signal that an earlier `cat` got and that has not been asked about.
    seen: u64,
}

impl Witness {
    /// It inherits this thread's blocked signals.
    pub fn start() -> Self {
        Witness { cat: start_cat().ok(), seen: 0 }
    }

    pub fn also_got(&mut self, signal: c_int) -> bool {
        let bit = 1u64 << (signal - 1);
        if self.seen & bit == 0 {
            std::thread::sleep(DELIVERY);
            if let Some(pending @ 1..) =
                self.cat.as_ref().and_then(|&(pid, _)| pending_signals(pid))
            {
                // A pending signal cannot be cleared from outside.
                *self = Witness { seen: self.seen | pending, ..Witness::start() };
            }
        }
        let had_it = self.seen & bit != 0;
        self.seen &= !bit;
        had_it
    }
}

/// It is made an orphan, so that the program stays the only child for whoever looks it up.
fn start_cat() -> io::Result<(u32, ChildStdin)> {
    let mut command = Command::new("cat");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: `fork`, `write` and `_exit` are safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| match libc::fork() {
            0 => Ok(()),
            pid => {
                libc::write(libc::STDOUT_FILENO, (&raw const pid).cast(), size_of_val(&pid));
                libc::_exit(0)
            }
        })
    };
    let mut parent = command.spawn()?;
    let (input, output) =
        parent.stdin.take().zip(parent.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    parent.wait()?;
    let mut pid = [0; 4];
    { output }.read_exact(&mut pid)?;
    Ok((u32::from_ne_bytes(pid), input))
}

fn pending_signals(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let bits = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
    u64::from_str_radix(bits.trim(), 16).ok()
}
