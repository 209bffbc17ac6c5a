//! One opened module.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;
use std::time::SystemTime;

use object::{Object, ObjectSection};

use super::LoadedModule;
use super::dwarf::DebugInfo;
use super::files::MappedFiles;
use super::flow::Flow;
use super::symbols::Symbols;
use crate::frame::{Doubt, Frame};
use crate::function::{FunctionName, outlined_by_nvhpc};
use crate::known_code::is_runtime_module;

pub(super) struct Binary<'files> {
    pub elf: object::File<'files>,
    pub modified: Option<SystemTime>,
    pub symbols: Symbols<'files>,
    pub debug: Option<DebugInfo<'files>>,
    /// The function that the loader puts in each slot.
    pub imports: OnceCell<HashMap<u64, &'files str>>,
    /// The functions that have been decoded, by their start.
    pub flows: RefCell<HashMap<u64, Option<Rc<Flow<'files>>>>>,
    /// Whether it has `<<<...>>>` launches.
    pub launches_kernels: OnceCell<bool>,
}

/// The extent of a function.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent<'files> {
    /// Nothing in stripped code.
    pub symbol: Option<&'files str>,
    /// Its first address.
    pub start: u64,
    /// The address after its last.
    pub end: u64,
}

impl<'files> Binary<'files> {
    pub fn open(files: &'files MappedFiles, module: &LoadedModule) -> Result<Self, Doubt> {
        let elf = files.elf(&module.path).ok_or(Doubt::ModuleMissing)?;
        if !is_as_loaded(&elf, module) {
            return Err(Doubt::ModuleChanged);
        }
        // A runtime is never the site, and unpacking libc's debug info would outlast a short run.
        let needs_lines = !is_runtime_module(&module.path.to_string_lossy(), module.is_program);
        let is_split = needs_lines && !elf.has_debug_symbols();
        let separate = is_split.then(|| files.separate_debug(&elf, &module.path)).flatten();
        let symbols = Symbols::of([&elf].into_iter().chain(&separate));
        let load = || DebugInfo::load(files, separate.as_ref().unwrap_or(&elf), &module.path);
        let debug = needs_lines.then(load).flatten();
        let modified = module.path.metadata().and_then(|file| file.modified()).ok();
        let (imports, flows, launches_kernels) = Default::default();
        Ok(Binary { elf, modified, symbols, debug, imports, flows, launches_kernels })
    }

    /// At least one frame, innermost first.
    pub fn frames_at(&self, offset: u64) -> Vec<Frame> {
        let mut frames =
            self.debug.as_ref().map(|debug| debug.frames_at(offset)).unwrap_or_default();
        if frames.is_empty() {
            frames.push(Frame { doubt: Some(Doubt::NoDebugInfo), ..Frame::default() });
        }
        if self.symbols.is_folded(offset) {
            let with_lines = frames.iter_mut().filter(|frame| frame.line.is_some());
            with_lines.for_each(|frame| frame.cast_doubt(Doubt::MergedCalls, []));
        }
        // Line tables alone give a function no scope, and sometimes no name.
        if let (Some(outermost), Some(symbol)) =
            (frames.last_mut(), self.symbols.containing(offset))
        {
            let name = FunctionName::of_symbol(symbol.name);
            outermost.wrapper |= name.on_lambda || self.is_static_runtime(symbol);
            let says_more =
                symbol.name.starts_with("_Z") || outlined_by_nvhpc(symbol.name).is_some();
            if outermost.function.is_none() || says_more {
                outermost.function = name.plain.or(outermost.function.take());
            }
        }
        if self.is_stub(offset) {
            frames.iter_mut().for_each(|frame| frame.wrapper = true);
        }
        frames
    }

    /// The function around `address`, by its symbol or else by its unwind entry.
    pub fn function_at(&self, address: u64) -> Option<Extent<'files>> {
        match self.symbols.containing(address) {
            Some(it) => Some(Extent {
                symbol: Some(it.name),
                start: it.address,
                end: it.address.checked_add(it.size)?,
            }),
            None => self.unwound_function_at(address),
        }
    }

    fn unwound_function_at(&self, address: u64) -> Option<Extent<'files>> {
        use gimli::UnwindSection;
        let [index, frames] =
            [".eh_frame_hdr", ".eh_frame"].map(|name| self.elf.section_by_name(name));
        let (index, frames) = (index?, frames?);
        let bases = gimli::BaseAddresses::default()
            .set_eh_frame_hdr(index.address())
            .set_eh_frame(frames.address());
        let index = gimli::EhFrameHdr::new(index.data().ok()?, gimli::LittleEndian)
            .parse(&bases, 8)
            .ok()?;
        let frames = gimli::EhFrame::new(frames.data().ok()?, gimli::LittleEndian);
        let entry = index
            .table()?
            .fde_for_address(&frames, &bases, address, gimli::EhFrame::cie_from_offset)
            .ok()?;
        Some(Extent { symbol: None, start: entry.initial_address(), end: entry.end_address() })
    }
}

fn is_as_loaded(elf: &object::File, module: &LoadedModule) -> bool {
    if !module.build_id.is_empty() {
        return elf.build_id() == Ok(Some(&module.build_id[..]));
    }
    let modified = module.path.metadata().ok().map(|file| LoadedModule::modified_ns(&file));
    module.modified_ns.is_none() || modified == module.modified_ns
}

impl LoadedModule {
    /// The value of [`LoadedModule::modified_ns`] for a file.
    pub fn modified_ns(file: &std::fs::Metadata) -> u64 {
        (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64)
    }
}
