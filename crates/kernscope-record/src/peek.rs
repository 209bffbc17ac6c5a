//! Reading memory that may not be there.

use std::cell::{Cell, OnceCell, RefCell};

use bytemuck::Pod;

use crate::system::{self, Descriptor, is_readable};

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

/// This process's memory, for the length of one sample. The kernel is asked once about each page,
/// so it is only for what no other thread can unmap meanwhile: the thread's own frames and their code.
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

const COPIED_PAGES: usize = 8;

/// Room for a [`Copying`]'s pages.
pub(crate) type PageCopies = [[u8; PAGE]; COPIED_PAGES];

/// Any process's memory, for the length of one sample. The kernel copies each page, so whatever
/// becomes of that page can do no harm.
pub(crate) struct Copying<'a> {
    /// `None` for this process.
    pub pid: Option<u32>,
    file: OnceCell<Option<Descriptor>>,
    /// Each copy's page, by its low bits.
    pages: RefCell<([usize; COPIED_PAGES], &'a mut PageCopies)>,
}

impl<'a> Copying<'a> {
    pub fn new(pid: Option<u32>, copies: &'a mut PageCopies) -> Self {
        Copying { pid, file: OnceCell::new(), pages: RefCell::new(([0; _], copies)) }
    }
}

impl Peek for Copying<'_> {
    fn copy(&self, mut address: usize, mut into: &mut [u8]) -> Option<()> {
        let file = self.file.get_or_init(|| system::open_in_proc(self.pid, "mem")).as_ref()?;
        let (pages, copies) = &mut *self.pages.borrow_mut();
        while !into.is_empty() {
            let page = Some(address / PAGE).filter(|&page| page != 0)?;
            let (known, copy) = (&mut pages[page % COPIED_PAGES], &mut copies[page % COPIED_PAGES]);
            if *known != page {
                file.read_at(copy, page * PAGE).ok().filter(|&length| length == PAGE)?;
                *known = page;
            }
            let bytes = &copy[address % PAGE..];
            let part = into.split_off_mut(..bytes.len().min(into.len()))?;
            part.copy_from_slice(&bytes[..part.len()]);
            address = address.checked_add(part.len())?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mapped_memory_is_read() {
        check(Probing::default());
        check(Copying::new(None, &mut [[0; _]; _]));
    }

    fn check(memory: impl Peek) {
        let value = std::hint::black_box(&[7u32, 9]);
        assert_eq!(memory.field::<u32>(value.as_ptr().addr(), 4), Some(9));
        for address in [0, 8, PAGE, 1 << 62, usize::MAX - 3] {
            assert_eq!(memory.field::<u64>(address, 0), None);
            assert_eq!(memory.copy(address, &mut [0; 9]), None);
        }
    }
}
