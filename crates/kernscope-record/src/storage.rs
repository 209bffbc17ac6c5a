//! Room in the recording's file. No descriptor stays open, since programs close and count them.

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::clock::monotonic_ns;
use crate::file::{self, FileName};
use crate::format::BLOCK;
use crate::memory::address_space_left;

const LARGEST_GROWTH: usize = 16 << 20;
/// A file that has grown keeps this much spare, for new sites when it can grow no more.
const KEPT_BACK: usize = 4 * BLOCK;
const RETRY_AFTER_NS: u64 = 10_000_000;

/// Zeroed memory that is never unmapped and that nothing else refers to.
#[derive(Debug)]
pub(crate) struct Room {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: a room owns its bytes.
unsafe impl Send for Room {}

impl Default for Room {
    fn default() -> Self {
        Room { start: NonNull::dangling(), size: 0 }
    }
}

impl Room {
    /// Room that works like the file's but that nobody will read.
    pub fn off_the_record(size: usize) -> Room {
        let words = vec![0u64; size.div_ceil(8)].leak();
        Room { start: NonNull::from(words).cast(), size }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Takes the block that this room is the rest of out of the process's memory. Its bytes stay
    /// in the file, and come back if they are touched.
    pub fn page_out(&self) {
        let start = self.start.as_ptr().wrapping_add(self.size).wrapping_sub(BLOCK);
        // SAFETY: a room from `Storage::blocks` ends where one of its blocks does, and in a shared
        // mapping this advice changes no byte.
        unsafe { libc::madvise(start.cast(), BLOCK, libc::MADV_DONTNEED) };
    }

    pub fn split_off(&mut self, size: usize) -> Option<Room> {
        self.size = self.size.checked_sub(size)?;
        let taken = Room { start: self.start, size };
        // SAFETY: `size` was within the room.
        self.start = unsafe { self.start.add(size) };
        Some(taken)
    }
}

/// One writer's hold on the recording's file. The hooks, the sampler and `kernscope run` each have
/// their own, and share only the length in the header.
pub(crate) struct Storage {
    name: FileName,
    file_length: &'static AtomicU64,
    /// What this writer has mapped.
    length: usize,
    spare: Room,
    /// When to try again, if the last try to grow failed.
    retry_ns: Option<u64>,
}

impl Storage {
    pub fn new(name: FileName, file_length: &'static AtomicU64) -> Storage {
        Storage { name, file_length, length: BLOCK, spare: Room::default(), retry_ns: None }
    }

    /// Whole blocks, of at least `size` bytes.
    pub fn blocks(&mut self, size: usize) -> Option<Room> {
        let size = size.next_multiple_of(BLOCK);
        let wanted = if self.length > KEPT_BACK { size + KEPT_BACK } else { size };
        if self.spare.size < wanted && self.retry_ns.is_none_or(|ns| ns <= monotonic_ns()) {
            self.retry_ns = self.refill(wanted).err().map(|_| monotonic_ns() + RETRY_AFTER_NS);
        }
        self.spare.split_off(size)
    }

    /// Whether it cannot grow at present, so that what is left should go to the sums.
    pub fn is_short(&self) -> bool {
        self.retry_ns.is_some()
    }

    fn refill(&mut self, size: usize) -> io::Result<()> {
        let ample = self.length.clamp(3 * BLOCK, LARGEST_GROWTH).max(size);
        self.spare = self.grow(ample).or_else(|_| self.grow(size))?;
        Ok(())
    }

    fn grow(&mut self, size: usize) -> io::Result<Room> {
        // The program is left at least as much as the recording has taken.
        if address_space_left().is_some_and(|left| left < (self.length + 2 * size) as u64) {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let file = self.name.open(0)?;
        let offset = self.file_length.fetch_add(size as u64, Relaxed);
        let start = file::extend(&file, offset as usize, size).inspect_err(|_| {
            // If another writer has gone further, this stretch stays a hole, which reads as empty.
            _ = self.file_length.compare_exchange(offset + size as u64, offset, Relaxed, Relaxed);
        })?;
        self.length += size;
        Ok(Room { start, size })
    }
}
