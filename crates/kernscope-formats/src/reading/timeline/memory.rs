//! A trace's allocations and frees, which go by the stack and the call that they are in.

use std::collections::BTreeMap;

use kernscope_profile::Builder;
use kernscope_profile::memory_book::{
    self, BookContext, CallTicks, MemoryBook, MemoryLayer, MemoryRequest,
};
use kernscope_profile::{Identity, Kind};
use rustc_hash::FxHashMap;

use super::HostThread;

/// The holder of what a space's own total counts and no event explains.
const UNTRACED: &str = "(from before the trace)";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MemoryChange {
    Allocated,
    Freed,
    Refused,
}

#[derive(Debug, Clone)]
pub struct MemoryEvent {
    pub change: MemoryChange,
    /// Without an id, only its process is known.
    pub thread: HostThread,
    pub at_ns: i64,
    /// An instant inside the call that caused it.
    pub in_call_ns: i64,
    /// The length of that call, or 0.
    pub call_ns: u64,
    pub space: &'static str,
    pub device: Option<u32>,
    pub address: u64,
    pub bytes: u64,
    /// What the file calls it.
    pub name: Option<String>,
    /// What the space held after it, where the file says.
    pub held_bytes: Option<u64>,
    /// What its pool had taken from the device, likewise.
    pub pool_bytes: Option<u64>,
}

/// Where an event was in its thread: the innermost node, and the stack, as the profile numbers them.
#[derive(Debug, Clone, Copy, Default)]
pub struct EventPlace {
    pub node: Option<u32>,
    pub stack: Option<u32>,
}

/// Adds the events of one rank. Times count from `origin_ns`.
pub fn add(
    mut events: Vec<(&MemoryEvent, EventPlace)>,
    origin_ns: i64,
    end_ns: u64,
    builder: &mut Builder,
) {
    events.sort_by_key(|(event, _)| (event.thread.process, event.at_ns));
    for of_process in events.chunk_by(|a, b| a.0.thread.process == b.0.thread.process) {
        let (mut book, mut pools) = (MemoryBook::default(), BTreeMap::new());
        // A trace's stacks have no exact lines, if it has any, so the book also tells them apart by name.
        let (mut stacks, mut ids) = (vec![None], FxHashMap::default());
        for &(event, place) in of_process {
            let name = match event.change {
                MemoryChange::Freed => String::new(),
                _ => event.name.clone().unwrap_or_else(|| name_at(place, builder)),
            };
            let tick = event.at_ns.saturating_sub(origin_ns).try_into().unwrap_or(0);
            let id = *ids.entry((place.stack, name.clone())).or_insert_with(|| {
                stacks.push(place.stack);
                stacks.len() as u32 - 1
            });
            enter(event, &name, id, tick, &mut book);
            if let Some(bytes) = event.pool_bytes {
                let most = pools.entry((event.space.as_bytes(), event.device)).or_insert(0);
                *most = bytes.max(*most);
            }
        }
        let context = BookContext { end_ns, pools, text: |it| String::from_utf8_lossy(it).into() };
        memory_book::add(&book.records(), &context, builder, |_, id| stacks[id as usize]);
    }
}

fn enter(event: &MemoryEvent, name: &str, stack: u32, tick: u64, book: &mut MemoryBook) {
    let MemoryEvent { device, address, bytes, call_ns, held_bytes, .. } = *event;
    let (space, label) = (event.space.as_bytes(), name.as_bytes());
    let request = MemoryRequest { space, device, label, bytes, ..MemoryRequest::default() };
    let reconcile = |book: &mut MemoryBook, held: Option<u64>, tick| {
        let whole = |bytes| MemoryRequest { label: UNTRACED.as_bytes(), bytes, ..request };
        held.and_then(|bytes| book.reconcile(whole(bytes), tick));
    };
    let held_before = held_bytes.map(|held| match event.change {
        MemoryChange::Allocated => held.saturating_sub(bytes),
        MemoryChange::Freed => held.saturating_add(bytes),
        MemoryChange::Refused => held,
    });
    // What is there at a space's first event was there from the start.
    reconcile(book, held_before, if book.has_space(request) { tick } else { 0 });
    match event.change {
        MemoryChange::Allocated => {
            book.allocate(request, address, stack, CallTicks { end: tick, length: call_ns });
        }
        MemoryChange::Freed => {
            book.free(MemoryLayer::Driver, address, tick);
            book.add_time_of_free(address, call_ns);
            reconcile(book, held_bytes, tick);
        }
        MemoryChange::Refused => _ = book.refuse(request, stack),
    }
}

/// The call or the operator that the program used. Where there is no stack, the region says where.
fn name_at(place: EventPlace, builder: &Builder) -> String {
    let identity = |node: u32| &builder.profile.nodes[node as usize].identity;
    let mut around =
        std::iter::successors(place.node.map(identity), |it| it.parent.map(identity)).peekable();
    let Some(mut call) = around.next() else { return "allocation".into() };
    let is_operator = |it: &&Identity| it.name.starts_with("aten::");
    while let Some(outer) = around.next_if(|outer| is_operator(outer) && is_operator(&call)) {
        call = outer;
    }
    match around.find(|it| it.kind == Kind::Region).filter(|_| place.stack.is_none()) {
        Some(region) => format!("{} in {}", call.name, region.name),
        None => call.name.clone(),
    }
}
