//! A sample's frames that are not machine code: Python's, and Julia's top-level statement.
//!
//! The thread may have been stopped half-way through a call, so every pointer is in doubt.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::process::SampledProcess;
use super::tree::SampleTree;
use super::unwind::MOST_STEPS;
use crate::beacon::Beacon;
use crate::format::{Place, ScriptRecord};
use crate::peek::Peek;
use crate::python::PythonLayout;

/// Room for a frame's function and file.
const LONGEST_TEXT: usize = 2048;

pub(super) struct ScriptReader<'a, Memory> {
    pub process: &'a SampledProcess,
    pub memory: &'a Memory,
    pub beacon: &'a Beacon,
    pub tree: &'a mut SampleTree,
}

impl<Memory: Peek> ScriptReader<'_, Memory> {
    /// Gives `visit` each frame of the Python thread with this state, innermost first.
    pub fn python(&mut self, thread: usize, mut visit: impl FnMut(Place)) {
        let Some(layout) = PythonLayout::of(self.beacon.python_minor) else { return };
        let (memory, code_type) = (self.memory, self.beacon.python_code_type as usize);
        let frames = || layout.frames(memory, code_type, thread, MOST_STEPS);
        let has_no_file = |code| layout.text(memory, code, layout.code_file).eq("<string>".chars());
        // `<string>` is the user's under `python -c`, and generated anywhere else.
        let is_command = || frames().last().is_some_and(|(outermost, _)| has_no_file(outermost));
        for (code, offset) in frames() {
            // The address alone will not do: a notebook's next cell gets that of the last one's code.
            let parts = [layout.code_file, layout.code_name, layout.code_line_table];
            let parts = parts.map(|offset| memory.field::<usize>(code, offset));
            let first_line = memory.field::<i32>(code, layout.code_first_line);
            let hash = FixedState::default().hash_one((code, offset, parts, first_line));
            let describe = || {
                let name = || layout.text(memory, code, layout.code_name);
                // A lambda is named later, after the function around it.
                let is_named = name().next() != Some('<') || name().eq("<module>".chars());
                let record = ScriptRecord {
                    line: layout.line(memory, code, offset).unwrap_or(0),
                    is_plumbing: (has_no_file(code) && !is_command()).into(),
                    ..bytemuck::Zeroable::zeroed()
                };
                let file = layout.text(memory, code, layout.code_file);
                (record, name().filter(move |_| is_named), file)
            };
            self.place(hash, describe).map(&mut visit);
        }
    }

    /// The statement that Julia's main thread is evaluating. Its interpreter has no machine code of
    /// the user's, and while that statement is compiled there is nothing else.
    pub fn julia_statement(&mut self) -> Option<Place> {
        let memory = self.memory;
        let file = memory.follow(self.beacon.julia_file as usize, 0)?;
        let line = memory.field::<u32>(self.beacon.julia_line as usize, 0).filter(|&it| it > 0)?;
        let describe = || {
            let mut bytes = [0; LONGEST_TEXT / 2];
            let name = (0..).map_while(|at| memory.field::<u8>(file, at).filter(|&it| it != 0));
            let length = bytes.iter_mut().zip(name).map(|(slot, byte)| *slot = byte).count();
            let record = ScriptRecord {
                line,
                // Only Base has relative paths.
                is_plumbing: (bytes[0] != b'/' && bytes[..length].ends_with(b".jl")).into(),
                is_enclosing: 1,
                ..bytemuck::Zeroable::zeroed()
            };
            let mut at = 0;
            let characters = std::iter::from_fn(move || {
                let next = bytes[at..length].utf8_chunks().next()?.valid().chars().next()?;
                at += next.len_utf8();
                Some(next)
            });
            (record, "top-level scope".chars(), characters)
        };
        // The names are symbols, which are never freed.
        self.place(FixedState::default().hash_one((file, line)), describe)
    }

    fn place<Function: Iterator<Item = char>, File: Iterator<Item = char>>(
        &mut self,
        hash: u64,
        describe: impl FnOnce() -> (ScriptRecord, Function, File),
    ) -> Option<Place> {
        self.tree.script_place(self.process, hash, |writer, id| {
            let ((record, function, file), mut text) = (describe(), [0; LONGEST_TEXT]);
            let function_size = encode(function, &mut text[..LONGEST_TEXT / 4]);
            let size = function_size + encode(file, &mut text[function_size..]);
            let record = ScriptRecord { id, function_size: function_size as u32, ..record };
            writer.try_write(&self.process.recording, record, &[&text[..size]]);
        })
    }
}

/// Writes as many characters as fit, and returns their size.
fn encode(characters: impl Iterator<Item = char>, into: &mut [u8]) -> usize {
    let mut size = 0;
    for character in characters {
        let Some(room) = into.get_mut(size..size + character.len_utf8()) else { break };
        size += character.encode_utf8(room).len();
    }
    size
}
