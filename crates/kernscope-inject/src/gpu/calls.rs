//! Times a GPU runtime's API calls, and joins the device's work to the call that caused it.

use std::cell::Cell;
use std::hint::black_box;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::code::CodeHash;
use kernscope_record::device_timeline::{ClockPair, DeviceRun, WorkSort, is_collective};
use kernscope_record::hooks::{
    self as record, Awaited, Category, DeviceSlot, ForkSafe, Kind, Lane, Launch, LaunchShape, Loss,
    Ticket, Token,
};
use kernscope_record::{host_calls, settings};

use super::functions::{ApiFunction, Purpose};
use super::launches::{CallOrigin, Launches};
use super::timer::Timer;

const UNJOINED: &str = "The device reported work whose launch was not seen, so it has no site";
const DROPPED: &str = "The GPU runtime dropped a record, so a kernel or copy is missing";

/// The program's own call on this thread. The runtime's calls into the driver are inside it.
struct Outermost {
    depth: Cell<u32>,
    token: Cell<Token>,
    purpose: Cell<Purpose>,
    /// Its correlation id and origin, if it gives the device work.
    work: Cell<Option<(u32, CallOrigin)>>,
}

thread_local! {
    static OUTERMOST: Outermost = const {
        Outermost {
            depth: Cell::new(0),
            token: Cell::new(Token(0)),
            purpose: Cell::new(Purpose::Other),
            work: Cell::new(None),
        }
    };
}

/// Finding a thread-local of a shared library takes a call, which the compiler would otherwise
/// repeat at each use.
#[inline(always)]
fn this_threads_call() -> &'static Outermost {
    // SAFETY: one without a destructor lives as long as its thread, which the reference cannot
    // leave, as the type is not `Sync`.
    unsafe { &*black_box(OUTERMOST.with(ptr::from_ref)) }
}

/// What a device did.
pub struct DeviceWork<'a> {
    pub correlation: u32,
    /// Whether it is the sort of report that a launch awaits.
    pub is_awaited: bool,
    pub launch: Launch<'a>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub shape: LaunchShape,
    pub lane: Lane,
    /// The stack at which its graph, or its node of that, was made.
    pub captured_at: Option<u32>,
    /// For a kernel: where its code is.
    pub module: Option<CodeHash>,
}

impl DeviceWork<'_> {
    fn sort(&self) -> WorkSort {
        match self.launch.category.kind {
            Kind::Copy => WorkSort::Transfer,
            _ if is_collective(self.launch.label) => WorkSort::Collective,
            _ => WorkSort::Compute,
        }
    }

    /// A record that was forced out before its work ended has none.
    pub fn duration_ns(&self) -> Option<u64> {
        self.end_ns.checked_sub(self.start_ns).filter(|_| self.start_ns > 0)
    }
}

#[derive(Default)]
struct Book {
    launches: Launches,
    counts: Option<Awaited>,
}

impl Book {
    #[inline(always)]
    fn counts(&mut self, runtime: &str) -> Option<&mut Awaited> {
        if self.counts.is_none() {
            self.counts = Awaited::new(runtime);
        }
        self.counts.as_mut()
    }

    /// Ends the wait for one report of the program's call `id`, if there is one.
    fn settle(&mut self, id: u32) -> Option<&mut Awaited> {
        let entry = self.launches.find(id)?;
        entry.awaited = entry.awaited.checked_sub(1)?;
        self.counts.as_mut()
    }
}

pub struct Calls {
    category: &'static Category,
    /// The present on the clock of the device's records, or 0.
    device_now: fn() -> u64,
    pub timer: Timer,
    book: ForkSafe<Book>,
}

/// Whether this thread is making a graph whose nodes are copies.
pub fn is_copying_graph() -> bool {
    this_threads_call().depth.get() > 0 && this_threads_call().purpose.get() == Purpose::CopyGraph
}

/// Makes calls of the library's own, which are not to be taken for the program's.
pub fn unrecorded(calls: impl FnOnce()) {
    let depth = &this_threads_call().depth;
    let before = depth.replace(depth.get() + 1);
    calls();
    depth.set(before);
}

/// Whether this thread is inside one of the program's calls.
pub fn is_in_call() -> bool {
    this_threads_call().depth.get() > 0
}

/// Ends this thread's call, of whose exit the runtime will not tell.
pub fn abandon() {
    let call = this_threads_call();
    call.depth.set(0);
    call.work.set(None);
    record::end(call.token.take());
}

impl Calls {
    pub const fn new(category: &'static Category, device_now: fn() -> u64, flush: fn()) -> Self {
        Calls { category, device_now, timer: Timer::new(flush), book: ForkSafe::new() }
    }

    /// `is_awaited` says that the device is to report this call, if it is the program's own.
    #[inline(always)]
    pub fn enter(&'static self, function: ApiFunction, id: u32, is_awaited: bool) {
        let call = this_threads_call();
        let gives_work = function.purpose.gives_work();
        if call.depth.replace(call.depth.get() + 1) > 0 {
            if gives_work && call.work.get().is_none_or(|(outermost, _)| outermost != id) {
                self.submitted(id, false);
            }
            return;
        }
        if function.purpose == Purpose::Teardown {
            (self.timer.flush)();
        }
        call.purpose.set(function.purpose);
        let (token, ticket) = record::begin_with_ticket(Launch::new(self.category, function.name));
        call.token.set(token);
        if gives_work {
            let origin = self.origin(ticket);
            call.work.set(Some((id, origin)));
            self.add(id, origin, id, is_awaited);
        }
    }

    /// Like [`Calls::enter`], for a wait that this thread makes for the one that had `stack`.
    pub fn enter_for(&self, stack: u32, function: ApiFunction) {
        OUTERMOST.with(|call| {
            if call.depth.replace(call.depth.get() + 1) == 0 {
                call.purpose.set(function.purpose);
                call.token.set(record::begin_for(stack, Launch::new(self.category, function.name)));
            }
        });
    }

    #[inline(always)]
    pub fn exit(&self, has_succeeded: impl Fn() -> bool) {
        let call = this_threads_call();
        // The first call of all was entered before the tool was loaded.
        if call.depth.replace(call.depth.get().saturating_sub(1)) != 1 {
            return;
        }
        let (token, purpose) = (call.token.take(), call.purpose.get());
        if purpose != Purpose::Launch {
            host_calls::note(token);
        }
        record::end(token);
        if purpose == Purpose::Launch && !has_succeeded() {
            self.await_nothing();
        }
        call.work.set(None);
        // A runtime holds back a buffer while any of its work is unfinished. In a program that
        // keeps the device busy, the timer would seldom hit the moment at which none is.
        if purpose == Purpose::Teardown
            || purpose.waits() && has_succeeded() && self.timer.has_ticked()
        {
            (self.timer.flush)();
        }
    }

    /// This thread is handing work to the device under `id`, inside a call or outside any.
    #[inline(never)]
    pub fn submitted(&'static self, id: u32, is_awaited: bool) {
        let known = this_threads_call().work.get();
        let (outermost, origin) = known.unwrap_or_else(|| (id, self.origin(record::ticket())));
        if outermost != id {
            self.add(id, origin, outermost, false);
        }
        self.add(outermost, origin, outermost, is_awaited);
    }

    /// The device will not hear of this thread's call: it has failed, or gone into a graph.
    #[inline(never)]
    pub fn await_nothing(&self) {
        if let Some((id, _)) = this_threads_call().work.get() {
            self.book.lock().settle(id).map(Awaited::withdrawn);
        }
    }

    #[inline(always)]
    fn origin(&self, ticket: Option<Ticket>) -> CallOrigin {
        CallOrigin { ticket, at_ns: if record::is_traced() { (self.device_now)() } else { 0 } }
    }

    #[inline(always)]
    fn add(&'static self, id: u32, origin: CallOrigin, outermost: u32, is_awaited: bool) {
        self.timer.start();
        let mut book = self.book.lock();
        let entry = book.launches.add(id, origin, outermost);
        if is_awaited && origin.ticket.is_some() {
            entry.awaited += 1;
            book.counts(self.category.runtime).map(Awaited::launched);
        }
    }

    /// Notes why some reports will not come.
    pub fn explain(&self, loss: Loss) {
        if let Some(counts) = self.book.lock().counts(self.category.runtime) {
            counts.explain(loss);
        }
    }

    pub fn dropped(&self, records: u64) {
        if records > 0 {
            record::lose_device_work(DROPPED, records);
            self.explain(Loss::Dropped);
        }
    }

    pub fn finished(&self, work: DeviceWork) {
        let CallOrigin { ticket: Some(ticket), at_ns } = self.join(&work) else { return };
        let ticket = work.captured_at.map_or(ticket, |stack| ticket.captured_at(stack));
        if let (Some(mut slot), Some(duration_ns)) =
            (record::redeem(ticket, work.launch), work.duration_ns())
        {
            work.module.inspect(|&module| slot.runs_code(module, work.launch.label, b""));
            (slot.shape, slot.lane) = (work.shape, work.lane);
            let launched_ns = if at_ns > 0 { at_ns } else { self.launched_ns(&slot) };
            slot.finish_run(DeviceRun {
                runtime: self.category.runtime,
                launched_ns,
                start_ns: work.start_ns,
                ns: duration_ns,
                sort: work.sort(),
                multiprocessors: 0,
            });
            count_device(work.lane);
        }
    }

    /// A launch does not read the device's clock. That is read once for each delivery of records.
    fn launched_ns(&self, slot: &DeviceSlot) -> u64 {
        thread_local!(static PAIR: Cell<Option<ClockPair>> = const { Cell::new(None) });
        let by_last_pair = || slot.launched_ns(PAIR.get()?);
        let by_new_pair = || {
            PAIR.set(Some(ClockPair::now((self.device_now)())));
            by_last_pair()
        };
        by_last_pair().or_else(by_new_pair).unwrap_or(0)
    }

    fn join(&self, work: &DeviceWork) -> CallOrigin {
        let mut book = self.book.lock();
        if let Some(entry) = book.launches.find(work.correlation) {
            let (origin, outermost) = (entry.origin, entry.outermost);
            if work.is_awaited && (entry.awaited > 0 || outermost != work.correlation) {
                book.settle(outermost).map(Awaited::reported);
            }
            return origin;
        }
        // An earlier call, whose instant is known on both clocks, puts it in its place in a trace.
        let earlier = book.launches.before(work.start_ns);
        drop(book);
        if work.captured_at.is_none() {
            record::warn(UNJOINED);
        }
        match earlier {
            Some(earlier) => {
                CallOrigin { ticket: earlier.ticket.map(Ticket::instant_only), ..earlier }
            }
            None => CallOrigin { ticket: Some(Ticket::unknown()), at_ns: 0 },
        }
    }
}

/// A bit for each device that has reported work.
static SEEN: AtomicU64 = AtomicU64::new(0);

pub fn used_devices() -> u64 {
    SEEN.load(Relaxed)
}

/// A node sums all devices' times, so `compare` must know how many there were.
fn count_device(lane: Lane) {
    let Some(bit) = lane.device.checked_sub(1).map(|id| 1 << (id % u64::BITS)) else { return };
    if SEEN.load(Relaxed) & bit == 0 {
        let count = (SEEN.fetch_or(bit, Relaxed) | bit).count_ones();
        if count > 1 {
            record::declare(settings::DEVICES_KEY, &[count as u8]);
        }
    }
}
