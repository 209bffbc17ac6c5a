//! Names the sampled addresses in code that Julia compiled. Only Julia knows them, and it cannot be
//! asked from a signal handler.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::format::{JitNames, ScriptRecord};
use crate::guest::Unnoticed;
use crate::read::Stored;
use crate::recording::LiveRecording;
use crate::stack::language::ScriptFrame;
use crate::writer::RecordWriter;
use crate::{file, settings};

/// Asks `frames_at` about each such return address that has no name yet, and records the answers.
pub fn name_jit_code(frames_at: impl Fn(usize) -> Vec<ScriptFrame>) -> Option<()> {
    let _unnoticed = Unnoticed::begin();
    let file::RecordingFile { name, header, .. } = file::existing()?;
    let folder = Path::new(OsStr::from_bytes(name.folder.to_bytes()));
    let path = folder.join(format!("{}-{}.{}", name.pid, name.serial, settings::EXTENSION));
    let stored = Stored::open(&path).ok()?.with_records().ok()?;
    let (recording, mut writer) = (LiveRecording::join(name, header), RecordWriter::default());
    let mut ids: HashMap<ScriptFrame, u32> = HashMap::new();
    for address in stored.parse().ok()?.samples.unnamed_jit_addresses() {
        let mut id_of = |frame: ScriptFrame| {
            *ids.entry(frame).or_insert_with_key(|frame| {
                let record = ScriptRecord::of(frame, recording.new_id());
                writer.write(
                    &recording,
                    record,
                    &[frame.function.as_bytes(), frame.file.as_bytes()],
                );
                record.id
            })
        };
        let names: Vec<u32> = frames_at(address as usize).into_iter().map(&mut id_of).collect();
        writer.try_write(&recording, JitNames { address }, &[bytemuck::cast_slice(&names)])?;
    }
    Some(())
}
