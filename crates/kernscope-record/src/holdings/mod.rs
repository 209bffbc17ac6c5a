//! Who holds a process's memory. The hooks keep this book in the recording, and importers keep one
//! on the heap. Each entry takes constant time, and the records follow the number of stacks.

mod accounts;
mod history;
mod records;
mod slot;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;

use crate::recording::LiveRecording;
use accounts::Accounts;
pub use records::{
    BandRecord, COLUMNS, HolderRecord, MemoryRecords, RefusalRecord, SpaceRecord, Summit,
};

/// The most that a layer adds to a block that it passes on, for a header or for alignment. A block
/// that is larger still is a pool's.
const MOST_PADDING: u64 = 4096;
/// Kokkos before 3.2 gives the address that follows its header.
const KOKKOS_HEADER: u64 = 128;

/// Who reports a block. When two do, it is the higher one's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryLayer {
    /// CUDA, HIP or OpenCL.
    #[default]
    Driver,
    /// OpenMP's runtime.
    Offload,
    /// Kokkos.
    Framework,
}

/// A request for memory.
#[derive(Debug, Clone, Copy, Default)]
pub struct MemoryRequest<'a> {
    /// Who reports it.
    pub layer: MemoryLayer,
    /// The name of its space.
    pub space: &'a [u8],
    /// The device, if each has a space of that name.
    pub device: Option<u32>,
    /// The program's name for it, or else the call's.
    pub label: &'a [u8],
    /// Its size.
    pub bytes: u64,
    /// What takes it along when it is destroyed, such as a context.
    pub owner: u64,
}

/// When a call ended and how long it took, in ticks. A length of 0 is unknown.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallTicks {
    /// Since the start.
    pub end: u64,
    /// Its length.
    pub length: u64,
}

#[derive(Clone, Copy)]
struct LiveBlock {
    holder: usize,
    bytes: u64,
    owner: u64,
    /// The serial number of its allocation.
    change: u64,
    ticks: u64,
    is_repeat: bool,
}

/// The book of one process.
#[derive(Default)]
pub struct MemoryBook {
    accounts: Accounts,
    live: HashMap<(MemoryLayer, u64), LiveBlock, FixedState>,
    /// The address and holder of the last block to be freed.
    last_freed: Option<(u64, usize)>,
}

impl MemoryBook {
    pub(crate) fn keep_in(&mut self, recording: &'static LiveRecording) {
        self.accounts.slots.recording = Some(recording);
    }

    /// Enters a block. `None` if there was no room to.
    pub fn allocate(
        &mut self,
        request: MemoryRequest,
        address: u64,
        stack: u32,
        call: CallTicks,
    ) -> Option<()> {
        let MemoryRequest { layer, bytes, mut owner, .. } = request;
        // An address that is given again was freed in a way that is not reported.
        if let Some(stale) = self.live.remove(&(layer, address)) {
            self.release(stale, call.end);
        }
        self.accounts.slots.has_grown(self.live.try_reserve(1))?;
        let space = self.accounts.space(request.space, request.device)?;
        let holder = self.accounts.holder(space, stack, request.label)?;
        let mut ticks = call.length;
        if let Some(below) = self.take_from_below(layer, address, bytes) {
            let lower_space = self.withdraw(below, call.end);
            self.accounts.spaces[space as usize].record.drawn_from = lower_space + 1;
            (ticks, owner) = (ticks.max(below.ticks), below.owner);
        }
        let accounts = &mut self.accounts;
        let is_repeat = accounts.stacks[accounts.holders[holder].stack].has_freed;
        let record = &mut *accounts.holders[holder].record;
        record.count += 1;
        record.repeats += u64::from(is_repeat);
        record.total_bytes = record.total_bytes.saturating_add(bytes);
        record.ticks = record.ticks.saturating_add(ticks);
        let held = record.held.saturating_add(bytes);
        accounts.spaces[space as usize].record.allocations += 1;
        accounts.set_held(holder, held, call.end);
        if let Some(refusal) = accounts.refusal.as_mut().filter(|it| it.space == space) {
            refusal.bytes_since = refusal.bytes_since.saturating_add(bytes);
            refusal.allocations_since += 1;
        }
        let block = LiveBlock { holder, bytes, owner, change: accounts.moment, ticks, is_repeat };
        self.live.insert((layer, address), block);
        Some(())
    }

    /// The same block, as a lower layer has reported it.
    fn take_from_below(
        &mut self,
        layer: MemoryLayer,
        address: u64,
        bytes: u64,
    ) -> Option<LiveBlock> {
        let layers =
            [MemoryLayer::Offload, MemoryLayer::Driver].into_iter().filter(|&it| it < layer);
        let mut keys =
            layers.flat_map(|it| [(it, address), (it, address.wrapping_sub(KOKKOS_HEADER))]);
        let is_same = |key: &(MemoryLayer, u64)| {
            let padding = self.live.get(key).and_then(|block| block.bytes.checked_sub(bytes));
            padding.is_some_and(|it| (address.wrapping_sub(key.1)..=MOST_PADDING).contains(&it))
        };
        let key = keys.find(is_same)?;
        self.live.remove(&key)
    }

    /// Takes a block out as if it had never been entered, and returns the id of its space.
    fn withdraw(&mut self, block: LiveBlock, tick: u64) -> u32 {
        let record = &mut *self.accounts.holders[block.holder].record;
        record.count -= 1;
        record.repeats -= u64::from(block.is_repeat);
        record.total_bytes = record.total_bytes.saturating_sub(block.bytes);
        record.ticks = record.ticks.saturating_sub(block.ticks);
        let (space, held) = (record.space, record.held.saturating_sub(block.bytes));
        let of_space = &mut *self.accounts.spaces[space as usize].record;
        of_space.allocations -= 1;
        // A later column would begin with the block still in it.
        let tick = tick.min(of_space.column << of_space.column_shift);
        self.accounts.forget_summits_of(space, block.change);
        self.accounts.set_held(block.holder, held, tick);
        space
    }

    /// Ends a block. This comes before the call that frees it, after which another thread may be
    /// given its address.
    pub fn free(&mut self, layer: MemoryLayer, address: u64, tick: u64) {
        if let Some(block) = self.live.remove(&(layer, address)) {
            self.release(block, tick);
            self.last_freed = Some((address, block.holder));
        }
    }

    /// Adds the time of the call that freed a block to its holder, if no other has ended since.
    pub fn add_time_of_free(&mut self, address: u64, ticks: u64) {
        if let Some((_, holder)) = self.last_freed.take_if(|(last, _)| *last == address) {
            let record = &mut self.accounts.holders[holder].record;
            record.ticks = record.ticks.saturating_add(ticks);
        }
    }

    /// Ends all the driver's blocks of one owner.
    pub fn free_all_of(&mut self, owner: u64, tick: u64) {
        let mut live = std::mem::take(&mut self.live);
        live.extract_if(|key, block| key.0 == MemoryLayer::Driver && block.owner == owner)
            .for_each(|(_, block)| self.release(block, tick));
        self.live = live;
    }

    fn release(&mut self, block: LiveBlock, tick: u64) {
        let holder = &self.accounts.holders[block.holder];
        self.accounts.stacks[holder.stack].has_freed = true;
        self.accounts.set_held(block.holder, holder.record.held.saturating_sub(block.bytes), tick);
    }

    /// Notes a request that failed for want of memory.
    pub fn refuse(&mut self, request: MemoryRequest, stack: u32) -> Option<()> {
        let accounts = &mut self.accounts;
        let space = accounts.space(request.space, request.device)?;
        let (bytes, moment) = (request.bytes, accounts.moment);
        let mut refusal = RefusalRecord { space, stack, bytes, moment, ..Zeroable::zeroed() };
        refusal.label.iter_mut().zip(request.label).for_each(|(to, from)| *to = *from);
        match &mut accounts.refusal {
            Some(known) => {
                // A framework fails right after the driver did, which shows what it draws from.
                if request.layer > MemoryLayer::Driver
                    && known.moment == moment
                    && known.space != space
                {
                    accounts.spaces[space as usize].record.drawn_from = known.space + 1;
                }
                **known = refusal;
            }
            none => *none = accounts.slots.make(refusal, &[]),
        }
        Some(())
    }

    /// Whether the space of `request` has been entered.
    pub fn has_space(&self, request: MemoryRequest) -> bool {
        self.accounts.known_space(request.space, request.device).is_some()
    }

    /// Says that a space holds `whole.bytes` in all. What no block accounts for goes to a holder
    /// with that label and no stack.
    pub fn reconcile(&mut self, whole: MemoryRequest, tick: u64) -> Option<()> {
        let accounts = &mut self.accounts;
        let space = accounts.space(whole.space, whole.device)?;
        let holder = accounts.holder(space, 0, whole.label)?;
        let held = accounts.holders[holder].record.held;
        let in_blocks = accounts.spaces[space as usize].record.held.saturating_sub(held);
        let rest = whole.bytes.saturating_sub(in_blocks);
        (rest != held).then(|| accounts.set_held(holder, rest, tick))
    }

    /// The records of a book on the heap, whose ticks are nanoseconds.
    pub fn records(&self) -> MemoryRecords<'_> {
        self.accounts.records()
    }
}
