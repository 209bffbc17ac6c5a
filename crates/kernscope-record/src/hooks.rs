//! What a runtime's hook calls. The first call starts the recording.

use std::sync::atomic::Ordering::Relaxed;

use crate::category::Category;
use crate::clock::Instant;
use crate::device::DeviceSlot;
use crate::format::Shape;
use crate::guest::lock;
use crate::ledger::Ledger;
use crate::process::Process;
use crate::thread::{Context, Launch, Opened, Token, local};

/// Begins a scope on this thread, known by its label and the caller's stack.
#[inline(always)]
pub fn begin(launch: Launch) -> Opened {
    local::with(
        #[inline(always)]
        |thread| thread.begin(launch),
    )
    .unwrap_or_default()
}

/// Ends the scope of `token`, which must have begun on this thread.
#[inline(always)]
pub fn end(token: Token) {
    let now = Instant::now();
    if token != Token::default() {
        local::with(|thread| thread.end(token, now));
    }
}

/// Ends this thread's innermost scope of `category`.
#[inline(always)]
pub fn end_innermost(category: &'static Category) {
    let now = Instant::now();
    local::with(|thread| thread.end_innermost(category, now));
}

/// Records something that began at `start` and has just ended.
pub fn span(launch: Launch, start: Instant) {
    let end = Instant::now();
    local::with(|thread| thread.span(launch, start, end));
}

/// Records an instant.
pub fn mark(launch: Launch) {
    let now = Instant::now();
    local::with(|thread| thread.span(launch, now, now));
}

/// Records that `call`, which ran from `start` to `end`, handed `work` to a device.
pub fn enqueued(
    call: Launch,
    work: Launch,
    shape: Shape,
    start: Instant,
    end: Instant,
) -> Option<DeviceSlot> {
    local::with(|thread| thread.enqueued(call, work, shape, start, end))
}

/// Whether each launch is being kept, so that its sizes are worth asking for.
pub fn is_traced() -> bool {
    Process::started().is_some_and(|process| process.is_traced)
}

/// Changes the sizes, in the trace, of the kernel that is open on this thread.
pub fn reshape(change: impl FnOnce(&mut Shape)) {
    local::with(|thread| thread.reshape(change));
}

/// Whether a device has been seen to time the work of a kernel that delegates.
pub fn device_times_delegated_work() -> bool {
    Process::started().is_some_and(|process| process.has_delegated.load(Relaxed))
}

/// Puts what this thread does outside any scope of its own at `context`, and returns the context
/// to put back afterwards. The default context stands for the lead thread's open region.
pub fn inherit(context: Context) -> Context {
    local::inherit(context)
}

/// Makes this the lead thread, in place of the main one.
pub fn lead() {
    local::with(|thread| thread.lead());
}

/// Counts an allocation in a memory space.
pub fn allocated(space: &[u8], bytes: u64) {
    with_ledger(|ledger, process| {
        let space = ledger.space(process, space);
        space.allocations += 1;
        space.current_bytes = space.current_bytes.saturating_add(bytes);
        space.peak_bytes = space.peak_bytes.max(space.current_bytes);
    });
}

/// Counts the end of an allocation.
pub fn freed(space: &[u8], bytes: u64) {
    with_ledger(|ledger, process| {
        let space = ledger.space(process, space);
        space.current_bytes = space.current_bytes.saturating_sub(bytes);
    });
}

/// Stores a fact about the run.
pub fn declare(key: &[u8], value: &[u8]) {
    with_ledger(|ledger, process| ledger.declare(process, key, value));
}

/// Puts a sentence, without its full stop, among the report's warnings, with how often it came.
pub fn warn(text: &'static str) {
    with_ledger(|ledger, process| ledger.warn(process, text));
}

fn with_ledger(work: impl FnOnce(&mut Ledger, &Process)) {
    local::with(|thread| work(&mut lock(&thread.process().ledger), thread.process()));
}
