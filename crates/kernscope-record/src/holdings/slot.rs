//! A record that is in the recording if there is one, and else on the heap.

use std::ops::{Deref, DerefMut};

use crate::format::Record;
use crate::guest::Unnoticed;
use crate::recording::LiveRecording;
use crate::writer::RecordWriter;

pub enum HoldingSlot<Body: 'static> {
    InFile(&'static mut Body),
    OnHeap(Box<Body>),
}

#[derive(Default)]
pub struct SlotMaker {
    pub recording: Option<&'static LiveRecording>,
    writer: RecordWriter,
}

impl SlotMaker {
    /// `None` if there is no room, which the recording's header then says.
    pub fn make<Body: Record>(&mut self, body: Body, tail: &[u8]) -> Option<HoldingSlot<Body>> {
        let Some(recording) = self.recording else {
            return Some(HoldingSlot::OnHeap(Box::new(body)));
        };
        let _unnoticed = Unnoticed::begin();
        let mut written = self.writer.try_write(recording, body, &[tail])?;
        // SAFETY: a record is valid for ever, and this is the only reference to it.
        Some(HoldingSlot::InFile(unsafe { written.as_mut() }))
    }

    /// Whether there is memory for a step that allocates a little.
    pub fn has_memory(&self) -> bool {
        self.recording.is_none_or(LiveRecording::has_memory)
    }

    /// Passes on whether a table could grow. If not, the report says so.
    pub fn has_grown<Error>(&self, outcome: Result<(), Error>) -> Option<()> {
        if let Some(recording) = self.recording.filter(|_| outcome.is_err()) {
            recording.raise(crate::format::OUT_OF_MEMORY);
        }
        outcome.ok()
    }
}

impl<Body> Deref for HoldingSlot<Body> {
    type Target = Body;

    fn deref(&self) -> &Body {
        match self {
            HoldingSlot::InFile(body) => body,
            HoldingSlot::OnHeap(body) => body,
        }
    }
}

impl<Body> DerefMut for HoldingSlot<Body> {
    fn deref_mut(&mut self) -> &mut Body {
        match self {
            HoldingSlot::InFile(body) => body,
            HoldingSlot::OnHeap(body) => body,
        }
    }
}
