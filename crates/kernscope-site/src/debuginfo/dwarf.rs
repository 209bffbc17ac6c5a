//! Lines and inlined calls from a module's DWARF, split or whole.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, DwarfPackage, LittleEndian, UnitRef};

use super::entry::{DebugEntry, TailCall};
use super::files::{DwarfSection, MappedFiles};
use super::flow::Flow;
use super::index::UnitIndex;
use super::project::Build;
use super::units::{LineRows, Units};
use crate::frame::{Doubt, Frame};
use crate::function::FunctionName;
use crate::known_code::is_runtime_source;
use crate::paths::normalise;

/// The file and line of an instruction in its function, and then in each that was inlined there.
/// A line of 0 is unknown.
pub(super) type Chain = Rc<[(Rc<str>, u32)]>;

pub(super) struct DebugInfo<'files> {
    files: &'files MappedFiles,
    folder: PathBuf,
    whole: Arc<Dwarf<DwarfSection<'files>>>,
    context: addr2line::Context<DwarfSection<'files>>,
    package: Option<DwarfPackage<DwarfSection<'files>>>,
    units: OnceCell<Units<'files>>,
    index: UnitIndex<'files>,
    /// For each instruction of a function, by its start.
    chains: RefCell<HashMap<u64, Rc<[Chain]>>>,
}

impl<'files> DebugInfo<'files> {
    pub fn load(
        files: &'files MappedFiles,
        elf: &object::File<'files>,
        path: &Path,
    ) -> Option<Self> {
        let mut whole = Dwarf::load(|id| section(files, elf, Some(id.name()))).ok()?;
        if let Some(shared) = files.shared_debug(elf, path) {
            whole.load_sup(|id| section(files, &shared, Some(id.name()))).ok()?;
        }
        let package = files.elf(&path.with_added_extension("dwp")).and_then(|dwp| {
            let empty = DwarfSection::new(&[], LittleEndian);
            DwarfPackage::load(|id| section(files, &dwp, id.dwo_name()), empty).ok()
        });
        let whole = Arc::new(whole);
        let context = addr2line::Context::from_arc_dwarf(whole.clone()).ok()?;
        let folder = path.parent()?.to_owned();
        let (units, index, chains) = Default::default();
        Some(DebugInfo { files, folder, whole, context, package, units, index, chains })
    }

    /// The frames at `address`, innermost first; none if the debug info does not cover it.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut frames = Vec::new();
        let Ok(mut found) = self.complete(self.context.find_frames(address)) else { return frames };
        let unit = self.unit_at(address);
        while let Ok(Some(frame)) = found.next() {
            let entry = unit.zip(frame.dw_die_offset);
            let entry = entry.map(|(unit, offset)| DebugEntry { unit, offset, index: &self.index });
            let location = frame.location.as_ref();
            let file = location.and_then(|location| location.file).map(normalise);
            let line = location.and_then(|location| location.line).filter(|&line| line > 0);
            // Most frames are a framework's, and their scopes are not worth a search.
            let name = match entry.filter(|_| !file.as_deref().is_some_and(is_runtime_source)) {
                Some(entry) => entry.function_name(),
                None => (frame.function.as_ref().and_then(|name| name.raw_name().ok()))
                    .map(|name| FunctionName::of_symbol(&name))
                    .unwrap_or_default(),
            };
            let doubt = line.is_none().then_some(Doubt::MergedCalls);
            let (function, wrapper) = (name.plain, name.on_lambda);
            frames.push(Frame { function, file, line, wrapper, doubt, ..Frame::default() });
        }
        // The line table alone cannot tell an inlined wrapper's line from its caller's.
        if unit.is_none() { Vec::new() } else { frames }
    }

    /// The return addresses (gcc) or own addresses (clang) of the tail calls in the function
    /// at `address`.
    pub fn tail_calls(&self, address: u64) -> Vec<TailCall> {
        self.function_at(address).map(|entry| entry.tail_calls()).unwrap_or_default()
    }

    /// The chain of each instruction of a function.
    pub fn chains(&self, flow: &Flow) -> Rc<[Chain]> {
        let mut paths: HashMap<&str, Rc<str>> = HashMap::new();
        let mut chain_at = |address| {
            let mut chain = Vec::new();
            let mut found = self.complete(self.context.find_frames(address)).ok();
            while let Some(frame) = found.as_mut().and_then(|found| found.next().ok()?) {
                let (file, line) = frame.location.map(|it| (it.file, it.line)).unwrap_or_default();
                let path = paths.entry(file.unwrap_or_default());
                let path = path.or_insert_with_key(|path| normalise(path).into());
                chain.push((path.clone(), line.unwrap_or(0)));
            }
            chain.into_iter().rev().collect()
        };
        let start = flow.instructions.first().map_or(0, |first| first.address);
        let read = || flow.instructions.iter().map(|it| chain_at(it.address)).collect();
        self.chains.borrow_mut().entry(start).or_insert_with(read).clone()
    }

    /// The line table of the unit that holds `address`.
    pub fn lines_at(&self, address: u64) -> Option<&LineRows> {
        Some(self.units().at(address)?.lines(&self.whole))
    }

    /// What the code at `address` was compiled from.
    pub fn build_at(&self, address: u64) -> Option<&Build> {
        Some(self.units().at(address)?.build(&self.whole))
    }

    /// What each unit was compiled from, in the linker's order.
    pub fn builds(&self) -> impl Iterator<Item = &Build> {
        self.units().iter().map(|unit| unit.build(&self.whole))
    }

    /// The innermost file and line of an instruction.
    pub fn line_at(&self, address: u64) -> Option<(&str, u32)> {
        let location = self.context.find_location(address).ok()??;
        location.file.zip(location.line.filter(|&line| line > 0))
    }

    /// What the compiler of the code at `address` says of itself.
    pub fn producer_at(&self, address: u64) -> Option<String> {
        let unit = self.unit_at(address)?;
        let producer = unit.entries().next_dfs().ok()??.attr_value(gimli::DW_AT_producer)?;
        Some(unit.attr_string(producer).ok()?.to_string_lossy().into_owned())
    }

    fn units(&self) -> &Units<'files> {
        self.units.get_or_init(|| Units::read(&self.whole))
    }

    fn function_at(&self, address: u64) -> Option<DebugEntry<'_, 'files>> {
        let mut found = self.complete(self.context.find_frames(address)).ok()?;
        let offset = std::iter::from_fn(|| found.next().ok()?).last()?.dw_die_offset?;
        Some(DebugEntry { unit: self.unit_at(address)?, offset, index: &self.index })
    }

    fn unit_at(&self, address: u64) -> Option<UnitRef<'_, DwarfSection<'files>>> {
        self.complete(self.context.find_dwarf_and_unit(address))
    }

    /// Finishes a look-up, loading the split units that it asks for.
    fn complete<Lookup>(&self, mut result: LookupResult<Lookup>) -> Lookup::Output
    where
        Lookup: LookupContinuation<Buf = DwarfSection<'files>>,
    {
        loop {
            match result {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    result = continuation.resume(self.split_unit(&load).map(Arc::new));
                }
            }
        }
    }

    fn split_unit(
        &self,
        load: &SplitDwarfLoad<DwarfSection<'files>>,
    ) -> Option<Dwarf<DwarfSection<'files>>> {
        let packaged = self.package.as_ref().map(|dwp| dwp.find_cu(load.dwo_id, &load.parent));
        if let Some(Ok(Some(unit))) = packaged {
            return Some(unit);
        }
        let as_path = |text: DwarfSection<'files>| Path::new(OsStr::from_bytes(text.slice()));
        let name = as_path(load.path?);
        let as_built = load.comp_dir.map(as_path).unwrap_or(Path::new("")).join(name);
        [as_built, self.folder.join(name.file_name()?)].iter().find_map(|path| {
            let dwo = self.files.elf(path)?;
            let mut split = Dwarf::load(|id| section(self.files, &dwo, id.dwo_name())).ok()?;
            let unit = split.unit(split.units().next().ok()??).ok()?;
            split.make_dwo(&load.parent);
            (unit.dwo_id == Some(load.dwo_id)).then_some(split)
        })
    }
}

fn section<'files>(
    files: &'files MappedFiles,
    elf: &object::File<'files>,
    name: Option<&str>,
) -> Result<DwarfSection<'files>, gimli::Error> {
    Ok(DwarfSection::new(files.section(elf, name), LittleEndian))
}
