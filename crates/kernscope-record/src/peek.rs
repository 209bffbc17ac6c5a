//! Reading memory that may not be there.

use std::cell::Cell;

use bytemuck::Pod;

use crate::system::is_readable;

/// No page is smaller.
pub(crate) const PAGE: usize = 4096;

/// A process's memory.
pub trait Peek {
    /// Fills `into` from `address`, unless that cannot be read.
    fn copy(&self, address: usize, into: &mut [u8]) -> Option<()>;

    /// The value at `offset` in the object at `address`.
    #[inline(always)]
    fn field<T: Pod>(&self, address: usize, offset: usize) -> Option<T> {
        let mut value = T::zeroed();
        self.copy(address.wrapping_add(offset), bytemuck::bytes_of_mut(&mut value))?;
        Some(value)
    }

    /// Like [`Peek::field`], for a pointer that is of use only if it is not null.
    #[inline(always)]
    fn follow(&self, address: usize, offset: usize) -> Option<usize> {
        self.field(address, offset).filter(|&pointer| pointer != 0)
    }
}

/// This process's memory, for the length of one sample. The kernel is asked once about each page.
#[derive(Default)]
pub(crate) struct Probing {
    /// By their low bits.
    readable_pages: [Cell<usize>; 32],
}

impl Probing {
    fn has_page(&self, page: usize) -> bool {
        let slot = &self.readable_pages[page % self.readable_pages.len()];
        if slot.get() != page && is_readable(page * PAGE) {
            slot.set(page);
        }
        page != 0 && slot.get() == page
    }
}

impl Peek for Probing {
    #[inline]
    fn copy(&self, address: usize, into: &mut [u8]) -> Option<()> {
        let last = address.checked_add(into.len().saturating_sub(1))?;
        (address / PAGE..last / PAGE + 1).all(|page| self.has_page(page)).then_some(())?;
        for (at, byte) in into.iter_mut().enumerate() {
            // SAFETY: the page is readable. Volatile, since the byte may be anyone's, and so that no
            // `memcpy` is called: a sanitizer's would report the read.
            *byte = unsafe { ((address + at) as *const u8).read_volatile() };
        }
        Some(())
    }

    #[inline]
    fn field<T: Pod>(&self, address: usize, offset: usize) -> Option<T> {
        let start = address.wrapping_add(offset);
        let last = start.checked_add(size_of::<T>() - 1)?;
        // SAFETY: both ends are readable, no `T` here spans three pages, and any bits are a `T`.
        (self.has_page(start / PAGE) && self.has_page(last / PAGE))
            .then(|| unsafe { (start as *const T).read_unaligned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mapped_memory_is_read() {
        let (memory, value) = (Probing::default(), [7u32, 9]);
        assert_eq!(memory.field::<u32>(value.as_ptr().addr(), 4), Some(9));
        for address in [0, 8, PAGE, 1 << 62, usize::MAX - 3] {
            assert_eq!(memory.field::<u64>(address, 0), None);
            assert_eq!(memory.copy(address, &mut [0; 9]), None);
        }
    }
}
