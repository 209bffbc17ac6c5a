//! The running totals of each space, stack and label.

use std::collections::HashMap;
use std::hash::BuildHasher;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::history;
use super::records::{BandRecord, HolderRecord, MemoryRecords, RefusalRecord, SpaceRecord, Summit};
use super::slot::{HoldingSlot, SlotMaker};
use crate::labels::FOLDED;

/// Past this many holders, a stack's labels after its first few share one.
const MANY_HOLDERS: usize = 20_000;
const FIRST_FEW_LABELS: u32 = 32;
const LONGEST_LABEL: usize = 1024;
/// Up to this many stacks of a space get a band. Later ones must hold one part in so many of its peak.
const FREE_BANDS: usize = 256;
const MOST_BANDS: usize = 1024;
/// The first columns last for about a microsecond.
const FIRST_COLUMN_SHIFT: u32 = 10;

pub struct SpaceAccount {
    pub record: HoldingSlot<SpaceRecord>,
    name: Box<[u8]>,
    bands: Vec<HoldingSlot<BandRecord>>,
    before_last_change: EarlierSummits,
}

/// What one change may have raised.
#[derive(Clone, Copy)]
struct EarlierSummits {
    change: u64,
    peak: Summit,
    peak_tick: u64,
    of_column: Summit,
}

/// One stack in one space.
#[derive(Default)]
pub struct StackAccount {
    held: u64,
    labels: u32,
    band: Option<usize>,
    pub has_freed: bool,
}

pub struct HolderAccount {
    pub record: HoldingSlot<HolderRecord>,
    label: Box<[u8]>,
    /// An index of the stacks.
    pub stack: usize,
}

#[derive(Default)]
pub struct Accounts {
    pub slots: SlotMaker,
    pub spaces: Vec<SpaceAccount>,
    pub stacks: Vec<StackAccount>,
    pub holders: Vec<HolderAccount>,
    pub refusal: Option<HoldingSlot<RefusalRecord>>,
    /// The serial number of the last change.
    pub moment: u64,
    stack_indices: HashMap<(u32, u32), usize, FixedState>,
    holder_indices: HashTable<usize>,
}

fn hash(space: u32, stack: u32, label: &[u8]) -> u64 {
    FixedState::default().hash_one((space, stack, label))
}

impl Accounts {
    /// The id of a space. There are only a few.
    pub fn known_space(&self, name: &[u8], device: Option<u32>) -> Option<u32> {
        let is_it = |space: &&SpaceAccount| {
            space.record.device.checked_sub(1) == device && *space.name == *name
        };
        self.spaces.iter().find(is_it).map(|space| space.record.id)
    }

    /// The same, for one that may be new.
    pub fn space(&mut self, name: &[u8], device: Option<u32>) -> Option<u32> {
        let device = device.filter(|&number| number < u32::MAX);
        self.known_space(name, device)
            .or_else(|| self.add_space(name, device.map_or(0, |it| it + 1)))
    }

    #[cold]
    fn add_space(&mut self, name: &[u8], device: u32) -> Option<u32> {
        self.slots.has_memory().then_some(())?;
        let (id, none) = (self.spaces.len() as u32, Summit::zeroed());
        let body =
            SpaceRecord { id, device, column_shift: FIRST_COLUMN_SHIFT, ..Zeroable::zeroed() };
        self.spaces.push(SpaceAccount {
            record: self.slots.make(body, name)?,
            name: name.into(),
            bands: Vec::new(),
            before_last_change: EarlierSummits {
                change: 0,
                peak: none,
                peak_tick: 0,
                of_column: none,
            },
        });
        Some(id)
    }

    /// The index of a holder.
    pub fn holder(&mut self, space: u32, stack: u32, label: &[u8]) -> Option<usize> {
        let label = &label[..label.len().min(LONGEST_LABEL)];
        let is_it = |&index: &usize| {
            let known = &self.holders[index];
            (known.record.space, known.record.stack) == (space, stack) && *known.label == *label
        };
        let known = self.holder_indices.find(hash(space, stack, label), is_it).copied();
        known.or_else(|| self.add_holder(space, stack, label))
    }

    #[cold]
    fn add_holder(&mut self, space: u32, stack: u32, label: &[u8]) -> Option<usize> {
        let labels =
            self.stack_indices.get(&(space, stack)).map_or(0, |&at| self.stacks[at].labels);
        let is_past_limit = labels >= FIRST_FEW_LABELS && self.holders.len() >= MANY_HOLDERS;
        if is_past_limit && label != FOLDED.as_bytes() {
            return self.holder(space, stack, FOLDED.as_bytes());
        }
        let Accounts { slots, stacks, holders, stack_indices, holder_indices, .. } = self;
        slots.has_memory().then_some(())?;
        slots.has_grown(stacks.try_reserve(1).and(holders.try_reserve(1)))?;
        slots.has_grown(stack_indices.try_reserve(1))?;
        let rehash = |holders: &[HolderAccount], index: usize| {
            let HolderAccount { record, label, .. } = &holders[index];
            hash(record.space, record.stack, label)
        };
        slots.has_grown(holder_indices.try_reserve(1, |&at| rehash(holders, at)))?;
        let record = slots.make(HolderRecord { space, stack, ..Zeroable::zeroed() }, label)?;
        let of_stack = *stack_indices.entry((space, stack)).or_insert_with(|| {
            stacks.push(StackAccount::default());
            stacks.len() - 1
        });
        stacks[of_stack].labels += 1;
        let index = holders.len();
        holders.push(HolderAccount { record, label: label.into(), stack: of_stack });
        holder_indices.insert_unique(hash(space, stack, label), index, |&at| rehash(holders, at));
        Some(index)
    }

    /// Makes `bytes` what a holder holds from `tick` on.
    pub fn set_held(&mut self, holder: usize, bytes: u64, tick: u64) {
        let HolderAccount { record: holder, stack, .. } = &mut self.holders[holder];
        let (holder, stack) = (&mut **holder, &mut self.stacks[*stack]);
        let account = &mut self.spaces[holder.space as usize];
        let space = &mut *account.record;
        history::advance(space, &mut account.bands, tick, self.moment);
        self.moment += 1;

        holder.saved_at_peak = holder.at_peak(space);
        holder.saved_at_refusal = self.refusal.as_ref().map_or(0, |it| holder.at_refusal(it));
        let with_change = |sum: u64| sum.saturating_sub(holder.held).saturating_add(bytes);
        (space.held, stack.held) = (with_change(space.held), with_change(stack.held));
        (holder.held, holder.changed) = (bytes, self.moment);

        let is_large = stack.held >= space.peak.bytes / FREE_BANDS as u64;
        let most_bands = if is_large { MOST_BANDS } else { FREE_BANDS };
        if stack.band.is_none() && account.bands.len() < most_bands {
            let body = BandRecord { space: space.id, stack: holder.stack, ..Zeroable::zeroed() };
            let has_room = account.bands.try_reserve(1).is_ok();
            if let Some(band) = has_room.then(|| self.slots.make(body, &[])).flatten() {
                stack.band = Some(account.bands.len());
                account.bands.push(band);
            }
        }
        if let Some(band) = stack.band.map(|at| &mut *account.bands[at]) {
            history::save(band, space);
            (band.held, band.changed) = (stack.held, self.moment);
        }

        let now = Summit { bytes: space.held, moment: self.moment };
        let of_column = &mut space.summits[space.column as usize];
        account.before_last_change = EarlierSummits {
            change: self.moment,
            peak: space.peak,
            peak_tick: space.peak_tick,
            of_column: *of_column,
        };
        if now.bytes > of_column.bytes {
            *of_column = now;
        }
        if now.bytes > space.peak.bytes {
            (space.peak, space.peak_tick) = (now, tick);
        }
    }

    /// Takes back the summits that a change raised, if it is still its space's last.
    pub fn forget_summits_of(&mut self, space: u32, change: u64) {
        let SpaceAccount { record, before_last_change: before, .. } =
            &mut self.spaces[space as usize];
        if before.change == change {
            let space = &mut **record;
            (space.peak, space.peak_tick) = (before.peak, before.peak_tick);
            space.summits[space.column as usize] = before.of_column;
        }
    }

    /// For accounts whose ticks are nanoseconds.
    pub fn records(&self) -> MemoryRecords<'_> {
        MemoryRecords {
            spaces: self.spaces.iter().map(|it| (*it.record, &*it.name)).collect(),
            holders: self.holders.iter().map(|it| (*it.record, &*it.label)).collect(),
            bands: self.spaces.iter().flat_map(|it| &it.bands).map(|band| **band).collect(),
            refusal: self.refusal.as_deref().copied(),
            tick_length: 1 << 32,
        }
    }
}
