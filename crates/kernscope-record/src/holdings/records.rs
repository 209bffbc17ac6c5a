//! What a recording holds of memory.
//!
//! Every change of a process's memory has a serial number. A moment, such as a space's peak, is the
//! number of the change before it. A holder saves what it held at a moment only when it next
//! changes, so that a new peak costs one store however many holders there are.

use bytemuck::{Pod, Zeroable};

use crate::format::Record;

/// The columns of a space's history. When time runs past them, pairs are merged.
pub const COLUMNS: usize = 256;

/// One memory space. Tail: its name.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SpaceRecord {
    /// Its position among the process's spaces.
    pub id: u32,
    /// One more than its device's number; 0 for none.
    pub device: u32,
    /// One more than the id of the space that its blocks came from; 0 for none.
    pub drawn_from: u32,
    /// A column lasts for two to this power of ticks.
    pub column_shift: u32,
    /// The column of the last change.
    pub column: u64,
    /// How many allocations there were.
    pub allocations: u64,
    /// What it holds now.
    pub held: u64,
    /// The most that it held.
    pub peak: Summit,
    /// When that was, in ticks since the start.
    pub peak_tick: u64,
    /// The most that it held in each column.
    pub summits: [Summit; COLUMNS],
}

/// The most that was held in some time.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Summit {
    /// How much.
    pub bytes: u64,
    /// The first moment at which it was.
    pub moment: u64,
}

/// The allocations of one stack and label in one space. Tail: the label.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct HolderRecord {
    /// The id of its space.
    pub space: u32,
    /// The id of its stack.
    pub stack: u32,
    /// How many there were.
    pub count: u64,
    /// How many of them came after its stack had freed one.
    pub repeats: u64,
    /// The sum of their sizes.
    pub total_bytes: u64,
    /// The time in the calls that got and freed them.
    pub ticks: u64,
    /// What it holds now.
    pub held: u64,
    pub(super) changed: u64,
    pub(super) saved_at_peak: u64,
    pub(super) saved_at_refusal: u64,
}

impl HolderRecord {
    /// What it held at the peak of its space.
    pub fn at_peak(&self, space: &SpaceRecord) -> u64 {
        if space.peak.moment >= self.changed { self.held } else { self.saved_at_peak }
    }

    /// What it held when a request was last refused.
    pub fn at_refusal(&self, refusal: &RefusalRecord) -> u64 {
        if refusal.moment >= self.changed { self.held } else { self.saved_at_refusal }
    }
}

/// What one stack held at the summit of each column of its space.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BandRecord {
    /// The id of its space.
    pub space: u32,
    /// The id of its stack.
    pub stack: u32,
    pub(super) held: u64,
    pub(super) changed: u64,
    pub(super) saved: [u64; COLUMNS],
}

impl BandRecord {
    /// What it held in a column, which is no later than that of the space's last change.
    pub fn in_column(&self, space: &SpaceRecord, column: usize) -> u64 {
        if space.summits[column].moment >= self.changed { self.held } else { self.saved[column] }
    }

    /// What it holds now.
    pub fn held(&self) -> u64 {
        self.held
    }
}

/// The latest request that failed for want of memory.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RefusalRecord {
    /// The id of its space.
    pub space: u32,
    /// The id of its stack.
    pub stack: u32,
    /// 0 if that is not known.
    pub bytes: u64,
    pub(super) bytes_since: u64,
    pub(super) allocations_since: u64,
    pub(super) moment: u64,
    /// Padded with zeros.
    pub(super) label: [u8; 256],
}

impl RefusalRecord {
    /// Whether the program got over it. Some ask again for less, and some empty a cache first. One
    /// that is on its way out may still allocate a little.
    pub fn was_made_good(&self) -> bool {
        const MANY: u64 = 100;
        self.bytes_since >= (self.bytes / 2).max(1) || self.allocations_since >= MANY
    }

    /// Its label, or the start of a long one.
    pub fn label(&self) -> &[u8] {
        self.label.split(|&byte| byte == 0).next().unwrap_or_default()
    }
}

impl Record for SpaceRecord {
    const TAG: u32 = 40;
}
impl Record for HolderRecord {
    const TAG: u32 = 41;
}
impl Record for BandRecord {
    const TAG: u32 = 42;
}
impl Record for RefusalRecord {
    const TAG: u32 = 43;
}

/// All of these for one process.
#[derive(Debug, Default)]
pub struct MemoryRecords<'a> {
    /// Each with its name.
    pub spaces: Vec<(SpaceRecord, &'a [u8])>,
    /// Each with its label.
    pub holders: Vec<(HolderRecord, &'a [u8])>,
    /// Of the stacks that held most.
    pub bands: Vec<BandRecord>,
    /// The latest, if there was any.
    pub refusal: Option<RefusalRecord>,
    /// Nanoseconds per tick, times 2^32.
    pub tick_length: u64,
}
