//! What belongs to the process rather than to a thread: metadata and warnings.

use std::collections::HashMap;
use std::ptr::NonNull;

use crate::format::{Metadata, Notice};
use crate::recording::LiveRecording;
use crate::writer::RecordWriter;

#[derive(Default)]
pub(crate) struct Ledger {
    pub writer: RecordWriter,
    notices: HashMap<&'static str, NonNull<Notice>>,
    metadata: HashMap<Vec<u8>, Vec<u8>>,
}

// SAFETY: the records are valid for ever, and only their ledger touches them.
unsafe impl Send for Ledger {}

impl Ledger {
    pub fn warn(&mut self, recording: &LiveRecording, text: &'static str) {
        self.warn_times(recording, text, 1);
    }

    pub fn warn_times(&mut self, recording: &LiveRecording, text: &'static str, times: u64) {
        if !self.notices.contains_key(text) && !recording.has_memory() {
            return;
        }
        let write = || self.writer.write(recording, Notice { count: 0 }, &[text.as_bytes()]);
        // SAFETY: see `Send` above; the borrow of `self` makes this the only reference.
        unsafe { self.notices.entry(text).or_insert_with(write).as_mut() }.count += times;
    }

    pub fn declare(&mut self, recording: &LiveRecording, key: &[u8], value: &[u8]) {
        if self.metadata.get(key).is_none_or(|known| known != value)
            && recording.has_memory()
            && self.metadata.try_reserve(1).is_ok()
            && !recording.is_short()
        {
            self.metadata.insert(key.to_vec(), value.to_vec());
            self.writer.write(recording, Metadata { key_size: key.len() as u64 }, &[key, value]);
        }
    }
}
