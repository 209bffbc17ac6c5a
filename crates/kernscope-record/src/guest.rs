//! Manners of a guest: system calls that the program cannot notice, and locks that cannot fail.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Puts `errno` back when it is dropped.
pub(crate) struct KeptErrno(libc::c_int);

impl KeptErrno {
    pub fn new() -> Self {
        // SAFETY: the place is this thread's own, and valid.
        KeptErrno(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeptErrno {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// Held around system calls, so that the program cannot tell that they were made: `errno` is put
/// back, and a pending cancellation waits for one of the program's own. Not for a signal handler.
pub(crate) struct Unnoticed {
    cancel_state: libc::c_int,
    _errno: KeptErrno,
}

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, old: *mut libc::c_int) -> libc::c_int;
}

impl Unnoticed {
    pub fn begin() -> Self {
        const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;
        let mut cancel_state = 0;
        // SAFETY: the place is valid to write.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state) };
        Unnoticed { cancel_state, _errno: KeptErrno::new() }
    }
}

impl Drop for Unnoticed {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { pthread_setcancelstate(self.cancel_state, &mut self.cancel_state) };
    }
}

/// A panic has been reported already; the data is still the best there is.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
