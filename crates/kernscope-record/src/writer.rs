//! Writes records into the recording, each with its tag last.

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::format::{Head, Record};
use crate::recording::Recording;
use crate::storage::Room;

/// Appends records to blocks of its own, so that writers need no lock between them.
#[derive(Default)]
pub(crate) struct Writer {
    room: Room,
}

impl Writer {
    /// Writes a record and returns its body, which stays valid for the life of the process.
    pub fn write<Body: Record>(
        &mut self,
        recording: &Recording,
        body: Body,
        tail: &[&[u8]],
    ) -> NonNull<Body> {
        let size = size_of::<Body>() + tail.iter().map(|part| part.len()).sum::<usize>();
        let padded = size_of::<Head>() + size.next_multiple_of(8);
        if self.room.size() < padded {
            self.room = recording.blocks(padded);
        }
        let head = self
            .room
            .split_off(padded)
            .expect("blocks are as large as asked")
            .start()
            .cast::<Head>();
        // SAFETY: `padded` bytes from `head` are ours alone, and aligned to 8 like every body.
        unsafe {
            AtomicU32::from_ptr(&raw mut (*head.as_ptr()).size).store(size as u32, Relaxed);
            std::sync::atomic::compiler_fence(Release);
            let written = head.add(1).cast::<Body>();
            written.write(body);
            let mut next = written.add(1).cast::<u8>().as_ptr();
            for part in tail {
                ptr::copy_nonoverlapping(part.as_ptr(), next, part.len());
                next = next.add(part.len());
            }
            AtomicU32::from_ptr(&raw mut (*head.as_ptr()).tag).store(Body::TAG, Release);
            written
        }
    }
}
