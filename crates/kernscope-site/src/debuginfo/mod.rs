//! Turns recorded addresses into frames, with the symbols and DWARF of the modules on disk.

mod binary;
mod branches;
mod dwarf;
mod entry;
mod files;
mod image;
mod pragma;
mod symbols;
mod tail_calls;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::frame::{Doubt, Frame};
use binary::Binary;
pub use files::Files;
pub use image::{Extent, Image};
pub use pragma::Pragma;

/// An executable or library, as it was when the program loaded it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Module {
    /// Where it was loaded from.
    pub path: PathBuf,
    /// Its GNU build id; empty if it has none.
    pub build_id: Vec<u8>,
    /// Stands in for a missing build id: when the file was last written, in ns since 1970.
    pub modified_ns: Option<u64>,
    /// Whether it is the program itself.
    pub is_program: bool,
}

/// A module that a [`Symbolizer`] knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleId(usize);

/// A place in a module, as the module's own headers count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    /// The module.
    pub module: ModuleId,
    /// The address within it.
    pub offset: u64,
}

/// One level of a recorded stack.
#[derive(Debug, Clone)]
pub enum Level {
    /// A return address.
    Return(Address),
    /// A frame that has its name already.
    Named(Frame),
}

/// Names addresses, opening each module once and only when it is needed.
pub struct Symbolizer<'files> {
    files: &'files Files,
    modules: Vec<Module>,
    ids: HashMap<Module, ModuleId>,
    binaries: HashMap<ModuleId, Result<Rc<Binary<'files>>, Doubt>>,
    /// The frames for a return address, given the return address inside it.
    calls: HashMap<(Address, Option<Address>), Vec<Frame>>,
}

impl<'files> Symbolizer<'files> {
    /// A symbolizer that keeps what it opens in `files`.
    pub fn new(files: &'files Files) -> Self {
        let (ids, binaries, calls) = Default::default();
        Symbolizer { files, modules: Vec::new(), ids, binaries, calls }
    }

    /// Makes `module` known. It is not opened yet.
    pub fn add_module(&mut self, module: Module) -> ModuleId {
        *self.ids.entry(module).or_insert_with_key(|module| {
            self.modules.push(module.clone());
            ModuleId(self.modules.len() - 1)
        })
    }

    /// The frames of a stack, innermost first, with inlined functions and
    /// tail calls put back. The frame of the OpenMP `pragma`, if any, goes before them.
    pub fn stack(&mut self, pragma: Pragma, levels: Vec<Level>) -> Vec<Frame> {
        let mut frames = Vec::new();
        let mut inner = None;
        for level in levels {
            let address = match level {
                Level::Return(address) => address,
                Level::Named(frame) => {
                    frames.push(frame);
                    continue;
                }
            };
            if !self.calls.contains_key(&(address, inner)) {
                let mut found = self.tail_called_frames(address, inner);
                found.extend(self.frames_at(address.module, address.offset.saturating_sub(1)));
                self.calls.insert((address, inner), found);
            }
            frames.extend_from_slice(&self.calls[&(address, inner)]);
            inner = Some(address);
        }
        name_lambdas_after_their_callers(&mut frames);
        mark_device_stubs(&mut frames);
        if let Some(frame) = self.pragma_frame(pragma, &frames) {
            frames.insert(0, frame);
        }
        frames
    }

    /// At least one frame: several where functions were inlined.
    fn frames_at(&mut self, module: ModuleId, offset: u64) -> Vec<Frame> {
        let frames = match self.binary(module) {
            Ok(binary) => binary.frames_at(offset),
            Err(doubt) => vec![Frame { doubt: Some(doubt), ..Frame::default() }],
        };
        frames.into_iter().map(|frame| self.placed(frame, Address { module, offset })).collect()
    }

    fn placed(&self, frame: Frame, address: Address) -> Frame {
        let module = &self.modules[address.module.0];
        Frame {
            module: Some(module.path.to_string_lossy().into_owned()),
            offset: Some(address.offset),
            in_program: module.is_program,
            ..frame
        }
    }

    fn binary(&mut self, id: ModuleId) -> Result<Rc<Binary<'files>>, Doubt> {
        let open = || Binary::open(self.files, &self.modules[id.0]).map(Rc::new);
        self.binaries.entry(id).or_insert_with(open).clone()
    }
}

/// Line tables alone do not say what a lambda is in. The nearest caller in its file is the
/// function that handed it to a wrapper.
fn name_lambdas_after_their_callers(frames: &mut [Frame]) {
    for at in (0..frames.len()).rev() {
        if frames[at].function.is_none() && frames[at].file.is_some() {
            let is_host = |outer: &&Frame| outer.file == frames[at].file && !outer.wrapper;
            let host = frames[at + 1..].iter().find(is_host);
            frames[at].function = host.and_then(|outer| outer.function.clone());
        }
    }
}

/// A `<<<...>>>` launch goes through a host function that has the kernel's own name and line.
/// nvcc's calls a `__device_stub_`; clang's is one, under the kernel's scopes.
fn mark_device_stubs(frames: &mut [Frame]) {
    let has = |frame: &Frame, part| frame.function.as_ref().is_some_and(|name| name.contains(part));
    let is_nvccs =
        |frame: &Frame| has(frame, "__device_stub__Z") || has(frame, "__wrapper__device_stub_");
    for at in 0..frames.len() {
        frames[at].wrapper |=
            has(&frames[at], "__device_stub_") || at > 0 && is_nvccs(&frames[at - 1]);
    }
}
