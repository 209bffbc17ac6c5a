//! Remembers the host's latest calls, on which a device's idle time is then blamed.

use crate::thread::{Token, local};

/// Says that the call of `token` is about to end. A launch need not say so.
#[inline(never)]
pub fn note(token: Token) {
    local::with(|thread| thread.note_call(token));
}
