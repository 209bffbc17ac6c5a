//! System calls that are safe in a signal handler.
//!
//! They go straight to the kernel. The C library's own can cancel the thread and set `errno`, and
//! other tools put hooks with locks in their place.

use std::ffi::CStr;
use std::io;
use std::ptr::NonNull;

use crate::arch;

/// # Safety
/// The arguments are valid for that system call.
pub(crate) unsafe fn call<const N: usize>(
    number: libc::c_long,
    given: [usize; N],
) -> io::Result<usize> {
    let arguments = std::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
    // SAFETY: the caller's promise.
    match unsafe { arch::system_call(number, arguments) } {
        error @ -4095..0 => Err(io::Error::from_raw_os_error(-error as i32)),
        value => Ok(value as usize),
    }
}

/// An open file.
pub(crate) struct Descriptor(pub usize);

impl Descriptor {
    pub fn open(path: &CStr, flags: libc::c_int) -> io::Result<Descriptor> {
        Descriptor::open_in(libc::AT_FDCWD as usize, path, flags)
    }

    pub fn open_in(folder: usize, path: &CStr, flags: libc::c_int) -> io::Result<Descriptor> {
        let (path, flags) = (path.as_ptr() as usize, (flags | libc::O_CLOEXEC) as usize);
        // SAFETY: the path is NUL-terminated.
        unsafe { call(libc::SYS_openat, [folder, path, flags, 0o666]) }.map(Descriptor)
    }

    pub fn read(&self, into: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the buffer is as long as it is said to be.
        unsafe { call(libc::SYS_read, [self.0, into.as_mut_ptr() as usize, into.len()]) }
    }

    pub fn read_at(&self, into: &mut [u8], offset: usize) -> io::Result<usize> {
        // SAFETY: the buffer is as long as it is said to be.
        unsafe { call(libc::SYS_pread64, [self.0, into.as_mut_ptr() as usize, into.len(), offset]) }
    }

    /// Reserves disk space, since touching a mapped page that a full disk cannot back is `SIGBUS`.
    pub fn allocate(&self, offset: usize, size: usize) -> io::Result<()> {
        static ZEROS: [u8; 4096] = [0; 4096];
        let write_zeros = |at: usize| {
            // SAFETY: the buffer is as long as it is said to be.
            unsafe { call(libc::SYS_pwrite64, [self.0, ZEROS.as_ptr() as usize, ZEROS.len(), at]) }
        };
        loop {
            // SAFETY: it takes plain numbers.
            let Err(error) = (unsafe { call(libc::SYS_fallocate, [self.0, 0, offset, size]) })
            else {
                return Ok(());
            };
            match error.raw_os_error() {
                Some(libc::EINTR) => {}
                Some(libc::EOPNOTSUPP) => {
                    let mut pages = (offset..offset + size).step_by(ZEROS.len());
                    return pages.try_for_each(|at| write_zeros(at).map(drop));
                }
                _ => return Err(error),
            }
        }
    }

    /// Maps part of the file, for good.
    pub fn map(&self, offset: usize, size: usize) -> io::Result<NonNull<u8>> {
        map(size, libc::MAP_SHARED, self.0, offset)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { call(libc::SYS_close, [self.0]) };
    }
}

fn map(size: usize, flags: libc::c_int, file: usize, offset: usize) -> io::Result<NonNull<u8>> {
    let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
    // SAFETY: a new mapping at an address of the kernel's choosing disturbs nothing.
    let start = unsafe { call(libc::SYS_mmap, [0, size, access, flags as usize, file, offset]) }?;
    NonNull::new(start as *mut u8).ok_or(io::ErrorKind::OutOfMemory.into())
}

/// Zeroed memory that is never given back. Only the pages that are touched cost anything.
pub(crate) fn fresh_memory(size: usize) -> Option<NonNull<u8>> {
    map(size, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, usize::MAX, 0).ok()
}

/// A value in [`fresh_memory`], for code that may not call `malloc`.
pub(crate) fn zeroed<T: bytemuck::Zeroable>() -> Option<&'static mut T> {
    // SAFETY: the memory is aligned to a page and is nobody else's, and zeros are a `T`.
    fresh_memory(size_of::<T>()).map(|start| unsafe { start.cast().as_mut() })
}

/// Like `Box::leak`, for code that may not call `malloc`.
pub(crate) fn leak<T>(value: T) -> Option<&'static mut T> {
    let mut place = fresh_memory(size_of::<T>())?.cast();
    // SAFETY: the memory is aligned to a page and is nobody else's.
    unsafe {
        place.write(value);
        Some(place.as_mut())
    }
}

/// Likewise, for `length` default values.
pub(crate) fn leak_slice<T: Default>(length: usize) -> Option<&'static mut [T]> {
    let start = fresh_memory(length * size_of::<T>())?.cast::<T>();
    // SAFETY: the memory is aligned to a page, is nobody else's, and is filled here.
    unsafe {
        (0..length).for_each(|at| start.add(at).write(T::default()));
        Some(NonNull::slice_from_raw_parts(start, length).as_mut())
    }
}

/// When a file was last written, in nanoseconds since 1970; 0 if that is not known.
pub(crate) fn modified_ns(path: &[u8]) -> u64 {
    let mut text = [0u8; 1024];
    let Some(room) = text[..1023].get_mut(..path.len()) else { return 0 };
    room.copy_from_slice(path);
    // SAFETY: zeros are a `stat`, which the call fills. The path is NUL-terminated.
    let file = unsafe {
        let mut file: libc::stat = std::mem::zeroed();
        let (here, path) = (libc::AT_FDCWD as usize, text.as_ptr() as usize);
        let _ = call(libc::SYS_newfstatat, [here, path, &raw mut file as usize]);
        file
    };
    (file.st_mtime as u64).wrapping_mul(1_000_000_000).wrapping_add(file.st_mtime_nsec as u64)
}

/// The start of a small file.
pub(crate) fn read_start<'a>(path: &CStr, buffer: &'a mut [u8]) -> Option<&'a str> {
    let length = Descriptor::open(path, libc::O_RDONLY).ok()?.read(buffer).ok()?;
    str::from_utf8(&buffer[..length]).ok()
}

/// One of a process's files in `/proc`, or of this one's. The main thread's are empty once that has left.
pub(crate) fn open_in_proc(pid: Option<u32>, name: &str) -> Option<Descriptor> {
    let process: &dyn std::fmt::Display = pid.as_ref().map_or(&"thread-self", |pid| pid);
    let buffer = &mut [0; _];
    Descriptor::open(short_path(buffer, format_args!("/proc/{process}/{name}")), libc::O_RDONLY)
        .ok()
}

/// A short path, written into `buffer`.
pub(crate) fn short_path<'a>(buffer: &'a mut [u8; 48], text: std::fmt::Arguments) -> &'a CStr {
    let _ = io::Write::write_fmt(&mut &mut buffer[..47], text);
    CStr::from_bytes_until_nul(buffer).unwrap_or_default()
}

/// The soft limit on a resource, if it has one.
pub(crate) fn limit(resource: u32) -> Option<u64> {
    let mut limits = [libc::RLIM_INFINITY; 2];
    // SAFETY: it writes the two words.
    let _ = unsafe {
        call(libc::SYS_prlimit64, [0, resource as usize, 0, limits.as_mut_ptr() as usize])
    };
    (limits[0] != libc::RLIM_INFINITY).then_some(limits[0])
}

/// The kernel's id for the calling thread.
pub(crate) fn thread_id() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { call(libc::SYS_gettid, []) }.unwrap_or(0) as u32
}

/// The processor time that the calling thread has used.
pub(crate) fn thread_cpu_ns() -> u64 {
    let (clock, mut time) = (libc::CLOCK_THREAD_CPUTIME_ID as usize, [0u64; 2]);
    // SAFETY: it writes the two words.
    let _ = unsafe { call(libc::SYS_clock_gettime, [clock, time.as_mut_ptr() as usize]) };
    time[0] * 1_000_000_000 + time[1]
}

/// The kernel reads a signal mask before it rejects the operation, so the error tells whether the
/// read worked, and nothing is changed.
pub(crate) fn is_readable(address: usize) -> bool {
    const NO_SUCH_OPERATION: usize = usize::MAX;
    // SAFETY: the call fails either way, and writes nothing.
    let result = unsafe { call(libc::SYS_rt_sigprocmask, [NO_SUCH_OPERATION, address, 0, 8]) };
    address != 0 && result.is_err_and(|error| error.raw_os_error() == Some(libc::EINVAL))
}
