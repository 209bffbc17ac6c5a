//! The unwind rule at an address, read from `.eh_frame` through [`Peek`]: a library may be unloaded
//! at any moment, and may be in another process.

use gimli::{BaseAddresses, EhFrame, EhFrameOffset, NativeEndian, UnwindSection};

use super::code_map::{CodeMap, Mapping};
use crate::peek::Peek;
use crate::stack::step::{UnwindRow, UnwindStep};

const CACHED: usize = 256;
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
    known: &'static mut [CodeFacts],
    buffer: &'static mut EntryBuffer,
}

impl RuleCache {
    pub fn new() -> Option<RuleCache> {
        let known = crate::system::leak_slice(CACHED)?;
        Some(RuleCache { reading: 0, known, buffer: crate::system::zeroed()? })
    }

    pub fn forget(&mut self) {
        self.known.fill(CodeFacts::default());
    }

    /// `None` if there is no code at `address`.
    pub fn at(&mut self, map: &CodeMap, memory: &impl Peek, address: usize) -> Option<CodeFacts> {
        if std::mem::replace(&mut self.reading, map.readings) != map.readings {
            self.forget();
        }
        let slot = &mut self.known[(address >> 6 ^ address >> 14) % CACHED];
        if !(slot.first..slot.end).contains(&address) {
            let mapping = *map.find(address)?;
            let unknown =
                CodeFacts { first: address, end: address + 1, mapping, ..Default::default() };
            let entry = find_entry(memory, mapping.frame_index, address);
            *slot = match entry.and_then(|it| read_row(memory, it, address, &mut self.buffer.0)) {
                Some((function, UnwindRow { addresses, step, is_outermost })) => {
                    let (first, end) = (addresses.start, addresses.end);
                    CodeFacts { first, end, mapping, function, step, is_outermost }
                }
                None => unknown,
            };
        }
        Some(*slot)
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
