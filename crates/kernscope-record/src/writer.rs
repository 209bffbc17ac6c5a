//! Writes records into the recording, each with its tag last.

use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, Release};

use crate::format::{Event, Head, Record};
use crate::recording::LiveRecording;
use crate::storage::Room;

/// Appends records to blocks of its own, so that writers need no lock between them.
#[derive(Default)]
pub(crate) struct RecordWriter {
    room: Room,
    has_block: bool,
}

impl RecordWriter {
    /// Writes a record and returns its body, which stays valid for the life of the process.
    /// `None` if the file cannot grow.
    pub fn try_write<Body: Record>(
        &mut self,
        recording: &LiveRecording,
        body: Body,
        tail: &[&[u8]],
    ) -> Option<NonNull<Body>> {
        let padded = padded_size::<Body>(tail);
        self.make_room::<Body>(recording, padded)?;
        Some(fill(self.room.split_off(padded)?, body, tail))
    }

    /// Moves on to a new block unless this one has `size` bytes left. If there is none, it stays.
    pub fn make_room<Body: Record>(
        &mut self,
        recording: &LiveRecording,
        size: usize,
    ) -> Option<()> {
        if self.room.size() < size {
            let room = recording.blocks(size)?;
            // A trace is written once, and would otherwise count as the program's memory.
            if Body::TAG == Event::TAG && self.has_block {
                self.room.page_out();
            }
            (self.room, self.has_block) = (room, true);
        }
        Some(())
    }

    /// Like [`RecordWriter::try_write`], but if the file cannot grow the record goes where nobody reads it.
    pub fn write<Body: Record>(
        &mut self,
        recording: &LiveRecording,
        body: Body,
        tail: &[&[u8]],
    ) -> NonNull<Body> {
        let unread = || fill(Room::off_the_record(padded_size::<Body>(&[])), body, &[]);
        self.try_write(recording, body, tail).unwrap_or_else(unread)
    }
}

fn size_with<Body>(tail: &[&[u8]]) -> usize {
    size_of::<Body>() + tail.iter().map(|part| part.len()).sum::<usize>()
}

fn padded_size<Body>(tail: &[&[u8]]) -> usize {
    size_of::<Head>() + size_with::<Body>(tail).next_multiple_of(8)
}

fn fill<Body: Record>(room: Room, body: Body, tail: &[&[u8]]) -> NonNull<Body> {
    assert!(room.size() >= padded_size::<Body>(tail));
    let (head, size) = (room.start().cast::<Head>(), size_with::<Body>(tail));
    // SAFETY: the room is large enough, ours alone, and aligned to 8 like every body.
    unsafe {
        AtomicU32::from_ptr(&raw mut (*head.as_ptr()).size).store(size as u32, Relaxed);
        std::sync::atomic::fence(Release);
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
