//! Carrying on when the system refuses memory, where Rust would abort the program.
//!
//! The recorder's tables grow only by calls that can fail, and it asks [`has_room`] before work
//! that allocates as it goes. The library also has an [`Allocator`] with a reserve of its own, for
//! the hooks' small needs, and for another thread taking the room after it was asked for.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::system;

/// The reserve has an area for each of these sizes, cut into slots of that size.
const SLOT_SIZES: [usize; 4] = [128, 1 << 10, 8 << 10, 64 << 10];
const AREA: usize = 256 << 10;
const ALIGNMENT: usize = 128;

#[repr(align(128))]
struct Reserve {
    bytes: UnsafeCell<[[u8; AREA]; SLOT_SIZES.len()]>,
    /// A bit for each slot. With no lock, it is safe across `fork` and in signal handlers.
    taken: [[AtomicU64; AREA / SLOT_SIZES[0] / 64]; SLOT_SIZES.len()],
}

// SAFETY: a slot's bytes belong to whoever set its bit.
unsafe impl Sync for Reserve {}

// SAFETY: zeros are valid for bytes and atomics.
static RESERVE: Reserve = unsafe { std::mem::zeroed() };

impl Reserve {
    /// Null if no slot fits.
    fn take(&self, layout: Layout) -> *mut u8 {
        let fits =
            |&(_, size): &(usize, usize)| layout.size() <= size && layout.align() <= ALIGNMENT;
        for (area, size) in SLOT_SIZES.into_iter().enumerate().filter(fits) {
            let claim = |slot: &usize| {
                let bit = 1 << (slot % 64);
                self.taken[area][slot / 64].fetch_or(bit, Acquire) & bit == 0
            };
            if let Some(slot) = (0..AREA / size).find(claim) {
                return self.bytes.get().cast::<u8>().wrapping_add(area * AREA + slot * size);
            }
        }
        ptr::null_mut()
    }

    /// The area and the slot at `pointer`, if that is in the reserve.
    fn place_of(&self, pointer: *mut u8) -> Option<(usize, usize)> {
        let offset = pointer.addr().wrapping_sub(self.bytes.get().addr());
        let area = offset / AREA;
        Some((area, offset % AREA / SLOT_SIZES.get(area)?))
    }

    fn give_back(&self, (area, slot): (usize, usize)) {
        self.taken[area][slot / 64].fetch_and(!(1 << (slot % 64)), Release);
    }
}

/// The system's allocator, and a reserve for when that refuses.
pub struct Allocator;

// SAFETY: each block is the system's or a slot of the reserve, and goes back to where it came from.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let given = unsafe { System.alloc(layout) };
        if given.is_null() { RESERVE.take(layout) } else { given }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        match RESERVE.place_of(pointer) {
            Some(place) => RESERVE.give_back(place),
            // SAFETY: the caller's promise.
            None => unsafe { System.dealloc(pointer, layout) },
        }
    }
}

/// Whether there is memory for a step that allocates a little, such as learning a stack.
pub(crate) fn has_room() -> bool {
    // More than any slot of the reserve, and less than what makes `malloc` map a block of its own.
    const AMPLE: usize = 96 << 10;
    let mut probe = Vec::<u8>::new();
    let is_given = probe.try_reserve_exact(AMPLE).is_ok();
    std::hint::black_box(probe);
    is_given
}

/// Makes room in a table for what one stack adds. [`has_room`] answers for a small table.
pub(crate) fn make_room<Key: Hash + Eq, Value>(
    table: &mut HashMap<Key, Value, impl BuildHasher>,
) -> bool {
    const FEW: usize = 256;
    table.len() < FEW || table.try_reserve(FEW).is_ok()
}

/// The address space that the process may still map, if `ulimit -v` limits it.
pub(crate) fn address_space_left() -> Option<u64> {
    let (limit, mut buffer) = (system::limit(libc::RLIMIT_AS)?, [0; 32]);
    let sizes = system::read_start(c"/proc/self/statm", &mut buffer)?;
    let pages: u64 = sizes.split(' ').next()?.parse().ok()?;
    // SAFETY: it takes a plain number.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    Some(limit.saturating_sub(pages * page_size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_gives_each_slot_once_and_takes_it_back() {
        let layout = Layout::from_size_align(5000, 64).unwrap();
        let take = || Some(RESERVE.take(layout)).filter(|slot| !slot.is_null());
        let slots: Vec<*mut u8> = std::iter::from_fn(take).collect();
        assert_eq!(slots.len(), AREA / (8 << 10) + AREA / (64 << 10));
        assert!(slots.windows(2).all(|pair| pair[1].addr() - pair[0].addr() >= layout.size()));
        assert!(slots.iter().all(|slot| slot.addr().is_multiple_of(64)));
        for slot in [slots[3], slots[slots.len() - 1]] {
            RESERVE.give_back(RESERVE.place_of(slot).unwrap());
            assert_eq!((take(), take()), (Some(slot), None));
        }
        assert_eq!(RESERVE.place_of(vec![0].as_mut_ptr()), None);
    }
}
