//! What a runtime's hook calls when memory is got, freed or refused. A pause changes none of it,
//! since what is allocated in one is still held afterwards.

use crate::clock::Instant;
use crate::guest::{KeptErrno, lock};
use crate::holdings::{CallTicks, MemoryBook};
pub use crate::holdings::{MemoryLayer, MemoryRequest};
use crate::stack::Hint;
use crate::thread::{Thread, local};

/// The start and end of a call, where a hook sees both.
pub type CallSpan = Option<[Instant; 2]>;

/// Enters a block that the caller's stack has been given. A block of no bytes is none.
pub fn allocated(request: MemoryRequest, address: u64, hint: Hint, span: CallSpan) {
    if request.bytes > 0 {
        local::with(|thread| {
            let stack = thread.stack_at(hint);
            with_book(thread, span, |book, call| _ = book.allocate(request, address, stack, call));
        });
    }
}

/// Ends a block, before the call that frees it. An address that was never entered is ignored.
pub fn freed(layer: MemoryLayer, address: u64) {
    local::with(|thread| with_book(thread, None, |book, call| book.free(layer, address, call.end)));
}

/// Says how long that call took.
pub fn spent_freeing(address: u64, span: CallSpan) {
    local::with(|thread| {
        with_book(thread, span, |book, call| book.add_time_of_free(address, call.length));
    });
}

/// Ends the blocks of a [`MemoryRequest::owner`] that has been destroyed.
pub fn owner_destroyed(owner: u64) {
    local::with(|thread| with_book(thread, None, |book, call| book.free_all_of(owner, call.end)));
}

/// Notes that the caller's stack was refused memory.
pub fn refused(request: MemoryRequest, hint: Hint) {
    local::with(|thread| {
        let stack = thread.stack_at(hint);
        with_book(thread, None, |book, _| _ = book.refuse(request, stack));
    });
}

fn with_book(thread: &Thread, span: CallSpan, work: impl FnOnce(&mut MemoryBook, CallTicks)) {
    let (process, _errno) = (thread.process(), KeptErrno::new());
    let [start, end] = span.unwrap_or_else(|| [Instant::now(); 2]);
    let call = CallTicks {
        end: process.recording.ticks_since_start(end),
        length: end.0.saturating_sub(start.0),
    };
    let mut book = lock(&process.memory);
    book.keep_in(&process.recording);
    work(&mut book, call);
}
