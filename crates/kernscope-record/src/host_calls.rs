//! Remembers the host's latest calls, on which a device's idle time is then blamed.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::thread::{Token, local};

static HAS_DEVICE: AtomicBool = AtomicBool::new(false);

/// Like [`note`], for a call that is no device's. It costs a program with no device nothing.
#[inline(always)]
pub fn note_beside_device(token: Token) {
    if HAS_DEVICE.load(Relaxed) {
        note(token);
    }
}

/// Says that the call of `token` is about to end. A launch need not say so.
#[inline(never)]
pub fn note(token: Token) {
    if !HAS_DEVICE.load(Relaxed) {
        HAS_DEVICE.store(true, Relaxed);
    }
    local::with(|thread| thread.note_call(token));
}
