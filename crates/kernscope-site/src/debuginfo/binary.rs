//! One opened module.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;

use object::Object;

use super::Module;
use super::dwarf::DebugInfo;
use super::files::Files;
use super::symbols::Symbols;
use crate::frame::{Doubt, Frame};
use crate::function::FunctionName;
use crate::known_code::is_runtime_module;

pub(super) struct Binary<'files> {
    pub elf: object::File<'files>,
    pub symbols: Symbols<'files>,
    pub debug: Option<DebugInfo<'files>>,
    /// The function that the loader puts in each slot.
    pub imports: OnceCell<HashMap<u64, &'files str>>,
}

impl<'files> Binary<'files> {
    pub fn open(files: &'files Files, module: &Module) -> Result<Self, Doubt> {
        let elf = files.elf(&module.path).ok_or(Doubt::ModuleMissing)?;
        if !is_as_loaded(&elf, module) {
            return Err(Doubt::ModuleChanged);
        }
        // A runtime is never the site, and unpacking libc's debug info would outlast a short run.
        if is_runtime_module(&module.path.to_string_lossy(), module.is_program) {
            return Ok(Binary {
                symbols: Symbols::of([&elf]),
                elf,
                debug: None,
                imports: OnceCell::new(),
            });
        }
        let separate =
            (!elf.has_debug_symbols()).then(|| files.separate_debug(&elf, &module.path)).flatten();
        let symbols = Symbols::of([&elf].into_iter().chain(&separate));
        let debug = DebugInfo::load(files, separate.as_ref().unwrap_or(&elf), &module.path);
        Ok(Binary { elf, symbols, debug, imports: OnceCell::new() })
    }

    /// At least one frame, innermost first.
    pub fn frames_at(&self, offset: u64) -> Vec<Frame> {
        let mut frames =
            self.debug.as_ref().map(|debug| debug.frames_at(offset)).unwrap_or_default();
        if frames.is_empty() {
            frames.push(Frame { doubt: Some(Doubt::NoDebugInfo), ..Frame::default() });
        }
        if self.symbols.is_folded(offset) {
            for frame in frames.iter_mut().filter(|frame| frame.line.is_some()) {
                (frame.line, frame.doubt) = (None, Some(Doubt::MergedCalls));
            }
        }
        // Line tables alone give a function no scope, and sometimes no name.
        if let (Some(outermost), Some(symbol)) =
            (frames.last_mut(), self.symbols.containing(offset))
        {
            let name = FunctionName::of_symbol(symbol.name);
            outermost.wrapper |= name.on_lambda;
            if outermost.function.is_none() || symbol.name.starts_with("_Z") {
                outermost.function = name.plain.or(outermost.function.take());
            }
        }
        frames
    }
}

fn is_as_loaded(elf: &object::File, module: &Module) -> bool {
    if !module.build_id.is_empty() {
        return elf.build_id() == Ok(Some(&module.build_id[..]));
    }
    let modified = module.path.metadata().ok().map(|file| Module::modified_ns(&file));
    module.modified_ns.is_none() || modified == module.modified_ns
}

impl Module {
    /// The value of [`Module::modified_ns`] for a file.
    pub fn modified_ns(file: &std::fs::Metadata) -> u64 {
        (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64)
    }
}
