//! What is known of each node's launches on a device, so that a size or a module is written once.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use crate::code::CodeHash;
use crate::device_timeline::{DeviceRun, DeviceTimelines, HostCall};
use crate::format::{KernelCode, Lane, LaunchShape, NodeShape};
use crate::recording::LiveRecording;
use crate::writer::RecordWriter;

/// A kernel whose size follows its data would otherwise fill the recording.
const MAX_SHAPES: usize = 16;

/// What is shared by the threads that hand in device times.
#[derive(Default)]
pub(crate) struct DeviceTimes {
    shapes: HashMap<u32, Vec<LaunchShape>, FixedState>,
    code: HashMap<u32, Vec<(CodeHash, Vec<u8>)>, FixedState>,
    timelines: DeviceTimelines,
    writer: RecordWriter,
}

impl DeviceTimes {
    pub fn note_call(&mut self, call: HostCall) {
        self.timelines.book.note_call(call);
    }

    pub fn note_run(
        &mut self,
        recording: &LiveRecording,
        launch: (HostCall, Lane),
        run: (DeviceRun, bool),
    ) {
        self.timelines.add(recording, &mut self.writer, launch, run);
    }

    pub fn note_code(
        &mut self,
        recording: &LiveRecording,
        node: u32,
        module: CodeHash,
        symbol: &[u8],
        options: &[u8],
    ) {
        let known = self.code.entry(node).or_default();
        if known.len() < MAX_SHAPES && !known.iter().any(|it| it.0 == module && it.1 == symbol) {
            known.push((module, symbol.to_vec()));
            let record = KernelCode { node, symbol_size: symbol.len() as u32, module: module.0 };
            self.writer.write(recording, record, &[symbol, options]);
        }
    }

    /// Returns whether the node has not had this shape before.
    pub fn note_shape(&mut self, recording: &LiveRecording, node: u32, shape: LaunchShape) -> bool {
        let known = self.shapes.entry(node).or_default();
        let is_new =
            shape != LaunchShape::default() && known.len() < MAX_SHAPES && !known.contains(&shape);
        if is_new {
            known.push(shape);
            self.writer.write(recording, NodeShape { node: node.into(), shape }, &[]);
        }
        is_new
    }
}
