//! Makes the file of this process's recording. A hook may be the first to need it, or a sample in
//! its signal handler, so nothing here allocates or waits.

use std::cell::UnsafeCell;
use std::ffi::CStr;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, fence};

use crate::clock::{Fix, system_ns};
use crate::format::{self, BLOCK, Header};
use crate::system::{self, Descriptor};
use crate::{beacon, settings};

/// Where a process records, and how.
#[derive(Clone, Copy)]
pub(crate) struct RecordingTarget {
    /// An absolute path, since the file is opened again to grow, perhaps after a `chdir`.
    pub folder: &'static CStr,
    /// [`format::SUPERVISED`] and [`format::TRACED`].
    pub flags: u32,
}

/// One process id has several recordings after an `exec`.
#[derive(Clone, Copy)]
pub(crate) struct FileName {
    pub folder: &'static CStr,
    pub pid: u32,
    pub serial: u32,
}

impl FileName {
    fn with<T>(&self, act: impl FnOnce(usize, &CStr) -> io::Result<T>) -> io::Result<T> {
        let folder = Descriptor::open(self.folder, libc::O_PATH)?;
        let name = format_args!("{}-{}.{}", self.pid, self.serial, settings::EXTENSION);
        act(folder.0, system::short_path(&mut [0; _], name))
    }

    pub fn open(&self, flags: libc::c_int) -> io::Result<Descriptor> {
        self.with(|folder, name| Descriptor::open_in(folder, name, libc::O_RDWR | flags))
    }

    fn remove(&self) {
        // SAFETY: the name is NUL-terminated.
        let _ = self.with(|folder, name| unsafe {
            system::call(libc::SYS_unlinkat, [folder, name.as_ptr() as usize])
        });
    }

    /// The header of the program that this process ran before its last `exec`.
    pub fn earlier_header(&self) -> Option<Header> {
        FileName { serial: self.serial.checked_sub(1)?, ..*self }.read_header()
    }

    pub fn read_header(&self) -> Option<Header> {
        let mut header: Header = bytemuck::Zeroable::zeroed();
        self.open(0).ok()?.read(bytemuck::bytes_of_mut(&mut header)).ok().map(|_| header)
    }
}

/// A recording's file, whose header is mapped for good.
#[derive(Clone, Copy)]
pub(crate) struct RecordingFile {
    pub name: FileName,
    pub header: NonNull<Header>,
    pub start: Fix,
}

const ABSENT: u8 = 0;
const BEING_MADE: u8 = 1;
const MADE: u8 = 2;

struct OwnFile(AtomicU8, UnsafeCell<Option<RecordingFile>>);

// SAFETY: the cell is written by whoever set `BEING_MADE`, and read only under `MADE`.
unsafe impl Sync for OwnFile {}

static OWN: OwnFile = OwnFile(AtomicU8::new(ABSENT), UnsafeCell::new(None));

/// This process's file, if it has one yet.
pub(crate) fn existing() -> Option<RecordingFile> {
    // SAFETY: see `OwnFile`.
    (OWN.0.load(Acquire) == MADE).then(|| unsafe { *OWN.1.get() })?
}

/// This process's file, made now if need be. `None` while someone else is making it.
pub(crate) fn own(destination: RecordingTarget) -> Option<io::Result<RecordingFile>> {
    if OWN.0.compare_exchange(ABSENT, BEING_MADE, Acquire, Relaxed).is_err() {
        return existing().map(Ok);
    }
    let made = create(destination);
    // SAFETY: see `OwnFile`.
    unsafe { *OWN.1.get() = made.as_ref().ok().copied() };
    OWN.0.store(if made.is_ok() { MADE } else { ABSENT }, Release);
    Some(made)
}

/// After a `fork` the mapping is still the parent's, so the child makes its own.
pub(crate) fn forget() {
    OWN.0.store(ABSENT, Relaxed);
}

fn create(RecordingTarget { folder, flags }: RecordingTarget) -> io::Result<RecordingFile> {
    let start = Fix::now();
    let start_unix_ns = system_ns(libc::CLOCK_REALTIME);
    let mut name = FileName { folder, pid: std::process::id(), serial: 0 };
    let file = loop {
        match name.open(libc::O_CREAT | libc::O_EXCL) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => name.serial += 1,
            result => break result?,
        }
    };
    // A mapping keeps the lock when the descriptor is closed. By it a reader knows the file is in use.
    let lock = (libc::LOCK_SH | libc::LOCK_NB) as usize;
    // SAFETY: it takes plain numbers.
    let is_locked = unsafe { system::call(libc::SYS_flock, [file.0, lock]) }.is_ok();
    let header = extend(&file, 0, BLOCK).inspect_err(|_| name.remove())?.cast::<Header>();
    // SAFETY: the block is aligned, large enough and not yet shared.
    unsafe {
        header.write(Header {
            version: format::VERSION,
            flags: flags | if is_locked { format::LOCKED } else { 0 },
            pid: name.pid,
            parent_pid: std::os::unix::process::parent_id(),
            start_tick: start.instant().0,
            start_monotonic_ns: start.ns,
            start_unix_ns,
            tick_length: start.tick_length(),
            length: BLOCK as u64,
            beacon: beacon::light(start.ns),
            ..bytemuck::Zeroable::zeroed()
        });
        // Last, so that a kill before this leaves what reads as no recording, not as a wrong one.
        fence(Release);
        (&raw mut (*header.as_ptr()).magic).write_volatile(format::MAGIC);
    }
    Ok(RecordingFile { name, header, start })
}

/// Adds `size` bytes at `offset`, and maps them.
pub(crate) fn extend(file: &Descriptor, offset: usize, size: usize) -> io::Result<NonNull<u8>> {
    // Passing the limit would raise SIGXFSZ in the program.
    if (offset + size) as u64 > size_limit() {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.allocate(offset, size)?;
    file.map(offset, size)
}

pub(crate) fn size_limit() -> u64 {
    system::limit(libc::RLIMIT_FSIZE).unwrap_or(u64::MAX)
}
