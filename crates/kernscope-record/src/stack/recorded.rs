//! Writes each new stack to the recording.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::language::ScriptFrame;
use super::{Hint, Registry, WalkedLevel};
use crate::format::{self, Place};
use crate::guest::lock;
use crate::memory::make_room;
use crate::process::Process;
use crate::writer::RecordWriter;

impl format::ScriptRecord {
    pub(crate) fn of(frame: &ScriptFrame, id: u32) -> Self {
        let (function_size, is_plumbing) = (frame.function.len() as u32, frame.is_plumbing.into());
        Self { id, line: frame.line, function_size, is_plumbing, is_enclosing: 0 }
    }
}

pub(crate) struct Recorded {
    process: &'static Process,
    places: HashMap<usize, Option<Place>, FixedState>,
    script_frames: HashMap<ScriptFrame, Place, FixedState>,
    /// By body and levels, and location text. These outlast the addresses.
    ids: HashMap<(Vec<Place>, Vec<u8>), u32, FixedState>,
    writer: RecordWriter,
}

impl Recorded {
    pub fn new(process: &'static Process) -> Self {
        let (places, script_frames, ids, writer) = Default::default();
        Recorded { process, places, script_frames, ids, writer }
    }

    fn place_of(&mut self, address: usize) -> Option<Place> {
        let Process { recording, modules, ledger, .. } = self.process;
        *self
            .places
            .entry(address)
            .or_insert_with(|| lock(modules).place_of(recording, ledger, address))
    }

    fn place_of_script(&mut self, frame: ScriptFrame) -> Place {
        *self.script_frames.entry(frame).or_insert_with_key(|frame| {
            let record = format::ScriptRecord::of(frame, self.process.recording.new_id());
            self.writer.write(
                &self.process.recording,
                record,
                &[frame.function.as_bytes(), frame.file.as_bytes()],
            );
            Place { module: 0, offset: record.id.into() }
        })
    }
}

impl Registry for Recorded {
    fn register(&mut self, hint: Hint, levels: Vec<WalkedLevel>) -> u32 {
        let body = hint.body().and_then(|body| self.place_of(body)).unwrap_or_default();
        let place = |level| match level {
            WalkedLevel::Return(address) => self.place_of(address),
            WalkedLevel::Script(frame) => Some(self.place_of_script(frame)),
        };
        let places = [body].into_iter().chain(levels.into_iter().filter_map(place)).collect();
        *self.ids.entry((places, hint.location().to_vec())).or_insert_with_key(
            |(places, location)| {
                let levels = &places[1..];
                let record = format::StackRecord {
                    id: self.process.recording.new_id(),
                    depth: levels.len() as u32,
                    body,
                };
                self.writer.write(
                    &self.process.recording,
                    record,
                    &[bytemuck::cast_slice(levels), location],
                );
                record.id
            },
        )
    }

    fn len(&self) -> usize {
        self.ids.len()
    }

    fn make_room(&mut self) -> bool {
        let Recorded { process, places, script_frames, ids, .. } = self;
        let has_room = make_room(places) && make_room(script_frames) && make_room(ids);
        if !has_room {
            process.recording.raise(format::OUT_OF_MEMORY);
        }
        has_room && process.recording.has_memory()
    }

    fn forget_addresses(&mut self) {
        self.places.clear();
    }

    fn warn(&mut self, text: &'static str) {
        lock(&self.process.ledger).warn(&self.process.recording, text);
    }
}
