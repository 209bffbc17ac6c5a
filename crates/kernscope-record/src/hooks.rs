//! What a runtime's hook calls. The first call starts the recording.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

pub use crate::awaited::{Awaited, Loss};
pub use crate::category::{Category, Kind, Role, Starts};
pub use crate::clock::Instant;
pub use crate::device::DeviceSlot;
pub use crate::fork::ForkSafe;
pub use crate::format::{Lane, LaunchShape};
pub use crate::shield::shielded;
#[cfg(feature = "site-name")]
pub use crate::site_name::{SiteName, name_site};
pub use crate::stack::{Hint, WrittenSite, language};
pub use crate::thread::{Launch, Opened, ThreadContext, Ticket, Token, has_declared_work};

use crate::guest::lock;
use crate::ledger::Ledger;
use crate::process::Process;
use crate::rarely;
use crate::recording::LiveRecording;
use crate::thread::local;

/// Hears of each scope, outside the recorder.
pub trait Listener: Sync {
    /// A scope has begun that is not just another kernel's work.
    fn begun(&self, launch: Launch, token: Token);
    /// A scope has ended, which may be one that it did not hear of.
    fn ended(&self, token: Token);
}

static LISTENER: OnceLock<&'static dyn Listener> = OnceLock::new();

/// Sets the one listener.
pub fn listen(listener: &'static dyn Listener) {
    let _ = LISTENER.set(listener);
}

/// Begins a scope on this thread, known by its label and the caller's stack.
#[inline(always)]
pub fn begin(launch: Launch) -> Opened {
    begin_hot(|| launch)
}

/// Like [`begin`], for the few hooks that run by the million. Each closure gets a copy of the
/// launch path of its own, in which what is constant about its launch is folded away.
#[inline(always)]
pub fn begin_hot<'a>(launch: impl Fn() -> Launch<'a> + Copy) -> Opened {
    let opened = local::with(
        #[inline(always)]
        move |thread| thread.begin(launch()),
    )
    .unwrap_or_default();
    if let Some(listener) =
        LISTENER.get().filter(|_| !opened.is_absorbed && opened.token != Token::default())
    {
        rarely();
        listener.begun(launch(), opened.token);
    }
    opened
}

/// Ends the scope of `token`, which must have begun on this thread.
#[inline(always)]
pub fn end(token: Token) {
    // With the C ABI, a hook can jump here.
    #[inline(never)]
    extern "C" fn end(token: Token) {
        if token != Token::default() {
            let now = Instant::now();
            local::with(move |thread| thread.end(token, now));
            tell_of_end(token);
        }
    }
    end(token);
}

/// Ends this thread's innermost scope of `category`.
#[inline(never)]
pub fn end_innermost(category: &'static Category) {
    let now = Instant::now();
    let token = local::with(move |thread| thread.end_innermost(category, now)).unwrap_or_default();
    tell_of_end(token);
}

#[inline(always)]
fn tell_of_end(token: Token) {
    if let Some(listener) = LISTENER.get() {
        rarely();
        listener.ended(token);
    }
}

/// Adds to the loop count of this thread's innermost region.
pub fn repeat(count: u64) {
    local::with(|thread| thread.repeat(count));
}

/// Leaves out what all threads do from now on.
pub fn pause() {
    local::with(|thread| crate::pause::pause(thread.process()));
}

/// Ends a pause.
pub fn resume() {
    local::with(|thread| crate::pause::resume(thread.process()));
}

/// This thread's place in the tree.
pub fn context() -> ThreadContext {
    local::with(|thread| thread.context()).unwrap_or_default()
}

/// Puts what this thread does at `context`, whatever it has open, until the token is ended.
pub fn enter(context: ThreadContext) -> Token {
    static ENTERED: Category = Category::new("", "", Kind::Mark);
    local::with(|thread| thread.enter(&ENTERED, context)).unwrap_or_default()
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
pub fn enqueued(call: Launch, work: Launch, start: Instant, end: Instant) -> Option<DeviceSlot> {
    local::with(|thread| thread.enqueued(call, work, start, end))?
}

/// Says that a device will time the work of an open scope.
pub fn expect_device_time(token: Token) -> Option<DeviceSlot> {
    local::with(|thread| thread.expect_device_time(token))?
}

/// The caller's place, for device work of which nothing is known yet. `None` during a pause.
pub fn ticket() -> Option<Ticket> {
    local::with(|thread| thread.ticket())?
}

/// Like [`begin`], for a call that hands work to a device. Its [`ticket`] costs no second look at the stack.
#[inline(always)]
pub fn begin_with_ticket(call: Launch) -> (Token, Option<Ticket>) {
    local::with(
        #[inline(always)]
        move |thread| thread.begin_with_ticket(call),
    )
    .unwrap_or_default()
}

/// Like [`begin`], for a call that is made on behalf of the thread that had this [`stack`].
pub fn begin_for(stack: u32, call: Launch) -> Token {
    local::with(|thread| thread.begin_for(stack, call)).unwrap_or_default()
}

/// The caller's stack, for [`Ticket::captured_at`]. It is known during a pause too.
pub fn stack() -> Option<u32> {
    local::with(|thread| thread.stack_id())
}

/// Records, on any thread, work that a device did for `ticket`.
pub fn redeem(ticket: Ticket, work: Launch) -> Option<DeviceSlot> {
    local::with(|thread| thread.redeem(ticket, work))
}

/// Says that a device times the work of kernels that delegate, so that they need no fence.
pub fn devices_are_timed() {
    local::with(|thread| thread.process().has_delegated.store(true, Relaxed));
}

/// Whether each launch is being kept, so that its sizes are worth asking for.
pub fn is_traced() -> bool {
    Process::started().is_some_and(|process| process.recording.is_traced)
}

/// Changes the sizes, in the trace, of the kernel that is open on this thread.
pub fn reshape(change: impl FnOnce(&mut LaunchShape)) {
    local::with(|thread| thread.reshape(change));
}

/// Whether a device has been seen to time the work of a kernel that delegates.
pub fn device_times_delegated_work() -> bool {
    Process::started().is_some_and(|process| process.has_delegated.load(Relaxed))
}

/// Puts what this thread does outside any scope of its own at `context`, and returns the context
/// to put back afterwards. The default context stands for the lead thread's open region.
pub fn inherit(context: ThreadContext) -> ThreadContext {
    local::inherit(context)
}

/// Makes this thread one of the team that works at `inside`. `size` is given by the thread that
/// started the team, and is 0 for the others.
pub fn join_team(inside: ThreadContext, size: u32) {
    local::with(|thread| thread.join_team(inside, size));
}

/// Says that this thread has come to its team's closing barrier, where it may still run tasks.
pub fn leave_team() {
    local::with(|thread| thread.leave_team());
}

/// Says that the team that this thread started has passed its closing barrier.
pub fn end_team() {
    local::with(|thread| thread.end_team());
}

/// Begins a part of the team's work, or a wait. Its hint stands in for the stack.
pub fn begin_part(part: Launch) {
    local::with(|thread| thread.begin_part(part));
}

/// Ends the innermost part, if it is of this category.
pub fn end_part(category: &'static Category) {
    let now = Instant::now();
    local::with(|thread| thread.end_part(category, now));
}

/// Records a wait for a lock that began at `start`, unless the lock was free.
#[inline]
pub fn waited_for_lock(wait: Launch, start: Instant) {
    // About a microsecond of a processor's counter.
    const LEAST_TICKS: u64 = 2000;
    let end = Instant::now();
    if end.0.saturating_sub(start.0) >= LEAST_TICKS {
        local::with(|thread| thread.add_finished_part(wait, start, end));
    }
}

/// Adds to the bytes of this thread's innermost scope.
pub fn add_bytes(bytes: u64) {
    local::with(|thread| thread.add_bytes(bytes));
}

/// Makes this the lead thread, in place of the main one.
pub fn lead() {
    local::with(|thread| thread.lead());
}

/// Stores a fact about the run.
pub fn declare(key: &[u8], value: &[u8]) {
    with_ledger(|ledger, recording| ledger.declare(recording, key, value));
}

/// Says that `runtime` has used a device of this name, which has these `attributes`.
pub fn describe_device(runtime: &str, name: &[u8], attributes: &[u32]) {
    let key = [crate::settings::USED_DEVICE_KEY, runtime.as_bytes(), b" ", name].concat();
    let attributes: Vec<String> = attributes.iter().map(u32::to_string).collect();
    declare(&key, attributes.join(" ").as_bytes());
}

/// Puts a sentence, without its full stop, among the report's warnings, with how often it came.
pub fn warn(text: &'static str) {
    with_ledger(|ledger, recording| ledger.warn(recording, text));
}

/// Like [`warn_times`], where some of a device's work is missing from the recording for this reason.
pub fn lose_device_work(text: &'static str, times: u64) {
    warn_times(text, times);
    declare(crate::settings::LOST_DEVICE_WORK_KEY, text.as_bytes());
}

/// Like [`warn`], for something that came several times.
pub fn warn_times(text: &'static str, times: u64) {
    with_ledger(|ledger, recording| ledger.warn_times(recording, text, times));
}

fn with_ledger(work: impl FnOnce(&mut Ledger, &LiveRecording)) {
    local::with(|thread| {
        let Process { ledger, recording, .. } = thread.process();
        work(&mut lock(ledger), recording);
    });
}

/// Starts to sample the calling thread, if `kernscope run` has asked for that, and returns whether
/// this process is sampled. Only the first call does anything, and it must be the main thread's.
/// `is_sanitized` says that the program's sanitizer cannot bear a handler that it does not know of.
pub fn start_sampling(is_sanitized: impl FnOnce() -> bool) -> bool {
    crate::sampling::start(is_sanitized, local::prepare_for_forks)
}
