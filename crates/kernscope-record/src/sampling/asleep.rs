//! Where a sleeping thread stands. The kernel tells that to the thread's process, and to its parent.

use super::unwind::Stopped;
use crate::system::{self, Descriptor};

pub(super) struct ThreadState(Descriptor);

impl ThreadState {
    pub fn open(pid: u32, thread: u64) -> Option<ThreadState> {
        let buffer = &mut [0; _];
        let path = system::short_path(buffer, format_args!("/proc/{pid}/task/{thread}/syscall"));
        Descriptor::open(path, libc::O_RDONLY).ok().map(ThreadState)
    }

    /// `None` unless the thread sleeps.
    pub fn position(&self) -> Option<Stopped> {
        // `running`, or a system call and its arguments, the stack pointer and the program counter.
        let mut text = [0; 256];
        let length = self.0.read_at(&mut text, 0).ok()?;
        let words = str::from_utf8(&text[..length]).ok()?.split_whitespace().rev();
        let mut numbers =
            words.map(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        Some(Stopped {
            address: numbers.next()??,
            sp: numbers.next()??,
            fp_at: None,
            link_at: None,
        })
    }
}
