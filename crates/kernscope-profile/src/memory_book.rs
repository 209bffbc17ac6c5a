//! Turns one process's book of memory into a profile's holdings. Recordings bring a book, and
//! importers fill one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_record::holdings::{
    COLUMNS, HolderRecord, MemoryRecords, RefusalRecord, SpaceRecord,
};
pub use kernscope_record::holdings::{CallTicks, MemoryBook, MemoryLayer, MemoryRequest};

use crate::builder::Builder;
use crate::holdings::{
    Holdings, LevelStep, MemoryHistory, MemoryHolder, RefusedRequest, SpaceHoldings, StackLevels,
};
use crate::model::Memory;

/// Stacks that are one line are drawn as one, so more are kept than a chart has colours.
const MOST_BANDS: usize = 256;

/// What a book does not say of its process.
pub struct BookContext<'a> {
    /// When the process ended, on the book's clock.
    pub end_ns: u64,
    /// See [`SpaceHoldings::pool_bytes`]; by the space's name in the book, and its device.
    pub pools: BTreeMap<(&'a [u8], Option<u32>), u64>,
    /// Makes a name of a label.
    pub text: fn(&[u8]) -> String,
}

/// Adds a process's memory. `stack` gives the index in the profile of a stack of the book.
pub fn add(
    records: &MemoryRecords,
    context: &BookContext,
    builder: &mut Builder,
    mut stack: impl FnMut(&mut Builder, u32) -> Option<u32>,
) {
    let reader = BookReader { records, context };
    let mut holdings = Holdings::default();
    for (space, name) in records.spaces.iter().filter(|(space, _)| is_used(space)) {
        let mut holders: Vec<MemoryHolder> =
            reader.holders_in(space, |it| it.at_peak(space)).collect();
        holders.retain(|it| it.count > 0 || it.at_peak_bytes > 0 || it.unfreed_bytes > 0);
        let kept = SpaceHoldings {
            rank: 0,
            peak_bytes: space.peak.bytes,
            peak_ns: reader.ns(space.peak_tick),
            pool_bytes: context.pools.get(&(*name, space.device.checked_sub(1))).copied(),
            holders,
            history: reader.history(space),
        };
        let name = reader.name(space, name);
        let totals = Memory { peak_bytes: space.peak.bytes, allocations: space.allocations };
        builder.add_memory(name.clone(), totals);
        // Stacks are named only for what will be kept.
        if builder.profile.holdings.is_exceeded_by(&name, kept.peak_bytes) {
            holdings.spaces.insert(name, kept);
        }
    }
    holdings.refusal = records.refusal.and_then(|it| reader.refusal(&it));
    holdings.renumber_stacks(|id| stack(builder, id));
    builder.profile.holdings.absorb(holdings, 0);
}

/// A space is not, if a higher layer has claimed all its blocks.
fn is_used(space: &SpaceRecord) -> bool {
    space.allocations > 0 || space.held > 0
}

struct BookReader<'a> {
    records: &'a MemoryRecords<'a>,
    context: &'a BookContext<'a>,
}

impl BookReader<'_> {
    fn ns(&self, ticks: u64) -> u64 {
        let ns = (u128::from(ticks) * u128::from(self.records.tick_length)) >> 32;
        ns.try_into().unwrap_or(u64::MAX)
    }

    /// With its device's number only if the process used several, so that ranks have the same names.
    fn name(&self, space: &SpaceRecord, name: &[u8]) -> String {
        let is_namesake = |(other, its_name): &(SpaceRecord, &[u8])| {
            other.id != space.id && *its_name == name && is_used(other)
        };
        match ((self.context.text)(name), space.device.checked_sub(1)) {
            (name, Some(device)) if self.records.spaces.iter().any(is_namesake) => {
                format!("{name} {device}")
            }
            (name, _) => name,
        }
    }

    fn holders_in(
        &self,
        space: &SpaceRecord,
        held_then: impl Fn(&HolderRecord) -> u64,
    ) -> impl Iterator<Item = MemoryHolder> {
        let holders = self.records.holders.iter().filter(|(holder, _)| holder.space == space.id);
        holders.map(move |(holder, label)| MemoryHolder {
            name: (self.context.text)(label),
            stack: Some(holder.stack),
            count: holder.count,
            repeats: holder.repeats,
            total_bytes: holder.total_bytes,
            calls_ns: (holder.ticks > 0).then(|| self.ns(holder.ticks)),
            at_peak_bytes: held_then(holder),
            unfreed_bytes: holder.held,
        })
    }

    fn history(&self, space: &SpaceRecord) -> MemoryHistory {
        let columns = 0..=(space.column as usize).min(COLUMNS - 1);
        let levels = |in_column: &dyn Fn(usize) -> u64, last: u64| {
            let mut steps: Vec<LevelStep> =
                (0..).zip(columns.clone().map(in_column).chain([last])).collect();
            steps.dedup_by_key(|step| step.1);
            steps
        };
        let bands = self.records.bands.iter().filter(|band| band.space == space.id);
        let mut bands: Vec<_> = bands
            .map(|band| (band.stack, levels(&|column| band.in_column(space, column), band.held())))
            .collect();
        let highest = |steps: &[LevelStep]| steps.iter().map(|step| step.1).max().unwrap_or(0);
        bands.retain(|(_, steps)| highest(steps) > 0);
        bands.sort_by_cached_key(|(_, steps)| Reverse(highest(steps)));
        bands.truncate(MOST_BANDS);
        let with_name = |(stack, steps)| {
            let first = self
                .records
                .holders
                .iter()
                .find(|(it, _)| (it.space, it.stack) == (space.id, stack));
            let name = first.map(|(_, label)| (self.context.text)(label)).unwrap_or_default();
            StackLevels { stack: Some(stack), name, steps }
        };
        MemoryHistory {
            column_ns: self.ns(1 << space.column_shift.min(63)),
            end_ns: self.context.end_ns,
            total: levels(&|column| space.summits[column].bytes, space.held),
            bands: bands.into_iter().map(with_name).collect(),
        }
    }

    fn refusal(&self, refusal: &RefusalRecord) -> Option<RefusedRequest> {
        let spaces = &self.records.spaces;
        let (space, name) = spaces.iter().find(|(space, _)| space.id == refusal.space)?;
        let lowest = |space: &SpaceRecord| {
            let below =
                |id: &u32| spaces.iter().find(|it| it.0.id == *id)?.0.drawn_from.checked_sub(1);
            std::iter::successors(Some(space.id), below).take(spaces.len()).last()
        };
        let mut holders = Vec::new();
        for (other, name) in spaces.iter().filter(|(other, _)| lowest(other) == lowest(space)) {
            let held = self.holders_in(other, |it| it.at_refusal(refusal));
            holders.extend(
                held.filter(|it| it.at_peak_bytes > 0).map(|it| (self.name(other, name), it)),
            );
        }
        Some(RefusedRequest {
            rank: 0,
            space: self.name(space, name),
            name: (self.context.text)(refusal.label()),
            stack: Some(refusal.stack),
            bytes: (refusal.bytes > 0).then_some(refusal.bytes),
            was_made_good: refusal.was_made_good(),
            holders,
        })
    }
}
