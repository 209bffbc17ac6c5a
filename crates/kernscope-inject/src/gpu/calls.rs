//! Times a GPU runtime's API calls, and joins the device's work to the call that caused it.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_record::code::ModuleId;
use kernscope_record::hooks::{
    self as record, Category, ForkSafe, Lane, Launch, Shape, Ticket, Token,
};
use kernscope_record::monotonic_ns;
use memchr::memmem;

use super::recent::Recent;

const UNJOINED: &str = "The device reported work whose launch was not seen, so it has no site";
pub const DROPPED: &str = "The GPU runtime dropped a record, so a kernel or copy is missing";

/// Queries that frameworks make by the million, without their `cu`, `cuda` or `hip`.
const TRIVIAL: [&[u8]; 20] = [
    b"CtxGetCurrent",
    b"CtxGetId",
    b"CtxGetDevice",
    b"CtxGetApiVersion",
    b"GetDevice",
    b"GetDeviceCount",
    b"GetLastError",
    b"PeekAtLastError",
    b"GetProcAddress",
    b"GetDriverEntryPoint",
    b"DeviceGetAttribute",
    b"DevicePrimaryCtxGetState",
    b"DeviceGetMemPool",
    b"PointerGetAttribute",
    b"StreamGetId",
    b"StreamIsCapturing",
    b"StreamGetCaptureInfo",
    b"OccupancyMaxPotentialBlockSize",
    b"PushCallConfiguration",
    b"PopCallConfiguration",
];

#[derive(Clone, Copy)]
struct Launched {
    /// `None` during a pause.
    ticket: Option<Ticket>,
    /// On the device records' clock, when tracing.
    at_ns: Option<u64>,
}

/// The program's own call on this thread. The runtime's calls into the driver are inside it.
#[derive(Clone, Copy)]
struct Outermost {
    depth: u32,
    token: Token,
    launched: Option<Launched>,
    instantiates: bool,
}

const NO_CALL: Outermost =
    Outermost { depth: 0, token: Token(0), launched: None, instantiates: false };

thread_local! {
    static OUTERMOST: Cell<Outermost> = const { Cell::new(NO_CALL) };
}

/// What a device did.
pub struct Work<'a> {
    pub correlation: u64,
    pub launch: Launch<'a>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub shape: Shape,
    pub lane: Lane,
    /// The stack at which its graph node was made.
    pub captured_at: Option<u32>,
    /// For a kernel: where its code is.
    pub module: Option<ModuleId>,
}

pub struct Calls {
    category: &'static Category,
    /// Far more than a driver queues and buffers.
    launches: ForkSafe<Recent<Launched, { 1 << 17 }>>,
    flushed_ns: AtomicU64,
}

/// `cuMemcpyHtoD_v2_ptds` and `cudaMalloc_v3020` as programs spell them.
pub fn plain_name(name: &[u8]) -> &[u8] {
    let suffix = [&b"_v"[..], b"_pt", b"_spt"]
        .into_iter()
        .filter_map(|start| memmem::find(name, start))
        .min();
    &name[..suffix.unwrap_or(name.len())]
}

fn mentions(name: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(name, word.as_bytes()).is_some())
}

/// Whether this thread is making an executable graph, whose nodes are copies.
pub fn is_instantiating() -> bool {
    OUTERMOST.get().instantiates
}

impl Calls {
    pub const fn new(category: &'static Category) -> Self {
        Calls { category, launches: ForkSafe::new(), flushed_ns: AtomicU64::new(0) }
    }

    pub fn enter(&self, name: &[u8], correlation: u64, device_now: impl FnOnce() -> Option<u64>) {
        let mut call = OUTERMOST.get();
        if mentions(name, &["Launch", "Memcpy", "Memset"]) {
            let place = || Launched {
                ticket: record::ticket(),
                at_ns: record::is_traced().then(device_now).flatten(),
            };
            self.launches.lock().insert(correlation, *call.launched.get_or_insert_with(place));
        }
        let stem = &name[name.iter().position(u8::is_ascii_uppercase).unwrap_or(0)..];
        if call.depth == 0 && !TRIVIAL.contains(&stem) {
            call.instantiates = mentions(name, &["GraphInstantiate"]);
            call.token = record::begin(Launch::new(self.category, name)).token;
        }
        OUTERMOST.set(Outermost { depth: call.depth + 1, ..call });
    }

    /// Whether it is time to ask for the finished records, so that a kill loses few.
    pub fn exit(&self, name: &[u8]) -> bool {
        const FLUSH_EVERY_NS: u64 = 100_000_000;
        let call = OUTERMOST.get();
        // The first call of all was entered before the tool was loaded.
        OUTERMOST.set(if call.depth > 1 {
            Outermost { depth: call.depth - 1, ..call }
        } else {
            NO_CALL
        });
        if call.depth != 1 {
            return false;
        }
        record::end(call.token);
        let is_due = mentions(name, &["Synchronize"])
            && monotonic_ns() > self.flushed_ns.load(Relaxed) + FLUSH_EVERY_NS;
        if is_due {
            self.flushed_ns.store(monotonic_ns(), Relaxed);
        }
        is_due
    }

    pub fn finished(&self, work: Work) {
        let launched = self.launches.lock().get(work.correlation);
        let launched = launched.unwrap_or_else(|| {
            record::warn(UNJOINED);
            Launched { ticket: Some(Ticket::unknown()), at_ns: None }
        });
        let Some(ticket) = launched.ticket else { return };
        let ticket = work.captured_at.map_or(ticket, |stack| ticket.captured_at(stack));
        // A record that was forced out before its work ended has no times.
        let duration_ns = work.end_ns.checked_sub(work.start_ns).filter(|_| work.start_ns > 0);
        if let (Some(mut slot), Some(duration_ns)) =
            (record::redeem(ticket, work.launch), duration_ns)
        {
            work.module.inspect(|&module| slot.runs_code(module, work.launch.label, b""));
            (slot.shape, slot.lane) = (work.shape, work.lane);
            slot.finish(
                launched.at_ns.map_or(0, |at_ns| work.start_ns.saturating_sub(at_ns)),
                duration_ns,
            );
        }
    }
}
