//! Room in the recording's file.
//!
//! Disk space is reserved before it is mapped, since touching a page that a full disk cannot back
//! is `SIGBUS`. No descriptor stays open, since programs close and count them.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::ptr::{self, NonNull};

use crate::format::BLOCK;

const LARGEST_GROWTH: usize = 16 << 20;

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

    pub fn split_off(&mut self, size: usize) -> Option<Room> {
        self.size = self.size.checked_sub(size)?;
        let taken = Room { start: self.start, size };
        // SAFETY: `size` was within the room.
        self.start = unsafe { self.start.add(size) };
        Some(taken)
    }
}

/// The recording's file.
pub(crate) struct Storage {
    path: PathBuf,
    length: usize,
    spare: Room,
}

impl Storage {
    /// Makes the file, which must not exist, and returns the header's block too.
    pub fn create(path: PathBuf) -> io::Result<(Storage, Room)> {
        File::create_new(&path)?;
        let mut storage = Storage { path, length: 0, spare: Room::default() };
        match storage.blocks(BLOCK) {
            Ok(first) => Ok((storage, first)),
            Err(error) => {
                let _ = std::fs::remove_file(&storage.path);
                Err(error)
            }
        }
    }

    /// Whole blocks, of at least `size` bytes.
    pub fn blocks(&mut self, size: usize) -> io::Result<Room> {
        let size = size.next_multiple_of(BLOCK);
        if self.spare.size < size {
            let ample = self.length.clamp(4 * BLOCK, LARGEST_GROWTH).max(size);
            self.spare = self.grow(ample).or_else(|_| self.grow(size))?;
        }
        self.spare.split_off(size).ok_or_else(|| io::ErrorKind::StorageFull.into())
    }

    fn grow(&mut self, size: usize) -> io::Result<Room> {
        // Passing the limit would raise SIGXFSZ in the program.
        if (self.length + size) as u64 > file_size_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let file = OpenOptions::new().read(true).write(true).open(&self.path)?;
        let (descriptor, offset) = (file.as_raw_fd(), self.length as libc::off_t);
        loop {
            // SAFETY: it takes an open descriptor and plain numbers.
            match unsafe { libc::posix_fallocate(descriptor, offset, size as libc::off_t) } {
                0 => break,
                libc::EINTR => {}
                error => return Err(io::Error::from_raw_os_error(error)),
            }
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping at an address of the kernel's choosing disturbs nothing.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), size, access, libc::MAP_SHARED, descriptor, offset)
        };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        let start = start.ok_or_else(io::Error::last_os_error)?;
        self.length += size;
        Ok(Room { start, size })
    }
}

pub(crate) fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid to write.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
