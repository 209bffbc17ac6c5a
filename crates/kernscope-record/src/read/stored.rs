//! A recording's file, read so that neither its trace nor its unused room is held in memory.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::Ordering::Acquire;
use std::sync::atomic::fence;

use super::{RecordedLaunch, Recording, RecordingError, RecordingReader, split};
use crate::arch;
use crate::format::{self, BLOCK, Head, Header, Record};

/// An open recording, of which at first only the header is read.
pub struct Stored {
    file: File,
    header: Header,
    /// Each record's place in the file, its tag, and its place in `bytes`.
    records: Vec<(usize, u32, Range<usize>)>,
    bytes: Vec<u8>,
    /// The places of the blocks that hold events, and so nothing else.
    trace: Vec<usize>,
}

impl Stored {
    /// Reads the header.
    pub fn open(path: &Path) -> Result<Stored, RecordingError> {
        let (file, mut start) = (File::open(path)?, Vec::new());
        (&file).take(size_of::<Header>() as u64).read_to_end(&mut start)?;
        if !start.starts_with(&format::MAGIC) {
            // The magic is written last.
            let is_unstarted =
                start.iter().zip(format::MAGIC).all(|(&byte, it)| byte == 0 || byte == it);
            return Err(if is_unstarted {
                RecordingError::Unstarted
            } else {
                RecordingError::Foreign
            });
        }
        let (header, _) = split::<Header>(&start).ok_or(RecordingError::Truncated(start.len()))?;
        if header.version != format::VERSION {
            return Err(RecordingError::Version(header.version));
        }
        Ok(Stored { file, header, records: Vec::new(), bytes: Vec::new(), trace: Vec::new() })
    }

    /// Whether it is certain that no process can write to it any more.
    pub fn is_closed(&self) -> bool {
        self.header.flags & format::LOCKED != 0 && self.file.try_lock().is_ok()
    }

    /// Whether it is certain that its process is still alive.
    pub fn is_open(&self) -> bool {
        matches!(self.file.try_lock(), Err(std::fs::TryLockError::WouldBlock))
    }

    /// Reads the records, apart from the trace.
    pub fn with_records(mut self) -> Result<Stored, RecordingError> {
        let length = self.file.metadata()?.len() as usize;
        // A full disk can leave part of a block that was never used.
        if !length.is_multiple_of(BLOCK) && self.header.flags & format::COULD_NOT_GROW == 0 {
            return Err(RecordingError::Truncated(length));
        }
        let mut input = BufReader::with_capacity(4 << 10, &self.file);
        let (mut at, mut read_to) = (BLOCK, size_of::<Header>());
        while at + size_of::<Head>() <= length {
            let mut head = Head { size: 0, tag: 0 };
            input.seek_relative((at - read_to) as i64)?;
            input.read_exact(bytemuck::bytes_of_mut(&mut head))?;
            read_to = at + size_of::<Head>();
            let (size, is_event) = (head.size as usize, head.tag == format::Event::TAG);
            if is_event || size == 0 && head.tag == 0 {
                self.trace.extend(is_event.then_some(at));
                at = (at + 1).next_multiple_of(BLOCK);
                continue;
            }
            if read_to + size > length {
                return Err(RecordingError::Truncated(length));
            }
            let start = self.bytes.len();
            self.bytes.resize(start + size, 0);
            input.read_exact(&mut self.bytes[start..])?;
            self.records.push((at, head.tag, start..start + size));
            (at, read_to) = (read_to + size.next_multiple_of(8), read_to + size);
        }
        if arch::IS_WEAKLY_ORDERED {
            self.read_bodies_again()?;
        }
        Ok(self)
    }

    /// A running process writes each tag after its body. But one read that covers both may get the
    /// new tag and the old body.
    fn read_bodies_again(&mut self) -> Result<(), RecordingError> {
        fence(Acquire);
        let (mut input, mut read_to) = (BufReader::with_capacity(4 << 10, &self.file), 0);
        input.rewind()?;
        for (at, _, place) in &self.records {
            let body = at + size_of::<Head>();
            input.seek_relative((body - read_to) as i64)?;
            input.read_exact(&mut self.bytes[place.clone()])?;
            read_to = body + place.len();
        }
        Ok(())
    }

    /// What the header says, and the records if they have been read.
    pub fn parse(&self) -> Result<Recording<'_>, RecordingError> {
        let mut reader = RecordingReader::new(self.header);
        for (at, tag, place) in &self.records {
            reader.read(*tag, &self.bytes[place.clone()]).ok_or(RecordingError::Damaged(*at))?;
        }
        Ok(reader.finish())
    }

    /// Gives `visit` each finished launch of the trace, once the records have been read.
    pub fn for_each_event(
        &self,
        mut visit: impl FnMut(RecordedLaunch),
    ) -> Result<(), RecordingError> {
        let (reader, mut block) = (RecordingReader::new(self.header), vec![0; BLOCK]);
        for &at in &self.trace {
            let bytes = &mut block[at % BLOCK..];
            self.file.read_exact_at(bytes, at as u64)?;
            let records = bytes.chunks_exact(size_of::<Head>() + size_of::<format::Event>());
            let events =
                records.filter_map(split::<Head>).filter(|it| it.0.tag == format::Event::TAG);
            events.filter_map(|(_, body)| reader.event(split(body)?.0)).for_each(&mut visit);
        }
        Ok(())
    }
}
