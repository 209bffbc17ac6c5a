//! The executables and libraries in this process, as the loader lists them.

use std::ffi::{CStr, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use crate::beacon::BEACON;
use crate::fork::apart_from_forks;

/// A number that changes when a library is seen to have been unloaded. Whatever was remembered
/// about addresses is then void, since another library may have taken them.
#[inline(always)]
pub fn epoch() -> u64 {
    BEACON.unloads.load(Relaxed)
}

/// Asks the loader, updates [`epoch`], and returns its counts of loads and unloads.
pub fn poll() -> (u64, u64) {
    let counts =
        find(|object| Some((object.info.dlpi_adds, object.info.dlpi_subs))).unwrap_or_default();
    if epoch() < counts.1 {
        BEACON.unloads.fetch_max(counts.1, Relaxed);
    }
    counts
}

/// A loaded executable or library. It stays loaded while it is borrowed from [`find`].
pub struct Object<'a> {
    info: &'a libc::dl_phdr_info,
}

impl Object<'_> {
    /// The path that it was loaded by; empty for the program.
    pub fn name(&self) -> &CStr {
        if self.info.dlpi_name.is_null() {
            return c"";
        }
        // SAFETY: the loader's names are NUL-terminated.
        unsafe { CStr::from_ptr(self.info.dlpi_name) }
    }

    /// What is added to an address in its headers to get one in memory.
    pub fn bias(&self) -> usize {
        self.info.dlpi_addr as usize
    }

    /// Its segments of one type, such as `PT_LOAD`: their addresses in memory, and their headers.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (Range<usize>, &libc::Elf64_Phdr)> {
        // SAFETY: the loader gives `dlpi_phnum` headers at `dlpi_phdr`.
        let headers =
            unsafe { slice::from_raw_parts(self.info.dlpi_phdr, self.info.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.bias().wrapping_add(header.p_vaddr as usize);
            (start..start + header.p_memsz as usize, header)
        })
    }

    /// From its first byte in memory to its last.
    pub fn extent(&self) -> Range<usize> {
        let segments = self.segments(libc::PT_LOAD).map(|(range, _)| range);
        segments
            .reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))
            .unwrap_or(0..0)
    }

    /// The bytes from `address` to the end of its segment, if that is readable.
    pub fn bytes_from(&self, address: usize) -> Option<&[u8]> {
        let mut readable =
            self.segments(libc::PT_LOAD).filter(|(_, header)| header.p_flags & libc::PF_R != 0);
        let (segment, _) = readable.find(|(range, _)| range.contains(&address))?;
        // SAFETY: the segment is mapped and readable while the object is loaded.
        Some(unsafe { slice::from_raw_parts(address as *const u8, segment.end - address) })
    }
}

/// The first answer that `visit` gives, in load order. It runs under the loader's lock, so it
/// must neither load a library nor panic.
pub fn find<T>(mut visit: impl FnMut(&Object) -> Option<T>) -> Option<T> {
    type Step<'a> = &'a mut dyn FnMut(&Object) -> ControlFlow<()>;
    unsafe extern "C" fn forward(
        info: *mut libc::dl_phdr_info,
        _: usize,
        step: *mut c_void,
    ) -> c_int {
        // SAFETY: `step` is the `Step` below, and `info` is valid during this call.
        unsafe { (*step.cast::<Step>())(&Object { info: &*info }).is_break().into() }
    }
    let mut answer = None;
    let mut step: Step = &mut |object| {
        answer = visit(object);
        if answer.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    // SAFETY: `step` outlives the iteration.
    apart_from_forks(|| unsafe { libc::dl_iterate_phdr(Some(forward), (&raw mut step).cast()) });
    answer
}

/// Asks `visit` about the object that holds `address`.
pub fn at<T>(address: usize, mut visit: impl FnMut(&Object) -> T) -> Option<T> {
    find(|object| object.extent().contains(&address).then(|| visit(object)))
}
