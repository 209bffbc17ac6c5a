//! Turns recorded addresses into frames, with the symbols and DWARF of the modules on disk.

pub mod aarch64;
mod binary;
mod branches;
mod call_lines;
mod dwarf;
mod entry;
mod files;
mod flow;
mod image;
mod index;
mod lambdas;
mod listed;
mod ownership;
mod pragma;
mod project;
mod sampled;
mod source;
mod stubs;
mod symbols;
mod tail_calls;
mod units;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::frame::{Doubt, Frame};
use binary::Binary;
pub use binary::Extent;
pub use files::MappedFiles;
pub use image::Image;
pub use listed::is_users_file;
use ownership::Ownership;
pub use pragma::Pragma;
pub use sampled::SampledFrames;
use source::{SourceText, SourceTexts};

/// An executable or library, as it was when the program loaded it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct LoadedModule {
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
    /// One byte past the start of the instruction that was running.
    Running(Address),
}

impl Level {
    fn address(&self) -> Option<Address> {
        match *self {
            Level::Return(address) | Level::Running(address) => Some(address),
            Level::Named(_) => None,
        }
    }
}

/// Names addresses, opening each module once and only when it is needed.
pub struct Symbolizer<'files> {
    files: &'files MappedFiles,
    modules: Vec<LoadedModule>,
    ids: HashMap<LoadedModule, ModuleId>,
    binaries: HashMap<ModuleId, Result<Rc<Binary<'files>>, Doubt>>,
    /// The frames for a return address, given the return address inside it.
    calls: HashMap<(Address, Option<Address>), Vec<Frame>>,
    /// Modules that were opened only to see what they export.
    headers: HashMap<ModuleId, Option<object::File<'files>>>,
    exporters: HashMap<&'files str, Option<ModuleId>>,
    sources: SourceTexts,
    ownership: Ownership,
}

impl<'files> Symbolizer<'files> {
    /// A symbolizer that keeps what it opens in `files`.
    pub fn new(files: &'files MappedFiles) -> Self {
        let (modules, ids, binaries, calls) = Default::default();
        let (headers, exporters, sources, ownership) = Default::default();
        Symbolizer { files, modules, ids, binaries, calls, headers, exporters, sources, ownership }
    }

    /// Makes `module` known. It is not opened yet. The stacks that follow are taken to be of the
    /// last program that was added.
    pub fn add_module(&mut self, module: LoadedModule) -> ModuleId {
        let is_program = module.is_program;
        let id = *self.ids.entry(module).or_insert_with_key(|module| {
            self.modules.push(module.clone());
            self.exporters.clear();
            ModuleId(self.modules.len() - 1)
        });
        if is_program {
            self.ownership.program = Some(id);
        }
        id
    }

    /// The frames of a stack, innermost first, with inlined functions and
    /// tail calls put back. The frame of the OpenMP `pragma`, if any, goes before them.
    pub fn stack(&mut self, pragma: Pragma, levels: Vec<Level>) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::new();
        let mut inner = None;
        for level in levels {
            let address = match level {
                Level::Return(address) => address,
                Level::Running(address) => {
                    frames.extend(self.frames_at(address.module, address.offset.saturating_sub(1)));
                    inner = Some(address);
                    continue;
                }
                Level::Named(frame) => {
                    let foreign = frame.foreign || self.is_foreign_script(&frame);
                    frames.push(Frame { foreign, ..frame });
                    continue;
                }
            };
            if !self.calls.contains_key(&(address, inner)) {
                let mut found = self.tail_called_frames(address, inner);
                found.extend(self.call_at(address.module, address.offset.saturating_sub(1)));
                self.calls.insert((address, inner), found);
            }
            let callee = inner.and_then(|inner| self.binary(inner.module).ok());
            let called = &self.calls[&(address, inner)];
            if let (Some(binary), Some(last)) = (callee, frames.last_mut()) {
                call_lines::name_twin(&binary, &self.sources, &called[0], last);
            }
            let start = frames.len();
            frames.extend_from_slice(called);
            if let [.., callee, caller] = &mut frames[..=start] {
                self.doubt_jump_behind_pointer(address, callee, caller);
            }
            inner = Some(address);
        }
        lambdas::name(&mut frames, &self.sources);
        stubs::mark(&mut frames);
        if let Some(frame) = self.pragma_frame(pragma, &frames) {
            self.mend_call_of_wrapper(&frame, &mut frames);
            frames.insert(0, frame);
        }
        frames
    }

    /// The frames of the call instruction at `offset`, with lines that have been checked.
    fn call_at(&mut self, module: ModuleId, offset: u64) -> Vec<Frame> {
        let mut frames = self.frames_at(module, offset);
        if let Ok(binary) = self.binary(module) {
            call_lines::check(&binary, &self.sources, offset, &mut frames);
        }
        frames
    }

    /// At least one frame: several where functions were inlined.
    fn frames_at(&mut self, module: ModuleId, offset: u64) -> Vec<Frame> {
        let frames = match self.binary(module) {
            Ok(binary) => binary.frames_at(offset),
            Err(doubt) => vec![Frame { doubt: Some(doubt), ..Frame::default() }],
        };
        let address = Address { module, offset };
        let place = |frame: Frame| {
            let foreign = frame.file.as_deref().is_some_and(|file| self.is_foreign(file, address));
            self.placed(Frame { foreign, ..frame }, address)
        };
        frames.into_iter().map(place).collect()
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

    /// The source file of a frame, unless it has changed since its module was built.
    fn source_as_built(&self, frame: &Frame) -> Option<Rc<SourceText>> {
        let built = self.binary_of(frame)?.modified;
        self.sources.get(frame.file.as_deref()?).filter(|source| source.is_as_built(built))
    }

    fn binary_of(&self, frame: &Frame) -> Option<&Binary<'files>> {
        let path = std::ffi::OsStr::new(frame.module.as_deref()?);
        let is_its = |id: &ModuleId| self.modules[id.0].path.as_os_str() == path;
        self.binaries.iter().find(|(id, _)| is_its(id))?.1.as_deref().ok()
    }

    fn binary(&mut self, id: ModuleId) -> Result<Rc<Binary<'files>>, Doubt> {
        let open = || Binary::open(self.files, &self.modules[id.0]).map(Rc::new);
        self.binaries.entry(id).or_insert_with(open).clone()
    }
}
