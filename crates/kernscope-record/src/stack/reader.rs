//! Which words an unwind may read. Wrong unwind rules and stray frame pointers lead anywhere.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr;

use crate::system::is_readable;

/// No page is smaller.
const PAGE: usize = 4096;
/// With no limit on the stack, the main thread's is said to reach down to the heap, which then
/// grows into it.
const LARGEST_STACK: usize = 64 << 30;

/// Reads words above one live frame.
pub(super) struct StackReader {
    /// What is known to be mapped.
    mapped: Range<usize>,
    /// A fiber's stack has no known bounds, so the kernel is asked about each page.
    is_fiber: bool,
    /// The one word that is on no stack.
    first_fp: usize,
}

impl StackReader {
    /// # Safety
    /// While the reader is used, `sp` is that of a live frame of this thread, and `first_fp` is
    /// valid. `own` is from this thread's [`own_stack`].
    pub unsafe fn new(sp: usize, own: &Range<usize>, first_fp: *const usize) -> Self {
        let is_fiber = !own.contains(&sp);
        let mapped = if is_fiber { page_of(sp) } else { sp..own.end };
        StackReader { mapped, is_fiber, first_fp: first_fp as usize }
    }

    #[inline]
    pub fn read(&mut self, address: usize) -> Option<usize> {
        let is_sound = address.is_multiple_of(size_of::<usize>())
            && (self.mapped.contains(&address) || address == self.first_fp || self.probe(address));
        // SAFETY: the word is aligned and mapped. Volatile, since it is in another function's frame.
        is_sound.then(|| unsafe { (address as *const usize).read_volatile() })
    }

    fn probe(&mut self, address: usize) -> bool {
        let is_mapped = self.is_fiber && is_readable(address);
        if is_mapped {
            self.mapped = page_of(address);
        }
        is_mapped
    }
}

fn page_of(address: usize) -> Range<usize> {
    let start = address & !(PAGE - 1);
    start..start.saturating_add(PAGE)
}

/// The calling thread's own stack; empty if that is not known.
pub(super) fn own_stack() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let (mut start, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are used and destroyed only once they are initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    let end = start as usize + size;
    end - size.min(LARGEST_STACK)..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_walk_from_a_fiber_reads_outside_the_threads_stack() {
        let (local, boxed) = (7usize, Box::new(9usize));
        let addresses = [&raw const local as usize, &raw const *boxed as usize, 8];
        let read = |own| {
            // SAFETY: `local` is in this frame.
            let mut reader = unsafe { StackReader::new(addresses[0], &own, &raw const local) };
            addresses.map(|address| reader.read(address))
        };
        assert_eq!(read(own_stack()), [Some(7), None, None]);
        assert_eq!(read(0..0), [Some(7), Some(9), None]);
    }
}
