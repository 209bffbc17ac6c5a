//! The unwind rule at an address, read from `.eh_frame` through [`Peek`]: a library may be unloaded
//! at any moment, and may be in another process.

use gimli::{BaseAddresses, EhFrame, EhFrameOffset, NativeEndian, UnwindSection};

use super::code_map::{CodeMap, Mapping};
use crate::peek::Peek;
use crate::stack::step::{UnwindRow, UnwindStep};
use crate::system;

const CACHED_CALLS: usize = 256;
const CACHED_INNERMOST: usize = 16;
/// Room for the largest entry that is read.
const LARGEST_ENTRY: usize = 32 << 10;

/// What is known of some instructions.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CodeFacts {
    first: usize,
    end: usize,
    pub mapping: Mapping,
    /// Where their function starts, or 0.
    pub function: usize,
    pub step: Option<UnwindStep>,
    pub is_outermost: bool,
}

#[derive(bytemuck::Zeroable)]
pub(super) struct EntryBuffer([u8; LARGEST_ENTRY]);

pub(super) struct RuleCache {
    /// The reading of the code map that the facts are from.
    reading: u64,
    /// By return address.
    calls: &'static mut [CodeFacts],
    /// A thread is found all over its hot functions, which would crowd the calls out of their table.
    innermost: &'static mut [CodeFacts],
    oldest_innermost: usize,
    buffer: &'static mut EntryBuffer,
}

impl RuleCache {
    pub fn new() -> Option<RuleCache> {
        Some(RuleCache {
            reading: 0,
            calls: system::leak_slice(CACHED_CALLS)?,
            innermost: system::leak_slice(CACHED_INNERMOST)?,
            oldest_innermost: 0,
            buffer: system::zeroed()?,
        })
    }

    pub fn forget(&mut self) {
        self.calls.fill(CodeFacts::default());
        self.innermost.fill(CodeFacts::default());
    }

    fn follow(&mut self, map: &CodeMap) {
        if std::mem::replace(&mut self.reading, map.readings) != map.readings {
            self.forget();
        }
    }

    /// For a call. `None` if there is no code at `address`.
    pub fn at(&mut self, map: &CodeMap, memory: &impl Peek, address: usize) -> Option<CodeFacts> {
        self.follow(map);
        let slot = &mut self.calls[(address >> 6 ^ address >> 14) % CACHED_CALLS];
        if !slot.covers(address) {
            *slot = CodeFacts::read(map, memory, address, self.buffer)?;
        }
        Some(*slot)
    }

    /// The same for the instruction that a thread was stopped at.
    pub fn at_innermost(
        &mut self,
        map: &CodeMap,
        memory: &impl Peek,
        address: usize,
    ) -> Option<CodeFacts> {
        self.follow(map);
        if let Some(&known) = self.innermost.iter().find(|it| it.covers(address)) {
            return Some(known);
        }
        let facts = CodeFacts::read(map, memory, address, self.buffer)?;
        self.innermost[self.oldest_innermost] = facts;
        self.oldest_innermost = (self.oldest_innermost + 1) % CACHED_INNERMOST;
        Some(facts)
    }
}

impl CodeFacts {
    fn covers(&self, address: usize) -> bool {
        (self.first..self.end).contains(&address)
    }

    fn read(
        map: &CodeMap,
        memory: &impl Peek,
        address: usize,
        buffer: &mut EntryBuffer,
    ) -> Option<CodeFacts> {
        let mapping = *map.find(address)?;
        let entry = find_entry(memory, mapping.frame_index, address);
        Some(match entry.and_then(|it| read_row(memory, it, address, &mut buffer.0)) {
            Some((function, UnwindRow { addresses, step, is_outermost })) => {
                let (first, end) = (addresses.start, addresses.end);
                CodeFacts { first, end, mapping, function, step, is_outermost }
            }
            None => CodeFacts { first: address, end: address + 1, mapping, ..Default::default() },
        })
    }
}

/// The address of the last entry that begins at or before `address`.
fn find_entry(memory: &impl Peek, index: usize, address: usize) -> Option<usize> {
    // Every linker writes this form: version 1, a 32-bit count, and pairs of 32-bit distances.
    let [1, _, 0x03, 0x3b] = memory.field::<[u8; 4]>(index, 0)? else { return None };
    let pair = |at: usize| {
        let distances: [i32; 2] = memory.field(index, 12 + 8 * at)?;
        Some(distances.map(|it| index.wrapping_add_signed(it as isize)))
    };
    let (mut low, mut high) = (0, memory.field::<u32>(index, 8)? as usize);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if pair(middle)?[0] <= address { (middle + 1, high) } else { (low, middle) };
    }
    Some(pair(low.checked_sub(1)?)?[1])
}

/// Copies the entry behind its common entry, to make a small section of the two. Returns the start
/// of the function too.
fn read_row(
    memory: &impl Peek,
    entry: usize,
    address: usize,
    buffer: &mut [u8],
) -> Option<(usize, UnwindRow)> {
    let [length, distance]: [u32; 2] = memory.field(entry, 0)?;
    let common = (entry + 4).checked_sub(distance as usize)?;
    let offset = 4 + memory.field::<u32>(common, 0)? as usize;
    let bytes = buffer.get_mut(..offset + 4 + length as usize)?;
    memory.copy(common, &mut bytes[..offset])?;
    memory.copy(entry, &mut bytes[offset..])?;
    *bytes.get_mut(offset + 4..)?.first_chunk_mut()? = (offset as u32 + 4).to_ne_bytes();
    let section = EhFrame::new(bytes, NativeEndian);
    let bases = BaseAddresses::default().set_eh_frame(entry.checked_sub(offset)? as u64);
    let parsed =
        section.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
    Some((parsed.initial_address() as usize, UnwindRow::of(&section, &bases, &parsed, address)?))
}
